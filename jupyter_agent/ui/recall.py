"""A kernel's memory of its notebook: what is read back, what the model sees, what is stored."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import SIDEBAR, Outcome, Result, Status, Step, Turn
from jupyter_agent.memory.digest import digest
from jupyter_agent.memory.placement import Placement
from jupyter_agent.memory.plain import repeatable
from jupyter_agent.memory.record import LARGEST_AMOUNT, MIME_TYPE, code_only, encode, in_key_order
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.trust import Signer

if TYPE_CHECKING:
    from jupyter_agent.session import Session

KERNEL_ENDED = "The kernel ended before this turn did."
UNTIL_FINISHED = "Until this turn is finished, Run All may replay the earlier one of this cell."
SALVAGE = re.compile(r"jupyter_agent(?:\.| import .*)salvage\b")
IN_METADATA = (
    "This conversation is saved in the notebook's metadata. It outlives Clear Outputs and "
    "nbstripout, and may hold data: `jupyter agent strip --results` leaves only prompts and code."
)
IN_OUTPUT = (
    "This conversation is saved with the cells' outputs, and may hold data: "
    "`jupyter agent strip --results` leaves only prompts and code."
)


class Recall(Hook):
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.placement = Placement(session.history, self.cells)
        self.stale: set[str] = set()  # turns whose last replay read changed data
        self.ran: dict[str, int] = {}  # the turns whose changes are in this kernel, numbered
        self._order = count()
        self._made_here: set[str] = set()
        self._ended: set[str] = set()
        self._signer: Signer | None = None
        self._folder = Path.cwd()
        self._replaces: dict[str, list[str]] = {}
        self._hides: dict[str, set[str]] = {}
        self._bases: dict[str, list[str]] = {}
        self._execution: object = None
        self._used: set[str] = set()
        self._reported: set[str] = set()
        self._saved_state: object = None
        self._saved_cells: list[Cell] | None = None
        self._saved_turns: set[str] = set()

    @property
    def signer(self) -> Signer:
        self._signer = self._signer or Signer(self._session.context.data_folder)
        return self._signer

    @property
    def live(self) -> bool:
        return self._session.context.notebook.live

    @property
    def request(self) -> Mapping[str, Any]:
        """The execute request being served; empty in a terminal."""
        return getattr(self._session.shell, "parent_header", None) or {}

    def path(self) -> Path | None:
        """The notebook's file, if somebody has told us. It is never guessed."""
        if chosen := self._session.settings.options().notebook:
            return self._folder / Path(chosen).expanduser()
        told = self._session.shell.user_ns.get("__vsc_ipynb_file__")
        # A papermill run started from a notebook inherits this variable, but sends no cell ids.
        if not told and "cellId" in self.request.get("metadata", {}):
            told = os.environ.get("JPY_SESSION_NAME")
        if isinstance(told, str) and told.endswith(".ipynb") and (self._folder / told).is_file():
            return self._folder / told
        return None

    def load(self) -> None:
        """Catch up with the saved file where no page keeps us current, and report damage once."""
        if not self.live:
            if path := self.path():
                self._read(path)
            metadata = self.request.get("metadata", {})
            self.placement.deleted |= set(metadata.get("deletedCells") or ())
            self.placement.deleted -= {metadata.get("cellId")}
        for problem in self._session.history.problems:
            self._report(problem)

    def saved_cells(self) -> list[Cell] | None:
        return self._saved_cells

    def cells(self) -> Sequence[Cell] | None:
        return self._session.context.notebook.cells() if self.live else self._saved_cells

    def visible(self, turn: Turn) -> list[Turn]:
        hidden = {*self._replaces.get(turn.id, ()), *self._hides.get(turn.id, ())}
        return [other for other in self.placement.context_for(turn) if other.id not in hidden]

    def last(self, origin: str | None) -> Turn | None:
        """What `/undo` and `/continue` mean: the newest turn in effect, not below their cell."""
        turns = self.visible(Turn("", origin))
        if origin is None:  # no cells to go by
            return max(turns, key=lambda turn: (self.ran.get(turn.id, -1), turn.time), default=None)
        # A sidebar turn is never replayed: its scripts run as cells.
        in_effect = [turn for turn in turns if turn.id in self.ran or turn.origin == SIDEBAR]
        return max(in_effect or turns, key=lambda turn: turn.time, default=None)

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        """Have the page hold a turn that has changed something, should the kernel now die."""
        changed = step.round and step.outcome == Outcome.OK and not step.effects <= ONLY_LOOKS
        if changed and step.parent is None and self.live:
            self._store(draft := replace(turn, status=Status.ERROR, reason=KERNEL_ENDED))
            turn.time, turn.origin = draft.time, draft.origin
            self._session.link.push()

    def intend(
        self, turn: Turn, *, replaces: Iterable[Turn], hides: Iterable[Turn] = (),
        base: Sequence[Turn] = (),
    ) -> None:  # fmt: skip
        """Say what a turn will replace once it is done, must not see, and builds on."""
        self._replaces[turn.id] = [other.id for other in replaces]
        self._hides = {turn.id: {other.id for other in hides}}
        self._bases = {turn.id: [other.id for other in base]}

    def used_by_this_execution(self) -> set[str]:
        """The turns that the running cell has already asked or replayed."""
        header = self.request.get("header", {})
        execution = header.get("msg_id"), self._session.shell.execution_count
        if execution != self._execution:
            self._execution, self._used = execution, set()
        return self._used

    def note_ran(self, turn: Turn) -> None:
        self.ran[turn.id] = next(self._order)

    def made_here(self, turn: Turn) -> bool:
        return turn.id in self._made_here

    def _store(self, turn: Turn) -> None:
        session, history = self._session, self._session.history
        options, before = session.settings.options(), history.record(turn.id)
        self._complete(turn, before)
        self.note_ran(turn)
        record = encode(turn, session.secrets.scrub)
        if builds := len(self._bases.get(turn.id, ())) or (before or {}).get("builds"):
            record["builds"] = builds
        # Carrying on somebody else's turn does not vouch for the steps that it already had.
        own = before is None or self.signer.trusts(before)
        turn.signature = record["signature"] = self.signer.endorsed(record) if own else ""
        record = in_key_order(code_only(record) if options.history == "code" else record)
        if options.share == "schema":
            history.share = "schema"
        history.put(turn, record, private=options.history == "off")

    def commit(self, turn: Turn) -> None:
        session, history = self._session, self._session.history
        first = history.revisions().keys() <= {turn.id} and turn.id not in self._ended
        self._ended.add(turn.id)
        if any(SALVAGE.search(str(step.arguments.get("source"))) for step in repeatable(turn)):
            turn.irreproducible = (
                "it took values from a failed script, which a replay does not run."
            )
        if turn.irreproducible:
            session.emit(Notice(f"Not reproducible: {turn.irreproducible}", warning=True))
        self._store(turn)
        if turn.status == Status.DONE:
            for replaced in self._replaces.pop(turn.id, ()):
                self._drop(replaced)
        elif repeatable(turn) and any(map(history.get, self._replaces.get(turn.id, ()))):
            session.emit(Notice(UNTIL_FINISHED, warning=True))
        if first and session.options().history == "full" and not history.locked:
            if self.live:
                session.emit(Notice(IN_METADATA))
            elif self._saved_cells is not None and session.cards.present:
                session.emit(Notice(IN_OUTPUT))
        session.link.push()

    def bundle(self, turn: Turn) -> dict[str, Any]:
        """The record as an output's data, wherever it cannot go into the metadata."""
        history = self._session.history
        if self.live and not history.locked:
            return {}
        # Running a cell wipes its outputs, so those of its turns that are not shown ride along.
        shown = self.used_by_this_execution() - {*self._bases.get(turn.id, ())}
        beside = {other.id for other in self.placement.in_cell(self.placement.home(turn))}
        if self.placement.home(turn) != self.request.get("metadata", {}).get("cellId"):
            beside = set()
        riding = {turn.id} | (beside - shown) | {*self._replaces.get(turn.id, ())}
        riding |= {turn_id for turn_id in self._saved_turns if not history.get(turn_id)}
        stored = history.stored(riding.intersection(history.unacknowledged()))
        if turn.id in self.stale:
            stored = {"stale": [turn.id]} | stored
        return {MIME_TYPE: stored} if stored["turns"] or stored.keys() & {"stale", "share"} else {}

    def forget(self, *turn_ids: str) -> None:
        for turn_id in turn_ids:
            self._drop(turn_id)
        self.keep_in_output(turn_ids)
        self._session.link.push()

    def keep_in_output(self, turn_ids: Iterable[str]) -> None:
        """Let records ride in an output of their own, unless the metadata holds them."""
        history = self._session.history
        stored = history.stored({*turn_ids}.intersection(history.unacknowledged()))
        if stored["turns"] and (history.locked or not self.live):
            self._session.front_end.show({MIME_TYPE: stored, "text/plain": ""})

    def trusts(self, turn: Turn) -> bool:
        return self.signer.trusts(self._session.history.record(turn.id) or {})

    def trust(self, turns: Iterable[Turn]) -> None:
        history = self._session.history
        for turn in turns:
            # A page may have sent another revision while the card waited; that one was not shown.
            if history.get(turn.id) is turn and (record := history.record(turn.id)):
                history.amend(turn.id, signature=self.signer.endorsed(record))
        self._session.link.push()

    def _complete(self, turn: Turn, before: Mapping[str, Any] | None) -> None:
        if before is None:
            self._made_here.add(turn.id)
            self.placement.claim(turn, self.placement.home(turn))
            if earlier := self._session.history.turns():  # another machine's clock may be ahead
                turn.time = min(max(turn.time, earlier[-1].time + 0.002), LARGEST_AMOUNT)
        settled = {step["id"] for step in (before or {}).get("steps", ())}
        for step in turn.steps:
            ran = step.outcome == Outcome.OK and (step.output or "source" in step.arguments)
            if ran and step.id not in settled:
                step.digest = digest(step.output)

    def _drop(self, turn_id: str) -> None:
        self._session.history.remove(turn_id)
        self._session.journal.forget(turn_id)
        self._replaces.pop(turn_id, None)
        self.ran.pop(turn_id, None)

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
            self._report(f"{error} Its history is not used.")
            return
        before = {cell.id for cell in self._saved_cells or ()}
        self._saved_cells = notebook.cells()
        now = {cell.id for cell in self._saved_cells}
        self.placement.deleted = (self.placement.deleted | before) - now
        self._saved_turns = notebook.merge_into(self._session.history)

    def _report(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self._session.emit(Notice(problem, warning=True))
