"""Where a sidebar script's cell goes, so that Run All gives it what it had in the kernel."""

from collections.abc import Sequence

from jupyter_agent.core.notebook import Cell
from jupyter_agent.history.check import Check
from jupyter_agent.history.log import Log
from jupyter_agent.history.plan import Code, PlannedCell
from jupyter_agent.history.recorder import FILE
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.state import State


def place_for(log: Log, page: Sequence[PlannedCell], step: str) -> str | None:
    """The cell to insert after: None for the notebook's end, and empty for its top."""
    own = [each for each in log.executions if each.run and each.run.step == step]
    inputs = {
        read: version
        for each in reversed(own)
        for read, version in each.reads.items()
        if not read.name.startswith(FILE)
        and not any(maker in own for maker in each.makers.get(read.name, ()))
    }
    fits: list[bool] = []  # above each cell, and at the end

    def try_here(state: State) -> None:
        fits.append(all(state.look(read)[0] == version for read, version in inputs.items()))

    rehearsal = Rehearsal(log).walk(page, try_here)
    try_here(rehearsal.state)
    limit = _first_in_need(rehearsal, {name for each in own for name in each.names})
    places = [position for position, fit in enumerate(fits) if fit]
    # `fits` only suggests places, since it sees neither what the script reads after its own writes
    # nor the cells below. A rehearsal with the cell in place decides; the first wins a tie.
    choices = [*[p for p in places if p <= limit][-1:], *places[-1:], len(page)]
    position = choices[0]
    if position != len(page) and own and (run := own[0].run):
        new = PlannedCell(Cell(step, "code", run.source), 0, [Code(run.source)])
        position = min(dict.fromkeys(choices), key=lambda p: _mismatches(log, page, new, p))
    if not any(planned.cell.source.strip() for planned in page[position:]):
        return None
    return page[position - 1].cell.id if position else ""


def _mismatches(
    log: Log, page: Sequence[PlannedCell], new: PlannedCell, position: int
) -> tuple[int, int]:
    """With the cell there: its statements that get other inputs, and the variables that differ.

    Failed cells are left out, since they are yet to be mended or run again.
    """
    failed = {cell for cell, ran in log.in_cell.items() if any(e.observed.error for e in ran)}
    cells = [*page[:position], new, *page[position:]]
    rehearsal = Rehearsal(log).walk([each for each in cells if each.cell.id not in failed])
    own = next(visit.executions for visit in rehearsal.visits if visit.planned is new)
    return sum(each not in rehearsal.match for each in own), len(Check(rehearsal).differing)


def _first_in_need(rehearsal: Rehearsal, made: set[str]) -> int:
    """The first cell that lacks one of these variables, or has failed on one."""
    for position, visit in enumerate(rehearsal.visits):
        for each in visit.executions:
            for (name, _), version in each.reads.items():
                if name in made and (version is None or each.observed.error):
                    return position
    return len(rehearsal.visits)
