"""The one place that makes a Markdown parser."""

import logging
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


def markdown_parser(preset: str, **options: Any) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # It logs each rule that it tries, into the cell of a user whose logging is at DEBUG.
    logging.getLogger("markdown_it").setLevel(logging.INFO)
    return MarkdownIt(preset, options)
