"""Whether one of the agent's variables shares an object or memory with the user's."""

import gc
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from jupyter_agent.kernel.objects.adapters.numpy import is_array, plain_array
from jupyter_agent.kernel.objects.adapters.pandas import block_arrays, copies_on_write, is_pandas
from jupyter_agent.kernel.objects.introspection import SCALARS, is_a, library_of

# These reach the whole namespace, and hold none of the user's data of their own.
MACHINERY = frozenset({"IPython", "ipykernel", "jupyter_agent", "logging", "zmq"})
MOST_OBJECTS = 100_000
MOST_ITEMS = 5_000_000


def _memory_owner(array: Any) -> Any:
    """An array, or the foreign buffer that one was made on."""
    base = sys.modules["numpy"].ndarray.base.__get__
    while is_array(array) and base(array) is not None:
        array = base(array)
    return array


def _worth_following(things: Iterable[object]) -> list[object]:
    things = list(things)
    if SCALARS.issuperset(map(type, things)):
        return []
    return [thing for thing in things if type(thing) not in SCALARS]


class TooLarge(Exception):
    pass


class Sharing:
    """Walks the user's variables once, and only if a script changes one of the agent's."""

    def __init__(self, namespace: Mapping[str, object], scratch: Set[str]) -> None:
        self._namespace = namespace
        self._scratch = scratch
        self._reached: dict[tuple[int, bool], object] | None = None
        self._answers: dict[str, bool] = {}

    def is_private(self, name: str) -> bool:
        if name not in self._scratch or name not in self._namespace:
            return False
        if name not in self._answers:
            try:
                self._answers[name] = not any(self._shared(self._namespace[name]))
            except TooLarge:
                self._answers[name] = False
        return self._answers[name]

    def _shared(self, value: object) -> Iterator[bool]:
        if self._reached is None:
            self._reached = self._walk_users()
        lazily_copied = copies_on_write()
        pending, seen = [(value, False)], {}
        while pending:
            thing, in_table = pending.pop()
            if id(thing) in seen:
                continue
            seen[id(thing)] = thing
            if len(seen) > MOST_OBJECTS:
                raise TooLarge
            inside: Iterable[object] = ()
            if is_array(thing):
                owner = _memory_owner(thing)
                yield not is_array(owner) or (id(owner), False) in self._reached
                yield (id(owner), True) in self._reached and not (in_table and lazily_copied)
                inside, in_table = self._cells(thing), False
            elif is_pandas(thing):
                yield self._is_reached(thing)
                inside, in_table = block_arrays(thing), True
            elif in_table:
                if is_a(thing, "pandas.api.extensions", "ExtensionArray") or type(thing) is dict:
                    yield not lazily_copied and self._is_reached(thing)
                    inside = gc.get_referents(thing)
            elif library_of(thing) == "sklearn" and not isinstance(thing, type):
                yield self._is_reached(thing)
                # Fitting replaces what was learnt, and may change only what it was built from.
                built_from = getattr(thing, "__dict__", {}).items()
                inside = [v for k, v in built_from if not k.startswith("_") and k[-1] != "_"]
            elif type(thing) is FunctionType:
                inside = (thing.__defaults__, thing.__kwdefaults__)
            elif not issubclass(type(thing), type | ModuleType):
                yield type(thing) is not tuple and self._is_reached(thing)
                inside = gc.get_referents(thing)
            pending += [(part, in_table) for part in _worth_following(inside)]

    def _is_reached(self, thing: object) -> bool:
        reached = self._reached or {}
        return (id(thing), False) in reached or (id(thing), True) in reached

    @staticmethod
    def _cells(array: Any) -> Iterable[object]:
        array = plain_array(array)
        if array.dtype.kind != "O":
            return ()
        if array.size > MOST_ITEMS:
            raise TooLarge
        return list(array.ravel("K").tolist())

    def _walk_users(self) -> dict[tuple[int, bool], object]:
        """All that the user's variables reach, by id and by whether a pandas table holds it."""
        reached: dict[tuple[int, bool], object] = {}
        pending = [(v, False) for k, v in list(self._namespace.items()) if k not in self._scratch]
        while pending:
            thing, in_table = pending.pop()
            if (id(thing), in_table) in reached or thing is self._namespace:
                continue
            reached[id(thing), in_table] = thing
            if len(reached) + len(pending) > MOST_OBJECTS:
                raise TooLarge
            cls = type(thing)
            inside: Iterable[object] = ()
            if issubclass(cls, ModuleType | type):
                for members in gc.get_referents(thing):
                    if type(members) is dict:
                        reached.update({(id(v), False): v for v in list(members.values())})
            elif type(thing) is FunctionType:
                inside = (thing.__defaults__, thing.__kwdefaults__, thing.__closure__)
            elif is_array(thing):
                pending.append((_memory_owner(thing), in_table))
                inside, in_table = self._cells(thing), False
            elif not (
                cls in (CodeType, FrameType, BuiltinFunctionType) or library_of(thing) in MACHINERY
            ):
                in_table = in_table or is_a(thing, "pandas", "DataFrame", "Series", "Index")
                inside = gc.get_referents(thing)
            pending += [(part, in_table) for part in _worth_following(inside)]
        return reached
