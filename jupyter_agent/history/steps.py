"""Entering the agent's steps in the log, and noting in each what a Run All must know of it."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.events import Event, StepBegan, StepEnded, TurnBegan
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import CODE, SIDEBAR, Outcome, Step, Turn
from jupyter_agent.history.named_files import state_of
from jupyter_agent.history.recorder import Answered, Recorder, Run, TakenBack, Watch, WroteDatabase
from jupyter_agent.history.step_code import (
    HANDED_BACK,
    RESUMED,
    happens_once,
    only_queries,
    plain_code,
)
from jupyter_agent.kernel.analysis import salvage
from jupyter_agent.kernel.analysis.words import WORD

if TYPE_CHECKING:
    from jupyter_agent.history.log import Log

UNFINISHED = (Outcome.ERROR, Outcome.STOPPED)
NOT_SALVAGEABLE = "it used values from a failed script, which Run All cannot make again."


class StepLog(Hook):
    """It is also the kernel's `Ownership`, since the log tells who made each variable."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx, self.recorder = ctx, Recorder.of(ctx.kernel.shell)
        self.turns: dict[str, Turn] = {}  # as they ran here, even once their cells are deleted
        self.reading = threading.RLock()  # the page's marks are worked out in a thread
        self._open: tuple[Step, Watch] | None = None
        self._good_lines: Run | None = None  # of the last script that failed
        self._unfinished = frozenset[str]()  # what those lines do not make

    @cached_property
    def _log(self) -> "Log":
        from jupyter_agent.history.log import Log

        return Log(self.recorder.entries, self.recorder.unknown)

    @property
    def log(self) -> "Log":
        return self.read()

    def read(self, pause: Callable[[object], None] | None = None) -> "Log":
        with self.reading:
            return self._log.current(pause)

    def catch_up(self) -> None:
        if self._open is None:
            self.recorder.catch_up()

    def scratch(self) -> frozenset[str]:
        self.catch_up()
        has_steps = any(isinstance(each, Run) and each.turn for each in self.recorder.entries)
        return self.log.scratch() if has_steps else frozenset()

    def agent_made(self, name: str) -> bool:
        return bool(self.turns) and self.log.agent_made(name)

    def running_cell(self, cell_id: str, source: str) -> None:
        """The open step runs this cell of the notebook."""
        if self._open:
            self._open = self._open[0], self.recorder.begin(source, cell_id)

    def repeated_by(self, cell_id: str, source: str) -> tuple[str, ...]:
        from jupyter_agent.history.repeats import repeated_by

        with self.reading:
            return repeated_by(self.log, cell_id, source)

    def in_effect(self) -> list[str]:
        """The turns that have run in this kernel and have not been undone, oldest first."""
        return self.recorder.turns_in_effect()

    def on_event(self, event: Event) -> None:
        if isinstance(event, TurnBegan):
            self.recorder.catch_up()
        elif isinstance(event, StepBegan) and self._open is None:
            if self._ctx.agent.toolbox.kind_of(event.step.tool) != Kind.DELEGATE:
                self._begin(event.step)
        elif isinstance(event, StepEnded) and self._open and self._open[0] is event.step:
            watch, self._open = self._open[1], None
            self._end(self._ctx.turn, event.step, watch)

    def after_turn(self, turn: Turn) -> None:
        if passing := frozenset(step.id for step in turn.steps if step.passing):
            self.took_back(TakenBack(turn.id, steps=passing))

    def answered(self, turn: Turn) -> None:
        """A turn has been asked or replayed, and is now the newest."""
        self.turns[turn.id] = turn
        # An answer may quote what a script printed before it failed. With none, nothing is left.
        steps = (s for s in turn.steps if not s.code and (s.outcome is Outcome.OK or turn.answer))
        looked_at = [*turn.reads, *(name for step in steps for name in step.reads)]
        names = tuple(name for name in dict.fromkeys(looked_at) if name.isidentifier())
        files = (name.removeprefix("file:") for name in looked_at if name.startswith("file:"))
        paths = (str(self._ctx.workspace / name) for name in files)
        states, cell = {path: state_of(path) for path in paths}, self.recorder.running
        within = (cell.serial, cell.line) if cell else (0, 0)
        self.recorder.entries.append(Answered(turn.id, names, states, within))

    def took_back(self, entry: TakenBack) -> None:
        """Call it as soon as the variables have been put back."""
        self.recorder.skip()
        self.recorder.entries.append(entry)

    def _begin(self, step: Step) -> None:
        self.recorder.catch_up()
        texts = (each for each in step.arguments.values() if isinstance(each, str))
        self._open = step, self.recorder.begin("\n".join(texts), None)
        if snapshots := self._ctx.kernel.snapshots_if_any:
            snapshots.ledger.watch_anew()
            snapshots.draws.forget_last_script()

    def _end(self, turn: Turn, step: Step, watch: Watch) -> None:
        snapshots = self._ctx.kernel.snapshots_if_any
        changed = frozenset(snapshots.ledger.changed_in_place if snapshots else ())
        suspected = frozenset(snapshots.ledger.suspected if snapshots else ())
        run = self.recorder.finish(watch)._replace(
            turn=turn.id, step=step.id, changed=changed, suspected=suspected, lasts=step.lasts
        )
        if step.outcome is not Outcome.OK:
            run = run._replace(source="", cell=None)
            self._note_failure(step, run, watch.source)
            if snapshots and (left := frozenset(snapshots.ledger.not_rolled_back)):
                self._note_remains(step, run._replace(source=watch.source), left)
        elif not watch.cell:
            self._note_salvage(turn, step)
            run = run._replace(drew=(*run.drew, *self._note_draws(step)))
            run = run._replace(source=plain_code(step))
        if happens_once(turn, step):  # Run All misses nothing, unless it left variables
            run = run._replace(once=True)
            run = run if run.bound or run.gone or changed else run._replace(source="")
        if run.source or run.bound or run.gone or changed:
            self.turns.setdefault(turn.id, turn)
            self.recorder.entries.append(run)
        if step.lasts and step.outcome is Outcome.OK:
            self._note_write(turn, watch.source)
        elif step.lasts and step.tool == "run_script" and step.outcome in UNFINISHED:
            self._note_write(turn, _before_failure(watch.source, step.result), is_sure=False)
        if turn.origin == SIDEBAR and only_queries(step):  # no cell repeats its code's imports
            self.recorder.entries.append(TakenBack(turn.id, steps=frozenset([step.id])))

    def _note_write(self, turn: Turn, source: str, is_sure: bool = True) -> None:
        from jupyter_agent.kernel.describe.catalogs import views_of

        names = self.log.connections_behind(WORD.findall(source))
        listed = [views_of(self._ctx.kernel.namespace.get(name)) for name in names]
        known = [each for each in listed if each is not None]  # a cursor lists nothing
        views = frozenset[str]().union(*known) if known else None
        self.recorder.entries.append(WroteDatabase(turn.id, source, names, views, is_sure))

    def _note_draws(self, step: Step) -> list[str]:
        """Unless a stream has been seeded, nobody can tell who drew which numbers."""
        snapshots = self._ctx.kernel.snapshots_if_any
        if not snapshots or not (drawn := snapshots.draws.handed_back | snapshots.draws.resumed):
            return []
        seeded = {s for s in drawn if "seed" in step.code or self.log.has_seeded(s)}
        for fact, streams in (
            (HANDED_BACK, snapshots.draws.handed_back),
            (RESUMED, snapshots.draws.resumed),
        ):
            if streams & seeded:
                step.facts[fact] = " ".join(sorted(streams & seeded))
        return sorted(drawn)

    def _note_failure(self, step: Step, run: Run, source: str) -> None:
        kernel = self._ctx.kernel
        is_script = self._ctx.agent.toolbox.kind_of(step.tool) == Kind.SCRIPT
        has_run = is_script and step.outcome in UNFINISHED
        if not has_run or not (snapshots := kernel.snapshots_if_any):
            return
        source = salvage.without_package(source)
        names = kernel.variables().keys(), snapshots.salvage.keys()
        self._good_lines = None
        if good := salvage.good_lines(source, step.result, *names):
            self._good_lines = run._replace(
                source=good.code, step="", bound={}, gone=(), rolled_back=True
            )
            self._unfinished = good.lacks
            self.recorder.entries.append(self._good_lines)

    def _note_remains(self, step: Step, run: Run, left: frozenset[str]) -> None:
        """No replay or undo repeats a failed script, so it counts as a turn that was undone."""
        line, own_turn = salvage.FAILED_LINE.search(step.result), f"{run.turn}:{step.id}"
        run = run._replace(
            turn=own_turn, step="", bound={}, gone=(), files={}, drew=(), suspected=left,
            failed_at=int(line[1]) if line else 0,
            error="KeyboardInterrupt" if step.outcome is Outcome.STOPPED else "an error",
        )  # fmt: skip
        self.recorder.entries += [run, TakenBack(own_turn, left)]

    def _note_salvage(self, turn: Turn, step: Step) -> None:
        if not salvage.uses_salvage(step.code):
            return
        good = self._good_lines
        is_whole = self._unfinished.isdisjoint(WORD.findall(step.code))
        if good and is_whole and self.log.would_repeat(good):
            step.facts[CODE] = f"{good.source}\n{salvage.without_package(step.code)}"
        else:
            turn.irreproducible = NOT_SALVAGEABLE


def _before_failure(source: str, result: str) -> str:
    """The code that a script got through: all of it, if its result names no line."""
    if not (line := salvage.FAILED_LINE.search(result)):
        return source
    *done, failing = source.split("\n")[: int(line[1])]
    return "\n".join([*done, failing.rpartition(";")[0]])
