"""The open notebook, as the tools and the context see it."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, Literal, Protocol

from jupyter_agent.core.loading import frozen

ANSWER_TAG = "agent-answer"
CellKind = Literal["code", "markdown", "raw"]
Output = Mapping[str, Any]  # as in the notebook format


def with_magic(source: str) -> str:
    """A cell of `/continue` alone means `%agent /continue`, since IPython could never run it.

    Other commands do need the magic: to IPython, `/help` and `/set x` are calls of functions.
    """
    line = source.strip()
    is_bare = line.partition(" ")[0] == "/continue" and "\n" not in line
    return f"%agent {line}" if is_bare else source


@frozen
class Cell:
    id: str
    kind: CellKind
    source: str
    output: str = ""  # as bounded plain text
    selected: bool = False
    is_answer: bool = False  # an answer that was kept as Markdown, and may quote the data
    charts: int = 0
    # Their data, where the cell came from a file. A page keeps it until `Notebook.charts` asks.
    saved_charts: tuple[Mapping[str, Any], ...] = field(default=(), compare=False, repr=False)


class Notebook(Protocol):
    """Changing methods raise ToolError where no front end can make the change."""

    @property
    def live(self) -> bool:
        """Whether the extension is there, so that cells are current and can be changed."""

    def cells(self) -> Sequence[Cell]:
        """From the page, else from the saved file, else from `In`."""

    def charts(self, cell_id: str) -> Sequence[Output]:
        """From the page, which adds a picture to an interactive chart where it can."""

    def insert(
        self, source: str, kind: CellKind, after: str | None, outputs: Sequence[Output] = ()
    ) -> str:
        """Returns the new cell's id."""

    def edit(self, cell_id: str, source: str, expected: str) -> None:
        """Refused if the cell's source is no longer `expected`."""

    def delete(self, cell_id: str, expected: str) -> None: ...

    def restore(self, cell_id: str, part: Literal["cell", "outputs"]) -> None:
        """Bring back what the last `delete` or `set_outputs` removed."""

    def set_outputs(self, cell_id: str, outputs: Sequence[Output]) -> None: ...
