"""Cutting a stream of bytes into the text of its events."""

import base64
import json
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.models.failures import Cause, Failure

LONGEST_LINE = 16 * 2**20
PRELUDE = struct.Struct(">III")
AMAZON_ERROR = lazy_regex(rb":(?:exception-type|error-code)\x07..(\w+)", re.S)
AMAZON_EVENT = lazy_regex(rb":event-type\x07(..)", re.S)  # the length of its name


def first_byte(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first byte, which tells the format better than the content type, and the stream."""
    rest = iter(chunks)
    first = next(filter(bytes.strip, rest), b"")
    return first.lstrip()[:1], chain([first], rest)


def document(chunks: Iterable[bytes]) -> str:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        _limit(len(body))
    return body.decode(errors="replace")


def amazon_events(chunks: Iterable[bytes]) -> Iterator[str]:
    """AWS's binary frames: two lengths and a checksum, headers, a JSON payload, a checksum."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= PRELUDE.size:
            size, header_size, _ = PRELUDE.unpack_from(pending)
            _limit(size)
            if len(pending) < size:
                break
            frame, start = bytes(pending[:size]), PRELUDE.size + header_size
            del pending[:size]
            if size < start + 4 or zlib.crc32(frame[:-4]).to_bytes(4) != frame[-4:]:
                raise Failure(Cause.GARBLED, "a frame is damaged")
            payload = json.loads(frame[start:-4] or "{}")
            if error := AMAZON_ERROR.search(frame, PRELUDE.size, start):
                yield json.dumps({"error": {**payload, "type": error[1].decode()}})
            elif "bytes" in payload:
                yield base64.b64decode(payload["bytes"]).decode(errors="replace")
            elif kind := AMAZON_EVENT.search(frame, PRELUDE.size, start):
                name = frame[kind.end() : kind.end() + int.from_bytes(kind[1])]
                yield json.dumps({name.decode(): payload})


def events(chunks: Iterable[bytes]) -> Iterator[str]:
    """Server-sent events."""
    import httpx
    from httpx_sse import EventSource

    def content() -> Iterator[bytes]:
        yield from _whole_lines(chunks)
        yield b"\n\n"  # some servers close without the blank line that ends their last event

    response = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=content())
    return (event.data for event in EventSource(response).iter_sse() if event.data.strip())


def lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """One JSON text a line. Only a line feed ends one: U+2028 may stand inside a string."""
    for block in _whole_lines(chunks):
        yield from (line.decode(errors="replace") for line in block.split(b"\n") if line.strip())


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        whole, end, rest = chunk.rpartition(b"\n")
        if end:
            yield bytes(pending) + whole + end
            pending.clear()
        pending += rest
        _limit(len(pending))
    yield bytes(pending)


def _limit(size: int) -> None:
    if size > LONGEST_LINE:
        raise Failure(Cause.GARBLED, f"a line is over {LONGEST_LINE // 2**20} MiB")
