"""What is out of date in this kernel just now: for `/check`, `/history`, exports and the model."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.loading import collector_paused, lazy_regex
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.history.page import Page, Source
from jupyter_agent.history.steps import StepLog
from jupyter_agent.memory.placement import asks
from jupyter_agent.memory.store import History

if TYPE_CHECKING:
    from jupyter_agent.history.check import Check

MOST_TOLD = 6
QUOTED_CODE = lazy_regex(r" \(`[^`]*`\)")  # a deleted cell may have held data or a secret
FOLLOWS = "It computed nothing itself, and the answer before it"
QUOTES = "It took a number from an earlier turn, which"


class Status:
    name = "kernel state"

    def __init__(self, history: History, page: Page, steps: StepLog) -> None:
        self._history, self._page, self._steps = history, page, steps
        self.standing: list[str] = []  # what undone turns did that could not be put back
        self._told = ""

    def check(
        self,
        cells: Sequence[Cell] | None = None,
        pause: Callable[[object], None] | None = None,
        asking: Turn | None = None,
    ) -> tuple["Check", Source]:
        """Of these cells, or else of the best known. `pause` is called between cells.

        `asking` is a turn under way, which its cell does not hold yet.
        """
        from jupyter_agent.history.check import Check
        from jupyter_agent.history.plan import Prompt, plan
        from jupyter_agent.history.rehearsal import Rehearsal

        source = Source.OPEN
        if cells is None:
            self._steps.catch_up()
            cells, source = self._page.best_known()
        page = plan(cells, self._history)
        for planned in page:
            for part in planned.parts if asking and planned.cell.id == asking.origin else ():
                if asking and isinstance(part, Prompt) and asks(part.text, asking.prompt):
                    others = {*self._steps.in_effect()} - {asking.id}
                    part.turns = [*(turn for turn in part.turns if turn.id in others), asking]
        # It makes many objects and no garbage. A thread leaves the user's collector alone.
        with nullcontext() if pause else collector_paused():
            rehearsal = Rehearsal(self._steps.read(pause), self._steps.recorder.running)
            return Check(rehearsal.walk(page, pause), unsaved=source is Source.SAVED), source

    def stale_answers(self) -> dict[str, str]:
        """Why each answer that is out of date is so, by its turn."""
        return self.stale_by(self.check()[0] if self._may_be_stale() else None)

    def stale_by(self, check: "Check | None") -> dict[str, str]:
        """The same from a check that has been made, or with none from the records alone."""
        turns = [turn for turn in self._history.turns() if not turn.is_served]
        found = check.stale_answers(turns) | self._stale_from_before(check) if check else {}
        for turn in turns:
            if reason := found.get(turn.id) or turn.stale or self.inherited(turn, found):
                found[turn.id] = reason
        return found

    def overwritten_in_sidebar(self) -> list[tuple[Turn, str]]:
        """The sidebar's answers that a database write has outdated, each with the reason."""
        from jupyter_agent.history.overwritten import Overwritten

        turns = [t for t in self._history.turns() if t.origin == SIDEBAR and t.answer]
        if not (turns := [turn for turn in turns if not (turn.stale or turn.is_served)]):
            return []
        found = Overwritten(self._steps.log, self.check()[0].causes)
        reasons = (
            found.of_answer(t.id) if t.id in self._steps.turns else found.of_earlier_answer(t)
            for t in turns
        )
        return [(turn, why) for turn, why in zip(turns, reasons, strict=True) if why]

    def _stale_from_before(self, check: "Check") -> dict[str, str]:
        if not (turns := self._from_before()):
            return {}
        from jupyter_agent.history.lineage import EarlierAnswers

        earlier = EarlierAnswers(check.rehearsal)
        return {turn.id: why for turn in turns if (why := earlier.why_stale(turn))}

    def _from_before(self) -> list[Turn]:
        """The sidebar's answers from earlier kernels, where there is a page to judge them by."""
        turns = self._history.turns() if self._has_page() else ()
        judged = (turn for turn in turns if turn.sources or any(step.cell for step in turn.steps))
        return [turn for turn in judged if turn.id not in self._steps.turns]

    def _has_page(self) -> bool:
        return self._page.live or self._page.saved_cells is not None

    def _may_be_stale(self) -> bool:
        """A quick test that spares a full check at every prompt, when no page is open."""
        steps = self._steps
        is_untidy = bool(steps.turns) and (self._has_page() or not steps.recorder.ran_once_each())
        return is_untidy or bool(self._from_before())

    def inherited(self, turn: Turn, stale: dict[str, str]) -> str:
        """An answer is out of date if one that it rests on is."""
        rests_on = [(turn.follows, FOLLOWS)] if turn.follows else []
        rests_on += [(source, QUOTES) for source in turn.quotes]
        for source, subject in rests_on:
            if (earlier := self._history.get(source)) is None:
                if self._history.record(source):
                    return f"{subject} was undone or asked again."
            elif earlier.stale or earlier.id in stale:
                return f"{subject} is out of date."
        return ""

    def unbacked(self, turn: Turn) -> str:
        """For a turn that is being replayed: whether a cell that it quotes has changed."""
        if not turn.sources:
            return ""
        from jupyter_agent.history.lineage import EarlierAnswers

        return EarlierAnswers(self.check()[0].rehearsal).why_unbacked(turn)

    def describe(self, occasion: Occasion) -> str:
        told = "\n".join(self._lines(occasion.turn))
        news = told if occasion.fresh or told != self._told else ""
        if self._told and not told and not occasion.fresh:
            news = "Nothing is out of date any more."
        self._told = self._told if occasion.preview else told
        return QUOTED_CODE.sub("", news)[: occasion.budget]

    def _lines(self, asking: Turn) -> list[str]:
        lines = [
            f"A turn was undone, but this stands: {what}." for what in self.standing[-MOST_TOLD:]
        ]
        check = self.check(asking=asking)[0] if self._page.live or self._may_be_stale() else None
        stale = [
            f"Stale, so do not rely on it: your answer to “{one_line(turn.prompt, 60)}”. {why}"
            for turn_id, why in self.stale_by(check).items()
            if (turn := self._history.get(turn_id)) and turn.id != asking.id
        ]
        lines += stale[-MOST_TOLD:]
        # Cells that are not saved yet would each count as a difference, so only an open page does.
        if check and self._page.live and (found := check.root_differences):
            lines.append(f"Run All may not rebuild this kernel ({counted(len(found), 'cause')}):")
            lines += [f"- {difference.reason}" for difference in found[:MOST_TOLD]]
        return lines
