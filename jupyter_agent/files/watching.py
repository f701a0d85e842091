"""Seeing which workspace files change while a script runs, and copying those that it names.

Files are compared by size and time. Notebooks, and hidden and generated folders, are left out.
"""

import os
import re
import time
from collections import deque
from collections.abc import Iterable, Set
from contextlib import suppress
from fnmatch import translate
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jupyter_agent.context import ToolContext
from jupyter_agent.core.loading import frozen
from jupyter_agent.files import paths
from jupyter_agent.files.walk import COARSEST_CLOCK, GENERATED
from jupyter_agent.files.writing import FileChange, LatestChanges

MOST_WATCHED = 10_000  # entries of the workspace
MOST_COPIED = 128_000_000  # bytes for one script
MOST_COPIES = 100
DATABASES = (b"SQLite format 3", b"DUCK")  # a copy put back beneath a connection would corrupt it


class Stamp(NamedTuple):
    size: int
    changed_ns: int
    inode: int


@frozen
class SeenFile:
    name: str
    verb: str  # created, changed or deleted
    undoable: bool


def stamp(path: Path | str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ino)


def located(name: str) -> Path:
    """Where a script finds this name."""
    return Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111 (it never raises)


def why_not_copied(ctx: ToolContext, path: Path) -> str:
    """Empty if an existing file can be copied, and safely put back."""
    try:
        if not path.is_file() or paths.is_secret(ctx, path):
            return "it is not an ordinary file"
        if path.stat().st_size > paths.LARGEST_KEPT:
            return f"it is over {paths.LARGEST_KEPT // 10**6} MB"
        if str(path) in _open_files():  # first: closing a database's file would drop its locks
            return "the kernel has it open"
        with path.open("rb") as file:
            start = file.read(16)
    except OSError:
        return "it cannot be read"
    return "it is a database" if any(mark in start for mark in DATABASES) else ""


def _open_files() -> set[str]:
    import psutil

    try:
        return {file.path for file in psutil.Process().open_files()}
    except psutil.Error:
        return set()


def _scan(root: Path) -> tuple[dict[str, Stamp | None], bool]:
    """Each file's stamp, and whether that is all of them. `Walk` would take ten times as long."""
    found, folders, left, complete = (
        dict[str, Stamp | None](),
        deque([str(root)]),
        MOST_WATCHED,
        True,
    )
    while folders and left > 0:
        share = max(left // 2, 1)  # one huge folder must not hide those beside it
        with suppress(OSError), os.scandir(folders.popleft()) as listing:
            entries = list(islice(listing, share + 1))
            complete &= len(entries) <= share
            left -= len(entries)
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    if not entry.name.endswith(".ipynb"):  # the page saves them when it likes
                        found[entry.path] = stamp(entry.path)
                elif not (entry.name.startswith(".") or entry.name in GENERATED):
                    folders.append(entry.path)
    return found, complete and not folders


class WatchedFiles:
    """Made before a script runs. Call `record` after it."""

    def __init__(
        self, ctx: ToolContext, written: Iterable[str], named: Set[str], patterns: Set[str]
    ) -> None:
        """`written` are known to be written, and `named` may be. `patterns` match file names."""
        self._ctx, self._began = ctx, time.time_ns()
        self._before, self.complete = _scan(ctx.workspace)
        self._by_tools = dict(ctx.state(LatestChanges))
        self._copies: dict[str, FileChange] = {}
        targets = [located(name) for name in written if "\0" not in name]
        self._names = {name.replace("\\", "/").rpartition("/")[2] for name in named}
        self._matches = re.compile("|".join(map(translate, patterns)) or "(?!)").match
        mentioned = [located(path) for path in self._before if self._is_mentioned(path)]
        room = MOST_COPIED
        for path in list(dict.fromkeys([*targets, *mentioned]))[:MOST_COPIES]:
            found = self._before[str(path)] = stamp(path)
            if found is None or (found.size <= room and not why_not_copied(ctx, path)):
                with suppress(OSError):
                    self._copies[str(path)] = FileChange(ctx, path)
                    room -= found.size if found else 0

    def record(self, failed: bool) -> list[SeenFile]:
        """What has changed. Whatever was copied first goes into the journal.

        The new files of a script that `failed` stay: one may be the checkpoint of a long run.
        """
        after, complete = _scan(self._ctx.workspace)
        after |= {path: stamp(path) for path in self._before.keys() - after.keys()}
        by_tools = {  # which the script called, and which have their own way back
            str(change.path)
            for key, change in self._ctx.state(LatestChanges).items()
            if self._by_tools.get(key) is not change
        }
        self.complete &= complete
        seen = []
        for path, now in after.items():
            then = self._before.get(path)
            unwatched = path not in self._before and not self.complete and self._is_old(now)
            if now == then or path in by_tools or unwatched:
                continue
            stays = (failed and then is None) or self._was_moved_here(then, now)
            is_new = then is None and (self.complete or path in self._before)
            if is_new and path not in self._copies:
                self._note_new(path)
            undoable = path in self._copies and not stays
            try:
                if undoable and not self._copies[path].record():
                    continue
            except OSError:
                undoable = False
            verb = "deleted" if now is None else "created" if is_new else "changed"
            seen.append(SeenFile(paths.shown(self._ctx, Path(path)), verb, undoable))
        return seen

    def _is_mentioned(self, path: str) -> bool:
        name = path.rpartition(os.sep)[2]
        return name in self._names or bool(self._matches(name))

    def _note_new(self, path: str) -> None:
        """Its folder may have been computed, as in `OUT / "a.csv"`. Its name is enough."""
        is_wanted = len(self._copies) < MOST_COPIES and self._is_mentioned(path)
        if is_wanted and not why_not_copied(self._ctx, Path(path)):
            self._copies[path] = FileChange(self._ctx, Path(path), is_new=True)

    def _is_old(self, now: Stamp | None) -> bool:
        return now is None or now.changed_ns < self._began - COARSEST_CLOCK * 10**9

    def _was_moved_here(self, then: Stamp | None, now: Stamp | None) -> bool:
        """From a place that we cannot restore, so that this may be its only copy."""
        if now is None or (then and then.inode == now.inode):
            return False
        sources = [path for path, old in self._before.items() if old == now]
        return not any(map(self._copies.__contains__, sources)) if sources else self._is_old(now)
