"""The notebook's cells: from the open page, else from the saved file, else from what ran."""

import os
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Emit, Notice
from jupyter_agent.core.notebook import Cell, Notebook
from jupyter_agent.history.recorder import Recorder, Run, Watch, cell_of
from jupyter_agent.memory.placement import Placement, is_cell_id
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.store import History


class Source(Enum):
    OPEN = auto()
    SAVED = auto()
    LOG = auto()  # so the cells' order, and any edit that has not been run, are not known


class Page:
    def __init__(
        self,
        shell: Any,
        history: History,
        notebook: Notebook,
        setting: Callable[[], str],
        emit: Emit,
    ) -> None:
        """`setting` gives the value of `notebook`."""
        self._shell, self._history, self._notebook = shell, history, notebook
        self._setting, self._emit = setting, emit
        self.placement = Placement(history, self.cells)
        self.saved_cells: list[Cell] | None = None
        self.saved_turns: set[str] = set()
        self._folder = Path.cwd()
        self._saved_state: object = None
        self._reported: set[str] = set()

    @property
    def live(self) -> bool:
        return self._notebook.live

    @property
    def request(self) -> Mapping[str, Any]:
        """The execute request being served; empty in a terminal."""
        return getattr(self._shell, "parent_header", None) or {}

    @property
    def running_cell(self) -> str | None:
        return cell_of(self.request)

    def path(self) -> Path | None:
        """The notebook's file, if somebody has told us. It is never guessed."""
        if chosen := self._setting():
            return self._folder / Path(chosen).expanduser()
        told = self._shell.user_ns.get("__vsc_ipynb_file__")
        # A papermill run started from a notebook inherits this variable, but sends no cell ids.
        if not told and self.running_cell:
            told = os.environ.get("JPY_SESSION_NAME")
        if isinstance(told, str) and told.endswith(".ipynb") and (self._folder / told).is_file():
            return self._folder / told
        return None

    def load(self) -> None:
        """Read the saved file again if no browser page sends updates. Report damage once."""
        if not self.live:
            if path := self.path():
                self._read(path)
            self.placement.deleted |= Recorder.of(self._shell).deleted
            self.placement.deleted -= {self.running_cell}
        for problem in self._history.problems:
            self._report(problem)

    def cells(self) -> Sequence[Cell] | None:
        return self._notebook.cells() if self.live else self.saved_cells

    def best_known(self) -> tuple[Sequence[Cell], Source]:
        if (cells := self.cells()) is not None:
            return cells, Source.OPEN if self.live else Source.SAVED
        recorder, sources = Recorder.of(self._shell), dict[str, str]()
        runs = (each for each in recorder.entries if isinstance(each, Run) and not each.turn)
        every: list[Run | Watch | None] = [*runs, recorder.running]
        for run in filter(None, every):
            if run.source:
                sources[run.cell or f"in-{run.serial}"] = run.source
        deleted = self.placement.deleted
        return [Cell(i, "code", s) for i, s in sources.items() if i not in deleted], Source.LOG

    def has_cell(self, origin: str | None) -> bool:
        return is_cell_id(origin) and any(cell.id == origin for cell in self.cells() or ())

    def _read(self, path: Path) -> None:
        try:
            status = path.stat()
            if (state := (path, status.st_mtime_ns, status.st_size)) == self._saved_state:
                return
            self._saved_state, notebook = state, SavedNotebook.read(path)
        except OSError as error:
            self._report(f"Cannot read {path}: {error.strerror}. Check the `notebook` setting.")
            return
        except AgentError as error:
            self._report(f"{error} The conversation saved in it was not loaded.")
            return
        before = {cell.id for cell in self.saved_cells or ()}
        self.saved_cells = notebook.cells()
        now = {cell.id for cell in self.saved_cells}
        self.placement.deleted = (self.placement.deleted | before) - now
        self.saved_turns = notebook.merge_into(self._history)

    def _report(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self._emit(Notice(problem, warning=True))
