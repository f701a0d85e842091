"""A user's function, checked and described as a tool."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.messages import ToolSpec
from jupyter_agent.core.parameters import schema_of

MUTATES = "_jupyter_agent_mutates"  # a plain bool, which a snapshot of the function can keep
NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"  # what every provider accepts
LONGEST_DESCRIPTION = 1024


@dataclass(frozen=True)
class Declared:
    function: Callable[..., Any]
    spec: ToolSpec
    mutates: bool
    replays: bool


def declare(function: Any, mutates: bool = True, replays: bool = True) -> Declared:
    """Also marks the function, so that a plugin's host finds it in its module."""
    if not inspect.isroutine(function):
        raise AgentError("Put @tool or @tool(mutates=False) above a function.")
    if not isinstance(mutates, bool) or not isinstance(replays, bool):
        raise AgentError("`mutates` and `replays` must be True or False.")
    name = function.__name__
    if not re.fullmatch(NAME, name):
        raise AgentError(f"{name} cannot name a tool. Use up to 64 ASCII letters, digits and _.")
    try:
        schema = schema_of(function)
    except Exception as error:  # an annotation in quotes is evaluated, and may raise anything
        raise AgentError(
            f"{name} cannot be a tool: {error}. Annotate each parameter as str, int, float, bool, "
            "Literal, list, dict or TypedDict; to work on a frame, take its name."
        ) from None
    description = (inspect.getdoc(function) or name.replace("_", " "))[:LONGEST_DESCRIPTION]
    if hasattr(function, "__dict__") and not inspect.ismethod(function):
        setattr(function, MUTATES, mutates)
    return Declared(function, ToolSpec(name, description, schema), mutates, replays)
