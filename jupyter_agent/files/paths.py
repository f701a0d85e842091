"""Which paths a tool may read or write, and when it must ask."""

import os
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect, Grant
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line
from jupyter_agent.files import path_kinds
from jupyter_agent.files.authorship import LARGEST_KEPT as LARGEST_KEPT
from jupyter_agent.files.authorship import agent_made, content_mark

LONGEST = 4096
WRITES = frozenset({Effect.FILES})
PLAN = Path(".agent", "plan")
NOT_THE_AGENTS = "This replaces a file that the agent did not make, or that has changed since."


def spelled(ctx: ToolContext, path: str) -> Path:
    """The absolute path as it was written, with its links still in it."""
    if len(path) > LONGEST or "\0" in path:
        raise ToolError(f"{one_line(path, 60)!r} is not a valid path.")
    # Path.expanduser raises for names such as Excel's `~$book.xlsx`.
    return ctx.workspace / os.path.expanduser(path)  # noqa: PTH111


def resolve(ctx: ToolContext, path: str) -> Path:
    """The absolute path, with `~`, `..` and links resolved. It need not exist."""
    try:
        resolved = spelled(ctx, path).resolve()
        resolved.exists()  # a name that the file system cannot hold fails here, and not later
    except (OSError, RuntimeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ToolError(f"{one_line(path, 60)!r} cannot be reached: {reason}.") from None
    return resolved


def shown(ctx: ToolContext, path: Path) -> str:
    """Relative inside the workspace, and absolute outside it."""
    if not is_inside(ctx, path):
        return str(path)
    return "/".join(path.parts[len(ctx.workspace.parts) :]) or "."


def is_inside(ctx: ToolContext, path: Path) -> bool:
    return path.is_relative_to(ctx.workspace)


class OwnFolders:
    """Where this user's settings, keys and signing secret are."""

    def __init__(self, ctx: ToolContext) -> None:
        self._closed = tuple(map(_as_prefix, (ctx.config_folder, ctx.data_folder)))
        self._skills = _as_prefix(ctx.config_folder / "skills")

    def __contains__(self, path: Path | str) -> bool:
        text = f"{path}{os.sep}".casefold()
        return text.startswith(self._closed) and not text.startswith(self._skills)


def _as_prefix(folder: Path) -> str:
    return f"{folder.resolve()}{os.sep}".casefold()


def is_secret(ctx: ToolContext, path: Path) -> bool:
    """Whether no tool may read this absolute path. Links are not followed."""
    return path_kinds.holds_secrets(str(path)) or path in ctx.state(OwnFolders)


def names_secret(ctx: ToolContext, path: str) -> bool:
    """Whether the path is a secret as it is spelled, or by where it leads."""
    as_spelled = Path(os.path.normpath(spelled(ctx, path)))
    return is_secret(ctx, as_spelled) or is_secret(ctx, resolve(ctx, path))


def is_data(ctx: ToolContext, path: Path) -> bool:
    """Whether a resolved path is in the workspace's `data/`, which may be a link."""
    real = os.path.realpath(ctx.workspace / "data")
    if not is_inside(ctx, path):
        return path.is_relative_to(real)
    named = path.relative_to(ctx.workspace).as_posix().partition("/")[0].casefold() == "data"
    # The link may lead to a disk that holds the workspace too.
    return named or (path.is_relative_to(real) and not ctx.workspace.is_relative_to(real))


def is_readable(ctx: ToolContext, path: str) -> bool:
    """Whether a script may read this file with no card. Scripts start from the kernel's folder."""
    if any(mark in path for mark in ("://", "::", "*", "?", "[", "{")):
        return False
    try:
        whole = str(Path.cwd() / os.path.expanduser(path))  # noqa: PTH111
        target = resolve(ctx, whole)
        plain = target.is_file() or not target.exists()  # a folder may hold secrets, a pipe hangs
        return plain and is_inside(ctx, target) and not names_secret(ctx, whole)
    except (ToolError, OSError):
        return False


def _folder_grant(use: str, folder: Path, label: str) -> Grant:
    wider = tuple(f"{use}:{above}" for above in folder.parents)
    covers = f"{'Reading' if use == 'read' else 'Writing'} files in {folder} and its subfolders"
    return Grant(f"{use}:{folder}", label, covered_by=wider, covers=covers)


def assess_read(ctx: ToolContext, path: str) -> Assessment:
    target = resolve(ctx, path)
    if names_secret(ctx, path):
        return Assessment(refusal=f"{path} may hold keys or credentials, so no tool reads it.")
    if is_inside(ctx, target):
        return Assessment()
    folder = target if target.is_dir() else target.parent
    return Assessment(
        ask=Ask.ALWAYS,
        grant=_folder_grant("read", folder, "Allow reading this folder"),
        title=f"Read files in {folder} and its subfolders?",
        body=str(target),
        notes=("This folder is outside the workspace.",),
    )


def write_refusal(ctx: ToolContext, path: str) -> str:
    """Why nothing may write or delete this path; empty if something may."""
    target, as_spelled = resolve(ctx, path), Path(os.path.normpath(spelled(ctx, path)))
    if names_secret(ctx, path):
        return f"{path} may hold keys or credentials, so no tool changes it."
    if is_data(ctx, target) or is_data(ctx, as_spelled):
        return "data/ is never written. Use another folder, such as output/."
    if ".ipynb" in (target.suffix.casefold(), as_spelled.suffix.casefold()):
        return "Notebook files are never written. Use the cell tools."
    return ""


def assess_write(
    ctx: ToolContext,
    path: str,
    *,
    title: str = "",
    body: str = "",
    language: str = "text",
    edit: bool = False,
) -> Assessment:
    """An `edit` changes part of a file. Any other write replaces all of it."""
    if refusal := write_refusal(ctx, path):
        return Assessment(WRITES, refusal=refusal)
    target = resolve(ctx, path)
    ask, grant, notes = Ask.NO, None, []
    drafts_plan = target.is_relative_to(ctx.workspace / PLAN)
    if not drafts_plan and (concern := _concern(ctx, path, target)):
        ask = Ask.YES
        notes.append(concern)
    if ctx.person.present and not (edit or drafts_plan) and _is_the_users(ctx, target):
        ask = Ask.YES
        notes.append(NOT_THE_AGENTS)
    if not is_inside(ctx, target):
        # A folder grant covers ordinary files only: it must not open the way to ~/.bashrc.
        if ask is Ask.NO:
            grant = _folder_grant("write", target.parent, "Allow this folder and its subfolders")
        ask = Ask.ALWAYS
        notes.append(f"{target.parent} is outside the workspace.")
    if target.is_file() and target.stat().st_size > LARGEST_KEPT:
        ask = Ask.YES if ask is Ask.NO and not drafts_plan else ask
        notes.append("The existing file is too large for /undo to bring back.")
    title = title or f"Write {shown(ctx, target)}?"
    return Assessment(WRITES, ask, "", grant, title, body, language, tuple(notes), drafts_plan)


def _is_the_users(ctx: ToolContext, path: Path) -> bool:
    try:
        has_content = path.is_file() and path.stat().st_size > 0
        return has_content and not agent_made(ctx, path, content_mark(path))
    except OSError:
        return True


def _concern(ctx: ToolContext, path: str, target: Path) -> str:
    # AGENTS.md may be a link to docs/guide.md, so that file steers the agent too.
    steering = {os.path.realpath(ctx.workspace / name) for name in path_kinds.INSTRUCTIONS}
    if str(target) in steering:
        return path_kinds.STEERS
    as_spelled = Path(os.path.normpath(spelled(ctx, path)))
    return path_kinds.concern(shown(ctx, target)) or path_kinds.concern(shown(ctx, as_spelled))
