"""How a table's columns, types, index and attributes changed. No value is compared here."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.describe.changes.phrases import (
    MOST_LABELS,
    Phrase,
    cell_text,
    label_list,
    valueless,
    with_examples,
)
from jupyter_agent.kernel.describe.literals import literal
from jupyter_agent.kernel.objects.adapters.contract import Column
from jupyter_agent.kernel.objects.kinds import EAGER_COLUMNS, kind_of
from jupyter_agent.kernel.objects.tables import adapter_of

Key = tuple[object, int]  # a column's label, and which of that label it is
GLANCE = 200  # rows by which a column is known under a new name


class _Unnamed(str):
    """Equal to a column called "values", but not the same object."""


UNNAMED = _Unnamed("values")


def names(keys: list[Key]) -> str:
    return label_list([label for label, _ in keys])


def within(keys: list[Key]) -> str:
    """Ends a phrase with its columns. An unnamed series has none to name."""
    return "" if keys[0][0] is UNNAMED else f" in {names(keys)}"


def _letters(key: Key) -> tuple[str, int]:
    label = str(key[0])
    return re.sub(r"[\W_]", "", label.casefold()) or label, key[1]


class Layout:
    """Two tables of one library. `old` and `new` hold their columns, both by their new labels."""

    def __init__(self, before: Any, after: Any) -> None:
        self.before, self.after, self.adapter = before, after, adapter_of(after)
        self.old, self.new = self._columns(before), self._columns(after)
        self._renamed = self._find_renamed()
        self.old = {self._renamed.get(key, key): column for key, column in self.old.items()}
        self.kept = [key for key in self.new if key in self.old]
        self.added = [key for key in self.new if key not in self.old]
        types = {key: (self.old_type(key), self.new_type(key)) for key in self.kept}
        self.retyped = {key: pair for key, pair in types.items() if pair[0] != pair[1]}

    def old_type(self, key: Key) -> str:
        return self.adapter.type_name(self.old[key])

    def new_type(self, key: Key) -> str:
        return self.adapter.type_name(self.new[key])

    def _columns(self, table: Any) -> dict[Key, Column]:
        columns = self.adapter.columns(table, sys.maxsize)
        if kind_of(table) in EAGER_COLUMNS:  # it stays the same column under any name
            name = self.adapter.read_table(self.after, 1).names[0]
            return {(UNNAMED if name in (None, "") else name, 0): columns[0]}
        seen: dict[object, int] = {}
        found = {}
        labels = self.adapter.read_table(table, sys.maxsize).names
        for label, column in zip(labels, columns, strict=True):
            seen[label] = seen.get(label, -1) + 1
            found[label, seen[label]] = column
        return found

    def _find_renamed(self) -> dict[Key, Key]:
        """Columns that kept their values and their place or spelling, then any only respelt."""
        old, new = self.old, self.new
        spellings = {_letters(key): key for key in new if key not in old}
        respelt = [(key, spellings[_letters(key)]) for key in old if _letters(key) in spellings]
        found: dict[Key, Key] = {}
        taken = set(old)
        in_place = zip(old, new, strict=False)
        for pairs, by_values in ((respelt, True), (in_place, True), (respelt, False)):
            for was, now in pairs:
                is_open = was not in new and was not in found and now not in taken
                if is_open and (not by_values or self._looks_same(old[was], new[now])):
                    found[was] = now
                    taken.add(now)
        return {key: found[key] for key in old if key in found}

    def _looks_same(self, one: Column, other: Column) -> bool:
        adapter = self.adapter
        if len(one) != len(other) or adapter.type_name(one) != adapter.type_name(other):
            return False
        if adapter.shares_memory(one, other):
            return True
        these, those = (adapter.values(adapter.sample(each, GLANCE)) for each in (one, other))
        return list(map(cell_text, these)) == list(map(cell_text, those))

    def phrases(self) -> Iterator[Phrase]:
        if renamed := self._renamed:
            text = f"renamed {counted(len(renamed), 'column')}"
            first = list(renamed.items())[:4]
            pairs = [f"{names([was])} → {names([now])}" for was, now in first]
            yield Phrase(with_examples(text, pairs, 3), text)
        gone = [key for key in self.old if key not in self.new]
        for sign, keys in (("+", self.added), ("−", gone)):
            if keys:
                yield Phrase(f"{sign} {names(keys)}", f"{sign} {counted(len(keys), 'column')}")
        if self.kept != [key for key in self.old if key in self.new]:
            yield valueless("columns reordered")
        for key, (was, now) in list(self.retyped.items())[:MOST_LABELS]:
            yield Phrase(f"{names([key])} {was} → {now}", f"a column {was} → {now}")
        if (more := len(self.retyped) - MOST_LABELS) > 0:
            yield valueless(f"{counted(more, 'more column')} retyped")
        traits = list(self._column_traits())
        yield from traits[:MOST_LABELS]
        if (more := len(traits) - MOST_LABELS) > 0:
            yield valueless(f"{counted(more, 'more change')} to the types of columns")
        yield from _changed_traits(*map(self.adapter.traits, (self.before, self.after)))

    def _column_traits(self) -> Iterator[Phrase]:
        for key in self.kept:
            if key not in self.retyped:
                old, new = (self.adapter.column_traits(side[key]) for side in (self.old, self.new))
                for phrase in _changed_traits(old, new, key[0]):
                    yield Phrase(f"{names([key])} {phrase.full}", f"a column's {phrase.schema}")


def _changed_traits(
    old: dict[str, object], new: dict[str, object], label: object = None
) -> Iterator[Phrase]:
    for name in old | new:
        was, now = old.get(name), new.get(name)
        if was is now or _is_equal(was, now):
            continue
        if name.endswith("categories"):
            if was is not None and now is not None:
                yield _categories(name, was, now, label)
        else:
            texts = [
                one_line(str(each), 60) if "type" in name else literal(each, 40, 3)
                for each in (was, now)
            ]
            change = "changed" if texts[0] == texts[1] else " → ".join(texts)
            yield Phrase(f"{name} {change}", f"{name} changed")


def _is_equal(one: Any, other: Any) -> bool:
    try:
        return bool(one.equals(other) if kind_of(one) in EAGER_COLUMNS else one == other)
    except (TypeError, ValueError):  # attrs may hold arrays, which answer with an array
        import pickle

        return pickle.dumps(one) == pickle.dumps(other)


def _categories(name: str, old: Any, new: Any, label: object) -> Phrase:
    was, now = set(old), set(new)
    if was == now:
        order = [cell_text(each, label) for each in new[: MOST_LABELS + 1]]
        return Phrase(with_examples(f"{name} reordered", order, MOST_LABELS), f"{name} reordered")
    text = f"{name} {len(old):,} → {len(new):,}"
    signed = [("+", each) for each in new if each not in was][:3]
    signed += [("−", each) for each in old if each not in now][:3]
    examples = [f"{sign} {cell_text(each, label)}" for sign, each in signed]
    return Phrase(with_examples(text, examples, 4), text)
