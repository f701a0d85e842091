"""create_document: gathering frames and figures, and saving what is made of them."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any
from urllib.parse import unquote

from jupyter_agent.context import ToolContext
from jupyter_agent.core.charts import Chart
from jupyter_agent.core.claims import made_up
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.writing import write_file
from jupyter_agent.tools.cells.charts import Charts
from jupyter_agent.tools.cells.sheet import Sheet
from jupyter_agent.tools.documents import reports
from jupyter_agent.tools.documents.frames import Frame, frame_named
from jupyter_agent.tools.documents.images import picture
from jupyter_agent.tools.documents.inspection import reading
from jupyter_agent.tools.documents.spreadsheets import workbook_of
from jupyter_agent.tools.evidence import UNPRINTED, Evidence

REPORTS = {".docx": reports.as_word, ".html": reports.as_html}
REPORT_ROWS, REPORT_COLUMNS = 100, 20


def create(ctx: ToolContext, path: str, content: str, names: Sequence[str]) -> Result:
    target = paths.resolve(ctx, path)
    suffix = target.suffix.lower()
    unprinted = ctx.state(Evidence).unsupported(content)
    frames = [frame_named(ctx.kernel.namespace, name) for name in dict.fromkeys(names)]
    if suffix == ".xlsx":
        if content or not frames:
            raise ToolError("A workbook takes `frames`, the names of variables, and no `content`.")
        data = workbook_of(frames)
        parts = [f"{frame.name} ({counted(frame.length, 'row')})" for frame in frames]
    elif suffix in REPORTS:
        if not content.strip():
            raise ToolError("A report needs `content`, its text as Markdown.")
        if re.match(r"\s*<(!doctype|html|body|h1|div)\b", content, re.IGNORECASE):
            raise ToolError("`content` is HTML, which would show as text. Write it as Markdown.")
        tokens = reports.parse(content)
        if not reports.image_sources(tokens):
            drawn = enumerate(ctx.state(Charts).of_this_turn(), 1)
            fit = [n for n, chart in drawn if suffix == ".html" or chart.rendered]
            tokens += reports.parse("\n\n".join(f"![](figure:{n})" for n in fit))
        images = {source: _chart(ctx, source) for source in reports.image_sources(tokens)}
        tokens += reports.parse("\n\n".join(map(_as_markdown, frames)))
        tokens += reports.parse(f"*{_literal(made_up(unprinted))}*") if unprinted else []
        data = REPORTS[suffix](tokens, images, target.stem)
        parts = [counted(len(images), "figure")]
        parts += [f"{frame.name}{_cut(frame)}" for frame in frames]
    else:
        raise ToolError("`path` must end in .xlsx, .docx or .html. Use create_file for text.")
    verb = "Replaced" if target.exists() else "Created"
    write_file(ctx, target, data)
    text = f"{verb} {paths.shown(ctx, target)} with {', '.join(parts)}."
    remark = f"\n{UNPRINTED} {', '.join(unprinted)}. The report says so." if unprinted else ""
    receipts = (made_up(unprinted),) if unprinted else ()
    return Result(text + remark, schema_text=text, receipts=receipts, files=(target,))


def _chart(ctx: ToolContext, source: str) -> Chart:
    if source.startswith(("figure:", "chart:", "cell:")):
        chart = ctx.state(Charts).find(source)
        if source.startswith("cell:"):
            cell = Sheet(ctx.notebook.cells()).find(source.split(":")[1])
            ctx.state(Evidence).quoted_cells.add(cell.id)
        return chart
    path = unquote(source)
    if re.match(r"\w\w+:|//", source) or paths.assess_read(ctx, path) != Assessment():
        raise ToolError(
            f"Cannot place {one_line(source, 80)}. Use an image file in the workspace, figure:N, "
            "chart:NAME or cell:ID."
        )
    with reading(ctx, path) as (file, _):
        image = picture(file)[0]
    return Chart({image.media_type: image.data})


def _cut(frame: Frame) -> str:
    rows, columns = min(frame.length, REPORT_ROWS), len(frame.columns[:REPORT_COLUMNS])
    if (rows, columns) == (frame.length, len(frame.columns)):
        return ""
    return f" (first {rows} of {frame.length:,} rows, {columns} of {len(frame.columns):,} columns)"


def _as_markdown(frame: Frame) -> str:
    def line(cells: Sequence[Any]) -> str:
        return f"| {' | '.join(map(_literal, cells[:REPORT_COLUMNS]))} |"

    rule = "|---" * len(frame.columns[:REPORT_COLUMNS]) + "|"
    rows = map(line, islice(frame.rows, REPORT_ROWS))
    return "\n".join([f"## {_literal(frame.name + _cut(frame))}", line(frame.columns), rule, *rows])


def _literal(cell: Any) -> str:
    if isinstance(cell, float):
        cell = f"{cell:.2f}".removesuffix(".00") if abs(cell) >= 1000 else f"{cell:.6g}"
    text = " ".join(str("" if cell is None else cell).split())
    return re.sub(r"[\\`*_\[\]<>|&~!#]", lambda mark: f"&#{ord(mark[0])};", text)
