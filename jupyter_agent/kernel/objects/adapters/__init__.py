"""One module for each data library, which holds all that we know of its insides.

None of them imports its library before it is handed one of that library's objects.
"""

import sys
from collections.abc import Callable
from typing import Any

from jupyter_agent.kernel.objects.adapters import arrow, lazy, pandas, polars
from jupyter_agent.kernel.objects.adapters.contract import Adapter, Table
from jupyter_agent.kernel.objects.kinds import kind_of

ADAPTERS: dict[str, Adapter] = {
    "pandas": pandas,
    "pandas column": pandas,
    "polars": polars,
    "polars column": polars,
    "arrow": arrow,
    "arrow column": arrow,
}
READERS: dict[str, Callable[[Any, int], Table]] = {
    **{kind: adapter.read_table for kind, adapter in ADAPTERS.items()},
    "polars lazy": polars.read_lazy,
    **lazy.READERS,
}


def adapter_of(value: object) -> Adapter:
    """For a value that `is_table`."""
    return ADAPTERS[kind_of(value)]


def is_table(value: object) -> bool:
    """Whether it is a table or a single column whose values are in memory."""
    return kind_of(value) in ADAPTERS


def failures() -> tuple[type[BaseException], ...]:
    """What a library may raise about its data. A panic in polars is not an `Exception`."""
    return Exception, getattr(sys.modules.get("polars.exceptions"), "PanicException", Exception)


def read_table(value: object, columns: int) -> Table:
    """The size and first columns of a value whose kind is in READERS. No row is read."""
    return READERS[kind_of(value)](value, columns)
