"""Whose each variable is: the agent's, until a cell of the user's names it."""

import ast
from collections import deque
from collections.abc import Iterable, Mapping

from jupyter_agent.kernel.analysis.words import WORD

REMEMBERED = 16  # of a name's values, since an undo brings an earlier one back


class Ownership:
    def __init__(self, namespace: Mapping[str, object]) -> None:
        self._namespace = namespace
        self._scratch: dict[str, deque[int]] = {}  # the ids of what the agent bound to each
        self._made: set[str] = set()

    def scratch(self) -> frozenset[str]:
        """The names that the agent may rebind without asking."""
        held = self._namespace
        return frozenset(n for n, ids in self._scratch.items() if n in held and id(held[n]) in ids)

    def agent_made(self, name: str) -> bool:
        return name in self._made

    def claim(self, bound: Iterable[str], users: frozenset[str]) -> None:
        """A script bound these names. Those that were the user's stay the user's."""
        for name in bound:
            self._made.add(name)
            if name not in users and name in self._namespace:
                ids = self._scratch.setdefault(name, deque(maxlen=REMEMBERED))
                ids.append(id(self._namespace[name]))

    def cell_ran(self, tree: ast.Module, by_user: bool) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                self._scratch.pop(node.id, None)
                if by_user and isinstance(node.ctx, ast.Store):
                    self._made.discard(node.id)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                for word in WORD.findall(node.value):  # `%time x`, `query("@x")`
                    self._scratch.pop(word, None)


def own_code(python: str) -> ast.Module:
    """A cell without its prompts, which name variables and do not use them."""
    try:
        statements = ast.parse(python).body
    except (SyntaxError, ValueError, RecursionError):
        statements = []
    return ast.Module([each for each in statements if not _asks_agent(each)], [])


def _asks_agent(statement: ast.stmt) -> bool:
    call = getattr(statement, "value", None)
    if not isinstance(call, ast.Call) or not call.args:
        return False
    called, first = ast.unparse(call.func), getattr(call.args[0], "value", None)
    if called in ("get_ipython().run_line_magic", "get_ipython().run_cell_magic"):
        return first == "agent"
    return called == "ask" or "jupyter_agent" in called
