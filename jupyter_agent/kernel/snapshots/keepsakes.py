"""What a failed script made of a variable, set aside before the variable is put back."""

import copy
from collections.abc import Iterable
from typing import Any

from jupyter_agent.kernel.objects.saved import SavedCopy
from jupyter_agent.kernel.objects.walk import (
    KEYED_TYPES,
    Descent,
    container_type,
    is_composite,
    keyed_parts,
)
from jupyter_agent.kernel.snapshots.state import as_they_are


class Keepsakes(Descent[None, object]):
    """`into` gives a value as it is now, copied just far enough for a restore to leave it alone."""

    most_depth = 200

    def __init__(self, changed: Iterable[SavedCopy]) -> None:
        super().__init__()
        self._duplicates, self._twins = as_they_are(changed), dict[int, object]()

    def cycle(self, value: Any, _: None) -> object:
        return self._twins.get(id(value), value)

    def visit(self, value: Any, _: None) -> object:
        kind = type(value)
        if kind is tuple:
            return tuple(self.into(part, None) for part in value)
        if not issubclass(kind, KEYED_TYPES) or issubclass(kind, tuple):
            return self._duplicates.get(id(value), value)
        if id(value) not in self._twins:
            twin = self._twins[id(value)] = copy.copy(value)
            for key, part in keyed_parts(value):
                if is_composite(type(part)):
                    container_type(kind).__setitem__(twin, key, self.into(part, None))
        return self._twins[id(value)]
