"""CSV and TSV. A large file is sampled at its start, its end and places between."""

import csv
import io
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted
from jupyter_agent.tools.documents.findings import Finding, Note, Source
from jupyter_agent.tools.documents.tables.layout import Layout, filled, find_layout, quoted
from jupyter_agent.tools.documents.tables.structured import database
from jupyter_agent.tools.documents.tables.table import Table, about
from jupyter_agent.tools.extras import require

WHOLE = 2_000_000  # bytes; a larger file is sampled
HEAD, SLICE, SLICES = 600_000, 30_000, 16
LARGE = 1_000_000_000  # worth a warning before it is loaded
SNIFFED_LINES = 300


@frozen
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False

    def split(self, lines: Iterable[str]) -> list[list[str]]:
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.spaced,
        )
        users_limit = csv.field_size_limit(WHOLE)  # pandas has none, and a geometry can be long
        try:
            return list(reader)
        finally:
            csv.field_size_limit(users_limit)

    def options(self) -> dict[str, object]:
        names = {"sep": ",", "quotechar": '"', "escapechar": None, "skipinitialspace": False}
        values = (self.separator, self.quote, self.escape, self.spaced)
        return {n: v for (n, usual), v in zip(names.items(), values, strict=True) if v != usual}


def inspect_delimited(source: Source, _part: str) -> Finding:
    size = source.path.stat().st_size
    data, head_lines = _sample(source.path, size)
    decoded = require("bs4", "documents").UnicodeDammit(
        data, user_encodings=["utf-8", "cp1252", "latin-1"]
    )
    if "\0" in decoded.unicode_markup:
        raise ToolError(
            f"{source.name} holds NUL characters, at which pandas would cut values short. "
            "Save it again as CSV in UTF-8, or remove them in a script."
        )
    lines = list(io.StringIO(decoded.unicode_markup, newline=""))
    dialect = _dialect(lines[:SNIFFED_LINES])
    *rows, unclosed = dialect.split([*lines[:head_lines], ""])
    numbered, estimate, notes = None, "", []
    if unclosed and not head_lines:
        raise ToolError(
            f"A quote opens in row {len(rows) + 1} of {source.name} and never closes, so the file "
            "may be cut off. Mend that row, or load it with quoting=3 to take quotes as text."
        )
    if head_lines:
        numbered = len(rows)
        rows += _later_rows(dialect, lines[head_lines:], len(rows[-1]) if rows else 0)
        per_byte = numbered / head_lines * len(lines) / len(data)
        estimate = about(size * per_byte)
        notes.append(Note(f"sampled {counted(len(rows), 'row')}; the others may differ in type"))
    if not any(map(filled, rows)):
        raise ToolError(f"{source.name} holds no table: it has only blank lines.")
    if size > LARGE:
        notes.append(
            Note("it may not fit in memory: add usecols or nrows, or query it with DuckDB")
        )
    options = dialect.options() | _encoding(decoded.original_encoding, notes)
    layout = _without_long_rows(source, rows, find_layout(rows))
    if layout.header is not None and any(
        len(rows[i]) > len(rows[layout.header]) for i in layout.body
    ):
        options["index_col"] = False  # or pandas would shift every name by one column
    skips = layout.header != 0 or sum(map(bool, rows)) > len(layout.body) + 1
    if skips and any(line.endswith("\r") for line in lines):
        options["engine"] = "python"  # with such line ends, the C engine skips the wrong rows
    table = Table(rows, layout, dialect.separator, numbered)
    if len(table.columns) == 1:
        words = {len(str(cell).split()) for cell in table.columns[0].cells}
        if table.columns[0].kind == "text" and len(words) == 1 and words != {1}:
            notes.append(Note(r"if its spaces separate columns, load it with sep=r'\s+' instead"))
    return table.describe(source, "read_csv", options, estimate, notes).finding(source.name)


def _sample(path: Path, size: int) -> tuple[bytes, int | None]:
    """Whole lines, and how many of them come from the start if they are not all."""
    with path.open("rb") as file:
        if size <= WHOLE:
            return file.read(), None
        head = file.read(HEAD)
        end = b"\n" if b"\n" in head else b"\r"
        parts = [head[: head.rfind(end) + 1]]
        if head.count(end) < 3:
            raise ToolError(f"Its lines are longer than {HEAD // 3:,} bytes, too long to sample.")
        for number in range(1, SLICES + 1):
            file.seek(HEAD + (size - SLICE - HEAD) * number // SLICES)
            piece = file.read(SLICE).partition(end)[2]
            parts.append(piece if number == SLICES else piece[: piece.rfind(end) + 1])
    return b"".join(parts), parts[0].count(end)


def _later_rows(dialect: Dialect, lines: list[str], width: int) -> list[list[str]]:
    """A slice may begin inside a quoted cell, so only rows of the usual width are trusted."""
    rows = dialect.split(line for line in lines if line.count(dialect.quote) % 2 == 0)
    if len(rows) < len(lines):
        return [row for row in rows if len(row) == width]
    last = max((i for i, row in enumerate(rows) if len(row) == width), default=len(rows))
    return [row for row in rows[: last + 1] if len(row) == width] + rows[last + 1 :]


def _dialect(lines: list[str]) -> Dialect:
    """DuckDB's proposal, unless a usual separator splits the lines more evenly.

    Title rows, notes and decimal commas all mislead the sniffer.
    """
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        return Dialect(declared[1])

    def evenness(dialect: Dialect) -> int:
        widths = Counter(len(row) for row in dialect.split(lines) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max([*_sniffed(lines), *map(Dialect, "\t;|,")], key=evenness)
    rows = [row for row in best.split(lines) if row]
    if not evenness(best):
        return Dialect(",")
    if best.separator == "," and len(rows[0]) == 1:
        below = [line.strip() for line in lines[1:] if line.strip()]
        decimals = all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in below)
        if decimals or evenness(best) <= max(1, len(rows) // 10):
            return Dialect(";" if decimals else "\t")  # one column, whose values hold commas
    later = [cell for row in rows for cell in row[1:] if cell]
    return replace(best, spaced=sum(cell[0] == " " for cell in later) > len(later) / 2)


def _sniffed(lines: list[str]) -> list[Dialect]:
    """The dialect, if it quotes with apostrophes or escapes with backslashes."""
    if not any("'" in line or "\\" in line for line in lines):
        return []
    duckdb = require("duckdb", "documents")
    with tempfile.TemporaryDirectory() as folder, database() as connection:
        sample = Path(folder, "sample.csv")
        sample.write_bytes("".join(line.rstrip("\r\n") + "\n" for line in lines).encode())
        try:
            query = "SELECT Delimiter, Quote, Escape FROM sniff_csv(?, ignore_errors = true)"
            separator, quote, escape = connection.execute(query, [str(sample)]).fetchone()
        except duckdb.Error:
            return []
    if quote != "'" and escape != "\\":
        return []
    return [Dialect(separator, "'" if quote == "'" else '"', "\\" if escape == "\\" else None)]


def _encoding(encoding: str, notes: list[Note]) -> dict[str, Any]:
    if encoding in ("utf-8", "ascii"):
        return {}
    if encoding.startswith("utf-"):
        return {"encoding": encoding[:6]}  # without its byte order, so that the mark is consumed
    notes.append(Note("it is not UTF-8; if its accents look wrong, try another encoding"))
    return {"encoding": encoding}


def _without_long_rows(source: Source, rows: list[list[str]], layout: Layout) -> Layout:
    """A row with more cells than the header has a stray separator, so its values are shifted."""
    if not layout.body:
        return layout
    first = rows[layout.body[0] if layout.header is None else layout.header]
    width = len(first)
    long = [index for index in layout.body if filled(rows[index][width:])]
    notes = list(layout.notes)
    if len(long) > len(layout.body) / 2 or len(long) > 40:
        raise ToolError(
            f"{source.name} has {counted(len(long), 'row')} with more than {width} cells, "
            f"first row {long[0] + 1}: its header lacks a name, or values hold the separator "
            "without quotes. Read its first lines to see which."
        )
    if long:
        text = (
            f"left out {counted(len(long), 'row')} with more cells than the header; tell the user"
        )
        notes.append(Note(text, f"row {long[0] + 1}: {quoted(rows[long[0]])}"))
    if short := [index for index in layout.body if filled(first[len(rows[index]) :])]:
        text = f"{counted(len(short), 'row')} with too few cells will end in missing values"
        notes.append(Note(text, f"row {short[0] + 1}: {quoted(rows[short[0]])}"))
    return replace(layout, body=[i for i in layout.body if i not in long], notes=tuple(notes))
