"""Taking a turn back, so that it stays taken back when the notebook is run again."""

import re
from collections.abc import Container
from contextlib import suppress
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError, ToolError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.core.undo import Change, Undone
from jupyter_agent.memory.digest import prompt_digest
from jupyter_agent.memory.placement import is_cell_id
from jupyter_agent.tools.cells.changes import Inserted
from jupyter_agent.ui import blocks
from jupyter_agent.ui.rewind import of_variables

if TYPE_CHECKING:
    from jupyter_agent.session import Session

WAS_UNDONE = "This turn was undone, so nothing was run. `%agent --fresh` asks again."
MARKED = "This turn was undone. Delete the cell, or run it to ask again."
STAYS_HERE = "What it did to {} stays in this kernel, but Run All will not do it again."
FORGET, KEEP = Choice("forget", "Forget it", ("forget",)), Choice("keep", "Keep it", ("keep",))
ONLY_FORGETS = (
    "It did not run in this kernel, so none of its changes can be taken back. "
    "Its question and answer would leave the history for good."
)


class Undoing:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._here: set[str] = set()  # undone in this kernel, where running the cell asks again
        self._skipped: list[str] = []  # each waits for the `/undo` cell that took it back
        self.replayed: set[str] = set()

    def undo(self, turn: Turn) -> Undone:
        session = self._session
        touched = session.journal.touched(turn.id, only=of_variables)
        if touched and (later := self._later_change(turn)):
            raise AgentError(
                f"{', '.join(touched)} changed after this turn. "
                f"Undo “{one_line(later.prompt, 60)}” first."
            )
        # While a change stays in the kernel, the cell that makes it must stay in the notebook.
        kept = {step.cell for step in turn.steps if step.cell} if touched else set()
        undone = session.journal.undo(turn.id, only=lambda change: not _made(change, kept))
        if kept:
            undone += Undone(left=("its cells, since Run All needs them for what stays",))
        elif touched:
            session.emit(Notice(STAYS_HERE.format(", ".join(touched)), warning=True))
        if turn.steps and turn.id not in session.recall.ran:
            undone += Undone(left=("whatever it changed, since it ran in another kernel",))
        by = session.origin if session.origin != SIDEBAR and is_cell_id(session.origin) else ""
        mark = {"by": by, "origin": turn.origin or "", "prompt": prompt_digest(turn.prompt)}
        session.history.remove(turn.id, undone=mark if by or is_cell_id(turn.origin) else None)
        # Running this cell again has wiped the output that held its earlier marks.
        marks = session.history.undone().items()
        earlier = [key for key, old in marks if by and old.get("by") == by and key != turn.id]
        session.recall.forget(turn.id)
        session.recall.keep_in_output(earlier)
        self._here.add(turn.id)
        self._mark_cell(turn)
        return undone

    def is_kept(self, turn: Turn) -> bool:
        """Ask first where Undo would only erase a turn, which may be somebody else's."""
        session = self._session
        if turn.id in session.recall.ran or session.journal.count(turn.id):
            return False
        title = f"Forget “{one_line(turn.prompt, 60)}”?"
        card = Card(title, (KEEP, FORGET), notes=(ONLY_FORGETS,), stoppable=False)
        answer = session.cards.ask(card)
        return answer is not None and answer.choice == KEEP.key

    def skips(self, prompt: str, cell: str | None) -> bool:
        """Whether this prompt was undone in an earlier kernel, so that Run All leaves it out."""
        for turn_id, mark in self._session.history.undone().items():
            here = cell is None or cell == mark.get("origin")
            if here and turn_id not in self._here and mark.get("prompt") == prompt_digest(prompt):
                self._skipped += [turn_id] if mark.get("by") else []
                self._session.emit(Notice(WAS_UNDONE))
                self._session.recall.keep_in_output([turn_id])
                return True
        return False

    def has_done_its_work(self, turn: Turn | None) -> bool:
        """Whether Run All has come to an old `/undo` cell, which must not take another turn."""
        session = self._session
        marks = session.history.undone().items()
        own = [key for key, mark in marks if session.origin and mark.get("by") == session.origin]
        asked_here = turn and session.recall.made_here(turn) and turn.id not in self.replayed
        if session.origin is None and self._skipped:  # no cell ids, so go by order
            own, asked_here = [self._skipped.pop()], False
        elif set(own) & set(self._skipped):
            self._skipped, asked_here = [key for key in self._skipped if key not in own], False
        if own and not asked_here:
            session.recall.keep_in_output(own)
        return bool(own) and not asked_here

    def _later_change(self, turn: Turn) -> Turn | None:
        session, ran = self._session, self._session.recall.ran
        later = [t for t in session.history.turns() if ran.get(t.id, -1) > ran.get(turn.id, -1)]
        return next((t for t in reversed(later) if session.journal.count(t.id)), None)

    def _mark_cell(self, turn: Turn) -> None:
        """Its output would go on showing what is no longer so."""
        session = self._session
        if not session.link.live or turn.origin in (session.origin, SIDEBAR):
            return
        cell = next((cell for cell in session.link.cells() if cell.id == turn.origin), None)
        only_prompt = cell and re.fullmatch(r"(?s:%%agent.*)|%agent.*", cell.source.strip())
        if cell and only_prompt and not session.recall.placement.in_cell(cell.id):
            data = blocks.notice(Notice(MARKED))
            with suppress(ToolError):
                output = {"output_type": "display_data", "data": data, "metadata": {}}
                session.link.set_outputs(cell.id, [output])


def _made(change: Change, cells: Container[str]) -> bool:
    return isinstance(change, Inserted) and change.cell.id in cells
