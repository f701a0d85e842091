"""Which of the variables that some code names are seen to have no object in common.

From the code alone, `df.rolling(config["window"])` might give a part of `config`, and whatever is
made from a dict of frames might be one of them. A change to one would then count for both.
"""

import gc
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any, NamedTuple

from jupyter_agent.history import natures

MOST_ITEMS = 1000  # of one container
MOST_LOOKS = 80  # for one cell, at objects other than numbers and texts
SIZED = (*natures.CONTAINERS, deque)
TRANSPARENT = ("builtins", "collections", "types", "__main__")  # `gc` sees all that these hold
MODEL_LIBRARIES = ("sklearn", "statsmodels", "xgboost", "lightgbm", "catboost")
CONTAINER, DATA, MODEL = "container", "data", "model"


class Group(NamedTuple):
    """Of a variable that was seen to hold only containers, values, frames, arrays and models."""

    leader: str  # the same for variables that share an object, directly or through others
    has_data: bool  # it holds a frame or an array
    is_whole: bool = True  # False: it holds a model, which was not looked into


Groups = Mapping[str, Group]  # by variable; nothing is known of one that is missing


def groups_of(names: Iterable[str], namespace: Mapping[str, Any]) -> Groups:
    groups, holders, looks = dict[str, Group](), dict[int, str](), iter(range(MOST_LOOKS, 0, -1))
    for name in _with_globals(names, namespace):
        if not (parts := _parts(namespace[name], looks)):
            continue
        if joined := {groups[holders[part]].leader for part in parts.keys() & holders.keys()}:
            groups |= {n: g._replace(leader=name) for n, g in groups.items() if g.leader in joined}
        groups[name] = Group(name, DATA in parts.values(), MODEL not in parts.values())
        holders |= dict.fromkeys(parts, name)
    return groups


def are_apart(one: Group | None, other: Group | None) -> bool:
    """What is taken from a model, such as its score, is no part of the dict that holds that."""
    return one is not None and other is not None and one.is_whole and one.leader != other.leader


def may_contain(group: Group | None, nature: str) -> bool:
    """Whether a value of this nature may be a part of the variable."""
    if group and nature == natures.VIEW:
        return group.has_data
    return group is None or nature not in (natures.OPAQUE, natures.STREAM, natures.LAZY)


def _with_globals(names: Iterable[str], namespace: Mapping[str, Any]) -> list[str]:
    """Those that are variables, and the variables that the user's functions among them read."""
    found = [name for name in dict.fromkeys(names) if name in namespace]
    for name in found:
        if type(value := namespace[name]) is FunctionType and value.__globals__ is namespace:
            found += [n for n in value.__code__.co_names if n in namespace and n not in found]
    return found


def _parts(value: Any, looks: Iterator[int]) -> dict[int, str] | None:
    """By address, what each changeable object in it is. None if some cannot be seen."""
    found, pending = dict[int, str](), [value]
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
            found[id(each)] = CONTAINER
        elif nature in (natures.FLAT, natures.TABLE):
            found[id(each)] = DATA
        elif library in MODEL_LIBRARIES and each is not value:
            found[id(each)] = MODEL
        else:
            return None
    return found
