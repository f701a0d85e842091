"""Telling secrets by their names, and keeping their values out of text."""

import os
import re
from collections.abc import Iterable

from jupyter_agent.core.loading import lazy_regex

SECRET_NAME = lazy_regex(
    r"(?:^|_)(?:secrets?|passw(?:or)?ds?|passphrase|pwd|credentials?|creds|apikey|token|auth|dsn"
    r"|(?:api|access|private|secret|license|signing|account|openai|anthropic)_?keys?"
    r"|conn(?:ection)?_str(?:ing)?)\d*(?:_|$)|_pass$"
)
SECRET_VALUE = lazy_regex(
    r"\bsk-[\w-]{20,}|\bgh[pousr]_\w{30,}|\bhf_\w{30,}|\bAKIA[0-9A-Z]{16}\b|\bAIza[\w-]{35}"
    r"|\bxox[abp]-[\w-]{20,}|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
)
URL_PASSWORD = lazy_regex(r"(://[^/\s:@]{0,200}:)[^/\s@]{1,200}(?=@)")
NOT_SECRET = frozenset({"PWD", "OLDPWD", "SSH_AUTH_SOCK"})
SHORTEST = 8  # shorter values would match ordinary text
MASK = "[redacted]"


def is_secret_name(name: str) -> bool:
    return bool(SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()))


def is_secret_value(text: str) -> bool:
    return bool(SECRET_VALUE.search(text) or URL_PASSWORD.search(text))


def is_secret_environment_name(name: str) -> bool:
    return name not in NOT_SECRET and (is_secret_name(name) or name.upper().endswith("_KEY"))


class Secrets:
    """The values that must appear in no request, output or record."""

    def __init__(self) -> None:
        self._values: list[str] = []
        self._seen_names: dict[str, bool] = {}
        self.refresh()

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, values: Iterable[str]) -> None:
        known = {*self._values, *(value for value in values if len(value) >= SHORTEST)}
        self._values = sorted(known, key=len, reverse=True)

    def refresh(self) -> None:
        """Take in the environment again, which any cell or script may have changed."""
        for name in os.environ.keys() - self._seen_names.keys():
            self._seen_names[name] = is_secret_environment_name(name)
        self.add(os.environ.get(name, "") for name, secret in self._seen_names.items() if secret)

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def scrub(self, text: str) -> str:
        """Also mask whatever has the form of a key or a password, known or not."""
        return URL_PASSWORD.sub(rf"\1{MASK}", SECRET_VALUE.sub(MASK, self.redact(text)))
