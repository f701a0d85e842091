"""The user's own functions that a script may call, found by name without running anything."""

import ast
import inspect
import sys
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any

from jupyter_agent.kernel import own_file
from jupyter_agent.kernel.analysis.lookonly.objects import connection_kind
from jupyter_agent.kernel.objects.introspection import attributes_of, of_class

MOST_OBJECTS = 2000


class Called:
    """Their code as one tree, and the connections that it names."""

    def __init__(self, script: ast.AST, namespace: Mapping[str, object]) -> None:
        self.tree = ast.Module([], [])
        self.connections: list[object] = []
        self._members = {"__init__", "__call__", "__enter__", "__exit__", "__wrapped__"}
        self._met: dict[int, Any] = {}
        self._meet_named(script, namespace)
        known = None
        while known != (known := (len(self._met), len(self._members))):
            for owner in list(self._met.values()):
                for held in _holdings(owner):
                    for name in self._members & held.keys():
                        self._meet(held[name])

    def _meet_named(self, tree: ast.AST, namespace: Mapping[str, object]) -> None:
        for node in ast.walk(tree):
            match node:
                case ast.Name(name) if name in namespace:
                    self._meet(namespace[name])
                case ast.Attribute(attr=name):
                    self._members.add(name)
                case ast.ImportFrom(str(module), names) if module in sys.modules:
                    self._meet(sys.modules[module])
                    self._members.update(each.name for each in names)
                case ast.alias(name) if name in sys.modules:
                    self._meet(sys.modules[name])

    def _meet(self, value: Any) -> None:
        if id(value) in self._met or len(self._met) == MOST_OBJECTS:
            return
        self._met[id(value)] = value
        if connection_kind(value):
            self.connections.append(value)
        elif type(value) in (MethodType, staticmethod, classmethod):
            self._meet(value.__func__)
            self._meet(getattr(value, "__self__", None))
        elif type(value) is FunctionType and _is_users(value.__globals__):
            self.tree.body += (tree := _source_of(value)).body
            self._meet_named(tree, value.__globals__)
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # it has no value yet
                    self._meet(cell.cell_contents)


def _holdings(owner: Any) -> Iterator[Mapping[str, object]]:
    """Where its attributes are, if it is a function or one of the user's modules or objects."""
    if type(owner) is FunctionType or (type(owner) is ModuleType and _is_users(vars(owner))):
        yield vars(owner)
    for cls in of_class(owner if issubclass(type(owner), type) else type(owner), "__mro__"):
        home = of_class(cls, "__module__")
        if home == "__main__" or _is_users(attributes_of(sys.modules.get(home))):
            yield from (of_class(cls, "__dict__"), attributes_of(owner))


def _is_users(module: Mapping[str, Any]) -> bool:
    """Whether these are the globals of the notebook, or of a file that was not installed."""
    return module.get("__name__") == "__main__" or bool(own_file(module))


def _source_of(function: FunctionType) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
        except (OSError, SyntaxError, ValueError):
            return ast.Module([], [])
