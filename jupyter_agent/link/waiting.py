"""Blocking a cell while clicks and comm messages still arrive.

The kernel takes no shell message while a cell runs, so this reads them itself: comm messages are
handled, and all others go back in order afterwards. It leans on private parts of ipykernel, which
is why the tests run it on each supported line, and why `can_wait` is asked first.
"""

import asyncio
import inspect
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import Any

from jupyter_agent.core.stop import stop_allowed, stop_held

POLL_MILLISECONDS = 50
KERNEL_PARTS = attrgetter("shell_handlers", "_publish_status", "set_parent", "io_loop.asyncio_loop")
STREAM_PARTS = attrgetter("socket.poll", "flush", "_recv_callback.__call__", "_rebuild_io_state")


class Superseded(KeyboardInterrupt):
    """The waiting cell was run again, which cancels its question."""


class Inbox:
    def __init__(self, kernel: Any) -> None:
        self._kernel, self._session = kernel, kernel.session
        self._request, self._sender = kernel.get_parent("shell"), kernel._parent_ident["shell"]
        self._deferred: list[Any] = []
        self.rerun = False
        if thread := getattr(kernel, "shell_channel_thread", None):  # ipykernel 7
            self._incoming = thread.manager._shell_channel_to_main.to_stream
            self._outgoing = thread.manager.get_subshell_to_shell_channel_socket(None)
        else:
            self._incoming = self._outgoing = kernel.shell_stream
        # Raises now, before a message has been taken that could not be given back.
        KERNEL_PARTS(kernel)
        STREAM_PARTS(self._incoming)

    def serve_one(self) -> None:
        import zmq

        if self._incoming.socket.poll(POLL_MILLISECONDS):
            self._deferred.append(frames := self._incoming.socket.recv_multipart(copy=False))
            if len(frames) > 1:  # a lone frame is ipykernel's own marker
                self._sort(frames)
        if self._outgoing is self._incoming:
            self._incoming.flush(zmq.POLLOUT)

    def give_back(self) -> None:
        for frames in self._deferred:
            if inspect.isawaitable(dispatch := self._incoming._recv_callback(frames)):
                asyncio.ensure_future(dispatch, loop=self._kernel.io_loop.asyncio_loop)  # noqa: RUF006
        # zmq wakes the kernel's loop only on an edge, and polling by hand has used that up.
        self._incoming._rebuild_io_state()

    def _sort(self, frames: Any) -> None:
        sender, parts = self._session.feed_identities(frames, copy=False)
        kind = self._session.unpack(parts[1].bytes)["msg_type"]
        if kind.startswith(("comm_", "kernel_info")):
            self._deferred.pop()
            self._handle(kind, sender, self._session.deserialize(parts, copy=False))
        elif kind == "execute_request" and (cell := self._request["metadata"].get("cellId")):
            self.rerun |= self._session.unpack(parts[3].bytes).get("cellId") == cell

    def _handle(self, kind: str, sender: Any, message: Any) -> None:
        kernel = self._kernel
        kernel.set_parent(sender, message, "shell")
        try:
            with stop_allowed(), suppress(StopIteration):  # a widget's callback may take long
                handling = kernel.shell_handlers[kind](self._outgoing, sender, message)
                if inspect.iscoroutine(handling):
                    handling.send(None)
        finally:
            # A widget sends its next change only after it has seen `idle` for the last.
            kernel._publish_status("idle", "shell", message)
            kernel.set_parent(self._sender, self._request, "shell")
            kernel._publish_status("busy", "shell", self._request)


def is_known_ipykernel(version: str) -> bool:
    """7.0 and 7.1 pass messages between threads in another way, and a later line may too."""
    return version.startswith(("6.", "7.")) and not version.startswith(("7.0.", "7.1."))


def can_wait(shell: Any) -> bool:
    """If not, a click or a page's reply would never arrive."""
    version = getattr(sys.modules.get("ipykernel"), "__version__", "")
    in_subshell = threading.current_thread() is not threading.main_thread()
    try:
        return not in_subshell and is_known_ipykernel(version) and bool(Inbox(shell.kernel))
    except (AttributeError, LookupError, TypeError):
        return False


def wait_for(
    done: Callable[[], object], shell: Any, timeout: float | None = None, cancellable: bool = False
) -> bool:
    """Whether `done` came true in time. A `cancellable` wait ends if its cell is run again."""
    from zmq import ZMQError

    inbox, started = Inbox(shell.kernel), time.monotonic()
    with stop_held():  # between reading a message and filing it, an interrupt would lose it
        try:
            while not done():
                with stop_allowed():
                    if timeout is not None and time.monotonic() - started > timeout:
                        return False
                    if cancellable and inbox.rerun:
                        raise Superseded
                inbox.serve_one()
        except ZMQError:  # the kernel is shutting down, and has closed its sockets
            raise KeyboardInterrupt from None
        finally:
            with suppress(ZMQError):
                inbox.give_back()
    return True
