"""numpy's arrays."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jupyter_agent.kernel.objects.adapters.library import Library, Nature
from jupyter_agent.kernel.objects.introspection import is_a

if TYPE_CHECKING:
    from jupyter_agent.kernel.objects.adapters.contract import Digest
    from jupyter_agent.kernel.objects.saved import SavedCopy


class Numpy(Library):
    name = "numpy"
    arrays = ("ndarray",)
    scalars = r"u?int\d+|u?longlong|float\d+|complex(?:64|128)|bool_?|str_|(?:datetime|timedelta)64"
    fixed_modules = ("numpy.dtypes",)
    fixed_bases = ("numpy.generic", "numpy.ufunc", "numpy._ArrayFunctionDispatcher")
    slices_are_views = True

    def nature(self, value: Any, is_opaque: Callable[[object], bool]) -> Nature:
        if not is_array(value):
            return "fixed"
        if value.dtype.kind == "O":
            return "opaque" if value.size and is_opaque(value.flat[0]) else "box"
        return "flat" if value.base is None else "view"

    def saved_copy(self, value: Any, raw_writes: bool) -> "SavedCopy":
        from jupyter_agent.kernel.objects.adapters.numpy.copies import Array

        whole = Array(value)
        return whole.stand_in("it is mapped from a file") if is_mapped(value) else whole

    def digest(self, value: Any, digest: "Digest", share: float) -> tuple[int, ...]:
        from jupyter_agent.kernel.objects.adapters.numpy.arrays import digest_array

        digest_array(value, digest, share)
        return tuple(value.shape)


def is_array(value: object) -> bool:
    return is_a(value, "numpy", "ndarray")


def is_mapped(array: object) -> bool:
    return is_a(array, "numpy", "memmap")


def is_number(value: object) -> bool:
    return is_a(value, "numpy", "number", "bool_")


def is_generator(value: object) -> bool:
    """Of random numbers."""
    return is_a(value, "numpy.random", "Generator", "RandomState", "BitGenerator")


def is_seed(value: object) -> bool:
    return is_a(value, "numpy.random", "SeedSequence")


def is_routine(value: object) -> bool:
    return is_a(value, "numpy", "ufunc") or type(value).__name__ == "_ArrayFunctionDispatcher"


def plain_array(array: Any) -> Any:
    """The same memory, without a subclass's overrides."""
    return sys.modules["numpy"].asarray(array)


def may_overlap(one: Any, other: Any) -> bool:
    """Whether two arrays' stretches of memory meet."""
    return bool(sys.modules["numpy"].may_share_memory(plain_array(one), plain_array(other)))


def owner_of(array: Any) -> Any:
    """The array that owns a view's memory."""
    while is_array(array.base):
        array = array.base
    return array
