"""The settings that change a request: effort, temperature, max_tokens and extra_body."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from jupyter_agent.core.options import Options

# How providers name, in an error, the fields that each setting becomes.
FIELD_NAMES = {
    "effort": r"effort|thinking.?(level|budget|\.type)|\bthink\b|support (thinking|reasoning)"
    r"|parameter\W+reasoning|reasoningConfig|outputConfig",
    "temperature": r"temperature",
    "max_tokens": r"max(imum)?.?(output|completion|new)?.?tokens|num_predict",
}


def merged(body: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Objects are merged at every depth, and a null removes a field. The last field stays last."""
    result = dict(body)
    for name, value in extra.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, Mapping):
            inner = result.get(name)
            result[name] = merged(inner if isinstance(inner, Mapping) else {}, value)
        else:
            result[name] = value
    if (last := next(reversed(list(body)), None)) in result:
        result[last] = result.pop(last)
    return result


def in_force(options: Options) -> list[str]:
    given = [name for name in FIELD_NAMES if getattr(options, name) is not None]
    return given + ["extra_body"] * bool(options.extra_body)


def named_in(error: str, options: Options) -> list[str]:
    """The settings in force whose fields a provider's error mentions."""
    fields = "|".join(rf"\b{re.escape(name)}\b" for name in _field_names(options.extra_body))
    patterns = FIELD_NAMES | {"extra_body": fields}
    return [name for name in in_force(options) if re.search(patterns[name], error, re.I)]


def _field_names(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            if name != "type":  # every error has a field of that name
                yield name
            yield from _field_names(inner)


def remedy(names: list[str], options: Options) -> str:
    """The value of extra_body is left out, since errors are saved and it may hold a secret."""
    shown = [name if name == "extra_body" else f"{name}={getattr(options, name)}" for name in names]
    undo = " or ".join(f"`/set {name} unset`" for name in names)
    return f"Change the setting {' or '.join(shown)}, or remove it with {undo}."
