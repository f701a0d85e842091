"""Walking statements."""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis
from jupyter_agent.kernel.analysis.lookonly.expressions import Expressions, TooInvolved
from jupyter_agent.kernel.analysis.lookonly.members import set_attribute, set_item
from jupyter_agent.kernel.analysis.lookonly.objects import member_value
from jupyter_agent.kernel.analysis.lookonly.operators import combine
from jupyter_agent.kernel.analysis.lookonly.results import entries_of
from jupyter_agent.kernel.analysis.lookonly.scopes import Scope, bound_names
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    MAPPINGS,
    NO_RESULT,
    NOTHING,
    PANDAS,
    TEXT,
    UNKNOWN,
    Arguments,
    Closure,
    Value,
    join,
    literal,
    of,
)

MOST_WALKS = 16
WALKS_WITH_TEXTS = 4  # a string that grows in a loop would never settle


class Statements(Expressions):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self._returns: dict[ast.AST, list[Value]] = {}  # of the functions that are running

    def walk(self, script: ast.Module) -> None:
        bound = set(bound_names(script.body)) - {"*"}
        self.analysis.binds |= {name for name in bound if not self.analysis.is_users(name)}
        for count in range(MOST_WALKS):
            self.analysis.heap.begin_walk(forget_texts=count >= WALKS_WITH_TEXTS)
            self.analysis.has_own_figure = False
            self.scope.values = {}
            self._block(script.body)
            if self.analysis.changes_unowned and self.analysis.objects.has_met_data():
                self.analysis.changes_unowned = False  # that change must be judged again
            elif self.analysis.heap.settled:
                return
        raise TooInvolved

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr():
                self.value(node.value)
            case ast.Assign():
                value = self.value(node.value)
                for target in node.targets:
                    self.assign(target, value)
            case ast.AnnAssign():
                self._annotation(node.annotation)
                if node.value:
                    self.assign(node.target, self.value(node.value))
                elif not isinstance(node.target, ast.Name):
                    self.value(node.target)
            case ast.AugAssign():
                self._augment(node)
            case ast.If():
                self.value(node.test)
                self._branches(node.body, node.orelse)
            case ast.For() | ast.While():
                self._loop(node)
            case ast.Try():
                self._try(node)
            case ast.With():
                self._with(node)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef():
                self._bind(node.name, self.define(node))
            case ast.Return() if self._returns:
                next(reversed(self._returns.values())).append(self.value(node.value))
            case ast.Delete():
                for target in node.targets:
                    self.assign(target, NOTHING)
            case ast.Assert():
                self.value(node.test)
                self.value(node.msg)
            case ast.Raise():
                self.value(node.exc)
                self.value(node.cause)
            case ast.Pass() | ast.Break() | ast.Continue():
                pass
            case _:
                self._unchecked(node)

    def _unchecked(self, node: ast.stmt) -> None:
        what = "a class" if isinstance(node, ast.ClassDef) else type(node).__name__.lower()
        self.analysis.ask(f"uses {what}, which is not checked")
        for name in bound_names([node]):
            self._bind(name, UNKNOWN)
        for name in node.names if isinstance(node, ast.Global) else ():
            if self.analysis.is_users(name):
                self.analysis.rebind(name, "overwrites")

    def _annotation(self, node: ast.expr | None) -> None:
        plain = (ast.Name, ast.Constant, ast.Load)
        if node and not all(isinstance(part, plain) for part in ast.walk(node)):
            self.value(node)

    def _bind(self, name: str, value: Value, verb: str = "overwrites") -> None:
        analysis, scope = self.analysis, self.scope
        if scope.parent is None:
            same = value.kinds and verb == "imports over" and value == self.before_script(name)
            if analysis.is_users(name):
                if not same and name != "_":  # IPython rebinds that one after every cell
                    analysis.rebind(name, verb)
            else:
                analysis.binds.add(name)
                if name.startswith("__") or (name in vars(builtins) and name != "_" and not same):
                    analysis.ask(f"replaces Python's built-in {name}")
                if verb == "deletes":  # which uncovers a built-in of that name
                    value = self.before_script(name) if name in vars(builtins) else NOTHING
        scope.values[name] = value
        for key in (scope, *scope.regions):
            analysis.heap.add((key, name), value)

    def assign(self, target: ast.expr, value: Value) -> None:
        analysis = self.analysis
        match target:
            case ast.Name():
                if isinstance(target.ctx, ast.Del) and target.id in vars(builtins):
                    analysis.ask(f"deletes {target.id}, a built-in's name")
                self._bind(
                    target.id, value, "deletes" if isinstance(target.ctx, ast.Del) else "overwrites"
                )
            case ast.Tuple() | ast.List():
                starred = any(isinstance(each, ast.Starred) for each in target.elts)
                for place, each in enumerate(target.elts):
                    self.assign(each, analysis.element(value, None if starred else place))
            case ast.Starred():
                self.assign(target.value, analysis.container("list", target, value))
            case ast.Subscript():
                owner, key = self.indexed(target), self.key(target.slice)
                if isinstance(target.slice, ast.Slice) and owner.kinds & {"list", "any"}:
                    value = join((value, analysis.element(value)))
                set_item(analysis, owner, key, value)
            case ast.Attribute():
                owner = self.value(target.value)
                if owner.kinds == {"display"}:  # pd.options.display
                    setter = member_value(analysis.allowed, "pandas", "set_option") or UNKNOWN
                    option = literal(f"display.{target.attr}")
                    self.invoke(setter, Arguments((option, value)), target)
                else:
                    set_attribute(analysis, owner, target.attr, value)

    def _augment(self, node: ast.AugAssign) -> None:
        analysis = self.analysis
        before, operand = self.value(node.target), self.value(node.value)
        after = combine(analysis, before, operand, node)
        if mutable := before.kinds - ATOMS - {"tuple"}:
            analysis.change(before)
            if before.sites or ("any" in mutable and not operand.kinds <= ATOMS | PANDAS):
                analysis.store(before, analysis.element(operand))
            if mutable & MAPPINGS:
                if not isinstance(node.op, ast.BitOr):  # a Counter adds to each value in place
                    analysis.change(analysis.contents(before))
                keys, items = entries_of(analysis, operand)
                analysis.store(before, items, keys)
            after = join((after, before._replace(kinds=mutable, mask=after.mask)))
        self.assign(node.target, after)

    def _current(self, name: str) -> Value:
        known = self.scope.values.get(name)
        return known or (NOTHING if self.scope.parent else self.before_script(name))

    def _branches(self, *blocks: Sequence[ast.stmt]) -> None:
        start, ends = self.scope.values, []
        had_figure = self.analysis.has_own_figure
        for block in blocks:
            self.scope.values = dict(start)
            self._block(block)
            ends.append(self.scope.values)
            self.analysis.has_own_figure = had_figure
        self.scope.values = start
        self.scope.values = {
            name: join([end.get(name) or self._current(name) for end in ends])
            for name in set().union(*ends)
        }

    @contextmanager
    def _region(self, node: ast.stmt, repeats: bool) -> Iterator[None]:
        """Code that may be left at any point, so each name may have any value that it had."""
        before = {name: self._current(name) for name in bound_names([node])}
        had_figure = self.analysis.has_own_figure

        def blur() -> None:
            for name, value in before.items():
                self.scope.values[name] = join((value, self.analysis.heap.read((node, name))))

        if repeats:
            blur()
        self.scope.regions.append(node)
        yield
        self.scope.regions.pop()
        self.analysis.has_own_figure = had_figure
        blur()

    def _loop(self, node: ast.For | ast.While) -> None:
        source = self.value(node.iter) if isinstance(node, ast.For) else NOTHING
        with self._region(node, repeats=True):
            if isinstance(node, ast.For):
                self.assign(node.target, self.analysis.element(source))
            else:
                self.value(node.test)
            self._block(node.body)
        self._branches(node.orelse, [])

    def _try(self, node: ast.Try) -> None:
        with self._region(node, repeats=False):
            with self._region(node, repeats=False):
                self._block([*node.body, *node.orelse])
            for handler in node.handlers:
                with self._region(node, repeats=False):
                    self.value(handler.type)
                    if handler.name:
                        self._bind(handler.name, of("error"))
                    self._block(handler.body)
        self._block(node.finalbody)

    def _with(self, node: ast.With) -> None:
        for item in node.items:
            entered = self.value(item.context_expr)
            # Leaving a connection of the user's would commit their work, or close it.
            is_own = entered.kinds <= self.analysis.allowed.words["contexts"] and not entered.roots
            if not (is_own or entered.only("context")):
                self.analysis.ask("has a with block that may do more than read")
            if item.optional_vars:
                self.assign(item.optional_vars, entered if is_own else UNKNOWN)
        self._block(node.body)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        allowed = self.analysis.allowed
        for alias in node.names:
            module = (
                alias.name
                if isinstance(node, ast.Import)
                else "." * node.level + (node.module or "")
            )
            package, value = module.partition(".")[0], None
            if module != "builtins" and module in allowed.modules and not _is_shadowed(package):
                self.analysis.imports.add(package)
                if isinstance(node, ast.ImportFrom):
                    is_built_in = (module, alias.name) == ("IPython.display", "display")
                    value = member_value(allowed, "builtins" if is_built_in else module, alias.name)
                else:
                    bound = module if alias.asname else package
                    value = Value(frozenset({"module"}), modules=frozenset({bound}))
            name = alias.asname or alias.name.partition(".")[0]
            if value is None:
                imported = module if isinstance(node, ast.Import) else f"{module}.{alias.name}"
                self.analysis.ask(f"imports {imported}")
                if name == "*" or self._is_imported_again(node, alias, name):
                    self.scope.values[name] = UNKNOWN
                    continue
            self._bind(name, value or UNKNOWN, "imports over")

    def _is_imported_again(self, node: ast.stmt, alias: ast.alias, name: str) -> bool:
        if not self.analysis.is_users(name):
            return False
        present = self.analysis.namespace[name]
        if isinstance(node, ast.ImportFrom):
            module = sys.modules.get(node.module or "")
            return module is not None and vars(module).get(alias.name, self) is present
        return sys.modules.get(alias.name if alias.asname else name, self) is present

    def define(self, node: ast.FunctionDef | ast.Lambda) -> Value:
        spec = node.args
        by_place = reversed([*spec.posonlyargs, *spec.args])
        defaults = [
            *zip(by_place, reversed(spec.defaults), strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        for parameter, default in defaults:
            if default:
                self.analysis.heap.add((node, parameter.arg), self.value(default))
        if isinstance(node, ast.FunctionDef):
            if node.decorator_list:
                self.analysis.ask("uses a decorator")
            self._annotation(node.returns)
            for parameter in _parameters(spec):
                self._annotation(parameter.annotation)
        return Value(frozenset({"function"}), callees=frozenset({Closure(node, self.scope)}))

    def run(self, closure: Closure, arguments: Arguments) -> Value:
        node = closure.node
        heap = self.analysis.heap
        if node in self._returns:  # it calls itself: the next walk starts it with these too
            for name, value in self._passed(node, arguments):
                heap.add((node, "again", name), value)
            return heap.read((node, "returns", ""))
        body = node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body)]
        names = frozenset([*(each.arg for each in _parameters(node.args)), *bound_names(body)])
        self._returns[node] = [NO_RESULT] if not isinstance(body[-1], ast.Return) else []
        with self.inside(node, Scope(closure.scope, names, is_function=True)):
            for name, value in self._passed(node, arguments):
                self._bind(name, join((value, heap.read((node, "again", name)))))
            self._block(body)
        heap.add((node, "returns", ""), returned := join(self._returns.pop(node)))
        return returned

    def _passed(
        self, node: ast.FunctionDef | ast.Lambda, arguments: Arguments
    ) -> Iterator[tuple[str, Value]]:
        analysis, spec = self.analysis, node.args
        positional, keywords, starred, more = arguments
        anywhere = [more] if more else []
        by_place = [*spec.posonlyargs, *spec.args]
        for place, parameter in enumerate([*by_place, *spec.kwonlyargs]):
            given = [*anywhere, *(value for name, value in keywords if name == parameter.arg)]
            if starred:
                given += positional
            elif place < min(len(by_place), len(positional)):
                yield parameter.arg, positional[place]
                continue
            yield parameter.arg, join([*given, analysis.heap.read((node, parameter.arg))])
        if spec.vararg:
            yield spec.vararg.arg, analysis.container("tuple", spec.vararg, join(positional))
        if spec.kwarg:
            taken = {parameter.arg for parameter in (*spec.args, *spec.kwonlyargs)}
            others = [(name, value) for name, value in keywords if name not in taken]
            passed = join([*anywhere, *(value for _, value in others)])
            names = TEXT if more else join(literal(name) for name, _ in others)
            yield spec.kwarg.arg, analysis.container("dict", spec.kwarg, passed, names)


def _parameters(spec: ast.arguments) -> list[ast.arg]:
    return [each for each in ast.iter_child_nodes(spec) if isinstance(each, ast.arg)]


def _is_shadowed(package: str) -> bool:
    """Whether importing it would run a file of that name in the current folder instead."""
    candidates = (Path(f"{package}.py"), Path(package, "__init__.py"))
    return package not in sys.modules and any(path.exists() for path in candidates)
