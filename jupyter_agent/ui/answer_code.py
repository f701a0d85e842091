"""The Python blocks in an answer. They are examples, and run only when the user says so."""

import hashlib
import html
import re

from jupyter_agent.core.code_blocks import PYTHON, script_in
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.ui.blocks import button
from jupyter_agent.ui.markup import markdown

BLOCK = lazy_regex(rf'(?is)<pre><code( class="language-{PYTHON}[,}}]?")?>(.*?)</code></pre>')


def code_blocks(answer: str) -> dict[str, str]:
    """By id. They are read from the rendered answer, so that what runs is what was shown."""
    return {_id(code): code for code in map(_code, BLOCK.finditer(markdown(answer))) if code}


def with_actions(rendered: str) -> str:
    """Copy beneath each block, and Insert and Run beneath those in Python."""

    def add(block: re.Match[str]) -> str:
        buttons = button("copy", "", "Copy")
        if (python := BLOCK.fullmatch(block[0])) and (code := _code(python)):
            buttons += button("insert", "", "Insert") + button("run", _id(code), "Run")
        return f'{block[0]}<div class="ja-code-actions">{buttons}</div>'

    return re.sub(r"(?s)<pre>.*?</pre>", add, rendered)


def _code(block: re.Match[str]) -> str:
    code = html.unescape(re.sub(r"<[^>]*>", "", block[2])).strip()
    return script_in(code, labelled=bool(block[1]))


def _id(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()[:32]
