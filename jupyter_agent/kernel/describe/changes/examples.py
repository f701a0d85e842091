"""The rows to quote from, so that a list of examples with no "…" has every kind of value."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy

from jupyter_agent.kernel.describe.changes.allowance import ALWAYS_WHOLE
from jupyter_agent.kernel.describe.changes.matching import scrambled
from jupyter_agent.kernel.objects.adapters.contract import Adapter, Column, Flags, Positions

EXAMPLE_ROWS = 60
ENOUGH_KINDS = 12  # more than any phrase shows
STRETCH = 100_000  # rows searched at a time for the first examples


def _first(flags: Flags, most: int) -> Positions:
    """Where the first few are set, without listing millions."""
    found = numpy.zeros(0, "int64")
    for start in range(0, len(flags), STRETCH):
        found = numpy.concatenate([found, start + flags[start : start + STRETCH].nonzero()[0]])
        if len(found) >= most:
            break
    return found[:most]


def varied(flags: Flags, codes: Callable[[Positions], Iterable[Any]]) -> Positions:
    """The first flagged rows, and one of each other kind. `codes` tell the kinds apart."""

    def one_of_each(rows: Positions) -> Positions:
        kinds = [scrambled(each, salt) for salt, each in enumerate(codes(rows), 1)]
        places = numpy.unique(sum(kinds), return_index=True)[1] if kinds else [0]
        return rows[numpy.sort(places)[:EXAMPLE_ROWS]]

    start = _first(flags, EXAMPLE_ROWS)
    if len(start) < EXAMPLE_ROWS or len(one_of_each(start)) >= ENOUGH_KINDS:
        return start
    rows = flags.nonzero()[0]  # sorted data repeats one value for a long time
    return numpy.union1d(start, one_of_each(rows[:: -(-len(rows) // ALWAYS_WHOLE)]))


def varied_rows(adapter: Adapter, flags: Flags, *columns: Column) -> Positions:
    def codes(rows: Positions) -> Iterable[Any]:
        pairs = (adapter.codes(adapter.take(c, rows), adapter.take(c, rows[:1])) for c in columns)
        return [pair[0] for pair in pairs if pair]

    return varied(flags, codes)
