"""How a table differs from what it was: phrases for a receipt, and details for a card."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from jupyter_agent.core.text import counted
from jupyter_agent.kernel.describe.changes.allowance import SAMPLE_ROWS, Allowance
from jupyter_agent.kernel.describe.changes.casts import Casts
from jupyter_agent.kernel.describe.changes.columns import ColumnChange, compare_column
from jupyter_agent.kernel.describe.changes.examples import varied_rows
from jupyter_agent.kernel.describe.changes.layout import Key, Layout, names, within
from jupyter_agent.kernel.describe.changes.mapped import Mapped, filled_by_group, mapped_columns
from jupyter_agent.kernel.describe.changes.matching import is_in_order
from jupyter_agent.kernel.describe.changes.pairing import MOVES, Rows, is_row_numbers
from jupyter_agent.kernel.describe.changes.phrases import (
    COERCION,
    Phrase,
    cell_text,
    change_texts,
    valueless,
    with_examples,
    with_nans,
)
from jupyter_agent.kernel.objects.adapters.contract import Column, Positions
from jupyter_agent.kernel.objects.kinds import EAGER_COLUMNS, kind_of
from jupyter_agent.kernel.objects.mutability import is_atom

MOST_COMPARED = 200  # columns that were rewritten
MOST_PHRASES = 4  # changed columns with a phrase of their own; each has a line in the details
MOST_DETAILS = 40
CONVERTED = "values converted but not compared"
GUESSED = "no index or key says which row is which, so rows may be mismatched"
UNGROUPED = "is the .groupby() key null in some rows?"
WHOLE_NUMBERS = re.compile(r"u?int|bool", re.I)


class TableChange:
    """Two tables of one library. A series is a table of one column."""

    def __init__(
        self, name: str, before: Any, after: Any, python: str, allowance: Allowance
    ) -> None:
        self.name, self._python, self._allowance = name, python, allowance
        self.layout = layout = Layout(before, after)
        self._adapter, old, new = layout.adapter, layout.old, layout.new
        pairs = [(old[key], new[key]) for key in layout.kept[:MOST_COMPARED]]
        self.pairing = pairing = Rows(before, after, pairs, python).pair(allowance)
        rewritten = [
            key
            for key in layout.kept
            if pairing.new is not None or not self._adapter.shares_memory(old[key], new[key])
        ]
        self._skipped = rewritten[MOST_COMPARED:]
        self.columns = {
            key: compare_column(self._adapter, old[key], new[key], pairing, allowance)
            for key in rewritten[:MOST_COMPARED]
        }
        self.changed = {key: change for key, change in self.columns.items() if change.changed}

    def phrases(self) -> Iterator[Phrase]:
        yield from self._rows()
        yield from self.layout.phrases()
        for key, change in list(self.changed.items())[:MOST_PHRASES]:
            yield Phrase(self._values(key, change, 2), self._count(change, " in a column"))
        if rest := list(self.changed)[MOST_PHRASES:]:
            more = counted(len(rest), "more column")
            yield Phrase(f"values changed in {names(rest)}", f"values changed in {more}")
        yield from self._nulls()
        yield from self._unmapped()
        yield from self._ungrouped()
        yield from Casts(self, self._python, self._allowance).phrases()
        yield from self._limits()

    def details(self) -> Iterator[str]:
        lines = [
            self._values(key, change, 5) + self._null_counts(change)
            for key, change in self.columns.items()
            if change.changed or (change.changed is None and key in self.layout.retyped)
        ]
        yield from (line[0].upper() + line[1:] + "." for line in lines[:MOST_DETAILS])
        if len(lines) > MOST_DETAILS:
            yield f"{counted(len(lines) - MOST_DETAILS, 'more column')} changed."
        if self.pairing.by == "values" and self.layout.kept:
            yield "Rows were paired by their values, since no index says which row is which."

    def has_mutable_cells(self) -> bool:
        """Both tables hold the same such objects, so a change inside one does not show."""
        adapter = self._adapter
        boxed = filter(adapter.holds_objects, self.layout.new.values())
        cells = (adapter.values(adapter.sample(column, SAMPLE_ROWS)) for column in boxed)
        return not all(is_atom(kind) for each in cells for kind in set(map(type, each)))

    def rows_of(self, places: Positions) -> tuple[Positions, Positions]:
        """The old and new rows at these places in the pairing."""
        old, new = self.pairing.old, self.pairing.new
        return (places, places) if new is None else (old[places], new[places])

    def cells(self, column: Column, rows: Positions) -> list[object]:
        taken = self._adapter.take(column, rows)
        values = self._adapter.values(taken)
        return with_nans(values) if self._adapter.nan_count(taken) else values

    def _rows(self) -> Iterator[Phrase]:
        pairing, (was, now) = self.pairing, map(len, (self.layout.before, self.layout.after))
        removed, added = len(pairing.removed), len(pairing.added)
        sizes = f"{was:,} → {counted(now, 'row')}"
        if removed and added and pairing.sampled:
            yield valueless(f"{sizes} (some removed, some added)")
        elif removed and added:
            least = "at least " * bool(len(pairing.unsure_new))
            yield valueless(f"{sizes} ({least}{removed:,} removed, {added:,} added)")
        elif was != now:
            yield valueless(sizes)
        if self._is_reordered():
            is_likely = pairing.is_sure or MOVES.search(self._python)
            yield valueless("rows reordered" if is_likely else "rows may have moved")
        if self._is_relabelled:
            is_reset = is_row_numbers(self._adapter.row_labels(self.layout.after))
            yield valueless("index reset" if is_reset else "rows relabelled")

    def _is_reordered(self) -> bool:
        return self.pairing.old is not None and not is_in_order(self.pairing.old)

    @cached_property
    def _is_relabelled(self) -> bool:
        pairing = self.pairing
        old, new = map(self._adapter.row_labels, (self.layout.before, self.layout.after))
        if old is None or pairing.by == "index":
            return False
        if pairing.new is None:
            return not old.equals(new)
        return bool(len(pairing.new)) and not old.take(pairing.old).equals(new.take(pairing.new))

    def _count(self, change: ColumnChange, where: str) -> str:
        if change.sampled:
            return f"{change.changed:,} of {change.compared:,} sampled values changed{where}"
        least = "at least " * bool(len(self.pairing.unsure_new))
        return f"{least}{counted(change.changed or 0, 'value')} changed{where}"

    def _examples(self, key: Key) -> list[str]:
        old, new = self.rows_of(self.columns[key].examples)
        cells = self.cells(self.layout.old[key], old), self.cells(self.layout.new[key], new)
        texts = (change_texts(*pair, key[0], self.name) for pair in zip(*cells, strict=True))
        return list(dict.fromkeys(f"{was} → {now}" for was, now in texts if was != now))

    def _values(self, key: Key, change: ColumnChange, most: int) -> str:
        where = within([key])
        text = CONVERTED + where if change.changed is None else self._count(change, where)
        return with_examples(text, self._examples(key), most)

    @staticmethod
    def _null_counts(change: ColumnChange) -> str:
        gained = f", {counted(change.new_nulls, 'new null')}" * bool(change.new_nulls)
        return gained + f", {counted(change.filled, 'null')} filled" * bool(change.filled)

    def _nulls(self) -> Iterator[Phrase]:
        gained = {key: c.new_nulls + self._unpaired_nulls(key) for key, c in self.columns.items()}
        gained = {key: count for key, count in gained.items() if count}
        filled = {key: change.filled for key, change in self.columns.items() if change.filled}
        if gained:
            yield valueless(self._total(gained, "new null"))
        if filled:
            yield valueless(f"{self._total(filled, 'null')} filled")
        if nans := {
            key: change.new_nans for key, change in self.columns.items() if change.new_nans
        }:
            yield valueless(self._total(nans, "new NaN"))
        yield from self._nulls_in_new_parts()
        coerces = COERCION.search(self._python)
        coerced = {
            key: count
            for key, change in self.columns.items()
            if key not in self._mapped
            if coerces or self._is_converted(key)
            # A row with no partner may have come with its null.
            if (count := gained.get(key, 0) if coerces else change.new_nulls)
        }
        if coerced:
            text = f"{self._total(coerced, 'value')} coerced to null"
            lost = list(dict.fromkeys(each for key in coerced for each in self._nulled(key)))
            yield Phrase(with_examples(text + within(list(coerced)), lost, 5), text, True)

    def _is_converted(self, key: Key) -> bool:
        """Whole numbers turn into floats to make room for a null; that does not count."""
        if key in self.layout.retyped:
            return not WHOLE_NUMBERS.match(self.layout.retyped[key][0])
        return self.layout.new_type(key) == "category" and "categories" in self._python

    @cached_property
    def _mapped(self) -> dict[Key, Mapped]:
        found = mapped_columns(self._python, self.name)
        is_series = kind_of(self.layout.after) in EAGER_COLUMNS
        labels = {key: None if is_series else key[0] for key in self.layout.new}
        return {key: found[label] for key, label in labels.items() if label in found}

    def _unmapped(self) -> Iterator[Phrase]:
        layout, adapter = self.layout, self._adapter
        for key, (labels, question) in self._mapped.items():
            sources = [(label, 0) for label in labels if (label, 0) in layout.new]
            if sources and sources[0] != key and sources[0] not in self.changed:
                source = layout.new[sources[0]]
                nulled = adapter.nulls(layout.new[key]) > adapter.nulls(source)
                count = counted(int(nulled.sum()), "value") * bool(nulled.any())
                cells = self.cells(source, varied_rows(adapter, nulled, source))
                lost = [cell_text(each, sources[0][0], key[0], self.name) for each in cells]
            elif key in self.changed and (nulls := self.changed[key].new_nulls):
                count, lost = self._total({key: nulls}, "value"), self._nulled(key)
            else:
                continue
            if count:
                text = f"{count} became null"
                full = with_examples(text + within([key]), list(dict.fromkeys(lost)), 5)
                yield Phrase(f"{full}: {question}", f"{text}: {question}", True)

    def _ungrouped(self) -> Iterator[Phrase]:
        """pandas leaves rows with a null key out of every group, and so blanks what they held."""
        filled = filled_by_group(self._python, self.name)
        for key, change in self.changed.items():
            if key[0] in filled and change.new_nulls and not COERCION.search(self._python):
                text = f"{self._total({key: change.new_nulls}, 'value')} became null"
                yield Phrase(f"{text}{within([key])}: {UNGROUPED}", f"{text}: {UNGROUPED}", True)

    def _total(self, counts: dict[Key, int], noun: str) -> str:
        is_partial = len(self.pairing.unsure_new) or any(self.columns[k].sampled for k in counts)
        return "at least " * bool(is_partial) + counted(sum(counts.values()), noun)

    def _nulled(self, key: Key) -> list[str]:
        rows, _ = self.rows_of(self.columns[key].nulled)
        return [cell_text(v, key[0], self.name) for v in self.cells(self.layout.old[key], rows)]

    def _unpaired_nulls(self, key: Key) -> int:
        """Rows that could not be paired have gained at least the difference of their counts."""
        pairing, adapter = self.pairing, self._adapter
        if pairing.sampled or not 0 < len(pairing.unsure_new) <= len(pairing.unsure_old):
            return 0
        was = self._null_count(adapter.take(self.layout.old[key], pairing.unsure_old))
        now = self._null_count(adapter.take(self.layout.new[key], pairing.unsure_new))
        return max(now - was, 0)

    def _null_count(self, column: Column) -> int:
        return self._adapter.null_count(column) - self._adapter.nan_count(column)

    def _nulls_in_new_parts(self) -> Iterator[Phrase]:
        """These replace no old value, so no column's comparison sees them."""
        adapter, layout, rows = self._adapter, self.layout, self.pairing.added

        def in_columns(most: int) -> list[Column]:
            return [adapter.sample(layout.new[key], most) for key in layout.added]

        def in_rows(most: int) -> Iterator[Column]:
            return (adapter.take(layout.new[key], rows[:most]) for key in layout.kept)

        if len(rows):
            is_partial = self.pairing.sampled or bool(len(self.pairing.unsure_new))
            place = f"the added row{'s' * (len(rows) > 1 or is_partial)}"
            yield from self._missing_in(place, len(rows), in_rows, is_partial)
        place = f"the new column{'s' * (len(layout.added) > 1)}"
        yield from self._missing_in(place, len(layout.after), in_columns)

    def _missing_in(
        self,
        place: str,
        rows: int,
        parts: Callable[[int], Iterable[Column]],
        is_partial: bool = False,
    ) -> Iterator[Phrase]:
        def count(most: int) -> Counter[str]:
            found = Counter[str]()
            for part in parts(most):
                found.update(null=self._null_count(part), NaN=self._adapter.nan_count(part))
            return +found

        counts, sampled = self._allowance.measure(rows, count)
        for noun, number in counts.items():
            text = f"{'at least ' * (sampled or is_partial)}{counted(number, noun)} in {place}"
            yield valueless(text + " (sampled)" * sampled)

    def _limits(self) -> Iterator[Phrase]:
        """What was not compared, or only in part."""
        pairing, columns = self.pairing, self.columns
        if unsure := len(pairing.unsure_new):
            rows = "rows" if pairing.sampled else counted(unsure, "row")
            yield valueless(f"values not compared in {rows} that could not be paired with old ones")
        came_and_went = len(pairing.removed) and len(pairing.added)
        is_moved = pairing.new is not None and (self._is_reordered() or self._is_relabelled)
        if not pairing.is_sure and (self.changed or came_and_went or is_moved):
            yield valueless(GUESSED)
        converted = [key for key, change in columns.items() if change.changed is None]
        if skipped := [k for k in converted if k not in self.layout.retyped] + self._skipped:
            text = "values not compared"
            yield Phrase(text + within(skipped), f"{text} in {counted(len(skipped), 'column')}")
        if converted := [key for key in converted if key in self.layout.retyped]:
            text = with_examples(CONVERTED + within(converted), self._examples(converted[0]), 1)
            yield Phrase(text, f"{CONVERTED} in {counted(len(converted), 'column')}")
        quiet = [c.compared for c in columns.values() if c.sampled and c.changed == 0]
        if fewest := min(quiet, default=0):
            other = " other" * bool(self.changed)
            yield valueless(f"no{other} value changed in a sample of {fewest:,} rows")
