"""Where a provider's requests go, and how they are authenticated."""

import importlib
import logging
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from jupyter_agent.core.model import ModelError
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.text import one_line
from jupyter_agent.models import address
from jupyter_agent.models.failures import KeyProblem
from jupyter_agent.models.providers import Provider

Headers = Mapping[str, str]


class Access:
    """The usual case: a fixed address and an API key."""

    def __init__(self, provider: Provider, model: str, secrets: Secrets) -> None:
        self.provider, self.model, self._secrets = provider, model, secrets

    def base_url(self, chosen: str) -> str:
        return address.base_url(self.provider, chosen)

    def routed(self, base: str, path: str, body: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """The address and body of a request that its protocol would send to `path`."""
        return address.joined(base, path), body

    def key_headers(self, key: str, usual: str) -> Headers:
        name = self.provider.key_header or usual
        return bearer(key) if name == "authorization" else {name: key}

    def kind_of(self, key: str) -> str:
        """What an error message calls this credential."""
        return "API key"

    def signed(self, url: str, headers: Headers, body: bytes | None) -> Headers:
        """The headers that authenticate a request when there is no key."""
        return {}

    def expire(self) -> None:
        """The credentials were refused, so look for them again."""


class Cloud(Access):
    """Without a key, the cloud's own library finds the user's sign-in and keeps it fresh."""

    library: ClassVar[str]  # what to install
    # Prefixes of the environment variables that the library reads.
    variables: ClassVar[tuple[str, ...]]
    sign_in: ClassVar[str]

    _found: Any = None
    _environment: Mapping[str, str] = {}

    def key_headers(self, key: str, usual: str) -> Headers:
        return bearer(key)

    def signed(self, url: str, headers: Headers, body: bytes | None) -> Headers:
        with self.credentials() as found:
            added = self.sign(found, url, headers, body)
        # A signature, which has commas, is new each time and of no use to anybody else.
        named = (value for name, value in added.items() if re.search("authorization|token", name))
        self._secrets.add(value.removeprefix("Bearer ") for value in named if "," not in value)
        return added

    def expire(self) -> None:
        self._found = None

    def find(self) -> Any:
        raise NotImplementedError

    def sign(self, found: Any, url: str, headers: Headers, body: bytes | None) -> Headers:
        raise NotImplementedError

    @contextmanager
    def credentials(self, needed: str = "") -> Iterator[Any]:
        """What `find` gave. `needed` is a missing setting that the library is asked for."""
        environment = {n: v for n, v in os.environ.items() if n.startswith(self.variables)}
        try:
            with _silence():
                if self._found is None or environment != self._environment:
                    self._found, self._environment = self.find(), environment
                yield self._found
        except Exception as error:  # each library raises many kinds of exception
            self.expire()
            raise self._problem(error, needed) from None

    def _problem(self, error: Exception, needed: str) -> ModelError:
        label, remedy = self.provider.label, self.sign_in
        if isinstance(error, ImportError):
            failed = f"signing in to {label} needs a package that is not installed"
            remedy = f"run `%pip install {self.library}` and, if you have not yet, {remedy}"
        else:
            cause = one_line(self._secrets.scrub(str(error)), 200).rstrip(".")
            failed = (
                f"the sign-in to {label} {'did not provide it' if needed else 'failed'} ({cause})"
            )
        if needed:
            return ModelError(f"{needed} is not set, and {failed}. Set it, or {remedy}.")
        return KeyProblem(
            f"No key is set, and {failed}. Set {self.provider.key_variables[0]}, or {remedy}."
        )


def access_to(provider: Provider, model: str, secrets: Secrets) -> Access:
    module = provider.cloud and importlib.import_module(f"{__package__}.clouds.{provider.cloud}")
    kind: type[Access] = module.ACCESS if module else Access
    return kind(provider, model, secrets)


def bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}


def variable(*names: str) -> str:
    """The first of these that is set."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def host_part(value: str, source: str) -> str:
    """A region or a resource. Anything more would send the credentials to another host."""
    if not re.fullmatch(r"[a-z0-9-]+", value := value.lower()):
        raise ModelError(f"{source} may hold only letters, digits and hyphens. Correct it.")
    return value


@contextmanager
def _silence() -> Iterator[None]:
    """At DEBUG these libraries log their tokens, and a cell's output is saved."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
