"""A script's result, kept out of the namespace until the user allows it."""

from typing import Any

from jupyter_agent.kernel.objects.saved import SavedCopy
from jupyter_agent.kernel.snapshots.copies import ABSENT, Randomness
from jupyter_agent.kernel.snapshots.state import State, distinct_copies, keep, targets_of


class HeldResult:
    """Made while the result is still in place. It copies only if something changed in place."""

    def __init__(
        self,
        namespace: dict[str, Any],
        bindings: dict[str, object],
        changed: list[SavedCopy],
        raw_writes: bool,
    ) -> None:
        self._namespace, self.bindings = namespace, bindings
        self._targets = targets_of(changed)
        # A new value may be a view of an old one, and would be put back with it.
        in_place = not all(isinstance(each, Randomness) for each in changed)
        values = [each for each in bindings.values() if in_place and each is not ABSENT]
        self._state = State([*self._targets, *values], namespace, raw_writes)
        self.cost = sum(each.cost for each in distinct_copies([self._state]))

    def keep(self) -> bool:
        """Whether all that the script changed could be copied."""
        keep([self._state])
        copied = targets_of(each for each in self._state.copies if not each.obstacle)
        return set(map(id, self._targets)) <= set(map(id, copied))

    def install(self) -> None:
        for name, value in self.bindings.items():
            if value is ABSENT:
                self._namespace.pop(name, None)
            else:
                self._namespace[name] = value
        changed = set(map(id, self._targets))
        for saved_copy in self._state.copies:
            if id(saved_copy.target) in changed or saved_copy.changed():
                saved_copy.restore()
