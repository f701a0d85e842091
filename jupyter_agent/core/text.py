"""Bounding text for a model or a single line."""

from jupyter_agent.core.loading import lazy_regex

ANSI = lazy_regex(r"\x1b\[[0-9;?]*[A-Za-z]")
# Models are told to begin with a comment, but IPython wants a cell magic on the first line.
ABOVE_CELL_MAGIC = lazy_regex(r"\A(?:[ \t]*(?:#.*|\r)?\n)+(?=%%)")
LEFT_OUT = lazy_regex(r"\n\[… [\d,]+ characters left out …\]\n")  # as `head_and_tail` puts it


def as_cell(script: str) -> str:
    return ABOVE_CELL_MAGIC.sub("", script).strip("\n")


def head_and_tail(text: str, limit: int) -> str:
    """At most about `limit` characters, with the middle left out and counted."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit * 2 // 3], text[len(text) - limit // 3 :]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out …]\n{tail}"


def one_line(text: str, limit: int = 120) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
