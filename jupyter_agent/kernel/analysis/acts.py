"""What a statement does to objects: its calls and writes, each traced back to variables."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from jupyter_agent.kernel.analysis.names import Visitor
from jupyter_agent.kernel.analysis.reading import COPIERS, SEARCHES, STORERS
from jupyter_agent.kernel.analysis.usage import ARGUMENT_WRITERS, WRITERS, WRITING_KEYWORDS

INDEXERS = frozenset({"loc", "iloc", "at", "iat"})
# After a frame and a dot, any other name that is not called is one of its columns.
FRAME_ATTRIBUTES = INDEXERS | {
    *("T", "attrs", "axes", "columns", "dtypes", "empty", "flags", "index", "ndim"),
    *("plot", "shape", "size", "sparse", "style", "values", "geometry", "crs"),
}
# These give a new container of the same items.
REPACKERS = re.compile(r"copy|list|tuple|set|dict|sorted|reversed|zip|enumerate|items|values")


class Link(IntEnum):
    """How a value relates to a variable's."""

    SAME = 0
    PART = 1  # x.a, x[0]
    RESULT = 2  # of a call that x took part in
    REPACKED = 3  # a new container of x's items
    HOLDS = 4  # a new container with x in it


Origin = tuple[str, Link]
Origins = frozenset[Origin]
NOWHERE: Origins = frozenset()
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Call(NamedTuple):
    name: str
    dotted: str  # np.random.seed; empty unless it is only names and dots
    callee: Origins  # of a method's object, or of the function itself
    is_method: bool
    arguments: tuple[Origins, ...]
    keywords: dict[str, Origins]


class Write(NamedTuple):
    target: Origins
    method: str = ""  # empty where the code leaves no doubt that it writes
    stored: Origins = NOWHERE
    column: str | None = None  # the one column that `x["a"] = …` sets
    selected_from: Origins = NOWHERE  # x, where it writes to `x[…]` or `x.a` and not to x itself
    is_assignment: bool = False  # so it happens only once its value has been worked out


@dataclass(slots=True)
class Acts:
    calls: list[Call] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    origins: dict[str, Origins] = field(default_factory=dict)  # of each name that it binds
    columns: dict[str, set[str]] = field(default_factory=dict)  # read as x["a"] or x.a
    whole: set[str] = field(default_factory=set)  # names that are read in any other way
    texts: list[str] = field(default_factory=list)
    assigned: set[str] = field(default_factory=set)  # in any scope, a comprehension's too
    deletes: frozenset[str] = frozenset()
    loop_names: frozenset[str] = frozenset()
    definitions: list[tuple[Definition, bool]] = field(default_factory=list)  # True: a method


def parameter(name: str) -> str:
    """What stands for an argument in a function's acts. No variable can have this name."""
    return f"*{name}"


def acts_of(body: Iterable[ast.AST], parameters: Iterable[str] = ()) -> Acts:
    walker = _Walker({name: frozenset({(parameter(name), Link.SAME)}) for name in parameters})
    for node in body:
        walker.visit(node)
    walker.acts.origins = walker.names
    return walker.acts


def relinked(origins: Origins, link: Link) -> Origins:
    """The origins of a value that has this link to a value with these origins."""
    if link is Link.SAME or not origins:
        return origins
    # An item of a container may be another container, as in a list of pairs.
    nested = [each for each in origins if each[1] is Link.HOLDS]
    return frozenset([*nested, *((name, _followed(old, link)) for name, old in origins)])


def _followed(old: Link, new: Link) -> Link:
    if old is Link.HOLDS:
        return Link.SAME if new <= Link.RESULT else Link.HOLDS
    if new is Link.HOLDS:
        return Link.HOLDS if old is Link.SAME else Link.REPACKED
    return Link.RESULT if old is Link.REPACKED and new <= Link.RESULT else max(old, new)


def _is_search(node: ast.expr) -> bool:
    name = _dotted(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    return bool(SEARCHES.fullmatch(name))


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _labels(node: ast.AST) -> list[str] | None:
    items = node.elts if isinstance(node, ast.List) else [node]
    values = [item.value if isinstance(item, ast.Constant) else None for item in items]
    labels = [value for value in values if isinstance(value, str)]
    return labels if len(labels) == len(items) else None


class _Walker(Visitor):
    """Visiting an expression gives its origins."""

    def __init__(self, names: dict[str, Origins]) -> None:
        self.acts, self.names = Acts(), names
        self.optional = 0  # above 0 in code that may not run
        self.in_class = False

    def generic_visit(self, node: ast.AST) -> Origins:
        return self.union(ast.iter_child_nodes(node))

    def union(self, nodes: Iterable[ast.AST | None]) -> Origins:
        found = NOWHERE
        for node in nodes:
            if node and (origins := self.visit(node)):
                found = found | origins if found else origins
        return found

    def visit_Name(self, node: ast.Name) -> Origins:
        self.acts.whole.add(node.id)
        return self.origins_of(node.id)

    def origins_of(self, name: str) -> Origins:
        found = self.names.get(name)
        return frozenset({(name, Link.SAME)}) if found is None else found

    def visit_Constant(self, node: ast.Constant) -> Origins:
        if isinstance(node.value, str):
            self.acts.texts.append(node.value)
        return NOWHERE

    def visit_Attribute(self, node: ast.Attribute) -> Origins:
        is_column = node.attr not in FRAME_ATTRIBUTES and not node.attr.startswith("_")
        inner = self.owner(node.value, [node.attr] if is_column else None)
        return inner if node.attr in INDEXERS else relinked(inner, Link.PART)

    def visit_Subscript(self, node: ast.Subscript) -> Origins:
        inner = self.owner(node.value, _labels(node.slice))
        self.visit(node.slice)
        return relinked(inner, Link.REPACKED if isinstance(node.slice, ast.Slice) else Link.PART)

    def owner(self, node: ast.expr, columns: list[str] | None) -> Origins:
        if columns is None or not isinstance(node, ast.Name):
            return self.union([node])
        self.acts.columns.setdefault(node.id, set()).update(columns)
        return self.origins_of(node.id)

    def visit_List(self, node: ast.AST) -> Origins:
        return relinked(self.generic_visit(node), Link.HOLDS)

    visit_Tuple = visit_Set = visit_Dict = visit_List

    def visit_Starred(self, node: ast.Starred) -> Origins:
        return relinked(self.visit(node.value), Link.PART)

    def visit_BinOp(self, node: ast.BinOp) -> Origins:
        return relinked(self.union([node.left, node.right]), Link.REPACKED)

    def visit_Compare(self, node: ast.AST) -> Origins:
        self.generic_visit(node)
        return NOWHERE

    visit_UnaryOp = visit_JoinedStr = visit_Compare

    def visit_IfExp(self, node: ast.IfExp) -> Origins:
        self.visit(node.test)
        return self.union([node.body, node.orelse])

    def visit_Call(self, node: ast.Call) -> Origins:
        method = node.func if isinstance(node.func, ast.Attribute) else None
        name = method.attr if method else getattr(node.func, "id", "")
        callee = self.visit(method.value if method else node.func)
        if method and name == "fit" and _is_search(method.value):
            callee = NOWHERE
        arguments = tuple(map(self.visit, node.args))
        keywords = {each.arg or "**": self.visit(each.value) for each in node.keywords}
        given = NOWHERE.union(*arguments, *keywords.values())
        acts = self.acts
        acts.calls.append(Call(name, _dotted(node.func), callee, bool(method), arguments, keywords))
        if method and WRITERS.fullmatch(name):
            acts.writes.append(Write(callee, name, given if name in STORERS else NOWHERE))
        for passed, origins in zip(node.args, arguments, strict=True):
            if isinstance(passed, ast.Attribute) and passed.attr in STORERS:  # map(xs.append, …)
                acts.writes.append(Write(origins, passed.attr, relinked(given | callee, Link.PART)))
        if arguments and ARGUMENT_WRITERS.fullmatch(name):
            acts.writes.append(Write(arguments[0]))
        for each in node.keywords:
            if each.arg in WRITING_KEYWORDS and getattr(each.value, "value", 1) is not False:
                whole = self.selected_from(method.value) if method else NOWHERE
                target = keywords["out"] if each.arg == "out" else callee
                acts.writes.append(
                    Write(target, selected_from=whole if each.arg == "inplace" else NOWHERE)
                )
        if REPACKERS.fullmatch(name):
            return relinked(given | (callee if method else NOWHERE), Link.REPACKED)
        picks = not method and name in ("min", "max")  # the built-in gives one of its items
        is_new = COPIERS.fullmatch(name) and not picks
        return NOWHERE if is_new else relinked(callee | given, Link.RESULT)

    def selected_from(self, node: ast.expr) -> Origins:
        """Of x in `x[…]` or `x.a`, and in those with `.loc` after them."""
        if isinstance(node, ast.Attribute) and node.attr in INDEXERS:
            node = node.value
        if isinstance(node, ast.Attribute) and (
            node.attr in FRAME_ATTRIBUTES or node.attr.startswith("_")
        ):
            return NOWHERE
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Name):
            return self.origins_of(node.value.id)
        return NOWHERE

    def assign(self, target: ast.AST, origins: Origins) -> None:
        if isinstance(target, ast.Name):
            # A frame's rows or columns are a new object, once they have a name of their own.
            origins = frozenset((n, Link.RESULT if k is Link.PART else k) for n, k in origins)
            earlier = self.names.get(target.id, NOWHERE) if self.optional else NOWHERE
            self.names[target.id] = origins | earlier if earlier else origins or NOWHERE
            self.acts.assigned.add(target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            for each in target.elts:
                self.assign(each, relinked(origins, Link.PART))
        elif isinstance(target, ast.Starred):
            self.assign(target.value, relinked(origins, Link.HOLDS))
        elif isinstance(target, ast.Subscript):
            labels = None if isinstance(target.slice, ast.List) else _labels(target.slice)
            plain = labels and isinstance(target.value, ast.Name) and not self.optional
            owner = self.owner(target.value, [] if plain else None)
            self.visit(target.slice)
            # `x.a["key"] = …` may write to a dict that was put on the frame as an attribute.
            is_keyed = labels and isinstance(target.value, ast.Attribute)
            whole = NOWHERE if is_keyed else self.selected_from(target.value)
            column = labels[0] if labels and plain else None
            self.acts.writes.append(Write(owner, "", origins, column, whole, is_assignment=True))
        elif isinstance(target, ast.Attribute):
            self.acts.writes.append(
                Write(self.union([target.value]), "", origins, is_assignment=True)
            )

    def visit_Assign(self, node: ast.Assign) -> None:
        pairs: list[tuple[ast.expr, Origins]] = []
        items = getattr(node.value, "elts", ())
        for target in node.targets:
            slots = getattr(target, "elts", ())
            if 0 < len(slots) == len(items) and ast.Starred not in map(type, (*slots, *items)):
                pairs += [
                    (slot, self.union([item])) for slot, item in zip(slots, items, strict=True)
                ]
            else:
                pairs.append((target, self.visit(node.value)))
        for target, origins in pairs:
            self.assign(target, origins)

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> Origins:
        origins = self.union([node.value])
        if node.value:
            self.assign(node.target, origins)
        return origins

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        stored, old = self.union([node.value]), self.union([node.target])
        if isinstance(node.target, ast.Name):
            self.acts.writes.append(Write(old, "", relinked(stored, Link.PART), is_assignment=True))
            self.names[node.target.id] = old
        else:
            self.assign(node.target, NOWHERE)
            # `x[0] += [1]` also changes the list that is there.
            self.acts.writes.append(Write(relinked(old, Link.RESULT), is_assignment=True))

    def visit_Delete(self, node: ast.Delete) -> None:
        for target in (each for top in node.targets for each in getattr(top, "elts", [top])):
            if isinstance(target, ast.Name):
                self.acts.deletes |= {target.id}
            else:
                self.acts.writes.append(Write(self.union([target.value])))

    def visit_withitem(self, node: ast.withitem) -> None:
        origins = self.union([node.context_expr])
        if node.optional_vars:
            self.assign(node.optional_vars, relinked(origins, Link.RESULT))

    def maybe(self, nodes: Iterable[ast.AST]) -> None:
        self.optional += 1
        self.union(nodes)
        self.optional -= 1

    def visit_If(self, node: ast.AST) -> None:
        self.maybe(ast.iter_child_nodes(node))

    visit_While = visit_Try = visit_TryStar = visit_Match = visit_If

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self.assign(node.target, relinked(self.union([node.iter]), Link.PART))
        if not self.optional:
            self.acts.loop_names |= {n.id for n in ast.walk(node.target) if isinstance(n, ast.Name)}
        self.maybe([*node.body, *node.orelse])

    visit_AsyncFor = visit_For

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> Origins:
        outer, self.names = self.names, dict(self.names)
        for each in node.generators:
            self.assign(each.target, relinked(self.union([each.iter]), Link.PART))
            self.union(each.ifs)
        self.optional += 1
        items = self.union([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        self.optional, self.names = self.optional - 1, outer
        return relinked(items, Link.HOLDS)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_Lambda(self, node: ast.Lambda) -> Origins:
        self.acts.definitions.append((node, False))
        return self.union([*node.args.defaults, *node.args.kw_defaults])

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.acts.definitions.append((node, self.in_class))
        kept = self.union([*node.decorator_list, *node.args.defaults, *node.args.kw_defaults])
        self.names[node.name] = relinked(kept, Link.HOLDS)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        outer, was_in_class = self.names, self.in_class
        self.names, self.in_class = dict(outer), True
        self.union(node.body)
        self.names, self.in_class = outer, was_in_class
        self.names[node.name] = relinked(
            self.union([*node.decorator_list, *node.bases]), Link.HOLDS
        )
