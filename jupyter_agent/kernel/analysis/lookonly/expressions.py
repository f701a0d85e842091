"""Walking expressions."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis
from jupyter_agent.kernel.analysis.lookonly.calls import LibraryCall
from jupyter_agent.kernel.analysis.lookonly.embedded import EmbeddedCode
from jupyter_agent.kernel.analysis.lookonly.members import as_operand, attribute, subscript
from jupyter_agent.kernel.analysis.lookonly.objects import member_value
from jupyter_agent.kernel.analysis.lookonly.operators import combine, compare, concatenate, negate
from jupyter_agent.kernel.analysis.lookonly.scopes import Scope, bound_names
from jupyter_agent.kernel.analysis.lookonly.sources import note_sql_writes, note_to_sql
from jupyter_agent.kernel.analysis.lookonly.strings import NEVER_HARMLESS
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    COLUMN,
    DATA,
    NOTHING,
    SCALAR,
    TEXT,
    UNKNOWN,
    Arguments,
    Closure,
    Library,
    Value,
    join,
    literal,
)

MOST_STEPS = 50_000
INDEXERS = frozenset({"loc", "iloc", "at", "iat"})


class TooInvolved(Exception):
    pass


class Expressions(ABC):
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.scope = analysis.top
        self._scopes: dict[Hashable, Scope] = {}
        self._embedded = EmbeddedCode(self)
        self._runs_later = False
        self._steps = 0

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def define(self, node: ast.FunctionDef | ast.Lambda) -> Value: ...

    @abstractmethod
    def run(self, closure: Closure, arguments: Arguments) -> Value: ...

    @contextmanager
    def inside(self, key: Hashable, scope: Scope, later: bool = False) -> Iterator[None]:
        """Enter a scope, which is the same object on each walk so that the heap can settle."""
        outer = self.scope, self._runs_later
        self.scope = self._scopes.setdefault(key, scope)
        self.scope.values = {}
        self._runs_later |= later
        try:
            yield
        finally:
            self.scope, self._runs_later = outer

    def before_script(self, name: str) -> Value:
        analysis = self.analysis
        if name in analysis.namespace:
            return analysis.objects.variable(name)
        if listed := member_value(analysis.allowed, "builtins", name):
            return listed
        if name == "get_ipython" or name in vars(builtins):
            return UNKNOWN._replace(problem=f"uses {name}, which may do more than read")
        return NOTHING

    def look_up(self, name: str) -> Value:
        scope, later, in_closure = self.scope, False, False
        while scope.parent and name not in scope.names:
            later, in_closure = self._runs_later, in_closure or scope.is_function
            scope = scope.parent
        value = scope.values.get(name) or (NOTHING if scope.parent else self.before_script(name))
        if later or (in_closure and scope.parent):
            value = join((value, self.analysis.heap.read((scope, name))))
        return value

    def read(self, name: str) -> Value:
        analysis, value = self.analysis, self.look_up(name)
        if name.startswith("__") and name != "__":
            return analysis.ask(f"uses {name}")
        if value.problem:
            analysis.ask(value.problem)
        elif value is NOTHING and not self.is_defined(name):
            return analysis.ask(f"uses {name}, which is not defined")
        for formula in analysis.objects.formulas.pop(name, ()):
            with self.inside("formula", Scope(analysis.top), later=True):
                self.check_code(formula, "formula")
        return value

    def is_defined(self, name: str) -> bool:
        scope = self.scope
        while scope.parent and name not in scope.names:
            scope = scope.parent
        return bool(scope.parent) or name in self.analysis.binds or name in self.analysis.namespace

    def value(self, node: ast.expr | None) -> Value:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise TooInvolved
        analysis = self.analysis
        match node:
            case None:
                return literal(None)
            case ast.Name():
                return self.read(node.id)
            case ast.Constant():
                if isinstance(node.value, str) and NEVER_HARMLESS.search(node.value):
                    analysis.ask("has a string that a library would act on")
                return literal(node.value)
            case ast.Attribute():
                if node.attr in INDEXERS:  # as a cell of an array, it would be lost from sight
                    analysis.ask(f"uses {node.attr} without a subscript")
                return attribute(analysis, self.value(node.value), node, called=False)
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                return subscript(analysis, self.indexed(node), self.key(node.slice), node)
            case ast.Slice():
                for bound in (node.lower, node.upper, node.step):
                    analysis.require_data(self.value(bound), "slices by")
                return SCALAR
            case ast.BinOp():
                left, right = (as_operand(analysis, self.value(n)) for n in (node.left, node.right))
                return combine(analysis, left, right, node)
            case ast.UnaryOp():
                return negate(analysis, self.value(node.operand), node)
            case ast.Compare():
                return compare([self.value(each) for each in (node.left, *node.comparators)], node)
            case ast.BoolOp():
                return join([self.value(each) for each in node.values])
            case ast.IfExp():
                self.value(node.test)
                return join((self.value(node.body), self.value(node.orelse)))
            case ast.JoinedStr():
                return concatenate([self.value(piece) for piece in node.values])
            case ast.FormattedValue():
                return self._formatted(node)
            case ast.Tuple() | ast.List() | ast.Set():
                return self._sequence(node)
            case ast.Dict():
                return self._dict(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Starred():
                return analysis.element(self.value(node.value))
            case ast.Lambda():
                return self.define(node)
            case ast.NamedExpr():
                return self._named(node)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child)
        return analysis.ask(f"uses {type(node).__name__.lower()}, which is not checked")

    def indexed(self, node: ast.Subscript) -> Value:
        owner = node.value
        if isinstance(owner, ast.Attribute):
            return attribute(self.analysis, self.value(owner.value), owner, called=False)
        return self.value(owner)

    def key(self, node: ast.expr) -> Value:
        """A subscript, where pandas calls a function with the table."""
        key = self.value(node)
        for inner in self.analysis.within(key):
            if inner.callees:
                returned = self.call_back(inner, Arguments((COLUMN,)), (node, "callback"))
                self.analysis.require_data(returned, "indexes by")
            if not inner.kinds <= DATA | {"function", "class"}:
                self.analysis.require_data(inner, "indexes by")
        return key

    def _named(self, node: ast.NamedExpr) -> Value:
        value, name = self.value(node.value), node.target.id
        if self.scope.parent and not (self.scope.is_function and name in self.scope.names):
            if self.analysis.is_users(name):
                self.analysis.rebind(name, "overwrites")
            return self.analysis.ask("binds a name from inside an expression")
        # It may sit in a branch of the expression that is not taken.
        self.assign(node.target, join((value, self.look_up(name))))
        return value

    def _formatted(self, node: ast.FormattedValue) -> Value:
        value = self.value(node.value)
        if node.format_spec is None:
            is_plain = node.conversion == -1 and value.kinds <= ATOMS
            return TEXT._replace(texts=value.texts) if is_plain else TEXT
        specifications = self.value(node.format_spec).texts
        numeric = specifications and all(
            spec[-1:] in ("f", "d") and spec[:-1].strip(".0123456789") == ""
            for spec in specifications
        )
        return literal("(0)") if numeric else TEXT

    def _sequence(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        items = [self.value(each) for each in node.elts]
        kind = type(node).__name__.lower()
        if kind == "tuple" and not any(isinstance(each, ast.Starred) for each in node.elts):
            return self.analysis.tuple_of(node, items)
        return self.analysis.container(kind, node, join(items))

    def _dict(self, node: ast.Dict) -> Value:
        analysis, keys, items = self.analysis, [], []
        for key, item in zip(node.keys, node.values, strict=True):
            if key is None:
                other = self.value(item)
                keys.append(analysis.element(other))
                items += [analysis.contents(other), analysis.piece(other)]
            else:
                keys.append(self.value(key))
                items.append(self.value(item))
        return analysis.container("dict", node, join(items), join(keys))

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Value:
        names = frozenset(bound_names(clause.target for clause in node.generators))
        source = self.value(node.generators[0].iter)
        with self.inside(node, Scope(self.scope, names), isinstance(node, ast.GeneratorExp)):
            for place, clause in enumerate(node.generators):
                if place:
                    source = self.value(clause.iter)
                self.assign(clause.target, self.analysis.element(source))
                if len(node.generators) > 1:  # a later clause may have bound them, the time before
                    self.scope.values = {n: self.analysis.heap.read((self.scope, n)) for n in names}
                for condition in clause.ifs:
                    self.value(condition)
            if isinstance(node, ast.DictComp):
                key = self.value(node.key)
                return self.analysis.container("dict", node, self.value(node.value), key)
            kind = "set" if isinstance(node, ast.SetComp) else "list"
            return self.analysis.container(kind, node, self.value(node.elt))

    def _call(self, node: ast.Call) -> Value:
        analysis = self.analysis
        if isinstance(node.func, ast.Attribute):
            receiver = self.value(node.func.value)
            function = attribute(analysis, receiver, node.func, called=True)
        else:
            receiver, function = NOTHING, self.value(node.func)
        positional = tuple(self.value(each) for each in node.args)
        keywords: list[tuple[str, Value]] = []
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg:
                keywords.append((keyword.arg, value))
            elif value.only("dict") and (names := analysis.keys(value).texts) is not None:
                keywords += [(name, analysis.contents(value)) for name in sorted(names)]
            else:
                analysis.ask("unpacks arguments whose names cannot be checked")
        if "unknown" in function.kinds:
            self._guess_changes(node, receiver, dict(keywords))
            if isinstance(node.func, ast.Attribute) and node.func.attr.startswith("execute"):
                note_sql_writes(analysis, receiver, join(positional[:1]))
            elif isinstance(node.func, ast.Attribute) and node.func.attr == "to_sql":
                note_to_sql(analysis, Arguments(positional, tuple(keywords)))
        starred = any(isinstance(each, ast.Starred) for each in node.args)
        return self.invoke(function, Arguments(positional, tuple(keywords), starred), node)

    def _guess_changes(self, node: ast.Call, receiver: Value, keywords: dict[str, Value]) -> None:
        """The script asks anyway: this is only so that the card can say what it overwrites."""
        method = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        in_place = keywords.get("inplace", literal(False)) != literal(False)
        if in_place or method in self.analysis.allowed.words["changing_methods"]:
            self.analysis.change(receiver if receiver.kinds != {"module"} else NOTHING)
        self.analysis.change(keywords.get("out", NOTHING))

    def invoke(self, function: Value, arguments: Arguments, origin: Hashable) -> Value:
        analysis, callees = self.analysis, set(function.callees)
        others = function.kinds - {"function"} - ({"scalar"} if callees else set())
        for kind in others:
            if kind != "any" and (
                entries := analysis.allowed.members(frozenset({kind}), "__call__", True)
            ):
                callees.add(Library(kind, entries, function))
            else:
                return analysis.ask("calls something that cannot be checked")
        return join(
            [
                self.run(callee, arguments)
                if isinstance(callee, Closure)
                else LibraryCall(analysis, self, callee, arguments, origin).check()
                for callee in callees
            ]
        )

    def call_back(self, function: Value, arguments: Arguments, origin: Hashable) -> Value:
        outer, self._runs_later = self._runs_later, True
        try:
            return self.invoke(function._replace(kinds=frozenset({"function"})), arguments, origin)
        finally:
            self._runs_later = outer

    def variable_in_text(self, name: str) -> Value:
        return self._embedded.variable(name)

    def check_code(self, text: str, language: str) -> None:
        self._embedded.check(text, language)
