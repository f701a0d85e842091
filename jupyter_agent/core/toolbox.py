"""The tools of one kernel, and which of them a model is told about.

Each schema costs tokens in every request, so only the core tools are sent at first. The others are
named in one line, by family, until the model loads them. Any of them may be called by name.
"""

from collections.abc import Collection, Iterable, Sequence

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import ToolSpec
from jupyter_agent.core.model import Capabilities
from jupyter_agent.core.tools import Kind, Tool
from jupyter_agent.core.turn import Outcome, Turn

LOADER = "load_tools"
SINGLE_TURN_TOOLS = frozenset({"run_script", "insert_cell", "edit_code", "create_file"})


@frozen
class Offer:
    specs: tuple[ToolSpec, ...]
    others: str = ""  # the line that names what can be loaded


class Toolbox:
    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}
        self._families: dict[str, str] = {}  # by tool

    def add(self, tool: Tool, family: str = "other") -> None:
        self._tools[tool.name], self._families[tool.name] = tool, family

    def remove(self, name: str) -> None:
        self._tools.pop(name, None)

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def kind_of(self, name: str) -> Kind:
        return tool.kind if (tool := self.get(name)) else Kind.OTHER

    def allowed(self, record: Capabilities, barred: frozenset[Kind]) -> dict[str, Tool]:
        """What a model may call. It is told of fewer: see `offer`."""
        barred |= {Kind.SHELL} if record.tier == "B" else set()
        tools = () if record.loop == "chat" else self._tools.values()
        return {tool.name: tool for tool in tools if tool.kind not in barred}

    def unusable(self, context: object) -> frozenset[str]:
        return frozenset(name for name, tool in self._tools.items() if not tool.usable(context))

    def families(self, tools: Iterable[Tool]) -> dict[str, list[str]]:
        """The names of those tools that load on demand, by family."""
        grouped: dict[str, list[str]] = {}
        for tool in tools:
            if tool.offered and not tool.core:
                grouped.setdefault(self._families[tool.name], []).append(tool.name)
        return grouped

    def offer(self, tools: Sequence[Tool], record: Capabilities, loaded: Collection[str]) -> Offer:
        if record.loop == "single":
            return Offer(tuple(tool.spec for tool in tools if tool.name in SINGLE_TURN_TOOLS))
        waiting = {
            family: names
            for family, names in self.families(tools).items()
            if record.loads_tools and not any(name in loaded for name in (family, *names))
        }
        unsent = {name for names in waiting.values() for name in names} if waiting else {LOADER}
        specs = tuple(tool.spec for tool in tools if tool.offered and tool.name not in unsent)
        listed = "; ".join(f"{family} ({', '.join(names)})" for family, names in waiting.items())
        return Offer(specs, listed and f"{LOADER} gives you more tools, by family: {listed}.")


def loaded_in(turns: Iterable[Turn]) -> set[str]:
    """Read from the conversation, so that it lasts just as long as the model remembers it."""
    return {
        str(step.arguments.get("family"))
        for turn in turns
        for step in turn.steps
        if step.tool == LOADER and step.outcome is Outcome.OK
    }
