"""Which names a script or a cell reads and binds, from its syntax tree."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from jupyter_agent.kernel.analysis.queries import STARTS_TABLES, tables_in
from jupyter_agent.kernel.analysis.usage import (
    IDENTIFIER,
    NAMESPACE_DOORS,
    NAMESPACE_OPENERS,
    QUERIES,
    Usage,
)

CODE_MAGICS = frozenset({"time", "timeit", "prun", "capture"})
INERT_MAGICS = re.compile(
    r"pip|conda|matplotlib|pwd|ls|cd|env|whos?|pinfo2?|agent|writefile|bash|sh|html|markdown|latex"
)
OPEN_ENDED = NAMESPACE_OPENERS | NAMESPACE_DOORS | {"run", "rerun", "debug", "edit"}


def read_names(tree: ast.AST, with_functions: bool = True) -> Usage:
    """Without `with_functions`, the body of a `def` is left for whoever calls it."""
    reader = NameReader(with_functions)
    reader.visit(tree)
    return reader.finish()


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def stored_names(nodes: Iterable[ast.AST]) -> set[str]:
    inside = (n for node in nodes for n in ([node] if type(node) is ast.Name else ast.walk(node)))
    return {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def parameter_names(arguments: ast.arguments) -> set[str]:
    return {each.arg for each in ast.walk(arguments) if isinstance(each, ast.arg)}


class Visitor(ast.NodeVisitor):
    """Looks each method up once, which shortens the reading of a long notebook."""

    _methods: ClassVar[dict[tuple[type, type], Callable[[Any, Any], Any]]] = {}

    def visit(self, node: ast.AST) -> Any:
        if (method := self._methods.get(key := (type(self), type(node)))) is None:
            method = getattr(type(self), f"visit_{type(node).__name__}", type(self).generic_visit)
            self._methods[key] = method
        return method(self, node)


class NameReader(Visitor):
    """Walks code in the order in which it runs."""

    def __init__(self, with_functions: bool = True) -> None:
        self.usage, self.with_functions = Usage(), with_functions
        self.bound: frozenset[str] = frozenset()
        self.local: frozenset[str] = frozenset()
        self.has_other_magic = False

    def finish(self) -> Usage:
        self.usage.surely_binds = self.bound
        if self.has_other_magic and not self.usage.dynamic:
            self.usage.dynamic = self.usage.by_magic = True
        return self.usage

    def read(self, name: str) -> None:
        self.usage.only_in_sql.discard(name)
        if name not in self.bound and name not in self.local:
            self.usage.reads.setdefault(name, self.bound)

    def bind(self, name: str) -> None:
        if name not in self.local:
            self.bound |= {name}
            self.usage.binds.add(name)

    def assign(self, target: ast.AST, value: ast.AST) -> None:
        self.visit(target)

    def branch(self, nodes: Iterable[ast.AST]) -> frozenset[str]:
        """Visit code that may not run, and give the names that are bound if it does."""
        before = self.bound
        for node in nodes:
            self.visit(node)
        after, self.bound = self.bound, before
        return after

    @contextmanager
    def scope(self, names: set[str]) -> Iterator[None]:
        bound, local = self.bound, self.local
        self.local |= names
        yield
        self.bound, self.local = bound, local

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self.usage.dynamic |= node.id in NAMESPACE_OPENERS or node.id in NAMESPACE_DOORS
            self.read(node.id)
        else:
            self.bind(node.id)

    def visit_Constant(self, node: ast.Constant) -> None:
        self.usage.dynamic |= node.value == "__main__"

    def visit_Compare(self, node: ast.Compare) -> None:
        self.branch(n for n in (node.left, *node.comparators) if not isinstance(n, ast.Constant))

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.usage.dynamic |= node.attr in NAMESPACE_DOORS
        self.visit(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self.assign(target, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.visit(node.value)
            self.assign(node.target, node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)
        before = self.bound  # it may sit in the half of an expression that is skipped
        self.assign(node.target, node.value)
        self.bound = before

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.read(node.target.id)
        self.visit(node.value)
        self.visit(node.target)

    def visit_withitem(self, node: ast.withitem) -> None:
        self.visit(node.context_expr)
        if node.optional_vars:
            self.assign(node.optional_vars, node.context_expr)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.usage.dynamic |= getattr(node, "module", "") == "__main__"
        for alias in node.names:
            self.usage.dynamic |= alias.name == "__main__"
            self.bind(alias.asname or alias.name.partition(".")[0])

    visit_ImportFrom = visit_Import

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self.bound = self.branch(node.body) & self.branch(node.orelse)

    def visit_While(self, node: ast.While | ast.match_case) -> None:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.stmt):
                self.visit(child)
        self.branch(node.body)
        self.branch(getattr(node, "orelse", ()))

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        for case in node.cases:
            self.visit_While(case)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        before = self.bound
        self.iterate(node)
        self.branch(node.body)
        self.bound = before
        self.branch(node.orelse)

    visit_AsyncFor = visit_For

    def iterate(self, node: ast.For | ast.AsyncFor | ast.comprehension) -> None:
        self.visit(node.iter)
        self.assign(node.target, node.iter)

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        ends = [self.branch(node.body + node.orelse), *(self.branch([h]) for h in node.handlers)]
        self.bound = self.branch(node.finalbody) | frozenset.intersection(*ends)

    visit_TryStar = visit_Try

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        self.bound |= {node.name or ""}
        self.generic_visit(node)

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> None:
        self.visit(node.generators[0].iter)
        with self.scope(stored_names(each.target for each in node.generators)):
            for each in node.generators:
                self.iterate(each)
                self.branch(each.ifs)
            self.branch([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        self.branch([node.args, *getattr(node, "decorator_list", ())])
        body: Sequence[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else node.body
        if not isinstance(node, ast.Lambda):
            self.bind(node.name)
            if not self.with_functions:
                return
        shared = {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
        with self.scope((parameter_names(node.args) | stored_names(body)) - shared):
            self.local -= shared
            self.branch(body)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        binds = set(self.usage.binds)
        self.branch([*node.decorator_list, *node.bases, *node.keywords])
        for statement in node.body:  # a class's own names hide no global from its methods
            self.branch([statement])
        self.usage.binds = binds
        self.bind(node.name)

    def visit_Call(self, node: ast.Call) -> None:
        called, owner = called_name(node), getattr(node.func, "value", None)
        is_shells = isinstance(owner, ast.Call) and called_name(owner) == "get_ipython"
        if is_shells and self.magic(node):
            return
        if called == "vars" and node.args:
            self.branch(node.args)
        else:
            self.call(node, called, owner)

    def call(self, node: ast.Call, called: str, owner: ast.expr | None) -> None:
        for part in (node.func, *node.args, *node.keywords):
            self.visit(part)
        if called in QUERIES:
            parts = (n for each in node.args[:1] for n in ast.walk(each))
            texts = [n.value for n in parts if type(n) is ast.Constant and type(n.value) is str]
            # A frame's `query` has the same name as DuckDB's.
            is_sql = called != "query" or any(map(STARTS_TABLES.search, texts))
            for text in texts:
                self.query(called, text, is_sql)

    def query(self, called: str, text: str, is_sql: bool) -> None:
        if called in ("query", "eval") and "@" in text:
            for name in re.findall(f"@({IDENTIFIER.pattern})", text):
                self.read(name)
        elif called == "eval":
            for name in IDENTIFIER.findall(text):
                self.read(name)
        elif is_sql:
            for name in tables_in(text):
                if name not in self.usage.reads:
                    self.read(name)
                    self.usage.only_in_sql.add(name)

    def magic(self, call: ast.Call) -> bool:
        """Read a transformed `%magic` or `!command`. False if what it reaches cannot be told."""
        texts = [a.value for a in call.args if isinstance(a, ast.Constant)]
        if not texts or len(texts) != len(call.args) or not isinstance(texts[-1], str):
            return False
        if called_name(call) in ("system", "getoutput") or INERT_MAGICS.fullmatch(str(texts[0])):
            for name in re.findall(rf"[{{$]({IDENTIFIER.pattern})", texts[-1]):
                self.read(name)
            return True
        if texts[0] in CODE_MAGICS and (len(texts) < 3 or not texts[1] or texts[0] == "capture"):
            with suppress(SyntaxError):
                self.branch(ast.parse(texts[-1]).body)
                return True
        words = IDENTIFIER.findall(" ".join(map(str, texts)))
        for name in words[1:]:
            self.give_to_magic(name)
        self.has_other_magic = True
        return OPEN_ENDED.isdisjoint(words)

    def give_to_magic(self, name: str) -> None:
        self.read(name)
