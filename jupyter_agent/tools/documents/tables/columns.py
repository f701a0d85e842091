"""What a column holds, and what pandas must be told so that it reads the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta

from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.documents.findings import Note
from jupyter_agent.tools.documents.tables import spellings
from jupyter_agent.tools.documents.tables.spellings import Cell, Number, is_missing

DATE_NAME = re.compile(r"date|datum|fecha|when|day|time|created|updated|born|_(?:at|on)$", re.I)
CODE = re.compile(r"\+?0\d+|\+\d{8,}")  # postal codes, account and telephone numbers
ZONED = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d:?\d\d)$")
EXACT_DIGITS = 15  # what a float keeps


@dataclass
class Column:
    label: Cell  # as pandas names it on reading
    name: str
    cells: Sequence[Cell]
    kind: str = "text"
    missing: int = 0
    markers: frozenset[str] = frozenset()  # its spellings of a missing value
    kept: frozenset[str] = frozenset()  # values that pandas would take for missing
    as_text: bool = False  # pandas must not infer its type
    conversion: str = ""  # an expression, with {} for the column as it was read
    notes: list[Note] = field(default_factory=list)  # each continues a sentence about it
    numbers: dict[str, Number] = field(default_factory=dict)  # if it holds numbers as text
    decimal: str = ""  # its decimal mark, where it shows one or the other

    @property
    def marks(self) -> frozenset[str]:
        return frozenset(mark for number in self.numbers.values() for mark in number.marks)

    @property
    def oddly_padded(self) -> bool:
        """With no-break spaces or the like, which pandas does not pass over."""
        return any(isinstance(c, str) and c.strip() != c.strip(" \t") for c in self.cells)

    def note(self, text: str, example: str = "") -> None:
        self.notes.append(Note(text, example))


def examine(column: Column, place: Callable[[int], str]) -> None:
    """Settle its kind. `place` names the row of the cell at a position."""
    counts = Counter(column.cells)
    column.markers = frozenset(c for c in counts if isinstance(c, str) and is_missing(c))
    values = [cell for cell in counts if cell not in column.markers]
    texts = {cell.strip() for cell in values if isinstance(cell, str)}
    native = [cell for cell in values if not isinstance(cell, str)]
    if not values:
        column.kind = "empty"
    elif not texts:
        column.kind = _native_kind(native)
        if column.kind == "mixed":
            column.note("mixes numbers with dates, times or truth values")
    elif not native and {text.lower() for text in texts} <= {"true", "false"}:
        column.kind = "boolean"
        if any(cell not in texts for cell in values):
            column.as_text = True
            column.conversion = "{}.str.strip().str.lower().map({{'true': True, 'false': False}})"
    elif not (_as_numbers(column, texts, native) or _as_dates(column, texts, native)):
        _as_text(column, counts, place)
    column.missing = sum(counts[marker] for marker in column.markers)
    if column.kind == "integer" and DATE_NAME.search(column.name):
        _mention_serial_dates(column, values)


def _native_kind(cells: Sequence[Cell]) -> str:
    for kind, name in ((bool, "boolean"), (date, "date"), (time, "time"), (timedelta, "duration")):
        if any(isinstance(cell, kind) for cell in cells):
            return name if all(isinstance(cell, kind) for cell in cells) else "mixed"
    whole = all(isinstance(c, int) or (isinstance(c, float) and c.is_integer()) for c in cells)
    return "integer" if whole else "number"


def _as_numbers(column: Column, texts: set[str], native: Sequence[Cell]) -> bool:
    if _native_kind(native) not in ("integer", "number"):
        return False
    numbers: dict[str, Number] = {}
    for text in texts:
        if not (found := spellings.number(text)):
            return False
        numbers[text] = found
    if all(text.lstrip("+").isdigit() for text in texts) and any(
        CODE.fullmatch(text) or len(text) > EXACT_DIGITS for text in texts
    ):
        column.note("holds codes with leading zeros or many digits, so it is kept as text")
        return False
    decimals = frozenset(".,").intersection(*(found.decimals for found in numbers.values()))
    units = {found.unit for found in numbers.values()} - {""}
    if not decimals or len(units) > 1:
        column.note(f"mixes {'units' if decimals else 'decimal marks'}, so it is left as text")
        return False
    if units:
        column.note("has a unit beside its numbers, which is dropped, not scaled", units.pop())
    column.numbers, column.decimal = numbers, min(decimals) if len(decimals) == 1 else ""
    whole = all(text.lstrip("-+").isdigit() for text in texts)
    column.kind = _native_kind(native) if whole else "number"
    return True


def _as_dates(column: Column, texts: set[str], native: Sequence[Cell]) -> bool:
    if not all(isinstance(cell, date) for cell in native):
        return False
    forms = spellings.date_formats(texts)
    if len(forms) > 1:
        choices = " or ".join(f"format={form!r}" for form in forms)
        column.note(
            f"has ambiguous dates and is left as text: use pd.to_datetime with {choices}, "
            "and ask the user if nothing shows which",
            repr(min(texts)),
        )
    elif not forms and all(spellings.DATE_SHAPE.fullmatch(text) for text in texts):
        shapes = {re.sub(r"\d{1,2}|[A-Za-z]+", "9", text): text for text in sorted(texts)}
        column.note(
            "looks like dates, but no one format reads them all, so it is left as text",
            ", ".join(map(repr, [*shapes.values()][:4])),
        )
    if len(forms) != 1:
        return False
    column.kind = "date"
    zoned = ", utc=True" if any(ZONED.search(text) for text in texts) else ""
    if zoned:
        column.note("has time zone offsets, and is converted to UTC")
    if "%y" in forms[0]:
        column.note("has two-digit years, read as 1969 to 2068")
    column.conversion = f"pd.to_datetime({{}}{_stripping(column)}, format={forms[0]!r}{zoned})"
    column.as_text = "." in forms[0] and not native  # or a thousands point would swallow it
    return True


def _stripping(column: Column) -> str:
    padded = (c for c in column.cells if isinstance(c, str) and c != c.strip())
    if all(cell in column.markers for cell in padded):
        return ""
    if all(isinstance(cell, str) for cell in column.cells):
        return ".str.strip()"
    return ".map(lambda v: v.strip() if isinstance(v, str) else v)"


def _as_text(column: Column, counts: Counter[Cell], place: Callable[[int], str]) -> None:
    values = [cell for cell in counts if cell not in column.markers]
    odd = {cell for cell in values if not spellings.is_typed(cell)}
    strays, present = sum(counts[cell] for cell in odd), sum(counts[cell] for cell in values)
    if 0 < strays <= present / 2:
        position = next(i for i, cell in enumerate(column.cells) if cell in odd)
        column.note(
            f"is mostly numbers or dates, but is left as text because of {counted(strays, 'cell')}",
            f"{place(position)}: {one_line(str(column.cells[position]), 40)!r}",
        )
    # In a column of words, None is a word, and among two-letter codes NA is a place.
    codes = all(isinstance(cell, str) and len(cell) == 2 and cell.isupper() for cell in values)
    column.kept = column.markers & ({"None", "NA"} if codes else {"None"})
    if column.kept:
        column.note("has cells that pandas would drop as missing, kept as text", min(column.kept))
    blanks = {marker for marker in column.markers if not marker.strip()}
    column.markers = (column.markers & spellings.PANDAS_MISSING) - column.kept | blanks
    column.as_text = len(odd) < len(values)
    if tidying := _stripping(column) + _normalising(column, values):
        column.conversion = "{}" + tidying


def _normalising(column: Column, values: Sequence[Cell]) -> str:
    """Texts that look the same must compare the same."""
    if not all(isinstance(cell, str) for cell in values):
        return ""
    texts = [str(cell).strip() for cell in values]
    composed = all(unicodedata.is_normalized("NFC", text) for text in texts)
    steps = "" if composed else ".str.normalize('NFC')"
    if any("\xa0" in text for text in texts):
        column.note("has no-break spaces, which are made ordinary ones")
        steps += r".str.replace('\xa0', ' ')"
    return steps


def _mention_serial_dates(column: Column, values: Iterable[Cell]) -> None:
    days = [float(str(value)) for value in values]
    if min(days) > 0 and 15_000 < max(days) < 70_000:
        column.note(
            "may hold spreadsheet day numbers: if so, convert it with "
            "pd.to_datetime(column, unit='D', origin='1899-12-30')"
        )


def settle_numbers(columns: Sequence[Column], separator: str | None) -> dict[str, str]:
    """Choose each column's decimal mark; return the options that spare a conversion.

    `separator` is None for a workbook, whose text cells pandas does not parse by options.
    """
    numeric = [column for column in columns if column.numbers]
    shown = {column.decimal for column in numeric} - {""}
    usual = min(shown) if len(shown) == 1 and (shown == {"."} or separator != ",") else ""
    for column in numeric:
        column.decimal = column.decimal or _undecided_mark(column, usual, separator)
    decimal = "," if separator and {c.decimal for c in numeric} - {""} == {","} else "."
    thousands = ""
    for column in numeric:
        own = column.decimal or decimal
        found = column.numbers.values()
        marks = column.marks
        dressed = column.oddly_padded or any(
            n.unit or n.odd_sign or n.odd_characters for n in found
        )
        grouping = marks - {own}
        if separator and not dressed and grouping and own not in marks:
            column.kind = "integer"
        agrees = own == decimal or not marks
        if separator and agrees and not dressed and grouping in ({","}, {"."}):
            thousands = min(grouping)
        elif dressed or grouping or (own in marks and own != decimal):
            column.as_text = True
            column.conversion = _cleaning(column, own)
    options = {"decimal": decimal} if decimal == "," else {}
    return options | ({"thousands": thousands} if thousands else {})


def _undecided_mark(column: Column, usual: str, separator: str | None) -> str:
    """For values such as 1.234, which read both ways. `usual` is the other columns' mark."""
    if not (mark := "".join(column.marks & {".", ","})):
        return usual
    decimal = usual or ("," if mark == "," and separator == ";" else ".")
    unsurprising = mark == decimal == "." and separator == ","
    if not unsurprising and mark != usual:
        role = "a decimal mark" if mark == decimal else "a thousands mark"
        example = min(text for text in column.numbers if mark in text)
        column.note(f"is ambiguous: {mark!r} is read as {role}; check that", repr(example))
    return decimal


def _cleaning(column: Column, decimal: str) -> str:
    found = column.numbers.values()
    steps = ".str.strip()" if column.oddly_padded else ""
    steps += ".str.normalize('NFKC')" if any(n.odd_characters for n in found) else ""
    units = "".join({re.escape(n.unit) + "|" for n in found if n.unit})
    marks = "".join(sorted(column.marks - {decimal, " "}))
    steps += f".str.replace({f'{units}[{marks} ]'!r}, '', regex=True)"
    if any(n.odd_sign for n in found):
        steps += r".str.replace(r'^\((.*)\)$', r'-\1', regex=True)"
        steps += r".str.replace(r'^(.*)-$', r'-\1', regex=True).str.replace('−', '-')"
    if decimal == ",":
        steps += ".str.replace(',', '.')"
    if all(isinstance(cell, str) for cell in column.cells):
        return f"pd.to_numeric({{}}{steps})"
    # The cells of a workbook that are numbers already must not go through the text steps.
    column.as_text = False
    return f"pd.to_numeric({{0}}{steps}.fillna({{0}}))"
