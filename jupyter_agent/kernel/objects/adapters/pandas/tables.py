"""Reading and comparing pandas' tables. A column is the array behind a series."""

import sys
from collections.abc import Sequence
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import (
    Column,
    Flags,
    Positions,
    Table,
    each_value,
    runs,
)
from jupyter_agent.kernel.objects.adapters.numpy import is_array
from jupyter_agent.kernel.objects.adapters.numpy.arrays import (
    same_array,
    sample_positions,
    type_text,
    unequal_numbers,
)
from jupyter_agent.kernel.objects.adapters.numpy.arrays import type_name as type_name
from jupyter_agent.kernel.objects.adapters.pandas import block_arrays, is_index
from jupyter_agent.kernel.objects.introspection import SCALARS, attributes_of, is_a
from jupyter_agent.kernel.objects.mutability import is_atom

# Set in place on an index or an array, by `index.freq = …` and geopandas' `frame.crs = …`.
SETTINGS = ("_freq", "_crs")


def is_range(axis: object) -> bool:
    return is_a(axis, "pandas", "RangeIndex")


def is_categorical(column: object) -> bool:
    return is_a(column, "pandas", "Categorical")


def buffers_of(column: Column) -> list[Any]:
    """The numpy and Arrow arrays behind a pandas array; none if it is of an unknown kind."""
    if is_array(column):
        return [column]
    for names in (("_ndarray",), ("_pa_array",), ("_data", "_mask"), ("_left", "_right")):
        if all(hasattr(column, name) for name in names):
            parts = [getattr(column, name) for name in names]
            return [getattr(part, "_ndarray", part) for part in parts]
    return []


def column_values(table: Any, position: int) -> Column:
    return table._values if table.ndim == 1 else table._get_column_array(position)


def settings_of(holder: object) -> dict[str, object]:
    held = attributes_of(holder)
    unset = {name: None for name in SETTINGS if getattr(type(holder), name, name) is None}
    return unset | {name: held[name] for name in SETTINGS if name in held}


def read_table(table: Any, most: int) -> Table:
    names = [table.name] if table.ndim == 1 else table.columns[:most].tolist()
    dtypes = [table.dtype] if table.ndim == 1 else [c.dtype for c in columns(table, most)]
    width, types = table.shape[1] if table.ndim == 2 else 1, list(map(type_text, dtypes))
    index = row_labels(table)
    if index is None or (is_range(index) and index.name is None):
        return Table(len(table), width, names, types)
    index_type = "MultiIndex" if index.nlevels > 1 else type_text(index.dtype)
    return Table(len(table), width, names, types, list(index.names), index_type)


def columns(table: Any, most: int) -> list[Column]:
    if is_range(table) or is_a(table, "pandas", "MultiIndex"):
        return [table]  # their arrays would be made for the purpose
    width = table.shape[1] if table.ndim == 2 else 1
    return [column_values(table, position) for position in range(min(width, most))]


def row_labels(table: Any) -> Any:
    return None if is_index(table) else table.index


def column_labels(table: Any) -> Any:
    return table.columns if table.ndim == 2 else None


def traits(table: Any) -> dict[str, object]:
    if is_index(table):
        return {"name": table.name}
    index = table.index
    own = {name: value for name, value in attributes_of(table).items() if name[:1] != "_"}
    return {
        "index name": _name(index),
        "index type": "MultiIndex" if index.nlevels > 1 else type_name(index),
        "index frequency": getattr(index, "freqstr", None),
        "index categories": column_traits(index._data).get("categories")
        if is_a(index, "pandas", "CategoricalIndex")
        else None,
        "name": table.name if table.ndim == 1 else None,
        "name of the columns": _name(table.columns) if table.ndim == 2 else None,
        "active geometry": attributes_of(table).get("_geometry_column_name"),
        "duplicate labels allowed": table.flags.allows_duplicate_labels,
        "attrs": table.attrs,
        "attributes": {k: v for k, v in own.items() if not hasattr(type(table), k)},
    }


def _name(axis: Any) -> object:
    return axis.name if axis.nlevels == 1 else tuple(axis.names)


def column_traits(column: Column) -> dict[str, object]:
    if is_categorical(column):
        return {"categories": column.categories, "ordered": column.ordered}
    crs = settings_of(column).get("_crs")
    return {} if crs is None else {"crs": str(crs)}


def holds_objects(column: Column) -> bool:
    return bool(column.dtype == object)


def sample(column: Column, rows: int) -> Column:
    if len(column) <= rows:
        return column
    if hasattr(column, "_pa_array"):  # `take` would first join all of its chunks
        return column._concat_same_type([column[run] for run in runs(len(column), rows)])
    return take(column, sample_positions(len(column), rows))


def take(column: Column, rows: Positions) -> Column:
    return column[rows] if is_array(column) else column.take(rows)


def values(column: Column) -> list[object]:
    # Not `tolist`, which converts every category, and gives a float32 digits that it never had.
    return each_value(len(column), lambda: column, column.__getitem__)


def plain_values(column: Column, step: int) -> tuple[str, list[object]]:
    return column.dtype.name, column[::step].to_numpy(dtype=object, na_value=None).tolist()


def as_series(column: Column) -> Any:
    if is_a(column, "pandas", "MultiIndex"):
        column = column.to_numpy()
    return sys.modules["pandas"].Series(column, dtype=column.dtype, copy=False)


def nulls(column: Column) -> Flags:
    if is_a(column, "pandas", "MultiIndex"):
        return sys.modules["numpy"].zeros(len(column), bool)
    numpy, isna = sys.modules["numpy"], sys.modules["pandas"].isna
    if is_array(column) and holds_objects(column):
        kinds = set(map(type, column))
        if len(known := set(filter(is_atom, kinds))) < len(kinds):  # `isna` would wake a proxy
            return numpy.array([type(cell) in known and isna(cell) for cell in column], bool)
    return numpy.asarray(isna(column))


def nan_count(column: Column) -> int:
    return 0


def null_count(column: Column) -> int:
    if is_array(column) and column.dtype.kind in "iub":
        return 0
    return int(sys.modules["numpy"].count_nonzero(nulls(column)))


def bounds(column: Column) -> tuple[object, object] | None:
    if column.dtype.kind not in "iufmM":
        return None
    if is_array(column):
        numpy = sys.modules["numpy"]
        return numpy.fmin.reduce(column), numpy.fmax.reduce(column)
    series = as_series(column)
    if column.dtype.kind == "M":  # by position, since either end may be past what Python holds
        least, greatest = values(column.take([series.argmin(), series.argmax()]))
        return least, greatest
    return series.min(), series.max()


def distinct(column: Column) -> Column:
    present = column[~nulls(column)]
    if holds_objects(column) and not set(map(type, present)) <= SCALARS:
        return present  # hashing would run the objects' own code
    try:
        return sys.modules["pandas"].unique(present) if is_array(present) else present.unique()
    except NotImplementedError:  # Arrow's lists and records
        return present


def texts(column: Column) -> list[str]:
    cells = sys.modules["numpy"].asarray(column, dtype=object).tolist()
    return [cell for cell in cells if type(cell) is str]


def same_type(one: Any, other: Any) -> bool:
    """pandas itself calls two unordered categoricals equal whatever their categories' order."""
    if one.dtype != other.dtype:
        return False
    if not is_a(one.dtype, "pandas", "CategoricalDtype"):
        return True
    return bool(one.dtype.categories.equals(other.dtype.categories))


def shares_memory(one: Column, other: Column) -> bool:
    if one is other:
        return True
    if type(one) is not type(other) or one.shape != other.shape or not same_type(one, other):
        return False
    pairs = list(zip(buffers_of(one), buffers_of(other), strict=True))
    return bool(pairs) and all(
        a is b or (is_array(a) and a.__array_interface__ == b.__array_interface__) for a, b in pairs
    )


def same_values(one: Column, other: Column) -> bool:
    """Whether two numpy or pandas arrays hold the same. NaN equals NaN; objects go by identity."""
    if type(one) is not type(other) or one.shape != other.shape or not same_type(one, other):
        return False
    if is_array(one):
        return same_array(one, other)
    return shares_memory(one, other) or bool(one.equals(other))


def _comparable(one: Column, other: Column) -> tuple[Any, Any] | None:
    """As two series, with text read as numbers if the other column holds numbers."""
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    if same_type(one, other):
        return as_series(one), as_series(other)
    pair = [as_series(numpy.asarray(c) if is_categorical(c) else c) for c in (one, other)]
    families = [_family(series.dtype) for series in pair]
    if set(families) == {"text", "number"}:
        pair = [pandas.to_numeric(series, errors="coerce") for series in pair]
    elif families[0] != families[1]:
        return None
    elif families[0] == "text":
        pair = [series.astype(object) for series in pair]
    return pair[0], pair[1]


def _family(dtype: Any) -> str:
    if dtype.kind in "iufb":
        return "number"
    if dtype.kind in "mM":
        return f"{dtype.kind} {getattr(dtype, 'tz', None) is None}"
    is_text = dtype.kind == "U" or dtype.name in ("object", "str", "string")
    return "text" if is_text else str(dtype)


def unequal(one: Column, other: Column) -> Flags | None:
    if is_array(one) and is_array(other) and {one.dtype.kind, other.dtype.kind} <= set("iufb"):
        return unequal_numbers(one, other)
    try:
        if not (pair := _comparable(one, other)):
            return None
        found = (pair[0] != pair[1]).to_numpy(dtype=bool, na_value=True)
    except (TypeError, ValueError, NotImplementedError):  # arrays in cells, for one
        return None
    return found & ~(nulls(one) & nulls(other))


def codes(one: Column, other: Column) -> tuple[Any, Any] | None:
    pandas = sys.modules["pandas"]
    try:
        if not (pair := _comparable(one, other)):
            return None
        found = pandas.factorize(pandas.concat(pair, ignore_index=True))[0]
    except (TypeError, ValueError, NotImplementedError):  # lists in cells, for one
        return None
    return found[: len(one)], found[len(one) :]


def find(column: Column, wanted: Sequence[Column]) -> Positions:
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    first, *rest = (part if is_index(part) else pandas.Index(part) for part in wanted)
    sought = first.append(rest).unique()
    if is_range(column):
        found = column.get_indexer(sought)
    elif is_index(column) and column.is_monotonic_increasing and column.dtype.kind in "iu":
        found = column.searchsorted(sought).clip(max=len(column) - 1)
        found = found[column.take(found) == sought]
    else:
        return numpy.flatnonzero((column if is_index(column) else as_series(column)).isin(sought))
    return numpy.sort(found[found >= 0])


def allocations(table: Any) -> tuple[dict[object, int], list[object]]:
    axes, arrays = ([table], []) if is_index(table) else (table.axes, block_arrays(table))
    size = sum(axis.memory_usage() for axis in axes if axis.nlevels > 1)
    arrays += [axis._data for axis in axes if axis.nlevels == 1 and not is_range(axis)]
    size += sum(array.nbytes for array in arrays if not buffers_of(array))
    return {id(table): size}, [buffer for array in arrays for buffer in buffers_of(array)]
