"""Storing each turn in the notebook, signed: in its metadata, or else in the cell's output."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.options import Options
from jupyter_agent.core.turn import Outcome, Result, Status, Step, Turn
from jupyter_agent.history.page import Page
from jupyter_agent.history.step_code import repeatable
from jupyter_agent.memory.digest import digest
from jupyter_agent.memory.placement import is_cell_id
from jupyter_agent.memory.record import LARGEST_AMOUNT, MIME_TYPE, code_only, encode, in_key_order
from jupyter_agent.memory.store import History
from jupyter_agent.memory.trust import Signer

KERNEL_ENDED = "The kernel ended before this turn did."
UNTIL_FINISHED = "Until you finish this turn, Run All may repeat this cell's previous answer."
WHERE_STORED = "This conversation is saved in the notebook, and may hold data. /help says more."


@dataclass
class Intention:
    """How a turn that is about to start relates to the other turns of its cell."""

    replaces: list[str] = field(default_factory=list)  # these are removed once it is done
    hides: set[str] = field(default_factory=set)  # the model is not told of these
    builds_on: list[str] = field(default_factory=list)


class Archive(Hook):
    def __init__(
        self,
        ctx: ToolContext,
        history: History,
        page: Page,
        settings: Callable[[], Options],
        show: Callable[[Mapping[str, Any]], object],
        push: Callable[[], None],
    ) -> None:
        """`settings` are the user's own. `show` adds an output, and `push` updates the page."""
        self._ctx, self.history, self._page = ctx, history, page
        self._settings, self._show, self._push = settings, show, push
        self.made_here: set[str] = set()
        self._ended: set[str] = set()
        self._intentions: dict[str, Intention] = {}
        self._execution: object = None
        self._used: set[str] = set()

    @cached_property
    def signer(self) -> Signer:
        return Signer(self._ctx.data_folder)

    def visible(self, turn: Turn) -> list[Turn]:
        """The earlier turns that a model is told of, and that `/undo` may mean."""
        intention = self._intention(turn)
        hidden = {*intention.replaces, *intention.hides}
        return [other for other in self._page.placement.context_for(turn) if other.id not in hidden]

    def intend(
        self, turn: Turn, *, replaces: Iterable[Turn], hides: Iterable[Turn] = (),
        base: Sequence[Turn] = (),
    ) -> None:  # fmt: skip
        self._intentions[turn.id] = Intention(
            [other.id for other in replaces], {other.id for other in hides}, [t.id for t in base]
        )

    def used_by_this_execution(self) -> set[str]:
        """The turns that the running cell has already asked or replayed."""
        header = self._page.request.get("header", {})
        execution = header.get("msg_id"), self._ctx.kernel.shell.execution_count
        if execution != self._execution:
            self._execution, self._used = execution, set()
        return self._used

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        """Send the page a turn that has changed something, in case the kernel dies now."""
        changed = step.round and step.outcome == Outcome.OK and not step.effects <= ONLY_LOOKS
        if changed and step.parent is None and self._page.live:
            self._store(draft := replace(turn, status=Status.ERROR, reason=KERNEL_ENDED))
            turn.time, turn.origin = draft.time, draft.origin
            self._push()

    def commit(self, turn: Turn) -> None:
        ctx, history, intention = self._ctx, self.history, self._intention(turn)
        first = history.revisions().keys() <= {turn.id} and turn.id not in self._ended
        self._ended.add(turn.id)
        if turn.irreproducible:
            ctx.emit(Notice(f"Not reproducible: {turn.irreproducible}", warning=True))
        self._store(turn)
        intention.hides = set()
        if turn.status == Status.DONE:
            replaced, intention.replaces = intention.replaces, []
            for turn_id in replaced:
                self._drop(turn_id)
        elif repeatable(turn) and any(map(history.get, intention.replaces)):
            ctx.emit(Notice(UNTIL_FINISHED, warning=True))
        is_saved = self._page.live or (self._page.saved_cells is not None and ctx.person.present)
        if first and is_saved and ctx.options.history == "full" and not history.locked:
            ctx.emit(Notice(WHERE_STORED))
        self._push()

    def mark_stale(self, turn: Turn, reason: str) -> None:
        """An empty reason marks the answer as up to date again."""
        if turn.stale != reason and self.history.get(turn.id) is turn:
            self.history.amend(turn.id, stale=reason)

    def for_output(self, turn: Turn) -> dict[str, Any]:
        """The record as an output's data, wherever it cannot go into the metadata."""
        history, placement, intention = self.history, self._page.placement, self._intention(turn)
        if self._page.live and not history.locked:
            return {}
        # Running a cell wipes its outputs, so the records of its other turns are written again.
        shown = self.used_by_this_execution() - {*intention.builds_on}
        home = placement.home(turn)
        beside = placement.in_cell(home) if home == self._page.running_cell else ()
        wanted = {turn.id, *intention.replaces} | {other.id for other in beside} - shown
        wanted |= {turn_id for turn_id in self._page.saved_turns if not history.get(turn_id)}
        stored = history.stored(wanted.intersection(history.unacknowledged()))
        if turn.stale:
            stored = {"stale": [turn.id]} | stored
        return {MIME_TYPE: stored} if stored["turns"] or stored.keys() & {"stale", "share"} else {}

    def keep_in_output(self, turn_ids: Iterable[str]) -> None:
        """Write records into an output of their own, unless the metadata holds them."""
        history = self.history
        stored = history.stored({*turn_ids}.intersection(history.unacknowledged()))
        if stored["turns"] and (history.locked or not self._page.live):
            self._show({MIME_TYPE: stored, "text/plain": ""})

    def forget(self, *turn_ids: str) -> None:
        for turn_id in turn_ids:
            self._drop(turn_id)
        self.keep_in_output(turn_ids)
        self._push()

    def mark_idle_undo(self, cell: str) -> None:
        """Store that this `/undo` cell took nothing back, so that Run All does not either."""
        if not self.history.undone_by(cell):
            self._mark({"by": cell, "idle": True})
        self.keep_in_output(self.history.undone_by(cell))
        self._push()

    def asked_since_clear(self, cell: str | None) -> list[Turn]:
        """If this `/clear` cell has run before, the turns that others have had since."""
        turns = self.history.turns() if self._clear_marks(cell) else ()
        return [turn for turn in turns if turn.origin != cell]

    def clear(self, origin: str | None, keeping: Sequence[Turn]) -> int:
        """Forget the other turns, and say how many."""
        kept = {turn.id for turn in keeping}
        gone = [turn.id for turn in self.history.turns() if turn.id not in kept]
        if is_cell_id(origin) and not self._clear_marks(origin):
            self._mark({"cleared_by": origin})
        self.keep_in_output(self._clear_marks(origin))
        self.forget(*gone)
        return len(gone)

    def _clear_marks(self, cell: str | None) -> list[str]:
        marks = self.history.undone().items()
        return [key for key, mark in marks if cell and mark.get("cleared_by") == cell]

    def _mark(self, mark: dict[str, Any]) -> None:
        self.history.mark(mark, private=self._settings().history == "off")

    def trusts(self, turn: Turn) -> bool:
        return self.signer.trusts(self.history.record(turn.id) or {})

    def trust(self, turns: Iterable[Turn]) -> None:
        for turn in turns:
            # A page may have sent another revision while the card waited; that one was not shown.
            if self.history.get(turn.id) is turn and (record := self.history.record(turn.id)):
                self.history.amend(turn.id, signature=self.signer.endorsed(record))
        self._push()

    def _intention(self, turn: Turn) -> Intention:
        return self._intentions.get(turn.id) or Intention()

    def _store(self, turn: Turn) -> None:
        history, options = self.history, self._settings()
        before = history.record(turn.id)
        self._complete(turn, before)
        record = encode(turn, self._ctx.secrets.scrub)
        if builds := len(self._intention(turn).builds_on) or (before or {}).get("builds"):
            record["builds"] = builds
        # Carrying on somebody else's turn does not vouch for the steps that it already had.
        own = before is None or self.signer.trusts(before)
        turn.signature = record["signature"] = self.signer.endorsed(record) if own else ""
        record = in_key_order(code_only(record) if options.history == "code" else record)
        if options.share == "schema":
            history.share = "schema"
        history.put(turn, record, private=options.history == "off")

    def _complete(self, turn: Turn, before: Mapping[str, Any] | None) -> None:
        if before is None:
            self.made_here.add(turn.id)
            self._page.placement.claim(turn, self._page.placement.home(turn))
            if earlier := self.history.turns():  # another machine's clock may be ahead
                turn.time = min(max(turn.time, earlier[-1].time + 0.002), LARGEST_AMOUNT)
        settled = {step["id"] for step in (before or {}).get("steps", ())}
        for step in turn.steps:
            ran = step.outcome == Outcome.OK and (step.output or "source" in step.arguments)
            if ran and step.id not in settled:
                step.digest = digest(step.output)

    def _drop(self, turn_id: str) -> None:
        self.history.remove(turn_id)
        self._ctx.journal.forget(turn_id)
        self._intentions.pop(turn_id, None)
