"""Saved copies of numpy's arrays."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jupyter_agent.kernel.objects.adapters.numpy import owner_of, plain_array
from jupyter_agent.kernel.objects.adapters.numpy.arrays import same_array
from jupyter_agent.kernel.objects.introspection import attributes_of, is_a
from jupyter_agent.kernel.objects.saved import SAMPLE, Sampled, SavedCopy


class Array(SavedCopy):
    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.cost = target.nbytes

    def children(self) -> Iterable[object]:
        cells = plain_array(self.target).ravel().tolist() if self.target.dtype.kind == "O" else []
        if is_a(self.target, "numpy.ma", "MaskedArray"):
            cells.append(self.target._mask)
        return cells

    def memory(self) -> Iterable[int]:
        return [id(owner_of(self.target))]

    def keep(self) -> None:
        self.saved = plain_array(self.target).copy(order="K")
        self._writeable, self._fields = self.target.flags.writeable, self.target.dtype.names
        self._mask = attributes_of(self.target).get("_mask")

    def changed(self) -> bool:
        return (
            self._writeable != self.target.flags.writeable
            or self._fields != self.target.dtype.names
            or self._mask is not attributes_of(self.target).get("_mask")
            or not same_array(plain_array(self.target), self.saved)
        )

    def restore(self) -> None:
        target = self.target
        if self._mask is not None:
            target._mask = self._mask
        if target.dtype != self.saved.dtype:
            target.dtype = self.saved.dtype
        if target.dtype.names != self._fields:  # the copy has the very same dtype
            target.dtype.names = self._fields
        if target.shape != self.saved.shape:
            target.shape = self.saved.shape
        with suppress(ValueError):  # a read-only view comes back with the array that it shows
            target.flags.writeable = True
            plain_array(target)[...] = self.saved
            target.flags.writeable = self._writeable

    def before(self) -> object:
        return self.saved

    def duplicate(self) -> object:
        return self.target.copy()

    def stand_in(self, obstacle: str) -> SavedCopy:
        target = self.target
        return Sampled(
            self,
            obstacle,
            lambda: plain_array(target).flat[:: target.size // SAMPLE + 1],
            same_array,
        )
