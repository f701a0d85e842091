"""The paths that a cell's f-strings spell, as in `[read(f"lab_{y}.csv") for y in (2022, 2023)]`.

They are worked out before the cell runs, and none of its code is run. An f-string is left out
unless every value of each of its fields is known.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product

from jupyter_agent.history.named_files import FILLED, MOST_FILES, absolute

DEFERRED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Try)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
Choices = Mapping[str, list[object]]  # the values that each variable takes


def filled_paths(source: str, namespace: Mapping[str, object]) -> dict[str, str]:
    """Absolute paths, each by its f-string's code, `FILLED` and the text that it spells."""
    try:
        tree = ast.parse(source)
        found = {
            f"{ast.get_source_segment(source, template)}{FILLED}{text}": absolute(text)
            for template, choices in _templates(tree, _constants(tree, namespace))
            for text in _spelt(template, choices)
        }
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return {}
    return found if len(found) <= MOST_FILES else {}


def _constants(tree: ast.Module, namespace: Mapping[str, object]) -> Choices:
    """The variables that keep one value throughout the cell."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    stores = Counter(name.id for name in names if not isinstance(name.ctx, ast.Load))
    owners = (n.value for n in ast.walk(tree) if isinstance(n, ast.Attribute | ast.Subscript))
    stores.update(owner.id for owner in owners if isinstance(owner, ast.Name))  # `years.pop()`
    found = {n.id: [namespace[n.id]] for n in names if n.id in namespace and not stores[n.id]}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if stores[name] == 1:
                found[name] = _values(value, found)
    return found


def _templates(node: ast.AST, choices: Choices) -> Iterator[tuple[ast.JoinedStr, Choices]]:
    if isinstance(node, DEFERRED):
        return
    if isinstance(node, ast.JoinedStr):
        yield node, choices
        return
    loops: list[ast.For | ast.comprehension] = [node] if isinstance(node, ast.For) else []
    for loop in [*node.generators] if isinstance(node, COMPREHENSIONS) else loops:
        if isinstance(loop.target, ast.Name) and _takes_every_item(loop, loop.target):
            items = [item for each in _values(loop.iter, choices) for item in _items(each)]
            choices = {**choices, loop.target.id: items}
        else:
            bound = (each for each in ast.walk(loop.target) if isinstance(each, ast.Name))
            choices = {**choices, **{each.id: [] for each in bound}}
    for child in ast.iter_child_nodes(node):
        yield from _templates(child, choices)


def _takes_every_item(loop: ast.For | ast.comprehension, target: ast.Name) -> bool:
    """Whether its body runs for each item, with the variable left as the loop set it."""
    if isinstance(loop, ast.comprehension):
        return not loop.ifs
    return not any(
        isinstance(node, ast.If | ast.Break | ast.Continue)
        or (isinstance(node, ast.Name) and node.id == target.id and type(node.ctx) is ast.Store)
        for statement in loop.body
        for node in ast.walk(statement)
    )


def _values(node: ast.expr, choices: Choices) -> list[object]:
    """Empty if they are not known."""
    try:
        match node:
            case ast.Name(name):
                return choices.get(name, [])
            case ast.Call(ast.Name("range"), arguments, []):
                return [range(*map(ast.literal_eval, arguments))]
        return [ast.literal_eval(node)]
    except (ValueError, TypeError):
        return []


def _items(value: object) -> list[object]:
    if not isinstance(value, list | tuple | range) or type(value) not in (list, tuple, range):
        return []
    return [] if value[MOST_FILES:] else list(value)


def _spelt(template: ast.JoinedStr, choices: Choices) -> Iterator[str]:
    match template.values:
        case [*_, ast.Constant(str(end))] if "." in end and end.rpartition(".")[2].isalnum():
            fields = {node.id for node in ast.walk(template) if isinstance(node, ast.Name)}
        case _:
            return
    spelt: list[str] = []
    for values in product(*(choices.get(name, []) for name in fields)):
        parts = [_part(each, dict(zip(fields, values, strict=True))) for each in template.values]
        if None in parts or len(spelt) == MOST_FILES:
            return
        spelt.append("".join(filter(None, parts)))
    yield from (text for text in spelt if "://" not in text)


def _part(node: ast.expr, values: Mapping[str, object]) -> str | None:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.FormattedValue(ast.Name(name), -1, spec) if type(values[name]) in (str, int):
            match spec:
                case None:
                    return str(values[name])
                case ast.JoinedStr([ast.Constant(str(form))]):
                    return format(values[name], form)
    return None
