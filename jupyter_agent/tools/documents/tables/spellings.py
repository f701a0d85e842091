"""The ways in which people write numbers, dates and missing values."""

import re
import unicodedata
from collections.abc import Collection
from datetime import datetime

from jupyter_agent.core.loading import frozen

Cell = object  # text, or in a workbook also a number, a boolean, a date or a time

# pandas reads these as missing without being told.
PANDAS_MISSING = frozenset({
    "", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null",
})  # fmt: skip
MISSING = re.compile(
    r"|[-–—.?:]{1,3}|n[./]?a\.?|n\.d\.|nan|null|none|missing|\\N|<NA>"
    r"|#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)",
    re.IGNORECASE,
)

PLAIN_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.I | re.A)
CURRENCY = r"(?:US|R|A|C)?[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY"
UNIT = rf"{CURRENCY}|%|°[CF]?|[kmµμ]?g|[kcm]?m|m[lL]|lbs?|kWh|ms|min|kr|zł"
DRESSED_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−])? ?(?P<before>{CURRENCY})? ?(?P<inner>[-−])?"
    r"(?P<digits>[0-9][0-9.,'’ ]*?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"(?P<minus>-)? ?(?P<after>{UNIT})?(?(open)\))"
)
DIGITS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,\d+)?"),
}

DATE_SHAPE = re.compile(
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9} \d{1,2},? \d{4})(?:,?[ T]\d{1,2}:\d\d.*)?"
)
ISO = "ISO8601"  # pandas' name for it
ISO_SHAPE = re.compile(r"\d{4}-\d\d-\d\d")
DAYS = (
    *(
        mark.join(order)
        for mark in "/.-"
        for order in (
            ("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y"),
            ("%d", "%m", "%y"), ("%m", "%d", "%y"),
        )
    ),
    "%y-%m-%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y",
    "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y",
)  # fmt: skip
TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


@frozen
class Number:
    """How one number is written."""

    decimals: frozenset[str]  # the decimal marks under which it can be read
    marks: frozenset[str] = frozenset()  # the characters between its digits
    unit: str = ""
    odd_sign: bool = False  # brackets, a trailing minus or a typographic one
    odd_characters: bool = False  # no-break spaces, full-width digits


def number(text: str) -> Number | None:
    if text.isascii() and text.isdigit():
        return Number(frozenset(".,"))
    normal = unicodedata.normalize("NFKC", text)
    if normal != text and any(unicodedata.category(character) == "No" for character in text):
        return None  # 5 with footnote ¹ is not 51
    match = DRESSED_NUMBER.fullmatch(normal) if len(normal) < 60 else None
    if not match:
        return Number(frozenset(".,")) if PLAIN_NUMBER.fullmatch(text) else None
    digits = match["digits"]
    decimals = frozenset(mark for mark, form in DIGITS.items() if form.fullmatch(digits))
    signs = [match[part] for part in ("open", "sign", "inner", "minus") if match[part]]
    if not decimals or len(signs) > 1:
        return None
    return Number(
        decimals,
        marks=frozenset(digits) - frozenset("0123456789"),
        unit=(match["before"] or "") + (match["after"] or ""),
        odd_sign=bool(
            match["open"] or match["minus"] or "−" in normal or normal[:2] in ("- ", "+ ")
        ),
        odd_characters=normal != text,
    )


def date_formats(texts: Collection[str]) -> list[str]:
    """Every format that reads all of the texts."""
    if not all(DATE_SHAPE.fullmatch(text) for text in texts):
        return []
    if all(ISO_SHAPE.match(text) and reads(text, ISO) for text in texts):
        return [ISO]
    forms = [day + time for day in DAYS for time in TIMES]
    forms = [form for form in forms if all(reads(text, form) for text in texts)]
    first = forms[0] if forms else ""
    same = all(  # as with May under %b and %B, or 1/1/2024
        datetime.strptime(text, form) == datetime.strptime(text, first)
        for form in forms[1:]
        for text in texts
    )
    return forms[:1] if same else forms


def reads(text: str, form: str) -> bool:
    try:
        datetime.fromisoformat(text) if form == ISO else datetime.strptime(text, form)
    except ValueError:
        return False
    return True


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(cell in PANDAS_MISSING or MISSING.fullmatch(cell.strip()))


def is_typed(cell: Cell) -> bool:
    """Whether it is a number, a date or a truth value, and so unlike a column's name."""
    if not isinstance(cell, str):
        return True
    text = cell.strip()
    return bool(number(text) or DATE_SHAPE.fullmatch(text) or text.lower() in ("true", "false"))


def written(cell: Cell) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
