"""Reading the shape, columns and first rows of each library's tables, in constant time."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.kernel.objects.kinds import kind_of


@frozen
class Table:
    rows: int | None  # None where counting would compute
    width: int
    names: Sequence[object]  # of the first columns only, as are the next two
    types: Sequence[str]
    heads: Sequence[Sequence[object]] = ()
    index: Sequence[object] = ()  # the names of a pandas index that is more than row numbers
    index_type: str = ""


@lru_cache(maxsize=64)
def _numpy_type(dtype: object) -> str:
    return str(dtype)  # numpy works this out in Python each time


def type_text(dtype: Any) -> str:
    return _numpy_type(dtype) if getattr(dtype, "isbuiltin", 0) else str(dtype)


def _pandas_heads(top: Any, types: list[str]) -> Any:
    if "category" not in types:
        return top.to_numpy(dtype=object).T.tolist()
    # Converting a categorical converts every category, and there may be one for each row.
    arrays = [column.array for _, column in top.items()]
    return [[array[row] for row in range(len(top))] for array in arrays]


def _pandas(frame: Any, columns: int, rows: int) -> Table:
    length, width = frame.shape
    top = frame.iloc[:rows] if rows else frame
    if width > columns:
        top = top.iloc[:rows].iloc[:, :columns]
    index = frame.index
    plain = type(index).__name__ == "RangeIndex" and index.name is None
    types = [type_text(dtype) for dtype in top.dtypes.tolist()]
    return Table(
        length,
        width,
        top.columns.tolist(),
        types,
        _pandas_heads(top, types) if rows else (),
        () if plain else list(index.names),
        "" if plain else "MultiIndex" if index.nlevels > 1 else type_text(index.dtype),
    )


def _pandas_column(column: Any, columns: int, rows: int) -> Table:
    if hasattr(column, "iloc"):
        top = _pandas(column.iloc[:rows].to_frame(), 1, rows)
        return Table(len(column), 1, [column.name], top.types, top.heads, top.index, top.index_type)
    heads = [column[:rows].tolist()]
    return Table(len(column), 1, [column.name], [type_text(column.dtype)], heads)


def _polars_type(dtype: Any) -> str:
    return "Enum" if type(dtype).__name__ == "Enum" else str(dtype)  # it would list every category


def _polars(frame: Any, columns: int, rows: int) -> Table:
    top = [frame.to_series(place) for place in range(min(columns, frame.width))]
    # One cell of a nested column can hold millions of values.
    heads = [() if c.dtype.is_nested() else c.head(rows).to_list() for c in top] if rows else ()
    types = [_polars_type(column.dtype) for column in top]
    return Table(frame.height, frame.width, [column.name for column in top], types, heads)


def _arrow_head(column: Any, rows: int) -> Sequence[object]:
    return () if column.type.num_fields else column.slice(0, rows).to_pylist()


def _arrow(table: Any, columns: int, rows: int) -> Table:
    places = range(min(columns, table.num_columns))
    fields = [table.field(place) for place in places]
    heads = [_arrow_head(table.column(place), rows) for place in places] if rows else ()
    names, types = [f.name for f in fields], [str(f.type) for f in fields]
    return Table(table.num_rows, table.num_columns, names, types, heads)


def _arrow_column(column: Any, columns: int, rows: int) -> Table:
    return Table(len(column), 1, [None], [str(column.type)], [_arrow_head(column, rows)])


def _lazy(names: Any, types: Any, columns: int, text: Callable[[Any], str] = str) -> Table:
    return Table(None, len(names), list(names[:columns]), [text(t) for t in types[:columns]])


def _polars_lazy(frame: Any, columns: int, rows: int) -> Table:
    schema = frame.collect_schema()
    return _lazy(schema.names(), schema.dtypes(), columns, _polars_type)


def _dask(frame: Any, columns: int, rows: int) -> Table:
    # `npartitions` is left alone: after `set_index` or `sort_values`, reading it computes.
    empty = frame._meta
    top = (_pandas if empty.ndim == 2 else _pandas_column)(empty, columns, 0)
    named = any(name is not None for name in top.index)
    return Table(None, top.width, top.names, top.types, (), top.index, top.index_type * named)


def _spark(frame: Any, columns: int, rows: int) -> Table:
    if type(frame).__module__.startswith("pyspark.pandas"):
        return _lazy(frame.columns, frame.dtypes.tolist(), columns)
    fields = frame.schema.fields
    return _lazy([f.name for f in fields], fields, columns, lambda f: f.dataType.simpleString())


def _ibis(table: Any, columns: int, rows: int) -> Table:
    schema = table.schema()
    return _lazy(schema.names, schema.types, columns)


READERS: dict[str, Callable[[Any, int, int], Table]] = {
    "pandas": _pandas,
    "pandas column": _pandas_column,
    "polars": _polars,
    "polars column": lambda column, columns, rows: _polars(column.to_frame(), 1, rows),
    "polars lazy": _polars_lazy,
    "arrow": _arrow,
    "arrow column": _arrow_column,
    "dask": _dask,
    "dask column": _dask,
    "spark": _spark,
    "duckdb relation": lambda query, columns, rows: _lazy(query.columns, query.types, columns),
    "ibis": _ibis,
}


def read_table(value: object, columns: int, rows: int = 0) -> Table:
    """At most that many columns and rows of a value whose kind is in READERS."""
    return READERS[kind_of(value)](value, columns, rows)
