"""The kernel's end: calls arrive on other threads, and queue for the main thread."""

import os
import threading
from collections import deque
from collections.abc import Callable
from typing import IO

from jupyter_agent.agents.listener import Listener
from jupyter_agent.agents.mcp import IncomingCall, McpServer, tool_result
from jupyter_agent.agents.rpc import Sender
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.grants import Grants
from jupyter_agent.serving import directory
from jupyter_agent.serving.tools import served_tools

MOST_WAITING = 32


class Server:
    def __init__(self, notebook: str) -> None:
        self._tools = served_tools()
        self._waiting: deque[IncomingCall] = deque()
        self.changed = threading.Condition()  # guards the queue, and is notified of each change
        self.grants: dict[McpServer, Grants] = {}  # of each connected client
        self.closed, self._notebook = False, ""
        try:
            self._file = directory.new_file()
            self._listener = Listener(self._serve_client)
        except OSError as error:
            raise _cannot_serve(error) from None
        try:
            self.name(notebook)
        except OSError as error:
            self.close()
            raise _cannot_serve(error) from None

    def name(self, notebook: str) -> None:
        if notebook != self._notebook:
            self._listener.write_address(self._file, notebook=notebook, process=os.getpid())
            self._notebook = notebook

    @property
    def first(self) -> IncomingCall | None:
        with self.changed:
            return self._waiting[0] if self._waiting else None

    def take(self, call: str) -> IncomingCall | None:
        """A call leaves the queue only once, so it never runs twice."""
        with self.changed:
            if not (self._waiting and self._waiting[0].call.id == call):
                return None
            self.changed.notify_all()
            return self._waiting.popleft()

    def take_next(self, seconds: float) -> IncomingCall | None:
        with self.changed:
            first = self.changed.wait_for(lambda: self.first, seconds)
            return first and self.take(first.call.id)

    def turn_away(self, why: str, which: Callable[[IncomingCall], bool] = bool) -> None:
        with self.changed:
            for call in [call for call in self._waiting if which(call)]:
                self._waiting.remove(call)
                call.answer(tool_result(f"The call did not run. {why}", failed=True))
            self.changed.notify_all()

    def close(self) -> None:
        self.closed = True
        self.turn_away("The user has stopped serving this notebook.")
        self._file.unlink(missing_ok=True)
        self._listener.close()

    def _serve_client(self, stream: IO[bytes], sender: Sender) -> None:
        client = McpServer(sender, self._tools, self._line_up, answers_cancelled=True)
        self.grants[client] = Grants()
        try:
            client.serve(stream)
        finally:
            del self.grants[client]

    def _line_up(self, call: IncomingCall) -> None:
        call.on_abandon = lambda: self.turn_away("It was cancelled.", lambda one: one is call)
        with self.changed:
            self._waiting.append(call)
            if len(self._waiting) > MOST_WAITING:
                why = f"{MOST_WAITING} calls are waiting already. Wait for their results."
                self.turn_away(why, lambda one: one is call)
            self.changed.notify_all()


def _cannot_serve(error: OSError) -> AgentError:
    return AgentError(
        f"This kernel cannot be served: {error.strerror} ({error.filename}). "
        "Check that Jupyter's runtime folder and the temporary folder can be written."
    )
