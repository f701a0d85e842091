"""What is watched or set in pandas while a script runs: its joins, and how it prints."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import Column, Flags, Join
from jupyter_agent.kernel.objects.adapters.pandas.tables import as_series, take
from jupyter_agent.kernel.objects.adapters.pandas.tables import nulls as null_flags

LONGEST_EXACT = 2**53  # of the whole numbers in a float


def _read_join(operation: Any, *_: object, **__: object) -> Join | None:
    """`merge` and `join` both make such an operation."""
    if operation.how not in ("inner", "left", "right", "outer"):
        return None
    if type(operation).__name__ == "_CrossMergeOperation":  # it has no keys
        return None
    left, right = operation.left_join_keys, operation.right_join_keys
    names = [None if hasattr(name, "dtype") else name for name in operation.left_on]
    if operation.left_index and operation.right_index:
        left, right = _levels(operation.left.index), _levels(operation.right.index)
        names = list(operation.left.index.names)
    if len(left) != len(right):  # a join on one level of several
        return None
    left, right = ([getattr(key, "_values", key) for key in side] for side in (left, right))
    long = frozenset(() if operation.how == "inner" else _long_integers(operation))
    return Join(operation.how, tuple(names), left, right, nulls_match=True, long_integers=long)


def _read_ordered(operation: Any, *_: object, **__: object) -> Join | None:
    """`merge_ordered` and `merge_asof` both make such an operation."""
    if operation.how != "asof":
        return None if operation.fill_method else _read_join(operation)  # it fills gaps on purpose
    keys = [getattr(key, "_values", key) for key in operation.left_join_keys]
    names = [None if hasattr(name, "dtype") else name for name in operation.left_on]
    if operation.left_index and operation.right_index:
        keys, names = [*keys, operation.left.index._values], [*names, None]
    missed, long = operation._get_join_indexers()[1] < 0, frozenset(_long_integers(operation))
    return Join("left", tuple(names), keys, (), False, long, missed)


JOINS = {
    ("pandas.core.reshape.merge", "_MergeOperation", "get_result"): _read_join,
    ("pandas.core.reshape.merge", "_OrderedMerge", "get_result"): _read_ordered,
}


def _long_integers(operation: Any) -> Iterator[object]:
    """By their names in the result. To make room for a null, pandas turns them into floats."""
    sides = operation.left, operation.right
    for table, other, suffix in zip(sides, sides[::-1], operation.suffixes, strict=True):
        for place, (name, dtype) in enumerate(table.dtypes.items()):
            if str(dtype) not in ("int64", "uint64") or not len(table):
                continue
            column = table.iloc[:, place]
            if max(int(column.max()), -int(column.min())) > LONGEST_EXACT:
                yield f"{name}{suffix}" if suffix and name in other.columns else name


def _levels(index: Any) -> list[Any]:
    return [index.get_level_values(level) for level in range(index.nlevels)]


def unmatched(keys: Sequence[Column], among: Sequence[Column], nulls: bool) -> Flags:
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    if len(among[0]) > len(keys[0]):  # hash the shorter side only
        rows = numpy.flatnonzero(_is_in(among[0], keys[0]))
        among = [take(column, rows) for column in among]
    if len(keys) == 1:
        return ~_is_in(keys[0], among[0])
    pairs = [
        pandas.factorize(pandas.concat(map(as_series, pair), ignore_index=True))
        for pair in zip(keys, among, strict=True)
    ]
    whole = numpy.zeros(len(keys[0]) + len(among[0]), "int64")
    for found, distinct in pairs:
        whole = pandas.factorize(whole * (len(distinct) + 1) + found + 1)[0]
    return ~_is_in(whole[: len(keys[0])], whole[len(keys[0]) :])


def _is_in(column: Column, among: Column) -> Flags:
    """Any null equals any other, as in a merge."""
    distinct = as_series(among).unique()
    nulls = null_flags(distinct)
    found = as_series(column).isin(distinct[~nulls]).to_numpy(dtype=bool)
    return found | null_flags(column) if nulls.any() else found


@contextmanager
def showing_columns(most: int) -> Iterator[None]:
    """Unless the user's own setting shows more. A setting that the script makes stays."""
    pandas, option = sys.modules["pandas"], "display.max_columns"
    if (before := pandas.get_option(option)) is None or before >= most:
        yield
        return
    pandas.set_option(option, ours := _Ours(most))
    try:
        yield
    finally:
        if pandas.get_option(option) is ours:
            pandas.set_option(option, before)


class _Ours(int):
    """A number that can be told from an equal one that somebody else has set."""


@contextmanager
def options_kept() -> Iterator[None]:
    before = _display_options()
    try:
        yield
    finally:
        for key, value in _display_options().items():
            # A script that is the first to import pandas found the defaults.
            if value is not (wanted := before.get(key, _registered()[key].defval)):
                sys.modules["pandas"].set_option(key, wanted)


def _registered() -> dict[str, Any]:
    return getattr(sys.modules.get("pandas._config.config"), "_registered_options", {})


def _display_options() -> dict[str, object]:
    """Not through `get_option`, which is slow and warns of deprecated ones."""
    values: Any = getattr(sys.modules.get("pandas._config.config"), "_global_config", None)
    keys = (key for key in _registered() if key.startswith("display."))
    return {key: reduce(getitem, key.split("."), values) for key in keys}
