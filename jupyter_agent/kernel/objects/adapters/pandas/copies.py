"""Saved copies of pandas' frames and series.

A pandas 3 frame is copied on write, so the next write to a column copies that column. pandas 2,
and a script that writes through `.array` or `.values`, get a real copy. The user's pandas options
are never changed.
"""

import sys
from collections.abc import Iterable
from typing import Any

from jupyter_agent.kernel.analysis.usage import Touch
from jupyter_agent.kernel.objects.adapters.numpy import is_array, owner_of
from jupyter_agent.kernel.objects.adapters.pandas import block_arrays, copies_on_write
from jupyter_agent.kernel.objects.adapters.pandas.tables import (
    buffers_of,
    column_values,
    same_type,
    same_values,
    settings_of,
    shares_memory,
)
from jupyter_agent.kernel.objects.introspection import attributes_of
from jupyter_agent.kernel.objects.mutability import is_atom
from jupyter_agent.kernel.objects.saved import MUTABLE_CELLS, SAMPLE, Sampled, SavedCopy

MOST_CELLS = 50_000  # of a frame's object columns, to be searched for lists and the like


def _opted_into_copy_on_write() -> bool:
    return sys.modules["pandas"].options.mode.copy_on_write is True


def _same_axis(one: Any, other: Any) -> bool:
    if one.is_(other):
        return True
    if one.nlevels > 1 and other.nlevels > 1:
        same_kind = one.nlevels == other.nlevels and all(map(_same_axis, one.levels, other.levels))
    else:
        same_kind = one.nlevels == other.nlevels and same_type(one, other)
    return same_kind and bool(one.equals(other))


def _settings(table: Any) -> list[tuple[object, dict[str, object]]]:
    """Whatever in a table has a frequency or a coordinate system, each with what it has."""
    axes = table._mgr.axes
    inner = (attributes_of(axis).get("_data") for axis in axes)
    found = ((holder, settings_of(holder)) for holder in (*axes, *inner, *block_arrays(table)))
    return [(holder, settings) for holder, settings in found if settings]


def _detached(axis: Any) -> Any:
    """The same labels, out of reach of a change in place to their name or frequency."""
    has_own = settings_of(attributes_of(axis).get("_data"))
    return type(axis)._simple_new(axis._data.view(), axis.name) if has_own else axis.view()


def _in_force(settings: list[tuple[object, dict[str, object]]]) -> list[object]:
    return [value for _, each in settings for value in each.values() if value is not None]


def _set(holder: object, settings: dict[str, object]) -> None:
    if any(attributes_of(holder).get(name) is not value for name, value in settings.items()):
        attributes_of(holder).update(settings)
        attributes_of(holder).get("_cache", {}).clear()


def _same_frames(one: Any, other: Any) -> bool:
    if not all(map(_same_axis, one.axes, other.axes)):
        return False
    blocks, other_blocks = one._mgr.blocks, other._mgr.blocks
    if len(blocks) == len(other_blocks) and all(
        shares_memory(a.values, b.values) and same_values(a.mgr_locs.as_array, b.mgr_locs.as_array)
        for a, b in zip(blocks, other_blocks, strict=True)
    ):
        return True
    positions = range(one.shape[1] if one.ndim == 2 else 1)
    return all(same_values(column_values(one, i), column_values(other, i)) for i in positions)


class Frame(SavedCopy):
    """A shallow copy holds the layout. Where writes are shared, the values are copied too.

    They are then written back into the same memory, so that views of the frame are put back too.
    """

    def __init__(self, target: Any, raw_writes: bool) -> None:
        super().__init__(target)
        self._shares_writes = raw_writes or not (copies_on_write() or _opted_into_copy_on_write())
        self._copies: list[tuple[Any, Any]] = []
        self._arrays = block_arrays(target)
        self._boxed = [each for each in self._arrays if is_array(each) and each.dtype.kind == "O"]
        is_small = sum(values.size for values in self._boxed) <= MOST_CELLS
        self._followed = {list, dict, set, sys.modules["numpy"].ndarray} if is_small else set()
        if self._shares_writes:
            self.cost = sum(values.nbytes for values in self._arrays)

    def children(self) -> Iterable[object]:
        if self.target.attrs:
            yield self.target.attrs
        for values in self._boxed if self._followed else ():
            yield from (cell for cell in values.flat if type(cell) in self._followed)

    def memory(self) -> Iterable[int]:
        if not self._shares_writes:
            return []
        buffers = (buffer for values in self._arrays for buffer in buffers_of(values))
        return [id(owner_of(buffer)) for buffer in buffers if is_array(buffer)]

    def keep(self) -> None:
        target = self.target
        self.saved = target.copy(deep=False)
        self._axes = [(axis, list(axis.names)) for axis in target._mgr.axes]
        self._attrs, self._had_attrs = target.attrs, bool(target.attrs)
        self._metadata, self._settings = self._own_attributes(), _settings(target)
        if self._shares_writes:
            self._copies = [(values, values.copy()) for values in block_arrays(target)]
            self._axes_then = [_detached(axis) for axis in target._mgr.axes]

    def changed(self) -> bool:
        target, own = self.target, self._own_attributes()
        return (
            (target.attrs is not self._attrs if self._had_attrs else bool(target.attrs))
            or target.flags != self.saved.flags
            or own.keys() != self._metadata.keys()
            or any(own[name] is not value for name, value in self._metadata.items())
            or [list(axis.names) for axis in target._mgr.axes] != [names for _, names in self._axes]
            or _in_force(_settings(target)) != _in_force(self._settings)
            or not _same_frames(target, self.saved)
            or not all(same_values(values, kept) for values, kept in self._copies)
        )

    def restore(self) -> None:
        for values, kept in self._copies:
            if not same_values(values, kept):
                values[:] = kept
        for holder, settings in self._settings:
            _set(holder, settings)
        layout = self.saved._mgr.copy(deep=False)
        for axis, names in self._axes:
            if list(axis.names) != names:
                axis.names = names
        layout.axes = [axis for axis, _ in self._axes]
        if not self._had_attrs:
            self._attrs.clear()
        # Not `_update_inplace`, which in pandas 2 also writes a column back into its parent frame.
        attributes = vars(self.target)
        for name in [name for name in attributes if not name.startswith("_")]:
            del attributes[name]  # pandas 2 caches `.str` and `.cat` here, bound to the old values
        attributes.update(self._metadata, _mgr=layout, _attrs=self._attrs)
        attributes.get("_item_cache", {}).clear()
        self.target.flags.allows_duplicate_labels = self.saved.flags.allows_duplicate_labels

    def doubt(self, touch: Touch) -> str:
        if not touch & Touch.WRITES_INSIDE:
            return ""
        kinds = set[type]().union(*(map(type, values.flat) for values in self._boxed))
        return "" if all(map(is_atom, kinds - self._followed)) else MUTABLE_CELLS

    def _own_attributes(self) -> dict[str, object]:
        """A series' name, and whatever was set as `df.note = ...`."""
        kind = type(self.target)
        return {
            name: value
            for name, value in vars(self.target).items()
            if name in kind._metadata or not (name.startswith("_") or hasattr(kind, name))
        }

    def holdings(self) -> list[object]:
        return [self.saved, *(kept for _, kept in self._copies)]

    def before(self) -> object:
        frame = self.saved.copy(deep=False)
        for block, (_, kept) in zip(frame._mgr.blocks, self._copies, strict=False):
            block.values = kept
        if self._copies:  # pandas 2 shares even an index's array, and its frequency with it
            frame._mgr.axes = self._axes_then
        vars(frame).update(self._metadata)
        return frame

    def duplicate(self) -> object:
        return self.target.copy(deep=self._shares_writes)

    def stand_in(self, obstacle: str) -> SavedCopy:
        target = self.target
        return Sampled(
            self, obstacle, lambda: target.iloc[:: len(target) // SAMPLE + 1].copy(), _same_frames
        )
