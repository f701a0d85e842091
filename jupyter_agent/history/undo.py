"""`/undo`: a turn is taken back whole, or as far as the user chooses, and stays so in Run All."""

from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.core.undo import Change, Irreversible, Undone
from jupyter_agent.history.archive import Archive
from jupyter_agent.history.page import Page
from jupyter_agent.history.state import Read
from jupyter_agent.history.status import Status
from jupyter_agent.history.step_code import changes_kernel, happens_once
from jupyter_agent.history.steps import StepLog
from jupyter_agent.history.take_back import Obstacle, TakeBack, of_variables
from jupyter_agent.memory.digest import prompt_digest
from jupyter_agent.memory.placement import is_cell_id
from jupyter_agent.tools.cells.changes import Edited, Inserted

if TYPE_CHECKING:
    from jupyter_agent.history.state import Execution

ANYWAY = Choice("anyway", "Restore anyway", ("restore", "anyway"))
THE_REST = Choice("rest", "Restore only the rest", ("rest", "only the rest"))
CANCEL = Choice("cancel", "Cancel", ("no", "n", "deny"))
FORGET, KEEP = Choice("forget", "Forget it", ("forget",)), Choice("keep", "Keep it", ("keep",))
NEEDED_CELLS = "the cells that it added, since Run All needs them for what was kept"
RECORD_OF_WRITE = "the commented-out cell that records its write"
STILL_IN_CELL = "its code in cell {}, which Run All would run again unless you delete it"
OWN_RUN = "{}, from your own run of the code that was undone. {}"
UNSEEN = "anything that its scripts may have changed unseen, such as a database"
ONLY_FORGETS = (
    "It did not run in this kernel, so none of its changes can be taken back. "
    "Forgetting it removes its question and answer from the conversation for good."
)


@frozen
class Outcome:
    undone: Undone
    turn_stays: bool = False  # nothing was restored, so nothing is forgotten either
    is_passed_over: bool = False  # and the next `/undo` means the turn before it
    is_partial: bool = False  # some of its variables stay
    receipts: tuple[str, ...] = ()
    outdated: tuple[tuple[int, tuple[str, ...]], ...] = ()  # cells by number, with their variables
    outdated_elsewhere: tuple[str, ...] = ()  # variables that were made in no cell
    temporaries: frozenset[str] = frozenset()  # restored, but not worth naming
    needs_rerun: bool = False  # running cells again would mend the kernel


class Undo:
    def __init__(
        self, ctx: ToolContext, archive: Archive, page: Page, steps: StepLog, status: Status
    ) -> None:
        self._ctx, self._archive, self._page = ctx, archive, page
        self._history, self._steps, self._status = archive.history, steps, status
        self.take_back = TakeBack(ctx, steps)
        self.done_here: set[str] = set()  # where running its cell again may ask a model
        self.skipped: list[str] = []  # by Run All; each waits for the `/undo` cell that took it
        self.replayed: set[str] = set()
        self._passed_over: set[str] = set()

    def find(self, turn_id: str) -> Turn | None:
        in_effect = turn_id in self._steps.in_effect() and not self._history.record(turn_id)
        return self._history.get(turn_id) or (self._steps.turns.get(turn_id) if in_effect else None)

    def last(self, origin: str | None) -> Turn | None:
        """What `/undo` and `/continue` mean: the newest turn in effect, not below their cell."""
        visible = {turn.id: turn for turn in self._archive.visible(Turn("", origin))}
        for turn_id in reversed(self._steps.in_effect()):
            if (turn := self.find(turn_id)) and not self._is_skipped(turn):
                is_deleted = is_cell_id(turn.origin) and not self._page.has_cell(turn.origin)
                if turn_id in visible or is_deleted:
                    is_old = origin == SIDEBAR and turn_id not in self._archive.made_here
                    return self._or_newer(turn, visible.values()) if is_old else turn
        others = [turn for turn in visible.values() if not self._is_skipped(turn)]
        # A sidebar turn is never replayed: its scripts run as cells.
        in_cells = [turn for turn in others if turn.origin == SIDEBAR]
        return max(in_cells or others, key=lambda turn: turn.time, default=None)

    def _or_newer(self, replayed: Turn, visible: Iterable[Turn]) -> Turn:
        """A restart replays only turns in cells, but the sidebar still ends with its own."""
        later = (t for t in visible if t.origin == SIDEBAR and not self._is_skipped(t))
        return max([replayed, *later], key=lambda turn: turn.time)

    def _is_skipped(self, turn: Turn) -> bool:
        """A client looks between its changes, and each look is a turn that nobody means."""
        if turn.id in self._passed_over:
            return True
        if not turn.is_served:
            return False
        acted = any(step.approved_by and step.effects - ONLY_LOOKS for step in turn.steps)
        return not (acted or self._ctx.journal.count(turn.id))

    def has_done_its_work(self, origin: str | None, turn: Turn | None) -> bool:
        """Whether Run All has come to an old `/undo` cell, which must not take another turn."""
        own = list(self._history.undone_by(origin))
        asked_here = turn and turn.id in self._archive.made_here - self.replayed
        if origin is None and self.skipped:  # no cell ids, so go by order
            own, asked_here = [self.skipped.pop()], False
        elif set(own) & set(self.skipped):
            self.skipped, asked_here = [key for key in self.skipped if key not in own], False
        if own and not asked_here:
            self._archive.keep_in_output(own)
        return bool(own) and not asked_here

    def run(self, turn: Turn, origin: str | None) -> Outcome | None:
        """None if the user cancels."""
        try:
            return self._run(turn, origin)
        finally:
            if origin and is_cell_id(origin) and self.find(turn.id):
                self._archive.mark_idle_undo(origin)

    def was_idle(self, origin: str | None) -> bool:
        """Whether this `/undo` cell has run, and never took a turn back."""
        marks = self._history.undone_by(origin).values()
        return bool(marks) and all(mark.get("idle") for mark in marks)

    def _run(self, turn: Turn, origin: str | None) -> Outcome | None:
        if turn.id not in self._steps.in_effect():
            return self._only_forget(turn, origin)
        obstacles, changes = self.take_back.obstacles(turn), self._ctx.journal.changes(turn.id)
        kept = {step.cell for step in turn.steps if step.cell}
        has_rest = bool({*self.take_back.variables(turn)} - obstacles.keys()) or any(
            not (of_variables(each) or isinstance(each, Irreversible) or each.touched())
            for each in changes
            if not (obstacles and _made(each, kept))
        )
        choice = self._choose(turn, obstacles, has_rest)
        if choice is CANCEL:
            return None
        anyway = [
            name for name, each in obstacles.items() if each.has_snapshot and choice is ANYWAY
        ]
        if changes and not (has_rest or anyway):
            return self._leave(turn, obstacles, changes)
        # While a change stays in the kernel, the cell that makes it must stay in the notebook.
        staying = obstacles.keys() - anyway
        records = {step.cell for step in turn.steps if step.cell and happens_once(turn, step)}
        kept = kept if staying else records
        lasts = any(step.lasts for step in turn.steps)  # so Run All finds it in the database
        is_partial = any(not (lasts and self._steps.log.is_outside(name)) for name in staying)
        readers = self._steps.log.readers_of(turn.id, staying) if changes else []
        settings = self._steps.log.settings_by(turn.id) if changes else []
        reversal, copies = self.take_back.reversal(turn), self._copies_of(turn)
        undone = self.take_back.undo(turn, lambda change: not _made(change, kept), anyway)
        if kept:
            undone += Undone(left=(NEEDED_CELLS if kept - records else RECORD_OF_WRITE,))
        undone += Undone(left=tuple(f"the setting {one_line(line, 60)}" for line in settings))
        undone += Undone(left=tuple(STILL_IN_CELL.format(number) for number in copies))
        self._forget(turn, origin)
        own_runs = self._own_runs(changes, undone)
        undone += Undone(left=own_runs)
        self._status.standing += [*undone.left, *[UNSEEN] * bool(undone.unchecked)]
        receipts = reversal.receipts(undone.restored) if reversal else ()
        temporaries = reversal.temporaries if reversal else frozenset()
        outdated = self._outdated(readers, undone)
        rerun = bool(own_runs or outdated[0])
        return Outcome(undone, False, False, is_partial, receipts, *outdated, temporaries, rerun)

    def explain(self, turn: Turn, name: str, obstacle: Obstacle) -> str:
        if not obstacle.has_snapshot:
            return f"{name} cannot be restored: {obstacle.reason}."
        later = self._steps.log.later_changes(turn.id, name)
        numbers = {cell.id: n for n, cell in enumerate(self._page.cells() or (), 1)}
        if later and (other := self._steps.turns.get(later[-1].turn)):
            where = f" by the turn “{one_line(other.shown_prompt, 50)}”"
        elif later and later[-1].statement.text:
            number = numbers.get(later[-1].cell or "")
            where = (
                f" in cell {number}"
                if number
                else f" by “{one_line(later[-1].statement.text, 50)}”"
            )
        else:
            where = ""
        verb = "may have been" if obstacle.reason.startswith("it may") else "was"
        if later and name in later[-1].writes:  # perhaps to an equal value
            verb += " set again or"
        return f"{name} {verb} changed after this turn{where}."

    def _own_runs(self, changes: list[Change], undone: Undone) -> tuple[str, ...]:
        """Taking back a cell's code does not take back what the user did by running it."""
        written = [c for c in changes if isinstance(c, Edited | Inserted)]
        if not (cells := [each.cell for each in written if each.name in undone.restored]):
            return ()
        log = self._steps.log
        if not (ran := [each for cell in cells for each in log.own_runs_of(cell.id, cell.source)]):
            return ()
        check = self._status.check()[0]
        if not (names := sorted(check.differing_by(ran))):
            return ()
        strays = [name for name in names if not check.rehearsal.state.look(Read(name))[1]]
        numbers = [str(check.causes.numbers[cell]) for cell in check.cells_to_mend()]
        steps = [f"run del {', '.join(strays)} (no cell makes that now)"] * bool(strays)
        if numbers and strays != names:
            which = f"cells {', '.join(numbers)} again, in that order"
            steps.append(f"run {which}" if numbers[1:] else f"run cell {numbers[0]} again")
        remedy = f"To finish, {', and '.join(steps)}" if steps else "/check says what to do"
        return (OWN_RUN.format(one_line(", ".join(names)), remedy),)

    def _copies_of(self, turn: Turn) -> list[int]:
        """The cells that have taken the place of the turn's own, as by Replace with code."""
        if not is_cell_id(turn.origin) or self._page.has_cell(turn.origin):
            return []
        rehearsal = self._status.check()[0].rehearsal
        own = {each for each in self._steps.log.in_turn.get(turn.id, ()) if each.names}
        return [
            visit.planned.number
            for visit in rehearsal.visits
            if any(not e.turn and rehearsal.match.get(e) in own for e in visit.executions)
        ]

    def _choose(self, turn: Turn, obstacles: Mapping[str, Obstacle], has_rest: bool) -> Choice:
        log = self._steps.log
        own = {name: each for name, each in obstacles.items() if not log.is_outside(name)}
        changed = [name for name, each in own.items() if each.has_snapshot]
        if not own or not (changed or has_rest):
            return THE_REST
        notes = [self.explain(turn, name, each) for name, each in own.items()][:8]
        if changed:
            names = one_line(", ".join(changed))
            notes.append(f"Restore anyway would lose what was done to {names} since this turn.")
        choices = (THE_REST, *[ANYWAY] * bool(changed), CANCEL)
        choices = choices if has_rest else choices[::-1]  # the first button must do what it says
        title = (
            f"Undo “{one_line(turn.shown_prompt, 60)}”? Some variables cannot be restored safely."
        )
        answer = self._ctx.person.ask(Card(title, choices, notes=tuple(notes), stoppable=False))
        return next((each for each in choices if answer and each.key == answer.choice), THE_REST)

    def _leave(
        self, turn: Turn, obstacles: Mapping[str, Obstacle], changes: list[Change]
    ) -> Outcome:
        left = [f"{name} ({each.reason})" for name, each in obstacles.items()]
        lasting = Undone()
        for change in changes:
            if isinstance(change, Irreversible):
                lasting += change.undo()  # which only names it
            elif not of_variables(change):
                left += [f"{name} (changed since)" for name in change.touched()]
        if is_final := not any(each.has_snapshot for each in obstacles.values()):
            self._passed_over.add(turn.id)
        return Outcome(Undone(left=tuple(left)) + lasting, True, is_final)

    def _only_forget(self, turn: Turn, origin: str | None) -> Outcome | None:
        """For a turn that ran in another kernel, and may be somebody else's."""
        changed = any(map(changes_kernel, turn.steps))
        left = Undone(left=("whatever it changed, since it ran in another kernel",) * changed)
        if changed or origin == SIDEBAR:
            title = f"Forget “{one_line(turn.shown_prompt, 60)}”?"
            card = Card(title, (KEEP, FORGET), notes=(ONLY_FORGETS,), stoppable=False)
            if (answer := self._ctx.person.ask(card)) is None:
                return Outcome(left, turn_stays=True)
            if answer.choice == KEEP.key:
                return None
        self._forget(turn, origin)
        return Outcome(left)

    def _forget(self, turn: Turn, origin: str | None) -> None:
        by = origin if origin and is_cell_id(origin) else ""
        mark = {"by": by, "origin": turn.origin or "", "prompt": prompt_digest(turn.prompt)}
        self._history.remove(turn.id, undone=mark if by or is_cell_id(turn.origin) else None)
        # Running this cell again has wiped the output that held its earlier marks.
        earlier = [key for key in self._history.undone_by(by) if key != turn.id]
        self._archive.forget(turn.id)
        self._archive.keep_in_output(earlier)
        self.done_here.add(turn.id)

    def _outdated(
        self, readers: list["Execution"], undone: Undone
    ) -> tuple[tuple[tuple[int, tuple[str, ...]], ...], tuple[str, ...]]:
        """The later runs that used what has been taken back."""
        if not readers or not undone.restored:
            return (), ()
        causes, log = self._status.check()[0].causes, self._steps.log
        by_cell: dict[int, dict[str, None]] = {}
        for reader in log.still_in_use(readers):
            number = causes.numbers.get(causes.cell_of(reader) or "", 0)
            # Code that is in no cell matters only while a variable still holds its result.
            names = (n for n in reader.names if number or reader in log.state.look(Read(n))[1])
            by_cell.setdefault(number, {}).update(dict.fromkeys(names))
        elsewhere = tuple(by_cell.pop(0, ()))
        return tuple((number, tuple(by_cell[number])) for number in sorted(by_cell)), elsewhere


def _made(change: Change, cells: Container[str]) -> bool:
    return isinstance(change, Inserted) and change.cell.id in cells
