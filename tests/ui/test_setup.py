"""Choosing and changing the model, against a server that lists models and checks keys."""

import json

import pytest

from tests.models.vendor import Vendor, refusal, stream

TYPED = "Use what I typed"


@pytest.fixture
def vendor():
    server = Vendor()
    yield server
    server.close()


def test_a_choice_is_saved_only_once_its_key_and_name_are_accepted(start_kernel, vendor, home):
    kernel, saved = start_kernel(model="", base_url=vendor.url), home / "config/jupyter_agent"

    def choose(name, *keys):
        return kernel.run("%agent /model choose", click=[(TYPED, name)], typed=keys).text

    vendor.metadata["/models"] = refusal(401, "No such key")
    assert "did not accept the API key" in choose("deepseek:flash", "wrong-key-0123")
    assert "did not accept the API key" in choose("deepseek:flash", "second-key-0123")
    assert vendor.lookups[-1].headers["authorization"] == "Bearer second-key-0123"
    assert json.loads((saved / "keys.json").read_text()) == {}
    assert "ollama pull qwne" in choose("ollama:qwne")
    vendor.metadata["/models"] = {"data": [{"id": "flash"}]}
    assert "nearest names are: flash" in choose("deepseek:flsah", "third-key-0123")
    assert not (saved / "settings.json").exists()
    assert "from now on" in kernel.run("%agent /model choose", click=[("DeepSeek", "flash")]).text
    for key in ("sk-ant-api03-" + "x-" * 20, "aB3" * 11):
        assert "looks like a key" in (error := kernel.run(f"%agent /model {key}").error)
        assert key[:20] not in error
    assert json.loads((saved / "settings.json").read_text()) == {"model": "deepseek:flash"}


def test_another_provider_never_gets_a_gateways_settings_unannounced(start_kernel, vendor):
    # The gateway is not on this machine, and can be reached only through the test's own proxy.
    proxy = vendor.url.removesuffix("/v1")
    env = {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": "", "DEEPSEEK_API_KEY": "own-key-0123"}
    kernel = start_kernel(env, base_url="http://gateway.invalid/v1", extra_headers='{"X-A": "1"}')
    refused = kernel.run("%agent --model deepseek:m hi").error
    assert "Nothing was sent" in refused and "`/set extra_headers {}`" in refused
    assert "key, go to gateway.invalid" in kernel.run("%agent /model deepseek:m").text
    assert not vendor.requests + vendor.lookups
    vendor.will(stream("chat"))
    assert "Hello." in kernel.run("%agent hi").text
    kernel.run('%agent /set base_url ""')
    assert "base_url is unset" in kernel.run("%agent /set base_url").text


def test_an_own_server_is_saved_with_its_address(start_kernel, model):
    nothing = {"JUPYTER_AGENT_MODEL": "", "JUPYTER_AGENT_BASE_URL": ""}
    kernel, typed = start_kernel(nothing), [("Use what I typed", "compatible:scripted")]
    assert "/set base_url" in kernel.run("%agent /model choose", click=typed).error
    kernel.run(f"%agent /set base_url {model.url}")
    assert "is saved too" in kernel.run("%agent /model choose", click=typed).text
    kernel.run("%agent /set base_url unset --save")
    kernel.run(f"%agent /set base_url {model.url}")
    assert "is saved too" in kernel.run("%agent /model compatible:scripted --save").text
    model.will("Still here.")
    assert "Still here." in start_kernel(nothing).run("%agent hi").text
