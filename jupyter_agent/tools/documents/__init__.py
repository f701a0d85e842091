"""Reading and making documents. The readers and their libraries load on first use."""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.tools.files.listing import WILD, split_pattern


def _reads(ctx: ToolContext, path: str, part: str) -> Assessment:
    from jupyter_agent.tools.documents.inspection import split_member

    path, part = split_member(ctx, path, part)
    if part and path.lower().endswith(".zip") and paths.is_secret(ctx, ctx.workspace / part):
        return Assessment(refusal=f"{part} may hold keys or credentials, so no tool reads it.")
    is_pattern = not paths.resolve(ctx, path).exists() and re.search(WILD, path)
    return paths.assess_read(ctx, split_pattern(path)[0] if is_pattern else path)


@tool(
    mutates=False,
    inspects="path",
    headline="Inspecting {path} {part}",
    kind=Kind.READ,
    effects=_reads,
    core=True,
    keeps_schema=True,
)
def inspect_file(ctx: ToolContext, path: str, part: str = "") -> Result:
    """Describe a data file, database, HTML, PDF, DOCX, ZIP, folder or glob, with the line that
    loads each table. part: sheet, table, pages (2-4) or member."""
    from jupyter_agent.tools.documents.inspection import inspect

    return inspect(ctx, path, part)


@tool(
    mutates=False,
    headline="Viewing {path} {part}",
    kind=Kind.READ,
    effects=_reads,
    usable=lambda ctx: ctx.agent.model.capabilities.vision,
)
def view_image(ctx: ToolContext, path: str, part: str = "") -> Result:
    """See an image. part: ZIP member or PDF page."""
    from jupyter_agent.tools.documents.images import view

    return view(ctx, path, part)


def _filled_name(path: str, output: str) -> str:
    return output or f"{PurePath(path).stem}-filled.pdf"


def _fills(ctx: ToolContext, path: str, fields: dict[str, Any], output: str) -> Assessment:
    read = paths.assess_read(ctx, path)
    write = paths.assess_write(ctx, _filled_name(path, output))
    if read.refusal or write.refusal or read.ask is Ask.NO:
        return replace(write, refusal=read.refusal or write.refusal)
    # Where both ask, no one grant may stand for the two.
    grant = read.grant if write.ask is Ask.NO else None
    notes = (f"It reads {read.body}, outside the workspace.", *write.notes)
    return replace(write, ask=Ask.ALWAYS, grant=grant, notes=notes, drafts_plan=False)


@tool(mutates=True, headline="Filling in {path}", effects=_fills)
def fill_pdf_form(ctx: ToolContext, path: str, fields: dict[str, Any], output: str = "") -> Result:
    """Save a filled copy of a PDF form. fields: name to value."""
    from jupyter_agent.tools.documents.forms import fill

    return fill(ctx, path, fields, _filled_name(path, output))


def _creates(ctx: ToolContext, path: str, content: str, frames: list[str] | None) -> Assessment:
    write = paths.assess_write(ctx, path)
    tables = f"Tables: {', '.join(frames)}" if frames else ""
    notes = write.notes
    if paths.NOT_THE_AGENTS in notes and path.lower().endswith(".xlsx"):
        notes += ("None of the sheets that it has now are kept.",)
    body = "\n\n".join(filter(None, [content, tables]))
    return replace(write, body=body, language="text", notes=notes)


@tool(
    mutates=True,
    makes_file="path",
    inspects="frames",
    headline="Creating {path}",
    effects=_creates,
    keeps_schema=True,
)
def create_document(
    ctx: ToolContext, path: str, content: str = "", frames: list[str] | None = None
) -> Result:
    """Write an .xlsx of frames (variable names), or a .docx or .html report from Markdown content.
    ![caption](figure:1) places this turn's first chart; chart:NAME or cell:ID places any other."""
    from jupyter_agent.tools.documents.creation import create

    return create(ctx, path, content, frames or [])


TOOLS = (inspect_file, view_image, fill_pdf_form, create_document)
