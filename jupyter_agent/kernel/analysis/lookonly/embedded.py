"""Checking a query or a formula, by giving its names a meaning and walking it as Python."""

import ast
import builtins
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jupyter_agent.kernel.analysis.lookonly.scopes import Scope
from jupyter_agent.kernel.analysis.lookonly.strings import VARIABLE, parse_formula, parse_query
from jupyter_agent.kernel.analysis.lookonly.values import COLUMN, DATA, SCALAR, Library, Value, join

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly.expressions import Expressions

BINDS_NAMES = (ast.Lambda, ast.NamedExpr, ast.comprehension)


class EmbeddedCode:
    def __init__(self, walker: "Expressions") -> None:
        self._walker = walker
        self._analysis = walker.analysis
        self._trees: dict[tuple[str, str], list[ast.expr] | None] = {}  # the same on each walk

    def check(self, text: str, language: str) -> None:
        walker, is_formula = self._walker, language == "formula"
        if (text, language) not in self._trees:
            self._trees[text, language] = parse_formula(text) if is_formula else parse_query(text)
        trees = self._trees[text, language] or []
        nodes = [node for tree in trees for node in ast.walk(tree)]
        if not nodes or any(isinstance(node, BINDS_NAMES) for node in nodes):
            self._analysis.ask(f"has a {language} that cannot be checked")
            return
        # A model evaluates its formula again whenever it predicts.
        with walker.inside((text, walker.scope), Scope(walker.scope), later=is_formula):
            walker.scope.names = frozenset()
            values = self._formula_names(trees, nodes) if is_formula else self._query_names(nodes)
            walker.scope.names, walker.scope.values = frozenset(values), values
            outer, self._analysis.in_text = self._analysis.in_text, True
            for tree in trees:
                self._analysis.require_data(walker.value(tree), "evaluates")
            self._analysis.in_text = outer

    def variable(self, name: str) -> Value:
        """A library looks in its caller's frame, which lacks what a closure would have kept."""
        value = self._walker.read(name)
        with self._walker.inside("globals", Scope(self._analysis.top), later=True):
            if self._walker.is_defined(name):
                value = join((value, self._walker.read(name)))
        return value

    def _query_names(self, nodes: list[ast.AST]) -> dict[str, Value]:
        return {
            name: self.variable(name.removeprefix(VARIABLE)) if VARIABLE in name else COLUMN
            for name in {node.id for node in nodes if isinstance(node, ast.Name)}
        }

    def _formula_names(self, trees: list[ast.expr], nodes: list[ast.AST]) -> dict[str, Value]:
        for node in nodes:
            match node:  # Q("a b") quotes the name of a column, or of a variable
                case ast.Call(func=ast.Name("Q"), args=[ast.Constant(value=str(name))]):
                    self._analysis.require_data(self._formula_name(name, False), "models")
        quoting = [n.func for n in nodes if isinstance(n, ast.Call) and _is_one_string(n)]
        terms = {term for tree in trees for term in _terms(tree)}
        values: dict[str, Value] = {}
        for node in nodes:
            if isinstance(node, ast.Name):
                if node.id == "Q" and node not in quoting:
                    self._analysis.ask("has a formula that cannot be checked")
                meaning = self._formula_name(node.id, node in terms)
                values[node.id] = join((values.get(node.id, meaning), meaning))
        return values

    def _formula_name(self, name: str, is_term: bool) -> Value:
        """A column comes first, then a variable, then one of the formula's own functions."""
        # A column may be called `id` or `type`, but a built-in must not reach what would call it.
        if (
            self._walker.is_defined(name)
            or name == "np"
            or (name in vars(builtins) and not is_term)
        ):
            value = self.variable(name)
            return join((value, COLUMN)) if value.kinds <= DATA and not value.callees else value
        if entry := self._analysis.allowed.calls("<formula>").get(name):
            return SCALAR._replace(callees=frozenset({Library(name, (entry,))}))
        return COLUMN


def _is_one_string(call: ast.Call) -> bool:
    return len(call.args) == 1 and isinstance(call.args[0], ast.Constant) and not call.keywords


def _terms(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.BinOp():
            yield from _terms(node.left)
            yield from _terms(node.right)
        case ast.Call(func=ast.Name("C"), args=[ast.Name() as name, *_]):
            yield name
        case _:
            yield node
