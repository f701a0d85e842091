"""The tables of an HTML page. pandas finds them, so that their numbers are those of the line."""

import collections
import io
from dataclasses import replace
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.files.text import LARGEST, decoded
from jupyter_agent.tools.documents.findings import (
    SHOWN_NOTES,
    TEXT_LIMIT,
    Finding,
    Note,
    Source,
    joined,
)
from jupyter_agent.tools.documents.tables.delimited import split
from jupyter_agent.tools.documents.tables.layout import filled, find_blocks
from jupyter_agent.tools.documents.tables.table import Table, describe_blocks, ends
from jupyter_agent.tools.extras import require

# Each cell as the page shows it. Left alone, read_html makes 12 of "1,2" and 7 of "007".
AS_TEXT = "thousands=None, keep_default_na=False, converters=collections.defaultdict(lambda: str)"


def inspect_page(source: Source, part: str) -> Finding:
    if source.path.stat().st_size > LARGEST:
        raise ToolError(f"{source.name} is over {LARGEST:,} bytes. Read it with lxml in a script.")
    encoding = decoded(data := source.path.read_bytes())[1]
    html = require("lxml.html", "documents")
    page = html.fromstring(data, parser=html.HTMLParser(encoding=encoding))
    elements = page.xpath("//table[normalize-space()]")
    if not elements:
        text = "\n".join(filter(None, map(str.strip, page.xpath(VISIBLE_TEXT))))
        summary = f"{source.name}: no tables"
        return Finding(summary, f"{summary}. Its text:\n{head_and_tail(text, TEXT_LIMIT)}")
    frames = require("pandas", "documents").read_html(
        io.BytesIO(data), encoding=encoding, thousands=None, keep_default_na=False,
        converters=collections.defaultdict(lambda: str),
    )  # fmt: skip
    elements = [table for table in elements if not table.xpath(HIDDEN)]
    titles = list(map(_title, elements)) if len(elements) == len(frames) else [""] * len(frames)
    reading = f"pd.read_html({source.argument}, encoding={encoding!r}, {AS_TEXT})"
    numbers = [n for n in range(len(frames)) if part in ("", str(n + 1))]
    if not numbers:
        raise ToolError(f"{source.name} has no table {part!r}. Pass 1 to {len(frames)} as part.")
    numbers.sort(key=lambda n: -frames[n].size)  # menus and boxes are tables too
    found = [_table(source, frames[n], f"{reading}[{n}]", n + 1, titles[n]) for n in numbers]
    summary = f"{source.name}: {counted(len(frames), 'table')}"
    whole = joined(summary, found, "Pass a table's number as part.")
    if not (glued := _glued(page)):
        return whole
    note = Note(
        "a raised digit, such as a footnote's, loads as part of the number before it", glued
    )
    return replace(
        whole,
        text=f"{whole.text}\n{note.worded(True)}",
        schema_text=f"{whole.schema_text}\n{note.worded(False)}",
    )


VISIBLE_TEXT = "//text()[not(ancestor::script | ancestor::style)]"
HIDDEN = "self::*[contains(translate(@style, ' ', ''), 'display:none')]"


def _glued(page: Any) -> str:
    """Where pandas would make 31 of 3¹, each with the name of its row."""
    found = []
    for mark in page.xpath("//td//sup"):
        before, raised = mark.xpath("string(preceding::text()[1])"), mark.text_content()
        if before[-1:].isdigit() and raised[:1].isdigit():
            row = one_line(mark.xpath("string(ancestor::tr[1]/*[1])"), 40)
            found.append(f"{one_line(before, 40)}^{one_line(raised, 10)} in the row {row!r}")
    return "; ".join(found[:SHOWN_NOTES] + ["…"] * (len(found) > SHOWN_NOTES))


def _title(table: Any) -> str:
    found = table.xpath("caption") or table.xpath(
        "(preceding::h1|preceding::h2|preceding::h3)[last()]"
    )
    return one_line(found[0].text_content(), 200) if found else ""


def _table(source: Source, frame: Any, reading: str, number: int, title: str) -> Finding:
    """It goes through CSV, so that all that is known about files holds for it too."""
    has_header = frame.columns.dtype.kind != "i"
    lines = list(io.StringIO(frame.to_csv(index=False, header=has_header), newline=""))
    if not any(map(filled, rows := split(lines, {}))):
        return Finding(f"Table {number}: empty", f"Table {number}: empty")
    blocks = find_blocks(rows)
    blocks[0].title = title or blocks[0].title
    text = f"io.StringIO({reading}.to_csv(index=False, header={has_header}))"
    found = describe_blocks(
        f"Table {number}",
        [Table(block, ",") for block in blocks],
        lambda arguments: source.line(f"pd.read_csv({text}{arguments})", "collections", "io"),
        {},
    )
    return replace(found, text=f"{found.text}\n{ends([line.rstrip() for line in lines])}")
