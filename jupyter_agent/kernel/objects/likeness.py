"""Comparing where a fingerprint says too little: tables by rows, and objects by attributes.

The latter is sound for an object written in Python, which is nothing but its attributes. Compiled
parts cannot be read, except those that are known to give their whole state for pickling.
"""

import re
import struct
import sys
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import FunctionType, MemberDescriptorType
from typing import Any, NamedTuple

from jupyter_agent.kernel.objects.adapters.numpy import is_generator, is_seed
from jupyter_agent.kernel.objects.fingerprints import (
    PRINTABLE,
    Fingerprint,
    Unreadable,
    fingerprint,
)
from jupyter_agent.kernel.objects.introspection import SCALARS, library, of_class
from jupyter_agent.kernel.objects.kinds import CONNECTIONS, LAZY_TABLES, kind_of
from jupyter_agent.kernel.objects.mutability import is_atom
from jupyter_agent.kernel.objects.tables import adapter_of, failures, is_data, is_table
from jupyter_agent.kernel.objects.walk import (
    CALLABLE_PARTS,
    attributes,
    bound_parts,
    slot_descriptors,
)

MOST_VISITS = 100_000
MOST_CELLS = 200_000  # of a table whose rows are compared in any order
LEAST_SHARE = 0.02  # of the limits, so that each tree of a forest is read in some depth
TIMING = re.compile(r"\w*(?:fit|score)_time_?")  # which a search records beside its results
OUTSIDE = CONNECTIONS | LAZY_TABLES | {"dask column", "dask array"}  # their data is elsewhere
POINTER = struct.calcsize("P")


class Likeness(NamedTuple):
    """Two fingerprints, since a private attribute may be content or only a cache."""

    whole: str
    public: str

    def equals(self, other: "Likeness") -> bool | None:
        """None if that cannot be told."""
        if any(each.startswith("?") for each in (*self, *other)):
            return None
        if self.whole == other.whole:
            return True
        return None if self.public == other.public else False


def likeness(value: object, namespace: dict[str, Any]) -> Likeness:
    return Likeness(*(_ByAttributes(namespace, private).of(value) for private in (True, False)))


def what_was_fitted(value: object, namespace: dict[str, Any]) -> str:
    """A fingerprint of a fitted model that using it does not change. `?` for anything else."""
    if kind_of(value) == "fit":
        return _of_results(attributes(attributes(value).get("_results")), namespace)
    if kind_of(value) != "estimator":
        return "?"
    reader = _ByAttributes(namespace, with_private=False)
    found = reader.of(value)
    # Undo cannot unfit an estimator, so the step that fitted it would find it changed on a replay.
    return found if reader.is_fitted else "?"


def _of_results(results: Mapping[str, Any], namespace: dict[str, Any]) -> str:
    """Chosen parts, since statsmodels adds public attributes as its results are read."""
    if not is_data(results.get("params")):
        return "?"
    model = results.get("model")
    estimates: Iterator[Any] = (results.get(name) for name in ("params", "cov_params_default"))
    # The last digits differ between machines.
    rounded = [[f"{x:.6g}" for x in each.ravel()] for each in estimates if is_data(each)]
    data = [attributes(model).get(name) for name in ("endog", "exog")]
    return fingerprint([type(model), results.get("cov_type"), rounded, data], namespace)


def row_digests(
    table: Any, namespace: dict[str, Any], most: int = MOST_CELLS
) -> tuple[str, str] | None:
    """Of a table's rows as they stand, and in any order. None if they cannot all be read."""
    if not is_table(table):
        return None
    adapter = adapter_of(table)
    try:
        layout, columns = (
            adapter.read_table(table, sys.maxsize),
            adapter.columns(table, sys.maxsize),
        )
        if len(table) * len(columns) > most:
            return None
        if layout.index_type:  # labels belong to their rows, unlike mere row numbers
            columns = [*columns, *adapter.columns(adapter.row_labels(table), 1)]
        read = [adapter.plain_values(adapter.as_series(column), 1) for column in columns]
    except failures():
        return None
    kinds = {type(cell) for _, cells in read for cell in cells}
    if not all(kind in SCALARS or (is_atom(kind) and library(kind) in PRINTABLE) for kind in kinds):
        return None
    heading = fingerprint([layout.names, [kind for kind, _ in read]], namespace)
    rows = list(map(ascii, zip(*(cells for _, cells in read), strict=True)))
    ordered, unordered = (zlib.crc32("".join([heading, *e]).encode()) for e in (rows, sorted(rows)))
    return f"{ordered:08x}", f"{unordered:08x}"


class _ByAttributes(Fingerprint):
    most_depth = 60

    def __init__(self, namespace: dict[str, Any], with_private: bool) -> None:
        super().__init__(namespace)
        self._with_private, self._visits = with_private, 0
        self.is_fitted = False  # it has met an attribute such as `coef_`

    def visit(self, value: Any, share: float) -> tuple[int, ...]:
        self._visits += 1
        if self._visits > MOST_VISITS or value is self._namespace:
            raise Unreadable("too many parts")
        if type(value) is dict and len(self.trail) > 1 and len(value) < 200:
            self._each(value, share)
            return ()
        if type(value) is FunctionType and "<locals>" in value.__qualname__:
            # A library's function counts by its name, which leaves out what it closes over.
            self.items([cell.cell_contents for cell in value.__closure__ or ()], share)
        return super().visit(value, share)

    def other(self, value: Any, share: float) -> None:
        kind = type(value)
        if kind in CALLABLE_PARTS:
            self.text(getattr(value, "__name__", ""))
            self.items(bound_parts(value), share)
        elif kind is MemberDescriptorType:  # a slot, in a class of the user's
            self.text(value.__name__)
        elif kind_of(value) in OUTSIDE or is_atom(kind) or hasattr(kind, "__del__"):
            raise Unreadable(kind.__name__)  # `__del__` releases something that we cannot see
        elif _is_written_in_python(kind):
            self.into(kind, share)
            held = attributes(value)
            if not self._with_private:
                held = {name: part for name, part in held.items() if _is_content(value, name, part)}
            self.is_fitted |= any(name.endswith("_") and name[0] != "_" for name in held)
            self._each(dict(sorted(held.items())), share)
        elif library(kind) == "sklearn" or is_generator(value) or is_seed(value):
            self._each(dict(enumerate(value.__reduce__()[1:])), share)
        else:
            raise Unreadable(kind.__name__)

    def _each(self, parts: Mapping[Any, object], share: float) -> None:
        """All of them, where a large container would be sampled."""
        for key, part in parts.items():
            if not (type(key) is str and TIMING.fullmatch(key)):
                self.into(key, share)
                self.into(part, max(share / len(parts), LEAST_SHARE))


def _is_content(owner: object, name: str, part: object) -> bool:
    """Whether an attribute is surely more than a cache, which mere reading would fill."""
    if name.startswith("_"):  # nearest neighbours and some ensembles keep their fit in private
        return kind_of(owner) == "estimator" and (is_data(part) or type(part) is list)
    return type(getattr(type(owner), name, None)) is not cached_property


def _is_written_in_python(kind: type) -> bool:
    """Whether its instances have no room for anything but their attributes."""
    pointers = len(slot_descriptors(kind)) if hasattr(kind, "__slots__") else 0
    pointers += sum(of_class(kind, name) > 0 for name in ("__dictoffset__", "__weakrefoffset__"))
    size = object.__basicsize__ + pointers * POINTER
    return bool(of_class(kind, "__basicsize__") == size and not of_class(kind, "__itemsize__"))
