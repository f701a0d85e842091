"""How a table differs from what it was, in phrases for a receipt."""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.objects.frame_columns import (
    column_values,
    is_array,
    is_pandas,
    same_polars_column,
    same_values,
)

MOST_LABELS = 5
LONGEST_TEXT = 40
JOIN = re.compile(r"\b(?:merge|join)\(")
COERCION = re.compile(r"""['"]coerce['"]|strict\s*=\s*False""")
Key = tuple[object, int]  # a column's label, and which of that label it is


@frozen
class Phrase:
    full: str
    schema: str  # with no value and no label, since a label may have been made from values
    warns: bool = False


def valueless(text: str) -> Phrase:
    return Phrase(text, text)


def dtype_name(dtype: Any) -> str:
    """Its name, without the categories or fields that some types list."""
    return re.split(r"[(<]", str(getattr(dtype, "name", dtype)))[0]


def join_flag(before: int, after: int) -> Iterator[Phrase]:
    if after > before > 0:
        text = f"the join multiplied rows ({before:,} → {after:,}): are its keys unique?"
        yield Phrase(text, text, warns=True)


def _labels(keys: Sequence[Key]) -> str:
    names = [one_line(str(label), LONGEST_TEXT) for label, _ in keys[:MOST_LABELS]]
    rest = len(keys) - MOST_LABELS
    return ", ".join(names) + (f" and {rest:,} more" if rest > 0 else "")


def _letters(key: Key) -> tuple[str, int]:
    label = str(key[0])
    return re.sub(r"[\W_]", "", label.casefold()) or label, key[1]


class TableDiff:
    """Two pandas or two polars tables. A series is a table of one column."""

    def __init__(self, before: Any, after: Any, python: str) -> None:
        self._before, self._after, self._python = before, after, python
        self._pandas = is_pandas(after)
        self._old, self._new = self._columns(before), self._columns(after)
        self._same_rows = len(before) == len(after) and (
            not self._pandas or before.index.equals(after.index)
        )

    def _columns(self, table: Any) -> dict[Key, Any]:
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

    def phrases(self) -> Iterator[Phrase]:
        renamed = self._renamed()
        self._old = {renamed.get(key, key): values for key, values in self._old.items()}
        old, new, rows = self._old, self._new, len(self._after)
        if rows != len(self._before):
            yield valueless(f"{len(self._before):,} → {counted(rows, 'row')}")
        elif not self._same_rows:
            yield valueless("rows reordered or relabelled")
        if renamed:
            text = f"renamed {counted(len(renamed), 'column')}"
            pairs = [f"{_labels([was])} → {_labels([now])}" for was, now in renamed.items()]
            yield Phrase(f"{text} ({', '.join(pairs[:3])}{', …' * (len(pairs) > 3)})", text)
        added, gone = [k for k in new if k not in old], [k for k in old if k not in new]
        for sign, keys in (("+", added), ("−", gone)):
            if keys:
                yield Phrase(f"{sign} {_labels(keys)}", f"{sign} {counted(len(keys), 'column')}")
        kept = [key for key in new if key in old]
        retyped = [key for key in kept if dtype_name(old[key].dtype) != dtype_name(new[key].dtype)]
        for key in retyped[:MOST_LABELS]:
            change = f"{dtype_name(old[key].dtype)} → {dtype_name(new[key].dtype)}"
            yield Phrase(f"{_labels([key])} {change}", f"a column {change}")
        if len(retyped) > MOST_LABELS:
            yield valueless(f"{counted(len(retyped) - MOST_LABELS, 'more column')} retyped")
        others = [key for key in kept if dtype_name(old[key].dtype) == dtype_name(new[key].dtype)]
        if self._same_rows:
            others = [key for key in others if not self._same(old[key], new[key])]
            if others:
                count = counted(len(others), "column")
                yield Phrase(f"values changed in {_labels(others)}", f"values changed in {count}")
        elif rows <= len(self._before):  # a filter or a sort makes no nulls by itself
            others = [key for key in others if str(key[0]) in self._python]
        yield from self._nulls(retyped, others, added)
        if JOIN.search(self._python) and (added or "merge(" in self._python):
            yield from join_flag(len(self._before), rows)

    def _renamed(self) -> dict[Key, Key]:
        """Columns whose label was only respelt, or that kept their place and their values."""
        old, new = self._old, self._new
        respelt = {_letters(key): key for key in new if key not in old}
        found = {
            key: respelt.pop(_letters(key))
            for key in old
            if key not in new and _letters(key) in respelt
        }
        taken = {*old, *found.values()}
        for was, now in zip(old, new, strict=False) if self._same_rows else ():
            if (
                was not in new
                and was not in found
                and now not in taken
                and self._same(old[was], new[now])
            ):
                found[was] = now
        return found

    def _same(self, one: Any, other: Any) -> bool:
        if not self._pandas:
            return same_polars_column(one, other)
        if is_array(one) and one.dtype.kind == "O" and not same_values(one, other):
            series = sys.modules["pandas"].Series
            return bool(series(one, dtype=object).equals(series(other, dtype=object)))
        return same_values(one, other)

    def _nulls(self, retyped: list[Any], others: list[Any], added: list[Any]) -> Iterator[Phrase]:
        rows = self._surviving_rows() if retyped or others else None
        gained = {key: self._gained(key, rows) for key in retyped + others}
        if total := sum(count for count in gained.values() if count > 0):
            yield valueless(counted(total, "new null"))
        if self._same_rows and (filled := -sum(count for count in gained.values() if count < 0)):
            yield valueless(f"{counted(filled, 'null')} filled")
        if empty := sum(int(self._missing(self._new[key]).sum()) for key in added):
            yield valueless(f"{counted(empty, 'null')} in the new column{'s' * (len(added) > 1)}")
        coerces = COERCION.search(self._python)
        coerced = [
            key
            for key in (gained if coerces else retyped)
            # Whole numbers turn into floats to make room for a null; that is no coercion.
            if gained[key] > 0 and (coerces or not re.match("(?i)u?int|bool", self._was(key)))
        ]
        if coerced:
            text = f"{counted(sum(gained[key] for key in coerced), 'value')} coerced to null"
            yield Phrase(f"{text} in {_labels(coerced)}", text, warns=True)

    def _was(self, key: Any) -> str:
        return dtype_name(self._old[key].dtype)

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
