"""One round: a request through the outbound filter, and its streamed reply."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal, Protocol

from jupyter_agent.core import styles
from jupyter_agent.core.compaction import BYTES_A_TOKEN, text_tokens, tokens
from jupyter_agent.core.conversation import Conversation, Prefix
from jupyter_agent.core.events import (
    CallDelta,
    Emit,
    ModelEvent,
    Notice,
    Retrying,
    TextDelta,
    ThinkingDelta,
)
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import AssistantMessage, Reply, Request, Usage
from jupyter_agent.core.model import (
    ContextOverflow,
    Model,
    ModelError,
    ToolsUnsupported,
    VisionUnsupported,
)
from jupyter_agent.core.options import Loop, Options
from jupyter_agent.core.outbound import outbound
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.tools import Tool
from jupyter_agent.core.written_calls import fenced_script, without_thinking

LIST_ITEM = lazy_regex(r"^\s*(?:\d+[.)]|[-*]) ", re.MULTILINE)


class Models(Protocol):
    def get(self, name: str) -> Model: ...

    def demote(self, name: str, lacks: Literal["tools", "vision"], /) -> None: ...

    def note_habit(self, name: str, writes_code: bool | None, lasting: bool) -> None: ...


class SaidEnough(Exception):
    """Abandons a stream whose useful part has come."""


class Rounds:
    def __init__(
        self,
        models: Models,
        hooks: Sequence[Hook],
        options: Callable[[], Options],
        secrets: Secrets,
        emit: Emit,
    ) -> None:
        self.models, self._hooks, self._options = models, hooks, options
        self._secrets, self._emit = secrets, emit
        self.partial = ""  # the text of a reply that has not ended
        self.unreported = Usage()  # of replies that were abandoned, which are billed all the same

    def ask(
        self,
        model: Model,
        conversation: Conversation,
        prefix: Callable[[], Prefix],
        tools: Mapping[str, Tool],
    ) -> Reply:
        """A small model that writes code where it should call a tool is asked in code mode."""
        reply = self._ask(model, conversation, prefix, tools)
        if not model.capabilities.loop_unproven:
            return reply
        if calls := reply.message.calls:
            # Some models call a tool to read, and still write the work itself as a block.
            if any(call.name in tools and tools[call.name].mutates for call in calls):
                self.models.note_habit(model.name, writes_code=False, lasting=True)
            return reply
        if self._options().mode == "plan" or not fenced_script(reply.message.text):
            return reply
        self.unreported += reply.usage
        self._emit(Notice("The model wrote code but did not run it. Asking again in code mode."))
        worked = False
        try:
            self.models.note_habit(model.name, writes_code=True, lasting=False)
            reply = self._ask(model, conversation, prefix, tools)
            worked = bool(reply.message.calls)
        finally:
            self.models.note_habit(model.name, writes_code=worked or None, lasting=worked)
        return reply

    def _ask(
        self,
        model: Model,
        conversation: Conversation,
        prefix: Callable[[], Prefix],
        names: Collection[str],
    ) -> Reply:
        """Recovers once from each way in which a provider can turn a request down."""
        recovered: set[type] = set()
        while True:
            request = self.final_form(conversation.request(prefix()), model)
            try:
                reply = self._stream(model, request)
            except (ContextOverflow, ToolsUnsupported, VisionUnsupported) as error:
                if type(error) in recovered:
                    raise
                recovered.add(type(error))
                self._recover(error, model, conversation)
                continue
            message = _thinking_apart(reply.message)
            message = styles.parsed(message, self._loop_for(model, message.text), names)
            return replace(reply, message=message)

    def final_form(self, request: Request, model: Model) -> Request:
        record = model.capabilities
        request = outbound(request, self._secrets, self._options().share, record.vision)
        return styles.worded(request, record.loop)

    def consult(self, model: Model, request: Request) -> Reply:
        request = outbound(request, self._secrets, self._options().share, vision=False)
        reply = model.reply(request, self._show_waiting)
        return replace(reply, message=_thinking_apart(reply.message))

    def _loop_for(self, model: Model, text: str) -> Loop:
        """A plan may quote code beneath its list of steps, and that is no call."""
        loop = model.capabilities.loop
        planning = loop == "code" and self._options().mode == "plan"
        return "chat" if planning and LIST_ITEM.search(text.partition("```")[0]) else loop

    def _show_waiting(self, event: ModelEvent) -> None:
        if isinstance(event, Retrying):
            self._emit(event)

    def _recover(self, error: ModelError, model: Model, conversation: Conversation) -> None:
        if isinstance(error, ContextOverflow):
            conversation.compact()
            self._emit(Notice("The request was too long for the model; trying a shorter one."))
        else:
            lacks: Literal["tools", "vision"]
            lacks = "tools" if isinstance(error, ToolsUnsupported) else "vision"
            self.models.demote(model.name, lacks)
            self._emit(Notice(f"{model.name} has no {lacks}; carrying on without."))

    def _stream(self, model: Model, request: Request) -> Reply:
        received = 0  # characters

        def listen(event: ModelEvent) -> None:
            nonlocal received
            if isinstance(event, TextDelta | ThinkingDelta | CallDelta):
                received += len(event.fragment if isinstance(event, CallDelta) else event.text)
            if isinstance(event, Retrying):
                self.partial = ""
            elif isinstance(event, TextDelta):
                self.partial += event.text
                said = without_thinking(self.partial)[0]
                if styles.has_said_enough(said, self._loop_for(model, said)):
                    raise SaidEnough
            self._emit(event)
            for hook in self._hooks:
                hook.while_streaming(event)

        self.partial = ""
        try:
            reply = model.reply(request, listen)
        except SaidEnough:
            reply = Reply(AssistantMessage(self.partial), estimated_usage(model, request, received))
        except BaseException:
            self.unreported += estimated_usage(model, request, received) if received else Usage()
            raise
        self.partial = ""
        return reply


def _thinking_apart(message: AssistantMessage) -> AssistantMessage:
    text, thinking = without_thinking(message.text)
    return replace(message, text=text, thinking=message.thinking + thinking)


def estimated_usage(model: Model, request: Request, characters: int) -> Usage:
    """An abandoned stream never reports its usage, and the cost cap must still count it."""
    record = model.capabilities
    sent = text_tokens(request.system) + tokens(request.messages)
    received = characters // BYTES_A_TOKEN
    if record.input_price is None or record.output_price is None:
        return Usage(sent, received, cost=None)
    cost = (sent * record.input_price + received * record.output_price) / 1e6
    return Usage(sent, received, cost=cost)
