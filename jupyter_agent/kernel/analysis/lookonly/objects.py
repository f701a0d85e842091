"""Describing the namespace's real objects by their exact types, without calling into them."""

import ast
import gc
import linecache
import sys
from collections.abc import Collection, Iterator, Mapping, Set
from functools import cached_property
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any

from jupyter_agent.core.secrets import is_secret_name, is_secret_value
from jupyter_agent.kernel.analysis.lookonly.allowlist import AllowList
from jupyter_agent.kernel.analysis.lookonly.scopes import Scope
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    CONTAINERS,
    DATA,
    MAPPINGS,
    NONE,
    PATH_ROLES,
    REAL_CELLS,
    Closure,
    Heap,
    Library,
    Site,
    Value,
    join,
    literal,
    of,
)
from jupyter_agent.kernel.objects.adapters.numpy import is_array
from jupyter_agent.kernel.objects.adapters.pandas import block_arrays, is_pandas
from jupyter_agent.kernel.objects.adapters.polars import is_polars
from jupyter_agent.kernel.objects.introspection import is_a, library_of, of_class
from jupyter_agent.kernel.objects.kinds import kind_of

FEW = 64  # a container of up to this many items is described item by item
DEEPEST = 12
MOST_ITEMS = 2_000_000
MOST_SINGLY = 5_000
SAMPLED_CELLS = 20_000
LONGEST_TEXT = 10_000
FACTORIES = (None, list, dict, set, int, float, str)


class Unfit(Exception):
    """The object cannot be used without asking. The message completes "it uses x, ..."."""


def member_value(allowed: AllowList, module: str, name: str) -> Value | None:
    if f"{module}.{name}" in allowed.modules:
        return Value(frozenset({"module"}), modules=frozenset({f"{module}.{name}"}))
    if entry := allowed.calls(module).get(name):
        # A class such as `float` also serves as data, and is harmless whoever calls it.
        kind = "scalar" if "inert" in entry.flags else "function"
        return Value(frozenset({kind}), callees=frozenset({Library(name, (entry,))}))
    if entry := allowed.attributes(module).get(name):
        return of(entry.result)
    return None


class Objects:
    def __init__(
        self,
        allowed: AllowList,
        namespace: Mapping[str, object],
        scratch: Set[str],
        heap: Heap,
        top: Scope,
    ) -> None:
        self._allowed = allowed
        self._namespace = namespace
        self._scratch = scratch
        self._heap = heap
        self._top = top
        self._values: dict[str, Value] = {}
        self._described = 0
        self.connections: dict[str, object] = {}
        self.with_mutable_cells: set[str] = set()
        self.formulas: dict[str, set[str]] = {}  # which a fitted model evaluates to predict

    def variable(self, name: str) -> Value:
        if name not in self._values:
            self._described = 0
            try:
                if is_secret_name(name):
                    raise Unfit("which looks like a secret")
                self._values[name] = self._describe(self._namespace[name], name, 0)
            except Unfit as unfit:
                unknown = of("unknown", frozenset({name}))
                self._values[name] = unknown._replace(problem=f"uses {name}, {unfit}")
        return self._values[name]

    def has_met_data(self) -> bool:
        """Whether the script has named a variable that it could change something through."""
        return any(value.roots or _is_closure(value) for value in self._values.values())

    def is_data(self, name: str) -> bool:
        return self._types.get(type(self._namespace[name])) in DATA

    def class_has(self, attribute: str, only_tables: bool) -> bool:
        """Whether some class of data has this attribute, so that it may not be a column."""
        having = (base for base in self._data_classes if attribute in vars(base))
        return any(not only_tables or base.__module__ != "collections" for base in having)

    @cached_property
    def _types(self) -> dict[type, str]:
        return self._allowed.loaded_types()

    @cached_property
    def _data_classes(self) -> set[type]:
        kinds = DATA | {"passing"}
        return {base for cls, kind in self._types.items() if kind in kinds for base in cls.__mro__}

    @cached_property
    def _members(self) -> dict[int, tuple[str, str]]:
        return self._allowed.loaded_members()

    @cached_property
    def _atoms(self) -> set[type]:
        return {cls for cls, kind in self._types.items() if kind in ATOMS}

    def _describe(self, thing: Any, name: str, depth: int) -> Value:
        self._described += 1
        if depth > DEEPEST or self._described > MOST_SINGLY:
            raise Unfit("which is too large or too deeply nested to check")
        kind, own = self._types.get(type(thing)), frozenset({name})
        if kind is None or kind == "passing":
            return self._unlisted(thing, name, depth)
        if kind == "text":
            if is_secret_value(thing[:LONGEST_TEXT]):
                raise Unfit("which looks like a secret")
            return literal(thing) if len(thing) <= LONGEST_TEXT else of(kind)
        if kind == "scalar":
            return literal(thing.item() if is_a(thing, "numpy", "number") else thing)
        if kind == "path":
            return of(kind)
        if kind in CONTAINERS:
            return self._container(thing, kind, name, depth)
        if kind == "estimator":
            self._check_estimator(thing, name, depth)
        elif kind == "model":
            fitted = vars(thing).get("_results", thing)
            if formula := vars(vars(fitted).get("model", fitted)).get("formula"):
                self.formulas.setdefault(name, set()).add(formula if type(formula) is str else "?")
        elif kind in DATA and self._has_mutable_cells(thing, name, depth):
            self.with_mutable_cells.add(name)
            self._heap.add(REAL_CELLS, of("any"))
            return of(kind, own, own)
        return of(kind, own, own if kind == "record" else NONE)

    def _unlisted(self, thing: Any, name: str, depth: int) -> Value:
        cls = type(thing)
        if issubclass(cls, ModuleType):
            for module in self._allowed.modules - {"builtins"}:
                if sys.modules.get(module) is thing:
                    return Value(frozenset({"module"}), modules=frozenset({module}))
            raise Unfit("a module that may do more than read")
        if id(thing) in self._members:
            module, member = self._members[id(thing)]
            entry = self._allowed.calls(module).get(member)
            if depth and entry and PATH_ROLES.intersection(entry.positional):
                raise Unfit("which holds a reader whose paths cannot be checked")
            return member_value(self._allowed, module, member) or of("unknown")
        if name == "open" and not depth and _is_ipythons_open(thing):
            return member_value(self._allowed, "builtins", name) or of("unknown")
        if kind := connection_kind(thing):
            from jupyter_agent.kernel.sql.scripts import objection

            if why := objection(thing):
                self.connections.setdefault(name, thing)
                raise Unfit(why)
            self.connections[name if not depth else f"{name} {id(thing)}"] = thing
            return of(kind, frozenset({name}))
        if is_a(thing, "numpy", "dtype") or (
            library_of(thing) == "pandas" and is_a(thing, "pandas.api.extensions", "ExtensionDtype")
        ):
            return of("scalar")
        if cls is FunctionType:
            if name in self._scratch and (closure := self._earlier_function(thing, name, depth)):
                return closure
            raise Unfit("a function that could do anything")
        if any("__next__" in of_class(base, "__dict__") for base in of_class(cls, "__mro__")):
            raise Unfit("an iterator that reading would use up")
        if issubclass(cls, type):
            raise Unfit("a class whose code could do anything")
        label = of_class(cls, "__name__")
        if library_of(thing) in self._allowed.words["engines"] or label.startswith("Lazy"):
            raise Unfit("which runs on a lazy or remote engine")
        what = "which holds an object" if depth else "an object"
        raise Unfit(f"{what} of type {label} that may do more than read")

    def _container(self, thing: Any, kind: str, name: str, depth: int) -> Value:
        own = frozenset({name})
        if kind == "defaultdict" and not any(thing.default_factory is f for f in FACTORIES):
            raise Unfit("whose default is made by a function that could do anything")
        places = kind == "tuple" and len(thing) <= FEW
        site = Site(id(thing), len(thing) if places else 0)
        if kind in MAPPINGS:
            if any(type(key) is str and is_secret_name(key) for key in islice(thing, FEW)):
                raise Unfit("which seems to hold a secret")
            self._heap.add((site, "key"), self._items(thing.keys(), name, depth))
            self._heap.add((site, "item"), self._items(thing.values(), name, depth))
            if kind == "defaultdict":
                self._heap.add((site, "item"), of("any", own, own))
        elif places:
            for place, item in enumerate(thing):
                self._heap.add((site, place), self._describe(item, name, depth + 1))
        else:
            self._heap.add((site, "item"), self._items(thing, name, depth))
        return Value(frozenset({kind}), own, sites=frozenset({site}))

    def _items(self, items: Collection[Any], name: str, depth: int) -> Value:
        if len(items) <= FEW:
            return join([self._describe(item, name, depth + 1) for item in items])
        for item in islice(items, 4):
            self._describe(item, name, depth + 1)
        if all(self._types.get(type(item)) == "path" for item in items):
            return of("path")
        if self._check_many(items, name, depth):
            self._heap.add(REAL_CELLS, of("any"))
            return of("any", frozenset({name}), frozenset({name}))
        return Value(ATOMS)

    def _check_many(self, items: Collection[Any], name: str, depth: int) -> bool:
        """Check a level at a time, which is far faster. True if anything in there is mutable."""
        counted, plain = 0, {list, tuple, dict, set}
        for level in range(DEEPEST):
            counted += len(items)
            if counted > MOST_ITEMS:
                break
            others = set(map(type, items)) - self._atoms
            if not others:
                return level > 0
            for item in items if others - plain else ():
                if type(item) in others and type(item) not in plain:
                    kinds = self._describe(item, name, depth + 1).kinds
                    if not kinds <= DATA - {"defaultdict"}:
                        raise Unfit("which holds more than plain data")
            items = gc.get_referents(*(item for item in items if type(item) in plain))
        raise Unfit("which is too large or too deeply nested to check")

    def _has_mutable_cells(self, thing: Any, name: str, depth: int) -> bool:
        arrays = list(self._object_arrays(thing))
        share = max(SAMPLED_CELLS // max(len(arrays), 1), 8)
        mutable = False
        for array in arrays:
            rows = array.reshape(1, -1) if array.ndim < 2 else array
            step = -(-array.size // share) or 1
            sample = (rows[..., ::step] if rows.shape[-1] > len(rows) else rows[::step]).ravel()
            mutable |= self._check_many(sample.tolist(), name, depth)
        return mutable

    def _object_arrays(self, thing: Any) -> Iterator[Any]:
        if self._types.get(type(thing)) not in DATA:
            raise Unfit("which is built on an object of an unknown type")
        if is_pandas(thing):
            if any(k[0] != "_" and library_of(v) != "pandas" for k, v in vars(thing).items()):
                raise Unfit("which has attributes of its own")
            for array in block_arrays(thing):
                if library_of(array) not in ("numpy", "pandas"):
                    raise Unfit("which has a column of an unknown type")
                if is_array(array) and array.dtype.kind == "O":
                    yield array
        elif is_array(thing):
            if thing.dtype.kind == "O":
                yield thing
            elif thing.dtype.kind == "V" and thing.dtype.hasobject:
                raise Unfit("which holds objects of unknown types")
        elif is_a(thing, "pandas", "Index"):
            if type(thing).__name__ == "Index" and thing.dtype == object:
                yield thing.to_numpy()
        elif is_polars(thing):
            dtypes = thing.dtypes if is_a(thing, "polars", "DataFrame") else [thing.dtype]
            if sys.modules["polars"].Object in dtypes:
                raise Unfit("which holds objects of unknown types")
        elif library_of(thing) == "pandas" and "obj" in getattr(thing, "__dict__", ()):
            yield from self._object_arrays(thing.obj)  # a groupby or a window

    def _check_estimator(self, estimator: Any, name: str, depth: int) -> None:
        for key, setting in vars(estimator).items():
            if key.startswith("_") or key.endswith("_"):
                continue
            if key.lower() in ("copy", "copy_x") and setting is not True:
                raise Unfit("which is set to overwrite its input")
            if key in ("memory", "n_jobs") and setting is not None:
                if key == "memory" or "Forest" not in type(estimator).__name__:
                    raise Unfit(f"whose {key} setting reaches outside the kernel")
            elif key == "param_grid" and not self._is_plain_grid(setting):
                raise Unfit("which searches over unknown settings")
            if "generator" in self._describe(setting, name, depth + 1).kinds:
                raise Unfit("which draws from a random generator of its own")

    def _is_plain_grid(self, grid: object) -> bool:
        known = self._allowed.calls("<estimator>")["fit"].table.keywords
        return type(grid) is dict and all(
            type(key) is str and known.get(key.rpartition("__")[2]) == "data" for key in grid
        )

    def _earlier_function(self, function: FunctionType, name: str, depth: int) -> Value | None:
        """A function from an earlier script, if its source is still there and is really its."""
        code = function.__code__
        if function.__globals__ is not self._namespace or code.co_freevars or vars(function):
            return None
        cached = linecache.cache.get(code.co_filename, ())
        try:
            tree = ast.parse("".join(cached[2]) if len(cached) == 4 else "")
        except SyntaxError:
            return None
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.Lambda) and _compiles_to(node, code):
                parameters = reversed(code.co_varnames[: code.co_argcount])
                defaults = dict(
                    zip(parameters, reversed(function.__defaults__ or ()), strict=False)
                )
                for parameter, default in (defaults | (function.__kwdefaults__ or {})).items():
                    self._heap.add((node, parameter), self._describe(default, name, depth + 1))
                return Value(frozenset({"function"}), callees=frozenset({Closure(node, self._top)}))
        return None


def _is_closure(value: Value) -> bool:
    return any(isinstance(callee, Closure) for callee in value.callees)  # it may have defaults


def _is_ipythons_open(thing: object) -> bool:
    return thing is getattr(
        sys.modules.get("IPython.core.interactiveshell"), "_modified_open", open
    )


def connection_kind(thing: object) -> str:
    """A subclass of a connection could do anything, so only the libraries' own classes count."""
    if library_of(thing) not in ("sqlite3", "duckdb", "psycopg", "psycopg2", "sqlalchemy"):
        return ""
    if (kind := kind_of(thing)) == "sqlalchemy":
        return "alchemy_engine" if is_a(thing, "sqlalchemy", "Engine") else "alchemy_connection"
    return {"sqlite": "sqlite", "duckdb": "duckdb", "psycopg": "postgres"}.get(kind, "")


def _compiles_to(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if node.lineno != code.co_firstlineno:
        return False
    statement = ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node
    try:
        module = compile(ast.Module([statement], []), code.co_filename, "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return any(_outline(made) == _outline(code) for made in module.co_consts)


def _outline(code: object) -> object:
    # Not the bytecode, which depends on the imports that were compiled along with it.
    if not isinstance(code, CodeType):
        return code
    return code.co_name, code.co_names, code.co_varnames, tuple(map(_outline, code.co_consts))
