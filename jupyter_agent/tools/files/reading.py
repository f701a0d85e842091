"""Reading a file, a part of one, or a notebook as its cells."""

import json
import re
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.files import paths
from jupyter_agent.files.text import TextFile, lines_of, numbered, readable
from jupyter_agent.tools.files.listing import listing

LONGEST = 16_000  # characters in one read
LINE_RANGE = r"(?:[Ll]ines? )?(\d{1,9})\s*(?:[-:,]\s*(\d{1,9}))?"
# In a notebook's text: the cells that hold no Python, and magics.
NOT_PYTHON = r"(?m)^# %% \[(?:markdown\]|raw\]|code\].*\n%%).*\n(?:(?!# %% \[).*\n)*|^ *[%!]\w.*"


def reads_file(ctx: ToolContext, file: str, **_: object) -> Assessment:
    return paths.assess_read(ctx, file)


def text_for_reading(ctx: ToolContext, path: Path) -> str:
    name = paths.shown(ctx, path)
    text = TextFile.load(path, name).text
    if path.suffix != ".ipynb":
        return text
    try:
        notebook = json.loads(text)
        if "worksheets" in notebook:  # format 3 or older
            import nbformat

            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        return "".join(
            f"# %% [{cell['cell_type']}] cell {number}\n{''.join(cell['source']).rstrip()}\n"
            for number, cell in enumerate(notebook["cells"], 1)
        )
    except Exception:  # nbformat fails in many ways on a damaged file
        raise ToolError(f"{name} is not a notebook, or is damaged.") from None


@tool(mutates=False, headline="Reading {file} {target}", kind=Kind.READ, effects=reads_file)
def read_code(
    ctx: ToolContext, file: str, target: str = "", offset: int = 1, limit: int = 500
) -> Result:
    """Read a text file or notebook: `limit` lines from line `offset`, or a `target` function or
    class."""
    path = paths.resolve(ctx, file)
    if path.is_dir():
        return listing(ctx, file)
    text = text_for_reading(ctx, path)
    lines = lines_of(text)
    if not lines:
        return Result(f"{file} is empty.")
    first, last = _span(text, file, target) if target else (1, len(lines))
    first = max(first, offset if offset >= 0 else len(lines) + offset + 1, 1)
    last = min(last, len(lines))
    if first > last:
        raise ToolError(f"Nothing is at line {first}: the last is line {last}.")
    shown = _fitting(ctx, lines[first - 1 : min(last, first + limit - 1) if limit > 0 else last])
    end = first + len(shown) - 1
    summary = f"Lines {first}-{end} of {len(lines):,}"
    more = [f"[{summary}. Go on with offset={end + 1}.]"] if end < last else []
    return Result("\n".join(numbered(shown, first) + more), summary)


def _span(text: str, file: str, target: str) -> tuple[int, int]:
    if match := re.fullmatch(LINE_RANGE, target.strip()):
        return int(match[1]), int(match[2] or match[1])
    from jupyter_agent.tools.files import definitions

    if file.endswith(".ipynb"):
        text = re.sub(NOT_PYTHON, _passed_over, text)
    return definitions.span(definitions.find(text, file, target))


def _passed_over(part: re.Match[str]) -> str:
    return part[0][: -len(part[0].lstrip(" "))] + "pass" + "\n" * part[0].count("\n")


def _fitting(ctx: ToolContext, lines: list[str]) -> list[str]:
    if len(lines[0]) > LONGEST:
        start = ctx.secrets.redact(lines[0])[:LONGEST]
        return [f"{start}[… this line has {len(lines[0]):,} characters]"]
    room = LONGEST
    for index, line in enumerate(lines):
        room -= len(line) + 6
        if room < 0 and index:
            return lines[:index]
    return lines


@tool(mutates=False, headline="Reading {file}", kind=Kind.READ, effects=reads_file, offered=False)
def read_whole(ctx: ToolContext, file: str) -> Result:
    """A file's text as it is, for `workspace.read`."""
    text = readable(text_for_reading(ctx, paths.resolve(ctx, file)))
    return Result(counted(len(text), "character"), output=text)


@tool(
    mutates=False, headline="Checking {file}", kind=Kind.READ, effects=reads_file, keeps_schema=True
)
def syntax_check(ctx: ToolContext, file: str) -> Result:
    """Check a Python, JSON, TOML or YAML file's syntax."""
    from jupyter_agent.tools.files import syntax

    path = paths.resolve(ctx, file)
    if path.suffix.lower() not in syntax.CHECKS:
        raise ToolError(f"Only these can be checked: {', '.join(syntax.CHECKS)}.")
    if fault := syntax.fault_in(TextFile.load(path, file).text, path):
        return Result(
            f"{file}, {fault}",
            outcome=Outcome.ERROR,
            schema_text=f"{file}, {fault.place}: a syntax error",
            fingerprint=f"SyntaxError {file} {fault.place}",
        )
    return Result(text := f"{file}: the syntax is valid.", schema_text=text)
