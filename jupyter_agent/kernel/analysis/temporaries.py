"""The names that a script binds only to get its work done, such as its loop variables."""

import ast
import re
from collections.abc import Callable, Container, Iterator, Set

from jupyter_agent.kernel.analysis.words import WORD

# Not `temp`, which is as often a temperature.
THROWAWAY = re.compile(r"_.*|(?:tmp|scratch)(?:_\w+|\d*)|\w+_tmp|(?:fig|ax|axs|axes)\d*")
LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Temporaries:
    """Those that the agent's scripts have left in one kernel."""

    def __init__(self, scratch: Callable[[], Set[str]]) -> None:
        """`scratch` gives the names that are still the agent's: no cell has named them."""
        self._scratch = scratch
        self._names: set[str] = set()

    def names(self) -> frozenset[str]:
        return frozenset(self._names & self._scratch()) if self._names else frozenset()

    def of_script(self, python: str, namespace: Container[str]) -> frozenset[str]:
        """Before it runs. A name that holds anything else by now never counts."""
        free = self.names()
        return frozenset(n for n in _temporary_names(python) if n in free or n not in namespace)

    def script_succeeded(self, python: str, temporaries: Set[str]) -> None:
        """One that a later script builds on has proved to be of use."""
        self._names = self._names - set(WORD.findall(python)) | temporaries


def _temporary_names(python: str) -> set[str]:
    try:
        found = list(_names(ast.parse(python), False))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    bound = {node.id for node, _ in found if isinstance(node.ctx, ast.Store)}
    lasting = {node.id for node, in_passing in found if not in_passing}
    return {name for name in bound if name not in lasting or THROWAWAY.fullmatch(name)}


def _names(node: ast.AST, in_passing: bool) -> Iterator[tuple[ast.Name, bool]]:
    """Each use of a name, and whether it is inside a loop or is what a `with` opened."""
    if isinstance(node, ast.Name):
        yield node, in_passing
    opened: set[str] = set()
    if isinstance(node, ast.With | ast.AsyncWith):
        targets = (item.optional_vars for item in node.items)
        opened = {target.id for target in targets if isinstance(target, ast.Name)}
    inside = in_passing or isinstance(node, (*LOOPS, ast.ListComp, ast.DictComp, ast.GeneratorExp))
    for child in ast.iter_child_nodes(node):
        yield from ((name, each or name.id in opened) for name, each in _names(child, inside))
