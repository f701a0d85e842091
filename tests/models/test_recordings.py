"""Real responses, against what each vendor's own SDK made of them."""

import json
import random

import pytest

from jupyter_agent.core.messages import Finish, ToolMessage, UserMessage
from jupyter_agent.core.model import ModelError
from tests.models.user import decode
from tests.models.vendor import NAMES, Answer, stream

PROTOCOLS = {
    "anthropic-messages": "anthropic",
    "openai-responses": "responses",
    "chat-completions": "chat",
    "gemini-generate-content": "gemini",
    "ollama-chat": "ollama",
}


@pytest.fixture(params=PROTOCOLS.values())
def protocol(request):
    return request.param


@pytest.fixture
def recordings(shared_data):
    folder = shared_data / "recordings"
    return [
        entry
        | {"protocol": PROTOCOLS[entry["protocol"]], "bytes": (folder / entry["file"]).read_bytes()}
        for entry in json.loads((folder / "index.json").read_bytes())
    ]


def chunkings(data):
    seeded = random.Random(1)
    yield [data]
    yield [data[i : i + 1] for i in range(len(data))]
    for _ in range(3):
        cuts = sorted(seeded.sample(range(len(data)), 40))
        yield [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]


def total(usage, *names):
    return sum(usage.get(name, 0) for name in names)


def test_replies_decode_to_the_expected_values_in_any_chunking(recordings, protocol):
    replies = [r for r in recordings if r["protocol"] == protocol and not r["expected"]["error"]]
    assert replies
    for recording in replies:
        expected, usage = recording["expected"], recording["expected"]["usage"]
        for chunks in chunkings(recording["bytes"]):
            reply = decode(NAMES[protocol], chunks)
            message = reply.message
            assert (message.text, message.thinking) == (expected["text"], expected["thinking"])
            assert len({call.id for call in message.calls}) == len(expected["tool_calls"])
            for call, wanted in zip(message.calls, expected["tool_calls"], strict=True):
                assert (call.id, call.name) == (wanted.get("id") or call.id, wanted["name"])
                assert (None if call.problem else call.arguments) == wanted["arguments"]
            assert (reply.finish is Finish.LENGTH) == (expected["stop_reason"] == "length")
            assert reply.usage.input_tokens == total(
                usage, "input_tokens", "prompt_tokens", "promptTokenCount", "prompt_eval_count"
            )
            assert reply.usage.output_tokens == total(
                usage, "output_tokens", "completion_tokens", "candidatesTokenCount",
                "thoughtsTokenCount", "eval_count",
            )  # fmt: skip
            cached = total(usage.get("prompt_tokens_details", {}), "cached_tokens")
            assert (reply.usage.cached_tokens, reply.usage.cost) == (cached, usage.get("cost"))


def test_errors_reach_the_user_in_the_vendors_words(recordings, user, vendor):
    errors = [r for r in recordings if r["expected"]["error"]]
    assert errors
    for recording in errors:
        headers = {"content-type": recording["content_type"]}
        vendor.answers = [Answer(recording["bytes"], recording["status"], headers)] * 5
        with pytest.raises(ModelError) as raised:
            user.ask(NAMES[recording["protocol"]])
        assert recording["expected"]["error"]["message"].rstrip(".") in str(raised.value)
        assert (len(vendor.answers) == 0) == (recording["status"] == 429)


@pytest.mark.parametrize(
    ("file", "sealed"),
    [
        ("anthropic_thinking_tool.sse", "signature"),
        ("anthropic_redacted_thinking.sse", "data"),
        ("responses_reasoning_parallel.sse", "encrypted_content"),
        ("responses_commentary_tool.sse", "phase"),
        ("chat_openrouter_reasoning_parallel.sse", "signature"),
        ("gemini_signature_tool.sse", "thoughtSignature"),
        ("gemini_thought_tool.sse", "thoughtSignature"),
    ],
)
def test_what_a_vendor_sealed_is_sent_back_to_it(recordings, user, vendor, file, sealed):
    recording = next(r for r in recordings if r["file"] == file)
    name, values = NAMES[recording["protocol"]], []
    for line in recording["bytes"].splitlines():
        if line.startswith(b"data: {") and b"response.completed" not in line:
            json.loads(line[6:], object_hook=lambda found: values.append(found.get(sealed)))
    vendor.will(recording["bytes"], stream(recording["protocol"]))

    message = user.ask(name).message
    results = [ToolMessage(call.id, call.name, "Done.") for call in message.calls]
    user.ask(name, UserMessage("Hi."), message, *results)

    assert f'"{sealed}":"{[v for v in values if v][-1]}"'.encode() in vendor.requests[-1].raw
