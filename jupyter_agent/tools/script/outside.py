"""What a script that is not proved to stay in memory is seen to do outside its variables."""

import ast
import glob
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import one_line
from jupyter_agent.files.watching import SeenFile, WatchedFiles
from jupyter_agent.kernel.run.process_state import ProcessChange, ProcessState

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly import Verdict

MOST_NAMED = 8
LONGEST_TEXT = 4096
BETWEEN_NAMES = re.compile(r"""[\s'"<>|;(),=]+""")  # in a shell command or in SQL


@frozen
class SeenOutside:
    files: Sequence[SeenFile]
    process: Sequence[str]
    all_files_watched: bool
    left_open: Sequence[str] = ()  # the connections on which it began a transaction

    def receipts(self) -> list[str]:
        """For a script that succeeded."""
        lines = [
            f"{verb.title()} {listed(names)}."
            for verb in ("created", "changed", "deleted")
            if (names := [file.name for file in self.files if file.verb == verb])
        ]
        return (
            lines + [f"Changed {listed(self.process)}."] * bool(self.process) + self.uncommitted()
        )

    def uncommitted(self) -> list[str]:
        return [
            f"It left a transaction open on {name}, which locks the database. "
            f"{name}.commit() would save what it wrote, and {name}.rollback() discards it."
            for name in self.left_open
        ]

    def lasting(self) -> str:
        """The files that nothing can put back."""
        return listed([f"{file.name} ({file.verb})" for file in self.files if not file.undoable])


class Outside:
    """Made before the script runs."""

    def __init__(self, ctx: ToolContext, python: str, verdict: "Verdict") -> None:
        self._ctx, self._process = ctx, ProcessState(python)
        try:
            nodes = list(ast.walk(ast.parse(python)))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            nodes = []
        texts = {t for t in _texts(nodes, ctx.kernel.namespace) if len(t) < LONGEST_TEXT}
        named = texts.union(*map(BETWEEN_NAMES.split, texts))
        self._files = WatchedFiles(ctx, verdict.files_written, named, set(_patterns(nodes)))
        self._names = sorted({node.id for node in nodes if isinstance(node, ast.Name)})
        self._were_open = list(self._open_transactions().values())

    def _open_transactions(self) -> dict[str, object]:
        """Only SQLite's, where an open transaction means a write. Others open one to read."""
        found, sqlite = dict[str, object](), sys.modules.get("sqlite3")
        for name in self._names:
            value: Any = self._ctx.kernel.namespace.get(name)
            if sqlite and issubclass(type(value), sqlite.Connection):
                with suppress(sqlite.Error):  # it is closed
                    found |= {name: value} if value.in_transaction else {}
        return found

    def record(self, failed: bool) -> SeenOutside:
        """Whatever can be put back goes into the journal."""
        process = self._process.changes()
        recorded = self._ctx.journal.changes(self._ctx.turn.id)
        latest = {each.name: each for each in recorded if isinstance(each, ProcessChange)}
        for change in process:
            if change.name in latest:
                latest[change.name].next = change
            self._ctx.record(change)
        files = self._files.record(failed)
        left_open = [
            n for n, con in self._open_transactions().items() if con not in self._were_open
        ]
        return SeenOutside(files, [each.name for each in process], self._files.complete, left_open)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(one_line(name, 120) for name in names[:MOST_NAMED]) + more


def _texts(nodes: list[ast.AST], namespace: Mapping[str, object]) -> Iterator[str]:
    """Written out, or held by a variable that it reads. Any of them may be a path."""
    for node in nodes:
        value = namespace.get(node.id) if isinstance(node, ast.Name) else getattr(node, "value", 0)
        if issubclass(type(value), str | PurePath):
            yield str(value)


def _patterns(nodes: list[ast.AST]) -> Iterator[str]:
    """`f"out/{year}.csv"` may be any `*.csv`."""
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            pattern = "".join(
                glob.escape(str(part.value)) if isinstance(part, ast.Constant) else "*"
                for part in node.values
            )
            if re.search(r"\.\w+$", pattern):
                yield pattern.rpartition("/")[2]
