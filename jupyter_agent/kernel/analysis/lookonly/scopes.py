"""Python's scopes, holding what is known of each name."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from jupyter_agent.kernel.analysis.lookonly.values import NONE, Names, Value

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    names: Names = NONE  # its locals; the top scope has every other name
    is_function: bool = False
    values: dict[str, Value] = field(default_factory=dict)
    # The loops and `try` blocks now open, which may be left or begun again after any binding.
    regions: list[ast.AST] = field(default_factory=list)


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that this code binds or deletes in its own scope."""
    for node in nodes:
        match node:
            case ast.Name(ctx=ast.Store() | ast.Del()):
                yield node.id
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name
                if not isinstance(node, ast.ClassDef):
                    yield from bound_names([node.args, *filter(None, [node.returns])])
            case ast.Lambda():
                yield from bound_names([node.args])  # a default may hold a `:=`
            case ast.alias():
                yield node.asname or node.name.partition(".")[0]
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if node.name:
                yield node.name
                yield from bound_names(ast.iter_child_nodes(node))
            case _ if not isinstance(node, COMPREHENSIONS):
                yield from bound_names(ast.iter_child_nodes(node))
