"""What is watched or set in polars while a script runs: its joins, and how it prints."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import Column, Flags, Join

MARK = "jupyter_agent matched"
HOW = {"inner": "inner", "left": "left", "right": "right", "full": "outer", "outer": "outer"}


def _read_join(
    left: Any, other: Any, on: Any = None, how: str = "inner", **options: Any
) -> Join | None:
    if how not in HOW:  # a cross join has no keys, and the rest are meant to drop rows
        return None
    sides = ((left, "left_on"), (other, "right_on"))
    these, those = (_keys(table, options.get(name) if on is None else on) for table, name in sides)
    names = tuple(column.name for column in these)
    return Join(HOW[how], names, these, those, bool(options.get("nulls_equal")))


def _read_nearest(left: Any, other: Any, **options: Any) -> Join:
    """Only making it again, with a marked right side, tells which rows found a match."""
    marked = other.with_columns(sys.modules["polars"].lit(True).alias(MARK))
    missed = left.join_asof(marked, **options)[MARK].is_null().to_numpy()
    given = (options.get(name) for name in ("by", "by_left", "on", "left_on"))
    keys = [key for on in given if on is not None for key in _keys(left, on)]
    return Join("left", tuple(key.name for key in keys), keys, (), False, missed=missed)


JOINS: dict[tuple[str, str, str], Callable[..., Join | None]] = {
    ("polars", "DataFrame", "join"): _read_join,
    ("polars", "DataFrame", "join_asof"): _read_nearest,
}


def _keys(table: Any, on: Any) -> list[Column]:
    keys = on if isinstance(on, list | tuple) else [on]
    return [table[key] if isinstance(key, str) else table.select(key).to_series() for key in keys]


def unmatched(keys: Sequence[Column], among: Sequence[Column], nulls: bool) -> Flags:
    import numpy

    polars, names = sys.modules["polars"], [f"key {place}" for place in range(len(keys))]
    these, those = (polars.LazyFrame(dict(zip(names, side, strict=True))) for side in (keys, among))
    if len(among[0]) > len(keys[0]):  # hash the shorter side only
        those = those.join(these, on=names, how="semi", nulls_equal=nulls)
    alone = these.with_row_index().join(those, on=names, how="anti", nulls_equal=nulls)
    found = numpy.zeros(len(keys[0]), bool)
    found[alone.select("index").collect().to_series().to_numpy()] = True
    return found


@contextmanager
def showing_columns(most: int) -> Iterator[None]:
    """Unless the user has a setting of their own. A setting that the script makes stays."""
    config = sys.modules["polars"].Config
    wanted = {
        "POLARS_FMT_MAX_COLS": (config.set_tbl_cols, most + 1),  # which nobody else will choose
        "POLARS_TABLE_WIDTH": (config.set_tbl_width_chars, 40 * most + 1),
    }
    ours = {name: setting for name, setting in wanted.items() if name not in os.environ}
    for change, value in ours.values():
        change(value)
    try:
        yield
    finally:
        for name, (change, value) in ours.items():
            if os.environ.get(name) == str(value):
                change(None)
