"""Messages to and from the notebook's pages, over one comm. See `labextension/src/notebook`."""

import sys
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.turn import new_id

CHANNEL = "jupyter_agent"  # the comm's target and id, and our key in a request's metadata
OWN_PAGE_PATIENCE = 4  # seconds, after which any page that shows the notebook may answer
PATIENCE = 20
GONE = (
    "The notebook's page does not answer. It may have been closed. Open or reload the notebook, "
    "then try again."
)

Message = Mapping[str, Any]


def open_comm(**fields: str) -> Any:
    # Older kernels do not serve the comm package, even if it is installed.
    if sys.modules["ipykernel"].version_info[:2] < (6, 22):
        from ipykernel.comm import Comm

        return Comm(**fields)
    from comm import create_comm

    return create_comm(**fields)


class Channel:
    def __init__(self, shell: Any, receive: Callable[[Message], object]) -> None:
        self._shell, self._receive = shell, receive
        self._comm: Any = None
        self._replies: dict[str, Message | None] = {}
        self._silent: set[str] = set()
        self._heard = ""
        self.notebook = ""  # the id of its session on the server, which outlasts a rename
        self.page = ""  # the tab to ask; empty if there is none

    def choose(self, page: str) -> None:
        """Requests queued before a reload name a page that is gone."""
        self.page = self._heard if page in self._silent else page

    def send(self, kind: str, /, **fields: object) -> None:
        if not self.notebook:
            return
        if self._comm is None:
            self._comm = open_comm(target_name=CHANNEL, comm_id=CHANNEL)
            self._comm.on_msg(self._take)
            self._comm.on_close(self._closed)
        self._comm.send({**fields, "type": kind, "notebook": self.notebook})

    def request(self, action: str, /, **fields: object) -> Any:
        """Block for a page's reply. A page that gets a request twice acts on it once."""
        from jupyter_agent.link.waiting import can_wait, wait_for

        if not can_wait(self._shell):
            self.page = ""
        if not (asked := self.page):
            raise ToolError(GONE)
        self._replies[key := new_id()] = None
        try:
            for page, patience in ((asked, OWN_PAGE_PATIENCE), (None, PATIENCE)):
                self.send("request", id=key, page=page, action=action, **fields)
                wait_for(lambda: self._replies[key] is not None, self._shell, timeout=patience)
                if reply := self._replies[key]:
                    break
        finally:
            reply = self._replies.pop(key)
        self.page = reply["page"] if reply else ""
        if self.page != asked:
            self._silent.add(asked)
            self._heard = self.page
        if reply is None or "error" in reply:
            raise ToolError(reply["error"] if reply else GONE)
        return reply.get("value")

    def _take(self, message: Message) -> None:
        data = message["content"]["data"]
        if data.get("notebook") != self.notebook:
            return
        self._heard = data["page"]
        self._silent.discard(data["page"])
        if data["type"] == "reply":
            if self._replies.get(data["id"], data) is None:
                self._replies[data["id"]] = data
            return
        value = None
        try:
            value = self._receive(data)
        finally:
            if isinstance(value, Future):  # its reply comes later, from another thread
                value.add_done_callback(lambda done: self._reply(data, done.result()))
            else:
                self._reply(data, value)

    def _reply(self, question: Message, value: object) -> None:
        if "id" in question:
            self.send("reply", id=question["id"], value=value)

    def _closed(self, _message: Message) -> None:
        """A front end without the extension closes every comm that it does not know."""
        self._comm = None
