"""What a column holds, and how it is loaded. Whatever changes a value leaves a note."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import date, time, timedelta

from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.documents.findings import Note
from jupyter_agent.tools.documents.tables import spellings
from jupyter_agent.tools.documents.tables.spellings import PANDAS_MISSING, PLAIN_NUMBER, Cell

CODE = re.compile(r"[-+]?0\d[\d.]*|\+\d{8,}|\d{16,}")  # a float keeps 15 digits
TRAILING_MINUS = re.compile(r"\d-(?!\d)")
CODE_NAME = re.compile(
    r"code|icd|sku|version|section|phone|(?<![a-z])(?:ids?|ip|tel|fax)(?![a-z])", re.IGNORECASE
)
ADDRESS = re.compile(r"(?:(?:1?\d?\d|2[0-4]\d|25[0-5])(?:\.|$)){4}")  # IPv4
VERSION = re.compile(r"\d\.\d\d?\.\d\d|\d\d\.\d\.\d\d")  # or a date without its zeros
DATE_NAME = re.compile(r"date|datum|fecha|when|day|time|created|updated|born|_(?:at|on)$", re.I)
ZONED = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d:?\d\d)$")
KINDS = ((bool, "boolean"), (date, "date"), (time, "time"), (timedelta, "duration"))


class Column:
    def __init__(self, name: str, cells: Sequence[Cell]) -> None:
        self.name, self.cells, self.kind = name, cells, "text"
        self._counts = Counter(cells)
        self.markers = {c for c in self._counts if isinstance(c, str) and spellings.is_missing(c)}
        self.kept: set[str] = set()  # values that pandas would take for missing
        self.as_text = False  # pandas must not infer its type
        self.conversion = ""  # an expression, with {0} for the column as it was read
        self.notes: list[Note] = []  # each continues a sentence about the column
        values = [cell for cell in self._counts if cell not in self.markers]
        self._saved = [cell for cell in values if isinstance(cell, str)]
        self._native = [cell for cell in values if not isinstance(cell, str)]
        self._texts = list(dict.fromkeys(map(str.strip, self._saved)))
        numbers = list(map(spellings.number, self._texts))
        readable = all(numbers) and _kind(self._native) in ("integer", "number")
        self._numbers = {found for found in numbers if found} if readable else set()
        self.decimals = {m for m in ".," if all(m in marks for marks, _ in self._numbers)}

    @property
    def missing(self) -> int:
        return sum(self._counts[marker] for marker in self.markers)

    def settle(self, separator: str | None, decimal: str) -> None:
        """`decimal` is the mark that the table's columns show, if they agree on one."""
        if not self._texts:
            self.kind = _kind(self._native) if self._native else "empty"
        elif not self._native and {text.lower() for text in self._saved} <= {"true", "false"}:
            self.kind = "boolean"
        elif not (self._as_numbers(separator, decimal) if self._numbers else self._as_dates()):
            self._as_words()
        if unusual := sorted(m for m in self.markers - PANDAS_MISSING if m.strip()):
            self._note("has cells that are loaded as missing", *unusual)
        if self.kind == "integer" and not self.conversion and DATE_NAME.search(self.name):
            days = [float(str(value)) for value in (*self._texts, *self._native)]
            if 15_000 < max(days) < 70_000:
                self._note("may hold spreadsheet day numbers, which count from 1899-12-30")

    def _note(self, text: str, *examples: Cell) -> None:
        shown = (repr(one_line(str(example), 40)) for example in examples[:4])
        self.notes.append(Note(text, ", ".join(shown)))

    def _convert(self, expression: str, change: str, *examples: Cell) -> None:
        # A sheet's cells that are numbers or dates already must not be made text.
        self.conversion, self.as_text = expression, not self._native
        if change:
            self._note(change, *examples)

    def _as_numbers(self, separator: str | None, usual: str) -> bool:
        texts, units = self._texts, {unit for _, unit in self._numbers}
        if len(units) == 2 and any(re.fullmatch(spellings.CURRENCY, unit) for unit in units):
            units.discard("")  # a spreadsheet often has the sign on only some rows
        # Such spellings do not come back from a number. Among many prices they are no surprise.
        odd = [text for text in texts if re.fullmatch(r"\d+[eE]\d+|\d+\.\d+0|\d+,\d\d?", text)]
        codes = [*filter(CODE.fullmatch, texts)]
        if CODE_NAME.search(self.name):
            codes += odd + [text for text in texts if re.fullmatch(r"\+?\d+([ .]\d{3}){2,}", text)]
        elif all(text.count(".") == 3 and ADDRESS.fullmatch(text) for text in texts):
            codes += texts
        if codes:
            self._note(
                "looks like codes (leading zeros, many digits), so it stays text", *codes[:2]
            )
            return False
        if not self.decimals or len(units) > 1:
            self._note(f"mixes {'units' if self.decimals else 'decimal marks'}, so it stays text")
            return False
        signs, unit = set("".join(self._saved)) - set("0123456789"), units.pop()
        usual = "." if separator == "," else usual
        guess = usual or ("," if separator == ";" and "," in signs else ".")
        decimal = guess if guess in self.decimals else min(self.decimals)
        self.kind = "number" if (signs - set(unit)) & {decimal, *"eEiI"} else _kind(self._native)
        marked = [text for text in texts if "." in text or "," in text][:1]
        dressed = [cell for cell in self._saved if not PLAIN_NUMBER.fullmatch(cell.strip(" \t"))]
        if dressed or (decimal == "," and marked):
            self._convert(self._cleaning(signs, decimal, unit), "")
        if bracketed := [text for text in texts if text.startswith("(")]:
            self._note("has numbers in brackets, which are read as negative", bracketed[0])
        if trailing := [text for text in texts if TRAILING_MINUS.search(text)]:
            self._note("has numbers with a minus behind, which are read as negative", trailing[0])
        if unit:
            self._note(f"loses its unit {unit!r}, and the numbers are not scaled by it")
        elif marked and (self.conversion or (len(self.decimals) == 2 and not usual)):
            mark = decimal if decimal in signs else min(signs & {".", ","})
            role = "a decimal mark" if mark == decimal else "a thousands mark"
            doubt = separator == "," == decimal or len(self.decimals) == 2
            self._note(f"has {mark!r}, which is read as {role}{'; check that' * doubt}", *marked)
            other = "." if mark == "," else ","
            if grouped := [text for text in texts if other in text]:
                self._note(f"has {other!r}, which is read as a thousands mark", grouped[0])
        elif dressed and not (bracketed or trailing):
            self._note("is converted from text to numbers", dressed[0])
        elif odd and (len(texts) < 10 or any(text[-3:-2] != "." for text in texts)):
            self._note("loads as numbers; if they are codes, add dtype=str", *odd[:2])
        return True

    def _cleaning(self, signs: set[str], decimal: str, unit: str) -> str:
        steps = ""
        if others := (signs - set(f"{decimal}-+−()eE")) | (signs & set(unit)):
            pattern = "".join(sorted(others))
            steps += f".str.replace({f'[{pattern}]'!r}, '', regex=True)"
        if "(" in signs or any(map(TRAILING_MINUS.search, self._texts)):
            steps += r".str.replace(r'^\(-?(.*)\)$|^(.*)-$', r'-\1\2', regex=True)"
        steps += ".str.replace('−', '-')" if "−" in signs else ""
        steps += ".str.replace(',', '.')" if decimal == "," and "," in signs else ""
        return f"pd.to_numeric({{0}}{steps}{'.fillna({0})' if self._native else ''})"

    def _as_dates(self) -> bool:
        texts = self._texts
        if not all(map(spellings.DATE_SHAPE.fullmatch, texts)):
            return False
        forms = spellings.date_formats(texts) if _kind([date.min, *self._native]) == "date" else []
        if not forms:
            shapes = {re.sub(r"\d{1,2}|[A-Za-z]+", "9", text): text for text in texts}
            self._note("stays text, since no one date format reads it all", *shapes.values())
        elif any(map(VERSION.fullmatch, texts)) and not DATE_NAME.search(self.name):
            self._note(f"stays text: it may hold versions, or dates as {forms[0]}", texts[0])
            return False
        elif len(forms) > 1:
            choices = " or ".join(f"format={form!r}" for form in forms)
            self._note(f"has ambiguous dates, so it stays text: ask whether {choices}", texts[0])
        else:
            self.kind, zoned = "date", any(map(ZONED.search, texts))
            change = "" if forms[0] == spellings.ISO else f"is converted to dates as {forms[0]}"
            change += ", with years from 1969 to 2068" if "%y" in change else ""
            self._convert(
                f"pd.to_datetime({{0}}{self._stripping()}, format={forms[0]!r}"
                f"{', utc=True' if zoned else ''})",
                "has time zone offsets, and is converted to UTC" if zoned else change,
            )
            self.as_text &= "-" not in texts[0]
        return len(forms) == 1

    def _stripping(self) -> str:
        if self._saved == self._texts:
            return ""
        return ".str.strip().fillna({0})" if self._native else ".str.strip()"

    def _as_words(self) -> None:
        words = [cell for cell in self._saved if not spellings.is_typed(cell)]
        strays = sum(self._counts[cell] for cell in words)
        if 0 < strays <= (len(self.cells) - self.missing) / 2:
            text = f"is mostly numbers or dates, but stays text for {counted(strays, 'cell')}"
            self._note(text, *words)
        # In a column of words, None is a word, and among two-letter codes NA is a place.
        pairs = [text for text in self._texts if len(text) == 2]
        codes = any(map(str.isupper, pairs)) and 2 * len(pairs) > len(self._texts)
        self.kept = self.markers & ({"None", "NA"} if codes else {"None"})
        if self.kept:
            self._note("has cells that pandas would drop as missing, kept as text", *self.kept)
        if "NA" in self.markers - self.kept:
            self._note("has cells that are loaded as missing, but may be a code or a region", "NA")
        self.markers = {m for m in self.markers - self.kept if m in PANDAS_MISSING or not m.strip()}
        if self._stripping():
            self._convert("{0}" + self._stripping(), "loses the spaces around its values")
        if odd := [text for text in self._texts if not unicodedata.is_normalized("NFKC", text)]:
            self._note("has look-alike characters: compare after .str.normalize('NFKC')", odd[0])
        self.as_text = len(words) < len(self._saved) + len(self._native)


def _kind(cells: Sequence[Cell]) -> str:
    """Of a sheet's cells that are not text."""
    for kind, name in KINDS:
        if any(isinstance(cell, kind) for cell in cells):
            return name if all(isinstance(cell, kind) for cell in cells) else "mixed"
    return "integer" if all(float(str(cell)).is_integer() for cell in cells) else "number"
