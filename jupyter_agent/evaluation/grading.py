"""Whether a reply gives the known answer."""

import re
from decimal import ROUND_HALF_UP, Decimal

OPENING = re.compile(r"@(\w+)\[")
TOLERANCE = Decimal("1e-6")
NUMBER = re.compile(r"[$€£]?(-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?) ?%?")
WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?(?!\w)|\w+")

Plain = str | int | float  # a bool is an int
Answer = Plain | list[Plain]


def stated_values(reply: str) -> dict[str, str]:
    """Every `@name[value]`. A value ends at the first `]`, and the last of a name wins."""
    values = {}
    for piece in reply.split("]")[:-1]:
        if opening := OPENING.search(piece):
            values[opening[1]] = piece[opening.end() :]
    return values


def agrees(value: str, label: str) -> bool:
    try:
        return value == label or abs(Decimal(value) - Decimal(label)) < TOLERANCE
    except ArithmeticError:
        return False


def final_answer(reply: str) -> str:
    """`@answer[value]`, or else the last line without its "Answer:"."""
    last = reply.strip().rpartition("\n")[2].replace("*", "")
    return stated_values(reply).get("answer", re.sub(r"(?i)^.*\banswer(?: is:?|:)", "", last))


def means(value: str, answer: Answer) -> bool:
    """For a question that prescribes no spelling: case, punctuation and order are free."""
    if type(answer) in (int, float):
        stated, known = NUMBER.fullmatch(value.strip(" .`")), Decimal(str(answer))
        try:
            number = Decimal(stated[1].replace(",", "") if stated else "NaN")
            return number.quantize(known, ROUND_HALF_UP) == known
        except ArithmeticError:
            return False
    rest = _words(value)
    for item in sorted(map(_words, answer if isinstance(answer, list) else [answer]), key=len)[
        ::-1
    ]:
        if item not in rest:
            return False
        rest = rest.replace(item, " ", 1)
    return rest.split() in ([], ["and"])


def _words(value: Plain) -> str:
    return f" {' '.join(WORD.findall(str(value).casefold()))} "
