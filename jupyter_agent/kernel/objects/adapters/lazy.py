"""Tables that are computed on demand, of which only the schema is ever read."""

from collections.abc import Callable
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import Table
from jupyter_agent.kernel.objects.adapters.pandas import tables as pandas


def _schema(names: Any, types: Any, most: int, text: Callable[[Any], str] = str) -> Table:
    return Table(None, len(names), list(names[:most]), [text(each) for each in types[:most]])


def _dask(frame: Any, most: int) -> Table:
    # `npartitions` is left alone: after `set_index` or `sort_values`, reading it computes.
    empty = pandas.read_table(frame._meta, most)
    named = any(name is not None for name in empty.index)
    return Table(None, empty.width, empty.names, empty.types, empty.index, empty.index_type * named)


def _spark(frame: Any, most: int) -> Table:
    if type(frame).__module__.startswith("pyspark.pandas"):
        return _schema(frame.columns, frame.dtypes.tolist(), most)
    fields = frame.schema.fields
    return _schema([f.name for f in fields], fields, most, lambda f: f.dataType.simpleString())


def _ibis(table: Any, most: int) -> Table:
    schema = table.schema()
    return _schema(schema.names, schema.types, most)


READERS: dict[str, Callable[[Any, int], Table]] = {
    "dask": _dask,
    "dask column": _dask,
    "spark": _spark,
    "duckdb relation": lambda query, most: _schema(query.columns, query.types, most),
    "ibis": _ibis,
}
