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
        self._held: list[tuple[StepEnded, str]] = []

    def on_event(self, event: Event) -> None:
        if isinstance(event, TurnBegan):
            self._turn = event.turn if event.turn.origin == SIDEBAR and not event.replay else None
            self._held = []
        elif isinstance(event, TurnEnded):
            self._turn, self._held = None, []
        elif isinstance(event, StepEnded) and self._turn:
            source = self._source(self._turn, event.step)
            changes = source and event.step.effects != ONLY_LOOKS
            if changes or (source and event.result.receipts) or _binds_names(source):
                self._held.append((event, source))
            # A read-only mode drops the names that its scripts bind, unless a plan is approved.
            if changes or self._session.agent.options.mode == "normal":
                while self._held:
                    self._insert(self._turn, *self._held.pop(0))

    def _source(self, turn: Turn, step: Step) -> str:
        """The code of a script or a cell's tool, if it succeeded and no script called it."""
        from jupyter_agent.tools.plugins.cell_tools import CellTools

        nested = any(other.id == step.parent and other.tool != "delegate" for other in turn.steps)
        if nested or step.outcome != Outcome.OK:
            return ""
        if step.tool == "run_script":
            return str(step.arguments["source"])
        return self._session.context.state(CellTools).as_cell(step) or ""

    def _insert(self, turn: Turn, event: StepEnded, source: str) -> None:
        from jupyter_agent.tools.cells.changes import Inserted

        link, source = self._session.link, self._session.secrets.redact(source.strip("\n"))
        try:
            event.step.cell = link.insert(source, "code", None, event.result.outputs)
        except ToolError as error:
            text = f"This script changed the kernel, but is in no cell. {error}"
            self._session.emit(Notice(text, warning=True))
        else:
            cell = Cell(event.step.cell, "code", source)
            self._session.journal.add(turn.id, Inserted(link, cell))


def _binds_names(source: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return True
    local = {part for n in nodes if isinstance(n, ast.comprehension) for part in ast.walk(n.target)}
    return any(
        isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef)
        or (isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) and node not in local)
        for node in nodes
    )
