"""The numbers in one output, and which of them a number in an answer could be quoting."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from jupyter_agent.core.evidence.written import NEARBY, SCALES, Number
from jupyter_agent.core.text import ANSI

MOST_PLACES = 200  # of one short number, looked at for a label
FEW = 12  # numbers in an output; among more, a short one is there by chance too often
PLAIN = re.compile(
    r"-(?<![\w.]-)(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    r"|(?<![A-Za-z\d])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?",
    re.ASCII,
)
GROUPED = re.compile(r"(?<![\d.])-?\d{1,3}(?:[,_]\d{3}(?!\d))++(?:\.\d+)?", re.ASCII)
UNITS = SCALES | {"%": 0.01, "percent": 0.01}
UNIT = re.compile(rf"(?:{'|'.join(UNITS)})(?!\w)")
BEFORE_UNIT = re.compile(r"(\d[\d,]*(?:\.\d+)?) ?$", re.ASCII)


class Printed:
    """One text, its numbers sorted when they are first needed."""

    def __init__(self, text: str) -> None:
        self._raw = text
        self._lines: dict[str, list[Printed]] = {}

    @cached_property
    def _text(self) -> str:
        return ANSI.sub("", self._raw).replace("−", "-")

    @cached_property
    def _as_printed(self) -> dict[str, None]:
        return dict.fromkeys(PLAIN.findall(self._text))

    @cached_property
    def _spellings(self) -> dict[float, str]:
        # 1,234 is read both ways: as one number, and as two of a CSV row.
        grouped = {float(re.sub("[,_]", "", each)): each for each in GROUPED.findall(self._text)}
        plain = self._as_printed
        return dict(self._scaled()) | dict(zip(map(float, plain), plain, strict=True)) | grouped

    def _scaled(self) -> Iterator[tuple[float, str]]:
        """What $1.2M and 42% stand for."""
        for unit in UNIT.finditer(self._text):
            if found := BEFORE_UNIT.search(self._text, max(unit.start() - 30, 0), unit.start()):
                yield float(found[1].replace(",", "")) * UNITS[unit[0]], found[0] + unit[0]

    @cached_property
    def _values(self) -> list[float]:
        return sorted(self._spellings)

    @cached_property
    def _lower(self) -> str:
        return self._text.lower()

    @property
    def is_brief(self) -> bool:
        return len(self._values) <= FEW

    def find(self, number: Number) -> str:
        """The closest value that rounds to the number, as it was printed. Empty if none does."""
        values = self._values
        for low, high in number.ranges:
            if within := values[bisect_left(values, low) : bisect_right(values, high)]:
                closest = min(within, key=lambda value: abs(value - (low + high) / 2))
                return self._spellings[closest].rstrip(".")
        return ""

    def supports(self, number: Number) -> bool:
        """Given that `find` has a value. In a table, a bare 42 is a row or a count, and no 42%."""
        if not number.is_percent or self.is_brief:
            return True
        values = self._values
        return any(
            not self._spellings[value].isdecimal() or f"{value:.0f}.0" in self._as_printed
            for low, high in number.ranges
            for value in values[bisect_left(values, low) : bisect_right(values, high)]
        )

    def mentions(self, number: Number) -> bool:
        """Whether any word next to the number is anywhere in the text."""
        return any(label in self._lower for label in number.labels)

    def find_labelled(self, number: Number) -> str:
        """The same, but only next to one of the words that are next to the number."""
        labels = sorted(number.labels) if self.find(number) else ()
        lines = (line for label in labels for line in self._labelled_by(label))
        return next(filter(None, (line.find(number) for line in lines)), "")

    def _labelled_by(self, label: str) -> list["Printed"]:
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
                found.append(Printed(_beside(left, right)))
            self._lines[label] = found
        return self._lines[label]


def _beside(left: str, right: str) -> str:
    """The number that a label leads ("rows: 12") and the one that it follows ("12 rows")."""
    leads = re.match(
        r"\D*?(-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)(?!\S*[ \t]+[-\d.]+[ \t]+[-\d])", right
    )
    follows = re.search(r"(?<!\S)[(\[$]?(-?[\d,.]+)%? (?:[^\W\d]+ )?$", left)
    return " ".join(found[1] for found in (leads, follows) if found)
