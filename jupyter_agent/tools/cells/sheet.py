"""A notebook's cells at one moment, and how each is written out for the model."""

import re
from collections import Counter
from collections.abc import Sequence

from jupyter_agent.core.errors import BadArgument
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.notebook import Cell, with_magic
from jupyter_agent.core.secrets import MASK, is_secret_name
from jupyter_agent.core.text import counted, head_and_tail, one_line

SHORT_ID = 8  # characters; JupyterLab's ids have 36
KEPT_ANSWER = "[An earlier answer of yours.]"  # its text is output, which share=schema withholds
PROMPT = lazy_regex(r"^[ \t]*%%?agent\b|\bjupyter_agent\.ask\(", re.MULTILINE)
PROMPT_LINE = lazy_regex(r"^[ \t]*%agent\b.*|\A\s*%%agent\b[\s\S]*", re.MULTILINE)
ASSIGNED_TEXT = lazy_regex(
    r"""\b(\w{1,80})(['"]?\]?(?:: *str)? *[=:] *[rbf]?('{3}|"{3}|'|"))[^\n]{1,2000}?(?=\3)"""
)


def is_prompt(cell: Cell) -> bool:
    return cell.kind == "code" and bool(PROMPT.search(with_magic(cell.source)))


def _told_source(cell: Cell) -> str:
    """Less its secrets and its prompts: the conversation has those that the model should see."""
    source = PROMPT_LINE.sub("%agent …", cell.source) if is_prompt(cell) else cell.source
    return ASSIGNED_TEXT.sub(lambda m: m[1] + m[2] + MASK if is_secret_name(m[1]) else m[0], source)


def told_output(cell: Cell) -> str:
    last_word = re.search(r"(\w{1,80})\W*\Z", cell.source[-200:])
    shows_secret = last_word and is_secret_name(last_word[1])
    return "" if is_prompt(cell) or shows_secret else cell.output


class Sheet:
    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = list(cells)
        self.index = {cell.id: position for position, cell in enumerate(cells)}
        self._prefixes = Counter(cell.id[:SHORT_ID] for cell in cells)

    def short_id(self, cell: Cell) -> str:
        unique = len(cell.id) > 12 and self._prefixes[cell.id[:SHORT_ID]] == 1
        return cell.id[:SHORT_ID] if unique else cell.id

    def name(self, cell: Cell) -> str:
        return f"cell {self.index[cell.id] + 1}"

    def find(self, name: str) -> Cell:
        """By id or its beginning, and never by a number, which any insertion would shift."""
        if name in self.index:
            return self.cells[self.index[name]]
        matches = [cell for cell in self.cells if cell.id.startswith(name)]
        if len(matches) != 1 or len(name) < SHORT_ID:
            raise BadArgument(
                f"No cell has the id {one_line(name, 40)!r}. read_cells lists the ids."
            )
        return matches[0]

    def line(self, cell: Cell) -> str:
        source = KEPT_ANSWER if cell.is_answer else _told_source(cell)
        return f"{self._heading(cell)} {one_line(source, 70)}".rstrip()

    def whole(self, cell: Cell, outputs: bool, room: int | None = None) -> str:
        source, output = _told_source(cell), told_output(cell) if outputs else ""
        source = KEPT_ANSWER if cell.is_answer and not outputs else source
        if room is not None:
            output = head_and_tail(output, max(room // 3, room - len(source)))
            source = head_and_tail(source, room - min(len(output), room // 3))
        parts = [self._heading(cell), source, output and f"Output:\n{output}"]
        return "\n".join(filter(None, parts))

    def _heading(self, cell: Cell) -> str:
        charts = f", {counted(cell.charts, 'chart')}" if cell.charts else ""
        return f"[{self.name(cell)}, {cell.kind}, id {self.short_id(cell)}{charts}]"
