"""A quick look at a value when it is assigned: can it change, and can it hold other objects?"""

import os
import sys
from itertools import islice
from opcode import opmap
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jupyter_agent.kernel.objects.adapters.library import Library

# A value's nature:
FIXED = "fixed"  # it cannot change
FLAT = "flat"  # data that holds no other changeable object
TABLE = "table"  # the same, and its columns are followed one by one
VIEW = "view"  # it shares the memory of what it was made from
BOX = "box"  # it may hold other objects, and changes only where code visibly writes to it
LAZY = "lazy"  # it looks at data that it never changes, as a group-by does
OPAQUE = "opaque"  # any call may change it
STREAM = "stream"  # any use changes it: an iterator, a random generator
CONNECTION = "connection"  # what it gives comes from outside the kernel
FUNCTION = "function"  # a function or a class that the user defined

BOUND = "functools"  # the library of a partial or a bound method, which works on what it holds

ITEMS_SEEN = 200
LONGEST_PATH = 400
SCALARS = frozenset({int, float, complex, bool, str, bytes, type(None), range})
CONTAINERS = (list, dict, set, tuple, frozenset)
FIXED_LIBRARIES = frozenset(
    {"datetime", "decimal", "fractions", "pathlib", "re", "uuid", "enum", "typing"}
)
WITHOUT_ADAPTER = sys.stdlib_module_names | {"__main__", "IPython", "ipykernel"}
CONNECTORS = ("sqlite3", "duckdb", "_duckdb", "sqlalchemy", "psycopg", "pymysql", "ibis", "pyspark")
GENERATORS = frozenset({"Generator", "RandomState", "Random"})


class Glance(NamedTuple):
    address: int
    nature: str
    library: str
    path: str = ""  # the value itself, if it may name a file or a folder


def glance(value: Any, deep: bool = True) -> Glance:
    """Unless it is `deep`, every container counts as a box."""
    kind = type(value)
    try:
        nature, library = _nature(value, deep), _library(value)
        is_path = kind is str or library == "pathlib"
        path = os.fspath(value) if is_path else ""
    except Exception:  # a half-built object must not fail the user's cell
        return Glance(id(value), OPAQUE, "")
    return Glance(id(value), nature, library, path if may_be_path(path) else "")


def may_be_path(text: str) -> bool:
    return len(text) < LONGEST_PATH and text.isprintable()


def _library(value: Any) -> str:
    kind = type(value)
    if kind is ModuleType:
        return str(value.__name__).partition(".")[0]
    if kind in (MethodType, BuiltinMethodType) and type(value.__self__) is not ModuleType:
        return BOUND
    owner = value if kind is FunctionType or issubclass(kind, type) else kind
    return str(owner.__module__).partition(".")[0]


def _nature(value: Any, deep: bool = True) -> str:
    kind = type(value)
    if kind in SCALARS:
        return FIXED
    library = _library(value)
    # Asked of a module too, so that the adapters load beside the user's much slower import.
    adapted = None if library in WITHOUT_ADAPTER else _adapter(library)
    if kind is FunctionType:
        return OPAQUE if _keeps_state(value) else FUNCTION if library == "__main__" else FIXED
    if kind.__name__ == "_lru_cache_wrapper":
        return FUNCTION
    if library == BOUND:
        return OPAQUE
    if issubclass(kind, type):
        return FUNCTION if library == "__main__" else FIXED
    if issubclass(kind, ModuleType) or library in FIXED_LIBRARIES:
        return FIXED
    if library.startswith(CONNECTORS):
        return CONNECTION
    if kind.__name__ in GENERATORS or hasattr(kind, "__next__"):
        return STREAM
    if base := next((each for each in CONTAINERS if issubclass(kind, each)), None):
        return _of_container(value, base) if deep else BOX
    if adapted:
        return adapted.nature(value, lambda part: _nature(part, deep=False) == OPAQUE)
    own = all(each.__module__ in ("__main__", "builtins", "abc", "typing") for each in kind.__mro__)
    return BOX if own or library in ("collections", "types") else OPAQUE


def _adapter(library: str) -> "Library | None":
    from jupyter_agent.kernel.objects.adapters import BY_PACKAGE

    return BY_PACKAGE.get(library)


def _of_container(value: Any, base: Any) -> str:
    items = dict.values(value) if base is dict else base.__iter__(value)
    one_of_each = {type(item): item for item in islice(items, ITEMS_SEEN)}.values()
    natures = {_nature(item, deep=False) for item in one_of_each}
    if natures <= {FIXED}:
        return FIXED if base in (tuple, frozenset) else FLAT
    return OPAQUE if natures & {OPAQUE, STREAM} else BOX


def _keeps_state(function: FunctionType) -> bool:
    if function.__module__ != "__main__":
        return False
    cells = function.__closure__ or ()
    if cells and opmap["STORE_DEREF"] in function.__code__.co_code[::2]:
        return True
    held = [*(function.__defaults__ or ()), *(cell.cell_contents for cell in cells)]
    return any(type(each) in (list, dict, set) for each in held)
