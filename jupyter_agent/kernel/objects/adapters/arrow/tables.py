"""Reading and comparing pyarrow's tables and arrays. A column is a chunked array."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import (
    Column,
    Flags,
    Nested,
    Positions,
    Table,
    each_value,
    runs,
)
from jupyter_agent.kernel.objects.adapters.numpy.arrays import sample_positions
from jupyter_agent.kernel.objects.introspection import is_a

NUMBER = re.compile(r"u?int\d|float|double|halffloat|decimal")
TIME = re.compile(r"date|time")
TEXT = re.compile(r"(?:large_)?string")


def _is_table(value: object) -> bool:
    return is_a(value, "pyarrow", "Table", "RecordBatch")


def _compute() -> Any:
    return import_module("pyarrow.compute")


def _flags(column: Column) -> Flags:
    return column.to_numpy(zero_copy_only=False)


def read_table(table: Any, most: int) -> Table:
    if not _is_table(table):
        return Table(len(table), 1, [None], [str(table.type)])
    fields = [table.field(place) for place in range(min(most, table.num_columns))]
    names, types = [field.name for field in fields], [str(field.type) for field in fields]
    return Table(table.num_rows, table.num_columns, names, types)


def columns(table: Any, most: int = sys.maxsize) -> list[Column]:
    found = map(table.column, range(min(most, table.num_columns))) if _is_table(table) else [table]
    return [c if hasattr(c, "chunks") else sys.modules["pyarrow"].chunked_array([c]) for c in found]


def row_labels(table: Any) -> None:
    return None


def column_labels(table: Any) -> None:
    return None


def traits(table: Any) -> dict[str, object]:
    return {"metadata": table.schema.metadata} if _is_table(table) else {}


def column_traits(column: Column) -> dict[str, object]:
    return {"type": str(column.type)}  # with its scale or fields


def type_name(column: Column) -> str:
    return re.split(r"[(<]", str(column.type))[0]


def holds_objects(column: Column) -> bool:
    return False


def sample(column: Column, rows: int) -> Column:
    if len(column) <= rows:
        return column
    if column.num_chunks == 1 and "numpy" in sys.modules and "view" not in str(column.type):
        return column.take(sample_positions(len(column), rows))  # which string views do not have
    # `take` would first join all of its chunks.
    parts = (column.slice(run.start, run.stop - run.start) for run in runs(len(column), rows))
    return sys.modules["pyarrow"].chunked_array([c for p in parts for c in p.chunks], column.type)


def take(column: Column, rows: Positions) -> Column:
    return column.take(rows)


def values(column: Column) -> list[object]:
    if column.type.num_fields:  # one cell can hold millions of values
        return [None if null else Nested() for null in column.is_null().to_pylist()]
    return each_value(len(column), column.to_pylist, lambda row: column[row].as_py())


def plain_values(column: Column, step: int) -> tuple[str, list[object]]:
    return str(column.type), column[::step].to_pylist()


def as_series(column: Column) -> Any:
    return column


def nan_count(column: Column) -> int:
    return null_count(column) - int(column.null_count)


def null_count(column: Column) -> int:
    if not sys.modules["pyarrow"].types.is_floating(column.type):
        return int(column.null_count)
    return int(_compute().sum(column.is_null(nan_is_null=True)).as_py() or 0)


def nulls(column: Column) -> Flags:
    return _flags(column.is_null())


def bounds(column: Column) -> tuple[object, object] | None:
    if not (NUMBER.match(text := str(column.type)) or TIME.match(text)):
        return None
    found = _compute().min_max(column)
    least, greatest = each_value(2, lambda: found.as_py().values(), lambda end: found[end].as_py())
    return least, greatest


def _decoded(column: Column) -> Column:
    is_coded = sys.modules["pyarrow"].types.is_dictionary(column.type)
    return column.cast(column.type.value_type) if is_coded else column


def distinct(column: Column) -> Column:
    present = column.drop_null()
    return present if column.type.num_fields else columns(_decoded(present).unique())[0]


def texts(column: Column) -> list[str]:
    return [cell for cell in column.to_pylist() if type(cell) is str]


def _buffers(column: Column) -> list[Any]:
    return [buffer for chunk in column.chunks for buffer in chunk.buffers() if buffer]


def shares_memory(one: Column, other: Column) -> bool:
    def place(column: Column) -> object:
        pieces = [(chunk.offset, len(chunk)) for chunk in column.chunks]
        return column.type, pieces, [buffer.address for buffer in _buffers(column)]

    return type_name(one) != "dictionary" and place(one) == place(other)


def _comparable(one: Column, other: Column) -> tuple[Any, Any] | None:
    one, other = _decoded(one), _decoded(other)
    if one.type.num_fields or other.type.num_fields:
        return None
    if one.type == other.type:
        return one, other
    for family, common in ((NUMBER, "float64"), (TEXT, "large_string")):
        if family.match(str(one.type)) and family.match(str(other.type)):
            return one.cast(common, safe=False), other.cast(common, safe=False)
    return None


def unequal(one: Column, other: Column) -> Flags | None:
    if not (pair := _comparable(one, other)) or type_name(one) == "null":
        return None
    found = _flags(_compute().not_equal(*pair).fill_null(True))
    both_missing = _flags(one.is_null(nan_is_null=True)) & _flags(other.is_null(nan_is_null=True))
    return found & ~(both_missing & (nulls(one) == nulls(other)))


def codes(one: Column, other: Column) -> tuple[Any, Any] | None:
    if not (pair := _comparable(one, other)) or type_name(one) == "null":
        return None
    both = sys.modules["pyarrow"].chunked_array(pair[0].chunks + pair[1].chunks, pair[0].type)
    found = _flags(_compute().index_in(both, both.unique()))
    return found[: len(one)], found[len(one) :]


def find(column: Column, wanted: Sequence[Column]) -> Positions:
    sought = sys.modules["pyarrow"].chunked_array([c for part in wanted for c in part.chunks])
    return _flags(_compute().is_in(column, sought)).nonzero()[0]


def allocations(table: Any) -> tuple[dict[object, int], list[object]]:
    buffers = (buffer for column in columns(table) for buffer in _buffers(column))
    return {("arrow", buffer.address): buffer.size for buffer in buffers}, []
