"""Looking at an object without running any of its code, or importing its library."""

import sys
from types import FunctionType, ModuleType
from typing import Any

SCALARS = frozenset({int, float, complex, bool, str, bytes, type(None)})


def of_class(cls: type, attribute: str) -> Any:
    """A class's own attribute, read past any metaclass."""
    return type.__dict__[attribute].__get__(cls)


def library(cls: type) -> str:
    """The package that defines a class. Its compiled part, such as `_duckdb`, counts as it."""
    module = of_class(cls, "__module__")
    package = module.partition(".")[0] if isinstance(module, str) else ""
    return package if package == "__main__" else package.lstrip("_")


def library_of(value: object) -> str:
    return library(type(value))


def is_a(value: object, module: str, *classes: str) -> bool:
    """Unlike `isinstance`, it never reads `__class__`, which would make a proxy load its target."""
    members = getattr(sys.modules.get(module), "__dict__", None)
    return bool(members and issubclass(type(value), tuple([members.get(c, ()) for c in classes])))


def is_imported(value: Any) -> bool:
    """Whether it is a module, or a function or class that was not defined in this kernel."""
    if type(value) is FunctionType or issubclass(type(value), type):
        return getattr(value, "__module__", None) not in ("__main__", None)
    return issubclass(type(value), ModuleType)


def attributes_of(value: object) -> dict[str, Any]:
    """What an object holds, without its properties or its `__getattr__`."""
    try:
        found = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return found if type(found) is dict else {}
