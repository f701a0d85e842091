"""The first rows of a result, as text for the model and as HTML for the page."""

from html import escape

from jupyter_agent.core.text import one_line
from jupyter_agent.kernel.sql.database import Rows

CELL_CHARACTERS = 200
SOLE_COLUMN_CHARACTERS = 2000  # a plan, or a table's definition


def cell(value: object, limit: int) -> str:
    if isinstance(value, bytes | memoryview):
        return f"<{len(value):,} bytes>"
    if isinstance(value, str) and (value != " ".join(value.split()) or value in ("", "NULL")):
        value = repr(value)  # so that stray spaces and empty text can be seen
    text = "NULL" if value is None else str(value)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def rows_of(result: Rows, most: int) -> Rows:
    if (frame := result.frame) is None:
        return Rows(result.columns, result.rows[:most])
    head = frame.head(most).astype(object)
    rows = list(head.where(head.notna(), None).itertuples(index=False, name=None))
    return Rows(tuple(map(str, frame.columns)), rows)


def _lines(table: Rows) -> list[list[str]]:
    limit = SOLE_COLUMN_CHARACTERS if len(table.columns) <= 2 else CELL_CHARACTERS
    header = [one_line(column, CELL_CHARACTERS) for column in table.columns]
    return [header, *([cell(value, limit) for value in row] for row in table.rows)]


def fitting(table: Rows, characters: int) -> Rows:
    """As many whole rows as fit, and at least one."""
    used = 0
    for number, line in enumerate(_lines(table)):
        used += sum(len(text) + 3 for text in line)
        if used > characters and number > 1:
            return Rows(table.columns, table.rows[: number - 1])
    return table


def as_text(table: Rows) -> str:
    return "\n".join(" | ".join(line) for line in _lines(table))


def as_html(table: Rows) -> str:
    header, *rows = _lines(table)

    def line(tag: str, texts: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-height: 24em; overflow: auto">'
        f'<table class="dataframe"><thead>{line("th", header)}</thead><tbody>{body}</tbody></table>'
        "</div>"
    )
