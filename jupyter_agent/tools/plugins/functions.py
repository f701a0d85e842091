"""A user's function, checked and described as a tool."""

import inspect
import re
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import ToolSpec
from jupyter_agent.core.parameters import schema_of

MUTATES = "_jupyter_agent_mutates"  # a plain bool, which a snapshot of the function can keep
NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"  # what every provider accepts
LONGEST_DESCRIPTION = 1024


@frozen
class Declared:
    function: Callable[..., Any]
    spec: ToolSpec
    mutates: bool
    replays: bool
    nullable: tuple[str, ...]  # parameters with no default that take None

    def completed(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """A model says None by leaving an argument out."""
        return {**dict.fromkeys(self.nullable), **arguments}


def declare(function: Any, mutates: bool = True, replays: bool = True) -> Declared:
    """Also marks the function, so that a plugin's host finds it in its module."""
    if not inspect.isroutine(function):
        raise AgentError("Put @tool or @tool(mutates=False) above a function.")
    if not isinstance(mutates, bool) or not isinstance(replays, bool):
        raise AgentError("`mutates` and `replays` must be True or False.")
    name, written = function.__name__, inspect.unwrap(function)
    if inspect.isgeneratorfunction(written) or inspect.isasyncgenfunction(written):
        raise AgentError(f"{name} yields, so a call would do nothing. Make it return a list.")
    if not re.fullmatch(NAME, name):
        raise AgentError(f"{name} cannot name a tool. Use up to 64 ASCII letters, digits and _.")
    try:
        schema, nullable = _parameters(function)
    except Exception as error:  # an annotation in quotes is evaluated, and may raise anything
        raise AgentError(
            f"{name} cannot be a tool: {error}. Annotate each parameter as str, int, float, bool, "
            "Literal, list, dict or TypedDict; to work on a frame, take its name."
        ) from None
    description = (inspect.getdoc(function) or name.replace("_", " "))[:LONGEST_DESCRIPTION]
    if hasattr(function, "__dict__") and not inspect.ismethod(function):
        setattr(function, MUTATES, mutates)
    return Declared(function, ToolSpec(name, description, schema), mutates, replays, nullable)


def _parameters(function: Callable[..., Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The return annotation is not evaluated: it often names what only a type checker imports."""
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    parameters = [
        p.replace(annotation=eval(p.annotation, scope)) if isinstance(p.annotation, str) else p
        for p in inspect.signature(function).parameters.values()
    ]

    def stand_in() -> None: ...

    vars(stand_in)["__signature__"] = inspect.Signature(parameters)
    schema = schema_of(stand_in)
    nullable = tuple(
        p.name for p in parameters if p.default is p.empty and _takes_none(p.annotation)
    )
    if required := [name for name in schema.pop("required", ()) if name not in nullable]:
        schema["required"] = required
    return schema, nullable


def _takes_none(annotation: Any) -> bool:
    parts = get_args(annotation)
    if get_origin(annotation) is Annotated:
        return _takes_none(parts[0])
    return get_origin(annotation) in (Union, UnionType) and NoneType in parts
