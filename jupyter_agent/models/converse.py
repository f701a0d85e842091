"""Bedrock's Converse API, for the models that speak nothing else there."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from jupyter_agent.core.messages import (
    AssistantMessage,
    Finish,
    Image,
    Message,
    Request,
    ToolMessage,
    ToolSpec,
)
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.failures import Cause, Failure
from jupyter_agent.models.wire import Json, Wire, given

STREAMS = re.compile(r"nova|deepseek")  # most others refuse tools in a stream
NO_SYSTEM = re.compile(r"titan|mistral-7b|mixtral")
SEES = re.compile(r"nova-(\d-)?(lite|pro|omni)|nova-premier")
FINISHES = {
    "max_tokens": Finish.LENGTH,
    "model_context_window_exceeded": Finish.LENGTH,
    "guardrail_intervened": Finish.REFUSAL,
    "content_filtered": Finish.REFUSAL,
}
INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


class Converse(Wire):
    @classmethod
    def assume(cls, model: str) -> Facts:
        return Facts(vision=True) if SEES.search(model) else Facts()

    @property
    def path(self) -> str:
        action = "converse-stream" if STREAMS.search(self.target.model) else "converse"
        return f"/model/{quote(self.target.model, safe='')}/{action}"

    @property
    def _is_nova(self) -> bool:
        return "nova" in self.target.model

    def body(self, request: Request) -> Json:
        body, messages = self._effort(), self._messages(request.messages)
        if tuned := given(maxTokens=request.max_output_tokens, temperature=self.target.temperature):
            body["inferenceConfig"] = tuned
        if request.tools:
            body["toolConfig"] = {"tools": [_tool(spec) for spec in request.tools]}
        if NO_SYSTEM.search(self.target.model):
            messages[0]["content"][:0] = _content(request.system)
        elif system := _content(request.system):
            body["system"] = system
        return body | {"messages": messages}

    def _effort(self) -> Json:
        if (effort := self.target.effort) in (None, "none"):
            return {}
        level = "low" if effort == "minimal" else effort
        if not self._is_nova:
            return {"outputConfig": {"effort": level}}
        reasoning = {"type": "enabled", "maxReasoningEffort": level}
        return {"additionalModelRequestFields": {"reasoningConfig": reasoning}}

    def _messages(self, messages: Sequence[Message]) -> list[Json]:
        """Llama and Mistral refuse a message that has text beside its calls or results."""
        entries: list[Json] = []
        for before, message in zip((None, *messages), messages, strict=False):
            if isinstance(message, AssistantMessage):
                said = _content(message.text) if self._is_nova or not message.calls else []
                uses = [
                    {"toolUse": {"toolUseId": c.id, "name": c.name, "input": dict(c.arguments)}}
                    for c in message.calls
                ]
                entries.append({"role": "assistant", "content": said + uses})
                continue
            blocks = _content(message.text, message.images)
            if isinstance(message, ToolMessage):
                blocks = [{"toolResult": {"toolUseId": message.call_id, "content": blocks}}]
            if isinstance(before, ToolMessage):
                if isinstance(message, ToolMessage):
                    entries[-1]["content"] += blocks
                    continue
                entries.append({"role": "assistant", "content": _content("I have the results.")})
            entries.append({"role": "user", "content": blocks})
        return entries

    def take(self, event: Json) -> None:
        match event:
            case {"contentBlockStart": {"contentBlockIndex": index, "start": {"toolUse": use}}}:
                self.draft.call(index, use["toolUseId"], use["name"], use.get("input"))
            case {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}:
                self.draft.say(delta.get("text"))
                thought = delta.get("reasoningContent") or {}
                self.draft.think(thought.get("reasoningText", thought).get("text"))
                if use := delta.get("toolUse"):
                    self.draft.call(index, arguments=use["input"])
            case {"messageStop": {"stopReason": reason}}:
                if reason.startswith("malformed"):
                    raise Failure(Cause.BAD_CALL, reason)
                self.draft.finish = FINISHES.get(reason, Finish.COMPLETE)
            case {"metadata": {"usage": usage}}:
                self.draft.count(
                    input_tokens=sum(usage.get(name) or 0 for name in INPUTS),
                    output_tokens=usage.get("outputTokens"),
                    cached_tokens=usage.get("cacheReadInputTokens"),
                    cache_write_tokens=usage.get("cacheWriteInputTokens"),
                )

    def as_events(self, reply: Any) -> Iterator[Json]:
        for index, block in enumerate(reply["output"]["message"]["content"]):
            if "toolUse" in block:
                yield {"contentBlockStart": {"contentBlockIndex": index, "start": block}}
            else:
                yield {"contentBlockDelta": {"contentBlockIndex": index, "delta": block}}
        yield {"messageStop": {"stopReason": reply["stopReason"]}}
        yield {"metadata": {"usage": reply.get("usage") or {}}}


def _tool(spec: ToolSpec) -> Json:
    schema, described = {"json": spec.parameters}, given(description=spec.description or None)
    return {"toolSpec": {"name": spec.name, **described, "inputSchema": schema}}


def _content(text: str, images: Sequence[Image] = ()) -> list[Json]:
    blocks: list[Json] = [{"text": text}] if text.strip() else []
    return blocks + [
        {"image": {"format": i.media_type.removeprefix("image/"), "source": {"bytes": i.data}}}
        for i in images
    ]


WIRE = Converse
