"""Everything mutable that a value leads to, as it was at one moment."""

import operator
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from jupyter_agent.core.loading import collector_paused
from jupyter_agent.kernel.analysis.usage import Touch
from jupyter_agent.kernel.objects.introspection import attributes_of
from jupyter_agent.kernel.objects.kinds import OWNERS, kind_of
from jupyter_agent.kernel.objects.mutability import is_atom, is_plain, is_users
from jupyter_agent.kernel.objects.saved import SavedCopy, Unkept
from jupyter_agent.kernel.objects.walk import (
    CALLABLE_PARTS,
    TooMany,
    all_contents,
    bound_parts,
    contents,
    walk,
)
from jupyter_agent.kernel.objects.weight import size_text
from jupyter_agent.kernel.snapshots.copies import (
    Attributes,
    Bytes,
    Items,
    Randomness,
    Unknown,
)

MOST_OBJECTS = 500_000
TOO_MANY = f"it holds more than {MOST_OBJECTS:,} mutable objects"
BATCH = 256  # containers compared at once, in the search for the few that changed
UNREADABLE = "it could not be copied"


def over_budget(size: int) -> str:
    return f"a copy of {size_text(size)} does not fit in undo_memory"


class Containers(SavedCopy):
    """All the plain dicts, lists or sets in a value, handled in bulk: there may be 100,000."""

    def __init__(self, kind: Any, target: list[Any]) -> None:
        super().__init__(target)
        self._kind = kind
        self.cost = sum(map(kind.__sizeof__, target))

    def keep(self) -> None:
        with collector_paused():
            self.saved = list(map(self._kind.copy, self.target))

    def changed(self) -> bool:
        return self._differ(self.target, self.saved)

    def only_changed(self) -> "Containers":
        places = [
            place
            for start in range(0, len(self.target), BATCH)
            if self._differ(self.target[start : start + BATCH], self.saved[start : start + BATCH])
            for place in range(start, min(start + BATCH, len(self.target)))
            if self._differ([self.target[place]], [self.saved[place]])
        ]
        fewer = Containers(self._kind, [self.target[place] for place in places])
        fewer.saved = [self.saved[place] for place in places]
        return fewer

    def _differ(self, these: list[Any], those: list[Any]) -> bool:
        if self._kind is set:
            return these != those
        if list(map(len, these)) != list(map(len, those)):
            return True
        views: Any = (dict.values, dict.keys) if self._kind is dict else (iter,)
        for view in views:
            now, then = (chain.from_iterable(map(view, side)) for side in (these, those))
            if not all(map(operator.is_, now, then)):
                return True
        return False

    def restore(self) -> None:
        for now, then in zip(self.target, self.saved, strict=True):
            if self._kind is list:
                now[:] = then
            else:
                now.clear()
                now.update(then)


class State:
    """Making one only walks the value. `keep` then copies."""

    def __init__(
        self, values: list[object], namespace: dict[str, Any], raw_writes: bool = False
    ) -> None:
        self.value = values[0] if values else None
        self.copies: list[SavedCopy] = []
        self.functions: list[types.FunctionType] = []  # the user's, whose globals it can reach
        self.ids: set[int] = set()
        self.opens_namespace = False
        self._namespace, self._raw_writes = namespace, raw_writes
        self._walk(values)

    def _walk(self, values: list[Any]) -> None:
        plain: dict[type, list[Any]] = {dict: [], list: [], set: []}

        def visit(kind: type, group: list[Any], depth: int) -> Iterable[object]:
            if id(self._namespace) in self.ids:
                self.ids.remove(id(self._namespace))
                self.opens_namespace = True
            if self.opens_namespace:
                group = [each for each in group if each is not self._namespace]
            if kind in plain:
                plain[kind] += group
            if kind in (dict, list, set, tuple, frozenset):
                return all_contents(kind, group)
            return chain.from_iterable(map(self._open, group))

        try:
            walk(values, visit, _is_mutable, self.ids, MOST_OBJECTS)
        except TooMany:
            self.copies = [Unkept(self.value, TOO_MANY)]
            return
        self.copies += [Containers(kind, group) for kind, group in plain.items() if group]
        self.ids.update(*(saved_copy.memory() for saved_copy in self.copies))

    def _open(self, value: Any) -> list[object]:
        try:
            return list(self._parts(value))
        except Exception:  # a half-built or foreign subclass must not stop the script
            self.copies.append(Unkept(value, UNREADABLE))
            return []

    def _parts(self, value: Any) -> Iterator[object]:
        """Give the object a saved copy if it needs one, and yield what it leads to."""
        kind = type(value)
        saved_copy: SavedCopy | None = None
        if kind in CALLABLE_PARTS:
            yield from bound_parts(value)
        elif kind is types.FunctionType:
            if value.__globals__ is self._namespace:
                self.functions.append(value)
                yield from (*bound_parts(value), vars(value))
            yield vars(value).get("__wrapped__")
        elif issubclass(kind, type):
            if is_users(value, self._namespace):
                saved_copy = Attributes(value)
                yield from value.__bases__
        elif issubclass(kind, tuple | frozenset):
            yield from contents(value)
        elif kind is types.CellType:
            saved_copy = Attributes(value)
        elif is_plain(kind, self._namespace):
            saved_copy = Attributes(value) if hasattr(kind, "__slots__") else None
            if kind.__dictoffset__:
                yield attributes_of(value)
        else:
            saved_copy = self._copy_for(value)
            if isinstance(
                saved_copy, Unknown
            ):  # a pipeline or a widget may hold the user's functions
                held = list(attributes_of(value).values())
                yield from (each for each in held if type(each) is types.FunctionType)
            elif isinstance(saved_copy, Items) and is_users(kind, self._namespace):
                yield attributes_of(value) if kind.__dictoffset__ else None
        if is_users(kind, self._namespace):
            yield kind
        if saved_copy:
            self.copies.append(saved_copy)
            yield from saved_copy.children()

    def _copy_for(self, value: Any) -> SavedCopy:
        if owner := OWNERS.get(kind_of(value)):
            return owner.saved_copy(value, self._raw_writes) or Unknown(value)
        if Randomness.suits(value):
            return Randomness(value)
        if issubclass(type(value), Items.BASES):
            return Items(value)
        return Bytes(value) if issubclass(type(value), Bytes.KINDS) else Unknown(value)

    def changed(self) -> bool:
        return any(map(_changed, self.copies))

    def changed_copies(self) -> list[SavedCopy]:
        changed = filter(_changed, self.copies)
        return [each.only_changed() if isinstance(each, Containers) else each for each in changed]

    def doubts(self, touch: Touch) -> list[tuple[SavedCopy, str]]:
        """The objects that code may change unseen by doing this to the value, each with why."""
        if not touch:
            return []
        inside = (touch & (Touch.CALLS_INSIDE | Touch.WRITES_INSIDE)).spread()
        if callable(self.value):  # calling a bound method is calling its object
            inside |= touch
        found = (
            (saved_copy, saved_copy.doubt(touch if self._is_own(saved_copy) else inside))
            for saved_copy in self.copies
        )
        return [(saved_copy, reason) for saved_copy, reason in found if reason]

    def _is_own(self, saved_copy: SavedCopy) -> bool:
        return saved_copy.target is self.value or isinstance(saved_copy, UnkeptContainers)


class UnkeptContainers(Unkept):
    """Stands in for `Containers`, and notices a change of length."""

    def keep(self) -> None:
        self.saved = hash(tuple(map(len, self.target)))

    def changed(self) -> bool:
        return bool(self.saved != hash(tuple(map(len, self.target))))


def _is_mutable(kind: type) -> bool:
    return not is_atom(kind)


def targets_of(copies: Iterable[SavedCopy]) -> list[object]:
    bulk = (Containers, UnkeptContainers)
    return [t for k in copies for t in (k.target if isinstance(k, bulk) else [k.target])]


def as_they_were(copies: Iterable[SavedCopy]) -> dict[int, object]:
    """By the id of each target. One that has no copy stands for itself."""
    found: dict[int, object] = {}
    for each in copies:
        if isinstance(each, Containers):
            found.update(zip(map(id, each.target), each.saved, strict=True))
        else:
            found[id(each.target)] = each.before()
    return found


def as_they_are(copies: Iterable[SavedCopy]) -> dict[int, object]:
    """The same for the present, in a form that a restore leaves alone."""
    found: dict[int, object] = {}
    for each in copies:
        if isinstance(each, Containers):
            found.update((id(target), target.copy()) for target in each.target)
        else:
            found[id(each.target)] = each.target
            with suppress(Exception):  # a restore matters more than a receipt or a keepsake
                found[id(each.target)] = each.duplicate()
    return found


def _changed(saved_copy: SavedCopy) -> bool:
    try:
        return saved_copy.changed()
    except Exception:  # what can no longer be compared is not as it was
        return True


def distinct_copies(states: Iterable[State]) -> list[SavedCopy]:
    """Make the states share one saved copy for each object, and list those."""
    shared: dict[tuple[type, int], SavedCopy] = {}
    for state in states:
        state.copies = [shared.setdefault((type(k), id(k.target)), k) for k in state.copies]
    return list(shared.values())


def fit(states: list[State], allowance: int) -> int:
    """Give up on the largest objects until the copies fit. Returns the bytes that they need."""
    spent, stand_ins = 0, {}
    for saved_copy in sorted(distinct_copies(states), key=lambda saved_copy: saved_copy.cost):
        if spent + saved_copy.cost <= allowance:
            spent += saved_copy.cost
        else:
            stand_ins[saved_copy] = _stand_in(saved_copy, over_budget(saved_copy.cost))
    _swap(states, stand_ins)
    return spent


def keep(states: list[State]) -> None:
    stand_ins = {}
    for saved_copy in distinct_copies(states):
        try:
            saved_copy.keep()
        except Exception:  # out of memory, or attrs that refuse to be copied
            bulk = isinstance(saved_copy, Containers)
            stand_ins[saved_copy] = (UnkeptContainers if bulk else Unkept)(
                saved_copy.target, UNREADABLE
            )
            stand_ins[saved_copy].keep()
    _swap(states, dict(stand_ins))


def _stand_in(saved_copy: SavedCopy, obstacle: str) -> SavedCopy:
    if isinstance(saved_copy, Containers):
        return UnkeptContainers(saved_copy.target, obstacle)
    return saved_copy.stand_in(obstacle)


def _swap(states: list[State], stand_ins: dict[SavedCopy, SavedCopy]) -> None:
    for state in states if stand_ins else ():
        state.copies = [stand_ins.get(saved_copy, saved_copy) for saved_copy in state.copies]
