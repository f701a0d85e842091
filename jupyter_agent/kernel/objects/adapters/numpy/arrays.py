"""Naming, sampling, comparing and fingerprinting numpy's arrays."""

import re
import sys
from functools import lru_cache
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import (
    MOST_BYTES,
    MOST_OBJECTS,
    Digest,
    Flags,
    Positions,
    runs,
)
from jupyter_agent.kernel.objects.adapters.numpy import plain_array
from jupyter_agent.kernel.objects.introspection import is_a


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
    """NaN equals NaN, and objects go by identity."""
    numpy, dtype = sys.modules["numpy"], one.dtype
    if one.shape != other.shape or dtype != other.dtype:
        return False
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
    elif kinds in ("fi", "fu"):
        return unequal_numbers(other, one)
    return found


def digest_array(array: Any, digest: Digest, share: float) -> None:
    digest.text(array.shape, array.dtype.str, array.dtype.names)
    if is_a(array, "numpy.ma", "MaskedArray"):
        digest_array(sys.modules["numpy.ma"].getmaskarray(array), digest, share)
    array = plain_array(array)
    boxed = array.dtype.hasobject or array.dtype.names
    room = MOST_OBJECTS if boxed else MOST_BYTES / max(1, array.itemsize)
    step = digest.step(array.size, share * room)
    if step > 1:  # scattered reads are slow, and an even stride could stay in one column
        array = array.flat[:: step if boxed else step * 16 + 1]
    if boxed:
        digest.items(array.ravel().tolist(), share)
    else:
        digest.raw(array.tobytes())
