"""Changing a file atomically, so that `/undo` can take it back and its readers hear of it."""

import stat
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.atomic import replacing, write_whole
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import FileChanged, Notice
from jupyter_agent.core.file_states import note_put_back
from jupyter_agent.core.undo import Undone
from jupyter_agent.files.authorship import (
    KEPT_DAYS,
    LARGEST_KEPT,
    agent_made,
    content_mark,
    keep_copy,
    note_made,
)
from jupyter_agent.files.paths import PLAN, shown


def write_file(ctx: ToolContext, path: Path, data: bytes, edit: bool = False) -> str:
    """Write to a resolved path. Returns a remark on the module that it reloaded, if any."""
    return _change(ctx, path, lambda: write_whole(path, data), edit=edit)


def adopt_file(ctx: ToolContext, temporary: Path, path: Path) -> str:
    """As `write_file`, for content that is already on disk. `temporary` is moved."""
    import shutil

    def adopt() -> None:
        with replacing(path) as beside:
            shutil.move(temporary, beside)

    return _change(ctx, path, adopt)


def remove_file(ctx: ToolContext, path: Path) -> None:
    """Delete a file, a link (and not what it points to) or an empty folder."""
    _change(ctx, path, lambda: _remove(path), deleting=True)


def _change(
    ctx: ToolContext,
    path: Path,
    act: Callable[[], None],
    deleting: bool = False,
    edit: bool = False,
) -> str:
    try:
        if not deleting and path.exists():
            if not path.is_file():
                raise ToolError(f"{shown(ctx, path)} is a folder or a device. Name a file.")
            if not path.stat().st_mode & stat.S_IWUSR:
                raise ToolError(f"{shown(ctx, path)} is read-only. Write to another file.")
        change = FileChange(ctx, path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            act()
        finally:  # a Stop just after the write must not lose the way back
            change.record(edit)
        if not (edit or deleting):  # all of its content is the agent's now
            note_made(ctx, path, content_mark(path))
    except OSError as error:
        raise ToolError(f"Could not change {shown(ctx, path)}: {error.strerror}.") from None
    return _announce(ctx, path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        path.rmdir()
    else:
        path.unlink()


def _announce(ctx: ToolContext, path: Path) -> str:
    ctx.emit(FileChanged(path))
    # A draft is written with no card, so it must not run.
    if path.suffix != ".py" or path.is_relative_to(ctx.workspace / PLAN):
        return ""
    from jupyter_agent.files.reloading import reload_imported

    return reload_imported(ctx, path)


def _restorer(path: Path, data: bytes | None) -> Callable[[], None] | None:
    """What would make `path` again as it is now; None if it is too large to keep."""
    if path.is_symlink():
        target = path.readlink()
        return lambda: path.symlink_to(target)
    if path.is_dir():
        return path.mkdir
    if not path.exists():
        return lambda: _remove(path)
    if data is None:
        return None
    status = path.stat()

    def restore() -> None:
        write_whole(path, data)
        path.chmod(stat.S_IMODE(status.st_mode))
        note_put_back(path.stat(), status)

    return restore


class LatestChanges(weakref.WeakValueDictionary[tuple[str, Path], "FileChange"]):
    """By turn and path, the newest change that the journal still holds."""

    def __init__(self, _ctx: ToolContext) -> None:
        super().__init__()


class FileChange:
    """One write or deletion, as `/undo` sees it. Made before the change, recorded after it."""

    def __init__(self, ctx: ToolContext, path: Path, is_new: bool = False) -> None:
        """`is_new`: the file has just appeared, and there was none before."""
        self._ctx, self.path, self._name = ctx, path, shown(ctx, path)
        self._key = (ctx.turn.id, path)
        self._new_folders = [folder for folder in path.parents if not folder.exists()]
        plain = not is_new and path.is_file() and not path.is_symlink()
        self._data = path.read_bytes() if plain and path.stat().st_size <= LARGEST_KEPT else None
        self._restore = (lambda: _remove(path)) if is_new else _restorer(path, self._data)
        self._before = self._after = None if is_new else content_mark(path)
        self._previous = ctx.state(LatestChanges).get(self._key)
        self._found_by_next: tuple[str | None] | None = None

    def record(self, edit: bool = False) -> bool:
        """Whether anything changed. An `edit` keeps most of the file, and so needs no copy."""
        self._after = content_mark(self.path)
        if self._after == self._before:
            self._remove_new_folders()
            return False
        if self._previous:
            self._previous._found_by_next = (self._before,)
        self._ctx.state(LatestChanges)[self._key] = self
        self._ctx.record(self)
        if self._before is None or agent_made(self._ctx, self.path, self._before):
            note_made(self._ctx, self.path, self._after)
        elif self._data and not (edit or self._ctx.person.present):
            self._keep_on_disk(self._before, self._data)
        return True

    def keeper(self) -> Callable[[], None] | None:
        """For later: saves a copy of what was written, if that is undone and not written anew."""
        try:
            if content_mark(self.path) != self._after or self.path.stat().st_size > LARGEST_KEPT:
                return None
            data = self.path.read_bytes()
        except OSError:
            return None

        def keep() -> None:
            is_rewritten = (self._ctx.turn.id, self.path) in self._ctx.state(LatestChanges)
            if not is_rewritten and (not self.path.is_file() or self.path.read_bytes() != data):
                self._keep_on_disk(self._after, data)

        return keep

    def _keep_on_disk(self, mark: str | None, data: bytes) -> None:
        try:
            copy = keep_copy(self._ctx, self.path, mark, data)
            text = f"The earlier {self._name} is kept for {KEPT_DAYS} days as {copy}."
        except OSError as error:
            text = f"No copy of the earlier {self._name} could be saved: {error.strerror}."
        self._ctx.emit(Notice(text))

    def touched(self) -> tuple[str, ...]:
        # The turn's own later write to this file is not the user's doing.
        try:
            (found,) = self._found_by_next or (content_mark(self.path),)
        except OSError:
            return (self._name,)
        return () if found == self._after else (self._name,)

    def undo(self) -> Undone:
        if self._previous:
            self._previous._found_by_next = None
            self._ctx.state(LatestChanges)[self._key] = self._previous
        if self._restore is None:
            return Undone(left=(f"{self._name} (it was too large to keep)",))
        try:
            if content_mark(self.path) != self._after:
                return Undone(left=(f"{self._name} (changed since)",))
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._restore()
        except OSError as error:
            return Undone(left=(f"{self._name} ({error.strerror})",))
        _announce(self._ctx, self.path)  # first, since it clears away a module's bytecode
        self._remove_new_folders()
        return Undone(restored=(self._name,))

    def _remove_new_folders(self) -> None:
        with suppress(OSError):  # one that holds something else now stays
            for folder in self._new_folders:
                folder.rmdir()
