"""Going from values to all that they hold, with none of their code run.

What counts as a part of an object is decided here alone. `walk` goes through parts in bulk, and
`Descent` goes through them in order.
"""

import functools
import types
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, compress, islice
from typing import Any, Generic, TypeVar

from jupyter_agent.kernel.objects.introspection import SCALARS, attributes_of

CONTAINER_TYPES = (OrderedDict, dict, list, tuple, set, frozenset, deque)
KEYED_TYPES = (dict, list, tuple, deque)
CALLABLE_PARTS = {
    types.MethodType: ("__self__", "__func__"),
    types.BuiltinMethodType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    functools.partial: ("func", "args", "keywords"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    type(functools.cache(len)): ("__wrapped__",),
    memoryview: ("obj",),
}
# Given objects of one type and their depth, it does its work and returns the parts to go on to.
Visit = Callable[[type, list[Any], int], Iterable[object]]
Context = TypeVar("Context")
Found = TypeVar("Found")


class TooMany(Exception):
    """A walk met more objects than it was allowed."""


class TooDeep(Exception):
    """A descent met objects that are nested more deeply than it goes."""


def walk(
    values: Iterable[object],
    visit: Visit,
    wanted: Callable[[type], bool],
    seen: set[int] | None = None,
    most: float = float("inf"),
) -> None:
    """Visit each object of a wanted type once, nearest first, and add its id to `seen`.

    It goes a level at a time, in groups of one type, so that 100,000 dicts cost one call.
    """
    level, depth, seen = list(values), 0, set() if seen is None else seen
    while groups := _unseen_groups(level, wanted, seen):
        if len(seen) > most:
            raise TooMany
        level = [*chain.from_iterable(visit(kind, group, depth) for kind, group in groups.items())]
        depth += 1


def _unseen_groups(
    level: list[Any], wanted: Callable[[type], bool], seen: set[int]
) -> dict[type, list[Any]]:
    each_type = list(map(type, level))
    try:
        present = set(each_type)
    except TypeError:  # a metaclass can make its classes unhashable
        hashable = [value for value in level if type(type(value)).__hash__ is not None]
        return _unseen_groups(hashable, wanted, seen)
    kinds = set(filter(wanted, present))
    if kinds != present:
        level = list(compress(level, map(kinds.__contains__, each_type))) if kinds else []
    ids = set(map(id, level))
    if len(ids) < len(level) or not ids.isdisjoint(seen):
        level = list({id(value): value for value in level if id(value) not in seen}.values())
    seen |= ids
    if len(kinds) == 1 and level:
        return {kinds.pop(): level}
    groups: dict[type, list[Any]] = {}
    for value in level:
        groups.setdefault(type(value), []).append(value)
    return groups


class Descent(Generic[Context, Found]):
    """A walk in order, depth first. `visit` calls `into` for each part that it wants."""

    most_depth = 20

    def __init__(self) -> None:
        self.trail: list[int] = []  # the ids of the objects that it is inside

    def into(self, value: Any, context: Context, /) -> Found:
        if id(value) in self.trail:
            return self.cycle(value, context)
        if len(self.trail) == self.most_depth:
            raise TooDeep
        self.trail.append(id(value))
        try:
            return self.visit(value, context)
        finally:
            self.trail.pop()

    def visit(self, value: Any, context: Context, /) -> Found:
        raise NotImplementedError

    def cycle(self, value: Any, context: Context, /) -> Found:
        """In place of a visit, for an object that holds itself."""
        raise NotImplementedError


def is_composite(kind: type) -> bool:
    return kind not in SCALARS


def container_type(kind: type) -> Any:
    """The built-in container that it derives from, if any. Going through that skips overrides."""
    return next((base for base in CONTAINER_TYPES if issubclass(kind, base)), None)


def size(container: object) -> int:
    return int(container_type(type(container)).__len__(container))


def members(container: Any, most: int | None = None) -> Iterator[Any]:
    """Its first items, or a dict's first pairs."""
    base = container_type(type(container))
    return islice(
        base.items(container) if issubclass(base, dict) else base.__iter__(container), most
    )


def contents(container: Any) -> Iterator[Any]:
    """Its items, or a dict's values."""
    base = container_type(type(container))
    found: Iterator[Any] = base.__iter__(container)
    return iter(base.values(container)) if issubclass(base, dict) else found


def all_contents(kind: type, containers: list[Any]) -> Iterator[Any]:
    """The same for many containers of exactly one built-in type."""
    return chain.from_iterable(map(dict.values, containers) if kind is dict else containers)


def slot_descriptors(kind: type) -> list[Any]:
    if kind is types.CellType:
        return [vars(kind)["cell_contents"]]
    held = (member for base in kind.__mro__ for member in vars(base).values())
    return [member for member in held if type(member) is types.MemberDescriptorType]


def slots(value: object) -> dict[Any, object]:
    """What a closure's cell or an instance's slots hold, by the descriptor of each."""
    found = {}
    for slot in slot_descriptors(type(value)):
        with suppress(AttributeError, ValueError):
            found[slot] = slot.__get__(value)
    return found


def attributes(value: object) -> dict[str, Any]:
    """Those in an instance's dict and in its slots."""
    in_slots = slots(value) if hasattr(type(value), "__slots__") else {}
    return attributes_of(value) | {slot.__name__: part for slot, part in in_slots.items()}


def bound_parts(routine: Any) -> list[Any]:
    """A function's two sets of defaults and then its cells, or those in CALLABLE_PARTS."""
    if type(routine) is types.FunctionType:
        return [routine.__defaults__, routine.__kwdefaults__, *(routine.__closure__ or ())]
    return [getattr(routine, name) for name in CALLABLE_PARTS[type(routine)]]


def keyed_parts(container: Any) -> Iterator[tuple[Any, Any]]:
    """A dict's pairs, or a sequence's items with their positions."""
    found = members(container)
    return found if issubclass(type(container), dict) else enumerate(found)
