"""What every reader is given, and what it hands back."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted, one_line

TEXT_LIMIT = 12_000  # characters of one answer
SHOWN_COLUMNS, SHOWN_ROWS, SHOWN_NOTES = 60, 5, 20
LONGEST_LINE = 8_000


@frozen
class Source:
    path: Path  # where the bytes are now; a temporary file for a member of an archive
    name: str  # for messages
    argument: str  # Python code for it, as a loading line passes it to a reader
    imports: tuple[str, ...] = ()  # the modules that `argument` needs

    def line(self, expression: str, *imports: str) -> str:
        modules = ", ".join(sorted({*self.imports, *imports}) + ["pandas as pd"])  # noqa: RUF005
        return f"import {modules}; df = {expression}"


@frozen
class Note:
    """Something to know about a file. Only `example` may quote a value."""

    text: str
    example: str = ""

    def worded(self, values: bool) -> str:
        return f"Note: {self.text}" + (f" ({self.example})." if values and self.example else ".")


def long_integers(
    columns: Sequence[tuple[str, str, int]], preview: Sequence[Sequence[object]]
) -> list[Note]:
    """For typed columns whose first rows hold integers that a float cannot."""
    return [
        Note(
            f"{name!r} has integers of over 15 digits, which are rounded if it loads as float, "
            "as with a missing value; check its dtype, and if so load it as text"
        )
        for c, (name, kind, _) in enumerate(columns)
        if "INT" in kind.upper() and any(re.fullmatch(r"-?\d{16,}", str(row[c])) for row in preview)
    ]


@frozen
class Finding:
    summary: str
    text: str
    schema_text: str | None = None  # the same without any value; None where that is not possible
    tables: Sequence["Description"] = ()


@frozen
class Description:
    """What is told about any table, whatever its format."""

    shape: str
    columns: Sequence[tuple[str, str, int]]  # name, kind, missing cells
    line: str
    preview: Sequence[Sequence[object]] = ()
    notes: Sequence[Note] = ()
    named: bool = True  # False: what was taken for names may be a row of values
    title: str = ""
    has_header_row: bool = False  # its format does not declare names, so they come from a row

    def finding(self, heading: str) -> Finding:
        summary = f"{heading}: {self.shape}"
        titled = f"{summary}, under {one_line(self.title, 200)!r}" if self.title else summary
        schema = self._text(values=False) if self.named else self._nameless()
        return Finding(summary, f"{titled}\n{self._text(True)}", f"{summary}\n{schema}", [self])

    def _text(self, values: bool) -> str:
        columns = [
            f"{name[:80] + '…' * (len(name) > 80)!r} {kind}"
            + (f" ({missing:,} missing)" if missing and values else "")
            for name, kind, missing in self.columns[:SHOWN_COLUMNS]
        ]
        if more := len(self.columns[SHOWN_COLUMNS:]):
            columns.append(f"and {more:,} more")
        lines = [f"Columns: {', '.join(columns)}", self._loading()]
        lines += [note.worded(values) for note in self.notes[:SHOWN_NOTES]]
        if more := len(self.notes[SHOWN_NOTES:]):
            lines.append(f"({counted(more, 'more note')} on later columns: check their types.)")
        if values and self.preview:
            lines += ["First rows:", *map(shown_row, self.preview[:SHOWN_ROWS])]
        return "\n".join(lines)

    def _loading(self) -> str:
        if len(self.line) > LONGEST_LINE:
            return "It has too many columns for one line: load it, then convert them in a loop."
        return f"Load with: {self.line}"

    def _nameless(self) -> str:
        text = "The names are withheld, because the first row may hold values and not a header."
        text += " If it is a header, the user can share them by loading the file in their own cell."
        has_names = any(repr(name) in self.line for name, _, _ in self.columns[:SHOWN_COLUMNS])
        return text if has_names or self.columns[SHOWN_COLUMNS:] else f"{text}\n{self._loading()}"


def names_sent(tables: Iterable[Description]) -> str:
    """For the user, under `share=schema`: only they can tell whether that row is a header."""
    is_sent = any(table.named and table.has_header_row for table in tables)
    return "; the top row was taken for a header, and sent as column names" * is_sent


def shown_row(row: Sequence[object]) -> str:
    cells = [one_line(str(cell), 60) for cell in row[: SHOWN_COLUMNS // 2]]
    return " | ".join(cells + ["…"] * (len(row) > len(cells))).rstrip(" |")


def about(rows: float) -> str:
    return f"about {float(f'{rows:.2g}'):,.0f} rows"


def joined(summary: str, parts: Sequence[Finding], rest: str = "") -> Finding:
    """As many parts as fit in one answer. `rest` says how to see the others."""
    texts, schemas = [summary], [summary]
    for number, part in enumerate(parts):
        if number and sum(map(len, texts)) + len(part.text) > TEXT_LIMIT:
            unseen = "\n".join([*(one_line(p.summary) for p in parts[number:][:40]), rest])
            texts.append(f"Not shown ({len(parts) - number}):\n{unseen}")
            schemas.append(texts[-1])
            break
        texts.append(part.text)
        schemas.append(part.schema_text or part.summary)
    tables = [table for part in parts for table in part.tables]
    return Finding(summary, "\n\n".join(texts), "\n\n".join(schemas), tables)
