"""Numbers that a cast to a smaller type has wrapped round, made infinite or cut to zero."""

from collections.abc import Callable
from typing import Any

import numpy

from jupyter_agent.kernel.describe.changes.pairing import NONE
from jupyter_agent.kernel.objects.adapters.contract import Adapter, Column, Positions

Loss = Callable[[Any, Any], Positions]


def overflows(old: Any, new: Any) -> Positions:
    """The places that did not fit, if the new array is just a cast of the old one."""
    if old.dtype == new.dtype or not {old.dtype.kind, new.dtype.kind} <= {*"iuf"}:
        return NONE
    with numpy.errstate(all="ignore"):
        if new.dtype.kind == "f":
            lost = numpy.isinf(new) & ~numpy.isinf(old)
        else:
            limits = numpy.iinfo(new.dtype)
            whole = numpy.trunc(old) if old.dtype.kind == "f" else old
            lost = (whole < limits.min) | (whole > limits.max)
        is_cast = lost.any() and numpy.array_equal(old.astype(new.dtype), new, equal_nan=True)
    return lost.nonzero()[0] if is_cast else NONE


def zeroed(old: Any, new: Any) -> Positions:
    """The fractions of which nothing is left, if the new array is the old one made whole."""
    if old.dtype.kind != "f" or new.dtype.kind not in "iu":
        return NONE
    is_cast = numpy.array_equal(numpy.trunc(old), new)
    return ((new == 0) & (old != 0)).nonzero()[0] if is_cast else NONE


def lost_rows(adapter: Adapter, find: Loss, old: Column, new: Column) -> Positions:
    """Either of those, for two columns of numbers whose rows agree."""
    rows = (~(adapter.nulls(old) | adapter.nulls(new))).nonzero()[0]
    if len(rows) < len(new):  # a null would turn whole numbers into floats or objects
        old, new = adapter.take(old, rows), adapter.take(new, rows)
    return rows[find(numpy.asarray(old), numpy.asarray(new))]
