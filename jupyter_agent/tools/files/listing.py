"""Finding files by folder and by name."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePath

from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.tools import paths
from jupyter_agent.tools.context import ToolContext
from jupyter_agent.tools.files.text import readable
from jupyter_agent.tools.files.walk import Walk

MOST_LISTED = 200
LARGEST_COUNTED = 1_000_000  # bytes; a larger file is listed by its size
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar", ".whl")


@tool(
    mutates=False,
    headline="Listing {path}",
    kind=Kind.READ,
    effects=paths.assess_read,
    core=True,
    keeps_schema=True,
)
def list_files(ctx: ToolContext, path: str = ".") -> Result:
    """List a folder's files, with line counts."""
    return listing(ctx, path)


def listing(ctx: ToolContext, path: str) -> Result:
    root = paths.resolve(ctx, path)
    if not root.exists():
        raise ToolError(f"{path} does not exist. List the folder above it.")
    walk, files = Walk(ctx, root), [root] if root.is_file() else []
    for file in walk:
        if file.name.lower().endswith(ARCHIVES):
            walk.skipped += 1
        else:
            files.append(file)
    lines = [f"{paths.shown(ctx, f)} ({_extent(walk, f)})" for f in files[:MOST_LISTED]]
    lines += [f"{paths.shown(ctx, folder)}/" for folder in walk.unopened[:20]]
    lines = sorted(lines) or ["No files."]
    lines += _remainder(ctx, files[MOST_LISTED:], walk)
    if walk.skipped:
        lines.append(
            f"[Left out: {walk.skipped} build folders, environments, archives or secrets.]"
        )
    return _names(lines, len(files))


def _extent(walk: Walk, path: Path) -> str:
    try:
        if not walk.may_open(path):
            return "a link"
        size = path.stat().st_size
        if size > LARGEST_COUNTED or b"\0" in (data := path.read_bytes()):
            return counted(size, "byte")
    except OSError:
        return "unreadable"
    return counted(len(data.splitlines()), "line")


def _remainder(ctx: ToolContext, files: Sequence[Path], walk: Walk) -> list[str]:
    lines = [] if walk.complete else ["[The folder is too large to go through whole.]"]
    if files:
        folders = islice(dict.fromkeys(file.parent for file in files), 12)
        where = ", ".join(f"{paths.shown(ctx, folder)}/" for folder in folders)
        lines.append(f"[{len(files):,} more, in {where}. Name a folder or a narrower pattern.]")
    return lines


def _names(lines: Sequence[str], number: int) -> Result:
    text = readable("\n".join(lines))
    return Result(text, counted(number, "file"), schema_text=text)


def split_pattern(pattern: str) -> tuple[str, tuple[str, ...]]:
    """The folder that a pattern starts from, and the parts to match beneath it."""
    parts = PurePath(pattern).parts
    fixed = next((i for i, part in enumerate(parts) if re.search(r"[*?\[]", part)), len(parts) - 1)
    return str(PurePath(*parts[:fixed])), parts[fixed:]


def matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """`**` stands for any number of folders."""
    reached = {0}
    for wanted in pattern:
        if wanted == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(parts) and fnmatchcase(parts[i], wanted)}
        if not reached:
            return False
    return len(parts) in reached


def _assess_glob(ctx: ToolContext, pattern: str) -> Assessment:
    return paths.assess_read(ctx, split_pattern(pattern)[0])


@tool(
    mutates=False,
    headline="Finding {pattern}",
    kind=Kind.READ,
    effects=_assess_glob,
    keeps_schema=True,
)
def glob(ctx: ToolContext, pattern: str) -> Result:
    """Find files by name, as in **/*.py."""
    folder, wanted = split_pattern(pattern)
    walk = Walk(ctx, paths.resolve(ctx, folder))
    depth = len(walk.root.parts)
    found = [file for file in walk if matches(file.parts[depth:], wanted)]
    lines = sorted(paths.shown(ctx, file) for file in found[:MOST_LISTED])
    nothing = "No file matches." + ("" if "**" in wanted else " Use **/ to look in subfolders.")
    return _names((lines or [nothing]) + _remainder(ctx, found[MOST_LISTED:], walk), len(found))
