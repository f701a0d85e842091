"""What a cell would do a second time, if it ran now after a failure or an edit.

Python keeps the work of the lines above an error. So the cell's code is played on a copy of the
kernel's outline, to see whether a result would be built on that same cell's earlier change.
"""

from jupyter_agent.core.text import one_line
from jupyter_agent.history.intent import Intent
from jupyter_agent.history.log import Log
from jupyter_agent.history.outside import lasting_act
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.state import Execution, ancestry
from jupyter_agent.kernel.analysis.statements import statements_of

ON_TOP = (
    "⚠ This cell has already changed {names}, with “{code}”. Running it now changes {names} again, "
    "on top of that. To avoid this, first run the cells above that make {names}."
)
AGAIN = "⚠ “{code}” has already run in this cell. Running it now {act} a second time."


def repeated_by(log: Log, cell: str, source: str) -> tuple[str, ...]:
    """Warnings for the user. A plain re-run, of code that ran to its end, gets none."""
    last = log.in_cell.get(cell)
    if not last or ((run := last[-1].run) and run.source == source and not run.error):
        return ()
    earlier = [e for e in log.executions if e.cell == cell and e not in log.taken_back]
    rehearsal = Rehearsal(log)
    rehearsal.state.names |= log.state.names
    rehearsal.state.objects |= log.state.objects
    ran = {e.statement.text: e for e in last if not e.observed.error or e.observed.partly_ran}
    doubled: dict[str, Execution] = {}
    inputs, lasting = set[str](), []  # `inputs` are read as the kernel has them now
    for statement, _, _ in statements_of(source) or ():
        act = lasting_act(Intent(rehearsal.state, statement), rehearsal.state)
        would = rehearsal.play(statement, ran.get(statement.text))
        if act and statement.text in ran:
            lasting.append(AGAIN.format(code=one_line(statement.text, 60), act=act))
        reads = (read.name for read in would.reads if not log.is_outside(read.name))
        inputs |= {name for name in reads if any(e.run for e in would.makers.get(name, ()))}
        if names := inputs.intersection(would.names):
            built_on = ancestry(would.inputs)
            for did in filter(built_on.__contains__, earlier):
                for name in sorted(names.intersection(did.names)):
                    doubled.setdefault(name, did)
    if not doubled:
        return tuple(lasting)
    code = one_line(next(iter(doubled.values())).statement.text, 60)
    return ON_TOP.format(names=one_line(", ".join(doubled), 60), code=code), *lasting
