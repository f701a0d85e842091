"""Reading and comparing polars' frames and series. A column is a series."""

import sys
from collections.abc import Sequence
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import (
    Column,
    Flags,
    Nested,
    Positions,
    Table,
    Unreadable,
    each_value,
    runs,
)
from jupyter_agent.kernel.objects.introspection import is_a


def is_frame(table: object) -> bool:
    return is_a(table, "polars", "DataFrame")


def _type_text(dtype: Any) -> str:
    return "Enum" if type(dtype).__name__ == "Enum" else str(dtype)  # it would list every category


def read_table(table: Any, most: int) -> Table:
    if is_a(table, "polars", "LazyFrame"):
        schema = table.collect_schema()
        types = [_type_text(dtype) for dtype in schema.dtypes()[:most]]
        return Table(None, len(schema), schema.names()[:most], types)
    first = columns(table, most)
    names, types = [each.name for each in first], [_type_text(each.dtype) for each in first]
    return Table(len(table), table.width if is_frame(table) else 1, names, types)


def columns(table: Any, most: int = sys.maxsize) -> list[Column]:
    if not is_frame(table):
        return [table]
    if table.width <= most:
        return list(table.get_columns())
    return [table.to_series(place) for place in range(most)]


def row_labels(table: Any) -> None:
    return None


def column_labels(table: Any) -> None:
    return None


def traits(table: Any) -> dict[str, object]:
    return {} if is_frame(table) else {"name": table.name}


def column_traits(column: Column) -> dict[str, object]:
    dtype = column.dtype
    if type(dtype).__name__ == "Enum":
        return {"categories": dtype.categories.to_list()}
    return {"type": str(dtype)}  # with its unit, zone, scale or fields


def type_name(column: Column) -> str:
    return type(column.dtype).__name__


def holds_objects(column: Column) -> bool:
    return type_name(column) == "Object"


def sample(column: Column, rows: int) -> Column:
    if len(column) <= rows:
        return column
    first, *rest = (column._s.slice(r.start, r.stop - r.start) for r in runs(len(column), rows))
    for part in rest:  # the public `slice` and `concat` take ten times as long
        first.append(part)
    return column._from_pyseries(first)


def take(column: Column, rows: Positions) -> Column:
    return column.gather(rows)


def values(column: Column) -> list[object]:
    dtype = column.dtype
    if dtype.is_nested():  # one cell can hold millions of values
        return [None if null else Nested() for null in column.is_null()]
    if dtype.is_temporal() and type_name(column) in ("Date", "Datetime"):
        years = column.dt.year()  # outside Python's years polars panics, and prints that it has
        fits = (years.is_between(1, 9999) | column.is_null()).fill_null(False).to_list()
        if not all(fits):
            return [column[row] if ok else Unreadable() for row, ok in enumerate(fits)]
    return each_value(len(column), column.to_list, column.__getitem__)


def plain_values(column: Column, step: int) -> tuple[str, list[object]]:
    taken = column.gather_every(step)
    return str(column.dtype), (
        taken.to_physical() if taken.dtype.is_temporal() else taken
    ).to_list()


def as_series(column: Column) -> Any:
    return column


def nan_count(column: Column) -> int:
    return null_count(column) - int(column.null_count())


def null_count(column: Column) -> int:
    return int(_missing(column).sum() if column.dtype.is_float() else column.null_count())


def _missing(column: Column) -> Any:
    """NaN counts, as it does in pandas."""
    return column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()


def nulls(column: Column) -> Flags:
    return column.is_null().to_numpy()


def bounds(column: Column) -> tuple[object, object] | None:
    if column.dtype.is_numeric():
        return column.min(), column.max()
    if not column.dtype.is_temporal():
        return None
    least, greatest = values(column.gather([column.arg_min(), column.arg_max()]))
    return least, greatest


def distinct(column: Column) -> Column:
    present = column.filter(~_missing(column))
    is_opaque = holds_objects(column) or column.dtype.is_nested()
    return present if is_opaque else present.unique(maintain_order=True)


def texts(column: Column) -> list[str]:
    return [cell for cell in column.to_list() if type(cell) is str]


def _address(column: Column) -> object:
    """Where its values are, if it will say: numbers in one piece do."""
    if column.n_chunks() == 1 and (column.dtype.is_integer() or column.dtype.is_float()):
        try:
            return column._s.as_single_ptr(), len(column)
        except Exception:  # a private method, so its absence only costs time
            return None
    return None


def shares_memory(one: Column, other: Column) -> bool:
    if one.dtype != other.dtype or one.null_count() or other.null_count():
        return False
    address = _address(one)
    return address is not None and address == _address(other)


def _comparable(one: Column, other: Column) -> tuple[Any, Any] | None:
    """In one type, with text read as numbers if the other column holds numbers."""
    polars = sys.modules["polars"]
    if holds_objects(one) or holds_objects(other):
        return None
    if one.dtype == other.dtype:
        return one, other
    families = {_family(one), _family(other)}
    if families == {"text"}:
        return one.cast(polars.String), other.cast(polars.String)
    if not families <= {"text", "number"}:
        return None
    whole = one.dtype.is_integer() and other.dtype.is_integer()
    pair = (c.cast(polars.String) if _family(c) == "text" else c for c in (one, other))
    first, second = (c.cast(polars.Int128 if whole else polars.Float64, strict=False) for c in pair)
    return first, second


def _family(column: Column) -> str:
    name = type_name(column)
    if column.dtype.is_numeric() or name == "Boolean":
        return "number"
    return "text" if name in ("String", "Categorical", "Enum") else name


def unequal(one: Column, other: Column) -> Flags | None:
    if not (pair := _comparable(one, other)):
        return None
    found = pair[0].ne_missing(pair[1])
    if one.dtype != other.dtype:  # text that is no number was not null before
        found |= one.is_null() != other.is_null()
    return found.to_numpy()


def codes(one: Column, other: Column) -> tuple[Any, Any] | None:
    if not (pair := _comparable(one, other)) or one.dtype.is_nested():
        return None
    return pair[0].hash().to_numpy(), pair[1].hash().to_numpy()


def find(column: Column, wanted: Sequence[Column]) -> Positions:
    sought = sys.modules["polars"].concat(wanted).implode()
    return column.is_in(sought, nulls_equal=True).arg_true().to_numpy().astype("int64")


def allocations(table: Any) -> tuple[dict[object, int], list[object]]:
    return {_allocation(column): column.estimated_size() for column in columns(table)}, []


def _allocation(column: Column) -> object:
    """polars gives no address for text, so columns that look alike are taken to be one."""
    return _address(column) or (
        column.name,
        column.estimated_size(),
        hash(str(column.gather_every(len(column) // 8 + 1))),
    )
