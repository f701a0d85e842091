"""The Python blocks in an answer. They are examples, and run only when the user says so."""

import hashlib
import html
import re
from collections.abc import Callable

from jupyter_agent.ui.markup import markdown

BLOCK = re.compile(r'(?is)<pre><code class="language-(?:i?python3?|py)">(.*?)</code></pre>')


def code_blocks(answer: str) -> dict[str, str]:
    """By id. They are read from the rendered answer, so that what runs is what was shown."""
    return {_id(code): code for code in map(_code, BLOCK.finditer(markdown(answer))) if code}


def with_run_buttons(rendered: str, button: Callable[[str], str]) -> str:
    def add(block: re.Match[str]) -> str:
        return block[0] + (button(_id(code)) if (code := _code(block)) else "")

    return BLOCK.sub(add, rendered)


def _code(block: re.Match[str]) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", block[1])).strip()


def _id(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()[:32]
