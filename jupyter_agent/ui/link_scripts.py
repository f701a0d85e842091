"""No hidden state: a sidebar turn's scripts that change the kernel become ordinary cells."""

import ast
from typing import TYPE_CHECKING

from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Event, Notice, StepEnded, TurnBegan, TurnEnded
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import SIDEBAR, Outcome, Step, Turn

if TYPE_CHECKING:
    from jupyter_agent.session import Session


class ScriptCells:
    """Each is added as it ends, so that the cells are in the order in which they ran."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._turn: Turn | None = None
        self._held: list[StepEnded] = []

    def on_event(self, event: Event) -> None:
        if isinstance(event, TurnBegan):
            self._turn = event.turn if event.turn.origin == SIDEBAR and not event.replay else None
            self._held = []
        elif isinstance(event, TurnEnded):
            self._turn, self._held = None, []
        elif isinstance(event, StepEnded) and self._turn:
            changes = _is_own_script(self._turn, event.step) and event.step.effects != ONLY_LOOKS
            if changes or (_is_own_script(self._turn, event.step) and _binds_names(event.step)):
                self._held.append(event)
            # A read-only mode drops the names that its scripts bind, unless a plan is approved.
            if changes or self._session.agent.options.mode == "normal":
                while self._held:
                    self._insert(self._turn, self._held.pop(0))

    def _insert(self, turn: Turn, event: StepEnded) -> None:
        from jupyter_agent.tools.cells.changes import Inserted

        link, source = self._session.link, event.step.arguments["source"].strip("\n")
        source = self._session.secrets.redact(source)
        try:
            event.step.cell = link.insert(source, "code", None, event.result.outputs)
        except ToolError as error:
            text = f"This script changed the kernel, but is in no cell. {error}"
            self._session.emit(Notice(text, warning=True))
        else:
            cell = Cell(event.step.cell, "code", source)
            self._session.journal.add(turn.id, Inserted(link, cell))


def _is_own_script(turn: Turn, step: Step) -> bool:
    """One that succeeded, and that no other script ran."""
    nested = any(other.id == step.parent and other.tool != "delegate" for other in turn.steps)
    return step.tool == "run_script" and step.outcome == Outcome.OK and not nested


def _binds_names(step: Step) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(step.arguments["source"])))
    except SyntaxError:
        return True
    local = {part for n in nodes if isinstance(n, ast.comprehension) for part in ast.walk(n.target)}
    return any(
        isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef)
        or (isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) and node not in local)
        for node in nodes
    )
