"""No hidden state: a sidebar turn's scripts that change the kernel or draw become cells."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.charts import charts_in
from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Event, Notice, StepEnded, TurnBegan, TurnEnded
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import SIDEBAR, Outcome, Result, Step, Turn
from jupyter_agent.history.recorder import BecameCell
from jupyter_agent.history.step_code import changes_kernel, happens_once, only_queries, plain_code
from jupyter_agent.history.steps import StepLog
from jupyter_agent.memory.store import History
from jupyter_agent.tools.cells.changes import ALREADY_WRITTEN, Inserted
from jupyter_agent.tools.script import Scripts

COMMENTED_OUT = (
    "This write was added as a comment, so Run All will not repeat it{}. "
    "If the notebook rebuilds the database on each run, uncomment it."
)


class ScriptCells:
    """Adds each script as it ends, at a place where Run All gives it the same inputs."""

    def __init__(self, ctx: ToolContext, history: History, steps: StepLog) -> None:
        self._ctx, self._history, self._steps = ctx, history, steps
        self._turn: Turn | None = None
        self._held: list[StepEnded] = []

    def on_event(self, event: Event) -> None:
        if isinstance(event, TurnBegan):
            is_own = event.turn.origin == SIDEBAR and not event.replay and self._ctx.notebook.live
            self._turn, self._held = event.turn if is_own else None, []
        elif isinstance(event, TurnEnded):
            self._turn, self._held = None, []
        elif isinstance(event, StepEnded) and self._turn and _stands_alone(self._turn, event.step):
            step, result = event.step, event.result
            if not only_queries(step) and (
                changes_kernel(step) or result.receipts or _draws(result)
            ):
                self._held.append(event)
            # A read-only mode drops the names that its scripts bind, unless a plan is approved.
            normal = self._ctx.options.mode == "normal"
            if normal or step.effects != ONLY_LOOKS:
                held, self._held = self._held, []
                for ended in held:
                    if normal or not self._ctx.state(Scripts).is_passing(ended.step):
                        self._insert(self._turn, ended.step, ended.result)
                    else:
                        self._held.append(ended)

    def _insert(self, turn: Turn, step: Step, result: Result) -> None:
        from jupyter_agent.history.placing import place_for
        from jupyter_agent.history.plan import plan

        ctx, source = self._ctx, self._ctx.secrets.redact(plain_code(step))
        if once := happens_once(turn, step):
            source = "\n".join([ALREADY_WRITTEN, *(f"# {line}" for line in source.splitlines())])
        try:
            after = place_for(self._steps.log, plan(ctx.notebook.cells(), self._history), step.id)
            step.cell = ctx.notebook.insert(source, "code", after, result.outputs)
        except ToolError as error:
            text = (
                f"This script could not be added as a cell, so Run All will not repeat it. {error}"
            )
            ctx.emit(Notice(text, warning=True))
        else:
            ctx.journal.add(turn.id, Inserted(ctx.notebook, Cell(step.cell, "code", source)))
            if once:
                ctx.emit(Notice(COMMENTED_OUT.format(self._also_missed(step)), warning=True))
            else:
                self._steps.recorder.entries.append(BecameCell(step.id, step.cell))

    def _also_missed(self, step: Step) -> str:
        log = self._steps.log
        own = (each for each in log.executions if each.run and each.run.step == step.id)
        names = dict.fromkeys(name for each in own for name in each.names)
        return f", nor what the same script did to {one_line(', '.join(names))}" if names else ""


def _stands_alone(turn: Turn, step: Step) -> bool:
    """Whether it succeeded, has plain code, and no script called it."""
    nested = any(other.id == step.parent and other.tool != "delegate" for other in turn.steps)
    return step.outcome == Outcome.OK and bool(step.code) and not nested


def _draws(result: Result) -> bool:
    """Turns are stored without charts, so a chart survives a reload only in a cell."""
    return bool(charts_in(result.outputs))
