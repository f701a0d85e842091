"""The columns that a script makes by `.map()`, bins or groups, which give null where they miss."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

FILLS = ("fillna", "ffill", "bfill", "interpolate")
QUESTIONS = {"map": "does the .map() cover every value?", "cut": "do the bins cover every value?"}


class Mapped(NamedTuple):
    sources: list[object]  # the labels that it may be made from
    question: str  # to ask if values became null


def mapped_columns(python: str, table: str) -> dict[object, Mapped]:
    """By each one's label. A series goes by None."""
    found: dict[object, Mapped] = {}
    assigned = Counter[object]()
    for node in ast.walk(ast.parse(python)) if ".map(" in python or "cut(" in python else ():
        if not isinstance(node, ast.Assign) or _root(target := node.targets[0]) != table:
            continue
        made: list[tuple[object, ast.expr]] = [(_label(target), node.value)]
        if isinstance(target, ast.Name):
            calls = (each for each in _chain(node.value) if isinstance(each, ast.Call))
            assigns = (call for call in calls if _label(call.func) == "assign")
            made += [(each.arg, each.value) for call in assigns for each in call.keywords]
        for label, value in made:
            chain = [*_chain(value.body if isinstance(value, ast.Lambda) else value)]
            assigned[label] += 1
            calls = (each for each in chain if isinstance(each, ast.Call))
            last = next((call for call in calls if _label(call.func) != "astype"), None)
            if last and (question := _question(last)):
                if _label(last.func) == "cut" and _root(last) != table and last.args:
                    chain = [*_chain(value := last.args[0])]  # as in `pd.cut(df.age, bins)`
                is_whole = _label(getattr(target, "value", target)) != "loc"
                is_own = isinstance(target, ast.Name) or (is_whole and _root(value) == table)
                found[label] = Mapped([_label(e) for e in reversed(chain) if is_own], question)
    return {label: each for label, each in found.items() if assigned[label] == 1}


def filled_by_group(python: str, table: str) -> set[object]:
    """The labels of the columns that are set only once, by filling the nulls of each group."""
    values: dict[object, list[ast.expr]] = {}
    for node in ast.walk(ast.parse(python)) if ".groupby(" in python else ():
        if isinstance(node, ast.Assign) and _root(target := node.targets[0]) == table:
            values.setdefault(_label(target), []).append(node.value)
    return {
        label
        for label, (value, *others) in values.items()
        if not others and "groupby" in map(_label, _chain(value))
        if any(isinstance(n, ast.Attribute) and n.attr in FILLS for n in ast.walk(value))
    }


def _question(call: ast.Call) -> str:
    """Empty for any other call. A lambda returns null only where it was told to."""
    has_lambda = any(isinstance(each, ast.Lambda) for each in call.args)
    return "" if has_lambda else QUESTIONS.get(getattr(call.func, "attr", ""), "")


def _chain(node: ast.expr) -> Iterator[ast.expr]:
    """From the end of `a.b()["c"]` to its start."""
    yield node
    while isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        yield (node := node.func if isinstance(node, ast.Call) else node.value)


def _root(node: ast.expr) -> str:
    *_, start = _chain(node)
    return start.id if isinstance(start, ast.Name) else ""


def _label(node: ast.expr) -> object:
    if isinstance(node, ast.Subscript):
        last = node.slice.elts[-1:] if isinstance(node.slice, ast.Tuple) else [node.slice]
        return next((each.value for each in last if isinstance(each, ast.Constant)), node)
    return node.attr if isinstance(node, ast.Attribute) else None
