"""A live data frame as plain rows, whichever library it belongs to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.kernel.objects.kinds import OWNERS, kind_of


@frozen
class Frame:
    name: str
    columns: Sequence[str]
    length: int
    rows: Iterable[Sequence[Any]]  # None for a missing value; can be read once


def frame_named(namespace: Mapping[str, Any], name: str) -> Frame:
    if name not in namespace:
        raise ToolError(f"There is no variable {name!r}. Assign the frame to a name first.")
    value = namespace[name]
    if (owner := OWNERS.get(kind_of(value))) and (labelled := owner.labelled_rows(value, name)):
        return Frame(name, labelled[0], len(value), labelled[1])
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
