"""Telling the Python that a model means to run from the other blocks in its reply."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from jupyter_agent.core.loading import lazy_regex

PYTHON = r"\{?\.?(?:i?python3?|py3?|pycon|tool_code)"  # as a block's label
PYTHON_LABEL = lazy_regex(rf"{PYTHON}(?![ \t]+(?:output|result|console)\b)(?:[ \t,:}}].*)?", re.I)
# Small models open a block in the middle of a line too. Prose about fences goes on after the label.
OPENING = lazy_regex(
    r"(?:^[ \t]*+|(?<![`~])(?=(?:`{3,}+|~{3,}+) ?\w*+[ \t]*+\r?\n))"
    r"(?P<fence>`{3,}+|~{3,}+)(?P<label>[^`\n]{0,100}+)\n",
    re.MULTILINE,
)
PROMPT = lazy_regex(r"(?:>>>|In ?\[\d*\]:) ?(.*)")
CONTINUATION = lazy_regex(r"(?:\.\.\.| +\.\.\.:)(?: |$)(.*)")
OTHER_LANGUAGE = lazy_regex(r"^(?:[\w.]++ *+<-|import .*;\s*?$)", re.MULTILINE)
# Calls as printed values have them, as in np.float64(1.5), and those of R, JavaScript and Java.
NO_ACTION = lazy_regex(
    r"(?:np|numpy|datetime|torch|console|System|read|write)\.[\w.]+|data\.frame|[\w.]+\.[A-Z]\w*"
)
UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


class Block(NamedTuple):
    start: int
    end: int | None  # None while it is open
    label: str
    body: str

    @property
    def script(self) -> str:
        """Empty if there is nothing to run."""
        if self.label and not PYTHON_LABEL.fullmatch(self.label):
            return ""
        return script_in(self.body, labelled=bool(self.label))


def blocks(text: str) -> Iterator[Block]:
    """In order, without those that are quoted or stand inside another."""
    position = 0
    while opening := OPENING.search(text, position):
        fence, label = opening["fence"], opening["label"].strip()
        run = f"{fence}{fence[0]}*+"
        at_line_end = "" if PYTHON_LABEL.fullmatch(label) else rf"|(?<!{fence[0]}){run}(?=\s*?$)"
        closing = re.compile(rf"^[ \t]*+{run}{at_line_end}", re.M).search(text, opening.end())
        if closing:
            body = text[opening.end() : closing.start()]
            opens_next = text[closing.end() : closing.end() + 1].isalpha()
            position = closing.start() if opens_next else closing.end()
        else:
            body, position = text[opening.end() :].rstrip().removesuffix(fence[:3]), len(text)
        line_start = text.rfind("\n", 0, opening.start()) + 1
        if not text[line_start : opening.start()].lstrip().startswith(">"):
            yield Block(opening.start(), closing.end() if closing else None, label, body)


def script_in(body: str, labelled: bool) -> str:
    """A block may as well show output, which would pass for a real value if it ran."""
    source = _typed(textwrap.dedent(body).strip())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        if labelled:
            return "" if all(map(_is_literal, tree.body)) else source
        return (
            source if any(map(_acts, ast.walk(tree))) and not OTHER_LANGUAGE.search(source) else ""
        )
    except UNREADABLE:
        return source if labelled else ""


def _typed(source: str) -> str:
    """Of a session at a prompt, only what was typed: the output that it shows is imagined."""
    lines = source.splitlines()
    if not PROMPT.match(next((line for line in lines if line.strip()[:1] not in "#"), "")):
        return source
    typed, found = [], None
    for line in lines:
        if found := PROMPT.match(line) or (CONTINUATION.match(line) if found else None):
            typed.append(found[1])
    return "\n".join(typed).strip()


def _is_literal(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Expr):
        return False
    try:
        ast.literal_eval(statement.value)
    except UNREADABLE:
        return False
    return True


def _acts(node: ast.AST) -> bool:
    """It imports, prints or calls a method."""
    match node:
        case ast.Call(func=ast.Attribute() as method):
            return not NO_ACTION.fullmatch(ast.unparse(method))
        case ast.Call(func=ast.Name(id="print" | "display")):
            return True
    return isinstance(node, ast.Import | ast.ImportFrom)
