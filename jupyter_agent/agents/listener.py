"""A socket to which only this user can connect."""

import hmac
import json
import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from jupyter_agent.agents.relay import CONNECT_SECONDS
from jupyter_agent.agents.rpc import Sender, in_thread

LONGEST_SOCKET_PATH = 100  # bytes


class Listener:
    """A Unix socket in a private folder or, where there can be none, a loopback port.

    Either way a client must first send a token, from a file that only this user can read.
    """

    def __init__(self, serve: Callable[[IO[bytes], Sender], None]) -> None:
        """`serve` runs in a thread of its own for each connection."""
        self._serve, self._token = serve, os.urandom(24).hex()
        self._connections: set[socket.socket] = set()
        self._closed = False
        self.folder = Path(tempfile.mkdtemp(prefix="jupyter-agent-"))
        self._address: str | int = str(self.folder / "socket")
        if hasattr(socket, "AF_UNIX") and len(os.fsencode(self._address)) <= LONGEST_SOCKET_PATH:
            self._socket = socket.create_server(self._address, family=socket.AF_UNIX)
            Path(self._address).chmod(0o600)
        else:
            self._socket = socket.create_server(("127.0.0.1", 0))
            self._address = self._socket.getsockname()[1]
        self._socket.settimeout(1)  # on some systems, closing does not end a wait in `accept`
        in_thread(self._accept)

    def write_address(self, file: Path, **more: object) -> None:
        """Write the file that `relay.connect` takes."""
        handle, draft = tempfile.mkstemp(dir=file.parent)  # readable by this user alone
        with os.fdopen(handle, "w") as opened:
            json.dump({"address": self._address, "token": self._token, **more}, opened)
        Path(draft).replace(file)

    def close(self) -> None:
        """Stop reading from every client. What was sent to them is still written."""
        self._closed = True
        for connection in (self._socket, *self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        self._socket.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _accept(self) -> None:
        while not self._closed:
            with suppress(OSError):
                in_thread(self._admit, self._socket.accept()[0])

    def _admit(self, connection: socket.socket) -> None:
        self._connections.add(connection)
        with suppress(OSError), connection, connection.makefile("rb") as incoming:
            connection.settimeout(CONNECT_SECONDS)
            known = hmac.compare_digest(incoming.readline(100).strip(), self._token.encode())
            if known and not self._closed:
                connection.settimeout(None)
                sender = Sender(connection.makefile("wb"))
                try:
                    self._serve(incoming, sender)
                finally:
                    sender.close()
                    sender.finished.wait(CONNECT_SECONDS)
            connection.shutdown(socket.SHUT_RDWR)  # a forked worker may hold it open too
        self._connections.discard(connection)
