"""Cutting a stream of bytes into the text of its events."""

from collections.abc import Iterable, Iterator

from jupyter_agent.models.failures import Cause, Failure

LONGEST_LINE = 16 * 2**20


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
        if len(pending) > LONGEST_LINE:
            raise Failure(Cause.GARBLED, f"a line is over {LONGEST_LINE // 2**20} MiB")
    yield bytes(pending)
