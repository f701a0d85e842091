"""The parts of this package that belong to one kernel, built in one place."""

from collections.abc import Callable, Mapping
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.events import Event
from jupyter_agent.core.options import Options
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import SIDEBAR, Outcome, Status, Turn
from jupyter_agent.history import status
from jupyter_agent.history.archive import Archive
from jupyter_agent.history.marks import Marks
from jupyter_agent.history.page import Page
from jupyter_agent.history.replay import Replayer
from jupyter_agent.history.script_cells import ScriptCells
from jupyter_agent.history.steps import StepLog
from jupyter_agent.history.undo import Undo
from jupyter_agent.memory.store import History
from jupyter_agent.tools.evidence import Evidence, prose_in
from jupyter_agent.tools.inspections import answered_from


class Timeline:
    def __init__(
        self,
        ctx: ToolContext,
        history: History,
        settings: Callable[[], Options],
        show: Callable[[Mapping[str, Any]], object],
        push: Callable[[], None],
    ) -> None:
        self._ctx = ctx
        self.page = Page(
            ctx.kernel.shell, history, ctx.notebook, lambda: settings().notebook, ctx.emit
        )
        self.steps = ctx.kernel.ownership = StepLog(ctx)
        self.archive = Archive(ctx, history, self.page, settings, show, push)
        self.status = status.Status(history, self.page, self.steps)
        ctx.state(Evidence).stale_turns = self.status.stale_answers
        self.undo = Undo(ctx, self.archive, self.page, self.steps, self.status)
        self.replayer = Replayer(ctx, self.archive, self.steps, self.status)
        self.marks = Marks(self.status, self.steps)
        self._script_cells = ScriptCells(ctx, history, self.steps)

    def on_event(self, event: Event) -> None:
        self.steps.on_event(event)
        self._script_cells.on_event(event)
        self.replayer.displays.on_event(event)

    def commit(self, turn: Turn) -> None:
        """A turn that a model took has ended."""
        kind_of = self._ctx.agent.toolbox.kind_of
        done = (step for step in turn.steps if step.outcome is Outcome.OK and not prose_in(step))
        # Otherwise its answer can only rest on the summaries, and on the answer before it.
        worked = any(step.reads or step.code or kind_of(step.tool) is Kind.EDIT for step in done)
        if turn.status is Status.DONE and not worked and not _only_gave_way(turn):
            turn.follows = self._predecessor(turn)
            turn.reads = answered_from(self._ctx, turn)
        elif turn.quotes:  # it may well set an old number beside its own
            stale = self.status.stale_answers()
            turn.quotes = [source for source in turn.quotes if source not in stale]
        self.steps.answered(turn)
        self._note_sources(turn)
        self.archive.commit(turn)
        # The log ends with this kernel, and no replay will ever judge a sidebar's answer again.
        may_be_news = turn.origin == SIDEBAR or any(step.lasts for step in turn.steps)
        if may_be_news and self.steps.log.database_writes:
            for outdated, why in self.status.overwritten_in_sidebar():
                self.archive.mark_stale(outdated, why)

    def _predecessor(self, turn: Turn) -> str:
        """Not one that is out of date already, if this answer takes its results from elsewhere."""
        before = earlier[-1].id if (earlier := self.archive.visible(turn)) else ""
        has_source = turn.quotes or self._ctx.state(Evidence).quoted_cells
        return "" if has_source and before in self.status.stale_answers() else before

    def _note_sources(self, turn: Turn) -> None:
        cells = self._ctx.state(Evidence).quoted_cells
        if turn.answer and not turn.is_served and (cells or turn.origin == SIDEBAR):
            from jupyter_agent.history.lineage import Lineages

            lineages = Lineages(self.steps.log)
            turn.sources |= lineages.of_cells(cells)
            turn.sources |= lineages.sources_of(turn.id) if turn.origin == SIDEBAR else {}


def _only_gave_way(turn: Turn) -> bool:
    """After a denial, an answer that gives no figure says nothing that the data could outdate."""
    was_denied = any(step.outcome is Outcome.DENIED for step in turn.steps)
    return was_denied and not any(map(str.isdigit, turn.answer))
