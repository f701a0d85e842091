"""The tools of one kernel, and which of them a turn is offered."""

from collections.abc import Iterable

from jupyter_agent.core.model import Capabilities
from jupyter_agent.core.tools import Kind, Tool

SMALL_WINDOW = 64_000
SINGLE_TURN_TOOLS = frozenset({"run_script", "insert_cell", "edit_code", "create_file"})


class Toolbox:
    def __init__(self, tools: Iterable[Tool] = ()) -> None:
        self._tools = {tool.name: tool for tool in tools}

    def add(self, tool: Tool) -> None:
        self._tools[tool.name] = tool

    def remove(self, name: str) -> None:
        self._tools.pop(name, None)

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def kind_of(self, name: str) -> Kind:
        return tool.kind if (tool := self.get(name)) else Kind.OTHER

    def allowed(self, record: Capabilities, barred: frozenset[Kind]) -> dict[str, Tool]:
        """What a model may call. It is told of fewer: see `offered`."""
        barred |= {Kind.SHELL} if record.tier == "B" else set()
        tools = () if record.loop == "chat" else self._tools.values()
        return {tool.name: tool for tool in tools if tool.kind not in barred}


def offered(tools: Iterable[Tool], record: Capabilities) -> list[Tool]:
    if record.loop == "single":
        return [tool for tool in tools if tool.name in SINGLE_TURN_TOOLS]
    small = record.tier == "B" or record.context_window < SMALL_WINDOW
    return [tool for tool in tools if tool.offered and (tool.core or not small)]
