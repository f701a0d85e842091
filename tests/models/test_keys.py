import os
import socket
import sys

import pytest

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.model import ModelError
from jupyter_agent.models.providers import PROVIDERS, Provider
from tests.models.user import KEY
from tests.models.vendor import NAMES, refusal, stream

MODEL, HELLO = NAMES["chat"], stream("chat")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX shell and file modes")


def keys_sent(vendor):
    return [
        seen.headers.get("authorization", "").removeprefix("Bearer ") for seen in vendor.requests
    ]


def test_without_a_key_nothing_is_sent_and_the_variable_is_named(new_user, vendor):
    with pytest.raises(ModelError, match=r"no key for DeepSeek\. Set DEEPSEEK_API_KEY"):
        new_user().ask(MODEL)
    assert not vendor.requests + vendor.lookups


def test_a_server_of_ones_own_and_a_gateways_header_need_no_key(new_user, vendor):
    vendor.will(HELLO, HELLO)
    new_user().ask("compatible:m")
    new_user(extra_headers={"Authorization": "Bearer gateway"}).ask(MODEL)
    assert keys_sent(vendor) == ["", "gateway"]


@posix_only
def test_a_saved_key_is_private_secret_and_weaker_than_a_variable(
    new_user, vendor, tmp_path, monkeypatch
):
    first = new_user()
    first.models.save_key("deepseek", f' "{KEY}"\n')
    first.models.save_key("openai", "another-key")
    later = new_user()
    assert first.secrets.redact(KEY) == later.secrets.redact(KEY) == "[redacted]"
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "config").iterdir()] == [0o600]
    assert KEY not in os.environ.values()

    vendor.will(HELLO, HELLO)
    later.ask(MODEL)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "from-the-variable\n")
    later.ask(MODEL)
    assert keys_sent(vendor) == [KEY, "from-the-variable"]


@pytest.mark.parametrize(
    ("provider", "key"),
    [("openai", " "), ("openai", "two words"), ("openai", "k\u200b"), ("x", KEY)],
)
def test_what_cannot_be_a_key_is_not_saved(new_user, tmp_path, provider, key):
    with pytest.raises(AgentError):
        new_user().models.save_key(provider, key)
    assert not (tmp_path / "config").exists()


def test_a_damaged_key_file_is_named_and_left_alone(new_user, tmp_path):
    (tmp_path / "config").mkdir()
    (file := tmp_path / "config" / "keys.json").write_text('{"openai": "half')
    with pytest.raises(ModelError, match=r"keys\.json cannot be read"):
        new_user().models.save_key("xai", KEY)
    assert file.read_text() == '{"openai": "half'


@posix_only
def test_a_key_command_runs_again_only_when_its_key_is_refused(user, vendor, tmp_path):
    user.set(api_key_command=f"cd '{tmp_path}'; printf x >> runs; echo token-no-$(cat runs)")
    vendor.will(HELLO, refusal(401, "Expired"), HELLO, *[refusal(401, "Bad token-no-xxx")] * 3)
    user.ask(MODEL)
    user.ask(MODEL)
    with pytest.raises(ModelError, match=r"Bad \[redacted\]\). Check api_key_command"):
        user.ask(MODEL)
    assert [key.count("x") for key in keys_sent(vendor)] == [1, 1, 2, 2, 3]


@posix_only
@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo Log in first >&2; exit 3", r"status 3 \(Log in first\)"),
        ("cat", "no usable key"),
        (r"printf '\377\376'", "no usable key"),
    ],
)
def test_a_failing_key_command_is_one_line(user, command, words):
    user.set(api_key_command=command)
    with pytest.raises(ModelError, match=words):
        user.ask(MODEL)


@posix_only
def test_a_key_command_that_hangs_is_ended(user, monkeypatch):
    monkeypatch.setattr("jupyter_agent.models.keys.COMMAND_SECONDS", 0.05)
    user.set(api_key_command="sleep 600; echo late")
    with pytest.raises(ModelError, match="did not end"):
        user.ask(MODEL)


def test_offers_that_are_ready_come_first(new_user, vendor, monkeypatch):
    monkeypatch.setattr("jupyter_agent.models.weights.on_disk", lambda weights: None)
    user = new_user(base_url="http://gateway.invalid", extra_headers={"X-Token": "for the gateway"})
    bare = user.models.offers()
    assert (bare[0].model, "2.7 GB" in bare[0].note) == ("local:qwen3.5-4b", True)
    assert [(offer.ready, offer.needs_key) for offer in bare[1:]] == [(False, True)] * 10

    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    user.models.save_key("xai", KEY)
    vendor.metadata["/api/tags"] = {"models": [{"name": "qwen3:4b"}, {"name": "nomic-embed-text"}]}
    offers = user.models.offers()
    assert [offer.provider for offer in offers[:4]] == ["gemini", "xai", "ollama", "local"]
    assert [offer.ready for offer in offers[:4]] == [True, True, True, False]
    assert offers[2].model == "ollama:qwen3:4b"
    assert KEY not in str(offers)
    assert "x-token" not in vendor.lookups[-1].headers


@pytest.mark.parametrize("form", ["127.0.0.1:{}", "0.0.0.0:{}", ":{}", "http://127.0.0.1:{}/"])
def test_ollama_host_is_read_as_ollama_reads_it(new_user, vendor, monkeypatch, form):
    monkeypatch.setenv("OLLAMA_HOST", form.format(vendor.server_port))
    vendor.will(stream("ollama"))
    assert new_user(base_url="").ask("ollama:m").message.text == "Hello."


@pytest.mark.parametrize(
    ("protocol", "variable", "path"),
    [
        ("anthropic", "ANTHROPIC_BASE_URL", "/v1/messages"),
        ("responses", "OPENAI_BASE_URL", "/responses"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "/v1beta/models/"),
    ],
)
def test_a_vendors_own_address_variable_is_obeyed(
    user, vendor, monkeypatch, protocol, variable, path
):
    monkeypatch.setenv(variable, vendor.url.removesuffix("v1") + "own/")
    user.set(base_url="")
    assert user.models.get(NAMES[protocol]).base_url().startswith("http://127.0.0.1:")
    vendor.will(stream(protocol))
    user.ask(NAMES[protocol])
    assert vendor.requests[0].path.startswith(f"/own{path}")


def test_a_new_provider_is_one_entry(new_user, vendor, monkeypatch):
    acme = Provider("acme", "Acme", "chat", vendor.url, ("ACME_API_KEY",), "acme-1")
    for module in ("providers", "readiness"):
        monkeypatch.setattr(f"jupyter_agent.models.{module}.PROVIDERS", PROVIDERS | {"acme": acme})
    monkeypatch.setenv("ACME_API_KEY", KEY)
    vendor.will(HELLO)
    user = new_user(base_url="")
    assert user.ask(user.models.offers()[0].model).message.text == "Hello."
    assert (vendor.requests[0].body["model"], keys_sent(vendor)) == ("acme-1", [KEY])


def test_the_check_names_a_bad_ca_or_proxy_variable(user, vendor, monkeypatch):
    user.set(base_url="https://gateway.invalid")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{closed.getsockname()[1]}")
        *_, (_, proxy), (fine, fault) = user.models.check(MODEL)
        assert "HTTPS_PROXY" in proxy and not fine and "the proxy variables" in fault
        monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
        assert "SSL_CERT_FILE names absent.pem" in user.models.check(MODEL)[-1][1]


def test_the_check_names_each_fault_with_its_remedy(new_user, vendor):
    models = new_user().models

    def fault(name):
        *passed, (ok, text) = models.check(name)
        assert all(ok for ok, _ in passed)
        return "" if ok else text

    assert "provider:name" in fault("gpt")
    assert "Set DEEPSEEK_API_KEY" in fault(MODEL)
    assert "ollama pull m" in fault("ollama:m")
    assert "GGUF" in fault("local:missing.gguf")
    models.save_key("deepseek", KEY)
    vendor.metadata["/models"] = refusal(401, KEY)
    assert "keys.json" in fault(MODEL)
    assert KEY not in fault(MODEL)
    assert len(models.check(MODEL)) == 2
    vendor.metadata["/models"] = {"data": [{"id": "deepseek-v4-pro"}, {"id": "deepseek-flash"}]}
    assert "nearest names are: deepseek-flash" in fault("deepseek:deepseek-flsah")
    vendor.metadata["/models/alias"] = {"id": "deepseek-flash"}
    assert fault("deepseek:alias") == ""
    assert fault(MODEL) == ""
    assert not vendor.requests
