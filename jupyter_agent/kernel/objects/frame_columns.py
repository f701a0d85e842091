"""Telling arrays and frames apart, and comparing their columns, with none of them imported."""

import sys
from typing import Any

from jupyter_agent.kernel.objects.introspection import is_a


def is_array(value: object) -> bool:
    return is_a(value, "numpy", "ndarray")


def is_pandas(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame", "Series")


def is_polars(value: object) -> bool:
    return is_a(value, "polars", "DataFrame", "Series")


def copies_on_write() -> bool:
    """Whether pandas keeps a write to one table from showing in the tables made from it."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and int(pandas.__version__.partition(".")[0]) >= 3


def plain_array(array: Any) -> Any:
    """The same memory, without a subclass's overrides."""
    return sys.modules["numpy"].asarray(array)


def block_arrays(table: Any) -> list[Any]:
    # The public ways to reach them build a Series for each column, and fill a cache.
    return [block.values for block in table._mgr.blocks]


def column_values(frame: Any, position: int) -> Any:
    """The array behind a pandas column, without the cost of making a Series."""
    return frame._values if frame.ndim == 1 else frame._get_column_array(position)


def buffers_of(values: Any) -> list[Any]:
    """The numpy and Arrow arrays behind a pandas array; none if it is of an unknown kind."""
    if is_array(values):
        return [values]
    for names in (("_ndarray",), ("_pa_array",), ("_data", "_mask"), ("_left", "_right")):
        if all(hasattr(values, name) for name in names):
            parts = [getattr(values, name) for name in names]
            return [getattr(part, "_ndarray", part) for part in parts]
    return []


def owner_of(array: Any) -> Any:
    """The array that owns a view's memory."""
    while is_array(array.base):
        array = array.base
    return array


def same_memory(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if type(one) is not type(other) or one.shape != other.shape or one.dtype != other.dtype:
        return False
    pairs = list(zip(buffers_of(one), buffers_of(other), strict=True))
    return bool(pairs) and all(
        a is b or (is_array(a) and a.__array_interface__ == b.__array_interface__) for a, b in pairs
    )


def same_values(one: Any, other: Any) -> bool:
    """Whether two numpy or pandas arrays hold the same. NaN equals NaN; objects go by identity."""
    if type(one) is not type(other) or one.shape != other.shape or one.dtype != other.dtype:
        return False
    if same_memory(one, other):
        return True
    if not is_array(one):
        return bool(one.equals(other))
    numpy, dtype = sys.modules["numpy"], one.dtype
    if dtype.names:
        return all(same_values(one[name], other[name]) for name in dtype.names)
    if dtype.kind == "T":
        return bool(one.tolist() == other.tolist())
    if dtype.kind != "O" and dtype.itemsize in (1, 2, 4, 8):
        return bool((one.view(f"u{dtype.itemsize}") == other.view(f"u{dtype.itemsize}")).all())
    if dtype.kind in "fc":  # long doubles have padding
        return bool(numpy.array_equal(one, other, equal_nan=True))
    return bool(one.tobytes() == other.tobytes())


def polars_address(column: Any) -> object:
    """Where a polars column's values are, if it will say: numbers in one piece do."""
    if column.n_chunks() == 1 and (column.dtype.is_integer() or column.dtype.is_float()):
        try:
            return column._s.as_single_ptr(), len(column)
        except Exception:  # a private method, so its absence only costs time
            return None
    return None


def same_polars_column(one: Any, other: Any) -> bool:
    if one.dtype != other.dtype or len(one) != len(other):
        return False
    if not one.null_count() and not other.null_count():
        address = polars_address(one)
        if address is not None and address == polars_address(other):
            return True
    if one.dtype == sys.modules["polars"].Object:
        return all(a is b for a, b in zip(one, other, strict=True))
    return bool(one.equals(other))
