"""Finding where the numbers in an answer appear in the outputs of its turn."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import ANSI

PRECISE = 3  # significant digits; fewer match by chance
MOST_CLAIMS = 500
MOST_TEXT = 200_000  # characters of an answer
MOST_OUTPUT = 2_000_000  # characters of all outputs; past it, nothing is marked as missing
MOST_PLACES = 200  # of one short number, looked at for a label
NEARBY = 80  # characters either side in which a label may be

SCALES = {
    **dict.fromkeys(("k", "K", "thousand"), 1e3),
    **dict.fromkeys(("m", "M", "mn", "million"), 1e6),
    **dict.fromkeys(("B", "bn", "billion"), 1e9),
    **dict.fromkeys(("T", "tn", "trillion"), 1e12),
}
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
    | \b\d++(?:\.\d++){{2,}}
    | \b\d\d?[ ]{MONTH}(?:[ ]\d{{4}}\b)? | \b{MONTH}\.?[ ]\d\d?\b(?![.,]\d)(?:,[ ]\d{{4}}\b)?
    | ^[ \t>\#*]*+\d+[.)](?=\s)
    | \b(?i:steps?|cells?|figure|table|python|version)[ ]\d+(?:\.\d+)?\b
    """,
    re.VERBOSE | re.MULTILINE,
)
CLAIMED = re.compile(
    r"""
    (?<![A-Za-z0-9.])(?<![A-Za-z0-9]_)(?<![A-Za-z]-)
    (?P<sign>(?<![\d%])[-−])?(?P<currency>(?<!\\)[$€£¥])?
    (?P<digits>(?:[0-9]{1,3}(?:[,\u202f\u2009\u00a0][0-9]{3}(?![0-9]))++|[0-9]++)(?:\.[0-9]++)?+
        |\.[0-9]++)
    (?:(?:[eE]|[ ]?[×x][ ]?10(?:\^|(?=[⁻⁺⁰¹²³⁴-⁹])))(?P<power>[-+−⁻⁺]?[0-9⁰¹²³⁴-⁹]{1,3}))?+
    (?:(?P<percent>[ \u00a0\u202f]?(?:%|per[ ]?cent\b))
        |(?P<scale>[kKmMBT]|[ ]?(?:thousand|[mb]illion|trillion|[mbt]n))\b
        |(?=(?:x|g|kg|mm|cm|km|s|ms|h|[kMG]B)\b)|(?![A-Za-z0-9]|_[A-Za-z0-9]))
    """,
    re.VERBOSE,
)
PLAIN = re.compile(
    r"-(?<![\w.]-)(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    r"|(?<![A-Za-z\d])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?",
    re.ASCII,
)
GROUPED = re.compile(r"(?<![\d.])-?\d{1,3}(?:[,_]\d{3}(?!\d))++(?:\.\d+)?", re.ASCII)
LABEL = re.compile(r"[^\W\d_]{3,}")
CLAUSE_END = re.compile(r"[.;,!?]\s|\n|\s(?:and|but|while|whereas|versus|vs)\s")
FILLER = re.compile(
    r"the|and|are|was|were|for|with|has|have|had|that|this|from|not|but|all|its|per|than|there"
    r"|about|only|each|which|dtype|name|float|int|object|nan|out"
)


@frozen
class Claim:
    """A number in an answer, and the step whose output has it. None: precise, and nowhere."""

    start: int
    end: int
    step: int | None


@frozen
class _Number:
    start: int
    end: int
    ranges: tuple[tuple[float, float], ...]  # the values that could be written this way
    digits: int
    is_year: bool
    to_the_unit: "_Number | None" = None  # 480 read as three digits, if an output bears that out


def find_evidence(
    answer: str, outputs: Sequence[tuple[int, str]], given: Sequence[str]
) -> list[Claim]:
    """`outputs` are (step number, text); `given` is the prompt and the code."""
    prose = NOT_PROSE.sub(lambda found: "\n" * len(found[0]), answer[:MOST_TEXT])
    whole = sum(len(text) for _, text in outputs) <= MOST_OUTPUT
    room = MOST_OUTPUT if whole else MOST_OUTPUT // len(outputs)
    # The latest step first: an answer most likely quotes what it saw last.
    sources = [(step, _Source(_clip(text, room))) for step, text in reversed(outputs)]
    told = _Source("\n".join(given))
    claims: list[Claim] = []
    for count, number in enumerate(_numbers(prose)):
        if count == MOST_CLAIMS:
            break
        if number.is_year:
            step = _labelled(number, prose, sources)
        elif number.digits >= PRECISE:
            step = next((step for step, source in sources if source.has(number)), None)
            if step is None and whole and not told.has(number):
                claims.append(Claim(number.start, number.end, None))
        else:
            step = _labelled(number, prose, sources)
            if step is None and (exact := number.to_the_unit):
                step = next((step for step, source in sources if source.has(exact)), None)
        if step is not None:
            claims.append(Claim(number.start, number.end, step))
    return claims


def _clip(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    head, tail = text[: room // 2], text[len(text) - room // 2 :]
    return head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]  # never half a number


def _numbers(prose: str) -> Iterator[_Number]:
    for found in CLAIMED.finditer(prose):
        written = re.sub(r"[^\d.]", "", found["digits"])
        power = int((found["power"] or "0").translate(SUPERSCRIPTS))
        if len(written) > 30 or abs(power) > 250:
            continue
        unit = (found["scale"] or "").strip()
        whole, point, decimals = written.partition(".")
        digits = (whole + decimals).lstrip("0")
        significant = len(digits if point else digits.rstrip("0"))
        # 12,300 may be rounded to its last digit that is not zero; 100 must be just that.
        zeros = len(digits) - significant if significant > 1 else 0
        value = float(written)
        factors = [SCALES[unit]] if unit else [1.0]
        if found["percent"]:
            factors.append(0.01)
        elif len(unit) > 1 or (unit == "m" and not found["currency"]):
            factors.append(1.0)  # a column in millions; or metres
        factors = [factor * 10.0**power for factor in factors]
        # "fell by 3.21" may quote -3.21, but "-3.21" never quotes 3.21.
        factors = [-factor for factor in factors] + ([] if found["sign"] else factors)
        if found[0] == whole and len(whole) == 4 and 1900 <= value <= 2100:
            yield _Number(*found.span(), ((value, value),), significant, True)
            continue
        exact = _Number(*found.span(), _ranges(value, 0, factors), len(digits), False)
        ranges = _ranges(value, zeros - len(decimals), factors)
        yield _Number(*found.span(), ranges, significant, False, exact if zeros else None)


def _ranges(value: float, place: int, factors: list[float]) -> tuple[tuple[float, float], ...]:
    """What rounds to the value at this power of ten, on each scale."""
    slack = 0.5 * 10.0**place * (1 + 1e-9) + value * 1e-15
    ends = (((value - slack) * factor, (value + slack) * factor) for factor in factors)
    return tuple((min(pair), max(pair)) for pair in ends)


def _words(text: str) -> set[str]:
    words = (word.lower() for word in LABEL.findall(text))
    return {word.removesuffix("s") for word in words if not FILLER.fullmatch(word)}


def _labelled(number: _Number, prose: str, sources: list[tuple[int, "_Source"]]) -> int | None:
    """The step that has this number on a line with one of the words next to it in the answer."""
    before = CLAUSE_END.split(prose[max(0, number.start - NEARBY) : number.start])[-1]
    after = CLAUSE_END.split(prose[number.end : number.end + NEARBY])[0]
    if labels := _words(f"{before} {after}"):
        for step, source in sources:
            if source.has_labelled(number, labels):
                return step
    return None


class _Source:
    """One text, its numbers sorted when they are first needed."""

    def __init__(self, text: str) -> None:
        self._text = ANSI.sub("", text).replace("−", "-")
        self._lines: dict[str, list[_Source]] = {}

    @cached_property
    def _values(self) -> list[float]:
        # 1,234 is read both ways: as one number, and as two of a CSV row.
        grouped = (re.sub("[,_]", "", each) for each in set(GROUPED.findall(self._text)))
        return sorted(map(float, {*PLAIN.findall(self._text), *grouped}))

    @cached_property
    def _lower(self) -> str:
        return self._text.lower()

    def has(self, number: _Number) -> bool:
        values = self._values
        return any(bisect_left(values, lo) < bisect_right(values, hi) for lo, hi in number.ranges)

    def has_labelled(self, number: _Number, labels: set[str]) -> bool:
        return self.has(number) and any(
            line.has(number) for label in labels for line in self._labelled_by(label)
        )

    def _labelled_by(self, label: str) -> list["_Source"]:
        """The stretches of text that a word labels: up to the next word, and just before it.

        A row of many numbers labels none of them, or chance matches would be back.
        """
        if label not in self._lines:
            text, found, at = self._lower, [], -1
            for _ in range(MOST_PLACES):
                if (at := text.find(label, at + 1)) < 0:
                    break
                end = at + len(label) + text.startswith("s", at + len(label))
                if text[at - 1 : at].isalpha() or text[end : end + 1].isalpha():
                    continue
                left = text[max(0, at - NEARBY) : at].rpartition("\n")[2]
                right = text[end : end + NEARBY].partition("\n")[0]
                found.append(_Source(_beside(left, right)))
            self._lines[label] = found
        return self._lines[label]


def _beside(left: str, right: str) -> str:
    """The number that a label leads ("rows: 12") and the one that it follows ("12 rows")."""
    leads = re.match(
        r"\D*?(-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)(?!\S*[ \t]+[-\d.]+[ \t]+[-\d])", right
    )
    follows = re.search(r"(?<!\S)[(\[$]?(-?[\d,.]+)%? (?:[^\W\d]+ )?$", left)
    return " ".join(found[1] for found in (leads, follows) if found)
