"""What is known of a value without running the script: its kinds, and whose it may be."""

import ast
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly.allowlist import Entry
    from jupyter_agent.kernel.analysis.lookonly.scopes import Scope

Names = frozenset[str]
NONE: Names = frozenset()
SOMEBODY: Names = frozenset({""})  # an owner that the analysis cannot name

ATOMS = frozenset({"text", "scalar"})
CONTAINERS = frozenset({"list", "tuple", "set", "dict", "defaultdict"})
MAPPINGS = frozenset({"dict", "defaultdict"})
PANDAS = frozenset({"frame", "pandas"})
# "any" stands for one of these. Nothing else is let into a place that gives "any" back.
DATA = ATOMS | CONTAINERS | PANDAS | {"array", "polars", "record", "any"}
NEVER_TEXT = CONTAINERS | {"function"}
PATH_ROLES = frozenset({"path", "paths", "folder", "pattern", "database"})
MOST_TEXTS = 64
REAL_CELLS = "a real container may be reached as any"  # a key of the heap


class Site(NamedTuple):
    """Where a container was made. The heap keeps its contents under this."""

    origin: Hashable
    length: int = 0  # of a tuple whose places are kept apart


class Library(NamedTuple):
    """An allowed function, or a method with every entry that it may turn out to be."""

    name: str
    entries: tuple["Entry", ...]
    receiver: "Value | None" = None


class Closure(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    scope: "Scope"


class Value(NamedTuple):
    kinds: Names = NONE
    roots: Names = NONE  # variables that changing this value may change
    holds: Names = NONE  # variables that changing one of its cells may change
    sites: frozenset[Site] = frozenset()
    texts: Names | None = None  # every way in which it can print if it is an atom, where known
    callees: frozenset[Library | Closure] = frozenset()
    modules: Names = NONE
    mask: bool = False  # booleans, so that indexing by it makes a copy
    problem: str = ""  # why reading it asks

    def only(self, *kinds: str) -> bool:
        return self.kinds.issubset(kinds)


class Arguments(NamedTuple):
    positional: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()
    starred: bool = False  # a `*` hides how many positional ones there are
    more: Value | None = None  # what a library may also pass to any parameter of a closure


def of(kind: str, roots: Names = NONE, holds: Names = NONE) -> Value:
    return Value(frozenset({kind}), roots, holds)


def literal(constant: object) -> Value:
    kind = "text" if isinstance(constant, str) else "scalar"
    printable = isinstance(constant, str | float | None) or (
        isinstance(constant, int) and constant.bit_length() <= 64
    )
    return Value(frozenset({kind}), texts=frozenset({str(constant)}) if printable else None)


NOTHING = Value(texts=NONE, mask=True)  # no run gets here, as with an item of an empty list
SCALAR = of("scalar")
TEXT = of("text")
NO_RESULT = literal(None)
UNKNOWN = of("unknown")
COLUMN = of("any", SOMEBODY, SOMEBODY)


def _texts(value: Value) -> Names | None:
    return NONE if value.kinds <= NEVER_TEXT else value.texts


def join(values: Iterable[Value]) -> Value:
    """A value that may be any of these."""
    joined = NOTHING
    for value in values:
        if joined is NOTHING:
            joined = value
        elif value is not NOTHING and value != joined:
            first, second = _texts(joined), _texts(value)
            texts = None if first is None or second is None else first | second
            joined = Value(
                joined.kinds | value.kinds,
                joined.roots | value.roots,
                joined.holds | value.holds,
                joined.sites | value.sites,
                texts if texts is not None and len(texts) <= MOST_TEXTS else None,
                joined.callees | value.callees,
                joined.modules | value.modules,
                joined.mask and value.mask,
                joined.problem or value.problem,
            )
    return joined


class Heap:
    """Facts that hold at every moment of a run, and so only grow.

    The script is walked again until no fact grows after it was read. That one rule covers loops,
    aliases and code that runs later than it is written.
    """

    def __init__(self) -> None:
        self._facts: dict[Hashable, Value] = {}
        self._read: set[Hashable] = set()
        self._forgets_texts = False
        self.settled = True

    def begin_walk(self, forget_texts: bool) -> None:
        self._read.clear()
        self._forgets_texts = forget_texts
        self.settled = True

    def read(self, key: Hashable) -> Value:
        self._read.add(key)
        return self._facts.get(key, NOTHING)

    def add(self, key: Hashable, value: Value) -> None:
        before = self._facts.get(key, NOTHING)
        after = join((before, value))
        if after != before:
            self._facts[key] = after._replace(texts=None) if self._forgets_texts else after
            self.settled &= key not in self._read
