"""Checking each path that a proved script reads, at the moment before it is opened.

The readers that the proof met are wrapped for as long as the script runs. An audit hook would be
simpler, but it cannot be removed, and misses the readers that are written in C or Rust.
"""

import functools
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any, NamedTuple

from jupyter_agent.kernel.objects.introspection import is_a
from jupyter_agent.kernel.run.patches import replaced

FROM_WILDCARD = re.compile(r"[^/\\]*[*?\[].*", re.DOTALL)
READ_ONLY_URI = re.compile(r"file:([^?%#]+)\?mode=ro")  # of SQLite
Check = Callable[[object, str], None]  # of a path, and the role that it was given in


class Reader(NamedTuple):
    owner: str  # a module, or `module:Class`
    name: str
    role: str  # of its first parameter, which is the path
    keyword: str = ""  # that parameter's name
    shared: bool = False  # libraries call it too, for files of their own


class _Guard:
    def __init__(self, namespace: dict[str, Any], check: Check, opened: Callable[[Any], None]):
        self._namespace, self._check, self._opened = namespace, check, opened
        self._thread: int | None = threading.get_ident()

    def end(self) -> None:
        """A wrapper that the script has put away in a list does nothing from now on."""
        self._thread = None

    def wrapped(self, reader: Reader, original: Any, place: int) -> Any:
        @functools.wraps(original)
        def read(*arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__")
            is_scripts = not reader.shared or caller == self._namespace.get("__name__")
            if self._thread != threading.get_ident() or not is_scripts:
                return original(*arguments, **keywords)
            default = ":memory:" if reader.role == "database" else "."
            path = (
                arguments[place]
                if len(arguments) > place
                else keywords.get(reader.keyword, default)
            )
            if keywords.get("uri") and (address := READ_ONLY_URI.fullmatch(str(path))):
                path = address[1]
            if reader.role == "pattern":
                return self._matches(path, original, arguments, keywords)
            for each in path if type(path) in (list, tuple) else [path]:
                if not _is_open(each):
                    self._check(each, reader.role)
            result = original(*arguments, **keywords)
            if reader.role == "database":
                self._opened(result)
            return self._walked(result) if reader.name == "walk" else result

        return read

    def _walked(self, steps: Iterable[Any]) -> Iterator[Any]:
        """Each folder is checked before its names are given. One that is pruned never asks."""
        for step in steps:
            if self._thread:
                self._check(step[0], "folder")
            yield step

    def _matches(self, start: Any, search: Any, arguments: Any, keywords: Any) -> Iterable[Any]:
        """Where a pattern leads shows only in its matches, so each one's folder is checked."""
        is_method = not isinstance(start, str | bytes)
        self._check(start if is_method else FROM_WILDCARD.sub("", os.fsdecode(start)), "folder")
        found = search(*arguments, **keywords)

        def checked() -> Iterator[Any]:
            for match in found:
                if self._thread:
                    self._check(os.path.dirname(match), "folder")  # noqa: PTH120
                yield match

        return list(checked()) if type(found) is list else checked()


def _is_open(source: object) -> bool:
    """The proof lets a script have no open file but those that were checked as it opened them."""
    return is_a(source, "_io", "_IOBase") or is_a(source, "pandas", "ExcelFile")


@contextmanager
def checking(
    readers: Iterable[Reader],
    namespace: dict[str, Any],
    check: Check,
    opened: Callable[[Any], None],
) -> Iterator[None]:
    """`check` raises to prevent a read. `opened` is given each database that the script opens."""
    guard, pairs = _Guard(namespace, check, opened), []
    with ExitStack() as stack:
        stack.callback(guard.end)
        for reader in readers:
            if reader.owner == "builtins":  # the script's own name for it, and nobody else's
                stack.enter_context(_own_open(namespace, guard, reader))
                continue
            module, _, cls = reader.owner.partition(":")
            with suppress(ImportError):  # the script fails at the same import
                owner = getattr(import_module(module), cls) if cls else import_module(module)
                if (original := getattr(owner, reader.name, None)) is None:
                    continue
                if isinstance(original, type):  # it must stay the class that it is
                    wrapper = guard.wrapped(reader, vars(original)["__init__"], 1)
                    stack.enter_context(replaced(original, "__init__", wrapper))
                else:
                    pairs.append((original, wrapper := guard.wrapped(reader, original, 0)))
                    stack.enter_context(replaced(owner, reader.name, wrapper))
        # For `from pandas import read_csv`, in an earlier cell or in this script.
        _rebind(namespace, {id(original): wrapper for original, wrapper in pairs})
        stack.callback(_rebind, namespace, {id(wrapper): original for original, wrapper in pairs})
        yield


@contextmanager
def _own_open(namespace: dict[str, Any], guard: _Guard, reader: Reader) -> Iterator[None]:
    had, original = "open" in namespace, namespace.get("open", open)
    wrapper = namespace["open"] = guard.wrapped(reader, original, 0)
    try:
        yield
    finally:
        _rebind(namespace, {id(wrapper): original})
        if not had:
            del namespace["open"]


def _rebind(namespace: dict[str, Any], replacements: dict[int, object]) -> None:
    for name, value in list(namespace.items()) if replacements else ():
        if id(value) in replacements:
            namespace[name] = replacements[id(value)]
