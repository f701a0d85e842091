"""The record of what ran around a bare namespace: no kernel, so thousands of walks are quick."""

import contextlib
import io
import random
import sys
from types import SimpleNamespace

import numpy as np

from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import SIDEBAR, Outcome, Status, Step, Turn
from jupyter_agent.core.undo import Journal
from jupyter_agent.history.check import Check
from jupyter_agent.history.lineage import Lineages
from jupyter_agent.history.placing import place_for
from jupyter_agent.history.plan import plan
from jupyter_agent.history.recorder import BecameCell, Replaying
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.slices import Slice
from jupyter_agent.history.steps import StepLog
from jupyter_agent.history.take_back import TakeBack
from jupyter_agent.kernel.snapshots import SnapshotStore
from jupyter_agent.memory.store import History
from tests.history.walks import NEXT_STEP, VALUES, PageCell


def execute(source, namespace):
    """The error, if it fails."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(source, "<cell>", "exec"), namespace)
    except (Exception, KeyboardInterrupt) as error:
        return error
    return None


@contextlib.contextmanager
def own_random_state():
    states = random.getstate(), np.random.get_state()
    yield
    random.setstate(states[0])
    np.random.set_state(states[1])


class Bench:
    def __init__(self, budget=None):
        self.page, self.history, self.budget = [], History(), budget
        self.restart()

    def restart(self):
        self.names, self.callbacks = {"__name__": "__main__"}, {}
        events = SimpleNamespace(register=self.callbacks.__setitem__)
        self.shell = SimpleNamespace(user_ns=self.names, user_ns_hidden={}, meta={}, events=events)
        self.snapshots = SnapshotStore(self.names, lambda: self.budget, lambda name: False)
        kernel = SimpleNamespace(shell=self.shell, namespace=self.names)
        self.ctx = SimpleNamespace(kernel=kernel, journal=Journal())
        self.steps = StepLog(self.ctx)
        kernel.snapshots, kernel.ownership = self.snapshots, SimpleNamespace(scratch=frozenset)
        self.recorder, self.take_back = self.steps.recorder, TakeBack(self.ctx, self.steps)
        # The tests' own modules are not the user's, and reading them for each walk is slow.
        self.recorder._modules._seen.update(sys.modules)

    def do(self, *sources):
        """Add cells and run them. Returns the last."""
        for source in sources:
            self.page.append(cell := PageCell(f"c{len(self.page) + 1}", source))
            self.run(cell)
        return cell

    def run(self, cell, script="", fresh=False, anyway=False):
        if cell.source.startswith("%agent"):
            return self._prompt(cell, script, fresh, anyway)
        self.shell.parent_header = {"metadata": {"cellId": cell.id}}
        self.callbacks["pre_run_cell"](info := SimpleNamespace(raw_cell=cell.source))
        error = execute(cell.source, self.names)
        self.callbacks["post_run_cell"](
            SimpleNamespace(info=info, error_before_exec=None, error_in_exec=error)
        )
        return self.snapshots.after_cell()

    def _prompt(self, cell, script, fresh, anyway):
        if turn := next((t for t in self.history.turns() if t.origin == cell.id), None):
            if turn.id in self.steps.in_effect():
                self.take_back.undo(turn, anyway=self.take_back.variables(turn) * anyway)
            if not fresh:
                self.recorder.entries.append(Replaying(turn.id))
                return [self._step(turn, step.code) for step in turn.steps]
            self.history.remove(turn.id)
        return self.ask(cell.source.removeprefix("%agent "), cell.id, script)

    def ask(self, prompt, origin, script):
        turn = Turn(prompt, origin, status=Status.DONE)
        turn.steps += filter(None, [self._step(turn, each) for each in script.split(NEXT_STEP)])
        self.history.put(turn)
        return turn

    def _step(self, turn, source):
        self.recorder.catch_up()
        self.snapshots.ledger.watch_anew()
        watch, snapshot = (
            self.recorder.begin(source, None),
            self.snapshots.begin(source, False, turn.id),
        )
        if execute(source, self.names):
            snapshot.rollback()
            return None
        if change := snapshot.commit().change:
            self.ctx.journal.add(turn.id, change)
        step = Step("run_script", {"source": source}, outcome=Outcome.OK)
        ledger, run = self.snapshots.ledger, self.recorder.finish(watch)
        changed, suspected = frozenset(ledger.changed_in_place), frozenset(ledger.suspected)
        self.recorder.entries.append(
            run._replace(turn=turn.id, step=step.id, changed=changed, suspected=suspected)
        )
        return step

    def sidebar(self, prompt, script):
        turn = self.ask(prompt, SIDEBAR, script)
        turn.sources = Lineages(self.steps.log).sources_of(turn.id)
        for step in turn.steps:
            after, ids = (
                place_for(self.steps.log, self.planned(), step.id),
                [c.id for c in self.page],
            )
            step.cell = f"cell-{step.id}"
            place = len(ids) if after is None else ids.index(after) + 1 if after else 0
            self.page.insert(place, PageCell(step.cell, step.code))
            self.recorder.entries.append(BecameCell(step.id, step.cell))

    def undo(self, anyway):
        for turn in filter(None, map(self.history.get, self.steps.in_effect()[-1:])):
            reversal = self.take_back.reversal(turn)
            undone = self.take_back.undo(turn, anyway=self.take_back.variables(turn) * anyway)
            self.receipts = reversal.receipts(undone.restored) if reversal else ()
            self.history.remove(turn.id)
            gone = {turn.origin, *(step.cell for step in turn.steps)}
            self.page[:] = [cell for cell in self.page if cell.id not in gone]

    def stop(self, script):
        self._step(Turn("stopped"), f"{script}\n1 / 0")

    def planned(self):
        return plan([Cell(cell.id, "code", cell.source) for cell in self.page], self.history)

    def checked(self):
        return Check(Rehearsal(self.steps.log).walk(self.planned()))

    def check(self):
        return [(each.cell, each.names, each.reason) for each in self.checked().differences]

    def values(self, names=None):
        return eval(VALUES, self.names if names is None else names)

    def run_all(self):
        names, turns = {"__name__": "__main__"}, self.history.turns()
        with own_random_state():
            for cell in self.page:
                steps = [s.code for turn in turns if turn.origin == cell.id for s in turn.steps]
                for source in steps if cell.source.startswith("%agent") else [cell.source]:
                    if execute(source, names):
                        return self.values(names), False
        return self.values(names), True

    def code(self, *wanted):
        found = Slice(self.steps.log, wanted)
        return "\n".join(
            [*(cell.source for cell in found.cells({})), *map("# {}".format, found.warnings)]
        )

    def rebuild(self, wanted):
        with own_random_state():
            error = execute(code := self.code(*wanted), names := {"__name__": "__main__"})
        assert error is None, f"{error!r} in\n{code}"
        return self.values(names)
