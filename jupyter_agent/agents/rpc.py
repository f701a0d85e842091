"""JSON-RPC with one message a line, which both ACP and MCP use."""

import json
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import IO, Any

Message = dict[str, Any]

LONGEST_LINE = 32 * 2**20
PARSE_ERROR, NO_SUCH_METHOD, INVALID_PARAMS = -32700, -32601, -32602


def in_thread(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


def part(message: object, *keys: str) -> Message:
    """The object under these keys; empty if the other side sent something else there."""
    for key in keys:
        message = message.get(key) if isinstance(message, dict) else None
    return message if isinstance(message, dict) else {}


def messages(stream: IO[bytes]) -> Iterator[Message | str]:
    """Each message until the stream ends. A line that is no message comes as its first words."""
    with suppress(OSError, ValueError), stream:
        while line := stream.readline(LONGEST_LINE):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                message = None
            if _is_message(message):
                yield message
            elif line.strip():
                yield line[:200].decode(errors="replace").strip()
                while line and not line.endswith(b"\n"):
                    line = stream.readline(LONGEST_LINE)


def _is_message(value: object) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("id"), int | str | None):
        return False
    return isinstance(value.get("method"), str) or bool(value.keys() & {"result", "error"})


class Sender:
    """Writes from a thread, so that neither Stop nor a hung reader can leave half a line."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._ids = count(1)
        self.finished = threading.Event()
        in_thread(self._write, stream)

    def request(self, method: str, /, **params: object) -> int:
        self._send(id=(number := next(self._ids)), method=method, params=params)
        return number

    def notify(self, method: str, /, **params: object) -> None:
        self._send(method=method, params=params)

    def reply(self, request: object, result: Message) -> None:
        self._send(id=request, result=result)

    def refuse(self, request: object, code: int, why: str) -> None:
        self._send(id=request, error={"code": code, "message": why})

    def close(self) -> None:
        """Close the stream, once all that was sent has been written."""
        self._lines.put(b"")

    def _send(self, **message: object) -> None:
        text = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
        self._lines.put(text.encode(errors="replace") + b"\n")

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError, ValueError), stream:  # whoever reads notices the broken stream
            while line := self._lines.get():
                stream.write(line)
                stream.flush()
        self.finished.set()
