"""The ways in which people write numbers, dates and missing values."""

import re
from collections.abc import Collection
from datetime import datetime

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
NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−])?\s?(?P<before>{CURRENCY})?\s?(?(sign)|[-−]?)"
    r"(?P<digits>[0-9][0-9.,'’\s]{0,40}?|[.,][0-9]+)(?:[eE][-+][0-9]+)?(?(sign)|-?)"
    rf"\s?(?P<after>(?(before)(?:[kKmMB]|bn)|(?:{UNIT})))?(?(open)\))"
)
DIGITS = {  # by decimal mark
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,\d+)?"),
}

DATE_SHAPE = re.compile(
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9} \d{1,2},? \d{4})(?:,?[ T]\d{1,2}:\d\d.*)?"
)
ISO = "ISO8601"  # pandas' name for it
ORDERS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y")
DAYS = (
    *(order.replace("/", mark) for mark in "/.-" for order in ORDERS),
    "%y-%m-%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y",
)  # fmt: skip
TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def number(text: str) -> tuple[str, str] | None:
    """The decimal marks under which it can be read, and its unit."""
    if PLAIN_NUMBER.fullmatch(text):
        return ".," if "." not in text or DIGITS[","].fullmatch(text.lstrip("-+")) else ".", ""
    if not (match := NUMBER.fullmatch(text)):
        return None
    marks = "".join(mark for mark, form in DIGITS.items() if form.fullmatch(match["digits"]))
    return (marks, (match["before"] or "") + (match["after"] or "")) if marks else None


def amount(cell: Cell, mark: str) -> float:
    """Its value under this decimal mark, without its unit. Zero if it is no number."""
    text = written(cell).strip()
    if PLAIN_NUMBER.fullmatch(text) and (mark == "." or not isinstance(cell, str)):
        return float(text)
    if not ((match := NUMBER.fullmatch(text)) and DIGITS[mark].fullmatch(match["digits"])):
        return 0
    size = float(re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", "."))
    return -size if re.search(r"[-−(]", text) else size


def date_formats(texts: Collection[str]) -> list[str]:
    """Every format that reads all of the texts."""
    if all(re.match(r"\d{4}-\d\d-\d\d", text) and _read(text, ISO) for text in texts):
        return [ISO]
    forms = [day + time for day in DAYS for time in TIMES]
    forms = [form for form in forms if all(_read(text, form) for text in texts)]
    # As with May under %b and %B, or 1/1/2024.
    same = all(_read(text, form) == _read(text, forms[0]) for form in forms[1:] for text in texts)
    return forms[:1] if same else forms


def _read(text: str, form: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if form == ISO else datetime.strptime(text, form)
    except ValueError:
        return None
    return moment if 1677 < moment.year < 2262 else None  # all that pandas 2 can hold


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
