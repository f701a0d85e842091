"""What is sent: the vendors' own SDK types say whether its shape is right."""

import collections.abc
import functools
import json
import re
import types
import typing

import pytest
import typing_extensions
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Image,
    Opaque,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from jupyter_agent.models.history import Reader, prepared
from tests.models.user import KEY, SCHEMA, TOOLS
from tests.models.vendor import NAMES, stream

every_protocol = pytest.mark.parametrize("protocol", NAMES)
PICTURE = Image("image/png", "UElDVFVSRSEh")
EDITING = (*TOOLS, ToolSpec("edit_code", "Edit a file.", SCHEMA))
GREETING = (UserMessage("Hi."),)
EDITOR = "str_replace_based_edit_tool"
CALLS = [("run_script", {"source": "1"}), ("run_script", {"source": "2"})]
AWKWARD = (
    UserMessage("First."),
    UserMessage("Second.", (PICTURE,)),
    AssistantMessage(""),
    AssistantMessage(
        "",
        (Call("functions.run:0 é", "run_script", {"source": "1"}), Call("b", "run_script", {})),
        opaque=Opaque("other:model", "FOREIGN"),
    ),
    ToolMessage("functions.run:0 é", "run_script", "", (PICTURE,)),
    ToolMessage("nobody's", "run_script", "An orphan.", is_error=True),
    UserMessage("Go on \ud800."),
)
hints = functools.cache(typing_extensions.get_type_hints)


def conforms(value, kind):
    """Stricter than the SDKs' own checks: no unknown key, and no coercion."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, part) for part in parts)
    if origin is typing.Literal:
        return value in parts
    if typing_extensions.is_typeddict(kind):
        fields = hints(kind, include_extras=True)
        required = {n for n, t in fields.items() if typing.get_origin(t) is typing.Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= fields.keys()
            and all(conforms(inner, hints(kind)[name]) for name, inner in value.items())
        )
    if origin is dict:
        return isinstance(value, dict)
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        return isinstance(value, list) and all(conforms(item, parts[0]) for item in value)
    return isinstance(value, origin or kind)


def sdk_accepts(protocol, body):
    if protocol == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming

        return conforms(body, MessageCreateParamsStreaming)
    if protocol == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

        return conforms(body, ResponseCreateParamsStreaming)
    if protocol == "chat":
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

        for message in body["messages"]:
            message.pop("reasoning_content", None)  # DeepSeek's, not OpenAI's
        return conforms(body, CompletionCreateParamsStreaming)
    if protocol == "gemini":
        from google.genai import types as google

        config = body.pop("generationConfig") | {n: v for n, v in body.items() if n != "contents"}
        google.GenerateContentConfig.model_validate_json(json.dumps(config))
        return all(
            google.Content.model_validate_json(json.dumps(c)).parts for c in body["contents"]
        )
    import ollama

    known = ollama._types.ChatRequest.model_validate(body).model_dump(exclude_none=True)
    messages = [ollama.Message(**message | {"images": None}) for message in body["messages"]]
    return messages and body.keys() - known.keys() <= {"truncate", "shift"}


def conversation(user, vendor, protocol, name=None, history=GREETING, **more):
    """Two rounds, the second after two calls. Returns the second request."""
    name = name or NAMES[protocol]
    vendor.will(stream(protocol, calls=CALLS), stream(protocol))
    message = user.ask(name, *history, **more).message
    results = [ToolMessage(call.id, call.name, "Done.") for call in message.calls]
    user.ask(name, *history, message, *results, **more)
    return vendor.requests[-1]


@every_protocol
def test_an_awkward_history_makes_a_body_that_the_sdk_accepts(user, vendor, protocol):
    user.set(vision=True)
    sent = conversation(
        user, vendor, protocol, history=AWKWARD, tools=EDITING, max_output_tokens=9, cache_key="k"
    )
    assert sdk_accepts(protocol, sent.body)
    assert sent.raw.count(PICTURE.data.encode()) == 2
    assert b"An orphan." in sent.raw
    assert b"FOREIGN" not in sent.raw
    assert b'"text":""' not in sent.raw


def test_the_check_against_the_sdk_can_fail(user, vendor):
    body = conversation(user, vendor, "anthropic").body
    body["messages"][1]["content"][2]["arguments"] = {}
    assert not sdk_accepts("anthropic", body)


@every_protocol
def test_each_request_repeats_the_last_byte_for_byte_on_one_connection(user, vendor, protocol):
    second, first = conversation(user, vendor, protocol), vendor.requests[0]
    assert second.raw.startswith(first.raw[:-2])
    assert len({seen.port for seen in vendor.requests + vendor.lookups}) == 1


@every_protocol
def test_thinking_goes_back_only_to_the_model_that_thought_it(user, vendor, protocol):
    mark = b"Hmm." if protocol in ("chat", "ollama") else b"SEAL"
    assert mark in conversation(user, vendor, protocol).raw
    vendor.will(stream(protocol), stream(protocol))
    message = user.ask(NAMES[protocol]).message
    user.ask(NAMES[protocol] + "-other", UserMessage("Hi."), message, UserMessage("And?"))
    assert mark not in vendor.requests[-1].raw
    assert b"Hello." in vendor.requests[-1].raw


@every_protocol
def test_a_model_without_vision_or_tools_gets_notes_instead(user, vendor, protocol):
    user.set(vision=False)
    vendor.will(stream(protocol))
    user.ask(NAMES[protocol], *AWKWARD, tools=())
    raw = vendor.requests[0].raw.decode()
    assert "cannot see images" in raw
    assert "[Called run_script" in raw
    assert not re.search(f"{PICTURE.data}|tool_|function_?[cC]all", raw)


@pytest.mark.parametrize(
    ("protocol", "name", "path", "header"),
    [
        ("anthropic", "anthropic:claude-x", "/v1/messages", "authorization"),
        ("responses", "openai:gpt-6", "/v1/responses", "authorization"),
        ("responses", "azure:mine", "/v1/responses", "api-key"),
        (
            "gemini",
            "gemini:models/g",
            "/v1/models/g:streamGenerateContent?alt=sse",
            "x-goog-api-key",
        ),
        ("ollama", "ollama:qwen3:4b", "/api/chat", "authorization"),
        *(
            ("chat", f"{provider}:m", "/v1/chat/completions", "authorization")
            for provider in (
                "openrouter",
                "deepseek",
                "mistral",
                "xai",
                "moonshot",
                "alibaba",
                "minimax",
                "compatible",
            )
        ),
    ],
)
def test_every_provider_gets_its_key_in_its_header(user, vendor, protocol, name, path, header):
    sent = conversation(user, vendor, protocol, name)
    assert sent.path == path
    assert [name for name, value in sent.headers.items() if KEY in value] == [header]
    assert KEY.encode() not in sent.raw


def test_mistral_gets_its_own_ids_and_order_of_roles(user, vendor):
    body = conversation(user, vendor, "chat", "mistral:m", AWKWARD).body
    roles = " ".join(message["role"] for message in body["messages"])
    ids = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
    assert "stream_options" not in body
    assert "tool user" not in roles
    assert [bool(re.fullmatch("[a-zA-Z0-9]{9}", id)) for id in ids] == [True] * 4


def test_foreign_calls_carry_what_deepseek_and_gemini_insist_on(user, vendor):
    body = conversation(user, vendor, "chat", history=AWKWARD).body
    assert [m["reasoning_content"] for m in body["messages"] if "tool_calls" in m] == ["", "Hmm."]
    contents = conversation(user, vendor, "gemini", history=AWKWARD).body["contents"]
    assert contents[1]["parts"][0]["thoughtSignature"].startswith("c2tpcF90aG91Z2h0")
    assert [part["functionResponse"].get("id") for part in contents[2]["parts"]] == [None, None]
    assert [part["functionResponse"]["id"] for part in contents[-1]["parts"]] == ["id_0", "id_1"]


@pytest.mark.parametrize(
    ("model", "thinks"),
    [
        ("claude-opus-5-6", True),
        ("claude-sonnet-4-6", True),
        ("claude-haiku-4-5-20251001", False),
        ("claude-sonnet-4-20250514", False),
    ],
)
def test_claude_is_asked_to_cache_and_where_it_can_to_think(user, vendor, model, thinks):
    body = conversation(user, vendor, "anthropic", f"anthropic:{model}").body
    assert body["cache_control"] == body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert ("thinking" in body) == thinks
    assert "cache_control" in conversation(user, vendor, "chat", f"openrouter:a/{model}").body


def test_thinking_does_not_eat_a_short_answers_limit(user, vendor):
    assert conversation(user, vendor, "chat", max_output_tokens=5).body["max_tokens"] > 1000
    plain = conversation(user, vendor, "chat", "compatible:m", max_output_tokens=5)
    assert plain.body["max_tokens"] == 5


@pytest.mark.parametrize(
    ("given", "tool", "arguments"),
    [
        ({"command": "view"}, "read_code", {"file": "a"}),
        (
            {"command": "view", "view_range": [3, 5]},
            "read_code",
            {"file": "a", "offset": 3, "limit": 3},
        ),
        ({"command": "view", "view_range": [3, -1]}, "read_code", {"file": "a", "offset": 3}),
        ({"command": "create", "file_text": ""}, "create_file", {"path": "a", "content": ""}),
        (
            {"command": "str_replace", "old_str": "x"},
            "edit_code",
            {"file": "a", "old_text": "x", "new_text": ""},
        ),
        (
            {"command": "insert", "insert_line": 0, "insert_text": "x"},
            "insert_lines",
            {"file": "a", "line": 0, "text": "x"},
        ),
        ({"command": "view", "view_range": [5, 3]}, "edit_code", None),
        ({"command": "create"}, "edit_code", None),
        ({"command": ["undo_edit"]}, "edit_code", None),
    ],
)
def test_claudes_editor_calls_become_ours_and_are_echoed_as_made(
    user, vendor, given, tool, arguments
):
    name, given = NAMES["anthropic"], given | {"path": "a"}
    vendor.will(stream("anthropic", calls=[(EDITOR, given)]), stream("anthropic"))

    message = user.ask(name, tools=EDITING).message
    user.ask(name, UserMessage("Hi."), message, ToolMessage("id_0", tool, "Done."), tools=EDITING)

    call, body = message.calls[0], vendor.requests[1].body
    assert (call.name, None if call.problem else call.arguments) == (tool, arguments)
    assert [entry["name"] for entry in body["tools"]] == ["run_script", EDITOR]
    echo = body["messages"][1]["content"][-1]
    assert (echo["name"], echo["input"]) == (EDITOR, given)


@pytest.mark.parametrize(("model", "name"), [("claude-opus-5-6", EDITOR), ("qwen3", "edit_code")])
def test_an_earlier_edit_is_named_as_the_tool_on_offer(user, vendor, model, name):
    edit = Call("a", "edit_code", {"file": "f", "old_text": "x", "new_text": "y"})
    history = (UserMessage("Hi."), AssistantMessage("", (edit,)))
    sent = conversation(user, vendor, "anthropic", f"anthropic:{model}", history, tools=EDITING)
    assert sent.body["messages"][1]["content"][0]["name"] == sent.body["tools"][1]["name"] == name


IDS, TEXTS = st.sampled_from(["a", "b", "", "a b", "x" * 99]), st.sampled_from(["", " ", "Text."])
MESSAGES = st.one_of(
    st.builds(UserMessage, TEXTS),
    st.builds(ToolMessage, IDS, st.just("f"), TEXTS),
    st.builds(
        AssistantMessage,
        TEXTS,
        st.lists(st.builds(Call, IDS, st.just("f"), st.just({})), max_size=3).map(tuple),
    ),
)


@given(st.lists(MESSAGES, max_size=10), st.booleans())
def test_any_history_is_put_in_a_shape_that_every_provider_accepts(messages, tools):
    result = prepared(messages, Reader("p:m", tools, True, r"\w{1,9}"))
    shape = "".join(type(message).__name__[0] for message in result)
    assert re.fullmatch(r"U(A(T+U?|U))*", shape)
    owed, ids = [], []
    for message in result:
        if isinstance(message, ToolMessage):
            assert owed.pop(0) == message.call_id
        else:
            assert not owed
            owed = [call.id for call in getattr(message, "calls", ())]
            ids += owed
        assert message.text.strip() or owed
    assert not owed
    assert len({id for id in ids if re.fullmatch(r"\w{1,9}", id)}) == len(ids)
