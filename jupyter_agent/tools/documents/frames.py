"""A live data frame as plain rows, whichever library it belongs to."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen


@frozen
class Frame:
    name: str
    columns: Sequence[str]
    length: int
    rows: Iterable[Sequence[Any]]  # None for a missing value; can be read once


def frame_named(namespace: Mapping[str, Any], name: str) -> Frame:
    if name not in namespace:
        raise ToolError(f"There is no variable {name!r}. Assign the frame to a name first.")
    value, pandas = namespace[name], sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        return _from_pandas(name, value, pandas)
    import narwhals

    frame = narwhals.from_native(value, pass_through=True, allow_series=True)
    if isinstance(frame, narwhals.Series):
        frame = frame.to_frame()
    if not isinstance(frame, narwhals.DataFrame):
        raise ToolError(
            f"{name} is a {type(value).__name__}, not a frame in memory. "
            "Convert or collect it in a script first."
        )
    rows = ([None if cell != cell else cell for cell in row] for row in frame.iter_rows())
    return Frame(name, frame.columns, len(frame), rows)


def _from_pandas(name: str, value: Any, pandas: Any) -> Frame:
    frame = value.to_frame(value.name or name) if isinstance(value, pandas.Series) else value
    index = frame.index
    # The labels of a groupby or a describe are data; left-over row numbers are not.
    if any(level is not None for level in index.names) or index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    columns = [
        " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        for label in frame.columns
    ]

    def plain(cell: Any) -> Any:
        if not pandas.api.types.is_scalar(cell):
            return cell
        return None if pandas.isna(cell) else cell.item() if hasattr(cell, "item") else cell

    rows = ([plain(cell) for cell in row] for row in frame.itertuples(index=False, name=None))
    return Frame(name, columns, len(frame), rows)
