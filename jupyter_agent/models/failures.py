"""Telling what kind of failure a provider reported, and saying it in one line."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.model import (
    ContextOverflow,
    ModelError,
    ToolsUnsupported,
    VisionUnsupported,
)
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.text import one_line


class KeyProblem(ModelError):
    """There is no key, or the provider did not accept it."""


class Cause(Enum):
    UNREACHABLE = auto()
    CERTIFICATE = auto()
    MISCONFIGURED = auto()
    CUT = auto()
    GARBLED = auto()
    NOT_A_MODEL = auto()
    BUSY = auto()
    RATE = auto()
    QUOTA = auto()
    LOW_CREDIT = auto()
    KEY = auto()
    FORBIDDEN = auto()
    UNKNOWN_MODEL = auto()
    NEEDS_PROFILE = auto()
    OVERFLOW = auto()
    NO_TOOLS = auto()
    NO_VISION = auto()
    NO_THINKING = auto()
    NO_REASONING = auto()
    NO_STREAM_OPTIONS = auto()
    STALE_ECHO = auto()
    BAD_CALL = auto()
    SETTING = auto()
    REFUSED = auto()


# What happened, and what to do about it.
WORDS = {
    Cause.UNREACHABLE: ("Could not reach {host}", "{reach}"),
    Cause.CERTIFICATE: (
        "The certificate of {host} is not trusted",
        "Set SSL_CERT_FILE to your organisation's CA bundle.",
    ),
    Cause.MISCONFIGURED: (
        "The request could not be made",
        "Check base_url, extra_headers, and the proxy and CA variables in your environment.",
    ),
    Cause.CUT: ("The reply from {host} was cut off", "Try again."),
    Cause.GARBLED: ("The reply from {host} could not be read", "Try again, or check base_url."),
    Cause.NOT_A_MODEL: ("{host} answered, but not as a model's API does", "Check base_url."),
    Cause.BUSY: ("{label} is overloaded or failing", "Try again later."),
    Cause.RATE: ("{label} reports a rate limit", "Wait a while, then try again."),
    Cause.QUOTA: (
        "The credit or quota at {label} is used up",
        "Add credit, or choose another model with /model.",
    ),
    Cause.LOW_CREDIT: (
        "The credit at {label} does not cover the longest reply allowed",
        "Add credit, or lower the setting max_tokens.",
    ),
    Cause.KEY: ("{label} did not accept the {credential}", "Check {key}."),
    Cause.FORBIDDEN: ("{label} denied access", "Check that {key} may use {model}."),
    Cause.UNKNOWN_MODEL: ("{label} does not know the model {model}", "{find}"),
    Cause.NEEDS_PROFILE: (
        "{label} serves {model} only through an inference profile",
        "Put your region's prefix before its name, as in /model bedrock:us.{model}.",
    ),
    Cause.OVERFLOW: (
        "The request is too long for {model}",
        "{shorten} the prompt, or choose another model with /model.",
    ),
    Cause.NO_TOOLS: (
        "{model} accepts no tools",
        "Use /set loop code to have it write code instead.",
    ),
    Cause.NO_VISION: ("{model} accepts no images", "Use /set vision false to stop sending them."),
    Cause.NO_THINKING: ("{model} cannot show its thinking", "Choose another model with /model."),
    Cause.NO_REASONING: ("{model} does not support reasoning", "Choose another model with /model."),
    Cause.NO_STREAM_OPTIONS: ("{label} refused stream_options", "{settings}"),
    Cause.BAD_CALL: (
        "{model} wrote a tool call that cannot be read",
        "Try again, or choose another model with /model.",
    ),
    Cause.STALE_ECHO: (
        "{label} refused the model's earlier reasoning in this conversation",
        "Use /clear to start a new conversation. Your variables and cells stay.",
    ),
    Cause.SETTING: ("{model} did not accept a setting", "{settings}"),
    Cause.REFUSED: ("{label} refused the request", "{settings}"),
}
ERRORS: Mapping[Cause, type[ModelError]] = {
    Cause.KEY: KeyProblem,
    Cause.OVERFLOW: ContextOverflow,
    Cause.NO_TOOLS: ToolsUnsupported,
    Cause.NO_VISION: VisionUnsupported,
}
RETRIES = {
    Cause.UNREACHABLE: 2,
    Cause.CUT: 2,
    Cause.GARBLED: 1,
    Cause.BAD_CALL: 2,
    Cause.BUSY: 4,
    Cause.RATE: 4,
}

QUOTA = (
    r"insufficient.(quota|balance)|credit.balance|spend_limit|quotaId\W+\w*PerDay"
    r"|exceeded_current_quota"
)
NO_ROLE = r"lacks the required data action|Principal does not have access"  # Azure says it with 401
NOT = r"(not|n't) (currently )?(support|accept)\w*"
SIGNS = (
    (
        Cause.KEY,
        r"api.?key.{0,12}(invalid|not valid|expired)|(incorrect|invalid).{0,3}api.?key"
        r"|your api key is valid|invalid access token|(security|bearer) token .{0,30}"
        r"(invalid|expired)|signature we calculated does not match",
    ),
    (
        Cause.NO_REASONING,
        r"unsupported parameter\W+reasoning|encrypted content is not supported",
    ),
    (
        Cause.OVERFLOW,
        r"context.(length|size|window|limit)|(prompt|input) (is )?too long|maximum prompt length"
        r"|exceeds the maximum number of tokens|request_too_large|exceeded model token limit"
        r"|range of input length|too large for model",
    ),
    (
        Cause.STALE_ECHO,
        r"bound to a different conversation|invalid .?signature|corrupted thought signature"
        r"|invalid_encrypted_content|without its required",
    ),
    (
        Cause.NO_THINKING,
        rf"{NOT} thinking|thinking is not supported|generate reasoning summaries",
    ),
    (Cause.NEEDS_PROFILE, r"with on-demand throughput isn"),
    (
        Cause.BAD_CALL,
        r"(error parsing|failed to parse) tool call|tool_use_failed|produced invalid sequence",
    ),
    (
        Cause.NO_TOOLS,
        rf"{NOT} (tool|function)|no endpoints found that support tool|requires --jinja"
        r"|enable-auto-tool-choice|(tools?|tool use|(tool|function) calling)\W{1,3}(is|are) not "
        r"(supported|enabled)",
    ),
    (
        Cause.NO_VISION,
        rf"{NOT} (the )?(image|vision|multi.?modal)|support image input|not a multi.?modal|mmproj"
        r"|unknown variant .image_url|image(s|_url| inputs?)\W{1,3}(is|are) (not|only) "
        r"(supported|enabled)|required for image input",
    ),
    (
        Cause.UNKNOWN_MODEL,
        r"model_not_found|(invalid|unknown|not a valid) model|model.{0,80}not (found|exist)"
        r"|model identifier is invalid",
    ),
    # Last, since some servers repeat the whole request in any error.
    (Cause.NO_STREAM_OPTIONS, r"stream_options|include_usage"),
)
# An error inside a stream has no status of its own.
PASSING = r"overloaded|api_error|server_error|unavailable|time.?d?.?out|internal|StreamError"
THROTTLED = r"rate_limit|too_many_requests|no_capacity|throttl|resource_exhausted"
AFFORDS = lazy_regex(r"can only afford (\d{1,9})")  # OpenRouter


class Failure(Exception):
    """One attempt failed. Its detail is the provider's own words, not yet redacted."""

    def __init__(
        self,
        cause: Cause,
        detail: str = "",
        headers: Mapping[str, str] | None = None,
        body: str = "",
    ) -> None:
        super().__init__(cause.name)
        self.cause, self.detail, self._headers = cause, detail, headers or {}
        self.body = body[:8000]  # the whole error, which may name the field that was refused

    @property
    def retries(self) -> int:
        usual = RETRIES.get(self.cause, 0)
        told = {"false": 0, "true": usual or 2}
        advice = self._headers.get("x-should-retry", "")
        return 0 if self.cause is Cause.QUOTA else told.get(advice, usual)

    @property
    def wait(self) -> float | None:
        """The seconds that the provider asked for, if it did."""
        for header, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if re.fullmatch(r"\d{1,12}(\.\d+)?", value := self._headers.get(header, "")):
                return float(value) * scale
        if value:
            from email.utils import mktime_tz, parsedate_tz

            if (date := parsedate_tz(value)) and date[0] < 10_000:
                return max(0.0, mktime_tz(date) - time.time())
        return None

    @property
    def affordable(self) -> int:
        """The tokens that the remaining credit pays for, if the provider said."""
        return int(found[1]) if (found := AFFORDS.search(self.body)) else 0

    def headline(self, names: Mapping[str, str]) -> str:
        return WORDS[self.cause][0].format_map(names)

    def error(self, names: Mapping[str, str], secrets: Secrets) -> ModelError:
        # Redact before shortening, or the cut could leave half of a key.
        detail = one_line(secrets.scrub(self.detail), 300).rstrip(".")
        remedy = WORDS[self.cause][1].format_map(names)
        if self.cause is Cause.RATE and (self.wait or 0) >= 1:
            remedy = f"Try again in {self.wait:,.0f} s."
        line = f"{self.headline(names)}{f' ({detail})' if detail else ''}. {remedy}"
        line = "".join(filter(str.isprintable, secrets.redact(line)))
        return ERRORS.get(self.cause, ModelError)(line)


def refusal(status: int, body: str, headers: Mapping[str, str]) -> Failure:
    """The failure that a response other than a stream stands for."""
    try:
        message = _message(json.loads(body))
    except (ValueError, RecursionError):
        message = "" if body.lstrip().startswith("<") else body
    if delay := re.search(r'"retryDelay": ?"([\d.]+)s"', body):  # Gemini's Retry-After
        headers = {"retry-after": delay[1], **headers}
    detail = f"{status}: {message}" if message else f"status {status}"
    return Failure(_cause(status, body), detail, headers, body)


def reported(event: Mapping[str, Any]) -> Failure:
    """The failure that an error inside a stream stands for."""
    error, text = event.get("error"), json.dumps(event)
    status = error.get("code") if isinstance(error, dict) else None
    if not isinstance(status, int) or not 400 <= status < 600:
        kinds = ((429, THROTTLED), (500, PASSING))
        status = next((kind for kind, sign in kinds if re.search(sign, text, re.I)), 400)
    return Failure(_cause(status, text), _message(event), body=text)


def _cause(status: int, text: str) -> Cause:
    text = text[:8000]
    if AFFORDS.search(text):
        return Cause.LOW_CREDIT
    if status == 402 or re.search(QUOTA, text, re.I):
        return Cause.QUOTA
    if re.search(NO_ROLE, text):
        return Cause.FORBIDDEN
    if plain := {401: Cause.KEY, 407: Cause.UNREACHABLE, 429: Cause.RATE}.get(status):
        return plain
    for cause, sign in SIGNS:
        if re.search(sign, text, re.I):
            return cause
    if status in (408, 409) or status >= 500:
        return Cause.BUSY
    if status < 400 or status == 405:
        return Cause.NOT_A_MODEL
    rest = {403: Cause.FORBIDDEN, 404: Cause.UNKNOWN_MODEL, 413: Cause.OVERFLOW}
    return rest.get(status, Cause.REFUSED)


def _message(body: Any) -> str:
    while not isinstance(body, str):
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict) and (cause := _upstream(body)):
            return f"{_message(body.get('message'))}; {cause}"
        elif isinstance(body, dict):
            body = next(
                filter(None, map(body.get, ("error", "message", "Message", "detail", "msg"))), ""
            )
        else:
            return ""
    return body


def _upstream(error: Mapping[str, Any]) -> str:
    """OpenRouter's own message is only "Provider returned error"."""
    if not isinstance(about := error.get("metadata"), dict) or not (raw := about.get("raw")):
        return ""
    with suppress(ValueError, TypeError, RecursionError):
        raw = _message(json.loads(raw)) or raw
    return f"{about.get('provider_name') or 'the provider'} said: {_message(raw) or raw}"
