"""The bridge's connection to one served kernel."""

import threading
from collections.abc import Callable

from jupyter_agent.agents import relay, rpc
from jupyter_agent.agents.mcp import VERSIONS, tool_result
from jupyter_agent.agents.rpc import Message, Sender, part
from jupyter_agent.serving.directory import Entry

CUT_OFF = (
    "The call was cut off: the kernel ended or restarted before it answered. It may have run in "
    "part, and it was not sent again. The user must run `%agent /serve` again; ask them before you "
    "repeat it."
)


class KernelLink:
    def __init__(self, entry: Entry, client: str) -> None:
        """Raises OSError if the kernel is gone."""
        self.entry, self.alive = entry, True
        self._lock = threading.Lock()
        self._open: dict[object, Callable[[Message], None]] = {}
        with relay.connect(entry.file) as connection:  # it stays open for as long as its files
            self._incoming = connection.makefile("rb")
            self._sender = Sender(connection.makefile("wb"))
        self._sender.request(
            "initialize", protocolVersion=VERSIONS[-1], clientInfo={"name": client}
        )
        rpc.in_thread(self._read)

    def call(self, tool: str, arguments: Message, done: Callable[[Message], None]) -> int:
        """`done` is called once, from any thread, however the call ends."""
        with self._lock:
            request = self._sender.request("tools/call", name=tool, arguments=arguments)
            if self.alive:
                self._open[request] = done
                return request
        done(tool_result("The call did not run: the kernel has just ended.", failed=True))
        return request

    def cancel(self, request: int) -> None:
        """A call that has not begun to run is dropped. One that has goes on to its end."""
        self._sender.notify("notifications/cancelled", requestId=request)

    def _read(self) -> None:
        for message in map(part, rpc.messages(self._incoming)):
            with self._lock:
                done = self._open.pop(message.get("id"), None)
            if done:
                refusal = f"The call did not run. {part(message, 'error').get('message')}"
                done(part(message, "result") or tool_result(refusal, failed=True))
        with self._lock:
            self.alive = False
        self._sender.close()
        for done in self._open.values():
            done(tool_result(CUT_OFF, failed=True))
