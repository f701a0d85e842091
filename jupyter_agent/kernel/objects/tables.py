"""Reading a table of any library, through that library's adapter."""

from collections.abc import Callable
from typing import Any

from jupyter_agent.kernel.objects.adapters import LIBRARIES, lazy
from jupyter_agent.kernel.objects.adapters.contract import Adapter, Table
from jupyter_agent.kernel.objects.kinds import ARRAYS, EAGER_COLUMNS, EAGER_TABLES, OWNERS, kind_of

ADAPTERS = {kind: OWNERS[kind].adapter() for kind in EAGER_TABLES | EAGER_COLUMNS}
READERS: dict[str, Callable[[Any, int], Table]] = {
    **{kind: each.adapter().read_table for kind, each in OWNERS.items() if each.tables},
    **lazy.READERS,
}


def adapter_of(value: object) -> Adapter:
    """For a value that `is_table`."""
    return ADAPTERS[kind_of(value)]


def is_table(value: object) -> bool:
    """Whether it is a table or a single column whose values are in memory."""
    return kind_of(value) in ADAPTERS


def is_data(value: object) -> bool:
    """Whether it is that, or an array."""
    return (kind := kind_of(value)) in ADAPTERS or kind in ARRAYS


def failures() -> tuple[type[BaseException], ...]:
    """What a library may raise about its data."""
    return Exception, *(failure for each in LIBRARIES for failure in each.failures())


def read_table(value: object, columns: int) -> Table:
    """The size and first columns of a value whose kind is in READERS. No row is read."""
    return READERS[kind_of(value)](value, columns)
