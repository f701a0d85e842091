"""Having the notebook's page submit each call, so that the kernel is free between calls.

Only a request from a page can show cards and outputs there, and it waits its turn among the
user's own cells.
"""

from collections.abc import Callable
from typing import Any

from jupyter_agent.agents.mcp import IncomingCall
from jupyter_agent.agents.rpc import in_thread
from jupyter_agent.serving.server import Server

# Seconds in which the kernel is idle and no page submits the call. True asks every page.
ATTEMPTS = ((False, 2), (True, 4), (True, 6))
NO_PAGE = "The notebook is not open in a browser. Ask the user to open it, then call again."


class Summoner:
    def __init__(
        self, server: Server, shell: Any, ask: Callable[[IncomingCall, bool], None]
    ) -> None:
        self._server, self._events, self._ask = server, shell.events, ask
        self._running = 1  # the cell or command that began serving
        self._begun = 0
        self._events.register("pre_execute", self._begin)
        self._events.register("post_execute", self._end)
        in_thread(self._summon)

    def close(self) -> None:
        self._events.unregister("pre_execute", self._begin)
        self._events.unregister("post_execute", self._end)

    def _begin(self) -> None:
        with self._server.changed:
            self._running, self._begun = self._running + 1, self._begun + 1
            self._server.changed.notify_all()

    def _end(self) -> None:
        with self._server.changed:
            self._running = max(self._running - 1, 0)
            self._server.changed.notify_all()

    def _summon(self) -> None:
        server = self._server
        with server.changed:
            while not server.closed:
                if (call := server.first) is None or self._running:
                    server.changed.wait()
                elif not self._is_heard(call):
                    server.turn_away(NO_PAGE)

    def _is_heard(self, call: IncomingCall) -> bool:
        """Whether a page submitted the call, or the kernel became busy, which may delay it."""
        server, begun = self._server, self._begun
        for any_page, seconds in ATTEMPTS:
            self._ask(call, any_page)
            if server.changed.wait_for(
                lambda: server.first is not call or self._begun != begun, seconds
            ):
                return True
        return False
