"""The small table of changed, removed and added rows that a card unfolds to."""

from typing import Literal

import numpy

from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.describe.changes.layout import Key
from jupyter_agent.kernel.describe.changes.pairing import NONE
from jupyter_agent.kernel.describe.changes.phrases import LONGEST_TEXT, cell_text, change_texts
from jupyter_agent.kernel.describe.changes.tables import TableChange
from jupyter_agent.kernel.describe.effect import ShownRow, ShownRows
from jupyter_agent.kernel.objects.adapters.contract import Positions

MOST_ROWS = 5  # of each kind
MOST_COLUMNS = 8


def shown_rows(change: TableChange) -> ShownRows | None:
    layout, pairing = change.layout, change.pairing
    everything = list(layout.new | layout.old)
    # The first column usually says which row it is.
    chosen = dict.fromkeys([*everything[:1], *change.changed, *layout.added, *everything])
    wanted = set(list(chosen)[:MOST_COLUMNS])
    keys = [key for key in everything if key in wanted]
    rows = _changed(change, keys)
    rows += _one_sided(change, keys, "removed", pairing.removed[:MOST_ROWS])
    rows += _one_sided(change, keys, "added", pairing.added[:MOST_ROWS])
    if not rows:
        return None
    kinds = [row.change for row in rows]
    totals = {"removed": len(pairing.removed), "added": len(pairing.added)}
    parts = [
        f"{kinds.count(kind)} of {counted(totals[kind], f'{kind} row')}"
        if kind in totals and not pairing.sampled
        else f"examples of {kind} rows"
        for kind in dict.fromkeys(kinds)
    ]
    if len(keys) < len(everything):
        parts.append(f"{len(keys)} of {len(everything):,} columns")
    columns = tuple(one_line(str(label), LONGEST_TEXT) for label, _ in keys)
    return ShownRows(columns, tuple(rows), f"Showing {', '.join(parts)}.")


def _labels(change: TableChange, table: object, rows: Positions) -> list[str]:
    labels = change.layout.adapter.row_labels(table)
    if labels is None:
        return [str(row) for row in rows]
    return [cell_text(label, change.name, *labels.names) for label in change.cells(labels, rows)]


def _changed(change: TableChange, keys: list[Key]) -> list[ShownRow]:
    layout = change.layout
    examples = [change.changed[key].examples for key in keys if key in change.changed]
    # Each column's first change, then each one's second, and so on.
    turns = (int(each[n]) for n in range(MOST_ROWS) for each in examples if n < len(each))
    places = numpy.array(sorted(list(dict.fromkeys(turns))[:MOST_ROWS]), NONE.dtype)
    if not len(places):
        return []
    old, new = change.rows_of(places)
    columns = [_changed_cells(change, key, old, new) for key in keys]
    return [
        ShownRow("changed", label, tuple(now for _, now in row), tuple(was for was, _ in row))
        for label, *row in zip(_labels(change, layout.after, new), *columns, strict=True)
    ]


def _changed_cells(
    change: TableChange, key: Key, old: Positions, new: Positions
) -> list[tuple[str | None, str]]:
    layout, labels = change.layout, (key[0], change.name)
    if key not in layout.new:
        return [(cell_text(value, *labels), "") for value in change.cells(layout.old[key], old)]
    now = change.cells(layout.new[key], new)
    if key not in change.changed:
        return [(None, cell_text(value, *labels)) for value in now]
    adapter = layout.adapter
    unequal = adapter.unequal(
        adapter.take(layout.old[key], old), adapter.take(layout.new[key], new)
    )
    pairs = zip(change.cells(layout.old[key], old), now, strict=True)
    texts = [change_texts(*pair, *labels) for pair in pairs]
    return [
        (was if unequal is None or unequal[row] else None, text)
        for row, (was, text) in enumerate(texts)
    ]


def _one_sided(
    change: TableChange, keys: list[Key], kind: Literal["removed", "added"], rows: Positions
) -> list[ShownRow]:
    if not len(rows):
        return []
    layout = change.layout
    table, held = (layout.before, layout.old) if kind == "removed" else (layout.after, layout.new)
    columns = [
        [cell_text(value, key[0], change.name) for value in change.cells(held[key], rows)]
        if key in held
        else [""] * len(rows)
        for key in keys
    ]
    return [
        ShownRow(kind, label, tuple(cells), (None,) * len(keys))
        for label, *cells in zip(_labels(change, table, rows), *columns, strict=True)
    ]
