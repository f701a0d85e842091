"""Which variables a piece of code reads, and which it looks set to change."""

import dis
from dataclasses import dataclass, field
from enum import Flag, auto
from types import CodeType

from jupyter_agent.core.loading import lazy_regex

IDENTIFIER = lazy_regex(r"[^\W\d]\w*")
# Functions that change their first argument; then those and the methods that change their object.
ARGUMENT_WRITERS = lazy_regex(
    r"shuffle|copyto|put\w*|place|fill_diagonal|at|heap\w+|insort\w*|readinto|(?:set|del)(?:attr|item)"
)
WRITERS = lazy_regex(
    rf"{ARGUMENT_WRITERS.pattern}|append\w*|extend\w*|insert\w*|remove|pop\w*|clear|update|add"
    r"|discard|\w+_update|sort|reverse|rotate|fill|resize|partition|byteswap|scatter|isetitem"
    r"|(?:partial_)?fit\w*|set(?!_index$|_axis$)\w+|\w+_in_place|replace_column|__(?:set|del|i)\w+__"
    r"|[a-z]\w*[a-z]_"
)
WRITING_KEYWORDS = frozenset({"inplace", "in_place", "out", "overwrite_input"})
NAMESPACE_OPENERS = frozenset({"globals", "locals", "vars", "exec", "eval", "get_ipython"})
NAMESPACE_DOORS = frozenset({"__main__", "user_ns", "f_globals", "f_locals", "__globals__"})
RAW_MEMORY = frozenset({"array", "values", "_values", "to_numpy", "asarray"})
QUERIES = frozenset({"query", "eval", "sql", "execute"})  # their text may name variables
WRITING_OPCODES = frozenset(
    {"STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "DELETE_ATTR"}
)
# Two things that are touched as variables are, and that no variable can be called.
ANY_ARGUMENT = "*"  # what a parameter may stand for
RAW = "<raw>"  # the memory behind any frame


class Touch(Flag):
    """What code does to a variable's own object, and to the objects inside it."""

    NONE = 0
    CALLS = auto()
    WRITES = auto()
    CALLS_INSIDE = auto()
    WRITES_INSIDE = auto()
    ALL_CALLS = CALLS | CALLS_INSIDE
    ALL_WRITES = WRITES | WRITES_INSIDE
    ALL = ALL_CALLS | ALL_WRITES

    def spread(self) -> "Touch":
        """The same acts, done to an object or to any part of it."""
        calls = Touch.ALL_CALLS if self & Touch.ALL_CALLS else Touch.NONE
        return calls | (Touch.ALL_WRITES if self & Touch.ALL_WRITES else Touch.NONE)


@dataclass
class Usage:
    # Each name read before it is bound, with the names that were bound by then.
    reads: dict[str, frozenset[str]] = field(default_factory=dict)
    binds: set[str] = field(default_factory=set)
    surely_binds: frozenset[str] = frozenset()  # those of them that no branch can skip
    touches: dict[str, Touch] = field(default_factory=dict)
    assigned_into: set[str] = field(default_factory=set)  # x in `x.a = 1` or `x[0] = 1`
    only_in_sql: set[str] = field(default_factory=set)  # the reads that are tables in a query
    dynamic: bool = False  # it may reach any variable
    by_magic: bool = False  # but only through a magic, which is taken to change just what it names

    def touch(self, name: str, how: Touch) -> None:
        self.touches[name] = self.touches.get(name, Touch.NONE) | how

    @property
    def writes_raw_memory(self) -> bool:
        """Whether it may write past copy-on-write, as `df.a.array[0] = 1` does."""
        return bool(self.touches.get(RAW, Touch.NONE) & Touch.ALL_WRITES)


def read_function(code: CodeType) -> Usage:
    """The same from bytecode, more coarsely: a function that writes may write to all it reads."""
    usage, writes, codes = Usage(), False, [code]
    attributes: set[str] = set()
    for inner in codes:
        codes.extend(const for const in inner.co_consts if isinstance(const, CodeType))
        for op in dis.get_instructions(inner):
            if op.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                usage.reads[op.argval] = frozenset()
            elif op.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                attributes.add(op.argval)
            writes |= op.opname in WRITING_OPCODES
            writes |= op.opname == "BINARY_OP" and op.argrepr.endswith("=")
        writes |= any(map(WRITERS.fullmatch, inner.co_names))
        for const in inner.co_consts:
            if isinstance(const, tuple):
                writes |= not WRITING_KEYWORDS.isdisjoint(const)
            elif isinstance(const, str) and not QUERIES.isdisjoint(inner.co_names):
                usage.reads.update(dict.fromkeys(IDENTIFIER.findall(const), frozenset()))
    usage.dynamic = bool(NAMESPACE_OPENERS & usage.reads.keys() or NAMESPACE_DOORS & attributes)
    for name in (*usage.reads, ANY_ARGUMENT, *([RAW] if attributes & RAW_MEMORY else [])):
        usage.touch(name, Touch.ALL if writes else Touch.ALL_CALLS)
    return usage
