"""The variables that a script reads through a formula or a stored query, from live values."""

import ast
from collections.abc import Iterable
from itertools import islice
from types import FunctionType, MethodType, ModuleType
from typing import Any

from jupyter_agent.kernel.analysis import texts
from jupyter_agent.kernel.analysis.names import called_name, parameter_names, stored_names
from jupyter_agent.kernel.analysis.usage import IDENTIFIER, QUERIES
from jupyter_agent.kernel.objects.introspection import SCALARS

MOST_TEXTS = 200  # of one list or dict


def named_in_texts(
    python: str, functions: Iterable[FunctionType], namespace: dict[str, Any]
) -> list[str]:
    """`functions` are the user's own that the script may call."""
    codes = [function.__code__ for function in functions]
    words = {*IDENTIFIER.findall(python), *(name for code in codes for name in code.co_names)}
    values = [namespace[word] for word in words & namespace.keys()]
    has_formula = "formula" in words or any(map(_takes_formulas, values))
    if not has_formula and QUERIES.isdisjoint(words):
        return []
    try:
        tree = ast.parse(python)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []

    def holds_data(name: str) -> bool:
        return type(namespace.get(name)) not in (*SCALARS, type(None), FunctionType)

    nodes = list(ast.walk(tree))
    called = {called_name(node) for node in nodes if isinstance(node, ast.Call)}
    called.update(name for code in codes for name in code.co_names)
    own = stored_names([tree]).union(
        *(parameter_names(node) for node in nodes if isinstance(node, ast.arguments)),
        *(code.co_varnames for code in codes),
    )
    read = {node.id for node in nodes if isinstance(node, ast.Name)} - own
    read.update(name for code in codes for name in code.co_names)
    held = [text for name in read & namespace.keys() for text in _texts_in(namespace[name])]
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    constants += [constant for code in codes for constant in code.co_consts]
    written = [each for each in constants if isinstance(each, str)]
    return sorted(
        texts.variables_in(written, held, called & QUERIES, has_formula, holds_data) - own
    )


def _takes_formulas(value: Any) -> bool:
    if type(value) is ModuleType:
        return str(value.__name__).partition(".")[0] in texts.FORMULA_LIBRARIES
    function = value.__func__ if type(value) is MethodType else value
    module = function.__module__ if type(function) is FunctionType else ""
    return str(module).partition(".")[0] in texts.FORMULA_LIBRARIES


def _texts_in(value: Any) -> list[str]:
    kind = type(value)
    items = value.values() if kind is dict else value if kind in (list, tuple) else [value]
    return [item for item in islice(items, MOST_TEXTS) if type(item) is str]
