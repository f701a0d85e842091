"""Short digests of the data that a step reads, the same in every kernel that has the same data.

Each gives a type, a shape and a checksum. The user's own functions count by their source.
"""

import dataclasses
import inspect
import sys
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from jupyter_agent.core.secrets import is_secret_name, is_secret_value
from jupyter_agent.core.text import counted
from jupyter_agent.kernel.analysis.reading import read_source
from jupyter_agent.kernel.analysis.usage import read_function
from jupyter_agent.kernel.objects.adapters import LIBRARIES
from jupyter_agent.kernel.objects.adapters.contract import (
    MOST_BYTES,
    MOST_COLUMNS,
    MOST_OBJECTS,
    Adapter,
)
from jupyter_agent.kernel.objects.adapters.numpy import is_routine
from jupyter_agent.kernel.objects.evaluated import named_in_texts
from jupyter_agent.kernel.objects.introspection import SCALARS, attributes_of, is_a, library
from jupyter_agent.kernel.objects.kinds import EAGER_TABLES, LAZY_FRAMES, OWNERS, kind_of
from jupyter_agent.kernel.objects.mutability import is_atom, is_plain, is_users
from jupyter_agent.kernel.objects.tables import failures
from jupyter_agent.kernel.objects.walk import Descent, TooDeep, bound_parts, contents

MOST_INPUTS = 40
LONGEST_TEXT = 500  # of a string among many
FILE_SAMPLES = 64
NESTED_COST = 10  # a nested object takes about as long as this many scalars
WHOLE_SHARE = 8.0  # a value of up to this many times the limits is also read whole
SAMPLED = " (sampled)"
ANY_ORDER = " ~"  # before a second checksum of a small table, which ignores its rows' order
MOST_UNORDERED = 60_000  # cells
EVERYTHING = "*"
SHELL_MODULE = "IPython.core.interactiveshell"
PRINTABLE = frozenset({"datetime", "decimal", "fractions", "uuid", "re"})
PRINTABLE |= {each.name for each in LIBRARIES if each.scalars}


class Unreadable(Exception):
    """Its text is what follows the `?`."""


def fingerprints(python: str, namespace: dict[str, Any], files: Iterable[Path]) -> dict[str, str]:
    """By variable name or `file:PATH`. A value that starts with `?` proves nothing."""
    usage = read_source(python)
    found: dict[str, str] = {}
    pending, dynamic = deque(usage.reads.items()), usage.dynamic
    functions: list[FunctionType] = []
    in_texts = set[str]()
    while True:
        if not pending:  # by now the functions that it calls are known
            more = [n for n in named_in_texts(python, functions, namespace) if n not in in_texts]
            if not more:
                break
            in_texts.update(more)
            pending.extend((name, frozenset[str]()) for name in more)
        name, bound = pending.popleft()
        if name in found or name not in namespace or not _is_input(namespace[name], namespace):
            continue
        if len(found) == MOST_INPUTS:
            dynamic = True
            break
        digest = _Input(namespace)
        found[name] = "?secret" if is_secret_name(name) else digest.in_full(namespace[name])
        functions += digest.functions
        for function in digest.functions:
            inner = read_function(function.__code__)
            dynamic |= inner.dynamic
            pending.extend((other, bound) for other in inner.reads if other not in bound)
    for position, path in enumerate(files):
        if position == MOST_INPUTS:
            dynamic = True
            break
        found[file_key(path)] = of_file(path)
    return found | ({EVERYTHING: "?it may read more"} if dynamic else {})


def fingerprint(value: object, namespace: dict[str, Any]) -> str:
    """Of one value. It proves nothing if it starts with `?`, and says so if it is of a sample."""
    return Fingerprint(namespace).in_full(value)


def agree(one: str, other: str) -> bool:
    """Whether they show no change. An older notebook has only the checksum of a sample."""
    shorter, longer = sorted((each.partition(ANY_ORDER)[0] for each in (one, other)), key=len)
    return shorter == longer or (shorter.endswith(SAMPLED) and longer.startswith(shorter))


def have_same_rows(one: str, other: str) -> bool:
    """A group-by in polars or SQL gives its rows in another order each time."""
    rows = one.partition(ANY_ORDER)[2]
    return bool(rows) and rows == other.partition(ANY_ORDER)[2]


def _is_input(value: Any, namespace: dict[str, Any]) -> bool:
    """Modules, and the functions and classes that come from them, are not data."""
    kind = type(value)
    if kind is FunctionType:
        return value.__globals__ is namespace or "__wrapped__" in vars(value)
    if issubclass(kind, type):
        return is_users(value, namespace)
    if kind is BuiltinFunctionType:
        return not issubclass(type(value.__self__), ModuleType)
    is_shells = kind is MethodType and is_a(value.__self__, SHELL_MODULE, "InteractiveShell")
    return not (issubclass(kind, ModuleType) or is_routine(value) or is_shells)


def of_files(files: Sequence[Path], root: Path) -> str:
    """Of their names and content together. Past the first few, the size stands for the content."""
    try:
        found = [
            (
                file.as_posix().removeprefix(root.as_posix()),
                of_file(file) if n < MOST_INPUTS else file.stat().st_size,
            )
            for n, file in enumerate(sorted(files))
        ]
    except OSError:
        return "?unreadable file"
    crc = zlib.crc32(ascii(found).encode())
    return (
        f"{counted(len(files), 'data file')} #{crc:08x}{' (sampled)' * (len(files) > MOST_INPUTS)}"
    )


def file_key(path: Path) -> str:
    here = Path.cwd()
    return f"file:{(path.relative_to(here) if path.is_relative_to(here) else path).as_posix()}"


def of_file(path: Path) -> str:
    try:
        if not path.is_file():
            return "?not a file" if path.exists() else "no file"
        size, crc = path.stat().st_size, 0
        with path.open("rb") as file:
            if size <= MOST_BYTES:
                return f"file {size} bytes #{zlib.crc32(file.read(size)):08x}"
            piece = MOST_BYTES // FILE_SAMPLES // 4
            for number in range(FILE_SAMPLES):
                file.seek((size - piece) * number // (FILE_SAMPLES - 1))
                crc = zlib.crc32(file.read(piece), crc)
        return f"file {size} bytes #{crc:08x} (sampled)"
    except (OSError, ValueError):
        return "?unreadable file"


class Fingerprint(Descent[float, tuple[int, ...]]):
    """A checksum: it is there to notice accidents, and is several times faster than a hash.

    Notebooks store these, so the order in which it reads a value must never change. Each visit is
    given its share of the variable's limits, and returns the shape to show.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        super().__init__()
        self.functions: list[FunctionType] = []
        self._namespace = namespace
        self._crc, self._sampled = 0, False
        self._must_be_whole = False

    def in_full(self, value: Any) -> str:
        """The checksum of a sample is followed by one of the whole, if that is quick to read."""
        found = self.of(value)
        if not found.endswith(SAMPLED):
            return found
        whole = type(self)(self._namespace)
        whole._must_be_whole = True
        try:
            whole.into(value, WHOLE_SHARE)
        except failures():  # `Unreadable` above all
            return found
        return found if whole._sampled else f"{found} #{whole._crc:08x}"

    def of(self, value: Any) -> str:
        try:
            shape = self.into(value, 1.0)
        except Unreadable as reason:
            return f"?{reason}"
        except TooDeep:
            return "?too deeply nested"
        except failures():  # a foreign subclass; no step should fail for its fingerprint
            return f"?{type(value).__name__}"
        name = "class" if issubclass(type(value), type) else type(value).__name__
        title = f"{name} {'×'.join(map(str, shape))}".rstrip()
        return f"{title} #{self._crc:08x}" + SAMPLED * self._sampled

    def raw(self, data: bytes) -> None:
        self._crc = zlib.crc32(data, self._crc)

    def text(self, *parts: object) -> None:
        self._crc = zlib.crc32(repr(parts).encode(errors="backslashreplace"), self._crc)

    def step(self, length: int, room: float) -> int:
        step = max(1, -(-length // max(1, int(room))))
        if step > 1 and self._must_be_whole:
            raise Unreadable("too large")
        self._sampled |= step > 1
        return step

    def cycle(self, value: Any, share: float) -> tuple[int, ...]:
        self.text("cycle", self.trail.index(id(value)))
        return ()

    def visit(self, value: Any, share: float) -> tuple[int, ...]:
        kind = type(value)
        if kind in (str, bytes, bytearray):
            if kind is str and is_secret_value(value[:LONGEST_TEXT]):
                raise Unreadable("secret")
            self.text(len(value), value[:: self.step(len(value), share * MOST_BYTES / 8)])
        elif kind is int:
            self.text(hex(value))
        elif kind in SCALARS or kind in (range, slice):
            self.text(value)
        elif issubclass(kind, dict):
            self._mapping(value, share)
        elif issubclass(kind, (list, tuple, deque)):
            self.items(value if kind in (list, tuple) else list(contents(value)), share)
        elif issubclass(kind, (set, frozenset)):
            self._set(value)
        elif (known := kind_of(value)) in OWNERS and known not in LAZY_FRAMES:
            return OWNERS[known].digest(value, self, share)
        else:
            self._object(value, share)
        return (len(value),) if kind in (list, tuple, dict, set, frozenset) else ()

    def table(self, adapter: Adapter, table: Any, share: float) -> tuple[int, ...]:
        self.items(adapter.read_table(table, sys.maxsize).names, share)
        columns = adapter.columns(table, sys.maxsize)
        shape = (len(table), len(columns)) if kind_of(table) in EAGER_TABLES else (len(table),)
        columns = columns[:: self.step(len(columns), share * MOST_COLUMNS + 8)]
        for column in columns:
            step = self.step(len(column), share * MOST_OBJECTS / len(columns))
            kind, values = adapter.plain_values(column, step)
            self.text(kind)
            self.items(values, share / len(columns))
        return shape

    def _object(self, value: Any, share: float) -> None:
        kind = type(value)
        if kind is FunctionType or type(attributes_of(value).get("__wrapped__")) is FunctionType:
            self._function(inspect.unwrap(value), share)
        elif issubclass(kind, type):
            self.text(value.__name__)
            if is_users(value, self._namespace):
                members = {
                    n: getattr(m, "fget", getattr(m, "__func__", m)) for n, m in vars(value).items()
                }
                own = {n: m for n, m in members.items() if n[0] != "_" or type(m) is FunctionType}
                if dataclasses.is_dataclass(value):  # its generated methods have no source
                    own = {n: m for n, m in own.items() if not n.startswith("__")}
                self.items([*value.__bases__, own], share)
        elif issubclass(kind, Path):
            self.text(value.name)  # the folders differ from one machine to the next
        elif is_a(value, "enum", "Enum") or issubclass(kind, ModuleType):
            self.text(value.__name__ if issubclass(kind, ModuleType) else value.name)
        elif is_atom(kind) and library(kind) in PRINTABLE:
            self.text(str(value))
        elif is_plain(kind, self._namespace) and not hasattr(kind, "__slots__"):
            self.items([kind, attributes_of(value)], share)
        else:
            self.other(value, share)

    def other(self, value: Any, share: float) -> None:
        raise Unreadable(type(value).__name__)

    def _function(self, function: FunctionType, share: float) -> None:
        if function.__globals__ is not self._namespace:
            return self.text(function.__qualname__)
        self.functions.append(function)
        try:
            self.text(inspect.getsource(function.__code__).strip())
        except (OSError, SyntaxError):
            raise Unreadable("function") from None
        defaults, keywords, *cells = bound_parts(function)
        return self.items([defaults, keywords, [cell.cell_contents for cell in cells]], share)

    def items(self, items: Sequence[Any], share: float) -> None:
        self.text(len(items))
        taken = items[:: self.step(len(items), share * MOST_OBJECTS)]
        kinds = set(map(type, taken))
        if kinds <= SCALARS:
            if kinds & {str, bytes}:
                taken = list(self._shortened(taken))
            return self.text(*taken)
        taken = taken[:: self.step(len(taken), share * MOST_OBJECTS / NESTED_COST / 4)]
        for item in taken:
            self.into(item, share / len(taken))
        return None

    def _shortened(self, scalars: Sequence[Any]) -> Iterator[object]:
        for each in scalars:
            if type(each) in (str, bytes) and len(each) > LONGEST_TEXT:
                yield len(each), each[:: self.step(len(each), LONGEST_TEXT)]
            else:
                yield each

    def _mapping(self, mapping: dict[Any, Any], share: float) -> None:
        step = self.step(len(mapping), share * MOST_OBJECTS / 2)
        keys = list(islice(dict.keys(mapping), 0, None, step))
        # A checksum of a short password is as good as the password.
        settings = keys if len(self.trail) <= 2 and len(keys) <= 50 else ()
        if any(type(key) is str and is_secret_name(key) for key in settings):
            raise Unreadable("secret")
        self.text(len(mapping))
        self.items(keys, share)
        self.items(list(islice(dict.values(mapping), 0, None, step)), share)

    def _set(self, members: Any) -> None:
        """Its order differs between kernels, so it can only be read whole."""
        if len(members) > MOST_OBJECTS:
            raise Unreadable("large set")
        if set(map(type, members)) <= SCALARS:
            return self.text(sorted(map(repr, members)))
        digests = sorted(Fingerprint(self._namespace).of(member) for member in members)
        if digests[0].startswith("?"):
            raise Unreadable("set")
        return self.text(digests)


class _Input(Fingerprint):
    """Also reads fitted models. Only in part, so each counts as a sample: it can show a change."""

    def in_full(self, value: Any) -> str:
        found = super().in_full(value)
        if kind_of(value) not in EAGER_TABLES or found.startswith("?") or found.endswith(SAMPLED):
            return found
        from jupyter_agent.kernel.objects.likeness import row_digests

        rows = row_digests(value, self._namespace, MOST_UNORDERED)
        return found + ANY_ORDER + rows[1] if rows else found

    def other(self, value: Any, share: float) -> None:
        from jupyter_agent.kernel.objects.likeness import what_was_fitted

        if self._must_be_whole:
            raise Unreadable(type(value).__name__)
        if (fitted := what_was_fitted(value, self._namespace)).startswith("?"):
            raise Unreadable(type(value).__name__)
        self.text(fitted)
        self._sampled = True
