"""Writing single values briefly, with no secret in them and no unknown `repr` called."""

import re
from functools import lru_cache
from typing import Any

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.secrets import MASK, is_secret_name, is_secret_value
from jupyter_agent.kernel.objects.adapters import LIBRARIES
from jupyter_agent.kernel.objects.adapters.numpy import is_number
from jupyter_agent.kernel.objects.introspection import library
from jupyter_agent.kernel.objects.kinds import CONTAINERS, kind_of
from jupyter_agent.kernel.objects.walk import members, size

BRACKETS = {"list": ("[", "]"), "deque": ("[", "]"), "tuple": ("(", ")")}
PRINTABLE = {
    "builtins": {"bool", "NoneType", "complex", "range"},
    "datetime": {"date", "datetime", "time", "timedelta"},
    "decimal": {"Decimal"},
    "fractions": {"Fraction"},
    "uuid": {"UUID"},
}
SCALARS_OF = {each.name: lazy_regex(each.scalars) for each in LIBRARIES if each.scalars}
# As in a connection string, a query string, JSON or a header.
ASSIGNED_SECRET = lazy_regex(
    r"(?:passw(?:or)?d|pwd|secret|token|[a-z_-]key|\bsig)[\"']?\s*(?:[=:]|%3D)|\bBearer\s", re.I
)
MISSING = frozenset({"None", "nan", "<NA>", "NaT"})  # how nulls are written
INSPECTED = 2000  # characters of a long text

names_a_secret = lru_cache(maxsize=8192)(is_secret_name)


def holds_a_secret(text: str) -> bool:
    return len(text) > 5 and bool(ASSIGNED_SECRET.search(text) or is_secret_value(text))


def is_secret_label(label: object) -> bool:
    return type(label) is str and names_a_secret(label[:200])


def quoted(text: str, room: int) -> str:
    if holds_a_secret(text[:INSPECTED]):
        return MASK
    if len(text) > room:
        # Half a secret would slip past redaction, so only whole words (or non-ASCII text) go.
        text = re.sub(r"[!-~]+$", "", text[:room]) + "…"
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return f"'{text}'"


def scalar(value: Any, room: int = 60) -> str | None:
    """None unless the value is of a type known to print quickly and harmlessly."""
    cls = type(value)
    if cls is str:
        return quoted(value, room)
    if cls is float:
        # Rounding a large number to so many digits would show zeros that it does not have.
        return repr(round(value, 4) if abs(value) >= 1e5 else float(f"{value:.9g}"))
    if cls is int:
        return str(value) if value.bit_length() < 200 else f"<int of {value.bit_length():,} bits>"
    home, name = library(cls), cls.__name__
    is_adapted = home in SCALARS_OF and SCALARS_OF[home].fullmatch(name)
    if home == "pathlib" or (is_adapted and issubclass(cls, str)):
        return quoted(str(value), room)
    if is_adapted and issubclass(cls, float):
        return scalar(float(value))
    if is_adapted or name in PRINTABLE.get(home, ()):
        try:
            return str(value) if is_number(value) else str(value)[:room]
        except (ArithmeticError, NotImplementedError, ValueError):  # past year 9999 in its zone
            return f"<unreadable {name}>"
    return None


def literal(value: object, room: int = 60, items: int = 4, depth: int = 2) -> str:
    if (text := scalar(value, room)) is not None:
        return text
    kind = kind_of(value)
    if kind not in CONTAINERS or not depth:
        return f"<{type(value).__name__}>"

    def inner(item: object) -> str:
        return literal(item, min(room, 60), 3, depth - 1)

    if kind == "dict":
        pairs = members(value, items)
        parts = [f"{inner(k)}: {MASK if is_secret_label(k) else inner(v)}" for k, v in pairs]
    else:
        fields = vars(type(value)).get("_fields", ())  # a named tuple's
        secret = {place for place, field in enumerate(fields) if is_secret_label(field)}
        parts = [MASK if i in secret else inner(v) for i, v in enumerate(members(value, items))]
    opening, closing = BRACKETS.get(kind, ("{", "}"))
    return opening + ", ".join(parts + ["…"] * (size(value) > items)) + closing


def listed(parts: list[str], total: int, room: int, separator: str = ", ") -> str:
    """As many parts as fit, and a count of the rest."""
    used = 0
    kept: list[str] = []
    for part in parts:
        used += len(part) + len(separator)
        if used > room - (20 if len(kept) + 1 < total else 0):
            break
        kept.append(part)
    return separator.join(kept + [f"… {total - len(kept):,} more"] * (total > len(kept)))
