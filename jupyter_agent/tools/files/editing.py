"""The tools that change files. Each edit is a function from a file to its new text."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypedDict

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import counted
from jupyter_agent.core.tools import Kind, Tool, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.active_text import caution
from jupyter_agent.files.text import BOM, TextFile, lines_of, readable
from jupyter_agent.files.writing import remove_file, write_file
from jupyter_agent.tools.files import saved_scripts
from jupyter_agent.tools.files.replacing import diff, replaced
from jupyter_agent.tools.pytest_gate import PytestGate

Rewrite = Callable[..., str]  # (source: TextFile, file, **arguments)
LANGUAGES = {".py": "python", ".json": "json", ".toml": "toml", ".sh": "bash", ".sql": "sql"}
NOT_TEXT = (".xlsx", ".xls", ".docx", ".pptx", ".pdf", ".parquet", ".zip", ".png", ".jpg", ".jpeg")


class Edit(TypedDict):
    old_text: str
    new_text: str


def edit_tool(
    headline: str = "Editing {file}", *, offered: bool = True
) -> Callable[[Rewrite], Tool]:
    """Make a tool of a rewrite. One that cannot be made fails before its card, a diff."""

    def declare(rewrite: Rewrite) -> Tool:
        @wraps(rewrite)
        def run(ctx: ToolContext, file: str, **arguments: Any) -> Result:
            path = paths.resolve(ctx, file)
            ctx.state(PytestGate).before_change(path)
            source = TextFile.load(path, file)
            return _save(ctx, path, source, rewrite(source, file, **arguments), "Edited")

        return Tool(
            run.__name__,
            run,
            mutates=True,
            headline=headline,
            kind=Kind.EDIT,
            effects=partial(_assess_edit, rewrite),
            keeps_schema=True,
            offered=offered,
        )

    return declare


def _assess_edit(rewrite: Rewrite, ctx: ToolContext, file: str, **arguments: Any) -> Assessment:
    assessment = paths.assess_write(ctx, file, title=f"Edit {file}?", edit=True)
    if assessment.refusal:
        return assessment
    path = paths.resolve(ctx, file)
    try:
        source = TextFile.load(path, file)
        text = rewrite(source, file, **arguments)
    except ToolError:
        if paths.is_inside(ctx, path):
            raise
        return assessment  # the error would tell of a file that was not yet granted
    shown = replace(assessment, body=diff(source.text, text, file), language="diff")
    return _asking_if_active(shown, path, source.text, text)


def _asking_if_active(write: Assessment, path: Path, before: str, after: str) -> Assessment:
    if not (note := caution(path.suffix, before, after)):
        return write
    ask = Ask.YES if write.ask is Ask.NO else write.ask
    return replace(write, ask=ask, grant=None, notes=(*write.notes, note))


def _save(ctx: ToolContext, path: Path, source: TextFile, text: str, verb: str) -> Result:
    from jupyter_agent.tools.files.syntax import fault_in

    name, data = paths.shown(ctx, path), source.encoded(text)
    if path.exists() and source.text and text == source.text:
        return Result(same := f"{name} already has this text.", schema_text=same)
    if text.count(MASK) > source.text.count(MASK) and ctx.secrets.scrub(source.text) != source.text:
        raise ToolError(f"This would put {MASK} in place of a secret in {name}. Edit around it.")
    # A diff shows only part of a script, so somebody else's does not become trusted by an edit.
    signs = saved_scripts.is_saved(ctx, path) and (
        not source.text or saved_scripts.is_signed(ctx, source.encoded(source.text))
    )
    remarks = [remark] if (remark := write_file(ctx, path, data, verb == "Edited")) else []
    if signs:
        saved_scripts.sign(ctx, data)
    summary = plain = f"{verb} {name}: {_extent(source.text, text)}."
    if fault := fault_in(text, path):
        remarks.insert(0, f"It now has a syntax error at {fault}")
        plain += f" It now has a syntax error at {fault.place}."
    return Result(
        "\n".join([summary, *remarks]),
        summary,
        schema_text=plain,
        receipts=tuple(remarks),
        files=(path,),
    )


def _extent(before: str, after: str) -> str:
    if not before:
        return counted(len(lines_of(after)), "line")
    marks = [line[:1] for line in diff(before, after, "").split("\n")[2:]]
    return f"+{marks.count('+')} -{marks.count('-')} lines"


@edit_tool()
def edit_code(source: TextFile, file: str, old_text: str, new_text: str) -> str:
    """Replace the one exact match of old_text in a file."""
    return replaced(source, file, old_text, new_text)


@edit_tool()
def multi_edit(source: TextFile, file: str, edits: list[Edit]) -> str:
    """Several edits in order, all or none."""
    if not edits:
        raise ToolError("`edits` is empty.")
    for number, edit in enumerate(edits, 1):
        try:
            source = replace(source, text=replaced(source, file, **edit))
        except ToolError as error:
            raise ToolError(f"Edit {number} failed, so none was made. {error}") from None
    return source.text


@edit_tool("Editing {function_name} in {file}")
def edit_function(source: TextFile, file: str, function_name: str, replacement_body: str) -> str:
    """Replace a Python function's body, or its whole def."""
    from jupyter_agent.tools.files.definitions import with_function

    return with_function(source, file, function_name, replacement_body)


@edit_tool(offered=False)
def insert_lines(source: TextFile, file: str, line: int, text: str) -> str:
    """Insert text after a line; 0 is the top of the file."""
    lines = lines_of(source.text)
    if not 0 <= line <= len(lines):
        raise ToolError(f"`line` must be from 0 to {len(lines)}, the last line of {file}.")
    head = "".join(lines[:line])
    text = ("" if head[-1:] in "\r\n" else "\n") + text + ("" if text.endswith("\n") else "\n")
    return head + source.with_own_ends(text) + "".join(lines[line:])


def _present_text(path: Path, name: str) -> TextFile:
    """Empty if there is no file, or none that is text."""
    try:
        return TextFile.load(path, name)
    except ToolError:
        return TextFile("")


def _in_place_of(source: TextFile, content: str) -> str:
    return source.with_own_ends(content.removeprefix(BOM) if source.bom else content)


def _assess_create(ctx: ToolContext, path: str, content: str) -> Assessment:
    assessment = paths.assess_write(ctx, path)
    if assessment.refusal:
        return assessment
    target = paths.resolve(ctx, path)
    if target.is_dir() or path.endswith(("/", "\\")):
        raise ToolError(f"{path} is a folder. Name a file; its folders are made with it.")
    if target.suffix.lower() in NOT_TEXT:
        raise ToolError(
            f"{path} would not open if written as text. Use create_document or a script."
        )
    title = f"{'Replace' if target.exists() else 'Create'} {path}?"
    source = _present_text(target, path)
    if source.text:
        body, language = diff(source.text, _in_place_of(source, content), path), "diff"
    else:
        body, language = readable(content), LANGUAGES.get(target.suffix, "text")
    if saved_scripts.is_saved(ctx, target):
        assessment = replace(
            assessment, notes=("Once it is saved, the agent can run it without asking.",)
        )
    shown = replace(assessment, title=title, body=body, language=language)
    return _asking_if_active(shown, target, source.text, content)


@tool(
    mutates=True,
    makes_file="path",
    headline="Writing {path}",
    kind=Kind.EDIT,
    effects=_assess_create,
    keeps_schema=True,
)
def create_file(ctx: ToolContext, path: str, content: str) -> Result:
    """Create or replace a text file."""
    target = paths.resolve(ctx, path)
    ctx.state(PytestGate).before_change(target)
    source, verb = _present_text(target, path), "Replaced" if target.exists() else "Created"
    return _save(ctx, target, source, _in_place_of(source, content), verb)


def _entry(ctx: ToolContext, path: str) -> Path:
    """Resolved but for its last part, since deleting a link leaves what it points to."""
    spelled = paths.spelled(ctx, path)
    if spelled.name == ".." or not paths.resolve(ctx, str(spelled.parent)).is_dir():
        return paths.resolve(ctx, path)
    return paths.resolve(ctx, str(spelled.parent)) / spelled.name


def _assess_delete(ctx: ToolContext, path: str) -> Assessment:
    entry = _entry(ctx, path)
    if refusal := paths.write_refusal(ctx, path):
        return Assessment(paths.WRITES, refusal=refusal)
    if ctx.workspace.is_relative_to(entry):
        return Assessment(paths.WRITES, refusal="The workspace itself is never deleted.")
    inside = paths.is_inside(ctx, entry)
    notes = [] if inside else [f"{entry.parent} is outside the workspace."]
    if inside and not entry.is_symlink():
        if not entry.exists():
            raise ToolError(f"{path} does not exist.")
        if entry.is_dir() and any(entry.iterdir()):
            raise ToolError(f"{path} is not empty. Delete its files first.")
    if entry.is_file() and entry.lstat().st_size > paths.LARGEST_KEPT:
        notes.append("It is too large for /undo to bring back.")
    ask = Ask.YES if inside else Ask.ALWAYS
    return Assessment(
        paths.WRITES, ask, title=f"Delete {path}?", body=str(entry), notes=tuple(notes)
    )


@tool(
    mutates=True,
    headline="Deleting {path}",
    kind=Kind.EDIT,
    effects=_assess_delete,
    keeps_schema=True,
)
def delete_file(ctx: ToolContext, path: str) -> Result:
    """Delete a file or an empty folder."""
    entry = _entry(ctx, path)
    ctx.state(PytestGate).before_change(entry)
    remove_file(ctx, entry)
    return Result(text := f"Deleted {paths.shown(ctx, entry)}.", schema_text=text)
