"""Which variables a script may change, beside the names that it reads and binds."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.kernel.analysis.names import (
    NameReader,
    called_name,
    parameter_names,
    stored_names,
)
from jupyter_agent.kernel.analysis.usage import (
    ANY_ARGUMENT,
    ARGUMENT_WRITERS,
    RAW,
    RAW_MEMORY,
    WRITERS,
    WRITING_KEYWORDS,
    Touch,
    Usage,
)

STORERS = frozenset({"append", "appendleft", "extend", "insert", "add", "update", "setdefault"})
# These change nothing and give back a new object.
COPIERS = lazy_regex(
    r"(?:deep)?copy|clone|predict\w*|(?:inverse_)?transform|score|decision_function|summary"
    r"|describe|sum|mean|median|std|var|min|max|count|len|repr|str|int|float|bool|type|dir|id|range"
    r"|print|display|format|round|isinstance|hasattr|get_params|get_feature_names_out"
)
SEARCHES = lazy_regex(r"\w+SearchCV")  # they fit clones of the estimator that they are given
# These save, copy or evaluate their first argument, and leave it as it is.
INSPECTORS = lazy_regex(
    r"dumps?|cross_val\w+|(?:learning|validation)_curve|permutation_(?:importance|test_score)"
    r"|partial_dependence|from_estimator|export_(?:text|graphviz)|plot_tree|check_is_fitted"
    rf"|{SEARCHES.pattern}"
)
# These leave their object as it is, but may give back a part of it.
VIEWERS = lazy_regex(r"keys|values|items|head|tail|show|savefig|write_(?:html|image)")


@lru_cache(maxsize=1)  # the card, the fingerprints and the snapshot each ask in turn
def read_source(python: str) -> Usage:
    """The result is shared: copy it before changing it."""
    try:
        return read_tree(ast.parse(python))
    except (SyntaxError, ValueError):
        return Usage()  # it will not run
    except (RecursionError, MemoryError):
        return Usage(dynamic=True)


def read_tree(tree: ast.AST) -> Usage:
    reader = _TouchReader()
    reader.visit(tree)
    return reader.finish()


def _sources(node: ast.AST) -> Iterator[str]:
    """The variables whose objects, or parts of them, an expression may give back."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute | ast.Subscript):
        if getattr(node, "attr", "") in RAW_MEMORY:
            yield RAW
        yield from _sources(node.value)
    elif isinstance(node, ast.Call) and called_name(node) in (
        "values",
        "array",
    ):  # a dict's; numpy's
        yield from _sources(getattr(node.func, "value", node.func))
    elif not isinstance(node, ast.BinOp | ast.Compare | ast.UnaryOp | ast.JoinedStr) and not (
        isinstance(node, ast.Call)
        and any(each.fullmatch(called_name(node)) for each in (COPIERS, SEARCHES))
    ):
        for child in ast.iter_child_nodes(node):
            yield from _sources(child)


class _TouchReader(NameReader):
    def __init__(self) -> None:
        super().__init__()
        self.aliases: dict[str, set[str]] = {}

    def finish(self) -> Usage:
        self.aliases[ANY_ARGUMENT] = {*self.usage.reads, *({RAW} & self.usage.touches.keys())}
        pending = list(self.usage.touches)
        for name in pending:
            how = self.usage.touches[name].spread()
            for source in self.aliases.get(name, ()):
                if how not in self.usage.touches.get(source, Touch.NONE):
                    self.usage.touch(source, how)
                    pending.append(source)
        return super().finish()

    def touch(self, node: ast.AST, how: Touch) -> None:
        if isinstance(node, ast.Attribute) and node.attr in ("loc", "iloc", "at", "iat"):
            node = node.value
        for name in _sources(node):
            self.usage.touch(name, how if isinstance(node, ast.Name) else how.spread())

    def assign(self, target: ast.AST, value: ast.AST) -> None:
        if isinstance(target, ast.Tuple | ast.List) and isinstance(value, ast.Name):
            self.touch(value, Touch.CALLS)
        for name in stored_names([target]):
            self.aliases.setdefault(name, set()).update(_sources(value))
        super().assign(target, value)

    def assign_into(self, node: ast.Attribute | ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            self.touch(node.value, Touch.WRITES)
            root = node.value
            while isinstance(root, ast.Attribute | ast.Subscript):
                root = root.value
            self.usage.assigned_into.add(getattr(root, "id", ""))

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.assign_into(node)
        super().visit_Attribute(node)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        self.assign_into(node)
        self.generic_visit(node)

    def visit_Starred(self, node: ast.Starred) -> None:
        self.touch(node.value, Touch.CALLS)
        self.visit(node.value)

    def visit_Compare(self, node: ast.Compare) -> None:
        for operator, searched in zip(node.ops, node.comparators, strict=True):
            if isinstance(operator, ast.In | ast.NotIn) and isinstance(searched, ast.Name):
                self.touch(searched, Touch.CALLS)  # which uses up an iterator
        super().visit_Compare(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.touch(node.target, Touch.WRITES)
        super().visit_AugAssign(node)

    def visit_withitem(self, node: ast.withitem) -> None:
        self.touch(node.context_expr, Touch.CALLS)
        super().visit_withitem(node)

    def visit_Match(self, node: ast.Match) -> None:
        self.touch(node.subject, Touch.ALL)  # its patterns may take it apart
        super().visit_Match(node)

    def iterate(self, node: ast.For | ast.AsyncFor | ast.comprehension) -> None:
        self.touch(node.iter, Touch.CALLS)
        super().iterate(node)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        for name in parameter_names(node.args):
            self.aliases.setdefault(name, set()).add(ANY_ARGUMENT)
        super().visit_FunctionDef(node)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def call(self, node: ast.Call, called: str, owner: ast.expr | None) -> None:
        super().call(node, called, owner)
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        if called in ("sum", "min", "max") and node.args and not owner:  # they use up an iterator
            self.touch(node.args[0], Touch.CALLS)
        if COPIERS.fullmatch(called) and not WRITING_KEYWORDS & {k.arg for k in node.keywords}:
            return
        if not VIEWERS.fullmatch(called):
            self.touch(owner or node.func, Touch.CALLS)
        if called not in STORERS:
            is_file = called == "dump" and len(arguments) == 1  # as in `array.dump(file)`
            inspects = node.args and INSPECTORS.fullmatch(called) and not is_file
            for argument in arguments[1:] if inspects else arguments:
                self.touch(argument, Touch.ALL_CALLS)
        if owner and WRITERS.fullmatch(called):
            self.touch(owner, Touch.WRITES)
        if node.args and ARGUMENT_WRITERS.fullmatch(called):
            self.touch(node.args[0], Touch.WRITES)
        for keyword in node.keywords:
            if keyword.arg in WRITING_KEYWORDS:
                for target in (keyword.value, *node.args[:1], owner or node.func):
                    self.touch(target, Touch.WRITES)

    def give_to_magic(self, name: str) -> None:
        super().give_to_magic(name)
        self.usage.touch(RAW if name in RAW_MEMORY else name, Touch.ALL)
