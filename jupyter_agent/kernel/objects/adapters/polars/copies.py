"""Saved copies of polars' frames and series."""

from jupyter_agent.kernel.analysis.usage import Touch
from jupyter_agent.kernel.objects.adapters.contract import Column
from jupyter_agent.kernel.objects.adapters.polars.tables import (
    columns,
    holds_objects,
    is_frame,
    shares_memory,
)
from jupyter_agent.kernel.objects.saved import MUTABLE_CELLS, SavedCopy


class Frame(SavedCopy):
    """Columns never change, so a clone is free and whole."""

    def keep(self) -> None:
        self.saved = self.target.clone()

    def changed(self) -> bool:
        now, then = columns(self.target), columns(self.saved)
        return len(now) != len(then) or not all(map(_same_column, now, then))

    def restore(self) -> None:
        inner = "_df" if is_frame(self.target) else "_s"
        setattr(self.target, inner, getattr(self.saved.clone(), inner))

    def doubt(self, touch: Touch) -> str:
        boxed = map(holds_objects, columns(self.target))
        return MUTABLE_CELLS if touch & Touch.WRITES_INSIDE and any(boxed) else ""

    def before(self) -> object:
        return self.saved

    def duplicate(self) -> object:
        return self.target.clone()


def _same_column(one: Column, other: Column) -> bool:
    if (one.name, one.dtype, len(one)) != (other.name, other.dtype, len(other)):
        return False
    if holds_objects(one):
        return all(a is b for a, b in zip(one, other, strict=True))
    return shares_memory(one, other) or bool(one.equals(other))
