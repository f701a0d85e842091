"""OpenAI's Responses API, used without storing anything at the provider."""

import re
from collections.abc import Iterator
from typing import Any

from jupyter_agent.core.messages import (
    Call,
    Finish,
    Message,
    Request,
    ToolMessage,
    UserMessage,
)
from jupyter_agent.models.facts import FULL_TOOLS, Facts
from jupyter_agent.models.failures import reported
from jupyter_agent.models.history import echoed
from jupyter_agent.models.wire import Json, Target, Wire, arguments_text, data_url, given

LEAST_OUTPUT = 16
LONGEST_CACHE_KEY = 64


class Responses(Wire):
    path = "/responses"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._items: list[Json] = []
        self._spoke = False  # whether the open message has streamed its text
        self._refused = False
        self._limit: int | None = None

    def body(self, request: Request) -> Json:
        body: Json = {"model": self.target.model, "stream": True, "store": False}
        if self.target.facts.reasoning:
            body["include"] = ["reasoning.encrypted_content"]
        summary = "auto" if self.target.facts.shows_thinking else None
        if reasoning := given(effort=self.target.effort, summary=summary):
            body["reasoning"] = reasoning
        body |= given(temperature=self.target.temperature)
        if request.max_output_tokens:
            body["max_output_tokens"] = self._limit = max(LEAST_OUTPUT, request.max_output_tokens)
        if request.cache_key:
            body["prompt_cache_key"] = request.cache_key[:LONGEST_CACHE_KEY]
        if request.tools:
            body["tools"] = [
                {"type": "function", "name": spec.name, "description": spec.description}
                | {"parameters": spec.parameters, "strict": False}
                for spec in request.tools
            ]
        items = [item for message in request.messages for item in _items(message)]
        if request.system and self.target.facts.reasoning:
            # The newest models read `instructions` after the input, where it is never cached.
            parts = _parts(UserMessage(request.system))
            items.insert(0, {"type": "message", "role": "developer", "content": parts})
        elif request.system:
            body["instructions"] = request.system
        return body | {"input": items}

    def as_events(self, reply: Any) -> Iterator[Json]:
        yield from ({"type": "output_item.done", "item": item} for item in reply["output"])
        yield {"type": reply.get("status") or "completed", "response": reply}

    def take(self, event: Json) -> None:
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta" as kind:
                self.draft.say(event["delta"])
                self._spoke, self._refused = True, self._refused or kind == "refusal.delta"
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.draft.think(event["delta"])
            case "reasoning_summary_part.added" if self.draft.thinking:
                self.draft.think("\n\n")
            case "output_item.added" if event["item"]["type"] == "function_call":
                item = event["item"]
                self.draft.call(_key(item), item.get("call_id"), item.get("name"))
            case "function_call_arguments.delta" if event["item_id"] in self.draft.partial:
                self.draft.call(event["item_id"], arguments=event["delta"])
            case "output_item.done":
                self._finish_item(event["item"])
            case "failed":
                raise reported({"error": event["response"].get("error") or "server_error"})
            case "completed" | "incomplete" as kind:
                self._end(event["response"], cut=kind == "incomplete")

    def _finish_item(self, item: Json) -> None:
        self._items.append(item)
        if item["type"] == "function_call":
            known = (k for k, call in self.draft.partial.items() if call.id == item["call_id"])
            key = _key(item) if _key(item) in self.draft.partial else next(known, _key(item))
            streamed = key in self.draft.partial and self.draft.partial[key].size
            rest = "" if streamed else item.get("arguments")
            self.draft.call(key, item["call_id"], item["name"], rest)
        elif item["type"] == "message":
            for part in () if self._spoke else item["content"]:
                self.draft.say(part.get("text") or part.get("refusal"))
                self._refused |= bool(part.get("refusal"))
            self._spoke = False

    def _end(self, response: Json, cut: bool) -> None:
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        self.draft.count(
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cached_tokens=details.get("cached_tokens"),
            cache_write_tokens=details.get("cache_write_tokens"),
        )
        if self._limit and self.draft.tokens.get("output_tokens", 0) >= self._limit:
            cut = True  # llama-server calls that completed
        reason = (response.get("incomplete_details") or {}).get("reason")
        if self._refused or reason == "content_filter":
            self.draft.finish = Finish.REFUSAL
        else:
            self.draft.finish = Finish.LENGTH if cut or reason else Finish.COMPLETE
        self.draft.ended = True

    def conclude(self, calls: tuple[Call, ...]) -> tuple[tuple[Call, ...], Any]:
        """Output items depend on each other, so later requests send back all of them or none."""
        items = self._items
        ids = [item["call_id"] for item in items if item["type"] == "function_call"]
        usable = (
            self.draft.finish is Finish.COMPLETE
            and ids == [call.id for call in calls if not call.problem]
            and all(item.get("encrypted_content") for item in items if item["type"] == "reasoning")
            and [item["type"] for item in items[-1:]] != ["reasoning"]
        )
        return calls, items if usable else None

    @classmethod
    def assume(cls, model: str) -> Facts:
        model = model.rpartition("openai.")[2]  # as Bedrock names them
        if re.match(r"gpt-([5-9]|\d\d(?!-turbo))|o\d", model) and "chat" not in model:
            sees = not model.startswith(("o1-mini", "o3-mini"))
            return FULL_TOOLS | Facts(
                reasoning=True, shows_thinking=True, vision=sees, window=200_000
            )
        if re.match(r"gpt-(4o|4\.\d|[5-9])", model):
            return FULL_TOOLS | Facts(reasoning=False, shows_thinking=False, vision=True)
        return Facts()


def _key(item: Json) -> Any:
    return item.get("id") or item["call_id"]


def _items(message: Message) -> Iterator[Json]:
    if isinstance(message, UserMessage):
        yield {"type": "message", "role": "user", "content": _parts(message)}
    elif isinstance(message, ToolMessage):
        output = _parts(message) if message.images else message.text
        yield {"type": "function_call_output", "call_id": message.call_id, "output": output}
    elif items := echoed(message):
        yield from items
    else:
        if message.text.strip():
            yield {"type": "message", "role": "assistant", "content": message.text}
        for call in message.calls:
            item = {"type": "function_call", "call_id": call.id, "name": call.name}
            yield item | {"arguments": arguments_text(call)}


def _parts(message: UserMessage | ToolMessage) -> list[Json]:
    parts = [{"type": "input_text", "text": message.text}] if message.text.strip() else []
    return parts + [
        {"type": "input_image", "image_url": data_url(image), "detail": "auto"}
        for image in message.images
    ]


WIRE = Responses
