"""The receipt of an undo: each change, reversed."""

from collections.abc import Sequence, Set

from jupyter_agent.kernel.describe.receipts import Difference, with_parts, write_receipts
from jupyter_agent.kernel.snapshots.bystanders import changed_with
from jupyter_agent.kernel.snapshots.changes import ScriptChange
from jupyter_agent.kernel.snapshots.state import as_they_are
from jupyter_agent.kernel.snapshots.store import SnapshotStore


class Reversal:
    """Make it before the changes are undone, and ask for `receipts` afterwards."""

    def __init__(
        self, snapshots: SnapshotStore, changes: Sequence[ScriptChange], scratch: Set[str]
    ) -> None:
        """`scratch` has the names that are still the agent's: no cell has named them."""
        self._entries = entries = [entry for change in changes for entry in change.entries]
        self._snapshots, namespace = snapshots, snapshots.namespace
        self._python = "\n".join(change.python for change in changes)  # it tells what moved rows
        self._before = {e.name: namespace[e.name] for e in entries if e.name in namespace}
        self._copies = {each for entry in entries for each in entry.copies}  # so their ids stay
        self._past = as_they_are(self._copies)
        # Loop variables and the like, which no receipt of the turn named either.
        self.temporaries = frozenset(
            {e.name for e in entries if e.name in scratch or e.name not in namespace}
            - {e.name for e in entries if not e.is_temporary}
        )

    def receipts(self, names: Sequence[str]) -> tuple[str, ...]:
        """`names` are those that were restored."""
        before, now = self._before, self._snapshots.namespace
        differences = [
            Difference(name, (before[name],), (now[name],), in_place=before[name] is now[name])
            for name in names
            if name in before and name in now and name not in self.temporaries
        ]
        if self._past:
            restored = [entry for entry in self._entries if entry.name in names]
            others = self._snapshots.besides([*names, *self.temporaries])
            differences += changed_with(restored, others)
        parts = (part for each in differences for part in with_parts(each, self._past))
        # A warning is about what a script did, and says nothing of going back.
        return tuple(line.partition(" ⚠")[0] for line in write_receipts(parts, self._python)[0])
