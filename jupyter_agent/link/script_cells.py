"""No hidden state: a sidebar turn's scripts that change the kernel or draw become cells."""

import ast
from typing import TYPE_CHECKING

from jupyter_agent.core.charts import charts_in
from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Event, Notice, StepEnded, TurnBegan, TurnEnded
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.text import as_cell
from jupyter_agent.core.turn import SIDEBAR, Outcome, Result, Step, Turn
from jupyter_agent.tools.script import Scripts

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
            shows = source and (event.result.receipts or _draws(event.result))
            if changes or shows or _binds_names(source):
                self._held.append((event, source))
            # A read-only mode drops the names that its scripts bind, unless a plan is approved.
            normal = self._session.agent.options.mode == "normal"
            if changes or normal:
                held, self._held = self._held, []
                for ended, code in held:
                    if normal or not self._session.context.state(Scripts).is_passing(ended.step):
                        self._insert(self._turn, ended, code)
                    else:
                        self._held.append((ended, code))

    def _source(self, turn: Turn, step: Step) -> str:
        """The code of a script or a cell's tool, if it succeeded and no script called it."""
        from jupyter_agent.tools.plugins.cell_tools import CellTools

        nested = any(other.id == step.parent and other.tool != "delegate" for other in turn.steps)
        if nested or step.outcome != Outcome.OK:
            return ""
        return step.code or self._session.context.state(CellTools).as_cell(step) or ""

    def _insert(self, turn: Turn, event: StepEnded, source: str) -> None:
        from jupyter_agent.tools.cells.changes import Inserted

        link, source = self._session.link, self._session.secrets.redact(as_cell(source))
        try:
            event.step.cell = link.insert(source, "code", None, event.result.outputs)
        except ToolError as error:
            text = f"This script belongs in a cell, but is in none. {error}"
            self._session.emit(Notice(text, warning=True))
        else:
            cell = Cell(event.step.cell, "code", source)
            self._session.journal.add(turn.id, Inserted(link, cell))


def _draws(result: Result) -> bool:
    """The record keeps no chart, so outside a cell it would last only as long as the page."""
    return bool(charts_in(result.outputs))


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
