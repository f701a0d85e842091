"""The receipt of an undo: each change, reversed."""

import copy
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from jupyter_agent.kernel.describe.receipts import Difference, write_receipts
from jupyter_agent.kernel.objects.saved import SavedCopy
from jupyter_agent.kernel.snapshots.changes import RANDOM_STATE, ScriptChange
from jupyter_agent.kernel.snapshots.state import Containers


class Reversal:
    """Make it before the changes are undone, and ask for `receipts` afterwards."""

    def __init__(self, namespace: Mapping[str, Any], changes: Iterable[ScriptChange]) -> None:
        self._namespace, self._before = namespace, dict[str, tuple[object, ...]]()
        entries = [entry for change in changes for entry in change.entries]
        copies, done = [each for entry in entries for each in entry.copies], dict[int, object]()
        in_place = {entry.name for entry in entries if entry.copies}
        self._in_place = {entry.name for entry in entries if entry.old is entry.new}
        for name in dict.fromkeys(entry.name for entry in entries if entry.name != RANDOM_STATE):
            values = (namespace[name],) if name in namespace else ()
            with suppress(Exception):  # the undo matters more than its receipt
                self._before[name] = tuple(
                    detach(v, copies, done) if name in in_place else v for v in values
                )

    def receipts(self, names: Iterable[str]) -> tuple[str, ...]:
        now = self._namespace
        differences = (
            Difference(name, self._before[name], (now[name],), in_place=name in self._in_place)
            for name in names
            if name in self._before and name in now
        )
        # A warning is about what a script did, and says nothing of going back.
        return tuple(line.partition(" ⚠")[0] for line in write_receipts(differences, "")[0])


def detach(value: Any, copies: list[SavedCopy], done: dict[int, object]) -> object:
    """The value as it is now, copied just far enough for a restore to leave it alone."""
    if not done:
        done.update({id(k.target): k.duplicate() for k in copies if not isinstance(k, Containers)})
    if id(value) in done:
        return done[id(value)]
    if type(value) not in (dict, list, set):
        return value
    duplicate = done[id(value)] = copy.copy(value)
    if type(value) is not set:
        for key, item in value.items() if type(value) is dict else enumerate(value):
            duplicate[key] = detach(item, [], done)
    return duplicate
