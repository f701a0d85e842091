"""Making the first prompt quick: most of its wait is spent defining classes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Instance = TypeVar("Instance")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[Instance]) -> type[Instance]:
    """`dataclass(frozen=True)` but for compiling five methods anew for each class."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or it would work out a signature to put there
    made: Any = dataclass(eq=False, repr=False)(cls)
    values = attrgetter("__class__", *(each.name for each in fields(made) if each.compare))
    made.__eq__ = lambda one, other: type(one) is type(other) and values(one) == values(other)
    made.__hash__ = lambda one: hash(values(one))
    made.__repr__, made.__setattr__, made.__delattr__ = _repr, _set_once, _set_once
    return cls


def _set_once(value: Any, name: str, *new: object) -> None:
    held = value.__dict__
    if name in held or name not in value.__dataclass_fields__:
        raise FrozenInstanceError(f"cannot change {name!r}")
    (held[name],) = new


def _repr(value: Any) -> str:
    shown = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value) if each.repr)
    return f"{type(value).__name__}({', '.join(shown)})"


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
