"""What providers refuse, and what servers get wrong."""

import base64
import io
import json

import jsonschema
import PIL.Image
import pytest

from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Image,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from jupyter_agent.core.model import ModelError
from jupyter_agent.core.written_calls import without_thinking
from tests.models.test_requests import PICTURE, every_protocol, sdk_accepts
from tests.models.user import decode
from tests.models.vendor import NAMES, Answer, framed, refusal, stream


def test_claude_gets_the_image_of_a_failed_script_after_the_results(user, vendor):
    calls = (Call("a", "run_script", {}), Call("b", "run_script", {}))
    failed = ToolMessage("a", "run_script", "ValueError", (PICTURE,), is_error=True)
    vendor.will(stream("anthropic"))
    user.ask(NAMES["anthropic"], UserMessage("Draw."), AssistantMessage("", calls), failed)
    blocks = (body := vendor.requests[0].body)["messages"][-1]["content"]
    assert [block["type"] for block in blocks] == ["tool_result", "tool_result", "text", "image"]
    assert blocks[0]["content"] == [{"type": "text", "text": "ValueError"}]
    assert blocks[0]["is_error"] and sdk_accepts("anthropic", body)


@pytest.mark.parametrize(
    ("kind", "size", "sent"),
    [("png", (9000, 90), (2000, 20)), ("jpeg", (40, 4000), (20, 2000)), ("png", (9, 9), (9, 9))],
)
def test_a_large_image_is_scaled_down(user, vendor, kind, size, sent):
    PIL.Image.new("RGB", size).save(file := io.BytesIO(), kind)
    image = Image(f"image/{kind}", base64.b64encode(file.getvalue()).decode())
    vendor.will(stream("anthropic"))
    user.ask(NAMES["anthropic"], UserMessage("Look.", (image,)))
    source = vendor.requests[0].body["messages"][0]["content"][1]["source"]
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(source["data"])))
    assert (picture.size, picture.get_format_mimetype()) == (sent, source["media_type"])


@pytest.mark.parametrize("combiner", ["anyOf", "oneOf", "allOf"])
def test_alternatives_at_a_schemas_root_become_one_object(user, vendor, combiner):
    def needs(**kinds):
        return {"properties": {n: {"type": k} for n, k in kinds.items()}, "required": [*kinds]}

    schema = {combiner: [needs(id="integer", table="string"), {"$ref": "#/$defs/named"}]}
    schema["$defs"] = {"named": needs(name="string", table="string")}
    vendor.will(stream("anthropic"))
    user.ask(NAMES["anthropic"], tools=(ToolSpec("find", "Find a row.", schema),))
    sent = vendor.requests[0].body["tools"][0]["input_schema"]
    assert (sent["type"], combiner in sent) == ("object", False)
    assert [*sent["properties"]] == ["id", "table", "name"]
    assert sent["required"] == (["id", "table", "name"] if combiner == "allOf" else ["table"])
    jsonschema.Draft202012Validator.check_schema(sent)


def test_an_openrouter_key_is_checked_where_a_wrong_one_is_refused(user, vendor):
    vendor.metadata["/models"] = Answer({"data": [{"id": "maker/m"}]})
    assert user.models.check("openrouter:maker/m")[-1][0]  # a gateway with no /key
    vendor.metadata["/key"] = refusal(401, "No auth credentials found")
    assert "did not accept the API key" in user.models.check("openrouter:maker/m")[-1][1]


def test_a_low_balance_at_openrouter_shortens_the_limit(user, vendor):
    def low(tokens):
        return refusal(402, f"You requested up to 16000 tokens, but can only afford {tokens}.")

    vendor.will(low(5000), stream("chat"), low(12))
    user.ask("openrouter:maker/m")
    with pytest.raises(ModelError, match=r"does not cover the longest reply.*max_tokens"):
        user.ask("openrouter:maker/m")
    assert [seen.body["max_tokens"] for seen in vendor.requests] == [16_000, 5000, 16_000]


@pytest.mark.parametrize(
    "raw", ["Too many tools", json.dumps({"error": {"message": "Too many tools"}})]
)
def test_the_cause_behind_openrouter_is_shown(user, vendor, raw):
    about = {"raw": raw, "provider_name": "Maker"}
    vendor.will(Answer({"error": {"message": "Provider returned error", "metadata": about}}, 400))
    with pytest.raises(ModelError, match="Maker said: Too many tools"):
        user.ask("openrouter:maker/m")


def test_openais_newest_models_get_a_leading_developer_message(user, vendor):
    vendor.will(stream("responses"))
    user.ask(NAMES["responses"])
    first = (body := vendor.requests[0].body)["input"][0]
    assert (first["role"], first["content"][0]["text"]) == ("developer", "Be brief.")
    assert "instructions" not in body


def test_the_servers_word_wins_over_a_name(user, vendor):
    vendor.metadata["/api/show"] = Answer({"capabilities": ["tools", "vision"]})
    listed = [
        {"id": "kimi-new", "supports_image_in": True},
        {"id": "deepseek-new", "input_modalities": ["text", "image"]},
        {"id": "deepseek-flash", "input_modalities": ["text"]},
    ]
    vendor.metadata["/models"] = Answer({"data": listed})
    assert all(user.record(f"ollama:{name}").tools for name in ("gemma4", "gemma3-tools"))
    assert not user.record("compatible:gemma-3-27b").tools
    names = ("moonshot:kimi-new", "deepseek:deepseek-new", "deepseek:deepseek-flash")
    assert [user.record(name).vision for name in names] == [True, True, False]


def test_loading_prices_in_a_turn_leaves_the_window_alone(user, vendor):
    before = user.record(name := "openai:gpt-4.1")
    vendor.will(stream("responses"))
    assert user.ask(name).usage.cost > 0
    assert user.record(name).context_window == before.context_window
    assert user.models.record(name).context_window > before.context_window


def test_stream_options_are_dropped_once_refused(user, vendor):
    vendor.will(refusal(400, 'json: unknown field "stream_options"'), *[stream("chat")] * 2)
    assert [user.ask("compatible:m").message.text for _ in "ab"] == ["Hello."] * 2
    assert ["stream_options" in seen.body for seen in vendor.requests] == [True, False, False]


FUNCTION = {"name": "run_script", "arguments": '{"source": "1"}'}
SAID, CALLED = {"type": "text", "text": "Hi."}, {"name": "run_script", "id": "a"}
UNSTREAMED = {
    "chat": {"choices": [{"message": {"content": "Hi.", "tool_calls": [{"function": FUNCTION}]}}]},
    "anthropic": {"content": [SAID, {"type": "tool_use", "input": {"source": "1"}, **CALLED}]},
    "responses": {
        "output": [
            {"type": "message", "content": [SAID]},
            {"type": "function_call", "call_id": "a", **FUNCTION},
        ]
    },
    "gemini": {
        "candidates": [
            {
                "content": {"parts": [SAID, {"functionCall": {"args": {"source": "1"}, **CALLED}}]},
                "finishReason": "STOP",
            }
        ]
    },
    "ollama": {"message": {"content": "Hi.", "tool_calls": [{"function": FUNCTION}]}, "done": True},
}


@every_protocol
def test_a_server_that_ignores_stream_works(user, vendor, protocol):
    vendor.will(Answer(UNSTREAMED[protocol]))
    message = user.ask(NAMES[protocol]).message
    assert (message.text, [call.arguments for call in message.calls]) == ("Hi.", [{"source": "1"}])


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Let me think.\n</think>\n\nThree.", "Three."),
        ("Hmm.</think>Three.", "Three."),
        ("</think>Three.", "Three."),
        ("So three. </think> three", "three"),
        ("so three </think>\nThree.", "Three."),
        ("so three </think>Three.", "Three."),
        ("<thinking>Hmm.</thinking>\nThree.", "Three."),
        ("\n[THINK]Hmm.[/THINK]Three.", "Three."),
        ("Hmm.[/THINK]Three.", "Three."),
        ("<reasoning>Hm</reasoning><reasoning>m.</reasoning>Three.", "Three."),
        ("It writes <thinking>this</thinking> first.", None),
        ("The last tag is </think>", None),
        ("Rows end in `</think>`, so strip it.", None),
        ("The tag </think> closes it.", None),
        ("It printed:\n```\n</think>\n\n```", None),
    ],
)
def test_reasoning_whose_start_was_in_the_template_is_no_part_of_the_answer(reply, answer):
    assert without_thinking(reply)[0] == (answer or reply)


@pytest.mark.parametrize(
    "name",
    [
        "run_script<|channel|>commentary", "functions.run_script", "functions.run_script:0",
        "default_api:run_script", " run_script ", "functions.run_script<|constrain|>json",
        "tools.functions.run_script", "run_scriptcommentary", "other_run_script",
    ],
)  # fmt: skip
def test_a_decorated_tool_name_is_mended(user, vendor, name):
    vendor.will(stream("chat", calls=[(name, {"source": "1"})]))
    expected = name if name.startswith("other") else "run_script"
    assert user.ask("compatible:m").message.calls[0].name == expected


ONE, TWO = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([(None, "f", ONE), (None, "f", TWO)], ["f1", "f2"]),
        ([("a", "f", ONE), ("a", "g", ONE)], ["f1", "g1"]),
        ([("a", "f", ONE), ("b", "f", ONE)], ["f1", "f1"]),
        ([("a", "f", ONE), ("a", "f", ""), ("a", None, '{"n"'), ("a", None, ":2}")], ["f1", "f2"]),
        ([("a", "f", '{"n"'), ("a", "f", ": 1}"), ("a", "f", ONE)], ["f1"]),
        ([("a", "f", "{}"), (None, None, ONE)], ["f1"]),
        ([("a", "f", '{"m": [{"k": 1}'), (None, None, ', {}], "n": 1}')], ["f1"]),
    ],
)
def test_calls_under_one_index_are_told_apart(pieces, expected):
    entries = ({"index": 0, "id": i, "function": {"name": n, "arguments": a}} for i, n, a in pieces)
    events = [{"choices": [{"delta": {"tool_calls": [entry]}}]} for entry in entries]
    calls = decode("compatible:m", [framed("chat", [*events, "[DONE]"])]).message.calls
    assert [f"{call.name}{call.arguments['n']}" for call in calls] == expected
