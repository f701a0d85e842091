"""One conversation, as an agent follows it.

The loop asks for replies, while an agent runs a loop of its own. So each of the agent's calls is
left waiting and returned as a reply, and the result in the next request answers it.
"""

from collections.abc import Callable, Sequence

from jupyter_agent.agents.acp.connection import Answered, Connection, Event
from jupyter_agent.agents.acp.products import Product
from jupyter_agent.agents.acp.retelling import as_prompt
from jupyter_agent.agents.mcp import SERVER_NAME, IncomingCall, tool_result
from jupyter_agent.agents.rpc import Message as Wire
from jupyter_agent.agents.rpc import part
from jupyter_agent.core.events import ModelEvent, Progress, RoundBegan, TextDelta
from jupyter_agent.core.loop import AFTER_DENIAL
from jupyter_agent.core.messages import (
    AssistantMessage,
    Finish,
    Reply,
    Request,
    ToolMessage,
    Usage,
    UserMessage,
)
from jupyter_agent.core.model import ModelError

OUR_TOOLS = (
    f"Work only through the tools of the `{SERVER_NAME}` MCP server, which act in the user's "
    "kernel and workspace. Your own file and shell tools are off, and your own folder is empty."
)
GATHER_SECONDS = 0.02  # waits for the other calls of a batch, and for text that arrives late
FINISHES = {
    "end_turn": Finish.COMPLETE,
    "max_tokens": Finish.LENGTH,
    "max_turn_requests": Finish.LENGTH,
    "refusal": Finish.REFUSAL,
}


class Dialogue:
    def __init__(self, product: Product, command: Sequence[str], first: Request) -> None:
        self._product, self._command = product, command
        instructions = f"{first.system}\n\n{OUR_TOOLS}" if first.tools else first.system
        self.connection = Connection(product, command, instructions, first.tools)
        self._seen: Request | None = None  # the request that it last replied to
        self._taken: list[IncomingCall] = []  # the calls of that reply
        self._reminded = False

    @property
    def at_rest(self) -> bool:
        return not (self.connection.prompting or self.connection.failure or self._taken)

    def continues(self, request: Request, command: Sequence[str]) -> bool:
        """Whether the request only adds to what the agent has seen. After /undo it does not."""
        if (seen := self._seen) is None or command != self._command:
            return False
        count = len(seen.messages)
        same = (request.system, request.tools, request.messages[:count])
        if same != (seen.system, seen.tools, seen.messages) or len(request.messages) < count + 2:
            return False
        said, *added = request.messages[count:]
        taken = [call.call.id for call in self._taken]
        if not isinstance(said, AssistantMessage) or [call.id for call in said.calls] != taken:
            return False
        if not taken:
            return self.at_rest
        if failure := self.connection.failure:
            raise failure
        # An agent that gave up on a call believes that it failed, although it ran.
        answered = [message.call_id for message in added if isinstance(message, ToolMessage)]
        waits = not any(call.abandoned for call in self._taken)
        return waits and answered == taken and len(added) == len(taken)

    def reply(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        if self._seen is None:
            emit(Progress(f"Starting {self._product.label}…"))
            self.connection.open_session()
        added = request.messages[len(self._seen.messages) + 1 if self._seen else 0 :]
        if self._taken:
            for call, result in zip(self._taken, added, strict=True):
                assert isinstance(result, ToolMessage)
                call.answer(tool_result(result.text, result.images, result.is_error))
        else:
            self._reminded = False
            self.connection.prompt(as_prompt(added))
        self._seen, self._taken = request, []
        emit(RoundBegan())
        return self._listen(emit)

    @property
    def taken(self) -> Sequence[IncomingCall]:
        return self._taken

    def skip_waiting_calls(self) -> None:
        """Calls made before the agent has heard of a denial belong to the denied batch."""
        for call in self.connection.calls:
            if call not in self._taken:
                call.answer(tool_result(AFTER_DENIAL, failed=True))

    def close(self) -> None:
        self.connection.close()
        for call in self.connection.calls:
            call.answer(tool_result("The turn has ended.", failed=True))

    def _listen(self, emit: Callable[[ModelEvent], None]) -> Reply:
        text, usage, finish = "", Usage(), None
        while finish is None and (event := self._next_event()):
            if isinstance(event, IncomingCall):
                self._taken.append(event)
            elif isinstance(event, Answered):
                reported, called = part(event.result, "usage"), bool(self.connection.calls)
                usage += self.connection.spending.take(reported, called)
                finish = self._finish(event.result, said=bool(text.strip()))
            else:
                text += event.text if isinstance(event, TextDelta) else ""
                emit(event)
        calls = tuple(call.call for call in self._taken)
        return Reply(AssistantMessage(text, calls), usage, finish or Finish.COMPLETE)

    def _next_event(self) -> Event | None:
        """None once there are calls to take, and no more are coming."""
        event = self.connection.event_within(GATHER_SECONDS if self._taken else 0)
        self._taken = [call for call in self._taken if not (call.abandoned or call.answered)]
        return event if event or self._taken else self.connection.next_event()

    def _finish(self, result: Wire, said: bool) -> Finish | None:
        """None if the agent goes on. Some end the prompt when a tool of their own is refused."""
        label, refused = self._product.label, self.connection.refused
        finish = FINISHES.get(str(result.get("stopReason")))
        if refused and not (finish and said):
            if self._reminded:
                why = f"{label} keeps asking for a tool of its own ({refused})"
                raise ModelError(
                    f"{why}. That is refused, since /undo could not take back what it does. Ask "
                    "again in other words."
                )
            self._reminded = True
            self.connection.prompt(
                UserMessage(f"That tool is not allowed here. {OUR_TOOLS} Go on.")
            )
            return None
        if finish is None:
            raise ModelError(f"{label} stopped before it had answered. Ask again.")
        return finish
