"""Anthropic's Messages API."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar
from urllib.parse import quote

from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Finish,
    Image,
    Message,
    Request,
    ToolMessage,
    ToolSpec,
)
from jupyter_agent.models import editor
from jupyter_agent.models.draft import whole
from jupyter_agent.models.facts import FULL_TOOLS, Facts
from jupyter_agent.models.history import echoed
from jupyter_agent.models.providers import Provider
from jupyter_agent.models.wire import Fetch, Json, Target, Wire, given

VERSION = "2026-10-21"
CACHED = {"cache_control": {"type": "ephemeral"}}
USUAL_OUTPUT, MOST_OUTPUT = 32_000, 64_000
FINISHES = {
    "max_tokens": Finish.LENGTH,
    "model_context_window_exceeded": Finish.LENGTH,
    "pause_turn": Finish.LENGTH,
    "schema_enforcement_failed": Finish.LENGTH,
    "refusal": Finish.REFUSAL,
}
INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Messages(Wire):
    path = "/messages"
    headers: ClassVar[dict[str, str]] = {"anthropic-version": VERSION}

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._with_editor = False
        self._blocks: dict[int, Json] = {}
        self._usage: dict[str, int] = {}
        self._finish = Finish.COMPLETE

    def body(self, request: Request) -> Json:
        facts = self.target.facts
        limit = request.max_output_tokens or min(facts.max_output or USUAL_OUTPUT, MOST_OUTPUT)
        body: Json = {"model": self.target.model, "stream": True, "max_tokens": limit}
        body |= given(temperature=self.target.temperature)
        if (effort := self.target.effort) == "none":
            body["thinking"] = {"type": "disabled"}
        elif facts.shows_thinking:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
        if effort and effort != "none":
            body["output_config"] = {"effort": "low" if effort == "minimal" else effort}
        self._with_editor = "claude" in self.target.model and any(
            spec.name == editor.REPLACES for spec in request.tools
        )
        if request.tools:
            body["tools"] = [self._tool(spec) for spec in request.tools]
        if request.system.strip():
            body["system"] = [{"type": "text", "text": request.system, **CACHED}]
        messages = self._messages(request.messages)
        # This cache mark moves with the last message. The system prompt's survives /clear.
        # Not every cloud takes it at the top level.
        (messages[-1]["content"][-1] if self.target.provider.cloud else body).update(CACHED)
        return body | {"messages": messages}

    def _tool(self, spec: ToolSpec) -> Json:
        if self._with_editor and spec.name == editor.REPLACES:
            return editor.DECLARATION
        return {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}

    def _messages(self, messages: Sequence[Message]) -> list[Json]:
        entries: list[Json] = []
        for message in messages:
            if isinstance(message, AssistantMessage):
                blocks = echoed(message) or _content(message.text) + self._uses(message.calls)
                entries.append({"role": "assistant", "content": blocks})
                continue
            blocks = _content(message.text, message.images)
            if isinstance(message, ToolMessage):
                blocks = _result(message)
            if entries and entries[-1]["role"] == "user":
                blocks = entries[-1]["content"] + blocks
                entries[-1]["content"] = sorted(blocks, key=lambda b: b["type"] != "tool_result")
            else:
                entries.append({"role": "user", "content": blocks})
        return entries

    def _uses(self, calls: Sequence[Call]) -> list[Json]:
        named = (
            (
                call.id,
                *(editor.to_theirs(call) if self._with_editor else (call.name, call.arguments)),
            )
            for call in calls
        )
        return [{"type": "tool_use", "id": i, "name": n, "input": dict(a)} for i, n, a in named]

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._begin(event["index"], dict(event["content_block"]))
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "content_block_stop":
                # A gateway may send the arguments whole, in the block's start.
                call = self.draft.partial.get(event["index"])
                if call and not call.size and (sent := self._blocks[event["index"]].get("input")):
                    self.draft.call(event["index"], arguments=sent)
            case "message_delta":
                self._finish = FINISHES.get(event["delta"].get("stop_reason"), self._finish)
                self._count(event.get("usage"))
            case "message_stop":
                self.draft.finish, self.draft.ended = self._finish, True

    def as_events(self, reply: Any) -> Iterator[Json]:
        for index, block in enumerate(reply["content"]):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": reply, "usage": reply.get("usage")}
        yield {"type": "message_stop"}

    def _begin(self, index: int, block: Json) -> None:
        self._blocks[index] = block
        self.draft.say(block.get("text"))
        self.draft.think(block.get("thinking"))
        if block["type"] == "tool_use":
            name = editor.REPLACES if block["name"] == editor.NAME else block["name"]
            self.draft.call(index, block.get("id"), name)

    def _extend(self, index: int, delta: Json) -> None:
        block = self._blocks[index]
        if delta["type"] == "input_json_delta" and index in self.draft.partial:
            self.draft.call(index, arguments=delta["partial_json"])
        elif delta["type"] == "signature_delta":
            block["signature"] = delta["signature"]
        elif delta["type"] in ("text_delta", "thinking_delta"):
            field = delta["type"].removesuffix("_delta")
            block[field] = (block.get(field) or "") + delta[field]
            self.draft.say(delta.get("text"))
            self.draft.think(delta.get("thinking"))

    def _count(self, usage: Json | None) -> None:
        self._usage |= {name: n for name, n in (usage or {}).items() if isinstance(n, int)}
        self.draft.count(
            input_tokens=sum(self._usage.get(name, 0) for name in INPUTS),
            output_tokens=self._usage.get("output_tokens"),
            cached_tokens=self._usage.get("cache_read_input_tokens"),
            cache_write_tokens=self._usage.get("cache_creation_input_tokens"),
        )

    def conclude(self, calls: tuple[Call, ...]) -> tuple[tuple[Call, ...], Any]:
        by_index, ours, blocks = dict(zip(self.draft.partial, calls, strict=True)), [], []
        for index, block in self._blocks.items():
            if call := by_index.get(index):
                ours.append(editor.to_ours(call) if block["name"] == editor.NAME else call)
                blocks.append(block | {"id": call.id, "input": call.arguments})
            elif block["type"] == "text":
                blocks += _content(whole(block["text"]))
            # Thinking without a signature is refused.
            elif block["type"] != "thinking" or block.get("signature"):
                blocks.append(block)
        return tuple(ours), blocks

    @classmethod
    def assume(cls, model: str) -> Facts:
        version = re.search(r"claude\D*(\d)(?:[-.](\d)\b)?", model)
        if not version:
            return Facts()
        release = (int(version[1]), int(version[2] or 0))
        return FULL_TOOLS | Facts(
            reasoning=release >= (3, 7),
            shows_thinking=release >= (4, 6),
            vision=True,
            window=200_000,
            max_output=4096 if release < (3, 7) else None,
        )

    @classmethod
    def describe(cls, provider: Provider, model: str, fetch: Fetch) -> Facts:
        entry = fetch(f"/models/{quote(model, safe='')}", None)
        facts = Facts(
            window=entry.get("max_input_tokens") or None, max_output=entry.get("max_tokens") or None
        )
        if not (can := entry.get("capabilities")):
            return facts
        return facts | Facts(
            vision=can["image_input"]["supported"],
            reasoning=can["thinking"]["supported"],
            shows_thinking=can["thinking"]["types"]["adaptive"]["supported"],
        )


def _result(message: ToolMessage) -> list[Json]:
    """An error may hold only text, so its images follow it."""
    result = {"type": "tool_result", "tool_use_id": message.call_id, "is_error": message.is_error}
    if not (message.is_error and message.images):
        return [result | {"content": _content(message.text, message.images)}]
    drawn = _content("Shown before that error:", message.images)
    return [result | {"content": _content(message.text)}, *drawn]


def _content(text: str, images: Sequence[Image] = ()) -> list[Json]:
    sources = ({"type": "base64", "media_type": i.media_type, "data": i.data} for i in images)
    blocks: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    return blocks + [{"type": "image", "source": source} for source in sources]


WIRE = Messages
