"""One line for each variable that a script changed, with silent damage flagged."""

import math
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jupyter_agent.core.secrets import is_secret_name, is_secret_value
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.frame_columns import (
    column_values,
    is_array,
    is_pandas,
    is_polars,
    same_polars_column,
    same_values,
)
from jupyter_agent.kernel.introspection import is_a, is_imported
from jupyter_agent.kernel.words import WORD

MOST_LINES = 20
MOST_LABELS = 5
LONGEST_TEXT = 40
SIZED = (dict, list, tuple, set, frozenset, deque, bytearray, bytes)
JOIN = re.compile(r"\b(?:merge|join)\(")
JOINED = re.compile(
    r"\b(?!pd\b|pandas\b)(\w+)\s*\.(?:merge|join)\(|\bmerge\(\s*(?:left\s*=\s*)?(\w+)"
)
COERCION = re.compile(r"""['"]coerce['"]|strict\s*=\s*False""")


@dataclass(frozen=True)
class Difference:
    name: str
    before: tuple[object, ...]  # its one value, or none where the name was not bound
    after: tuple[object, ...]
    in_place: bool = False
    certain: bool = True
    inputs: Mapping[str, object] = field(default_factory=dict)  # what the script read


@dataclass(frozen=True)
class _Phrase:
    full: str
    schema: str  # with no value and no label, since a label may have been made from values
    warns: bool = False


def _open(text: str) -> _Phrase:
    return _Phrase(text, text)


def write_receipts(
    differences: Iterable[Difference], python: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The receipts, and the same for `share=schema`."""
    shown = [
        each
        for each in differences
        if each.certain and not all(map(is_imported, each.before + each.after))
    ]
    # Frames first, so that loop counters cannot push them off the end.
    shown.sort(key=lambda each: not any(map(_is_table, each.before + each.after)))
    full, schema, words = [], [], set(WORD.findall(python))
    for difference in shown[:MOST_LINES]:
        try:
            phrases = list(_compare(difference, python))
        except Exception:  # a receipt must never fail a script that worked
            phrases = [_open("changed")]
        facts = [phrase for phrase in phrases if not phrase.warns]
        flags = [phrase for phrase in phrases if phrase.warns]
        name = one_line(difference.name, 60)
        full.append(_line(name, [p.full for p in facts], [p.full for p in flags]))
        if difference.name not in words:
            name = "(a variable)"  # `globals()[value] = ...` makes names from data
        schema.append(_line(name, [p.schema for p in facts], [p.schema for p in flags]))
    more = [f"… and {counted(len(shown) - MOST_LINES, 'more variable')}"] * (
        len(shown) > MOST_LINES
    )
    return (*full, *more), (*schema, *more)


def _line(name: str, facts: list[str], flags: list[str]) -> str:
    return f"{name}: {', '.join(facts)}" + "".join(f" ⚠ {flag}" for flag in flags)


def _is_table(value: object) -> bool:
    return is_pandas(value) or is_polars(value)


def _compare(difference: Difference, python: str) -> Iterator[_Phrase]:
    name = difference.name
    if not difference.after:
        yield _open("deleted")
        return
    after = difference.after[0]
    now = _summary(name, after)
    if not difference.before:
        yield _Phrase(f"new, {now.full}", f"new, {now.schema}")
        yield from _new_table_flags(difference, python)
        return
    before = difference.before[0]
    verb = "changed in place" if difference.in_place else "replaced"
    if before is after:
        yield _open(verb)
    elif _is_table(before) and type(before) is type(after):
        phrases = list(_TableDiff(before, after, python).phrases())
        yield from phrases or [_open(f"{verb}, same values")]
    elif (then := _summary(name, before)).full == now.full:
        yield _Phrase(f"{verb}, {now.full}", f"{verb}, {now.schema}")
    elif then.schema == now.schema:
        yield _Phrase(f"{then.full} → {now.full}", f"{verb}, {now.schema}")
    elif type(before) is type(after) and type(after) in SIZED:
        yield _open(f"{len(before):,} → {counted(len(after), 'item')}")  # type: ignore[arg-type]
    else:
        yield _Phrase(f"{then.full} → {now.full}", f"{then.schema} → {now.schema}")
    if is_array(before) and is_array(after) and (gained := _nans(after) - _nans(before)) > 0:
        yield _open(counted(gained, "new NaN"))


def _nans(array: Any) -> int:
    return int(sys.modules["numpy"].isnan(array).sum()) if array.dtype.kind == "f" else 0


def _summary(name: str, value: Any) -> _Phrase:
    kind = type(value)
    if _is_table(value) or is_array(value):
        shape = "×".join(f"{length:,}" for length in value.shape) or "scalar"
        dtype = "" if len(value.shape) == 2 and not is_array(value) else f" {_dtype(value.dtype)}"
        return _open(f"{kind.__name__} {shape}{dtype}")
    if is_secret_name(name) or (kind is str and is_secret_value(value[:10_000])):
        return _open(f"{kind.__name__} (hidden)")
    if is_a(value, "numpy", "number", "bool_"):
        value = value.item()
    if type(value) is float:
        return _Phrase(f"{value:.6g}" if math.isfinite(value) else str(value), kind.__name__)
    if value is None or type(value) is bool or (type(value) is int and value.bit_length() < 80):
        return _Phrase(repr(value), kind.__name__)
    if kind is str:  # a cut would hide a secret from redaction, which needs all of it
        short = len(value) <= LONGEST_TEXT
        return _Phrase(repr(value) if short else f"str of {len(value):,} characters", "str")
    for base in SIZED:
        if issubclass(kind, base):
            return _open(f"{kind.__name__} of {counted(base.__len__(value), 'item')}")
    return _open("class" if issubclass(kind, type) else kind.__name__)


def _dtype(dtype: Any) -> str:
    """Its name, without the categories or fields that some types list."""
    return re.split(r"[(<]", str(getattr(dtype, "name", dtype)))[0]


def _new_table_flags(difference: Difference, python: str) -> Iterator[_Phrase]:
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
            yield from _join_flag(len(source), len(after))
    elif COERCION.search(python):
        source = next((tables[word] for word in WORD.findall(made[1]) if word in tables), None)
        if source is not None and is_pandas(source) == is_pandas(after):
            yield from (p for p in _TableDiff(source, after, python).phrases() if p.warns)


def _join_flag(before: int, after: int) -> Iterator[_Phrase]:
    if after > before > 0:
        text = f"the join multiplied rows ({before:,} → {after:,}): are its keys unique?"
        yield _Phrase(text, text, warns=True)


def _labels(keys: Sequence[tuple[object, int]]) -> str:
    names = [one_line(str(label), LONGEST_TEXT) for label, _ in keys[:MOST_LABELS]]
    rest = len(keys) - MOST_LABELS
    return ", ".join(names) + (f" and {rest:,} more" if rest > 0 else "")


class _TableDiff:
    """Two pandas or two polars tables. A series is a table of one column."""

    def __init__(self, before: Any, after: Any, python: str) -> None:
        self._before, self._after, self._python = before, after, python
        self._pandas = is_pandas(after)
        self._old, self._new = self._columns(before), self._columns(after)
        self._same_rows = len(before) == len(after) and (
            not self._pandas or before.index.equals(after.index)
        )

    def _columns(self, table: Any) -> dict[tuple[object, int], Any]:
        """Each column's values, by its label and by which of that label it is."""
        if len(table.shape) == 1:
            label = "values" if table.name in (None, "") else table.name
            return {(label, 0): table._values if self._pandas else table}
        if not self._pandas:
            return {(column.name, 0): column for column in table.get_columns()}
        seen: dict[object, int] = {}
        columns = {}
        for position, label in enumerate(table.columns.tolist()):
            seen[label] = seen.get(label, -1) + 1
            columns[label, seen[label]] = column_values(table, position)
        return columns

    def phrases(self) -> Iterator[_Phrase]:
        old, new, rows = self._old, self._new, len(self._after)
        if rows != len(self._before):
            yield _open(f"{len(self._before):,} → {counted(rows, 'row')}")
        elif not self._same_rows:
            yield _open("rows reordered or relabelled")
        added, gone = [k for k in new if k not in old], [k for k in old if k not in new]
        for sign, keys in (("+", added), ("−", gone)):
            if keys:
                yield _Phrase(f"{sign} {_labels(keys)}", f"{sign} {counted(len(keys), 'column')}")
        kept = [key for key in new if key in old]
        retyped = [key for key in kept if _dtype(old[key].dtype) != _dtype(new[key].dtype)]
        for key in retyped[:MOST_LABELS]:
            change = f"{_dtype(old[key].dtype)} → {_dtype(new[key].dtype)}"
            yield _Phrase(f"{_labels([key])} {change}", f"a column {change}")
        if len(retyped) > MOST_LABELS:
            yield _open(f"{counted(len(retyped) - MOST_LABELS, 'more column')} retyped")
        others = [key for key in kept if _dtype(old[key].dtype) == _dtype(new[key].dtype)]
        if self._same_rows:
            others = [key for key in others if not self._same(old[key], new[key])]
            if others:
                count = counted(len(others), "column")
                yield _Phrase(f"values changed in {_labels(others)}", f"values changed in {count}")
        elif rows <= len(self._before):  # a filter or a sort makes no nulls by itself
            others = [key for key in others if str(key[0]) in self._python]
        yield from self._nulls(retyped, others, added)
        if JOIN.search(self._python) and (added or "merge(" in self._python):
            yield from _join_flag(len(self._before), rows)

    def _same(self, one: Any, other: Any) -> bool:
        if not self._pandas:
            return same_polars_column(one, other)
        if is_array(one) and one.dtype.kind == "O" and not same_values(one, other):
            series = sys.modules["pandas"].Series
            return bool(series(one, dtype=object).equals(series(other, dtype=object)))
        return same_values(one, other)

    def _nulls(self, retyped: list[Any], others: list[Any], added: list[Any]) -> Iterator[_Phrase]:
        rows = self._surviving_rows() if retyped or others else None
        gained = {key: self._gained(key, rows) for key in retyped + others}
        if total := sum(count for count in gained.values() if count > 0):
            yield _open(counted(total, "new null"))
        if self._same_rows and (filled := -sum(count for count in gained.values() if count < 0)):
            yield _open(f"{counted(filled, 'null')} filled")
        if empty := sum(int(self._missing(self._new[key]).sum()) for key in added):
            yield _open(f"{counted(empty, 'null')} in the new column{'s' * (len(added) > 1)}")
        coerces = COERCION.search(self._python)
        coerced = [
            key
            for key in (gained if coerces else retyped)
            # Whole numbers turn into floats to make room for a null; that is no coercion.
            if gained[key] > 0 and (coerces or not re.match("(?i)u?int|bool", self._was(key)))
        ]
        if coerced:
            text = f"{counted(sum(gained[key] for key in coerced), 'value')} coerced to null"
            yield _Phrase(f"{text} in {_labels(coerced)}", text, warns=True)

    def _was(self, key: Any) -> str:
        return _dtype(self._old[key].dtype)

    def _missing(self, values: Any) -> Any:
        return sys.modules["pandas"].isna(values) if self._pandas else values.is_null()

    def _surviving_rows(self) -> Any:
        """Where each row was before, if the index still tells."""
        if self._same_rows or not self._pandas:
            return None
        before, after = self._before.index, self._after.index
        renumbered = after.equals(sys.modules["pandas"].RangeIndex(len(after)))
        if renumbered or not before.is_unique or before.nlevels != after.nlevels:
            return None
        positions = before.get_indexer(after)
        return positions if (positions >= 0).all() else None

    def _gained(self, key: Any, rows: Any) -> int:
        """Values that became null; failing that, minus the nulls that were filled."""
        then, now = self._missing(self._old[key]), self._missing(self._new[key])
        if rows is not None:
            then = then[rows]
        if (self._same_rows and self._pandas) or rows is not None:
            return int((now & ~then).sum()) or -int((then & ~now).sum())
        return int(now.sum()) - int(then.sum())
