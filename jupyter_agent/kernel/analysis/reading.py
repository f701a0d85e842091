"""Which names a script or a cell reads, binds and changes, from its syntax tree."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, ClassVar

from jupyter_agent.kernel.analysis.usage import (
    ANY_ARGUMENT,
    ARGUMENT_WRITERS,
    IDENTIFIER,
    NAMESPACE_DOORS,
    NAMESPACE_OPENERS,
    QUERIES,
    RAW,
    RAW_MEMORY,
    WRITERS,
    WRITING_KEYWORDS,
    Touch,
    Usage,
)

STORERS = frozenset({"append", "appendleft", "extend", "insert", "add", "update", "setdefault"})
# These change nothing and give back a new object.
COPIERS = re.compile(
    r"(?:deep)?copy|clone|predict\w*|(?:inverse_)?transform|score|decision_function|summary"
    r"|describe|sum|mean|median|std|var|min|max|count|len|repr|str|int|float|bool|type|dir|id|range"
    r"|print|display|format|round|isinstance|hasattr|get_params|get_feature_names_out"
)
VIEWERS = frozenset({"keys", "values", "items", "head", "tail"})
CODE_MAGICS = frozenset({"time", "timeit", "prun", "capture"})
INERT_MAGICS = re.compile(
    r"pip|conda|matplotlib|pwd|ls|cd|env|whos?|pinfo2?|agent|writefile|bash|sh|html|markdown|latex"
)
OPEN_ENDED = NAMESPACE_OPENERS | NAMESPACE_DOORS | {"run", "rerun", "debug", "edit"}


@lru_cache(maxsize=1)  # the card, the fingerprints and the snapshot each ask in turn
def read_source(python: str) -> Usage:
    """The result is shared: copy it before changing it."""
    try:
        return read_tree(ast.parse(python))
    except (SyntaxError, ValueError):
        return Usage()  # it will not run
    except (RecursionError, MemoryError):
        return Usage(dynamic=True)


def read_tree(tree: ast.AST, with_functions: bool = True) -> Usage:
    """Without `with_functions`, the body of a `def` is left for whoever calls it."""
    reader = _Reader(with_functions)
    reader.visit(tree)
    return reader.finish()


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _sources(node: ast.AST) -> Iterator[str]:
    """The variables whose objects, or parts of them, an expression may give back."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute | ast.Subscript):
        if getattr(node, "attr", "") in RAW_MEMORY:
            yield RAW
        yield from _sources(node.value)
    elif isinstance(node, ast.Call) and _called(node) in ("values", "array"):  # a dict's; numpy's
        yield from _sources(getattr(node.func, "value", node.func))
    elif not isinstance(node, ast.BinOp | ast.Compare | ast.UnaryOp | ast.JoinedStr) and not (
        isinstance(node, ast.Call) and COPIERS.fullmatch(_called(node))
    ):
        for child in ast.iter_child_nodes(node):
            yield from _sources(child)


def _stored(nodes: Iterable[ast.AST]) -> set[str]:
    inside = (inner for node in nodes for inner in ast.walk(node))
    return {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


class Visitor(ast.NodeVisitor):
    """Looks each method up once, which shortens the reading of a long notebook."""

    _methods: ClassVar[dict[tuple[type, type], Callable[[Any, Any], Any]]] = {}

    def visit(self, node: ast.AST) -> Any:
        if (method := self._methods.get(key := (type(self), type(node)))) is None:
            method = getattr(type(self), f"visit_{type(node).__name__}", type(self).generic_visit)
            self._methods[key] = method
        return method(self, node)


class _Reader(Visitor):
    """Walks code in the order in which it runs."""

    def __init__(self, with_functions: bool) -> None:
        self.usage, self.with_functions = Usage(), with_functions
        self.bound: frozenset[str] = frozenset()
        self.local: frozenset[str] = frozenset()
        self.aliases: dict[str, set[str]] = {}
        self.has_other_magic = False

    def finish(self) -> Usage:
        self.usage.surely_binds = self.bound
        if self.has_other_magic and not self.usage.dynamic:
            self.usage.dynamic = self.usage.by_magic = True
        self.aliases[ANY_ARGUMENT] = {*self.usage.reads, *({RAW} & self.usage.touches.keys())}
        pending = list(self.usage.touches)
        for name in pending:
            how = self.usage.touches[name].spread()
            for source in self.aliases.get(name, ()):
                if how not in self.usage.touches.get(source, Touch.NONE):
                    self.usage.touch(source, how)
                    pending.append(source)
        return self.usage

    def read(self, name: str) -> None:
        if name not in self.bound and name not in self.local:
            self.usage.reads.setdefault(name, self.bound)

    def bind(self, name: str) -> None:
        if name not in self.local:
            self.bound |= {name}
            self.usage.binds.add(name)

    def touch(self, node: ast.AST, how: Touch) -> None:
        if isinstance(node, ast.Attribute) and node.attr in ("loc", "iloc", "at", "iat"):
            node = node.value
        for name in _sources(node):
            self.usage.touch(name, how if isinstance(node, ast.Name) else how.spread())

    def assign(self, target: ast.AST, value: ast.AST) -> None:
        if isinstance(target, ast.Tuple | ast.List) and isinstance(value, ast.Name):
            self.touch(value, Touch.CALLS)
        for name in _stored([target]):
            self.aliases.setdefault(name, set()).update(_sources(value))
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

    def visit_Starred(self, node: ast.Starred) -> None:
        self.touch(node.value, Touch.CALLS)
        self.visit(node.value)

    def visit_Constant(self, node: ast.Constant) -> None:
        self.usage.dynamic |= node.value == "__main__"

    def visit_Compare(self, node: ast.Compare) -> None:
        for operator, searched in zip(node.ops, node.comparators, strict=True):
            if isinstance(operator, ast.In | ast.NotIn) and isinstance(searched, ast.Name):
                self.touch(searched, Touch.CALLS)  # which uses up an iterator
        self.branch(n for n in (node.left, *node.comparators) if not isinstance(n, ast.Constant))

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        if isinstance(node, ast.Attribute):
            self.usage.dynamic |= node.attr in NAMESPACE_DOORS
        if not isinstance(node.ctx, ast.Load):
            self.touch(node.value, Touch.WRITES)
            root = node.value
            while isinstance(root, ast.Attribute | ast.Subscript):
                root = root.value
            self.usage.assigned_into.add(getattr(root, "id", ""))
        self.generic_visit(node)

    visit_Subscript = visit_Attribute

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
        self.touch(node.target, Touch.WRITES)
        self.visit(node.value)
        self.visit(node.target)

    def visit_withitem(self, node: ast.withitem) -> None:
        self.visit(node.context_expr)
        self.touch(node.context_expr, Touch.CALLS)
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
        self.touch(node.subject, Touch.ALL)  # its patterns may take it apart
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
        self.touch(node.iter, Touch.CALLS)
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
        with self.scope(_stored(each.target for each in node.generators)):
            for each in node.generators:
                self.iterate(each)
                self.branch(each.ifs)
            self.branch(n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr))

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        self.branch([node.args, *getattr(node, "decorator_list", ())])
        body: Sequence[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else node.body
        if not isinstance(node, ast.Lambda):
            self.bind(node.name)
            if not self.with_functions:
                return
        parameters = {n.arg for n in ast.walk(node.args) if isinstance(n, ast.arg)}
        for name in parameters:
            self.aliases.setdefault(name, set()).add(ANY_ARGUMENT)
        shared = {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
        with self.scope((parameters | _stored(body)) - shared):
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
        called, owner = _called(node), getattr(node.func, "value", None)
        if isinstance(owner, ast.Call) and _called(owner) == "get_ipython" and self.magic(node):
            return
        if called == "vars" and node.args:
            self.branch(node.args)
            return
        self.generic_visit(node)
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        if called in QUERIES:
            for text in (n for each in node.args[:1] for n in ast.walk(each)):
                if isinstance(text, ast.Constant) and isinstance(text.value, str):
                    mark = "" if called in ("sql", "execute") or "@" not in text.value else "@"
                    for name in re.findall(f"{mark}({IDENTIFIER.pattern})", text.value):
                        self.read(name)
        if called in ("sum", "min", "max") and node.args and not owner:  # they use up an iterator
            self.touch(node.args[0], Touch.CALLS)
        if COPIERS.fullmatch(called) and not WRITING_KEYWORDS & {k.arg for k in node.keywords}:
            return
        if called not in VIEWERS:
            self.touch(owner or node.func, Touch.CALLS)
        if called not in STORERS:
            for argument in arguments:
                self.touch(argument, Touch.ALL_CALLS)
        if owner and WRITERS.fullmatch(called):
            self.touch(owner, Touch.WRITES)
        if node.args and ARGUMENT_WRITERS.fullmatch(called):
            self.touch(node.args[0], Touch.WRITES)
        for keyword in node.keywords:
            if keyword.arg in WRITING_KEYWORDS:
                for target in (keyword.value, *node.args[:1], owner or node.func):
                    self.touch(target, Touch.WRITES)

    def magic(self, call: ast.Call) -> bool:
        """Read a transformed `%magic` or `!command`. False if what it reaches cannot be told."""
        texts = [a.value for a in call.args if isinstance(a, ast.Constant)]
        if not texts or len(texts) != len(call.args) or not isinstance(texts[-1], str):
            return False
        if _called(call) in ("system", "getoutput") or INERT_MAGICS.fullmatch(str(texts[0])):
            for name in re.findall(rf"[{{$]({IDENTIFIER.pattern})", texts[-1]):
                self.read(name)
            return True
        if texts[0] in CODE_MAGICS and (len(texts) < 3 or not texts[1] or texts[0] == "capture"):
            with suppress(SyntaxError):
                self.branch(ast.parse(texts[-1]).body)
                return True
        words = IDENTIFIER.findall(" ".join(map(str, texts)))
        for name in words[1:]:
            self.read(name)
            self.usage.touch(RAW if name in RAW_MEMORY else name, Touch.ALL)
        self.has_other_magic = True
        return OPEN_ENDED.isdisjoint(words)
