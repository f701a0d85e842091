"""Changing a file atomically, so that `/undo` can take it back and its readers hear of it."""

import stat
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.atomic import replacing, write_whole
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import FileChanged
from jupyter_agent.core.undo import Undone
from jupyter_agent.files.paths import LARGEST_KEPT, PLAN, shown


def write_file(ctx: ToolContext, path: Path, data: bytes) -> str:
    """Write to a resolved path. Returns a remark on the module that it reloaded, if any."""
    return _change(ctx, path, lambda: write_whole(path, data))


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


def _change(ctx: ToolContext, path: Path, act: Callable[[], None], deleting: bool = False) -> str:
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
            change.record()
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


def _content_mark(path: Path) -> str | None:
    """Equal for equal content, and None if nothing is there."""
    import hashlib

    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return "folder" if path.exists() else None
    if (status := path.stat()).st_size > LARGEST_KEPT:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _restorer(path: Path) -> Callable[[], None] | None:
    """What would make `path` again as it is now; None if it is too large to keep."""
    if path.is_symlink():
        target = path.readlink()
        return lambda: path.symlink_to(target)
    if path.is_dir():
        return path.mkdir
    if not path.exists():
        return lambda: _remove(path)
    if not path.is_file() or (status := path.stat()).st_size > LARGEST_KEPT:
        return None
    data = path.read_bytes()

    def restore() -> None:
        write_whole(path, data)
        path.chmod(stat.S_IMODE(status.st_mode))

    return restore


class LatestChanges(weakref.WeakValueDictionary[tuple[str, Path], "FileChange"]):
    """By turn and path, the newest change that the journal still holds."""

    def __init__(self, _ctx: ToolContext) -> None:
        super().__init__()


class FileChange:
    """One write or deletion, as `/undo` sees it. Made before the change, recorded after it."""

    def __init__(self, ctx: ToolContext, path: Path) -> None:
        self._ctx, self.path, self._name = ctx, path, shown(ctx, path)
        self._key = (ctx.turn.id, path)
        self._new_folders = [folder for folder in path.parents if not folder.exists()]
        self._restore = _restorer(path)
        self._before = self._after = _content_mark(path)
        self._previous = ctx.state(LatestChanges).get(self._key)
        self._found_by_next: tuple[str | None] | None = None

    def record(self) -> None:
        self._after = _content_mark(self.path)
        if self._after == self._before:
            self._remove_new_folders()
            return
        if self._previous:
            self._previous._found_by_next = (self._before,)
        self._ctx.state(LatestChanges)[self._key] = self
        self._ctx.record(self)

    def touched(self) -> tuple[str, ...]:
        # The turn's own later write to this file is not the user's doing.
        try:
            (found,) = self._found_by_next or (_content_mark(self.path),)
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
            if _content_mark(self.path) != self._after:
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
