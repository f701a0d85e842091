"""How the values of one column changed, in the rows that could be paired."""

import re
import time
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy

from jupyter_agent.core.loading import frozen
from jupyter_agent.kernel.describe.changes.allowance import ALWAYS_WHOLE, SAMPLE_ROWS, Allowance
from jupyter_agent.kernel.describe.changes.examples import varied_rows
from jupyter_agent.kernel.describe.changes.pairing import NONE, Pairing
from jupyter_agent.kernel.objects.adapters.contract import Adapter, Column, Flags, Positions
from jupyter_agent.kernel.objects.adapters.numpy.arrays import sample_positions

FLOATS = re.compile(r"float|double", re.I)
LONG = 1e13  # below this, a float keeps every cent


@frozen
class ColumnChange:
    compared: int  # rows
    sampled: bool
    changed: int | None  # None where the types allow only the nulls to be compared
    new_nulls: int = 0
    filled: int = 0
    examples: Positions = None  # places in the pairing, as are the next
    nulled: Positions = None
    new_nans: int = 0  # where the library tells them from nulls


def compare_column(
    adapter: Adapter, old: Column, new: Column, pairing: Pairing, allowance: Allowance
) -> ColumnChange:
    in_place = pairing.new is None
    rows = len(new if in_place else pairing.new)
    if not rows or (in_place and adapter.shares_memory(old, new)):
        return ColumnChange(rows, pairing.sampled, 0, examples=NONE, nulled=NONE)
    if rows > ALWAYS_WHOLE:
        places, began = sample_positions(rows, SAMPLE_ROWS), time.process_time()
        if in_place:
            few = [adapter.sample(column, SAMPLE_ROWS) for column in (old, new)]
            began = time.process_time()  # the whole column would need no copy
        else:
            few = [adapter.take(old, pairing.old[places]), adapter.take(new, pairing.new[places])]
        found = _compare(adapter, few[0], few[1], places, sampled=True)
        if not allowance.covers(rows, time.process_time() - began):
            return found
    if not in_place:
        old, new = adapter.take(old, pairing.old), adapter.take(new, pairing.new)
    return _compare(adapter, old, new, None, pairing.sampled)


def _compare(
    adapter: Adapter, old: Column, new: Column, places: Positions, sampled: bool
) -> ColumnChange:
    def some(flags: Flags) -> Any:
        found = varied_rows(adapter, flags, old, new)
        return found if places is None else places[found]

    unequal = adapter.unequal(old, new)
    if unequal is not None and not unequal.all():
        unequal = _with_lost_digits(adapter, old, new, unequal)
    changed = None if unequal is None else int(numpy.count_nonzero(unequal))
    if changed == 0:
        return ColumnChange(len(new), sampled, 0, examples=NONE, nulled=NONE)
    was_null, is_null = adapter.nulls(old), adapter.nulls(new)
    nulled = is_null > was_null
    counts = (int(numpy.count_nonzero(flags)) for flags in (nulled, was_null > is_null))
    examples = some(~(was_null | is_null) if unequal is None else unequal)
    nans = 0
    if unequal is not None and adapter.nan_count(new):
        nans = adapter.nan_count(adapter.take(new, unequal.nonzero()[0]))
    return ColumnChange(
        len(new), sampled, changed, next(counts), next(counts), examples, some(nulled), nans
    )


def _with_lost_digits(adapter: Adapter, old: Column, new: Column, unequal: Flags) -> Flags:
    """A library compares a float with a long id by making a float of that too, which rounds it."""
    is_float = [bool(FLOATS.match(adapter.type_name(column))) for column in (old, new)]
    if is_float[0] == is_float[1]:
        return unequal
    floats, exact = (old, new) if is_float[0] else (new, old)
    rows = (~(unequal | adapter.nulls(floats))).nonzero()[0]
    numbers = numpy.asarray(adapter.take(floats, rows) if len(rows) < len(new) else floats, float)
    if not (is_long := numpy.isfinite(numbers) & (abs(numbers) >= LONG)).any():
        return unequal
    rows, found = rows[is_long], unequal.copy()
    values = adapter.values(adapter.take(exact, rows))
    found[rows] = list(map(_differs, values, numbers[is_long].tolist()))
    return found


def _differs(value: object, number: float) -> bool:
    try:
        exact = Decimal(str(value))
    except InvalidOperation:
        return False
    is_whole = exact.as_tuple().exponent == 0
    return exact != Decimal(number) and (is_whole or exact != Decimal(repr(number)))
