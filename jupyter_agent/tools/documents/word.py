"""A Word document as Markdown, in the order of its page."""

from typing import Any

from jupyter_agent.core.text import counted
from jupyter_agent.tools.documents.archives import check_package
from jupyter_agent.tools.documents.findings import TEXT_LIMIT, Finding, Source
from jupyter_agent.tools.documents.pdfs import page_range
from jupyter_agent.tools.extras import require


def inspect_word(source: Source, part: str) -> Finding:
    check_package(source)
    document = require("docx", "documents").Document(str(source.path))
    text = "\n".join(filter(None, map(_block, document.iter_inner_content())))
    summary = (
        f"{source.name}: {counted(len(text.split()), 'word')}, "
        f"{counted(len(document.tables), 'table')}, {counted(len(document.inline_shapes), 'image')}"
    )
    count = max(1, -(-len(text) // TEXT_LIMIT))  # a .docx does not know its own pages
    number = page_range(part, count)[0]
    lines = [summary, text[(number - 1) * TEXT_LIMIT : number * TEXT_LIMIT]]
    if number < count:
        lines.append(f"(Piece {number} of {count}. For more, pass part='{number + 1}'.)")
    if document.element.xpath("//w:ins | //w:del"):
        lines.append("Note: it has tracked changes, shown here as if accepted.")
    if document.element.xpath("//w:footnoteReference | //w:commentReference | //w:body/w:sdt"):
        lines.append("Note: its footnotes, comments and content controls are not shown.")
    return Finding(summary, "\n".join(lines))


def _block(block: Any) -> str:
    if hasattr(block, "rows"):
        return _table(block)
    # Paragraph.text passes over tracked insertions.
    runs = block.paragraph_format.element.xpath(
        ".//w:r[not(ancestor::w:del | ancestor::w:moveFrom)]"
    )
    text = "".join(run.text for run in runs)
    text += " [image]" * len(block.paragraph_format.element.xpath(".//pic:pic"))
    style = block.style.name or "" if block.style is not None else ""
    if not text.strip():
        return ""
    if style.startswith("Heading ") and style[8:].isdigit():
        return f"{'#' * int(style[8:])} {text}"
    return f"- {text}" if style.startswith("List") else text


def _table(table: Any) -> str:
    """A merged cell is given once, or its number would be added up for each place it covers."""
    lines, seen = [], set()
    for row in table.rows:
        texts = [""] * row.grid_cols_before
        for cell in row.cells:
            texts.append("(merged)" if cell._tc in seen else _cell(cell).replace("|", r"\|"))
            seen.add(cell._tc)
        lines.append(f"| {' | '.join(texts)} |")
    return "\n".join(lines)


def _cell(cell: Any) -> str:
    return " ".join(" ".join(map(_block, cell.iter_inner_content())).split())
