"""Making the first prompt quick: most of its wait is spent defining classes and patterns."""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, AnyStr, TypeVar, cast, dataclass_transform

Instance = TypeVar("Instance")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[Instance]) -> type[Instance]:
    """`dataclass(frozen=True)` but for compiling six methods anew for each class."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or it would work out a signature to put there
    made: Any = dataclass(init=False, eq=False, repr=False)(cls)
    values = attrgetter("__class__", *(each.name for each in fields(made) if each.compare))
    made.__eq__ = lambda one, other: type(one) is type(other) and values(one) == values(other)
    made.__hash__ = lambda one: hash(values(one))
    made.__init__, made.__repr__ = _initialiser(made), _repr
    made.__setattr__ = made.__delattr__ = _refuse_change
    return cls


def _initialiser(cls: Any) -> Callable[..., None]:
    names = dict.fromkeys(each.name for each in fields(cls)).keys()
    defaults = {each.name: each.default for each in fields(cls) if each.default is not MISSING}
    makers = [(f.name, f.default_factory) for f in fields(cls) if f.default_factory is not MISSING]
    afterwards = getattr(cls, "__post_init__", None)

    def initialise(self: Any, /, *in_order: Any, **by_name: Any) -> None:
        held = self.__dict__
        held.update(defaults)
        held.update(zip(names, in_order, strict=False), **by_name)
        for name, make in makers:
            if name not in held:
                held[name] = make()
        if len(held) != len(names) or len(in_order) > len(names) or not by_name.keys() <= names:
            raise TypeError(f"{cls.__name__} takes {', '.join(names)}")
        if afterwards:
            afterwards(self)

    return initialise


def _refuse_change(value: Any, name: str, *new: object) -> None:
    raise FrozenInstanceError(f"cannot change {name!r}")


def _repr(value: Any) -> str:
    shown = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value) if each.repr)
    return f"{type(value).__name__}({', '.join(shown)})"


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """`re.compile`, put off until first use. Call its methods: `re`'s functions do not take it."""
    return cast("re.Pattern[AnyStr]", LazyRegex(pattern, flags))


class LazyRegex:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = found = getattr(re.compile(self.pattern, self._flags), name)
        return found


@contextmanager
def collector_paused() -> Iterator[None]:
    """Importing makes many objects and little garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
