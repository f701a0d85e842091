"""Short digests of the data that a step reads, the same in every kernel that has the same data.

Each gives a type, a shape and a checksum. The user's own functions count by their source.
Notebooks store fingerprints, so they keep an order of their own and do not use `walk.py`.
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
from jupyter_agent.kernel.objects.adapters import arrow, pandas, polars, read_table
from jupyter_agent.kernel.objects.adapters.numpy import is_array, plain_array
from jupyter_agent.kernel.objects.introspection import SCALARS, attributes_of, is_a, library
from jupyter_agent.kernel.objects.mutability import is_atom, is_plain, is_users

# Each variable or file is read whole up to these limits, and sampled past them.
MOST_BYTES = 8_000_000
MOST_OBJECTS = 40_000
MOST_COLUMNS = 200
MOST_DEPTH = 20
MOST_INPUTS = 40
LONGEST_TEXT = 500  # of a string among many
FILE_SAMPLES = 64
NESTED_COST = 10  # a nested object takes about as long as this many scalars
EVERYTHING = "*"
SHELL_MODULE = "IPython.core.interactiveshell"
PRINTABLE = frozenset({"datetime", "decimal", "fractions", "uuid", "re", "numpy", "pandas"})


class _Unreadable(Exception):
    """Its text is what follows the `?`."""


def fingerprints(python: str, namespace: dict[str, Any], files: Iterable[Path]) -> dict[str, str]:
    """By variable name or `file:PATH`. A value that starts with `?` proves nothing."""
    usage = read_source(python)
    found: dict[str, str] = {}
    pending, dynamic = deque(usage.reads.items()), usage.dynamic
    while pending:
        name, bound = pending.popleft()
        if name in found or name not in namespace or not _is_input(namespace[name], namespace):
            continue
        if len(found) == MOST_INPUTS:
            dynamic = True
            break
        digest = _Digest(namespace)
        found[name] = "?secret" if is_secret_name(name) else digest.of(namespace[name])
        for function in digest.functions:
            inner = read_function(function.__code__)
            dynamic |= inner.dynamic
            pending.extend((other, bound) for other in inner.reads if other not in bound)
    for position, path in enumerate(files):
        if position == MOST_INPUTS:
            dynamic = True
            break
        here = Path.cwd()
        shown = path.relative_to(here) if path.is_relative_to(here) else path
        found[f"file:{shown.as_posix()}"] = _of_file(path)
    return found | ({EVERYTHING: "?it may read more"} if dynamic else {})


def fingerprint(value: object, namespace: dict[str, Any]) -> str:
    """Of one value. It proves nothing if it starts with `?`, and says so if it is of a sample."""
    return _Digest(namespace).of(value)


def _is_input(value: Any, namespace: dict[str, Any]) -> bool:
    """Modules, and the functions and classes that come from them, are not data."""
    kind = type(value)
    if kind is FunctionType:
        return value.__globals__ is namespace or "__wrapped__" in vars(value)
    if issubclass(kind, type):
        return is_users(value, namespace)
    if kind is BuiltinFunctionType:
        return not issubclass(type(value.__self__), ModuleType)
    is_routine = is_a(value, "numpy", "ufunc") or kind.__name__ == "_ArrayFunctionDispatcher"
    is_shells = kind is MethodType and is_a(value.__self__, SHELL_MODULE, "InteractiveShell")
    return not (issubclass(kind, ModuleType) or is_routine or is_shells)


def of_files(files: Sequence[Path], root: Path) -> str:
    """Of their names and content together. Past the first few, the size stands for the content."""
    try:
        found = [
            (
                file.as_posix().removeprefix(root.as_posix()),
                _of_file(file) if n < MOST_INPUTS else file.stat().st_size,
            )
            for n, file in enumerate(sorted(files))
        ]
    except OSError:
        return "?unreadable file"
    crc = zlib.crc32(ascii(found).encode())
    return (
        f"{counted(len(files), 'data file')} #{crc:08x}{' (sampled)' * (len(files) > MOST_INPUTS)}"
    )


def _of_file(path: Path) -> str:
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


def _columnar_library(value: object) -> Any:
    return polars if polars.is_polars(value) else arrow if arrow.is_arrow(value) else None


def _title(value: Any) -> str:
    kind = type(value)
    if pandas.is_pandas(value) or is_array(value) or _columnar_library(value):
        return f"{kind.__name__} {'×'.join(map(str, value.shape))}".rstrip()
    if kind in (list, tuple, dict, set, frozenset):
        return f"{kind.__name__} {len(value)}"
    return "class" if issubclass(kind, type) else kind.__name__


class _Digest:
    """A checksum: it is there to notice accidents, and is several times faster than a hash.

    Notebooks store these, so the order in which it reads a value must never change.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.functions: list[FunctionType] = []
        self._namespace = namespace
        self._crc, self._sampled = 0, False
        self._open: list[int] = []

    def of(self, value: Any) -> str:
        try:
            self._value(value, 1.0)
        except _Unreadable as reason:
            return f"?{reason}"
        except Exception:  # a foreign subclass; no step should fail for its fingerprint
            return f"?{type(value).__name__}"
        return f"{_title(value)} #{self._crc:08x}" + " (sampled)" * self._sampled

    def _text(self, *parts: object) -> None:
        self._crc = zlib.crc32(repr(parts).encode(errors="backslashreplace"), self._crc)

    def _step(self, length: int, room: float) -> int:
        """Take every how many-th item, to take no more than there is room for."""
        step = max(1, -(-length // max(1, int(room))))
        self._sampled |= step > 1
        return step

    def _value(self, value: Any, share: float) -> None:
        """`share` is the part of the variable's limits that this value may use."""
        kind = type(value)
        if id(value) in self._open:
            return self._text("cycle", self._open.index(id(value)))
        if len(self._open) == MOST_DEPTH:
            raise _Unreadable("too deeply nested")
        self._open.append(id(value))
        if kind in (str, bytes, bytearray):
            if kind is str and is_secret_value(value[:LONGEST_TEXT]):
                raise _Unreadable("secret")
            self._text(len(value), value[:: self._step(len(value), share * MOST_BYTES / 8)])
        elif kind is int:
            self._text(hex(value))
        elif kind in SCALARS or kind in (range, slice):
            self._text(value)
        elif is_array(value):
            self._array(value, share)
        elif pandas.is_pandas(value):
            self._pandas(value, share)
        elif adapter := _columnar_library(value):
            self._columnar(adapter, value, share)
        elif pandas.is_index(value):
            self._index(value, share)
        elif issubclass(kind, dict):
            self._mapping(value, share)
        elif issubclass(kind, list | tuple | deque):
            self._items(list(value) if issubclass(kind, deque) else value, share)
        elif issubclass(kind, set | frozenset):
            self._set(value)
        else:
            self._object(value, share)
        self._open.pop()
        return None

    def _object(self, value: Any, share: float) -> None:
        kind = type(value)
        if kind is FunctionType or type(attributes_of(value).get("__wrapped__")) is FunctionType:
            self._function(inspect.unwrap(value), share)
        elif issubclass(kind, type):
            self._text(value.__name__)
            if is_users(value, self._namespace):
                members = {
                    n: getattr(m, "fget", getattr(m, "__func__", m)) for n, m in vars(value).items()
                }
                own = {n: m for n, m in members.items() if n[0] != "_" or type(m) is FunctionType}
                if dataclasses.is_dataclass(value):  # its generated methods have no source
                    own = {n: m for n, m in own.items() if not n.startswith("__")}
                self._items([*value.__bases__, own], share)
        elif issubclass(kind, Path):
            self._text(value.name)  # the folders differ from one machine to the next
        elif is_a(value, "enum", "Enum") or issubclass(kind, ModuleType):
            self._text(value.__name__ if issubclass(kind, ModuleType) else value.name)
        elif is_atom(kind) and library(kind) in PRINTABLE:
            self._text(str(value))
        elif is_plain(kind, self._namespace) and not hasattr(kind, "__slots__"):
            self._items([kind, attributes_of(value)], share)
        else:
            raise _Unreadable(kind.__name__)

    def _function(self, function: FunctionType, share: float) -> None:
        if function.__globals__ is not self._namespace:
            return self._text(function.__qualname__)
        self.functions.append(function)
        try:
            self._text(inspect.getsource(function.__code__).strip())
        except (OSError, SyntaxError):
            raise _Unreadable("function") from None
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        return self._items([function.__defaults__, function.__kwdefaults__, closure], share)

    def _items(self, items: Sequence[Any], share: float) -> None:
        self._text(len(items))
        taken = items[:: self._step(len(items), share * MOST_OBJECTS)]
        kinds = set(map(type, taken))
        if kinds <= SCALARS:
            if kinds & {str, bytes}:
                taken = list(self._shortened(taken))
            return self._text(*taken)
        taken = taken[:: self._step(len(taken), share * MOST_OBJECTS / NESTED_COST / 4)]
        for item in taken:
            self._value(item, share / len(taken))
        return None

    def _shortened(self, scalars: Sequence[Any]) -> Iterator[object]:
        for each in scalars:
            if type(each) in (str, bytes) and len(each) > LONGEST_TEXT:
                yield len(each), each[:: self._step(len(each), LONGEST_TEXT)]
            else:
                yield each

    def _mapping(self, mapping: dict[Any, Any], share: float) -> None:
        step = self._step(len(mapping), share * MOST_OBJECTS / 2)
        keys = list(islice(dict.keys(mapping), 0, None, step))
        # A checksum of a short password is as good as the password.
        settings = keys if len(self._open) <= 2 and len(keys) <= 50 else ()
        if any(type(key) is str and is_secret_name(key) for key in settings):
            raise _Unreadable("secret")
        self._text(len(mapping))
        self._items(keys, share)
        self._items(list(islice(dict.values(mapping), 0, None, step)), share)

    def _set(self, members: Any) -> None:
        """Its order differs between kernels, so it can only be read whole."""
        if len(members) > MOST_OBJECTS:
            raise _Unreadable("large set")
        if set(map(type, members)) <= SCALARS:
            return self._text(sorted(map(repr, members)))
        digests = sorted(_Digest(self._namespace).of(member) for member in members)
        if digests[0].startswith("?"):
            raise _Unreadable("set")
        return self._text(digests)

    def _array(self, array: Any, share: float) -> None:
        self._text(array.shape, array.dtype.str, array.dtype.names)
        if is_a(array, "numpy.ma", "MaskedArray"):
            self._array(sys.modules["numpy.ma"].getmaskarray(array), share)
        array = plain_array(array)
        boxed = array.dtype.hasobject or array.dtype.names
        room = MOST_OBJECTS if boxed else MOST_BYTES / max(1, array.itemsize)
        step = self._step(array.size, share * room)
        if step > 1:  # scattered reads are slow, and an even stride could stay in one column
            array = array.flat[:: step if boxed else step * 16 + 1]
        if boxed:
            self._items(array.ravel().tolist(), share)
        else:
            self._crc = zlib.crc32(array.tobytes(), self._crc)

    def _pandas(self, table: Any, share: float) -> None:
        width = table.shape[1] if table.ndim == 2 else 1
        if table.ndim == 2:
            self._index(table.columns, share)
        else:
            self._value(table.name, share)
        positions = range(0, width, self._step(width, share * MOST_COLUMNS + 8))
        self._index(table.index, share / (len(positions) + 1))
        for position in positions:
            self._column(pandas.column_values(table, position), share / len(positions))

    def _index(self, index: Any, share: float) -> None:
        self._text(*map(str, index.names))
        if pandas.is_range(index):
            self._text(range(index.start, index.stop, index.step))
        elif index.nlevels == 1:
            self._column(pandas.column_values(index, 0), share)
        else:
            for level, codes in zip(index.levels, index.codes, strict=True):
                self._column(pandas.column_values(level, 0), share / index.nlevels)
                self._array(codes, share / index.nlevels)

    def _column(self, values: Any, share: float) -> None:
        if is_array(values):
            return self._array(values, share)
        self._text(values.dtype.name)
        if pandas.is_categorical(values):
            self._index(values.categories, share)
            return self._array(values.codes, share)
        if hasattr(values, "asi8"):
            return self._array(values.asi8, share)
        taken = values[:: self._step(len(values), share * MOST_OBJECTS)]
        return self._items(taken.to_numpy(dtype=object, na_value=None).tolist(), share)

    def _columnar(self, adapter: Any, table: Any, share: float) -> None:
        """By their values, since these libraries' own hashes differ between versions."""
        self._items(read_table(table, sys.maxsize).names, share)
        columns = adapter.columns(table)
        columns = columns[:: self._step(len(columns), share * MOST_COLUMNS + 8)]
        for column in columns:
            step = self._step(len(column), share * MOST_OBJECTS / len(columns))
            kind, values = adapter.plain_values(column, step)
            self._text(kind)
            self._items(values, share / len(columns))
