"""The charts that cells have just drawn, for front ends that cannot hand them back.

Every kernel loads this at its start, since a chart is usually drawn before the first prompt.
"""

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

KEY = "jupyter_agent_drawn"  # in the shell's `meta`
MOST_CHARTS = 8
RECENT = 3  # executions


class Execution(NamedTuple):
    number: int
    cell: str | None
    source: str

    def is_of(self, cell: str | None, source: str) -> bool:
        """Where the front end gives no ids, a cell is known by its source."""
        return self.cell == cell if self.cell else self.source.strip() == source.strip()


class Drawn:
    def __init__(self, shell: Any) -> None:
        self._shell, self._running = shell, Execution(0, None, "")
        self._charts: deque[tuple[Execution, Mapping[str, Any]]] = deque(maxlen=MOST_CHARTS)

    def listen(self) -> None:
        shell = self._shell
        shell.meta[KEY] = self
        if not hasattr(shell.display_pub, "register_hook"):  # a terminal shows no charts
            return

        def write_result(data: Mapping[str, Any], *rest: Any) -> None:
            self._keep(data)
            write(data, *rest)

        write = shell.displayhook.write_format_data
        shell.displayhook.write_format_data = write_result
        shell.display_pub.register_hook(self._on_display)
        shell.events.register("pre_run_cell", self._on_cell)

    def by(self, cell: str, source: str) -> list[Mapping[str, Any]]:
        return [data for run, data in self._charts if run.is_of(cell, source)]

    def all(self) -> list[Mapping[str, Any]]:
        return [data for _, data in self._charts]

    def recent(self) -> list[tuple[Execution, Mapping[str, Any]]]:
        return [each for each in self._charts if each[0].number >= self._running.number - RECENT]

    def _on_cell(self, info: Any) -> None:
        cell = getattr(info, "cell_id", None)  # IPython 7 has none
        self._running = Execution(self._running.number + 1, cell, info.raw_cell)
        # The outputs of its last run have just been cleared.
        kept = [each for each in self._charts if not each[0].is_of(cell, info.raw_cell)]
        self._charts = deque(kept, MOST_CHARTS)

    def _on_display(self, message: Mapping[str, Any]) -> Mapping[str, Any]:
        self._keep(message["content"].get("data", {}))
        return message

    def _keep(self, data: Mapping[str, Any]) -> None:
        request = getattr(self._shell, "parent_header", None) or {}
        if data.keys() <= {"text/plain"} or "jupyter_agent" in request.get("metadata", {}):
            return  # no chart; or the extension is there, and the page holds it
        from jupyter_agent.core.charts import is_chart

        if is_chart(data):
            self._charts.append((self._running, data))
