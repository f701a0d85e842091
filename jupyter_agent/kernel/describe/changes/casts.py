"""Warnings of what a change of a column's type has destroyed."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import TYPE_CHECKING

from jupyter_agent.core.text import counted
from jupyter_agent.kernel.describe.changes.allowance import Allowance
from jupyter_agent.kernel.describe.changes.layout import Key, within
from jupyter_agent.kernel.describe.changes.overflow import Loss, lost_rows, overflows, zeroed
from jupyter_agent.kernel.describe.changes.phrases import (
    Phrase,
    cell_text,
    change_texts,
    with_examples,
)
from jupyter_agent.kernel.objects.adapters.contract import Column, Positions
from jupyter_agent.kernel.objects.adapters.numpy.arrays import sample_positions

if TYPE_CHECKING:
    from jupyter_agent.kernel.describe.changes.tables import TableChange

NUMBERS = re.compile(r"u?int|float|double|decimal", re.I)
NARROW = re.compile(r"uint|(?:int|float)(?:8|16|32)", re.I)
TEXT = re.compile(r"(?:large_)?str|object|categor", re.I)
PADDED_CODE = re.compile(r"0+(\d+)")
PART_OF_TIME = re.compile(
    r"year|month|week|day|hour|minute|second|(?<![a-z])(?:yy|mm|dd|hh|ss|yr|mon?|wk|hr|min|sec)\b",
    re.I,
)
CODES_READ = 5_000  # rows
BOOLEANS = re.compile(r"bool", re.I)
MEANS_NO = frozenset({"no", "n", "false", "f", "0"})
DATES = re.compile(r"date|timestamp", re.I)
YEAR_FIRST = re.compile(r"\s*(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
MOST_PAIRS = 200  # of a new column and an old one that it may be a cast of


class Casts:
    def __init__(self, change: "TableChange", python: str, allowance: Allowance) -> None:
        self._change, self._python, self._allowance = change, python, allowance
        self._adapter = change.layout.adapter

    def phrases(self) -> Iterator[Phrase]:
        for cast in self._casts():
            yield from self._of_numbers("overflowed", overflows, *cast)
            yield from self._of_numbers("cut to 0 by", zeroed, *cast)
        yield from self._of_texts("leading zeros lost", NUMBERS, _lost_zeros)
        yield from self._of_texts("text that means no became True", BOOLEANS, _became_true)
        yield from self._of_texts("day and month swapped", DATES, _is_swapped)

    def _of_numbers(
        self, verb: str, find: Loss, source: Key, key: Key, old: Column, new: Column
    ) -> Iterator[Phrase]:
        def work(most: int) -> tuple[list[Column], Positions]:
            pair = [self._adapter.sample(column, most) for column in (old, new)]
            return pair, lost_rows(self._adapter, find, *pair)

        (pair, rows), sampled = self._allowance.measure(len(new), work)
        if len(rows):
            cells = zip(*(self._change.cells(column, rows[:3]) for column in pair), strict=True)
            texts = (change_texts(*each, source[0], key[0], self._change.name) for each in cells)
            is_partial = (
                sampled or self._change.pairing.sampled or len(self._change.pairing.unsure_new)
            )
            values = "at least " * bool(is_partial) + counted(len(rows), "value")
            text = f"{values} {verb} {self._change.layout.new_type(key)}"
            full = with_examples(text + within([key]), [*map(" → ".join, texts)], 2)
            yield Phrase(full, text, True)

    def _casts(self) -> Iterator[tuple[Key, Key, Column, Column]]:
        """Each column of numbers that may be a cast of another, after that one, row for row."""
        layout, pairing, take = self._change.layout, self._change.pairing, self._adapter.take
        for key, (was, now) in layout.retyped.items():
            if key in self._change.changed and NUMBERS.match(was) and NUMBERS.match(now):
                old, new = layout.old[key], layout.new[key]
                if pairing.new is not None:
                    old, new = take(old, pairing.old), take(new, pairing.new)
                yield key, key, old, new
        narrow = [key for key in layout.added if NARROW.match(layout.new_type(key))]
        named = [key for key in layout.kept if narrow and str(key[0]) in self._python]
        for key, source in islice(product(narrow, named), MOST_PAIRS):
            if NUMBERS.match(layout.new_type(source)):
                yield source, key, layout.new[source], layout.new[key]

    def _of_texts(
        self, warning: str, new_type: re.Pattern[str], is_harmed: Callable[[str, object, str], bool]
    ) -> Iterator[Phrase]:
        change, found = self._change, {}
        layout = change.layout
        paired = len(layout.after if change.pairing.new is None else change.pairing.new)
        for key, (was, now) in layout.retyped.items():
            if key in change.columns and new_type.match(now) and TEXT.match(was):
                old, new = change.rows_of(sample_positions(paired, CODES_READ))
                cells = change.cells(layout.old[key], old), change.cells(layout.new[key], new)
                for text, value in zip(*cells, strict=True):
                    if isinstance(text, str) and is_harmed(text, value, str(key[0])):
                        found[key] = cell_text(text, key[0], change.name)
                        break
        if found:
            full = with_examples(warning + within(list(found)), [*found.values()], 2)
            yield Phrase(full, f"{warning} in {counted(len(found), 'column')}", True)


def _lost_zeros(text: str, number: object, column: str) -> bool:
    """Text is compared with numbers by its value, so '07420' → 7420 counts as no change."""
    if len(text) == 2 and PART_OF_TIME.search(column):
        return False  # a month's '01' is no code, though a route's is
    code = PADDED_CODE.fullmatch(text)
    return code is not None and str(number).removesuffix(".0") == code[1]


def _became_true(text: str, value: object, _column: str) -> bool:
    """`astype(bool)` makes True of any text but the empty one."""
    return text.strip().lower() in MEANS_NO and str(value) == "True"


def _is_swapped(text: str, date: object, _column: str) -> bool:
    """With `dayfirst`, pandas reads 2024-03-04 as the third of April."""
    if not ((was := YEAR_FIRST.match(text)) and (now := YEAR_FIRST.match(str(date)))):
        return False
    year, month, day = map(int, was.groups())
    return month != day and [*map(int, now.groups())] == [year, day, month]
