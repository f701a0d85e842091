"""The text of a PDF by page, and its form.

pdfplumber places the text, because in drawing order neighbouring numbers run together. ` | ` marks
a wide gap, and an empty cell leaves no mark.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, head_and_tail
from jupyter_agent.tools.documents.findings import TEXT_LIMIT, Finding, Source
from jupyter_agent.tools.documents.form_fields import fields_of
from jupyter_agent.tools.extras import require

LARGEST = 200_000_000
COLUMN_GAP = 0.6  # of the text's height; a space is about 0.25
MOST_PAGES = 30  # in one answer, however little text they have


def inspect_pdf(source: Source, part: str) -> Finding:
    reader = open_pdf(source)
    count = len(reader.pages)
    summary = f"{source.name}: {counted(count, 'page')}"
    blocks = []
    if fields := fields_of(reader):
        summary += f", a form of {counted(len(fields), 'field')}"
        listing = "\n".join(field.described() for field in fields.values())
        blocks += [] if part else [head_and_tail(f"Form fields:\n{listing}", TEXT_LIMIT)]
    with require("pdfplumber", "documents").open(source.path) as pdf:
        for done, number in enumerate(page_range(part, count)):
            if done and (sum(map(len, blocks)) > TEXT_LIMIT * 2 // 3 or done == MOST_PAGES):
                blocks.append(f"For more, pass part='{number}-'.")
                break
            text = (
                _text(pdf.pages[number - 1]) or f"(No text. Use view_image with part='{number}'.)"
            )
            blocks.append(f"--- Page {number} of {count} ---\n{text}")
    if any(" | " in block for block in blocks):
        blocks.append("(' | ' marks a wide gap. Empty cells of a table leave no mark.)")
    return Finding(summary, "\n".join([summary, *blocks]))


def open_pdf(source: Source) -> Any:
    if source.path.stat().st_size > LARGEST:
        raise ToolError(f"{source.name} is over the limit of {LARGEST:,} bytes. Split it first.")
    reader = require("pypdf", "documents").PdfReader(source.path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise ToolError(f"{source.name} needs a password. Ask the user for an unlocked copy.")
    return reader


def page_range(part: str, count: int) -> range:
    if not part:
        return range(1, count + 1)
    if match := re.fullmatch(r"(?:pages? *)?(\d{1,9})(?: *(-) *(\d{0,9}))?", part.strip(), re.I):
        first = int(match[1])
        last = int(match[3] or count) if match[2] else first
        if 1 <= first <= min(last, count):
            return range(first, min(last, count) + 1)
    raise ToolError(f"There is no page {part!r}. Pass a number or a range within 1-{count}.")


def _text(page: Any) -> str:
    """Words by their positions: in the order of drawing, neighbouring numbers run together."""
    words = page.extract_words(x_tolerance_ratio=0.15)
    page.close()
    lines = require("pdfplumber.utils", "documents").cluster_objects(words, "bottom", 2)
    return "\n".join(_line(sorted(line, key=lambda word: word["x0"])) for line in lines)


def _line(words: Sequence[Any]) -> str:
    text = str(words[0]["text"])
    for left, right in pairwise(words):
        wide = right["x0"] - left["x1"] > COLUMN_GAP * (right["bottom"] - right["top"])
        text += (" | " if wide else " ") + right["text"]
    return text
