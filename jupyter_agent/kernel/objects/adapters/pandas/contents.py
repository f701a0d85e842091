"""A pandas table's values together with its labels, for a fingerprint or a document."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from jupyter_agent.kernel.objects.adapters.contract import (
    MOST_COLUMNS,
    MOST_OBJECTS,
    Column,
    Digest,
)
from jupyter_agent.kernel.objects.adapters.numpy import is_array
from jupyter_agent.kernel.objects.adapters.numpy.arrays import digest_array
from jupyter_agent.kernel.objects.adapters.pandas.tables import (
    column_values,
    is_categorical,
    is_range,
    plain_values,
)


def digest_table(table: Any, digest: Digest, share: float) -> None:
    width = table.shape[1] if table.ndim == 2 else 1
    if table.ndim == 2:
        digest_index(table.columns, digest, share)
    else:
        digest.into(table.name, share)
    positions = range(0, width, digest.step(width, share * MOST_COLUMNS + 8))
    digest_index(table.index, digest, share / (len(positions) + 1))
    for position in positions:
        _digest_column(column_values(table, position), digest, share / len(positions))


def digest_index(index: Any, digest: Digest, share: float) -> None:
    digest.text(*map(str, index.names))
    if is_range(index):
        digest.text(range(index.start, index.stop, index.step))
    elif index.nlevels == 1:
        _digest_column(column_values(index, 0), digest, share)
    else:
        for level, codes in zip(index.levels, index.codes, strict=True):
            _digest_column(column_values(level, 0), digest, share / index.nlevels)
            digest_array(codes, digest, share / index.nlevels)


def _digest_column(values: Column, digest: Digest, share: float) -> None:
    if is_array(values):
        return digest_array(values, digest, share)
    digest.text(values.dtype.name)
    if is_categorical(values):
        digest_index(values.categories, digest, share)
        return digest_array(values.codes, digest, share)
    if hasattr(values, "asi8"):
        return digest_array(values.asi8, digest, share)
    step = digest.step(len(values), share * MOST_OBJECTS)
    return digest.items(plain_values(values, step)[1], share)


def labelled_rows(value: Any, name: str) -> tuple[list[str], Iterable[Sequence[object]]]:
    pandas = sys.modules["pandas"]
    is_series = isinstance(value, pandas.Series)
    frame = value.to_frame(value.name or name) if is_series else value
    index = frame.index
    columns = [
        " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        for label in frame.columns
    ]
    # Years and cluster numbers look like left-over row numbers, so only 0, 1, 2… is left out.
    if is_series or index.names != [None] or not index.equals(pandas.RangeIndex(len(index))):
        columns[:0] = ["index" if level is None else str(level) for level in index.names]
        # With plain labels, since pandas would fit the new ones to their type, as with NaT.
        frame = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(allow_duplicates=True)

    def plain(cell: Any) -> Any:
        if not pandas.api.types.is_scalar(cell):
            return cell
        return None if pandas.isna(cell) else cell.item() if hasattr(cell, "item") else cell

    rows = ([plain(cell) for cell in row] for row in frame.itertuples(index=False, name=None))
    return columns, rows
