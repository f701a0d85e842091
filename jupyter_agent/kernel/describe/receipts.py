"""One line for each variable that a script changed, with silent damage flagged."""

import math
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import is_secret_name, is_secret_value
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.describe.effect import MeasuredEffect, VariableEffect
from jupyter_agent.kernel.describe.table_changes import (
    COERCION,
    LONGEST_TEXT,
    Phrase,
    TableDiff,
    dtype_name,
    join_flag,
    valueless,
)
from jupyter_agent.kernel.objects.frame_columns import (
    is_array,
    is_pandas,
    is_polars,
)
from jupyter_agent.kernel.objects.introspection import is_a, is_imported

MOST_LINES = 20
MOST_NAMES = 5
UNNAMED = "(a variable)"  # `globals()[value] = ...` makes names from data
SIZED = (dict, list, tuple, set, frozenset, deque, bytearray, bytes)
JOINED = re.compile(
    r"\b(?!pd\b|pandas\b)(\w+)\s*\.(?:merge|join)\(|\bmerge\(\s*(?:left\s*=\s*)?(\w+)"
)


@frozen
class Difference:
    name: str
    before: tuple[object, ...]  # its one value, or none where the name was not bound
    after: tuple[object, ...]
    in_place: bool = False
    certain: bool = True
    inputs: Mapping[str, object] = field(default_factory=dict)  # what the script read


def write_receipts(
    differences: Iterable[Difference], python: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The receipts, and the same for `share=schema`."""
    effect = measure(differences, python)
    return effect.receipts, effect.schema_receipts


def measure(differences: Iterable[Difference], python: str) -> MeasuredEffect:
    variables = []
    shown = [
        each
        for each in differences
        if each.certain and not all(map(is_imported, each.before + each.after))
    ]
    minor = [each.name for each in shown if not each.before and not _is_data(each.after[0])]
    if len(minor) > 1:
        shown = [each for each in shown if each.before or _is_data(each.after[0])]
    # Frames first, so that loop counters cannot push them off the end.
    shown.sort(key=lambda each: not any(map(_is_table, each.before + each.after)))
    full, schema, words = [], [], set(WORD.findall(python))
    for difference in shown[:MOST_LINES]:
        try:
            phrases = list(_compare(difference, python))
        except Exception:  # a receipt must never fail a script that worked
            phrases = [valueless("changed")]
        facts = [phrase for phrase in phrases if not phrase.warns]
        flags = [phrase for phrase in phrases if phrase.warns]
        name = one_line(difference.name, 60)
        full.append(_line(name, [p.full for p in facts], [p.full for p in flags]))
        variables.append(
            VariableEffect(name, tuple(p.full for p in facts), tuple(p.full for p in flags))
        )
        if difference.name not in words:
            name = UNNAMED
        schema.append(_line(name, [p.schema for p in facts], [p.schema for p in flags]))
    more = [f"… and {counted(len(shown) - MOST_LINES, 'more variable')}"] * (
        len(shown) > MOST_LINES
    )
    full, schema = full + more, schema + more
    if len(minor) > 1:
        full.append(_new_names(minor))
        schema.append(_new_names([name if name in words else UNNAMED for name in minor]))
    return MeasuredEffect(
        tuple(variables), tuple(full[len(variables) :]), tuple(full), tuple(schema)
    )


def _new_names(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return f"new names: {', '.join(one_line(name, 30) for name in names[:MOST_NAMES])}{more}"


def _line(name: str, facts: list[str], flags: list[str]) -> str:
    return f"{name}: {', '.join(facts)}" + "".join(f" ⚠ {flag}" for flag in flags)


def _is_table(value: object) -> bool:
    return is_pandas(value) or is_polars(value)


def _is_data(value: object) -> bool:
    return _is_table(value) or is_array(value)


def _compare(difference: Difference, python: str) -> Iterator[Phrase]:
    name = difference.name
    if not difference.after:
        yield valueless("deleted")
        return
    after = difference.after[0]
    now = _summary(name, after)
    if not difference.before:
        yield Phrase(f"new, {now.full}", f"new, {now.schema}")
        yield from _new_table_flags(difference, python)
        return
    before = difference.before[0]
    verb = "changed in place" if difference.in_place else "replaced"
    if before is after:
        yield valueless(verb)
    elif _is_table(before) and type(before) is type(after):
        phrases = list(TableDiff(before, after, python).phrases())
        yield from phrases or [valueless(f"{verb}, same values")]
    elif (then := _summary(name, before)).full == now.full:
        yield Phrase(f"{verb}, {now.full}", f"{verb}, {now.schema}")
    elif then.schema == now.schema:
        yield Phrase(f"{then.full} → {now.full}", f"{verb}, {now.schema}")
    elif type(before) is type(after) and type(after) in SIZED:
        yield valueless(f"{len(before):,} → {counted(len(after), 'item')}")  # type: ignore[arg-type]
    else:
        yield Phrase(f"{then.full} → {now.full}", f"{then.schema} → {now.schema}")
    if is_array(before) and is_array(after) and (gained := _nans(after) - _nans(before)) > 0:
        yield valueless(counted(gained, "new NaN"))


def _nans(array: Any) -> int:
    return int(sys.modules["numpy"].isnan(array).sum()) if array.dtype.kind == "f" else 0


def _summary(name: str, value: Any) -> Phrase:
    kind = type(value)
    if _is_table(value) or is_array(value):
        shape = "×".join(f"{length:,}" for length in value.shape) or "scalar"
        dtype = (
            "" if len(value.shape) == 2 and not is_array(value) else f" {dtype_name(value.dtype)}"
        )
        return valueless(f"{kind.__name__} {shape}{dtype}")
    if is_secret_name(name) or (kind is str and is_secret_value(value[:10_000])):
        return valueless(f"{kind.__name__} (hidden)")
    if is_a(value, "numpy", "number", "bool_"):
        value = value.item()
    if type(value) is float:
        return Phrase(f"{value:.6g}" if math.isfinite(value) else str(value), kind.__name__)
    if value is None or type(value) is bool or (type(value) is int and value.bit_length() < 80):
        return Phrase(repr(value), kind.__name__)
    if kind is str:  # a cut would hide a secret from redaction, which needs all of it
        short = len(value) <= LONGEST_TEXT
        return Phrase(repr(value) if short else f"str of {len(value):,} characters", "str")
    for base in SIZED:
        if issubclass(kind, base):
            return valueless(f"{kind.__name__} of {counted(base.__len__(value), 'item')}")
    return valueless("class" if issubclass(kind, type) else kind.__name__)


def _new_table_flags(difference: Difference, python: str) -> Iterator[Phrase]:
    """A new frame has no past, so compare it with the frame that it was made from."""
    after: Any = difference.after[0]
    tables: dict[str, Any] = {n: v for n, v in difference.inputs.items() if _is_table(v)}
    made = re.search(rf"^\s*{re.escape(difference.name)}\s*=(.*(?:\n[\s).].*)*)", python, re.M)
    if not _is_table(after) or not made:
        return
    if joined := JOINED.search(made[1]):
        source = tables.get(joined[1] or joined[2])
        if source is None and len(tables) > 1:
            source = max(tables.values(), key=len)
        if source is not None:
            yield from join_flag(len(source), len(after))
    elif COERCION.search(python):
        source = next((tables[word] for word in WORD.findall(made[1]) if word in tables), None)
        if source is not None and is_pandas(source) == is_pandas(after):
            yield from (p for p in TableDiff(source, after, python).phrases() if p.warns)
