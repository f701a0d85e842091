"""numpy's arrays."""

import re
import sys
from functools import lru_cache
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import Flags, Positions, runs
from jupyter_agent.kernel.objects.introspection import is_a


def is_array(value: object) -> bool:
    return is_a(value, "numpy", "ndarray")


def plain_array(array: Any) -> Any:
    """The same memory, without a subclass's overrides."""
    return sys.modules["numpy"].asarray(array)


def owner_of(array: Any) -> Any:
    """The array that owns a view's memory."""
    while is_array(array.base):
        array = array.base
    return array


@lru_cache(maxsize=64)
def _builtin_type(dtype: object) -> str:
    return str(dtype)  # numpy works this out in Python each time


def type_text(dtype: Any) -> str:
    return _builtin_type(dtype) if getattr(dtype, "isbuiltin", 0) else str(dtype)


def type_name(array: Any, /) -> str:
    """Without the categories or fields that some types list."""
    return re.split(r"[(<]", array.dtype.name)[0]


@lru_cache(maxsize=8)
def sample_positions(length: int, rows: int) -> Positions:
    """The rows that `runs` gives. Callers share the array, so it is read-only."""
    import numpy

    found = numpy.concatenate([numpy.arange(run.start, run.stop) for run in runs(length, rows)])
    found.flags.writeable = False
    return found


def same_array(one: Any, other: Any) -> bool:
    """For one shape and type. NaN equals NaN, and objects go by identity."""
    numpy, dtype = sys.modules["numpy"], one.dtype
    if one.__array_interface__ == other.__array_interface__:
        return True
    if dtype.names:
        return all(same_array(one[name], other[name]) for name in dtype.names)
    if dtype.kind == "T":
        return bool(one.tolist() == other.tolist())
    if dtype.kind != "O" and dtype.itemsize in (1, 2, 4, 8):
        return bool((one.view(f"u{dtype.itemsize}") == other.view(f"u{dtype.itemsize}")).all())
    if dtype.kind in "fc":  # long doubles have padding
        return bool(numpy.array_equal(one, other, equal_nan=True))
    return bool(one.tobytes() == other.tobytes())


def unequal_numbers(one: Any, other: Any) -> Flags:
    """NaN equals NaN."""
    found = one != other
    kinds = one.dtype.kind + other.dtype.kind
    if kinds == "ff":
        found &= (one == one) | (other == other)
    elif kinds in ("if", "uf"):  # a long id loses digits as a float, yet `!=` calls them equal
        with sys.modules["numpy"].errstate(invalid="ignore"):
            found |= one != other.astype(one.dtype)
    return found
