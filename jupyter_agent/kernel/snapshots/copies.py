"""Saved copies of Python's own objects. Those of arrays and frames are in their adapters."""

import array
import copy
import sys
from collections import OrderedDict, deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

from jupyter_agent.kernel.analysis.usage import Touch
from jupyter_agent.kernel.objects.adapters import LIBRARIES
from jupyter_agent.kernel.objects.adapters.numpy import is_array, is_generator
from jupyter_agent.kernel.objects.introspection import is_a, library
from jupyter_agent.kernel.objects.saved import SavedCopy, Unkept, identical
from jupyter_agent.kernel.objects.walk import container_type, members, slots

# Libraries whose objects change only when written to, not when their methods are called.
QUIET = frozenset(
    {*(each.name for each in LIBRARIES), "scipy", "xarray", "dask", "pyspark", "ibis"}
)
ABSENT = object()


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
        self._fill(self.target)

    def _fill(self, empty: Any) -> object:
        if issubclass(self._base, dict):
            for key, value in zip(self.saved[::2], self.saved[1::2], strict=True):
                self._base.__setitem__(empty, key, value)
        else:
            (set.update if self._base is set else self._base.extend)(empty, self.saved)
        return empty

    def before(self) -> object:
        with suppress(TypeError):  # a compiled subclass, which only its own code can make
            return self._fill(self._base.__new__(type(self.target)))
        return self.target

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
        return slots(target)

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
        return is_generator(value)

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
