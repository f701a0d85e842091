"""What the adapter of a table library provides."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from jupyter_agent.core.loading import frozen

Column = Any  # in whichever form its library handles most cheaply
Flags = Any  # a numpy array with a truth value for each row
Positions = Any  # a numpy array of row numbers
RUNS = 20  # in a sample
# A fingerprint reads each variable or file whole up to these limits, and a sample past them.
MOST_BYTES = 8_000_000
MOST_OBJECTS = 40_000
MOST_COLUMNS = 200


@frozen
class Table:
    rows: int | None  # None where counting would compute
    width: int
    names: Sequence[object]  # of the first columns only, as are the types
    types: Sequence[str]
    index: Sequence[object] = ()  # the names of an index that is more than row numbers
    index_type: str = ""


@frozen
class Join:
    """One join that a library has just made."""

    how: str  # inner, left, right or outer
    names: tuple[object, ...]  # of the left keys; None stands for the index or an expression
    left: Sequence[Column]
    right: Sequence[Column]
    nulls_match: bool
    long_integers: frozenset[object] = frozenset()  # result columns that a float would round
    missed: Flags | None = None  # the left rows with no match, where keys need only be near


class Unreadable:
    """Stands for a value that its library holds but cannot hand to Python."""


class Nested:
    """Stands for a cell's list or record, which is left unread since it may be huge."""


class Adapter(Protocol):
    """A series, or any other single column, counts as a table of one column."""

    def read_table(self, table: Any, most: int, /) -> Table: ...

    def columns(self, table: Any, most: int, /) -> list[Column]:
        """The first ones, with no data copied."""

    def row_labels(self, table: Any, /) -> Any:
        """Its index, or None if the library's rows have only their positions."""

    def column_labels(self, table: Any, /) -> Any:
        """An unchanging object that holds them, if the library keeps one."""

    def traits(self, table: Any, /) -> dict[str, object]:
        """What it has beside its columns, by the name that a receipt uses."""

    def column_traits(self, column: Column, /) -> dict[str, object]:
        """What it has beside its values and the name of its type."""

    def type_name(self, column: Column, /) -> str:
        """Without the categories or fields that some types list."""

    def holds_objects(self, column: Column, /) -> bool:
        """Whether its cells may be any Python objects."""

    def sample(self, column: Column, rows: int, /) -> Column:
        """The rows that `runs` gives, at a cost that does not grow with the column."""

    def take(self, column: Column, rows: Positions, /) -> Column: ...

    def values(self, column: Column, /) -> list[object]: ...

    def plain_values(self, column: Column, step: int, /) -> tuple[str, list[object]]:
        """Its type and every so-manyth value, for a fingerprint."""

    def as_series(self, column: Column, /) -> Any:
        """In a form that narwhals accepts."""

    def null_count(self, column: Column, /) -> int: ...

    def nan_count(self, column: Column, /) -> int:
        """Those of `null_count` that the library itself calls NaN, and not null."""

    def bounds(self, column: Column, /) -> tuple[object, object] | None:
        """The least and greatest of numbers or times; None for any other type."""

    def distinct(self, column: Column, /) -> Column:
        """Its values without nulls, and without repeats where its type can tell them."""

    def texts(self, column: Column, /) -> list[str]:
        """Those of its values that are text, in bulk."""

    def nulls(self, column: Column, /) -> Flags:
        """What the library itself calls null. Only in pandas does that include NaN."""

    def shares_memory(self, one: Column, other: Column, /) -> bool:
        """True proves that they are equal, at no cost. False proves nothing."""

    def unequal(self, one: Column, other: Column, /) -> Flags | None:
        """Null equals null. None if their types cannot be compared, such as text and dates."""

    def codes(self, one: Column, other: Column, /) -> tuple[Any, Any] | None:
        """A numpy integer for each value, the same for equal values in either column."""

    def find(self, column: Column, wanted: Sequence[Column], /) -> Positions:
        """The rows that hold any of the wanted values, in order."""

    def allocations(self, table: Any, /) -> tuple[dict[object, int], list[object]]:
        """The bytes of each piece of its memory, and the arrays that it has besides."""


class Watched(Protocol):
    """A library whose joins are watched, and whose printing is widened, while a script runs."""

    @property
    def JOINS(self) -> Mapping[tuple[str, str, str], Callable[..., Join | None]]:
        """Each module, class and method that makes a join, with the reader of its arguments.

        That gives None for a join that has no keys to match.
        """

    def unmatched(self, keys: Sequence[Column], among: Sequence[Column], nulls: bool, /) -> Flags:
        """The rows whose keys are not among the others. `nulls` says whether null matches null."""

    def showing_columns(self, most: int, /) -> AbstractContextManager[None]: ...


class Digest(Protocol):
    """A fingerprint in the making. Notebooks store these, so what it is fed must never change.

    `share` is the part of the variable's limits that a value may use.
    """

    def text(self, *parts: object) -> None: ...

    def raw(self, data: bytes) -> None: ...

    def step(self, length: int, room: float) -> int:
        """Take every how many-th item, to take no more than there is room for."""

    def into(self, value: object, share: float, /) -> object: ...

    def items(self, items: Sequence[Any], share: float) -> None: ...

    def table(self, adapter: Adapter, table: Any, share: float) -> tuple[int, ...]: ...


def runs(length: int, rows: int) -> list[slice]:
    """Evenly spaced runs of rows, from the first to the last; one run if there are few enough."""
    if length <= rows:
        return [slice(0, length)]
    run = max(rows // RUNS, 1)
    starts = ((length - run) * number // (RUNS - 1) for number in range(RUNS))
    return [slice(start, start + run) for start in starts]


def each_value(length: int, whole: Callable[[], Any], one: Callable[[int], Any]) -> list[object]:
    """A column's values. One that Python cannot hold, such as year 10000, spoils no other."""

    def guarded(row: int) -> object:
        try:
            return one(row)
        except Exception:  # each library raises its own
            return Unreadable()

    try:
        return list(whole())
    except Exception:
        return [guarded(row) for row in range(length)]
