"""CSV and TSV. A large file is sampled at its start, its end and places between."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.files.text import decoded
from jupyter_agent.tools.documents.findings import Finding, Note, Source, about
from jupyter_agent.tools.documents.tables.layout import Block, filled, find_blocks
from jupyter_agent.tools.documents.tables.spellings import is_typed, number
from jupyter_agent.tools.documents.tables.table import Table, describe_blocks, ends

WHOLE = 2_000_000  # bytes; a larger file is sampled
HEAD, SLICE, SLICES = 600_000, 30_000, 16
DECODED_WHOLE = 50_000_000  # up to here every byte has a say in the encoding
LARGE = 1_000_000_000  # worth a warning before it is loaded
SNIFFED_LINES, SNIFFED_CHARACTERS = 200, 20_000
ROW_NAMES = (
    "the header is one name short, so the first column, 'Unnamed: 0', is taken for row names as "
    "R saves them; if it is the last name that is missing, every name is one column off"
)

Options = dict[str, Any]  # those of read_csv


def inspect_delimited(source: Source, part: str) -> Finding:
    size = source.path.stat().st_size
    data, head_lines = _sample(source.path, size)
    text, encoding = decoded(data)
    if head_lines and size <= DECODED_WHOLE:
        encoding = decoded(source.path.read_bytes())[1]
    if "\0" in text:
        raise ToolError(
            f"{source.name} holds NUL characters, at which pandas would cut values short. "
            "Save it again as CSV in UTF-8, or remove them in a script."
        )
    lines = list(io.StringIO(text, newline=""))
    options, notes = _dialect(lines[:SNIFFED_LINES]), []
    *rows, unclosed = split([*lines[:head_lines], ""], options)
    if unclosed and not head_lines:
        raise ToolError(
            f"A quote opens in row {len(rows) + 1} of {source.name} and never closes, so the file "
            "may be cut off. Mend that row, or load it with quoting=3 to take quotes as text."
        )
    numbered = len(rows)
    if head_lines:
        rows += _later_rows(lines[head_lines:], options, max(map(len, rows[-3:]), default=0))
        notes.append(Note(f"sampled {counted(len(rows), 'row')}; the others may differ in type"))
    if not any(map(filled, rows)):
        raise ToolError(f"{source.name} holds no table: it has only blank lines.")
    if encoding not in ("utf-8", "ascii"):
        # UTF-16 is named without its byte order, so that pandas consumes the mark.
        options["encoding"] = encoding[:6] if encoding.startswith("utf") else encoding
    if encoding in ("cp1252", "latin-1"):
        notes.append(Note("it is not UTF-8; if its accents look wrong, try another encoding"))
    if size > DECODED_WHOLE:
        options["encoding_errors"] = "backslashreplace"
        notes.append(Note(r"a byte of another encoding outside the sample loads as \xe9 or such"))
    for option in sorted(options.keys() & {"escapechar", "quotechar"}):
        notes.append(Note(f"{option} takes {options[option]} out of the values of every column"))
    if "skipinitialspace" in options:
        notes.append(Note("skipinitialspace takes the leading spaces out of every column"))
    if _is_spaced(rows):
        notes.append(Note(r"if spaces separate its columns, load it with only sep=r'\s+' instead"))
    if size > LARGE:
        notes.append(Note("it may not fit in memory: add usecols, or query it with DuckDB"))
    if any(line.endswith("\r") for line in lines):
        options["engine"] = "python"  # with such line ends, the C engine skips the wrong rows
    separator = options.get("sep", ",")
    if _has_row_names(rows, lines, separator):
        rows[0].insert(0, " ")  # unlike the saved header, so the loading line spells out the names
        notes.append(Note(ROW_NAMES))
    blocks = [block for block in find_blocks(rows, bool(head_lines)) if block.span[0] < numbered]
    tables = [Table(_without_long_rows(source, block), separator, numbered) for block in blocks]
    if head_lines:
        tables[-1].estimate = about(size * numbered / head_lines * len(lines) / len(data))
    found = describe_blocks(
        source.name,
        tables,
        lambda arguments: source.line(f"pd.read_csv({source.argument}{arguments})"),
        options,
        part,
    )
    remarks = "".join(f"\n{note.worded(False)}" for note in notes)
    raw = ends([line.rstrip("\r\n") for line in lines], is_whole=not head_lines)
    return replace(
        found, text=f"{found.text}{remarks}\n{raw}", schema_text=f"{found.schema_text}{remarks}"
    )


def split(lines: Iterable[str], options: Options) -> list[list[str]]:
    dialect = {"delimiter" if name == "sep" else name: value for name, value in options.items()}
    users_limit = csv.field_size_limit(WHOLE)  # pandas has none, and a geometry can be long
    try:
        return list(csv.reader(lines, **dialect))
    finally:
        csv.field_size_limit(users_limit)


def _dialect(lines: list[str]) -> Options:
    bare = [text for line in lines if (text := line.rstrip("\r\n"))]
    if bare and (declared := re.fullmatch(r'"?sep=(.)"?\s*', bare[0], re.IGNORECASE)):
        return {"sep": declared[1]}
    sample = "\n".join(bare)[:SNIFFED_CHARACTERS]
    found = _sniffed(sample) if sample else None
    separator = (found and found.delimiter) or ","
    options: Options = {"sep": separator} if separator != "," else {}
    # Paths and words such as 'tis hold these marks too, and would lose them.
    if found and found.escapechar and re.search(r'\\"[^,;\t|\n]', sample):
        options["escapechar"] = found.escapechar
    if found and found.quotechar == "'" and '"' not in sample:
        options["quotechar"] = "'"
    rows = split(bare, options)
    # One column, with commas in its values and no quotes around them.
    values = (number(line) or re.fullmatch(r'[^,"]+(, [^,\d"]+)?', line) for line in bare)
    if not options and rows and len(rows[0]) == 1 < max(map(len, rows)) and all(values):
        return {"sep": ";"}
    later = [cell for row in rows for cell in row[1:] if cell]
    spaced = sum(cell[0] == " " for cell in later) > len(later) * 0.9
    return options | ({"skipinitialspace": True} if spaced else {})


def _has_row_names(rows: list[list[str]], lines: list[str], separator: str) -> bool:
    """Every record has one cell more than the header, and begins with a name of its own."""
    header, records = rows[0], [row for row in rows[1:] if row]
    if len(filled(header)) < len(header) or {len(row) for row in records} != {len(header) + 1}:
        return False
    # Otherwise the cell too many could come from a decimal comma or a trailing separator.
    quoted = lines[0][:1] == lines[1][:1] == '"'
    if not (quoted or separator != ",") or not any(row[-1].strip() for row in records):
        return False
    # A title can be one cell short of the header below it, too.
    is_title = len(header) == 1 or (
        any(map(is_typed, records[-1][1:])) and not any(map(is_typed, records[0][1:]))
    )
    return not is_title and len({row[0] for row in records}) == len(records)


def _sniffed(sample: str) -> Any:
    """CleverCSV is right more often, but too large to require, and a CSV must open without it."""
    if find_spec("clevercsv"):
        from clevercsv import Detector

        return Detector().detect(sample, delimiters=list(",;\t|"))
    try:
        return csv.Sniffer().sniff(sample, delimiters=",;\t|")
    except csv.Error:
        return None


def _is_spaced(rows: list[list[str]]) -> bool:
    """One column, whose lines all have as many words, with numbers among them."""
    words = [row[0].split() for row in rows[-SNIFFED_LINES:] if len(row) == 1]
    if max(map(len, rows)) > 1 or len(set(map(len, words))) != 1:
        return False
    return len(words[-1]) > 1 and any(map(number, words[-1]))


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
        for step in range(1, SLICES + 1):
            file.seek(HEAD + (size - SLICE - HEAD) * step // SLICES)
            piece = file.read(SLICE).partition(end)[2]
            parts.append(piece if step == SLICES else piece[: piece.rfind(end) + 1])
    return b"".join(parts), parts[0].count(end)


def _later_rows(lines: list[str], options: Options, width: int) -> list[list[str]]:
    """A slice may begin inside a quoted cell, so only rows of the usual width are trusted."""
    rows = split((line for line in lines if line.count('"') % 2 == 0), options)
    last = max((i for i, row in enumerate(rows) if len(row) == width), default=len(rows))
    footer = rows[last + 1 :] if len(rows) == len(lines) else []
    return [row for row in rows[: last + 1] if len(row) == width] + footer


def _without_long_rows(source: Source, block: Block) -> Block:
    """A row with more cells than the header has a stray separator, so its values are shifted."""
    rows = block.rows
    first = max((rows[index] for index in block.header or block.body[:1]), key=len)
    long = [index for index in block.body if filled(rows[index][len(first) :])]
    if len(long) > len(block.body) / 2 or len(long) > 40:
        raise ToolError(
            f"{source.name} has {counted(len(long), 'row')} with more than {len(first)} cells, "
            f"first row {long[0] + 1}: its header lacks a name, or values hold the separator "
            "without quotes. Read its first lines to see which."
        )
    block.left_out["with more cells than the header; tell the user"] = long
    block.body = [index for index in block.body if index not in long]
    block.doubtful["with too few cells"] = [i for i in block.body if filled(first[len(rows[i]) :])]
    return block
