"""Which files of a folder or a glob share a layout: the same tables, with the same columns."""

import re
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.authorship import may_name_values
from jupyter_agent.files.text import listed
from jupyter_agent.files.walk import Walk
from jupyter_agent.tools.documents.findings import TEXT_LIMIT, Description, names_sent
from jupyter_agent.tools.files.listing import WILD, matches, split_pattern

SECONDS = 10  # files that are not reached by then are only named
NAMED_FILES, NAMED_TABLES, NAMED_COLUMNS = 60, 6, 20


def files_meant(ctx: ToolContext, path: str) -> list[Path] | None:
    """None if the path is neither a folder nor a pattern."""
    target = paths.resolve(ctx, path)
    if not target.is_dir() and (target.exists() or not re.search(WILD, path)):
        return None
    folder, wanted = (path, ("**",)) if target.is_dir() else split_pattern(path)
    walk = Walk(ctx, paths.resolve(ctx, folder))
    depth = len(walk.root.parts)
    files = [file for file in walk if matches(file.parts[depth:], wanted) and walk.may_open(file)]
    if not walk.complete:
        raise ToolError(f"{folder} is too large to go through whole. Name a folder inside it.")
    return files


def compare(
    ctx: ToolContext, path: str, files: list[Path], tables: Callable[[Path], Sequence[Description]]
) -> Result:
    if not files:
        raise ToolError(f"There are no files at {path}. Use list_files to see what is there.")
    layouts: dict[object, dict[Path, Sequence[Description]]] = {}
    others: dict[str, list[Path]] = {}
    deadline = time.monotonic() + SECONDS
    for file in files:
        try:
            late = time.monotonic() > deadline
            if not late and (found := tables(file)):
                names = tuple(tuple(name for name, _, _ in table.columns) for table in found)
                layouts.setdefault((file.suffix.lower(), names), {})[file] = found
                continue
            reason = f"Not read within {SECONDS} s" if late else "No tables read"
        except ToolError:
            reason = "Could not be read (inspect one for the cause)"
        others.setdefault(reason, []).append(file)
    summary = f"{path}: {counted(len(files), 'file')}, {counted(len(layouts), 'layout')}"

    def text(values: bool) -> str:
        groups = sorted(layouts.values(), key=len, reverse=True)
        parts = [f"{summary}. Inspect one file for its notes and its loading line."]
        parts += [_layout(ctx, group, values) for group in groups]
        parts += [f"{why}: {_files(ctx, rest, values)}" for why, rest in others.items()]
        return head_and_tail("\n\n".join(parts), 2 * TEXT_LIMIT)

    shown = (g for g in layouts.values() if not any(may_name_values(ctx, file) for file in g))
    firsts = (table for group in shown for table in next(iter(group.values()))[:NAMED_TABLES])
    told = names_sent(firsts) if ctx.options.share == "schema" else ""
    return Result(text(values=True), summary + told, schema_text=text(values=False))


def _layout(ctx: ToolContext, group: dict[Path, Sequence[Description]], values: bool) -> str:
    tables = next(iter(group.values()))
    lines = [_files(ctx, list(group), values)]
    scripted = not values and any(may_name_values(ctx, path) for path in group)
    for table in tables[:NAMED_TABLES]:
        names = [one_line(name, 80) for name, _, _ in table.columns[:NAMED_COLUMNS]]
        names += ["…"] * (len(table.columns) > NAMED_COLUMNS)
        title = f"{one_line(table.title)!r}, " if values and table.title else ""
        shown = " | ".join(names) if values or (table.named and not scripted) else "names withheld"
        lines.append(f"  {shown}" if len(group) > 1 else f"  {title}{table.shape}: {shown}")
    lines += [f"  and {len(tables) - NAMED_TABLES} more tables"] * (len(tables) > NAMED_TABLES)
    if len(group) > 1:
        lines[0] = f"{len(group):,} files share a layout: {lines[0]}"
        titled: dict[str, list[Path]] = {}
        for file, found in group.items():
            titled.setdefault(found[0].title, []).append(file)
        if values and len(titled) <= NAMED_TABLES:
            for title, same in titled.items():
                example = _files(ctx, same[:1], values)
                lines += [f"  {len(same)} under {one_line(title)!r}, as in {example}"] * bool(title)
        loading = {_but_for_name(found[0].line, file) for file, found in group.items()}
        if len(loading) > 1:
            lines.append("  Note: their loading lines differ, so one line may misread the others.")
    return "\n".join(lines)


def _but_for_name(line: str, file: Path) -> str:
    return re.sub(rf"""(['"])[^'"]*{re.escape(repr(file.name)[1:-1])}\1""", "", line, count=1)


def _files(ctx: ToolContext, files: Sequence[Path], values: bool) -> str:
    """By folder. Without `values`, names that a script may have made from values are hidden."""
    parts = []
    for _, inside in groupby(files, lambda file: file.parent):
        shown = [(paths.shown(ctx, file), file) for file in inside]
        names = [name if values else ctx.kernel.labels.show_path(name, f) for name, f in shown]
        if len(names) == 1:
            parts.append(listed(names[0]))
            continue
        some = ", ".join(listed(Path(name).name) for name in names[:NAMED_FILES])
        more = f" and {len(names) - NAMED_FILES:,} more" if names[NAMED_FILES:] else ""
        parts.append(
            f"in {listed(Path(names[0]).parent.as_posix())}/ ({len(names):,}): {some}{more}"
        )
    more = f"; and {len(parts) - NAMED_FILES:,} more folders" if parts[NAMED_FILES:] else ""
    return "; ".join(parts[:NAMED_FILES]) + more
