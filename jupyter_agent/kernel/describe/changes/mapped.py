"""The columns that a script makes by `.map()` or by group, which give null for a key they lack."""

import ast
from collections import Counter
from collections.abc import Iterator

FILLS = ("fillna", "ffill", "bfill", "interpolate")


def mapped_columns(python: str, table: str) -> dict[object, list[object]]:
    """By each one's label, the labels that it may be made from. A series goes by None."""
    found: dict[object, list[object]] = {}
    assigned = Counter[object]()
    for node in ast.walk(ast.parse(python)) if ".map(" in python else ():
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
            if last and _is_lookup(last):
                is_whole = _label(getattr(target, "value", target)) != "loc"
                is_own = isinstance(target, ast.Name) or (is_whole and _root(value) == table)
                found[label] = [_label(each) for each in reversed(chain) if is_own]
    return {label: sources for label, sources in found.items() if assigned[label] == 1}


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


def _is_lookup(call: ast.Call) -> bool:
    """A lambda returns null only where it was told to."""
    return _label(call.func) == "map" and not any(isinstance(a, ast.Lambda) for a in call.args)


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
