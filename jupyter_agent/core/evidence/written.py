"""The numbers that a text states, and the values that each could stand for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from jupyter_agent.core.loading import frozen

PRECISE = 3  # significant digits; fewer match by chance
NEARBY = 80  # characters either side in which a label may be
MOST_TABLE = 10_000  # characters above a number in which its column's heading may be

SCALES = {
    **dict.fromkeys(("k", "K", "thousand"), 1e3),
    **dict.fromkeys(("m", "M", "mn", "million"), 1e6),
    **dict.fromkeys(("B", "bn", "billion"), 1e9),
    **dict.fromkeys(("T", "tn", "trillion"), 1e12),
}
PERCENT = r"%|per[ ]?cent\b|percentage[ -]points?\b|pp\b|p\.p\."
SCALE = r"[kKmMBT]|[ ]?(?:thousand|[mb]illion|trillion|[mbt]n)"
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−", "0123456789-+-")
MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
NOT_PROSE = re.compile(
    rf"""
    ^[ \t>]*(?P<fence>`{{3,}}+|~{{3,}}+)(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`++)[^\n]{{1,500}}?(?P=ticks)
    | \$\$(?s:.{{1,2000}}?)\$\$ | \\\[(?:[^\\]|\\[^\[\]]){{1,2000}}+\\\]
    | \\\((?:[^\\\n]|\\[^()]){{1,500}}+\\\)
    | (?<!\\)\$(?!\s)[^$\n]{{1,500}}(?<![\s\\(])\$(?!\d)
    | \[[^\[\]\n]{{0,300}}+\]\([^)\n]{{0,2000}}\) | https?://\S+
    | </?[A-Za-z][^<>\n]{{0,300}}> | &\#\w+;
    | \b\d{{4}}-\d\d(?:-\d\d)?\b | \b\d{{1,4}}/\d\d?/\d{{1,4}}\b | \b\d\d?:\d\d(?::\d\d(?:\.\d+)?)?
    | \b\d++(?:\.\d++){{2,}}+(?!,\d)
    | \b\d\d?[ ]{MONTH}(?:[ ]\d{{4}}\b)? | \b{MONTH}\.?[ ]\d\d?\b(?![.,]\d)(?:,[ ]\d{{4}}\b)?
    | ^[ \t>\#*]*+\d+[.)](?=\s)
    | \b(?i:steps?|cells?|figure|table|python|version)[ ]\d+(?:\.\d+)?\b
    """,
    re.VERBOSE | re.MULTILINE,
)
CLAIMED = re.compile(
    r"""
    (?<![A-Za-z0-9.])(?<![A-Za-z0-9]_)(?<![A-Za-z]-)
    (?P<sign>(?<![\d%])[-+−])?(?P<currency>(?<!\\)[$€£¥])?
    (?P<digits>(?:[0-9]{1,3}(?:[ ,\u202f\u2009\u00a0][0-9]{3}(?![0-9]))++|[0-9]++)(?:\.[0-9]++)?+
        |\.[0-9]++)
    (?:(?:[eE]|[ ]?[×x][ ]?10(?:\^|(?=[⁻⁺⁰¹²³⁴-⁹])))(?P<power>[-+−⁻⁺]?[0-9⁰¹²³⁴-⁹]{1,3}))?+
    """
    rf"""
    (?:(?P<percent>[ \u00a0\u202f]?(?:{PERCENT}))|(?P<scale>{SCALE})\b
        |(?=(?:x|g|kg|mm|cm|km|s|ms|h|[kMG]B)\b)|(?![A-Za-z0-9]|_[A-Za-z0-9]))
    """,
    re.VERBOSE,
)
NEXT = r"[ *]*+[-+−]?[$€£¥]?(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?+\**+"
# A unit that is written once for several numbers, as in "37.8 to 39.3%", or a word like "points".
UNIT_AFTER = re.compile(
    rf"""
    \**+(?:(?:,{NEXT})*+,?[ ]?(?:[-–—±/→]|\+/-|to|and|or|vs\.?|versus){NEXT}|,{NEXT}(?=[\])]))?
    [\])]?(?:[ ]?(?:(?P<percent>{PERCENT}|(?:points?|pts?)\b)|(?P<basis>bps?\b|basis[ ]point))
        |(?P<scale>{SCALE})\b)
    """,
    re.VERBOSE,
)
IN_PERCENT = re.compile(rf"(?i)(?<![a-z])(?<!\d)(?:{PERCENT})")  # "Rate (%)", but not "95% CI"
DECIMAL_COMMA = re.compile(r"(?<![\d,(\[])(?:0,\d++|\d++,(?:\d\d?|\d{4,}+))(?!,?\d)")
DECIMAL_POINT = re.compile(r"\b0\.\d|\d\.(?:\d\d?|\d{4,}+)(?!\d)")
DIGITS = re.compile(r"\d++(?:[.,]\d++)++")
COMMA_LAST = re.compile(r"\d++(?:\.\d{3})*+,\d++")
SWAPPED = str.maketrans(".,", ",.")
EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1.108 is a thousand times more in German
LABEL = re.compile(r"[^\W\d_]{3,}")
CLAUSE_END = re.compile(r"[.;,!?]\s|\n|\s(?:and|but|while|whereas|versus|vs)\s")
FILLER = re.compile(
    r"the|and|are|was|were|for|with|has|have|had|that|this|from|not|but|all|its|per|than|there"
    r"|about|only|each|which|dtype|name|float|int|object|nan|out"
)
ROUGHLY = re.compile(r"(?i)(?:[~≈]|\b(?:about|around|roughly|approx\w*\.?|nearly|almost))[ *]*$")
# A limit or a convention quotes no output: "over 40%", "p < 0.001", "a 95% interval".
LIMIT_BEFORE = re.compile(
    r"(?i)(?:[<>≤≥]=?|\b(?:over|under|above|below|than|least|most|up to|within|beyond|exceed\w*"
    r"|top|bottom|middle|central|(?:alpha|α|level|threshold|cut-?off)(?: ?=| of| is)?))[ *]*$"
)
LIMIT_AFTER = re.compile(
    r"(?i)[ *]*(?:\+|[×x*]? ?(?:times )?(?:the )?IQR|or (?:more|less|higher|lower)"
    r"|(?:CI|confidence|credible|prediction|interval|significance|level|threshold|quantile"
    r"|percentile|quartile)s?\b)"
)
COUNT_BEFORE = re.compile(r"\b[nN] ?= ?\**$")
COUNT_AFTER = re.compile(
    r"[ *]+(?!(?:\w*(?:gram|met(?:re|er)|second|lit(?:re|er))|dollar|euro|pound|mile|ms|is|was|as"
    r"|v|versu|acros|thi|plu|minu)s?\b)"
    r"(?:[^\W\d]+ )??(?:[^\W\d]{2,}s|people|men|women|children|of)\b"
)


@frozen
class Number:
    start: int
    end: int
    ranges: tuple[tuple[float, float], ...]  # the values that could be written this way
    digits: int
    labels: frozenset[str]  # the words next to it
    is_year: bool = False
    is_count: bool = False
    is_percent: bool = False
    is_measure: bool = False  # it has a point or a unit, so even a short one quotes a result
    to_the_unit: "Number | None" = None  # 480 read as three digits, if an output bears that out
    otherwise: "Number | None" = None  # what it means if its separator has the other meaning

    @property
    def is_precise(self) -> bool:
        return self.digits >= PRECISE and not self.is_year


def numbers_in(text: str) -> Iterator[Number]:
    prose = NOT_PROSE.sub(lambda found: "\n" * len(found[0]), text)
    has_commas, has_points = DECIMAL_COMMA.search(prose), DECIMAL_POINT.search(prose)

    def with_a_point(found: re.Match[str]) -> str:
        has_own = COMMA_LAST.fullmatch(found[0]) and DECIMAL_COMMA.search(prose, *found.span())
        swaps = has_own or (has_commas and not has_points)
        return found[0].translate(SWAPPED) if swaps else found[0]

    prose = DIGITS.sub(with_a_point, prose)
    for found in CLAIMED.finditer(prose):
        before = CLAUSE_END.split(prose[max(0, found.start() - NEARBY) : found.start()])[-1]
        after = CLAUSE_END.split(prose[found.end() : found.end() + NEARBY])[0]
        digits, other = found["digits"], ""
        if " " in digits:  # "in week 3 250 orders" has two numbers
            other = digits.partition(" ")[2]
        elif EITHER_WAY.fullmatch(digits) and bool(has_commas) == bool(has_points):
            other = digits.translate(SWAPPED)
        if number := _read(found, digits, before, after):
            yield replace(number, otherwise=_read(found, other, before, after)) if other else number


def _read(found: re.Match[str], spelling: str, before: str, after: str) -> Number | None:
    written = re.sub(r"[^\d.]", "", spelling)
    power = int((found["power"] or "0").translate(SUPERSCRIPTS))
    if len(written) > 30 or abs(power) > 250:
        return None
    whole, point, decimals = written.partition(".")
    digits, value = (whole + decimals).lstrip("0"), float(written)
    significant = len(digits if point else digits.rstrip("0"))
    labels, factors = _words(f"{before} {after}"), _factors(found, power)
    if found[0] == whole and len(whole) == 4 and 1900 <= value <= 2100:
        return Number(*found.span(), ((value, value),), significant, labels, is_year=True)
    # 12,300 may be rounded to its last digit that is not zero; 100 must be just that, unless it
    # is "about 100".
    zeros = len(digits) - significant if significant > 1 or ROUGHLY.search(before) else 0
    exact = Number(*found.span(), _ranges(value, 0, factors), len(digits), labels)
    is_bare = not (point or any(found.group("percent", "scale", "currency", "power")))
    all_or_none = not value or (found["percent"] and value == 100)
    is_limit = all_or_none or LIMIT_BEFORE.search(before) or LIMIT_AFTER.match(after)
    return Number(
        *found.span(),
        _ranges(value, zeros - len(decimals), factors),
        significant,
        labels,
        is_count=is_bare and bool(COUNT_BEFORE.search(before) or COUNT_AFTER.match(after)),
        is_percent=bool(found["percent"]),
        is_measure=not (is_bare or is_limit),
        to_the_unit=exact if zeros and significant > 1 else None,
    )


def _factors(found: re.Match[str], power: int) -> list[float]:
    unit = (found["scale"] or "").strip()
    factors = [SCALES[unit]] if unit else [1.0]
    if found["percent"]:
        factors.append(0.01)
    elif len(unit) > 1 or (unit == "m" and not found["currency"]):
        factors.append(1.0)  # a column in millions; or metres
    elif not unit:
        factors += _implied(found)
    factors = [factor * 10.0**power for factor in factors]
    # "fell by 3.21" may quote -3.21, but a sign that is written must match.
    if found["sign"] == "+":
        return factors
    return ([] if found["sign"] else factors) + [-factor for factor in factors]


def _implied(found: re.Match[str]) -> list[float]:
    """The scale of a number whose unit stands further on, or in its table's heading."""
    if unit := UNIT_AFTER.match(found.string, found.end()):
        return [
            0.01 if unit["percent"] else 1e-4 if unit["basis"] else SCALES[unit["scale"].strip()]
        ]
    return [0.01] if IN_PERCENT.search(_headings(found.string, found.start())) else []


def _headings(text: str, at: int) -> str:
    """Those of the row and the column, if this place is in a Markdown table."""
    start = text.rfind("\n", 0, at) + 1
    if not text.startswith("|", start):
        return ""
    row = text[start:at].split("|")
    above = reversed(text[max(0, start - MOST_TABLE) : start].splitlines())
    *_, header = "", *takewhile(lambda line: line.startswith("|"), above)
    return " ".join([row[1], *header.split("|")[len(row) - 1 : len(row)]])


def _ranges(value: float, place: int, factors: list[float]) -> tuple[tuple[float, float], ...]:
    """What rounds to the value at this power of ten, on each scale."""
    slack = 0.5 * 10.0**place * (1 + 1e-9) + value * 1e-15
    ends = (((value - slack) * factor, (value + slack) * factor) for factor in factors)
    return tuple((min(pair), max(pair)) for pair in ends)


def _words(text: str) -> frozenset[str]:
    words = (word.lower() for word in LABEL.findall(text))
    return frozenset(word.removesuffix("s") for word in words if not FILLER.fullmatch(word))
