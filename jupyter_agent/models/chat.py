"""Chat Completions, as OpenAI defined it and most other vendors and servers speak it.

A provider's quirks:
    marks_cache               Claude behind it caches only when asked
    nests_effort              the effort goes in `reasoning`, and not in `reasoning_effort`
    no_empty_text             a message with calls and no text has null for its content
    reasoning_counted_apart   completion_tokens leaves out the reasoning
    requires_reasoning        a message with calls must carry reasoning_content
    short_ids                 a call's id is nine letters or digits
    strict_roles              the user may not speak straight after a tool
"""

from collections.abc import Iterator, Sequence
from typing import Any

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
from jupyter_agent.models.draft import whole_object
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.failures import Cause, Failure
from jupyter_agent.models.history import echoed
from jupyter_agent.models.providers import Provider
from jupyter_agent.models.wire import Fetch, Json, Target, Wire, arguments_text, data_url, given

FINISHES = {
    "length": Finish.LENGTH, "model_length": Finish.LENGTH, "content_filter": Finish.REFUSAL,
}  # fmt: skip
STREAMED_DETAILS = ("text", "summary", "signature")


class ChatCompletions(Wire):
    path = "/chat/completions"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._quirks = target.provider.quirks
        self._reasoning: list[str] = []
        self._details: list[Json] = []
        self._open_calls: dict[Any, int] = {}  # the server's index, and ours
        self._call_extras: dict[int, Any] = {}

    @property
    def id_form(self) -> str:
        return r"[a-zA-Z0-9]{9}" if "short_ids" in self._quirks else r"[a-zA-Z0-9_.:-]{1,40}"

    def body(self, request: Request) -> Json:
        body: Json = {"model": self.target.model, "stream": True, **self.target.provider.extra_body}
        body |= given(temperature=self.target.temperature)
        if effort := self.target.effort:
            nested = "nests_effort" in self._quirks
            body |= {"reasoning": {"effort": effort}} if nested else {"reasoning_effort": effort}
        if self.target.facts.counts_stream is not False:
            body["stream_options"] = {"include_usage": True}
        if "marks_cache" in self._quirks and "claude" in self.target.model:
            body["cache_control"] = {"type": "ephemeral"}
        if request.max_output_tokens:
            is_openai = self.target.model.startswith(("gpt-5", "gpt-6", "o1", "o3", "o4"))
            body["max_completion_tokens" if is_openai else "max_tokens"] = request.max_output_tokens
        if request.tools:
            body["tools"] = [function_tool(spec) for spec in request.tools]
        system = [{"role": "system", "content": request.system}] if request.system else []
        return body | {"messages": [*system, *self._messages(request.messages)]}

    def _messages(self, messages: Sequence[Message]) -> Iterator[Json]:
        images: tuple[Image, ...] = ()  # a result is text only, so its images follow the batch
        after_result = False
        for message in (*messages, None):
            if isinstance(message, ToolMessage):
                yield {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
                images, after_result = images + message.images, True
                continue
            texts = ["The images from those results:"] if images else []
            if message and not isinstance(message, AssistantMessage):
                texts, images = [*texts, message.text], images + message.images
            if texts:
                if after_result and "strict_roles" in self._quirks:
                    yield {"role": "assistant", "content": "I have the results."}
                yield {"role": "user", "content": _content("\n\n".join(texts), images)}
            if isinstance(message, AssistantMessage):
                yield self._assistant(message)
            images, after_result = (), False

    def _assistant(self, message: AssistantMessage) -> Json:
        echo = echoed(message) or {}
        entry: Json = {"role": "assistant", "content": message.text}
        if message.calls:
            entry["tool_calls"] = [
                {"id": call.id, "type": "function"}
                | {"function": {"name": call.name, "arguments": arguments_text(call)}}
                | echo.get("calls", {}).get(call.id, {})
                for call in message.calls
            ]
            if "no_empty_text" in self._quirks:
                entry["content"] = message.text or None
            if "requires_reasoning" in self._quirks:
                entry["reasoning_content"] = ""
        return {**entry, **echo.get("message", {})}

    def take(self, event: Json) -> None:
        for choice in (event.get("choices") or ())[:1]:
            self._take_delta(choice.get("delta") or {})
            reason = choice.get("finish_reason")
            if reason in ("error", "insufficient_system_resource"):
                raise Failure(Cause.BUSY, "it failed while replying")
            if reason and self.draft.finish in (None, Finish.COMPLETE):
                self.draft.finish = FINISHES.get(reason, Finish.COMPLETE)
            self._take_usage(choice.get("usage"))
        self._take_usage(event.get("usage"))

    def as_events(self, reply: Any) -> Iterator[Json]:
        message, reason = reply["choices"][0]["message"], reply["choices"][0].get("finish_reason")
        calls = [call | {"index": n} for n, call in enumerate(message.get("tool_calls") or ())]
        choice = {"delta": message | {"tool_calls": calls}, "finish_reason": reason or "stop"}
        yield reply | {"choices": [choice]}

    def done(self) -> None:
        self.draft.ended, self.draft.finish = True, self.draft.finish or Finish.COMPLETE

    def _take_delta(self, delta: Json) -> None:
        self.draft.think(delta.get("reasoning_content") or delta.get("reasoning"))
        self._reasoning.append(delta.get("reasoning_content") or "")
        for detail in delta.get("reasoning_details") or ():
            self._take_detail(detail)
        content = delta.get("content")
        for block in content if isinstance(content, list) else [{"text": content}]:
            self.draft.say(block.get("text"))
            for thought in block.get("thinking") or block.get("summary") or ():
                self.draft.think(thought.get("text"))
        if delta.get("refusal"):
            self.draft.say(delta["refusal"])
            self.draft.finish = Finish.REFUSAL
        for entry in delta.get("tool_calls") or ():
            self._take_call(entry)

    def _take_detail(self, detail: Json) -> None:
        last = self._details[-1] if self._details else None
        if not last or "data" in detail or any(
            last.get(name) != detail.get(name) for name in ("index", "type")
        ):  # fmt: skip
            self._details.append(dict(detail))
            return
        for name, value in detail.items():
            if value:
                last[name] = (last.get(name) or "") + value if name in STREAMED_DETAILS else value

    def _take_call(self, entry: Json) -> None:
        function, index, call_id = entry.get("function") or {}, entry.get("index"), entry.get("id")
        name, arguments = function.get("name"), function.get("arguments")
        key = self._open_calls.get(index)
        # Some servers number every call 0, or not at all, and may give them one id, or none.
        if key is not None:
            last = self.draft.partial[key]
            renamed = name and name != last.name and last.whole() is not None
            if renamed or (call_id and name and last.id not in ("", call_id)):
                key = None
            elif _opens_object(arguments) and (earlier := last.whole()) is not None:
                if _parsed(arguments) == earlier:
                    return  # the same call, said again
                if earlier or (name and not call_id):
                    key, name = None, name or last.name
                else:
                    last.fragments.clear()  # {} only stood in for the arguments
        if key is None:
            key = self._open_calls[index] = len(self.draft.partial)
        self.draft.call(key, call_id, name, arguments)
        if extra := entry.get("extra_content"):  # Gemini's signature, through a gateway
            self._call_extras[key] = {"extra_content": extra}

    def _take_usage(self, usage: Json | None) -> None:
        if not usage:
            return
        prompt, output = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens")
        if output is not None and "reasoning_counted_apart" in self._quirks:
            output += (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
        self.draft.count(
            input_tokens=usage.get("prompt_tokens"),
            output_tokens=output,
            cached_tokens=prompt.get("cached_tokens", usage.get("cached_tokens")),
            cache_write_tokens=prompt.get("cache_write_tokens"),
        )
        costs: list[Any] = [usage.get("cost")]
        if usage.get("is_byok"):  # OpenRouter's own figure is then only its fee
            costs.append((usage.get("cost_details") or {}).get("upstream_inference_cost") or 0)
        if all(isinstance(cost, int | float) and 0 <= cost < 1e9 for cost in costs):
            self.draft.cost = sum(map(float, costs))

    def conclude(self, calls: tuple[Call, ...]) -> tuple[tuple[Call, ...], Any]:
        fields = {"reasoning_content": "".join(self._reasoning), "reasoning_details": self._details}
        message = {name: value for name, value in fields.items() if value}
        extras = {calls[index].id: extra for index, extra in self._call_extras.items()}
        return calls, {"message": message, "calls": extras} if message or extras else None

    @classmethod
    def describe(cls, provider: Provider, model: str, fetch: Fetch) -> Facts:
        if not provider.lists_models:
            return Facts()
        listed = fetch("/models", None)["data"]
        for name in (model, model.partition(":")[0]):  # OpenRouter's variants follow a colon
            for entry in listed:
                # llama-server answers to any name with its one model.
                if entry["id"] == name or (len(listed) == 1 and "meta" in entry):
                    return _llama_server(entry, fetch) if "meta" in entry else _listed(entry)
        return Facts()


def _opens_object(arguments: Any) -> bool:
    return isinstance(arguments, dict) or str(arguments).lstrip().startswith("{")


def _parsed(arguments: Any) -> Any:
    return arguments if isinstance(arguments, dict) else whole_object(arguments)


def _listed(entry: Json) -> Facts:
    """From OpenRouter, Mistral, DeepSeek, Moonshot, vLLM, and the servers that copy one of them."""
    sizes = ("context_length", "max_context_length", "max_model_len", "context_window")
    inputs = (entry.get("architecture") or entry).get("input_modalities")
    facts = Facts(
        window=next(filter(None, map(entry.get, sizes)), None),
        max_output=(entry.get("top_provider") or {}).get("max_completion_tokens"),
        reasoning=entry.get("supports_reasoning"),
        vision="image" in inputs if inputs else entry.get("supports_image_in"),
    )
    if (supported := entry.get("supported_parameters")) is not None:
        facts |= Facts(
            tools="tools" in supported,
            reasoning="reasoning" in supported,
            tool_choice="tool_choice" in supported,
            parallel_calls="parallel_tool_calls" in supported,
            structured_outputs="structured_outputs" in supported,
        )
    if isinstance(can := entry.get("capabilities"), dict):
        facts |= Facts(can.get("function_calling"), can.get("reasoning"), can.get("vision"))
    prices = [float((entry.get("pricing") or {}).get(n, -1)) for n in ("prompt", "completion")]
    if min(prices) >= 0:
        facts |= Facts(input_price=prices[0] * 1e6, output_price=prices[1] * 1e6)
    return facts


def _llama_server(entry: Json, fetch: Fetch) -> Facts:
    """It drops tools without a word when the model's template has no place for them."""
    properties = fetch("/../props", None)
    can = properties.get("chat_template_caps") or {}
    return Facts(
        tools=can.get("supports_tools"),
        tool_choice=True,
        parallel_calls=can.get("supports_parallel_tool_calls"),
        structured_outputs=True,
        vision=(properties.get("modalities") or {}).get("vision"),
        window=properties["default_generation_settings"]["n_ctx"],
        parameters=(entry["meta"] or {}).get("n_params"),
        free=True,
    )


def function_tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _content(text: str, images: Sequence[Image]) -> str | list[Json]:
    if not images:
        return text
    parts: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    return parts + [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in images]


WIRE = ChatCompletions
