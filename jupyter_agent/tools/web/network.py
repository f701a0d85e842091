"""One guarded GET: to an address that was checked, on a site that was approved.

The connection goes to the very address that was checked, so a second DNS answer cannot redirect
it.
"""

import socket
import ssl
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any

import httpx
import truststore

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import Result
from jupyter_agent.tools.web import addresses
from jupyter_agent.tools.web.budgets import Budget

MOST_REDIRECTS = 8
TIMEOUT = httpx.Timeout(30, connect=10)
HEADERS = {"User-Agent": "jupyter-agent", "Accept": "*/*", "Accept-Encoding": "gzip"}
NO_SUBSTITUTE = "Tell the user, naming the address, and make up no substitute."


def resolve_name(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def open_transport(proxy: str | None) -> httpx.BaseTransport:
    return httpx.HTTPTransport(verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT), proxy=proxy)


def failure(url: httpx.URL, reason: str) -> ToolError:
    return ToolError(f"Could not get {url}: {reason}. {NO_SUBSTITUTE}")


def chunks(response: httpx.Response, url: httpx.URL, seconds: float) -> Iterator[bytes]:
    # Stacked or stronger compression can turn one small chunk into gigabytes.
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
        raise failure(url, "the server used a compression that was not asked for")
    deadline = time.monotonic() + seconds
    for chunk in response.iter_bytes():
        if time.monotonic() > deadline:
            raise failure(url, f"it took more than {seconds:g} s")
        yield chunk


class Network:
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self.resolve: Callable[[str, int], list[str]] = resolve_name
        self.transport: Callable[[str | None], httpx.BaseTransport] = open_transport
        self._redirects = 0  # of the call in progress, across the calls that it hands on to

    def refusal(self, budget: Budget) -> str:
        return "" if self._redirects else budget.refusal

    def get(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        budget: Budget,
        read: Callable[[httpx.Response, httpx.URL], Result],
    ) -> Result:
        """A redirect to another site becomes a new call of the tool, which passes the gate."""
        url, before = addresses.parse(arguments["url"]), self._redirects
        budget.spent += not before
        approved = addresses.site(url)
        try:
            while addresses.site(url) == approved:
                outcome = self._visit(url, read)
                if isinstance(outcome, Result):
                    return outcome
                self._redirects += 1
                if self._redirects > MOST_REDIRECTS:
                    raise failure(url, f"it redirects more than {MOST_REDIRECTS} times")
                url = outcome
            return self._ctx.call(tool, {**arguments, "url": str(url)})
        finally:
            self._redirects = before

    def _visit(
        self, url: httpx.URL, read: Callable[[httpx.Response, httpx.URL], Result]
    ) -> Result | httpx.URL:
        proxy = _proxy_for(url)
        targets = self._checked_addresses(url, proxied=bool(proxy))
        try:
            with (
                self.transport(proxy) as transport,
                closing(_send(transport, url, targets)) as response,
            ):
                if response.has_redirect_location:
                    return addresses.parse(str(url.join(response.headers["location"])))
                if not response.is_success:
                    status = response.status_code
                    raise failure(url, f"HTTP {status} {httpx.codes.get_reason_phrase(status)}")
                return read(response, url)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise failure(url, one_line(str(error)).rstrip(".") or type(error).__name__) from None

    def _checked_addresses(self, url: httpx.URL, proxied: bool) -> list[str]:
        """Connecting to these, and not to the name, leaves DNS no second answer to give."""
        name = addresses.host(url)
        named = addresses.is_named(url, self._ctx.options.web_allow_hosts)
        if named and proxied:
            return [name]
        try:
            found = self.resolve(name, addresses.port(url))
        except (OSError, UnicodeError):
            remedy = " (behind a proxy, the user can name it in web_allow_hosts)" if proxied else ""
            raise failure(url, f"the name {name} was not found{remedy}") from None
        if not named and not all(map(addresses.is_public, found)):
            raise ToolError(addresses.private_refusal(url))
        return [name] if proxied else found  # a proxy does its own look-up


def _proxy_for(url: httpx.URL) -> str | None:
    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or urllib.request.proxy_bypass(addresses.site(url)):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _send(transport: httpx.BaseTransport, url: httpx.URL, targets: list[str]) -> httpx.Response:
    request = httpx.Request(
        "GET",
        url.copy_with(host=targets[0]),
        headers={**HEADERS, "Host": url.netloc.decode("ascii")},
        # The certificate is checked against the name, whatever the address.
        extensions={"sni_hostname": addresses.host(url), "timeout": TIMEOUT.as_dict()},
    )
    try:
        return transport.handle_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(targets) == 1:
            raise
        return _send(transport, url, targets[1:])
