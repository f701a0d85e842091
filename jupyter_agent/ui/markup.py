"""Untrusted text as safe HTML: Markdown with maths, highlighted code, hidden characters shown."""

import html
import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.markdown import markdown_parser
from jupyter_agent.core.text import head_and_tail

NO_MATHS = "tex2jax_ignore mathjax_ignore"
LONGEST_HIGHLIGHTED = 100_000
LONGEST_MARKDOWN = 200_000
SHORT_NAME = 24  # characters that fit on one line of the sidebar
MATHS = lazy_regex(
    r"\$\$(?P<block>[^$]{1,4000}?)\$\$|\\\[(?P<bracket>.{1,4000}?)\\\]"
    r"|\\\((?P<paren>.{1,1000}?)\\\)|\$(?P<inline>(?!\s)[^$\n`]{1,1000}?(?<![\s\\]))\$(?!\w)",
    re.DOTALL,
)
PRICE = lazy_regex(r"\d[\d,.]*[A-Za-z]{0,2}[,;:)]? [^\\^_={}]*[A-Za-z]{2}[^\\^_={}]*")
ACTIVE_TEX = lazy_regex(r"\\(?:href|url|require|style|class|cssId|unicode|def|let|\w*command)\b")
BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"
CONTROLS = lazy_regex(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A word, a number, or a variable's or file's name; or else a mark that a line may end with.
NAME_OR_MARK = re.compile(r"(?P<name>\w+(?:[.-]\w+|,\d{3}\b)*)|[(\[,/=]")
TAGS = (
    "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong"
    " table tbody td th thead tr ul"
)


def _is_hidden(character: str) -> bool:
    kind = unicodedata.category(character)
    selector = "\ufe00" <= character <= "\ufe0e" or "\U000e0100" <= character <= "\U000e01ef"
    return kind[0] in "CZ" or selector or character in BLANK_LETTERS


def visible(text: str) -> str:
    """With invisible and direction-changing characters spelled out."""
    return re.sub(
        r"[^\n\t -~]",
        lambda found: f"⟨U+{ord(found[0]):04X}⟩" if _is_hidden(found[0]) else found[0],
        text.replace("\r\n", "\n"),
    )


def without_controls(text: str) -> str:
    """Plain text that cannot steer a terminal, or turn its own direction round."""
    return CONTROLS.sub(lambda found: visible(found[0]), text.replace("\r\n", "\n"))


def escaped(text: str) -> str:
    return html.escape(visible(text))


def with_whole_names(text: str) -> str:
    """Escaped, and marked so that a narrow panel breaks its lines between names.

    A name that is wider than the panel breaks after an underscore, a dot or a hyphen.
    """
    parts, end, text = [], 0, visible(text)
    for found in NAME_OR_MARK.finditer(text):
        parts.append(html.escape(text[end : found.start()]))
        end = found.end()
        if found["name"] is None:
            parts.append(found[0] + "<wbr>" * (text[end : end + 1].strip() != ""))
        elif "-" in found[0] or len(found[0]) > SHORT_NAME:
            pieces = re.sub(r"[_.]+", r"\g<0><wbr>", found[0])
            parts.append(f'<span class="ja-name">{pieces}</span>')
        else:
            parts.append(found[0])
    return "".join(parts) + html.escape(text[end:])


def literal(text: object) -> str:
    """Text that stays text, on one line, within Markdown."""
    marks = r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(marks, r"\\\g<0>", " ".join(str(text).splitlines())).replace("\\[", "&#91;")


def without_escapes(text: str) -> str:
    """Undo `literal`, outside fenced blocks, for front ends that show plain text."""
    escape = r"(?ms)^(`{3,}).*?^\1$|\\([\\`*\]<>|$&~#_])|&#91;"
    return re.sub(escape, lambda found: found[0] if found[1] else found[2] or "[", text)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def highlighted(code: str, language: str) -> str:
    return f'<pre class="ja-code"><code>{_tokens(visible(code), language)}</code></pre>'


def _tokens(code: str, language: str, _attributes: str = "") -> str:
    if language in ("", "text", "markdown") or len(code) > LONGEST_HIGHLIGHTED:
        return html.escape(code)
    if not (lexer := _lexer(language)):
        return html.escape(code)
    parts = []
    for _, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
        style = _style_of(kind)
        parts.append((style, text))
    if "".join(text for _, text in parts) != code + "\n":  # a card shows exactly what will run
        return html.escape(code)
    parts[-1] = parts[-1][0], parts[-1][1].removesuffix("\n")
    return "".join(
        f'<span class="ja-{style}">{html.escape(text)}</span>' if style else html.escape(text)
        for style, text in parts
    )


@cache
def _style_of(kind: Any) -> str:
    styles = {"Keyword": "k", "Word": "k", "String": "s", "Number": "n", "Comment": "c"}
    styles |= {"Builtin": "b", "Inserted": "add", "Deleted": "del", "Subheading": "c"}
    return next((styles[part] for part in kind if part in styles), "")


@cache
def _lexer(language: str) -> Any:
    from pygments.lexers import find_lexer_class_by_name
    from pygments.util import ClassNotFound

    try:
        return find_lexer_class_by_name("python" if "python" in language else language)()
    except ClassNotFound:
        return None


def markdown(text: str) -> str:
    """Sanitised HTML that loads nothing: an image becomes a link."""
    import nh3

    return nh3.clean(
        _parser().render(head_and_tail(text, LONGEST_MARKDOWN)),
        tags=set(TAGS.split()),
        attributes={"a": {"href", "title"}, "ol": {"start"}, "*": {"class"}}
        | {cell: {"style"} for cell in ("td", "th")},
        url_schemes={"http", "https", "mailto"},
    )


@cache
def _parser() -> Any:
    parser = markdown_parser("commonmark", html=False, highlight=_tokens)
    parser.enable(["table", "strikethrough"]).disable("image")
    parser.inline.ruler.before("escape", "maths", _maths)
    return parser


def _maths(state: Any, silent: bool) -> bool:
    found = MATHS.match(state.src, state.pos, state.posMax)
    if not found or ACTIVE_TEX.search(found[0]) or PRICE.fullmatch(found["inline"] or ""):
        return False
    if not silent:
        tex = html.escape(found[found.lastgroup or 0])
        tex = rf"\[{tex}\]" if found.lastgroup in ("block", "bracket") else rf"\({tex}\)"
        token = state.push("html_inline", "", 0)
        token.content = f'<span class="tex2jax_process mathjax_process">{tex}</span>'
    state.pos = found.end()
    return True


@cache
def style_sheet(name: str = "turn") -> str:
    css = re.sub(r"(?s)/\*.*?\*/", "", Path(__file__).with_name(f"{name}.css").read_text("utf-8"))
    return "<style>" + re.sub(r"\s*([{};,])\s*|(:) ", r"\1\2", " ".join(css.split())) + "</style>"


def block(content: str, kind: str = "") -> str:
    """One output's HTML. MathJax would take two prices for a formula, so it is kept out."""
    return f'<div class="ja {kind} {NO_MATHS}">{content}</div>'
