"""The tool contract: a typed function that says what it is, what it may do and how it is shown."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cached_property
from typing import Any, TypedDict, Unpack

from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import ToolSpec
from jupyter_agent.core.parameters import schema_of
from jupyter_agent.core.turn import Result


class Kind(StrEnum):
    """What the guards, the tiers and the standard pipeline need to know about a tool."""

    READ = "read"
    SCRIPT = "script"
    EDIT = "edit"
    SHELL = "shell"
    WEB = "web"
    DELEGATE = "delegate"
    WAIT = "wait"  # its round is not counted
    OTHER = "other"


def looks(_context: object, /, **_arguments: object) -> Assessment:
    return Assessment()


def anywhere(_context: object, /) -> bool:
    return True


@frozen
class Tool:
    """`run` and `effects` are both called as `(context, **arguments)`, with defaults filled in."""

    name: str
    run: Callable[..., Result]
    mutates: bool
    headline: str  # formatted with the arguments
    kind: Kind = Kind.OTHER
    effects: Callable[..., Assessment] = looks
    core: bool = False  # offered from the first request; the others load on demand
    # Asked of the context once a turn. If not, it is not offered, and a call must say why itself.
    usable: Callable[[Any], bool] = anywhere
    keeps_schema: bool = False  # it fills `Result.schema_text`; others are refused under schema
    replays: bool = False  # its effect is lost with the kernel, so a replay runs it again
    # The call as plain Python, from its arguments: for exports, /code and a sidebar's cells.
    as_code: Callable[[Mapping[str, Any]], str] | None = None
    makes_file: str = ""  # the argument that names a file which a replay does not make again
    inspects: str = ""  # the argument that names variables, or "path": its answer rests on that
    halts_batch: bool = False  # if it fails, the calls after it in the same reply are skipped
    offered: bool = True  # False: only scripts and hooks call it
    declared: ToolSpec | None = None  # for a tool whose schema comes from elsewhere

    @cached_property
    def spec(self) -> ToolSpec:
        if self.declared:
            return self.declared
        description = " ".join((inspect.getdoc(self.run) or "").split())
        return ToolSpec(self.name, description, schema_of(self.run, skip=1))

    @cached_property
    def defaults(self) -> Mapping[str, Any]:
        parameters = inspect.signature(self.run).parameters.values()
        return {p.name: p.default for p in parameters if p.default is not p.empty}

    def headline_for(self, arguments: Mapping[str, Any]) -> str:
        return self.headline.format_map(defaultdict(str, {**self.defaults, **arguments})).strip()


class Declaration(TypedDict, total=False):
    kind: Kind
    effects: Callable[..., Assessment]
    core: bool
    usable: Callable[[Any], bool]
    keeps_schema: bool
    replays: bool
    as_code: Callable[[Mapping[str, Any]], str]
    makes_file: str
    inspects: str
    halts_batch: bool
    offered: bool


def tool(
    *, mutates: bool, headline: str, **declaration: Unpack[Declaration]
) -> Callable[[Callable[..., Result]], Tool]:
    """Make a tool of a function. Its docstring and annotations are what the model reads."""
    return lambda run: Tool(run.__name__, run, mutates, headline, **declaration)
