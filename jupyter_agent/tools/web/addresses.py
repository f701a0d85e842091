"""Which addresses the web tools may reach, and the card for a new host."""

import ipaddress
from collections.abc import Sequence

import httpx

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect, Grant
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line

NETWORK = frozenset({Effect.NETWORK})
LONGEST_URL = 4_000
PORTS = {"http": 80, "https": 443}
# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, NAT64 and IPv4-compatible.
CARRYING_IPV4 = tuple(map(ipaddress.IPv6Network, ("::ffff:0:0/96", "64:ff9b::/96", "::/96")))


def parse(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
        valid = url.scheme in PORTS and url.host and 0 < port(url) < 65536
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid or len(text) > LONGEST_URL:
        raise ToolError(
            f"{one_line(text, 80)!r} is not an http:// or https:// address of at most "
            f"{LONGEST_URL:,} characters. If you have only a name, use web_search first."
        )
    if url.userinfo:
        raise ToolError("An address with a user name or password is not fetched. Leave them out.")
    return url


def port(url: httpx.URL) -> int:
    return PORTS[url.scheme] if url.port is None else url.port


def host(url: httpx.URL) -> str:
    """In ASCII, so that a look-alike letter shows on the card."""
    return url.raw_host.decode("ascii").lower().rstrip(".")


def site(url: httpx.URL) -> str:
    """What one approval covers."""
    name = f"[{host(url)}]" if ":" in host(url) else host(url)
    return name if url.port is None else f"{name}:{url.port}"


def is_named(url: httpx.URL, allowed: Sequence[str]) -> bool:
    names = {name.strip().lower() for name in allowed}
    return bool(names & {host(url), site(url), f"{host(url)}:{port(url)}"})


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in CARRYING_IPV4):
            return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
        if ip.sixtofour or ip.teredo or ip.is_site_local or ip.is_reserved:
            return False
    return ip.is_global and not ip.is_multicast


def private_refusal(url: httpx.URL) -> str:
    return (
        f"{site(url)} is a private, loopback or link-local address, so it is refused. "
        "Only the user can allow it, with the web_allow_hosts setting."
    )


def assess_address(ctx: ToolContext, text: str, verb: str) -> Assessment:
    """Looks nothing up: a name sent to DNS before approval would already carry data out."""
    url = parse(text)
    if ctx.secrets.redact(text) != text:
        return Assessment(NETWORK, refusal="The address holds a secret, so it is not sent.")
    if _is_plainly_private(host(url)) and not is_named(url, ctx.options.web_allow_hosts):
        return Assessment(NETWORK, refusal=private_refusal(url))
    grant = Grant(f"host:{site(url)}", f"Allow {site(url)}", covers=f"Any page on {site(url)}")
    return Assessment(NETWORK, Ask.YES, grant=grant, title=f"{verb} {site(url)}?", body=str(url))


def _is_plainly_private(name: str) -> bool:
    try:
        return not is_public(name)
    except ValueError:
        return name.rpartition(".")[2] == "localhost"
