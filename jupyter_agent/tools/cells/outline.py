"""What the model is told of the notebook beside a prompt: all at first, then what changed."""

import re
from collections.abc import Iterable

from jupyter_agent.context import ToolContext
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.text import counted
from jupyter_agent.tools.cells.charts import Charts
from jupyter_agent.tools.cells.sheet import Sheet, is_prompt, told_output

NEARBY = (0, -1, -2, 1)  # from the prompt's cell, or the selected one
MOST_NEAR = 8
LEAST_ROOM = 200  # characters for a cell that is worth showing in more than one line


class Outline:
    name = "notebook"

    def __init__(self, context: ToolContext) -> None:
        self._notebook, self._charts = context.notebook, context.state(Charts)
        self._sources: dict[str, str] = {}  # as they were when the model last heard, in order
        self._outputs: dict[str, str] = {}  # of the cells that it has seen with their outputs
        self._order: list[str] = []
        self._selected = ""

    def knows(self, cell: Cell) -> bool:
        """False if the cell has changed since the model last heard of it."""
        return self._sources.get(cell.id, cell.source) == cell.source

    def note(self, cells: Iterable[Cell]) -> None:
        self._sources.update((cell.id, cell.source) for cell in cells)

    def describe(self, occasion: Occasion) -> str:
        sheet, fresh = Sheet(self._notebook.cells()), occasion.fresh
        outputs = occasion.share == "values"
        # Data is often typed into a cell, so under schema only the open notebook's code goes.
        worth = [c for c in sheet.cells if c.source.strip() and not _only_asks(c)]
        worth = worth if outputs or self._notebook.live else []
        centre, near = self._focus(sheet, occasion)
        news = [cell for cell in worth if fresh or self._is_news(cell, cell.id in near, outputs)]
        selected = ", ".join(sheet.name(cell) for cell in sheet.cells if cell.selected)
        remarks = [] if fresh else self._rearrangements(sheet)
        if occasion.turn.origin in sheet.index:
            remarks += [f"This prompt is in cell {centre + 1}."] if news else []
        elif selected and (fresh or news or selected != self._selected):
            remarks.append(f"Selected: {selected[:200]}.")
        if outputs and (charts := self._charts.at_hand(sheet, near, occasion)):
            remarks.append(charts)
        title = f"The notebook has {counted(len(sheet.cells), 'cell')}:"
        title = title if fresh else "New or changed cells:"
        budget = occasion.budget - sum(len(line) + 1 for line in (title, *remarks))
        told, whole = _fitted(sheet, news, near, centre, outputs, budget)
        if not occasion.preview:
            self._outputs = {} if fresh else self._outputs
            for cell in news:
                self._outputs.pop(cell.id, None)
            self._outputs |= {c.id: told_output(c) for c in news if c.id in whole and c.id in near}
            self._sources = {cell.id: cell.source for cell in sheet.cells}
            self._order, self._selected = [cell.id for cell in worth], selected
        return "\n".join([*([title, *told] if news else []), *remarks])[: occasion.budget]

    def _is_news(self, cell: Cell, near: bool, outputs: bool) -> bool:
        if self._sources.get(cell.id) != cell.source:
            return True
        if cell.id not in self._outputs:
            return near
        return outputs and self._outputs[cell.id] != told_output(cell)

    def _rearrangements(self, sheet: Sheet) -> list[str]:
        gone = [cell_id[:8] for cell_id in self._order if cell_id not in sheet.index]
        positions = [sheet.index[cell_id] for cell_id in self._order if cell_id in sheet.index]
        more = f" and {len(gone) - 10} more" if len(gone) > 10 else ""
        remarks = [f"Deleted cells: {', '.join(gone[:10])}{more}."] if gone else []
        return remarks if positions == sorted(positions) else [*remarks, "Cells were moved."]

    @staticmethod
    def _focus(sheet: Sheet, occasion: Occasion) -> tuple[int, list[str]]:
        """The position that the user is at, and the cells that matter most there."""
        words = set(re.findall(r"[\w-]{8,}", occasion.turn.prompt))
        named = [cell.id for cell in sheet.cells if words & {cell.id, cell.id[:8]}]
        if occasion.turn.origin in sheet.index:
            chosen = [occasion.turn.origin]  # by now the selection has moved on
        else:
            chosen = [cell.id for cell in sheet.cells if cell.selected]
        centre = sheet.index[chosen[0]] if chosen else len(sheet.cells) - 1
        around = [sheet.cells[centre + d].id for d in NEARBY if 0 <= centre + d < len(sheet.cells)]
        return centre, list(dict.fromkeys(named + chosen + around))[:MOST_NEAR]


def _only_asks(cell: Cell) -> bool:
    source = cell.source.strip()
    return is_prompt(cell) and (source.startswith("%%") or "\n" not in source)


def _fitted(
    sheet: Sheet, cells: list[Cell], near: list[str], centre: int, outputs: bool, budget: int
) -> tuple[list[str], set[str]]:
    """Every cell whole; failing that, the near ones whole and an index of as many as fit."""
    close = sorted((cell for cell in cells if cell.id in near), key=lambda c: near.index(c.id))
    room = max(budget // 2 // max(len(close), 1), LEAST_ROOM)
    texts = {
        cell.id: sheet.whole(cell, outputs, room) if cell.id in near else sheet.whole(cell, False)
        for cell in cells
    }
    if sum(len(text) + 1 for text in texts.values()) <= budget:
        return list(texts.values()), set(texts)

    def remoteness(cell: Cell) -> tuple[bool, int]:
        is_heading = cell.kind == "markdown" and cell.source.startswith("#")
        return not is_heading, abs(sheet.index[cell.id] - centre)

    hint = "This is an index that omits {:,} cells. read_cells gives any cell whole."
    left, kept, whole = budget - len(hint) - 8, {}, set()
    for cell in close + sorted((cell for cell in cells if cell.id not in near), key=remoteness):
        if cell.id in near and len(texts[cell.id]) < left:
            whole.add(cell.id)
        text = texts[cell.id] if cell.id in whole else sheet.line(cell)
        if len(text) >= left:
            break
        kept[cell.id] = text
        left -= len(text) + 1
    omitted = len(cells) - len(kept)
    hint = hint.format(omitted) if omitted else "This is an index. read_cells gives any cell whole."
    return [*(kept[cell.id] for cell in cells if cell.id in kept), hint], whole
