"""Which files an export may replace: only those that an export wrote, and nobody has changed."""

import hashlib
from contextlib import suppress
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.atomic import write_whole


class ExportedFiles:
    def __init__(self, ctx: ToolContext) -> None:
        self._folder = ctx.data_folder / "exports"
        self._cells: dict[Path, str | None] = {}  # that wrote each, in this kernel

    def may_write(self, path: Path, cell: str | None) -> bool:
        """A cell that runs again replaces its file. Another cell's export is a new one."""
        if not path.exists():
            return True
        if path in self._cells and (cell is None or self._cells[path] != cell):
            return False
        with suppress(OSError):
            return self._note(path).read_bytes() == hashlib.sha256(path.read_bytes()).digest()
        return False

    def note(self, path: Path, cell: str | None, content: bytes) -> None:
        self._cells[path] = cell
        with suppress(OSError):  # then the next export only takes another name
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(self._note(path), hashlib.sha256(content).digest())

    def _note(self, path: Path) -> Path:
        return self._folder / hashlib.sha256(bytes(path.resolve())).hexdigest()[:24]
