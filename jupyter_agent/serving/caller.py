"""Stands in for the model in one turn: it makes a client's call, and keeps the result."""

from collections.abc import Callable

from jupyter_agent.agents.mcp import IncomingCall, tool_result
from jupyter_agent.agents.rpc import Message
from jupyter_agent.core.events import ModelEvent
from jupyter_agent.core.messages import (
    AssistantMessage,
    Reply,
    Request,
    ToolMessage,
    Usage,
    UserMessage,
)
from jupyter_agent.core.model import Capabilities, ModelError
from jupyter_agent.core.turn import SERVED

NEVER_FULL = 10**7  # tokens; the client keeps its own conversation


class Caller:
    """Being the model, it is given the result after the outbound filter, like any other."""

    def __init__(self, incoming: IncomingCall, vision: bool) -> None:
        self._incoming, self._client, self._called = incoming, incoming.server.client, False
        self._told: list[ToolMessage | UserMessage] = []
        self.name = SERVED + self._client
        self.capabilities = Capabilities(vision=vision, context_window=NEVER_FULL, tier="S")

    def reply(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        if not request.cache_key:  # a question outside the conversation, such as moderation
            raise ModelError(
                f"{self._client} only makes tool calls, and no model is chosen. Choose one with "
                "/model."
            )
        if not self._called:
            self._called = True
            return Reply(AssistantMessage(calls=(self._incoming.call,)), Usage())
        if not isinstance(last := request.messages[-1], AssistantMessage):
            self._told.append(last)  # the result, or a remark on it such as failing tests
        gone = f"{self._client} had stopped waiting for the result."
        said = gone if self._incoming.abandoned else f"The result went to {self._client}."
        return Reply(AssistantMessage(said), Usage())

    def result(self) -> Message | None:
        """None if the turn ended before there was one."""
        if not self._told or not isinstance(first := self._told[0], ToolMessage):
            return None
        text = "\n\n".join(message.text for message in self._told)
        return tool_result(text, first.images, first.is_error)
