"""Ollama's own chat API, which alone lets a client set the window."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Finish,
    Message,
    Request,
    ToolMessage,
)
from jupyter_agent.models.chat import function_tool
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.history import echoed
from jupyter_agent.models.providers import Provider
from jupyter_agent.models.wire import Fetch, Json, Wire, given

WINDOW = 32_768  # the default limit, since a larger context window takes more memory
LEVELS = {"none": False, "minimal": "low", "xhigh": "high"}  # Ollama's own names for these efforts


class OllamaChat(Wire):
    path = "/api/chat"
    is_sse = False

    def body(self, request: Request) -> Json:
        facts = self.target.facts
        options = given(
            num_ctx=facts.window,
            num_predict=request.max_output_tokens,
            temperature=self.target.temperature,
        )
        # Without these two flags, the oldest messages are dropped and nobody is told.
        body: Json = {"model": self.target.model, "stream": True, "truncate": False, "shift": False}
        body["options"] = options
        if effort := self.target.effort:
            body["think"] = LEVELS.get(effort, effort)
        elif facts.shows_thinking:
            body["think"] = True
        if request.tools:
            body["tools"] = [function_tool(spec) for spec in request.tools]
        system = [{"role": "system", "content": request.system}] if request.system else []
        return body | {"messages": [*system, *_messages(request.messages)]}

    def take(self, event: Json) -> None:
        message = event.get("message") or {}
        self.draft.think(message.get("thinking"))
        self.draft.say(message.get("content"))
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"].get("name"), call["function"].get("arguments")
            self.draft.call(len(self.draft.partial), call.get("id"), name, arguments)
        if event.get("done"):
            self.draft.count(
                input_tokens=event.get("prompt_eval_count"), output_tokens=event.get("eval_count")
            )
            cut = event.get("done_reason") == "length"
            self.draft.finish, self.draft.ended = Finish.LENGTH if cut else Finish.COMPLETE, True

    def conclude(self, calls: tuple[Call, ...]) -> tuple[tuple[Call, ...], Any]:
        thinking = "".join(self.draft.thinking)
        return calls, {"thinking": thinking} if thinking else None

    @classmethod
    def assume(cls, model: str) -> Facts:
        return Facts(window=WINDOW, free=not model.endswith("cloud"))

    @classmethod
    def describe(cls, provider: Provider, model: str, fetch: Fetch) -> Facts:
        shown = fetch("/api/show", {"model": model})
        info = shown.get("model_info") or {}
        window = info.get(f"{info.get('general.architecture')}.context_length") or WINDOW
        if chosen := re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.M):
            window = min(window, int(chosen[1]))
        elif not model.endswith("cloud"):
            window = min(window, WINDOW)
        facts = Facts(window=window, parameters=info.get("general.parameter_count"))
        if (can := shown.get("capabilities")) is None:
            return facts
        thinks = "thinking" in can
        return facts | Facts("tools" in can, thinks, "vision" in can, shows_thinking=thinks)


def _messages(messages: Sequence[Message]) -> Iterator[Json]:
    for message in messages:
        entry: Json = {"role": "user", "content": message.text}
        if isinstance(message, AssistantMessage):
            entry |= {"role": "assistant", **(echoed(message) or {})}
            if message.calls:
                entry["tool_calls"] = [
                    {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
                    for call in message.calls
                ]
        elif message.images:
            entry["images"] = [image.data for image in message.images]
        if isinstance(message, ToolMessage):
            entry |= {"role": "tool", "tool_name": message.name, "tool_call_id": message.call_id}
        yield entry


WIRE = OllamaChat
