import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agent.core.events import CallDelta, TextDelta, ThinkingDelta
from jupyter_agent.core.messages import Finish
from jupyter_agent.models.arguments import read_arguments
from jupyter_agent.models.failures import Cause, Failure
from tests.models.user import decode
from tests.models.vendor import NAMES, events_of, framed, stream

every_protocol = pytest.mark.parametrize("protocol", NAMES)
CALLS = [("run_script", {"source": "print('é')"}), ("list_files", {})]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(st.text(), VALUES, max_size=3)
ODD_VALUES = (None, True, -1, 1e308, "", "x", "\ud800", [], [1], [{}], {}, {"a": 1})


def chat(*deltas, name="compatible:m", **last):
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return decode(name, [framed("chat", [*events, last, "[DONE]"])])


@every_protocol
@settings(max_examples=25)
@given(text=st.text(), arguments=OBJECTS, size=st.integers(1, 200))
def test_any_text_and_arguments_survive_any_chunking(protocol, text, arguments, size):
    text += "\u2028\u0085\r\ndata: [DONE]"
    data, events = stream(protocol, text, [("tool", arguments)]), []
    chunks = [data[i : i + size] for i in range(0, len(data), size)]

    reply = decode(NAMES[protocol], chunks, events.append)

    assert (reply.message.text, reply.message.calls[0].arguments) == (text, arguments)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (100, 20)
    assert [e.text for e in events if isinstance(e, TextDelta | ThinkingDelta)] == ["Hmm.", text]
    assert json.loads("".join(e.fragment for e in events if isinstance(e, CallDelta))) == arguments


@every_protocol
def test_a_stream_that_stops_at_any_byte_is_a_failure(protocol):
    data = stream(protocol, calls=CALLS).rstrip()
    for length in range(0, len(data), 3):
        with pytest.raises(Failure):
            decode(NAMES[protocol], [data[:length]])
    assert len(decode(NAMES[protocol], [data]).message.calls) == 2


def mutations(value):
    yield from ODD_VALUES
    if isinstance(value, dict):
        for name, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != name}
            yield from (value | {name: changed} for changed in mutations(inner))
    elif isinstance(value, list):
        yield from ([changed, *value[1:]] for inner in value[:1] for changed in mutations(inner))


@every_protocol
def test_any_field_missing_or_of_any_type_gives_a_sound_reply_or_a_failure(protocol):
    events, outcomes = events_of(protocol, calls=CALLS[:1]), set()
    for index, event in enumerate(events):
        for changed in mutations(event):
            data = framed(protocol, [*events[:index], json.dumps(changed), *events[index + 1 :]])
            try:
                reply = decode(NAMES[protocol], [data])
            except Failure:
                outcomes.add("failure")
                continue
            outcomes.add("reply")
            message = reply.message
            (message.text + message.thinking).encode()
            for call in message.calls:
                assert (call.id + call.name).encode()
                assert isinstance(call.arguments, dict)
            assert 0 <= reply.usage.input_tokens + reply.usage.output_tokens < 10**13
    assert outcomes == {"failure", "reply"}


@every_protocol
@settings(max_examples=25)
@given(noise=st.binary(max_size=60))
def test_noise_is_a_failure(protocol, noise):
    with pytest.raises(Failure):
        decode(NAMES[protocol], [noise, b"\ndata: ", noise, b"\n\n"])


@every_protocol
def test_unknown_events_and_crlf_change_nothing(protocol):
    events = [e for event in events_of(protocol) for e in ({"type": "new", "index": 7}, event)]
    data = framed(protocol, events).replace(b"\n", b"\r\n")
    assert decode(NAMES[protocol], [data]).message.text == "Hello."


@every_protocol
def test_a_reply_cut_by_the_token_limit_says_so(protocol):
    assert (
        decode(NAMES[protocol], [stream(protocol, calls=CALLS, cut=True)]).finish is Finish.LENGTH
    )


@every_protocol
def test_an_error_inside_a_stream_is_raised(protocol):
    events = [*events_of(protocol)[:2], {"type": "error", "error": {"type": "overloaded_error"}}]
    with pytest.raises(Failure) as raised:
        decode(NAMES[protocol], [framed(protocol, events)])
    assert raised.value.cause is Cause.BUSY


@every_protocol
def test_arguments_over_four_mebibytes_are_refused(protocol):
    data = stream(protocol, calls=[("run_script", {"source": "é" * (2**21 + 1)})])
    message = decode(NAMES[protocol], [data]).message
    assert "4 MiB" in message.calls[0].problem
    assert (message.calls[0].arguments, message.opaque) == ({}, None)


def test_endless_arguments_and_endless_lines_are_not_read_to_their_end():
    delta = {"tool_calls": [{"index": 0, "function": {"name": "f", "arguments": "x" * 2**16}}]}
    event = framed("chat", [{"choices": [{"delta": delta}]}])
    assert decode("compatible:m", iter(lambda: event, None)).message.calls[0].problem
    for name in NAMES.values():
        with pytest.raises(Failure):
            decode(name, iter(lambda: b"x" * 2**20, None))


def test_an_emoji_split_between_events_is_joined():
    assert chat({"content": "\ud83d"}, {"content": "\ude00"}).message.text == "😀"


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_that_a_server_does_not_number_stay_apart(index):
    calls = [index | {"id": id, "function": {"name": "f", "arguments": {"n": id}}} for id in "ab"]
    reply = chat(*({"tool_calls": [call]} for call in calls))
    assert [call.arguments for call in reply.message.calls] == [{"n": "a"}, {"n": "b"}]


def test_calls_with_one_id_or_none_get_their_own():
    calls = [
        {"index": i, "id": id, "function": {"name": "f"}} for i, id in enumerate(["a", "a", ""])
    ]
    assert len({call.id for call in chat({"tool_calls": calls}).message.calls} - {""}) == 3


def test_mistral_content_blocks_are_text_and_thinking():
    blocks = [{"type": "thinking", "thinking": [{"text": "Hmm."}]}, {"type": "text", "text": "Hi."}]
    message = chat({"content": blocks}).message
    assert (message.thinking, message.text) == ("Hmm.", "Hi.")


@pytest.mark.parametrize(("name", "tokens"), [("xai:grok", 12), ("deepseek:flash", 5)])
def test_only_xai_counts_reasoning_apart(name, tokens):
    usage = {"completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 7}}
    assert chat(name=name, usage=usage).usage.output_tokens == tokens


@pytest.mark.parametrize(
    ("protocol", "events"),
    [
        ("chat", [{"choices": [{"finish_reason": "content_filter"}]}]),
        ("gemini", [{"promptFeedback": {"blockReason": "SAFETY"}}]),
        ("gemini", [{"candidates": [{"finishReason": "PROHIBITED_CONTENT"}]}]),
        (
            "anthropic",
            [
                {"type": "message_delta", "delta": {"stop_reason": "refusal"}},
                {"type": "message_stop"},
            ],
        ),
        (
            "responses",
            [
                {"type": "response.refusal.delta", "delta": "No."},
                {"type": "response.completed", "response": {}},
            ],
        ),
    ],
)
def test_refusals_are_told_from_answers(protocol, events):
    assert decode(NAMES[protocol], [framed(protocol, events)]).finish is Finish.REFUSAL


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("null", {}),
        ('{"a": "x\ny"}', {"a": "x\ny"}),
        ('{"a": [1, 2,], "b": "[1,]",}', {"a": [1, 2], "b": "[1,]"}),
        ('```json\n{"a": 1}\n```', {"a": 1}),
        ('"{\\"a\\": 1}"', {"a": 1}),
        ("{'a': True, 'b': 'it\\'s'}", {"a": True, "b": "it's"}),
        ('{"a": "\\ud800"}', {"a": "?"}),
    ],
)
def test_slips_with_one_meaning_are_mended(text, expected):
    assert read_arguments(text) == (expected, "")


@pytest.mark.parametrize(
    "text",
    [
        '{"source": "df.drop(',
        '{"source": "print("hi")"}',
        '{"source": "re.sub(\'\\d\\b\')"}',
        '{"a": 1}{"a": 2}',
        '{"a": NaN}',
        "{'a': open('f')}",
        "{'a': {1, 2}}",
        "[1]",
        "print(1)",
        pytest.param('{"a":' * 100 + "1" + "}" * 100, id="deep"),
        pytest.param("[" * 100_000, id="very deep"),
        pytest.param('{"a": ' + "9" * 5000 + "}", id="long number"),
        pytest.param('{"a": "' + '\\"' * 200_000, id="unclosed"),
    ],
)
def test_arguments_are_never_guessed(text):
    arguments, problem = read_arguments(text)
    assert arguments == {}
    assert problem.startswith("The arguments")


@given(OBJECTS, st.data())
def test_no_beginning_of_the_arguments_passes_for_the_whole(arguments, data):
    text = json.dumps(arguments)
    assert read_arguments(text) == (arguments, "")
    assert read_arguments(text[: data.draw(st.integers(1, len(text) - 1))])[1]


@pytest.mark.parametrize(("upstream", "cost"), [(2, 3), (-5, None), (1e308, None), ("x", None)])
def test_an_upstream_cost_counts_only_if_it_could_be_one(upstream, cost):
    usage = {"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": upstream}}
    assert chat({"content": "Hi."}, usage=usage).usage.cost == cost


def test_a_reply_with_an_odd_call_id_can_be_sent_back(user, vendor):
    part = {"functionCall": {"id": [], "name": "run_script"}, "thoughtSignature": "SEAL"}
    event = {"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]}
    vendor.will(framed("gemini", [event]), stream("gemini"))
    first = user.ask(NAMES["gemini"]).message
    assert user.ask(NAMES["gemini"], first).message.text == "Hello."


def test_a_signature_that_comes_twice_is_echoed_once():
    events = events_of("anthropic")
    events[1]["content_block"]["signature"] = "SEAL"
    reply = decode(NAMES["anthropic"], [framed("anthropic", events)])
    assert reply.message.opaque.payload.parts[0]["signature"] == "SEAL"


def test_a_refusal_that_comes_whole_is_shown():
    item = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}
    events = [{"type": "response.output_item.done", "item": item}, events_of("responses")[-1]]
    reply = decode(NAMES["responses"], [framed("responses", events)])
    assert (reply.message.text, reply.finish) == ("No.", Finish.REFUSAL)
