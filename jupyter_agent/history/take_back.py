"""Putting a turn's variables back, for `/undo` and before its cell runs again."""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from jupyter_agent.context import ToolContext
from jupyter_agent.core.turn import Turn
from jupyter_agent.core.undo import Change, Filter, Undone
from jupyter_agent.history.recorder import STREAM_OF, STREAMS, TakenBack
from jupyter_agent.history.steps import StepLog
from jupyter_agent.tools.cells.changes import Ran

if TYPE_CHECKING:
    from jupyter_agent.kernel.snapshots.changes import ScriptChange
    from jupyter_agent.kernel.snapshots.reversal import Reversal


class Obstacle(NamedTuple):
    """Why a variable cannot simply be put back."""

    reason: str
    has_snapshot: bool  # so it can be restored anyway, at the loss of the later change


def of_variables(change: Change) -> bool:
    from jupyter_agent.kernel.snapshots.changes import ScriptChange

    return isinstance(change, ScriptChange)


class TakeBack:
    def __init__(self, ctx: ToolContext, steps: StepLog) -> None:
        self._ctx, self._steps = ctx, steps

    def variables(self, turn: Turn) -> list[str]:
        return list(dict.fromkeys(name for each in self._changes(turn) for name in each.names))

    def obstacles(self, turn: Turn) -> dict[str, Obstacle]:
        """Less the variables that the cells above have made afresh, which need no undoing."""
        if not (changes := self._changes(turn)):
            return {}
        self._steps.catch_up()
        log, found = self._steps.log, dict[str, Obstacle]()
        for change in changes:
            change.doubt(lambda name: bool(log.later_changes(turn.id, name)))
            for name, (reason, has_snapshot) in change.obstacles().items():
                was_whole = found[name].has_snapshot if name in found else True
                found[name] = Obstacle(reason, has_snapshot) if was_whole else found[name]
        return {name: each for name, each in found.items() if not log.is_rebuilt(turn.id, name)}

    def would_repeat(self, turn: Turn) -> list[str]:
        """The variables to which running the turn again might apply its change a second time."""
        obstacles = self.obstacles(turn)
        inputs = self._steps.log.inputs_of(turn.id) if obstacles else ()
        return [name for name in obstacles if name in inputs]

    def reversal(self, turn: Turn) -> "Reversal | None":
        if not (changes := self._changes(turn)):
            return None
        from jupyter_agent.kernel.snapshots.reversal import Reversal

        kernel = self._ctx.kernel
        return Reversal(kernel.snapshots, changes, kernel.ownership.scratch())

    def undo(self, turn: Turn, only: Filter | None = None, anyway: Collection[str] = ()) -> Undone:
        self._steps.catch_up()
        obstacles = self.obstacles(turn)
        forced = frozenset(name for name in anyway if name in obstacles)
        names, changes = set(self.variables(turn)), self._changes(turn)
        rebuilt = {name for change in changes for name in change.obstacles()} - obstacles.keys()
        for change in changes:
            change.force(forced)
        ran = [each for each in self._ctx.journal.changes(turn.id) if isinstance(each, Ran)]
        undone = self._ctx.journal.undo(turn.id, only=only)
        not_put_back = {what.partition(" (")[0] for what in undone.left}
        left = names & not_put_back - rebuilt
        left |= {STREAM_OF + each for each in STREAMS if "random state" in not_put_back}
        # A later write that left the value as it was is no obstacle, and has gone with the rest.
        forced |= names.intersection(undone.restored) - left
        outputs = frozenset(each.cell.id for each in ran if each.name in undone.restored)
        entry = TakenBack(turn.id, frozenset(left), forced, outputs=outputs)
        self._steps.took_back(entry._replace(rebuilt=frozenset(rebuilt & not_put_back)))
        remarks = tuple(what for what in undone.left if what.partition(" (")[0] not in rebuilt)
        return Undone(undone.restored, remarks, undone.unchecked)

    def _changes(self, turn: Turn) -> list["ScriptChange"]:
        if not (changes := self._ctx.journal.changes(turn.id)):
            return []
        from jupyter_agent.kernel.snapshots.changes import ScriptChange

        return [change for change in changes if isinstance(change, ScriptChange)]
