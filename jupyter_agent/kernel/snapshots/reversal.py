"""The receipt of an undo: each change, reversed."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from jupyter_agent.kernel.describe.receipts import Difference, with_parts, write_receipts
from jupyter_agent.kernel.snapshots.changes import ScriptChange
from jupyter_agent.kernel.snapshots.state import as_they_are


class Reversal:
    """Make it before the changes are undone, and ask for `receipts` afterwards."""

    def __init__(
        self, namespace: Mapping[str, Any], changes: Iterable[ScriptChange], scratch: Set[str]
    ) -> None:
        """`scratch` has the names that are still the agent's: no cell has named them."""
        entries = [entry for change in changes for entry in change.entries]
        self._namespace = namespace
        self._before = {e.name: namespace[e.name] for e in entries if e.name in namespace}
        self._copies = {each for entry in entries for each in entry.copies}  # so their ids stay
        self._past = as_they_are(self._copies)
        # Loop variables and the like, which no receipt of the turn named either.
        self.temporaries = frozenset(
            {e.name for e in entries if e.name in scratch or e.name not in namespace}
            - {e.name for e in entries if not e.is_temporary}
        )

    def receipts(self, names: Iterable[str]) -> tuple[str, ...]:
        before, now = self._before, self._namespace
        differences = (
            Difference(name, (before[name],), (now[name],), in_place=before[name] is now[name])
            for name in names
            if name in before and name in now and name not in self.temporaries
        )
        parts = (part for each in differences for part in with_parts(each, self._past))
        # A warning is about what a script did, and says nothing of going back.
        return tuple(line.partition(" ⚠")[0] for line in write_receipts(parts, "")[0])
