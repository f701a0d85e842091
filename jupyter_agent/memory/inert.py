"""A prompt or an answer as Markdown that is safe in a cell or a document."""

import re

# Code, an escaped dollar and maths are kept. What is left over is a price.
DOLLARS = re.compile(
    r"(```.*?```|`[^`\n]*`|\\\$|\$\$.*?\$\$|\$[^\s$](?:[^$\n]*[^\s$])?\$(?!\d))|\$", re.DOTALL
)
PLAIN_DOLLAR = r"\\$"  # Markdown takes one backslash, and MathJax the other


def inert(markdown: str) -> str:
    """Untrusted Markdown that loads no image and holds no HTML."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown + "\n\nend")
    kinds = {part.type for token in tokens for part in (token, *(token.children or ()))}
    if not tokens or tokens[-1].type != "paragraph_close":  # an open fence would invert later ones
        markdown = re.sub("[`~]", r"\\\g<0>", markdown)
    elif "![" not in markdown and not kinds & {"html_block", "html_inline"}:
        return markdown
    return markdown.replace("<", "&lt;").replace("![", "!\\[")


def quoted(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<$#|~&]", r"\\\g<0>", text.strip())
    return "\n".join(f"> {line}".rstrip() for line in escaped.splitlines())


def with_plain_dollars(markdown: str) -> str:
    """For a notebook's cell, where the text between two prices would be typeset as maths."""
    return DOLLARS.sub(lambda match: match[1] or PLAIN_DOLLAR, markdown)
