"""Choosing and changing the model, against a server that lists models and checks keys."""

import json

import pytest

from jupyter_agent.ui.setup_cards import holds_secret, split_address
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
        return kernel.run("%agent /model choose", click=[(TYPED, name), "Stop"], typed=keys).cards[
            -1
        ]

    vendor.metadata["/models"] = refusal(401, "No such key")
    assert "did not accept the API key" in choose("deepseek:flash", "wrong-key-0123")
    assert "did not accept the API key" in choose("deepseek:flash", "second-key-0123")
    assert vendor.lookups[-1].headers["authorization"] == "Bearer second-key-0123"
    assert json.loads((saved / "keys.json").read_text()) == {}
    assert "ollama pull qwne" in choose("ollama:qwne")
    vendor.metadata["/models"] = {"data": [{"id": "flash"}]}
    misspelt = [(TYPED, "deepseek:flsah")]
    run = kernel.run("%agent /model choose", click=misspelt, typed=["third-key-0123"])
    assert "nearest names are: flash" in run.text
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
    assert "/set base_url" in kernel.run("%agent /model choose", click=[*typed, "Stop"]).cards[1]
    kernel.run(f"%agent /set base_url {model.url}")
    assert "is saved too" in kernel.run("%agent /model choose", click=typed).text
    kernel.run("%agent /set base_url unset --save")
    kernel.run(f"%agent /set base_url {model.url}")
    assert "is saved too" in kernel.run("%agent /model compatible:scripted --save").text
    model.will("Still here.")
    assert "Still here." in start_kernel(nothing).run("%agent hi").text


def test_the_card_survives_slips_and_takes_an_address(start_kernel, vendor, home):
    kernel = start_kernel({"JUPYTER_AGENT_MODEL": "", "JUPYTER_AGENT_BASE_URL": ""})
    vendor.metadata["/models"] = {"data": [{"id": name} for name in ("big", "small", "embed-1")]}
    address = vendor.url.removeprefix("http://").removesuffix("/v1")
    slips = [(TYPED, "qwen"), (TYPED, f"http://me:hunter2@{address}")]
    vendor.will(stream("chat"))
    run = kernel.run("%agent hi", click=[*slips, (TYPED, address), "small"])
    assert "Type an address" in run.cards[1]
    assert "Leave the key out" in run.cards[2]
    assert "hunter2" not in json.dumps([run.outputs, run.cards])
    assert "Hello." in run.text
    saved = json.loads((home / "config/jupyter_agent/settings.json").read_text())
    assert saved == {"model": "compatible:small", "base_url": vendor.url}

    halves = [(TYPED, each) for each in ("http://", "HTTPS:/host", "localhost:")]
    cards = kernel.run("%agent /model choose", click=[*halves, "Stop"]).cards
    assert ["Type an address" in card for card in cards] == [False, True, True, True]

    vendor.metadata["/models"] = {"data": []}
    run = kernel.run("%agent /model choose", click=[(TYPED, f"{vendor.url}/other"), "Stop"])
    assert "lists no model" in run.cards[1]
    assert "other" not in kernel.run("%agent /set base_url").text


@pytest.mark.parametrize(
    ("typed", "address", "name"),
    [
        ("localhost:8000", "http://localhost:8000/v1", ""),
        ("https://llm.example/api/v1 qwen3:8b", "https://llm.example/api/v1", "qwen3:8b"),
        ("http://[::1]:1234/", "http://[::1]:1234/v1", ""),
        ("ollama:qwen3:8b", "", "ollama:qwen3:8b"),
        ("ollama:70b", "", "ollama:70b"),
    ],
)
def test_an_address_is_told_from_a_name(typed, address, name):
    assert (split_address(typed), holds_secret(typed)) == ((address, name), False)
