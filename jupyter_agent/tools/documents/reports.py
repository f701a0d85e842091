"""A report's Markdown as one self-contained HTML page, or as a Word document."""

import base64
import io
import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from jupyter_agent.core.charts import Chart
from jupyter_agent.core.charts.pages import Gallery
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.markdown import markdown_parser
from jupyter_agent.core.messages import Image
from jupyter_agent.tools.extras import require

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Markdown would leave `![](my chart.png)` as text.
SPACED_IMAGE = re.compile(r"""(!\[[^\[\]\n]*\]\()([^\s()<>"']+ [^\n()<>"']+)\)""")
LIST_STYLES = {"bullet_list": "List Bullet", "ordered_list": "List"}


def _markdown() -> MarkdownIt:
    return markdown_parser("js-default")  # tables, and raw HTML stays text


def parse(text: str) -> list[Token]:
    return _markdown().parse(SPACED_IMAGE.sub(r"\1<\2>)", NOT_XML.sub("", text)))


def image_sources(tokens: Sequence[Token]) -> list[str]:
    inline = (child for token in tokens for child in token.children or ())
    return [str(token.attrs["src"]) for token in inline if token.type == "image"]


def as_html(tokens: Sequence[Token], charts: Mapping[str, Chart], title: str) -> bytes:
    def figure(_renderer: Any, inline: Sequence[Token], index: int, *_rest: Any) -> str:
        caption, chart = inline[index].content, charts[str(inline[index].attrs["src"])]
        return f'<span class="figure">{gallery.draw(chart, caption)}{escape(caption)}</span>'

    markdown, gallery = _markdown(), Gallery()
    markdown.add_render_rule("image", figure)
    body = markdown.renderer.render(tokens, markdown.options, {})
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{gallery.policy}">\n'
        f"<title>{escape(title)}</title>\n<style>\n{style}</style>\n{body}{gallery.scripts}"
    ).encode()


def as_word(tokens: Sequence[Token], charts: Mapping[str, Chart], title: str) -> bytes:
    writer = WordWriter({name: _picture_of(name, chart) for name, chart in charts.items()})
    properties = writer.document.core_properties
    properties.title, properties.author, properties.comments = title, "", ""
    for node in SyntaxTreeNode(tokens).children:
        writer.block(node)
    writer.document.save(saved := io.BytesIO())
    return saved.getvalue()


def _picture_of(name: str, chart: Chart) -> Image:
    if not chart.rendered:
        install = "install vl-convert-python, " if chart.vega else ""
        raise ToolError(
            f"Word needs a picture, and there is none of {name}. Write an .html report, {install}"
            "or draw the chart again with matplotlib."
        )
    return chart.rendered


class WordWriter:
    def __init__(self, images: Mapping[str, Image]) -> None:
        self.document = require("docx", "documents").Document()
        self._images = images

    def block(self, node: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        if node.type == "heading":
            self._inline(self.document.add_heading(level=int(node.tag[1])), node)
        elif node.type == "paragraph":
            self._inline(self.document.add_paragraph(style=style), node)
        elif node.type in ("fence", "code_block"):
            self.document.add_paragraph().add_run(node.content.rstrip()).font.name = "Consolas"
        elif node.type == "table":
            self._table([row for section in node.children for row in section.children])
        elif node.type in LIST_STYLES:
            self._list(node, depth + 1)
        else:
            for child in node.children:
                self.block(child, "Quote" if node.type == "blockquote" else style, depth)

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        style = LIST_STYLES[node.type] + ("" if depth == 1 else f" {min(depth, 3)}")
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            paragraph, rest = self.document.add_paragraph(style=style), item.children
            if node.type == "ordered_list":  # Word's own numbering runs on from list to list
                paragraph.add_run(f"{number}.\t")
            if rest and rest[0].type == "paragraph":
                self._inline(paragraph, rest[0])
                rest = rest[1:]
            for child in rest:
                self.block(child, "List Continue", depth)

    def _table(self, rows: Sequence[SyntaxTreeNode]) -> None:
        table = self.document.add_table(0, len(rows[0].children), "Table Grid")
        for row in rows:
            for cell, node in zip(table.add_row().cells, row.children, strict=True):
                self._inline(cell.paragraphs[0], node, frozenset({node.type}))
        self.document.add_paragraph()

    def _inline(
        self, paragraph: Any, node: SyntaxTreeNode, within: frozenset[str] = frozenset()
    ) -> None:
        if node.type == "image":
            self._picture(paragraph, self._images[str(node.attrs["src"])], node.content)
        elif node.type in ("softbreak", "hardbreak"):
            paragraph.add_run(" " if node.type == "softbreak" else "\n")
        elif node.type in ("text", "code_inline"):
            font = paragraph.add_run(node.content).font
            font.bold = bool(within & {"strong", "th"}) or None
            font.italic, font.strike = "em" in within or None, "s" in within or None
            font.name = "Consolas" if node.type == "code_inline" else None
        else:
            for child in node.children:
                self._inline(paragraph, child, within | {node.type})
            if node.type == "link" and node.markup != "autolink":
                paragraph.add_run(f" ({node.attrs['href']})")

    def _picture(self, paragraph: Any, image: Image, caption: str) -> None:
        shape = paragraph.add_run().add_picture(io.BytesIO(base64.b64decode(image.data)))
        section = self.document.sections[0]
        room = section.page_width - section.left_margin - section.right_margin
        if shape.width > room:
            shape.width, shape.height = room, shape.height * room // shape.width
        if caption:
            paragraph.add_run(f"\n{caption}").italic = True
