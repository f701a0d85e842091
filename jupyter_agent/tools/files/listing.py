"""Finding files by folder and by name."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePath

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.text import listed
from jupyter_agent.files.walk import Walk

Show = Callable[[Path], str]
MOST_LISTED = 200
LARGEST_COUNTED = 1_000_000  # bytes; a larger file is listed by its size
WILD = r"[*?\[]|\{[^{}]*,"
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
    extents = {file: _extent(walk, file) for file in files[:MOST_LISTED]}
    skipped = f"[Left out: {walk.skipped} build folders, environments, archives or secrets.]"

    def write(show: Show) -> list[str]:
        lines = [f"{show(file)} ({extent})" for file, extent in extents.items()]
        lines += [f"{show(folder)}/" for folder in walk.unopened[:20]]
        rest = _remainder(show, files[MOST_LISTED:], walk) + [skipped] * bool(walk.skipped)
        return (sorted(lines) or ["No files."]) + rest

    return _names(ctx, write, len(files))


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


def _remainder(show: Show, files: Sequence[Path], walk: Walk) -> list[str]:
    lines = [] if walk.complete else ["[The folder is too large to go through whole.]"]
    if files:
        folders = islice(dict.fromkeys(file.parent for file in files), 12)
        where = ", ".join(f"{show(folder)}/" for folder in folders)
        lines.append(f"[{len(files):,} more, in {where}. Name a folder or a narrower pattern.]")
    return lines


def _names(ctx: ToolContext, write: Callable[[Show], list[str]], number: int) -> Result:
    """Under share=schema the model's copy hides names that a script may have made from values."""

    def without_values(path: Path) -> str:
        return listed(ctx.kernel.labels.show_path(paths.shown(ctx, path), path))

    text = "\n".join(write(lambda path: listed(paths.shown(ctx, path))))
    schema = "\n".join(write(without_values)) if ctx.options.share == "schema" else None
    return Result(text, counted(number, "file"), schema_text=schema)


def split_pattern(pattern: str) -> tuple[str, tuple[str, ...]]:
    """The folder that a pattern starts from, and the parts to match beneath it."""
    parts = PurePath(pattern).parts
    fixed = next((i for i, part in enumerate(parts) if re.search(WILD, part)), len(parts) - 1)
    return str(PurePath(*parts[:fixed])), parts[fixed:]


def matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """`**` stands for any number of folders, and `{a,b}` for either."""
    reached = {0}
    for wanted in pattern:
        if wanted == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(parts) and _fits(parts[i], wanted)}
        if not reached:
            return False
    return len(parts) in reached


def _fits(name: str, wanted: str) -> bool:
    if not (braces := re.fullmatch(r"([^{]*)\{([^{}]*,[^{}]*)\}(.*)", wanted)):
        return fnmatchcase(name, wanted)
    return any(fnmatchcase(name, braces[1] + one + braces[3]) for one in braces[2].split(","))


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
    nothing = "No file matches." + ("" if "**" in wanted else " Use **/ to look in subfolders.")

    def write(show: Show) -> list[str]:
        lines = sorted(map(show, found[:MOST_LISTED])) or [nothing]
        return lines + _remainder(show, found[MOST_LISTED:], walk)

    return _names(ctx, write, len(found))
