"""The stdio MCP server that an ACP agent starts. It only copies bytes to and from the kernel.

It runs as a script and imports only the standard library, so that it starts at once.
"""

import json
import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

CONNECT_SECONDS = 5


def connect(address_file: Path) -> socket.socket:
    """Connect to the `Listener` that wrote this file."""
    entry = json.loads(address_file.read_bytes())
    on_port = isinstance(entry["address"], int)
    connection = socket.socket(socket.AF_INET if on_port else socket.AF_UNIX)
    try:
        connection.settimeout(CONNECT_SECONDS)
        connection.connect(("127.0.0.1", entry["address"]) if on_port else entry["address"])
        connection.sendall(entry["token"].encode() + b"\n")
    except OSError:
        connection.close()
        raise
    connection.settimeout(None)
    return connection


def _to_kernel(connection: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, 65536):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_RDWR)


def _relay(address_file: Path) -> None:
    connection = connect(address_file)
    threading.Thread(target=_to_kernel, args=(connection,), daemon=True).start()
    with suppress(OSError):
        while data := connection.recv(65536):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _relay(Path(sys.argv[1]))
