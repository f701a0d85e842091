"""What was done to a cell, kept so that `/undo` can take it back."""

from abc import ABC, abstractmethod
from dataclasses import replace

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.notebook import Cell, Notebook
from jupyter_agent.core.text import one_line
from jupyter_agent.core.undo import Undone

ALREADY_WRITTEN = "# This write has been done. Uncomment it only if every run should repeat it."


def _find(notebook: Notebook, cell_id: str) -> Cell | None:
    return next((cell for cell in notebook.cells() if cell.id == cell_id), None)


def _title(source: str) -> str:
    """The first line that tells this cell from others."""
    lines = [line.lstrip("# ") for line in source.removeprefix(ALREADY_WRITTEN).splitlines()]
    telling = (line for line in lines if line and not line.startswith("import "))
    return f"“{one_line(next(telling, source), 50)}”"


@frozen
class CellChange(ABC):
    notebook: Notebook
    cell: Cell  # as the step left it

    @property
    def name(self) -> str:
        return f"the cell {_title(self.cell.source)}"

    def touched(self) -> tuple[str, ...]:
        now = _find(self.notebook, self.cell.id)
        return (self.name,) if now and not self._is_as_left(now) else ()

    def undo(self) -> Undone:
        if not self.notebook.live:
            return Undone(left=(f"{self.name}: the notebook is not open",))
        if self.touched():
            return Undone(left=(f"{self.name}: you have changed it since",))
        try:
            self._revert(_find(self.notebook, self.cell.id))
        except ToolError as error:
            return Undone(left=(f"{self.name}: {error}",))
        return Undone(restored=(self.name,))

    def _is_as_left(self, now: Cell) -> bool:
        return now.source == self.cell.source

    @abstractmethod
    def _revert(self, now: Cell | None) -> None: ...


class Inserted(CellChange):
    @property
    def name(self) -> str:
        return f"the new cell {_title(self.cell.source)}"

    def _revert(self, now: Cell | None) -> None:
        if now:
            self.notebook.delete(now.id, expected=self.cell.source)


@frozen
class Edited(CellChange):
    before: str

    @property
    def name(self) -> str:
        old, new = (
            [line for line in source.splitlines() if line.strip()]
            for source in (self.before, self.cell.source)
        )
        if added := [line for line in new if line not in old]:
            return f"the edit that wrote {_title(added[0])}"
        if removed := [line for line in old if line not in new]:
            return f"the edit that removed {_title(removed[0])}"
        return f"the edit to the cell {_title(self.before)}"

    def _is_as_left(self, now: Cell) -> bool:
        return now.source in (self.cell.source, self.before)

    def _revert(self, now: Cell | None) -> None:
        self.notebook.edit(self.cell.id, self.before, expected=self.cell.source)


@frozen
class Deleted(CellChange):
    after: str  # the cell that was above it

    def _revert(self, now: Cell | None) -> None:
        if now:
            return
        try:
            self.notebook.restore(self.cell.id, "cell")
        except ToolError:  # the page that kept its outputs has been reloaded
            after = self.after if not self.after or _find(self.notebook, self.after) else None
            self.notebook.insert(self.cell.source, self.cell.kind, after)


class Ran(CellChange):
    @classmethod
    def just_now(cls, notebook: Notebook, cell: Cell) -> "Ran":
        return cls(notebook, replace(cell, output=(_find(notebook, cell.id) or cell).output))

    @property
    def name(self) -> str:
        return f"the output of {_title(self.cell.source)}"

    def _is_as_left(self, now: Cell) -> bool:
        return now.output == self.cell.output

    def _revert(self, now: Cell | None) -> None:
        self.notebook.restore(self.cell.id, "outputs")
