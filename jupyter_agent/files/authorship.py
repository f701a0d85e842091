"""Telling the agent's files from the user's, and keeping a copy of theirs when nobody was asked."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.atomic import write_whole

LARGEST_KEPT = 32_000_000  # bytes of a replaced file that /undo holds on to
KEPT_DAYS = 30


def content_mark(path: Path) -> str | None:
    """Equal for equal content, and None if nothing is there."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return "folder" if path.exists() else None
    if (status := path.stat()).st_size > LARGEST_KEPT:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _name(path: Path, mark: str | None) -> str:
    return hashlib.sha256(os.fsencode(f"{path}\0{mark}")).hexdigest()[:24]


def agent_made(ctx: ToolContext, path: Path, mark: str | None) -> bool:
    """Whether the agent made the file, in any kernel, and nobody else has changed it since."""
    return os.path.exists(ctx.data_folder / "made" / _name(path, mark))  # noqa: PTH110


def may_name_values(ctx: ToolContext, path: Path) -> bool:
    """Whether the agent wrote it, by a script or a tool, so that its header may be made of data."""
    return ctx.kernel.labels.agent_wrote(path) or agent_made(ctx, path, content_mark(path))


def note_made(ctx: ToolContext, path: Path, mark: str | None) -> None:
    with suppress(OSError):  # then it counts as the user's, which only costs a card
        (folder := ctx.data_folder / "made").mkdir(parents=True, exist_ok=True)
        (folder / _name(path, mark)).touch()


def keep_copy(ctx: ToolContext, path: Path, mark: str | None, data: bytes) -> Path:
    """On disk, since an unattended kernel ends and takes its undo with it."""
    folder = ctx.data_folder / "replaced"
    copy = folder / _name(path, mark) / path.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    write_whole(copy, data, private=True)
    for old in folder.glob("*/*"):
        with suppress(OSError):  # another kernel may be clearing it too
            if old.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                old.unlink()
                old.parent.rmdir()
    return copy
