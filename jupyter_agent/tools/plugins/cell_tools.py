"""Tools defined in this kernel. A call runs as a one-line script, so it is shown and undone."""

import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect
from jupyter_agent.core.errors import AgentError, ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.tools import Tool
from jupyter_agent.core.turn import Result, new_id
from jupyter_agent.core.undo import Irreversible, Undone
from jupyter_agent.tools.plugins.functions import Declared
from jupyter_agent.tools.script import execute_script


class CellTools:
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self.declared: dict[str, Declared] = {}

    def add(self, declared: Declared) -> None:
        name, agent = declared.spec.name, self._ctx.agent
        if agent.toolbox.get(name) and name not in self.declared:
            raise AgentError(f"The agent has a tool named {name} already. Rename the function.")
        if agent.running:  # the model's own code must not vouch for itself
            declared = replace(declared, mutates=True)
            self._ctx.record(ToolDefined(self, declared, self.declared.get(name)))
        self.offer(declared)

    def offer(self, declared: Declared) -> None:
        self.declared[name := declared.spec.name] = declared
        self._ctx.agent.toolbox.add(
            Tool(
                name,
                partial(_run, declared),
                declared.mutates,
                f"Calling {name}",
                effects=partial(_assess, declared),
                core=True,
                replays=declared.mutates and declared.replays,
                as_code=partial(self._as_code, declared),
                declared=declared.spec,
            )
        )

    def _as_code(self, declared: Declared, arguments: Mapping[str, Any]) -> str:
        """The code for a cell that makes this call again, if a replay would, and a cell can."""
        name = declared.spec.name
        is_bound = self._ctx.kernel.namespace.get(name) is declared.function
        return (
            _script(declared, name, arguments)
            if is_bound and declared.mutates and declared.replays
            else ""
        )

    def remove(self, name: str) -> None:
        del self.declared[name]
        self._ctx.agent.toolbox.remove(name)


@frozen
class ToolDefined:
    """By a script, so that its failure or `/undo` takes the tool back with the function."""

    tools: CellTools
    new: Declared
    old: Declared | None

    def touched(self) -> tuple[str, ...]:
        return ()

    def undo(self) -> Undone:
        if self.tools.declared.get(self.new.spec.name) is self.new:
            if self.old:
                self.tools.offer(self.old)
            else:
                self.tools.remove(self.new.spec.name)
        return Undone()


def _assess(declared: Declared, ctx: ToolContext, /, **arguments: Any) -> Assessment:
    name, arguments = declared.spec.name, declared.completed(arguments)
    shown = Assessment(title=f"Call {name}?", body=_call(name, arguments), language="python")
    if not declared.mutates:
        return replace(shown, ask=Ask.YES if ctx.options.approve == "strict" else Ask.NO)
    with _reachable(declared, ctx) as alias:
        caveats = ctx.kernel.snapshots.caveats(_call(alias, arguments))
    notes = ["Undo covers what it does to variables, and nothing outside the kernel."]
    notes += [f"/undo cannot put back: {'; '.join(caveats)}."] if caveats else []
    return replace(shown, effects=frozenset({Effect.MEMORY}), ask=Ask.YES, notes=tuple(notes))


def _run(declared: Declared, ctx: ToolContext, /, **arguments: Any) -> Result:
    try:
        with _reachable(declared, ctx) as alias:
            source = _script(declared, alias, arguments)
            return execute_script(ctx, source, show=not ctx.agent.delegating)
    finally:
        if declared.mutates:
            ctx.record(Irreversible(f"anything that {declared.spec.name} did outside the kernel"))


def _script(declared: Declared, name: str, arguments: Mapping[str, Any]) -> str:
    function, source = declared.function, _call(name, declared.completed(arguments))
    if inspect.iscoroutinefunction(function):
        source = f"await {source}"
    elif inspect.iscoroutinefunction(inspect.unwrap(function)):
        # Its decorator may run it, or only pass the coroutine on.
        source = f"await __import__({__name__!r}, fromlist=['_']).settled({source})"
    returns_text = inspect.signature(function).return_annotation in (str, "str")
    return f"print({source})" if returns_text else source


async def settled(value: object) -> object:
    return await value if inspect.isawaitable(value) else value


def _call(name: str, arguments: Mapping[str, Any]) -> str:
    try:  # only for JSON's own values is repr sure to give a literal
        plain = json.loads(json.dumps(arguments, allow_nan=False))
    except (TypeError, ValueError):
        raise ToolError("The arguments must be JSON values, and numbers finite.") from None
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in plain.items())})"


@contextmanager
def _reachable(declared: Declared, ctx: ToolContext) -> Iterator[str]:
    """A name for the function, whose own may be in a module, or in use for something else."""
    namespace, name = ctx.kernel.namespace, declared.spec.name
    if namespace.get(name) is declared.function:
        yield name
        return
    namespace[alias := f"{name}_{new_id()}"] = declared.function
    try:
        yield alias
    finally:
        namespace.pop(alias, None)
