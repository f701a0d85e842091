"""Reading a call's arguments. A mistake is corrected only if it has one possible meaning."""

import ast
import json
import re
import warnings
from typing import Any

from jupyter_agent.core.loading import lazy_regex

DEEPEST = 64
FENCE = lazy_regex(r"```(?:json)?(.*)```", re.S)
STRING_OR_LAST_COMMA = lazy_regex(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])', re.S)


def read_arguments(text: str) -> tuple[dict[str, Any], str]:
    """The arguments, or none and the reason. Text that stops short is never completed."""
    try:
        value = _parse(text)
        if isinstance(value, str):  # encoded twice
            value = _parse(value)
        if value is None or value == []:
            return {}, ""
        if not isinstance(value, dict):
            return {}, "The arguments must be one JSON object."
        if _too_deep(value):
            raise RecursionError
        # Lone surrogates, NaN and Python's own types could be neither stored nor sent back.
        plain = json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
        return json.loads(plain), ""
    except (RecursionError, MemoryError):
        return {}, f"The arguments are nested more than {DEEPEST} deep."
    except (ValueError, SyntaxError, TypeError) as error:
        return {}, f"The arguments are not valid JSON: {str(error)[:200]}."


def _parse(text: str) -> Any:
    text = text.strip()
    if fenced := FENCE.fullmatch(text):
        text = fenced[1].strip()
    if not text:
        return None
    if re.match(r"\{\s*'", text):
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    try:
        return json.loads(text, strict=False)  # raw line breaks inside a string are allowed
    except ValueError:
        return json.loads(STRING_OR_LAST_COMMA.sub(lambda m: m[1] or "", text), strict=False)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [m for group in members for m in group if isinstance(m, dict | list | tuple)]
    return bool(level)
