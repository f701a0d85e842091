import signal
import socket
import ssl
import threading

import pytest
import trustme

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Retrying, RoundBegan, TextDelta
from jupyter_agent.core.messages import UserMessage
from jupyter_agent.core.model import (
    ContextOverflow,
    ModelError,
    ToolsUnsupported,
    VisionUnsupported,
)
from jupyter_agent.models.failures import KeyProblem
from tests.models.user import KEY
from tests.models.vendor import NAMES, Answer, Vendor, events_of, framed, refusal, stream

MODEL = "compatible:m"
HELLO = stream("chat")
BEGUN = framed("chat", events_of("chat")[:2])


def line_of(user, name=MODEL):
    with pytest.raises(ModelError) as raised:
        user.ask(name)
    assert str(raised.value).isprintable()
    assert len(str(raised.value)) < 600
    return raised.value


@pytest.mark.parametrize(
    ("status", "message", "kind", "words"),
    [
        (401, "Nope", KeyProblem, "Check the key in JUPYTER_AGENT_API_KEY"),
        (
            400,
            "API key not valid. Please pass a valid API key.",
            KeyProblem,
            "not accept the API key",
        ),
        (400, "Incorrect API key provided", KeyProblem, "not accept the API key"),
        (403, "Nope", ModelError, "denied access"),
        (404, "Nope", ModelError, "does not know the model m"),
        (400, "m is not a valid model ID", ModelError, "does not know the model m"),
        (402, "Nope", ModelError, "quota"),
        (429, "insufficient_quota", ModelError, "quota"),
        (429, "enforced_spend_limit_reached", ModelError, "quota"),
        (400, "Your credit balance is too low", ModelError, "quota"),
        (400, "prompt is too long: 3 tokens > 2 maximum", ContextOverflow, "too long"),
        (400, "This model's maximum context length is 8192 tokens", ContextOverflow, "too long"),
        (
            400,
            "The input token count exceeds the maximum number of tokens",
            ContextOverflow,
            "too long",
        ),
        (413, "Nope", ContextOverflow, "too long"),
        (400, "m does not support tools", ToolsUnsupported, "no tools"),
        (404, "No endpoints found that support tool use.", ToolsUnsupported, "no tools"),
        (500, "tools param requires --jinja flag", ToolsUnsupported, "no tools"),
        (404, "No endpoints found that support image input", VisionUnsupported, "no images"),
        (500, "image input is not supported", VisionUnsupported, "no images"),
        (400, "unknown variant `image_url`, expected `text`", VisionUnsupported, "no images"),
        (
            400,
            "tools.0.name: bad\n\x1b[31m" + "x" * 9999,
            ModelError,
            "refused the request (400: tools",
        ),
        (307, "Moved", ModelError, "Check base_url"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_lasting_failure_is_one_line_and_no_retry(user, vendor, status, message, kind, words):
    vendor.will(refusal(status, message), HELLO)
    error = line_of(user)
    assert (type(error), len(vendor.requests)) == (kind, 1)
    assert words in str(error)


@pytest.mark.parametrize(
    "body", ['{"error": "Why"}', '{"message": "Why"}', '{"detail": [{"msg": "Why"}]}', "Why"]
)
def test_the_reason_is_found_in_each_vendors_kind_of_body(user, vendor, body):
    vendor.will(Answer(body, 422))
    assert "(422: Why)" in str(line_of(user))


def test_a_web_page_is_not_taken_for_a_model(user, vendor):
    vendor.will(Answer("<html>Sign in</html>", headers={"content-type": "text/html"}))
    assert "not as a model's API does" in str(line_of(user))


@pytest.mark.parametrize("padding", [0, 285])
def test_no_part_of_a_key_that_an_error_repeats_is_shown(user, vendor, padding):
    user.set(extra_headers={"X-Gateway-Token": "Token gateway-secret", "X-Team": "analytics"})
    vendor.will(refusal(401, f"{'.' * padding}{KEY} gateway-secret"))
    line = str(line_of(user))
    assert KEY[:6] not in line
    assert "gateway-secret" not in line
    assert vendor.requests[0].headers["x-team"] == user.secrets.redact("analytics") == "analytics"


@pytest.mark.parametrize(
    "first",
    [
        *(refusal(status, "Later") for status in (408, 409, 429, 500, 529)),
        refusal(429, "Too many tokens for this context window per minute"),
        refusal(400, "Later", **{"x-should-retry": "true"}),
        Answer(BEGUN),
        Answer(BEGUN, broken=True),
        Answer(BEGUN + b"data: {oops\n\n"),
        Answer(BEGUN + framed("chat", [{"error": {"code": 502, "message": "Later"}}])),
    ],
)
def test_a_passing_failure_is_retried_in_view(user, vendor, first):
    vendor.will(first, HELLO)
    assert user.ask(MODEL).message.text == "Hello."
    seen = [type(event) for event in user.saw(RoundBegan | Retrying)]
    assert seen == [RoundBegan, Retrying, RoundBegan]
    assert vendor.requests[0].raw == vendor.requests[1].raw


def test_retries_wait_longer_each_time_and_end(user, vendor):
    vendor.will(*[Answer("Later", 429)] * 9)
    assert "rate limit" in str(line_of(user))
    waits = [event.seconds for event in user.saw(Retrying)]
    assert (len(vendor.requests), waits) == (5, sorted(set(waits)))


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"retry-after": "3600"}, "Try again in 3,600 s"),
        ({"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}, "Try again in"),
        ({"x-should-retry": "false", "retry-after": "soon"}, "Wait a while"),
    ],
)
def test_a_long_wait_or_a_request_not_to_retry_is_reported_at_once(user, vendor, headers, words):
    vendor.will(Answer("Later", 429, headers), HELLO)
    assert words in str(line_of(user))


def test_no_network_names_the_host_and_the_remedy(user):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        user.set(base_url=f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}")
        assert str(line_of(user)).startswith("Could not reach 127.0.0.1:")
        assert "ollama serve" in str(line_of(user, "ollama:m"))
    assert not user.saw(RoundBegan)


@pytest.mark.parametrize("name", ["", "gpt-6", "openai:", ":m", "opnai:gpt", "openai:a\nb"])
def test_a_bad_name_says_how_to_write_one(user, name):
    with pytest.raises(AgentError, match=r"provider:name|Use one of: anthropic"):
        user.models.get(name)


@pytest.mark.parametrize(
    "url", ["", "localhost:8000", "ftp://x", "http://", "http://x:y", "http://["]
)
def test_a_bad_address_names_the_setting(user, url):
    user.set(base_url=url)
    assert user.record(MODEL).tier == "A"
    assert "base_url" in str(line_of(user))


@pytest.mark.parametrize("value", ["secret\r\nX-Other: 1", "sécret"])
def test_a_header_that_cannot_be_sent_is_reported_without_its_value(user, vendor, value):
    user.set(extra_headers={"X-Team": value})
    line = str(line_of(user))
    assert ("extra_headers" in line, "cret" in line, vendor.requests) == (True, False, [])


@pytest.mark.parametrize(
    ("name", "given", "path"),
    [
        (MODEL, "/v1/", "/v1/chat/completions"),
        (MODEL, "/v1/chat/completions", "/v1/chat/completions"),
        (MODEL, "/gate?api-version=2", "/gate/chat/completions?api-version=2"),
        ("anthropic:m", "", "/v1/messages"),
    ],
)
def test_an_address_works_as_people_paste_it(user, vendor, name, given, path):
    user.set(base_url=vendor.url.removesuffix("/v1") + given)
    line_of(user, name)
    assert vendor.requests[0].path == path


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ("anthropic", "The block is bound to a different conversation"),
        ("responses", "Item 'rs_1' was provided without its required following item."),
    ],
)
def test_refused_reasoning_is_dropped_for_good_and_later_reasoning_kept(
    user, vendor, protocol, message
):
    vendor.will(stream(protocol), refusal(400, message), stream(protocol), stream(protocol))
    history = [UserMessage("Hi.")]
    for _ in range(3):
        history += [user.ask(NAMES[protocol], *history).message, UserMessage("And?")]
    assert [seen.raw.count(b"SEAL") for seen in vendor.requests] == [0, 1, 0, 1]


def test_a_model_that_may_not_show_its_thinking_is_not_asked_again(user, vendor):
    unverified = refusal(400, "Your organization must be verified to generate reasoning summaries")
    vendor.will(unverified, stream("responses"), stream("responses"))
    for _ in range(2):
        user.ask(NAMES["responses"])
    assert ["reasoning" in seen.body for seen in vendor.requests] == [True, False, False]


@pytest.mark.parametrize("answer", [Answer(stall="head"), Answer(BEGUN, stall="body")])
def test_an_interrupt_hangs_up_and_the_next_request_works(user, vendor, answer):
    def interrupt():
        vendor.stalled.wait()
        signal.raise_signal(signal.SIGINT)  # on this thread, so no blocked call is woken by it

    vendor.will(answer, HELLO)
    user.record(MODEL)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt, daemon=True).start()
            user.ask(MODEL)
    finally:
        signal.signal(signal.SIGINT, before)
    assert vendor.hung_up.wait(60)
    assert user.ask(MODEL).message.text == "Hello."


def test_an_exception_from_emit_passes_through_and_hangs_up(user, vendor):
    def emit(event):
        if isinstance(event, TextDelta):
            raise ValueError("mine")

    vendor.will(Answer(BEGUN, stall="body"))
    with pytest.raises(ValueError, match="mine"):
        user.ask(MODEL, emit=emit)
    assert vendor.hung_up.wait(60)


def test_a_server_that_stays_open_after_its_last_event_holds_nothing_up(user, vendor):
    vendor.will(Answer(HELLO + b"data: [DONE]\n\n", stall="body"))
    assert user.ask(MODEL).message.text == "Hello."


def test_the_proxy_variables_are_used_but_never_for_this_machine(user, vendor, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", vendor.url.removesuffix("/v1"))
    vendor.will(HELLO, HELLO)
    user.ask(MODEL)
    user.set(base_url="http://gateway.invalid/v1")
    user.ask(MODEL)
    paths = [seen.path.removesuffix("/v1/chat/completions") for seen in vendor.requests]
    assert paths == ["", "http://gateway.invalid"]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_company_certificate_is_trusted_once_a_variable_names_it(
    user, monkeypatch, tmp_path, variable
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    server = Vendor(tls=context)
    server.will(HELLO)
    user.set(base_url=server.url)
    try:
        assert "is not trusted" in str(line_of(user))
        monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
        assert "CA variables" in str(line_of(user))
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        assert user.ask(MODEL).message.text == "Hello."
    finally:
        server.close()
