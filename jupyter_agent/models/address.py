"""Where a provider's requests go."""

import ipaddress
import os
import re
from functools import lru_cache
from urllib.parse import urlsplit

from jupyter_agent.core.model import ModelError
from jupyter_agent.models.providers import Provider

ENDPOINTS = ("/chat/completions", "/messages", "/responses", "/api/chat")


def base_url(provider: Provider, chosen: str) -> str:
    """The address that paths are added to; `chosen` is the user's setting."""
    if not (url := chosen.strip() or _from_environment(provider) or provider.base_url):
        raise ModelError(
            f"{provider.name} needs an address: /set base_url http://localhost:8000/v1 --save"
        )
    return _root(checked(url, provider, chosen), provider.protocol)


def checked(url: str, provider: Provider, chosen: str) -> str:
    """The same address, without the end that people paste with it from a whole request."""
    return _checked(url.strip(), "base_url" if chosen else provider.address_variable)


@lru_cache(maxsize=16)  # each round asks many times
def _checked(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise ModelError(f"{source} is not a web address. Begin it with https:// or http://.")
    path = parts.path.rstrip("/")
    for endpoint in ENDPOINTS:
        path = path.removesuffix(endpoint)
    return parts._replace(path=path, fragment="").geturl()


def _root(url: str, protocol: str) -> str:
    root, mark, query = url.partition("?")
    if protocol == "ollama":
        root = root.removesuffix("/v1")
    elif protocol == "anthropic" and not root.endswith("/v1"):
        root += "/v1"  # Anthropic's own clients take the address without it
    return root + mark + query


def _from_environment(provider: Provider) -> str:
    if not (url := os.environ.get(provider.address_variable, "").strip().rstrip("/")):
        return ""
    if provider.name == "gemini":
        return url.removesuffix("/v1beta") + "/v1beta"
    if provider.name != "ollama":
        return url
    if "://" not in url:
        name, slash, path = url.partition("/")
        port = "" if name.rpartition(":")[2].isdigit() else ":11434"
        url = f"http://{name}{port}{slash}{path}"
    # These tell the server where to listen; a client has to name this machine.
    return re.sub(r"//(?:0\.0\.0\.0|\[::\]|(?=:))", "//127.0.0.1", url)


def joined(base: str, path: str) -> str:
    """A gateway's own query, such as api-version, is kept. `/../x` is beside the base's `/v1`."""
    (root, _, query), (path, _, more) = base.partition("?"), path.partition("?")
    if path.startswith("/../"):
        root, path = root.removesuffix("/v1"), path[3:]
    query = "&".join(filter(None, (query, more)))
    return root.rstrip("/") + path + (f"?{query}" if query else "")


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
