import subprocess
import sys
from pathlib import Path

import pytest

from jupyter_agent.core.model import Capabilities
from jupyter_agent.core.options import Options
from jupyter_agent.models.facts import FULL_TOOLS, Facts, capabilities
from tests.models.user import KEY
from tests.models.vendor import NAMES, Answer, events_of, framed, stream

ROOT = Path(__file__).parents[2]
YES, NO = {"supported": True}, {"supported": False}
LISTED = {
    "id": "maker/m",
    "context_length": 200_000,
    "supported_parameters": ["tools", "tool_choice", "reasoning"],
    "architecture": {"input_modalities": ["text", "image"]},
    "pricing": {"prompt": "0.000002", "completion": "0.00001"},
}


def shown(*can, parameters=8 * 10**9, **more):
    info = {"general.architecture": "a", "a.context_length": 131_072}
    return {
        "capabilities": can,
        "model_info": info | {"general.parameter_count": parameters},
    } | more


@pytest.mark.parametrize(
    ("name", "facts", "tier", "loop"),
    [
        ("m", Facts(), "A", "native"),
        ("m", Facts(window=8000), "A", "native"),
        ("m", Facts(tools=True, window=99_999), "B", "native"),
        ("m", Facts(tools=True, window=100_000), "A", "native"),
        ("m", Facts(tools=True, reasoning=True, window=8000), "A", "native"),
        ("m", Facts(tools=True, reasoning=True, window=100_000), "S", "native"),
        ("m", Facts(tools=True, tool_choice=True, window=200_000), "A", "native"),
        ("m", FULL_TOOLS | Facts(window=100_000), "S", "native"),
        ("m", Facts(tools=False, reasoning=True, window=10**6), "B", "code"),
        ("m", FULL_TOOLS | Facts(parameters=360_000_000), "B", "code"),
        ("maker/Claude-x", Facts(), "S", "native"),
        ("google/gemma-3", FULL_TOOLS, "S", "native"),
    ],
)
def test_the_score_picks_the_tier_and_the_loop(name, facts, tier, loop):
    record = capabilities(name, facts, Options())
    assert (record.tier, record.loop) == (tier, loop)


def test_settings_override_the_record_from_the_next_use(user):
    assert user.record("compatible:m") == Capabilities()
    user.set(tier="B", context_window=4096, loop="chat", vision=True)
    assert user.record("compatible:m") == Capabilities(True, False, True, 4096, "B", "chat")


def test_a_model_that_showed_a_lack_is_recorded_so(user):
    user.models.demote(name := NAMES["gemini"], "vision")
    assert (user.record(name).vision, user.record(name).loop) == (False, "native")
    user.models.demote(name, "tools")
    assert (user.record(name).tier, user.record(name).loop) == ("B", "code")
    user.set(code_mode=False)
    assert user.record(name).loop == "single"


@pytest.mark.parametrize(
    ("name", "path", "metadata", "expected"),
    [
        (
            "openrouter:maker/m:nitro",
            "/models",
            {"data": [LISTED]},
            Capabilities(True, True, True, 200_000, "S", "native", 2, 10),
        ),
        (
            "compatible:m",
            "/models",
            {"data": [{"id": "m", "max_model_len": 8192}]},
            Capabilities(context_window=8192),
        ),
        (
            "mistral:m",
            "/models",
            {"data": [{"id": "m", "capabilities": {"function_calling": False}}]},
            Capabilities(tools=False, tier="B", loop="code"),
        ),
        (
            "gemini:g",
            "/models/g",
            {"inputTokenLimit": 32_000},
            Capabilities(vision=True, context_window=32_000),
        ),
        (
            "ollama:m",
            "/api/show",
            shown("tools", "thinking"),
            Capabilities(True, True, False, 32_768, "A", "native", 0, 0),
        ),
        (
            "ollama:m",
            "/api/show",
            shown("tools", "vision", parameters=10**9),
            Capabilities(True, False, True, 32_768, "B", "code", 0, 0),
        ),
        (
            "anthropic:claude-new",
            "/models/claude-new",
            {
                "max_input_tokens": 10**6,
                "capabilities": {"image_input": YES, "thinking": YES | {"types": {"adaptive": NO}}},
            },
            Capabilities(True, True, True, 10**6, "S"),
        ),
    ],
)
def test_the_record_comes_from_the_providers_metadata(user, vendor, name, path, metadata, expected):
    vendor.metadata[path] = metadata
    assert user.record(name) == user.record(name) == expected
    assert len(vendor.lookups) == 1


@pytest.mark.parametrize(
    "metadata",
    ["<html>", {"data": 1}, {"data": [{"id": "m", "context_length": "big"}]}, Answer("", 500)],
)
def test_metadata_that_cannot_be_used_changes_nothing(user, vendor, metadata):
    vendor.metadata["/models"] = metadata
    assert user.record("compatible:m") == Capabilities()


def test_metadata_is_asked_for_as_soon_as_there_is_a_key(new_user, vendor):
    user, vendor.metadata["/models"] = new_user(), {"data": [LISTED]}
    assert user.record("openrouter:maker/m").tier == "A"
    user.models.save_key("openrouter", KEY)
    assert user.record("openrouter:maker/m").tier == "S"


def test_metadata_that_never_comes_is_waited_for_once(user, vendor, monkeypatch):
    monkeypatch.setattr("jupyter_agent.models.remote.METADATA_SECONDS", 0.2)
    vendor.metadata["/models"] = Answer(stall="head")
    vendor.will(stream("chat"), stream("chat"))
    assert [user.ask("compatible:m").message.text for _ in range(2)] == ["Hello."] * 2
    assert len(vendor.lookups) <= 1


def test_a_record_outlives_the_kernel_and_its_damage_is_harmless(
    new_user, vendor, monkeypatch, tmp_path
):
    monkeypatch.setenv("HTTP_PROXY", vendor.url.removesuffix("/v1"))
    vendor.metadata["/models"], name = {"data": [LISTED]}, "compatible:maker/m"

    def record():
        return new_user(base_url="http://gateway.invalid").record(name)

    new_user(base_url="http://gateway.invalid").record(name)
    new_user(base_url="http://gateway.invalid").models.demote(name, "vision")
    assert (record().context_window, record().vision, len(vendor.lookups)) == (200_000, False, 1)
    for damage in ("", "[]", '{"ask_after": 1e99, "described": {"window": "x"}}'):
        next((tmp_path / "data" / "capabilities").iterdir()).write_text(damage)
        assert record().context_window == 200_000


def test_ollama_is_told_the_window_and_to_drop_nothing(user, vendor):
    vendor.metadata["/api/show"] = shown("tools") | {"parameters": "stop x\nnum_ctx    9000"}
    vendor.will(stream("ollama"), stream("ollama"))
    user.ask("ollama:m")
    user.set(context_window=50_000)
    user.ask("ollama:m")
    assert [seen.body["options"]["num_ctx"] for seen in vendor.requests] == [9000, 50_000]
    assert vendor.requests[0].body["truncate"] is vendor.requests[0].body["shift"] is False


def test_cost_counts_cache_reads_and_writes_at_their_own_prices(user, vendor):
    events, name = events_of("anthropic"), "anthropic:claude-sonnet-4-5"
    cache = {"cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 1000}
    events[0]["message"]["usage"] |= cache
    vendor.will(framed("anthropic", events))
    usage = user.ask(name).usage
    assert (usage.input_tokens, usage.cached_tokens) == (11_100, 10_000)
    assert usage.cost == pytest.approx((100 * 3 + 10_000 * 0.3 + 1000 * 3.75 + 20 * 15) / 1e6)
    assert (user.record(name).input_price, user.record(name).output_price) == (3, 15)


@pytest.mark.parametrize(
    ("protocol", "name", "cost"),
    [
        ("chat", "compatible:m", None),
        ("responses", "openai:unheard-of", None),
        ("ollama", "ollama:m", 0),
        ("chat", "openrouter:maker/m", pytest.approx(0.0004)),
    ],
)
def test_an_unknown_price_is_not_taken_for_free(user, vendor, protocol, name, cost):
    vendor.metadata["/models"] = {"data": [LISTED]}
    vendor.will(stream(protocol))
    assert user.ask(name).usage.cost == cost


def test_nothing_heavy_is_loaded_before_the_request_has_gone(vendor, tmp_path):
    vendor.will(stream("chat"))
    program = f"""
import os, pathlib, sys
from tests.models.user import User
def loaded(_=None):
    print(*sorted({{"httpx", "truststore", "genai_prices", "rich", "click"}} & sys.modules.keys()))
os.environ["DEEPSEEK_API_KEY"] = {KEY!r}
user = User(pathlib.Path({str(tmp_path)!r}), base_url={vendor.url!r})
user.models.get({NAMES["chat"]!r})
loaded()
user.ask({NAMES["chat"]!r}, emit=lambda event: sys.exit(loaded()))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert run.stdout.splitlines() == ["", "httpx"], run.stderr
