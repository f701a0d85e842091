"""Google's generateContent API."""

import base64
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import quote

from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Finish,
    Image,
    Message,
    Request,
    ToolMessage,
    UserMessage,
)
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.failures import Cause, Failure
from jupyter_agent.models.history import echoed
from jupyter_agent.models.providers import THINKS, Provider
from jupyter_agent.models.wire import Fetch, Json, Target, Wire, given

# Google's documented stand-in for the signature of a call that it did not make.
UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()
FINISHES = {"STOP": Finish.COMPLETE, "MAX_TOKENS": Finish.LENGTH, "CONTINUATION": Finish.LENGTH}
BUDGETS = {"minimal": 512, "low": 1024, "medium": 8192, "high": 24_576}  # tokens
SLIPS = {
    "MALFORMED_FUNCTION_CALL": Cause.BAD_CALL,
    "UNEXPECTED_TOOL_CALL": Cause.BAD_CALL,
    "TOO_MANY_TOOL_CALLS": Cause.BAD_CALL,
    "MALFORMED_RESPONSE": Cause.GARBLED,
    "MISSING_THOUGHT_SIGNATURE": Cause.STALE_ECHO,
}


class GenerateContent(Wire):
    key_header = "x-goog-api-key"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._parts: list[Json] = []

    @property
    def path(self) -> str:
        return f"{_resource(self.target.model)}:streamGenerateContent?alt=sse"

    def body(self, request: Request) -> Json:
        target = self.target
        config = given(maxOutputTokens=request.max_output_tokens, temperature=target.temperature)
        if thinking := self._thinking():
            config["thinkingConfig"] = thinking
        body: Json = {"generationConfig": config}
        if request.tools:
            declarations = [
                {"name": s.name, "description": s.description, "parametersJsonSchema": s.parameters}
                for s in request.tools
            ]
            body["tools"] = [{"functionDeclarations": declarations}]
        if request.system:
            body["systemInstruction"] = {"parts": [{"text": request.system}]}
        return body | {"contents": list(_contents(request.messages))}

    def _thinking(self) -> Json:
        facts, effort = self.target.facts, self.target.effort
        if effort == "none":
            return {"thinkingBudget": 0}
        shown = facts.reasoning and facts.shows_thinking is not False
        config: Json = {"includeThoughts": True} if shown else {}
        if effort and "gemini-2" in self.target.model:  # these take a budget, and no level
            config["thinkingBudget"] = BUDGETS.get(effort, BUDGETS["high"])
        elif effort:
            config["thinkingLevel"] = "XHIGH" if effort == "max" else effort.upper()
        return config

    def take(self, event: Json) -> None:
        if usage := event.get("usageMetadata"):
            output = [usage.get(name) for name in ("candidatesTokenCount", "thoughtsTokenCount")]
            self.draft.count(
                input_tokens=usage.get("promptTokenCount"),
                output_tokens=sum(filter(None, output)) or None,
                cached_tokens=usage.get("cachedContentTokenCount"),
            )
        if (event.get("promptFeedback") or {}).get("blockReason"):
            self.draft.finish = Finish.REFUSAL
        for candidate in (event.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._take_part(part)
            if (reason := candidate.get("finishReason")) in SLIPS:
                raise Failure(SLIPS[reason], reason)
            if reason and reason != "FINISH_REASON_UNSPECIFIED":
                self.draft.finish = FINISHES.get(reason, Finish.REFUSAL)

    def as_events(self, reply: Any) -> list[Json]:
        events = reply if isinstance(reply, list) else [reply]
        if not events[0].keys() & {"candidates", "promptFeedback"}:
            raise ValueError
        return events

    def _take_part(self, part: Json) -> None:
        if "functionCall" in part:
            call = part["functionCall"]
            self.draft.call(len(self._parts), call.get("id"), call.get("name"), call.get("args"))
        else:
            (self.draft.think if part.get("thought") else self.draft.say)(part.get("text"))
        if part.keys() <= {"text", "thought"}:  # unsigned, so free to be merged or left out
            if part.get("thought") or not part.get("text"):
                return
            if self._parts and self._parts[-1].keys() == {"text"}:
                part = {"text": self._parts.pop()["text"] + part["text"]}
        self._parts.append(part)

    def conclude(self, calls: tuple[Call, ...]) -> tuple[tuple[Call, ...], Any]:
        signed = any("thoughtSignature" in part for part in self._parts)
        return calls, self._parts if signed else None

    @classmethod
    def assume(cls, model: str) -> Facts:
        return THINKS | Facts(window=1_000_000) if model.startswith("gemini") else Facts()

    @classmethod
    def describe(cls, provider: Provider, model: str, fetch: Fetch) -> Facts:
        entry = fetch(_resource(model), None)
        return Facts(
            window=entry["inputTokenLimit"],
            max_output=entry.get("outputTokenLimit"),
            reasoning=bool(entry.get("thinking")),
        )


def _resource(model: str) -> str:
    return f"/models/{quote(model.removeprefix('models/'), safe='')}"


def _contents(messages: Sequence[Message]) -> Iterator[Json]:
    given_ids: set[str] = set()  # a result names its call only if Gemini named it
    for _, group in groupby(messages, key=type):
        batch = list(group)
        if isinstance(first := batch[0], UserMessage):
            yield {"role": "user", "parts": _parts(first.text, first.images)}
        elif isinstance(first, AssistantMessage):
            parts = echoed(first) or _parts(first.text, ()) + _foreign_calls(first.calls)
            given_ids = {str(part.get("functionCall", {}).get("id")) for part in parts}
            yield {"role": "model", "parts": parts}
        else:
            results = [message for message in batch if isinstance(message, ToolMessage)]
            yield {"role": "user", "parts": [_response(result, given_ids) for result in results]}
            # Only the newest models take images inside a result.
            if images := [image for result in results for image in result.images]:
                yield {"role": "user", "parts": _parts("The images from those results:", images)}


def _foreign_calls(calls: Sequence[Call]) -> list[Json]:
    parts: list[Json] = [{"functionCall": {"name": c.name, "args": c.arguments}} for c in calls]
    if parts:
        parts[0]["thoughtSignature"] = UNSIGNED
    return parts


def _response(result: ToolMessage, given_ids: set[str]) -> Json:
    body = {
        "name": result.name,
        "response": {"error" if result.is_error else "output": result.text},
    }
    return {
        "functionResponse": body | ({"id": result.call_id} if result.call_id in given_ids else {})
    }


def _parts(text: str, images: Sequence[Image]) -> list[Json]:
    parts: list[Json] = [{"text": text}] if text.strip() else []
    return parts + [{"inlineData": {"mimeType": i.media_type, "data": i.data}} for i in images]


WIRE = GenerateContent
