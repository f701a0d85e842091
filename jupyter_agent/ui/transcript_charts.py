"""A turn's charts. Its record holds no image, so they are looked up in the notebook's outputs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jupyter_agent.core.charts import Chart, is_chart
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.turn import Outcome, Turn
from jupyter_agent.memory.saved import cell_id, joined

FOOTER = re.compile(r'name="undo" value="([\w-]+)"')


@frozen
class Outputs:
    """A notebook's name and cells, of which only the ids and outputs are needed."""

    name: str = ""
    raw_cells: Sequence[Mapping[str, Any]] = ()


class Charts:
    def __init__(self, cells: Sequence[Mapping[str, Any]]) -> None:
        self._outputs = {cell_id(dict(cell)) or "": cell.get("outputs") for cell in cells}

    def of(self, turn: Turn) -> list[Chart]:
        bundles = self._shown_by(turn)
        for cell in dict.fromkeys(self._cells_run_by(turn)):
            bundles += self._bundles(cell)
        return [Chart(bundle) for bundle in bundles if is_chart(bundle)]

    def _shown_by(self, turn: Turn) -> list[Mapping[str, Any]]:
        """A cell may hold several turns, and each ends with a footer that names it."""
        bundles: list[Mapping[str, Any]] = []
        for bundle in self._bundles(turn.origin or ""):
            if not (footer := FOOTER.search(joined(bundle.get("text/html")))):
                bundles.append(bundle)
            elif footer[1][-12:] == turn.id[-12:]:  # a pasted turn's id ends in its original's
                return bundles
            else:
                bundles = []
        return []

    def _cells_run_by(self, turn: Turn) -> Iterator[str]:
        for step in turn.steps:
            if step.cell:
                yield step.cell
            elif step.tool == "run_cell" and step.outcome == Outcome.OK:
                start = str(step.arguments.get("id"))
                yield next((cell for cell in self._outputs if cell.startswith(start)), "")

    def _bundles(self, cell: str) -> list[Mapping[str, Any]]:
        outputs = self._outputs.get(cell) if cell else None
        listed = outputs if isinstance(outputs, list) else []
        bundles = (output.get("data") for output in listed if isinstance(output, dict))
        return [bundle for bundle in bundles if isinstance(bundle, dict)]
