"""`@jupyter_agent.tool`, for a function in a cell or in a plugin."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, overload

from jupyter_agent.tools.plugins.functions import declare

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def tool(function: Function, /, *, mutates: bool = True, replays: bool = True) -> Function: ...


@overload
def tool(*, mutates: bool = True, replays: bool = True) -> Callable[[Function], Function]: ...


def tool(function: Any = None, /, *, mutates: bool = True, replays: bool = True) -> Any:
    """Offer a typed function to the agent, which reads its name, docstring and annotations.

    `mutates=False` promises that it only looks, so that it runs with no card and in any mode.
    `replays=False` keeps a replay from calling it again: use it for one that sends or books.
    """
    if function is None:
        return lambda function: tool(function, mutates=mutates, replays=replays)
    declared = declare(function, mutates, replays)
    if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        from jupyter_agent.session import Session
        from jupyter_agent.tools.plugins.cell_tools import CellTools

        Session.of(shell).context.state(CellTools).add(declared)
    return function
