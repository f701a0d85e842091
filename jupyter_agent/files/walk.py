"""Going through a folder, nearest files first, past everything that nobody wrote by hand."""

import os
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.files import paths

GENERATED = frozenset({
    "__pycache__", "__MACOSX", "node_modules", "site-packages", "build", "dist", "htmlcov",
    "_build", "venv",
})  # fmt: skip
SHOWN_HIDDEN = frozenset({".github", ".agent"})
MOST_ENTRIES = 50_000
COARSEST_CLOCK = 2  # seconds, on FAT


class Walk:
    """Yields files. It follows no link to a folder and leaves out secrets."""

    def __init__(self, ctx: ToolContext, root: Path, most: int = MOST_ENTRIES) -> None:
        self._ctx, self.root, self._most = ctx, root, most
        self.complete = True  # False once it has given up on a huge tree
        self.skipped = 0
        self.unopened: list[Path] = []  # empty and linked folders, and those it never reached
        self._opened: dict[Path, float | None] = {}  # when each folder had last changed
        self._began = time.time()

    def __iter__(self) -> Iterator[Path]:
        folders, left = deque([self.root]), self._most
        while folders and left > 0:
            folder = folders.popleft()
            # One folder of a million images must not hide the folders beside it.
            share = max(left // 2, 1)
            self._opened[folder] = _changed_at(folder)
            entries = _entries(folder, share + 1)
            self.complete &= len(entries) <= share
            left -= len(entries)
            if folder != self.root and (not entries or _is_environment(entries)):
                self.skipped += bool(entries)
                self.unopened += [] if entries else [folder]
                continue
            for entry in entries:
                path = folder / entry.name
                if paths.is_secret(self._ctx, path) or self._is_generated(entry, path):
                    self.skipped += 1
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(path)
                elif entry.is_file(follow_symlinks=False):
                    yield path
                elif os.path.isdir(path):  # noqa: PTH112  # these two never raise
                    self.unopened.append(path)
                elif os.path.isfile(path):  # noqa: PTH113
                    yield path
        self.complete &= not folders
        self.unopened += folders

    def still_holds(self) -> bool:
        """Whether no name has come or gone since. A folder that had only just changed may have
        changed again within the same tick of its clock."""
        return all(
            then is not None and then < self._began - COARSEST_CLOCK and then == _changed_at(folder)
            for folder, then in self._opened.items()
        )

    def may_open(self, path: Path) -> bool:
        """A link may lead to a secret, or out of the folders that were allowed."""
        if not path.is_symlink():
            return True
        target = path.resolve()
        allowed = paths.is_inside(self._ctx, target) or target.is_relative_to(self.root)
        return allowed and not paths.is_secret(self._ctx, target)

    def _is_generated(self, entry: os.DirEntry[str], path: Path) -> bool:
        name = entry.name
        if not entry.is_dir(follow_symlinks=False):
            return name.endswith((".pyc", ".DS_Store"))
        hidden = name.startswith(".") and name not in SHOWN_HIDDEN
        stored_results = name == "vars" and path.parent.name == ".agent"
        return hidden or stored_results or name in GENERATED or name.endswith(".egg-info")


def _changed_at(folder: Path) -> float | None:
    try:
        return folder.stat().st_mtime
    except OSError:
        return None


def _entries(folder: Path, most: int) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return sorted(islice(found, most), key=lambda entry: entry.name)
    except OSError:
        return []


def _is_environment(entries: list[os.DirEntry[str]]) -> bool:
    return any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries)
