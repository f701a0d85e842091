"""One kept-alive HTTP connection, read on a thread so that Stop never waits for the network.

Name look-ups ignore signals everywhere, and so do socket reads on Windows.
"""

import contextlib
import importlib
import logging
import os
import queue
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from jupyter_agent.core.loading import collector_paused, frozen
from jupyter_agent.models.address import host_of, is_loopback
from jupyter_agent.models.failures import Cause, Failure

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 10
SILENCE_SECONDS = 900  # a model on a processor may read a long prompt for minutes
IDLE_SECONDS = 120
POLL_SECONDS = 0.1
THREAD = "model request"
CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
SENT, END = object(), object()


@frozen
class Head:
    status: int
    headers: Mapping[str, str]


class Line:
    """A client and the socket under it, which another thread can cut."""

    def __init__(self, url: str) -> None:
        self.origin = _origin(url)
        self.was_cut = False
        self.socket: socket.socket | None = None
        with collector_paused():
            self.client = _client(url)

    def cut(self) -> None:
        self.was_cut = True
        if self.socket:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)  # beneath TLS, if any


class Exchange:
    """One request and its response."""

    def __init__(self, line: Line, seconds: float | None) -> None:
        self._line = line
        self._items: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._sent = False
        self.busy = True  # its thread still uses the client, and will close it if it is cut
        self.finished = False

    def head(self, on_sent: Callable[[], None] = lambda: None) -> Head:
        while not isinstance(item := self._next(), Head):
            on_sent()
        return item

    def chunks(self) -> Iterator[bytes]:
        while not self.finished:
            if (item := self._next()) is END:
                self.finished = True
            else:
                yield item

    def text(self, limit: int) -> str:
        body = bytearray()
        for chunk in self.chunks():
            body += chunk
            if len(body) > limit:
                break
        return body.decode(errors="replace")

    def drain(self) -> None:
        """Let the response end, so that the connection can be used again."""
        self._deadline = time.monotonic() + 0.5
        with contextlib.suppress(Failure):
            self.text(65536)

    def _next(self) -> Any:
        while self._deadline is None or time.monotonic() < self._deadline:
            try:
                item = self._items.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(item, Exception):
                raise _failure(item, self._sent)
            return item
        raise Failure(Cause.UNREACHABLE, "no answer in time")

    def run(self, url: str, headers: Mapping[str, str], body: bytes | None) -> None:
        try:
            with self._line.client.stream(
                "GET" if body is None else "POST", url, headers=headers, content=body,
                extensions={"trace": self._trace},
            ) as response:  # fmt: skip
                self._items.put(Head(response.status_code, dict(response.headers)))
                for chunk in response.iter_bytes():
                    if self._line.was_cut:
                        break
                    self._items.put(chunk)
            self._items.put(END)
        except Exception as error:
            self._line.was_cut = True
            self._items.put(error)
        self.busy = False
        if self._line.was_cut:
            self._line.client.close()

    def _trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._line.socket = info["return_value"].get_extra_info("socket")
        elif event.endswith("send_request_headers.started") and self._line.was_cut:
            raise ConnectionAbortedError  # stopped while connecting, so nothing may be sent
        elif event.endswith("response_headers.started") and info["request"].method != b"CONNECT":
            self._sent = True
            self._items.put(SENT)


class Connection:
    def __init__(self) -> None:
        self._idle: list[Line] = []
        self._busy: Line | None = None

    @contextlib.contextmanager
    def exchange(
        self, url: str, headers: Mapping[str, str], body: bytes | None, seconds: float | None = None
    ) -> Iterator[Exchange]:
        """Leaving before the response has ended hangs up, which stops the model."""
        line = self._busy = self._line(url)
        exchange = Exchange(line, seconds)
        try:
            threading.Thread(
                target=exchange.run, args=(url, headers, body), name=THREAD, daemon=True
            ).start()
            yield exchange
        finally:
            self._busy = None
            if exchange.finished and not line.was_cut:
                self.close()
                self._idle.append(line)
            else:
                line.cut()
                if not exchange.busy:
                    line.client.close()

    def hang_up(self) -> None:
        if line := self._busy:
            line.cut()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().client.close()

    def _line(self, url: str) -> Line:
        if self._idle and self._idle[-1].origin == _origin(url):
            return self._idle.pop()
        try:
            return Line(url)
        except Exception as error:  # a CA file that is missing, a proxy of an unknown kind
            raise Failure(Cause.MISCONFIGURED, str(error)) from None


def _origin(url: str) -> tuple[str, str]:
    return url.partition(":")[0], host_of(url)


def _client(url: str) -> "httpx.Client":
    _import_httpx()
    import httpx

    for name in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy"):
        logging.getLogger(name).addFilter(_is_the_users)
    return httpx.Client(
        # Redirects are not followed, so a client for http:// never needs certificates.
        verify=_trust() if url.startswith("https:") else False,
        trust_env=not is_loopback(url),  # a proxy cannot reach this machine's own servers
        timeout=httpx.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        limits=httpx.Limits(max_keepalive_connections=1, keepalive_expiry=IDLE_SECONDS),
        headers={"user-agent": "jupyter-kernel-agent"},
    )


def _import_httpx() -> None:
    """Import httpx without its command line, which would import click and rich."""
    if "httpx" in sys.modules:
        return
    modules: dict[str, Any] = sys.modules
    hidden = modules.setdefault("httpx._main", None) is None
    try:
        importlib.import_module("httpx")
    finally:
        if hidden:
            del modules["httpx._main"]


def _is_the_users(record: logging.LogRecord) -> bool:
    """After `logging.basicConfig`, httpx would print a line for each of our requests."""
    return record.threadName != THREAD


def _trust() -> ssl.SSLContext:
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path in {os.environ[name] for name in CA_FILES if os.environ.get(name)}:
        context.load_verify_locations(cafile=path)
    if folder := os.environ.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=folder)
    return context


def _failure(error: Exception, sent: bool) -> Failure:
    import httpx

    detail = str(error) or type(error).__name__
    if isinstance(error, httpx.ConnectError) and "certificate" in detail.lower():
        return Failure(Cause.CERTIFICATE, detail)
    if isinstance(error, httpx.LocalProtocolError | UnicodeError):
        return Failure(
            Cause.MISCONFIGURED, "a header or the address has a character that is not allowed"
        )
    if not isinstance(error, httpx.RequestError):
        return Failure(Cause.MISCONFIGURED, detail)
    return Failure(Cause.CUT if sent else Cause.UNREACHABLE, detail)
