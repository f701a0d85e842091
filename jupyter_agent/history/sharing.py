"""Which of the variables that some code names are seen to have no object in common.

From the code alone, `df.rolling(config["window"])` might give a part of `config`, and whatever is
made from a dict of frames might be one of them. A change to one would then count for both.
"""

import gc
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jupyter_agent.history import natures

MOST_ITEMS = 1000  # of one container
MOST_LOOKS = 80  # for one cell, at objects other than numbers and texts
SIZED = (*natures.CONTAINERS, deque)
TRANSPARENT = ("builtins", "collections", "types", "__main__")  # `gc` sees all that these hold

Groups = Mapping[str, str]  # by variable; nothing is known of one that is missing


def groups_of(names: Iterable[str], namespace: Mapping[str, Any]) -> Groups:
    """Variables that share an object, directly or through others, are in the same group."""
    groups, holders, looks = dict[str, str](), dict[int, str](), iter(range(MOST_LOOKS, 0, -1))
    for name in dict.fromkeys(names):
        if name not in namespace or not (parts := _parts(namespace[name], looks)):
            continue
        if joined := {groups[holders[part]] for part in parts & holders.keys()}:
            groups |= {other: name for other, group in groups.items() if group in joined}
        groups[name] = name
        holders |= dict.fromkeys(parts, name)
    return groups if len(groups) > 1 else {}


def are_apart(groups: Groups, one: str, other: str) -> bool:
    return one in groups and other in groups and groups[one] != groups[other]


def _parts(value: Any, looks: Iterator[int]) -> set[int] | None:
    """The addresses of the changeable objects in a value. None if they cannot all be seen."""
    found, pending = set[int](), [value]
    while pending:
        if len(pending) > next(looks, 0):  # more than are left
            return None
        if id(each := pending.pop()) in found or issubclass(type(each), type):
            continue
        _, nature, library, _ = natures.glance(each, deep=False)
        if nature == natures.FIXED:
            continue
        if nature == natures.BOX and library in TRANSPARENT:
            base = next((b for b in SIZED if issubclass(type(each), b)), None)
            if base and base.__len__(each) > MOST_ITEMS:
                return None
            pending += [
                part for part in gc.get_referents(each) if type(part) not in natures.SCALARS
            ]
        elif nature not in (natures.FLAT, natures.TABLE):
            return None
        found.add(id(each))
    return found
