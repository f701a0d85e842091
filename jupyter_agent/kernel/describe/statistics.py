"""Nulls, ranges and common values of one column, for a profile."""

import sys
from collections import Counter
from typing import Any

from jupyter_agent.kernel.describe.literals import MISSING, literal, scalar
from jupyter_agent.kernel.objects.adapters.contract import Adapter, Column

COMMON = 5
ALL_LISTED = 12  # distinct values, up to which every one is named
LEFT_OUT = ", left out of what follows"
PLAIN = (str, int, float, bool)


def _nulls(count: int, length: int) -> str:
    return f"{count:,} null ({count / length:.1%})" if count else "no nulls"


def _common(counts: list[tuple[object, int]], distinct: int) -> str:
    if counts[0][1] == 1 and distinct > ALL_LISTED:
        return "e.g. " + ", ".join(literal(value) for value, _ in counts[:3])
    shown = counts if distinct <= ALL_LISTED else counts[:COMMON]
    title = "values" if distinct <= ALL_LISTED else "most common"
    return f"{title} " + ", ".join(f"{literal(value)} ({count:,})" for value, count in shown)


def of_objects(values: list[object], with_values: bool) -> str:
    """Python objects of any types. Only those of plain types are hashed or compared."""
    types = Counter(map(type, values))
    plain = Counter(v for v in values if type(v) in PLAIN and v == v)
    others = [v for v in values if type(v) not in PLAIN or v != v]
    examples = {type(value): value for value in others}
    missing = {cls: 0 for cls, value in examples.items() if scalar(value) in MISSING}
    for value in others:
        if type(value) in missing and scalar(value) in MISSING:
            missing[type(value)] += 1
    types -= Counter(missing)
    parts = [_nulls(sum(missing.values()), len(values))]
    if types:
        parts.append("holds " + ", ".join(f"{c.__name__} ({n:,})" for c, n in types.most_common(5)))
    if plain:
        parts.append(f"{len(plain):,} distinct")
    if plain and with_values:
        if types.keys() <= {int, float}:
            numbers: Any = plain
            parts.append(f"min {literal(min(numbers))}, max {literal(max(numbers))}")
        parts.append(_common(plain.most_common(ALL_LISTED), len(plain)))
    elif with_values and (shown := [v for cls, v in examples.items() if cls in types]):
        parts.append(f"e.g. {literal(shown[0])}")
    return "; ".join(parts)


def of_column(adapter: Adapter, native: Column, with_values: bool) -> str:
    import narwhals as nw

    if adapter.holds_objects(native):
        return of_objects(adapter.values(native), with_values)
    column = nw.from_native(adapter.as_series(native), series_only=True).alias("value")
    dtype, present = column.dtype, column.drop_nulls()
    parts = [_nulls(len(column) - len(present), len(column))]
    if dtype.is_float():
        finite = present.filter(present.is_finite())
        if len(finite) < len(present):
            parts.append(
                f"{len(present) - len(finite):,} infinite or NaN{LEFT_OUT * bool(len(finite))}"
            )
        present = finite
    if not len(present) or dtype.is_nested() or dtype in (nw.Object, nw.Unknown):
        return "; ".join(parts)
    counts = present.value_counts(name="count").filter(nw.col("count") > 0)
    parts.append(f"{len(counts):,} distinct")
    if not with_values:
        return "; ".join(parts)
    ordered = dtype.is_numeric() or dtype.is_temporal()
    if ordered:
        if dtype == nw.Duration:  # pyarrow sorts these, but has no min or max for them
            ascending = counts["value"].sort()
            figures = {"min": ascending.item(0), "max": ascending.item(-1)}
        else:
            figures = {"min": present.min(), "max": present.max()}
        if dtype.is_integer() or dtype.is_float():
            figures |= {"mean": present.mean(), "median": present.quantile(0.5, "linear")}
        parts.append(", ".join(f"{name} {literal(value)}" for name, value in figures.items()))
    top = counts.top_k(ALL_LISTED, by="count").sort("count", descending=True).rows()
    if not ordered or top[0][1] > 1:
        parts.append(_common([(value, count) for value, count in top], len(counts)))
    return "; ".join(parts)


def of_array(array: Any, most: int) -> tuple[str, int]:
    """A numpy array's figures, and the number of elements that they come from."""
    numpy = sys.modules["numpy"]
    if array.size > most:
        places = numpy.random.default_rng(0).integers(array.size, size=most)
        array = array[numpy.unravel_index(numpy.sort(places), array.shape)]
    masked = type(array).__name__ == "MaskedArray"
    values = array.compressed() if masked else numpy.asarray(array).ravel()
    parts = [f"{array.size - values.size:,} masked"] if masked else []
    if values.dtype.kind not in "iuf":
        items = list(values) if values.dtype.kind in "mM" else values.tolist()
        return "; ".join([*parts, of_objects(items, True)]), array.size
    finite = values[numpy.isfinite(values)]
    left_out = LEFT_OUT * (0 < finite.size < values.size)
    parts.append(f"{values.size - finite.size:,} infinite or NaN{left_out}")
    if finite.size:
        distinct, counts = numpy.unique(finite, return_counts=True)
        figures = {"min": distinct[0], "max": distinct[-1], "mean": finite.mean(dtype="float64")}
        parts.append(f"{distinct.size:,} distinct")
        parts.append(", ".join(f"{name} {literal(value)}" for name, value in figures.items()))
        if counts.max() > 1:
            top = numpy.argsort(-counts, kind="stable")[:ALL_LISTED]
            parts.append(_common([(distinct[i], int(counts[i])) for i in top], distinct.size))
    return "; ".join(parts), array.size
