"""Saved copies: each remembers one mutable object, tells whether it changed, and puts it back."""

import array
import copy
import operator
import sys
from collections import OrderedDict, deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import chain
from types import CellType, MemberDescriptorType
from typing import Any

from jupyter_agent.kernel.analysis.usage import Touch
from jupyter_agent.kernel.objects.adapters.numpy import is_array
from jupyter_agent.kernel.objects.introspection import attributes_of, is_a, library
from jupyter_agent.kernel.objects.walk import container_type, members

# Libraries whose objects change only when written to, not when their methods are called.
QUIET = frozenset(
    {"pandas", "polars", "pyarrow", "numpy", "scipy", "xarray", "dask", "pyspark", "ibis"}
)
ABSENT = object()


def identical(one: Collection[object], other: Collection[object]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


class SavedCopy:
    """Made first, which is cheap; then `keep` copies, if the budget allows `cost` bytes."""

    cost = 0
    obstacle = ""  # why it cannot put the object back, if it cannot

    def __init__(self, target: Any) -> None:
        self.target = target
        self.saved: Any = None

    def children(self) -> Iterable[object]:
        return ()

    def memory(self) -> Iterable[int]:
        """Ids of whatever else changes when the object does."""
        return ()

    def keep(self) -> None:
        raise NotImplementedError

    def changed(self) -> bool:
        raise NotImplementedError

    def restore(self) -> None:
        raise NotImplementedError

    def doubt(self, touch: Touch) -> str:
        """Why code that does this to the object may change it unseen; empty if it cannot."""
        return self.obstacle if touch & Touch.ALL_WRITES else ""

    def holdings(self) -> list[object]:
        """What it keeps alive, to be weighed."""
        return [self.saved]

    def before(self) -> object:
        """The object as it was, to be described; the object itself if that is not known."""
        return self.target

    def duplicate(self) -> object:
        """The object as it is, in a form that `restore` leaves alone."""
        return self.target

    def stand_in(self, obstacle: str) -> "SavedCopy":
        """A stand-in that copies next to nothing, for when this one costs too much."""
        return Unkept(self.target, obstacle)


class Unkept(SavedCopy):
    """For an object that cannot be put back. It notices what changes it cheaply can."""

    def __init__(self, target: Any, obstacle: str) -> None:
        super().__init__(target)
        self.obstacle = obstacle

    def keep(self) -> None:
        self.saved = self._public()

    def changed(self) -> bool:
        return not identical(self._public(), self.saved)

    def restore(self) -> None:
        pass

    def _public(self) -> list[object]:
        # Private attributes are often caches, which mere reading fills.
        attributes = attributes_of(self.target).copy()
        return [value for name, value in attributes.items() if not str(name).startswith("_")]


class Unknown(Unkept):
    """An estimator, a connection, an iterator: any call may change it."""

    def __init__(self, target: Any) -> None:
        kind = type(target)
        super().__init__(target, f"{kind.__name__} objects cannot be restored")
        self._quiet = library(kind) in QUIET and not hasattr(kind, "__next__")

    def doubt(self, touch: Touch) -> str:
        return self.obstacle if touch & (Touch.ALL_WRITES if self._quiet else Touch.ALL) else ""


class Items(SavedCopy):
    """A deque, an ordered dict, or a subclass of dict, list or set. Its overrides are not run."""

    BASES = (OrderedDict, dict, list, set, deque)

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self._base: Any = container_type(type(target))
        self.cost = 16 * self._base.__len__(target)

    def children(self) -> list[object]:
        found = members(self.target)
        return list(chain.from_iterable(found) if issubclass(self._base, dict) else found)

    def keep(self) -> None:
        self.saved = self.children()

    def changed(self) -> bool:
        if self._base is set:
            return bool(set.__ne__(self.target, set(self.saved)))
        return not identical(self.children(), self.saved)

    def restore(self) -> None:
        self._base.clear(self.target)
        if issubclass(self._base, dict):
            for key, value in zip(self.saved[::2], self.saved[1::2], strict=True):
                self._base.__setitem__(self.target, key, value)
        else:
            (set.update if self._base is set else self._base.extend)(self.target, self.saved)

    def duplicate(self) -> object:
        return copy.copy(self.target)


class Bytes(SavedCopy):
    KINDS = (bytearray, array.array)

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.cost = len(target) * getattr(target, "itemsize", 1)

    def keep(self) -> None:
        self.saved = self.target[:]

    def changed(self) -> bool:
        return bytes(self.target) != bytes(self.saved)

    def restore(self) -> None:
        self.target[:] = self.saved

    def before(self) -> object:
        return self.saved

    def duplicate(self) -> object:
        return self.target[:]


class Attributes(SavedCopy):
    """A closure's cell, a class of the user's, or the slots of one of its instances."""

    def _read(self) -> dict[Any, object]:
        target = self.target
        if issubclass(type(target), type):
            caches = ("__slotnames__", "__annotations__", "_abc_impl")
            return {name: value for name, value in vars(target).items() if name not in caches}
        if type(target) is CellType:
            slots = [vars(CellType)["cell_contents"]]
        else:
            held = (value for kind in type(target).__mro__ for value in vars(kind).values())
            slots = [member for member in held if type(member) is MemberDescriptorType]
        found = {}
        for slot in slots:
            with suppress(AttributeError, ValueError):
                found[slot] = slot.__get__(target)
        return found

    def children(self) -> Iterable[object]:
        # A dataclass's or an ABC's own bookkeeping is none of the user's data.
        return [
            value
            for name, value in self._read().items()
            if not str(name).startswith("__") or callable(value)
        ]

    def keep(self) -> None:
        self.saved = self._read()

    def changed(self) -> bool:
        now = self._read()
        return now.keys() != self.saved.keys() or any(now[k] is not self.saved[k] for k in now)

    def restore(self) -> None:
        now = self._read()
        for key in now.keys() - self.saved.keys():
            if isinstance(key, str):
                type.__delattr__(self.target, key)
            else:
                key.__delete__(self.target)
        for key, value in self.saved.items():
            if now.get(key, ABSENT) is value:
                continue
            if isinstance(key, str):
                type.__setattr__(self.target, key, value)
            else:
                key.__set__(self.target, value)


class Randomness(SavedCopy):
    """A random number generator, or a module that has one of its own."""

    @staticmethod
    def suits(value: object) -> bool:
        if is_a(value, "random", "Random"):
            return not is_a(value, "random", "SystemRandom")
        return is_a(value, "numpy.random", "Generator", "RandomState", "BitGenerator")

    @classmethod
    def of_modules(cls) -> list[SavedCopy]:
        found = (
            getattr(sys.modules.get("random"), "_inst", None),
            getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None),
            getattr(sys.modules.get("torch"), "default_generator", None),
        )
        return [cls(generator) for generator in found if generator is not None]

    def _read(self) -> Any:
        source = getattr(self.target, "bit_generator", self.target)
        if hasattr(source, "getstate"):
            return source.getstate()
        return source.get_state() if hasattr(source, "get_state") else source.state

    def keep(self) -> None:
        self.saved = self._read()

    def changed(self) -> bool:
        return bool(_comparable(self._read()) != _comparable(self.saved))

    def restore(self) -> None:
        source = getattr(self.target, "bit_generator", self.target)
        if setter := getattr(source, "setstate", None) or getattr(source, "set_state", None):
            setter(self.saved)
        else:
            source.state = self.saved


def _comparable(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _comparable(value) for key, value in state.items()}
    if isinstance(state, tuple):
        return [_comparable(part) if hasattr(part, "tolist") else part for part in state]
    if is_array(state):
        return state.tobytes()
    return state.tolist() if hasattr(state, "tolist") else state
