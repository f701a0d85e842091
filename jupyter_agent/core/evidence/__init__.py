"""Finding which output each number in an answer or a report comes from."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from jupyter_agent.core.claims import Claim, Place
from jupyter_agent.core.evidence.printed import Printed
from jupyter_agent.core.evidence.written import Number, numbers_in

MOST_CLAIMS = 500
MOST_TEXT = 200_000  # characters of an answer
MOST_OUTPUT = 2_000_000  # characters of a turn's outputs; past it, nothing is marked as missing
RECENT = 3  # long outputs outside the turn, which may support any short number

Text = tuple[Place | None, str]  # no place: the model was given it, as in a prompt or its own code
Source = tuple[Place | None, Printed]


def find_evidence(
    answer: str,
    near: Sequence[Text],
    far: Callable[[], Iterable[Text]] = tuple,
    short: bool = True,
    said: str = "",
) -> list[Claim]:
    """Texts are searched in order. `far` is read only if a number is in none that is `near`.

    Without `short`, only precise numbers can be missing: a plan's 20% proposes, and quotes nothing.
    `said` is earlier answers, without their unsupported numbers.
    """
    whole = sum(len(text) for _, text in near) <= MOST_OUTPUT
    room = MOST_OUTPUT if whole else MOST_OUTPUT // len(near)
    sources = [(place, Printed(_clip(text, room))) for place, text in near]
    others = cache(lambda: list(_bounded(far())))
    claims: list[Claim] = []
    for number in islice(numbers_in(answer[:MOST_TEXT]), MOST_CLAIMS):
        found = _support(number, sources)
        if found is None and (number.is_precise or (short and number.is_measure)):
            written = re.escape(answer[number.start : number.end])
            is_sure = number.is_precise or re.search(rf"(?<![\d.,]){written}(?![.,]?\d)", said)
            found = _support(number, others() if is_sure else list(_related(number, others())))
            if found is None and whole and not _may_be_misread(number, [*sources, *others()]):
                claims.append(Claim(number.start, number.end, is_count=number.is_count))
        if found and found[0]:
            claims.append(Claim(number.start, number.end, *found))
    return claims


def _support(number: Number, sources: Sequence[Source]) -> tuple[Place | None, str] | None:
    """Where it was printed, and how. With no place, it is supported but nothing is certain enough
    to link to."""
    holding = [(place, source, text) for place, source in sources if (text := source.find(number))]
    outputs = [each for each in holding if each[0]]
    for place, source, _ in outputs:
        if labelled := source.find_labelled(number):
            return place, labelled
    for place, source, text in outputs:
        if number.is_precise or (number.is_measure and number.digits > 1 and source.is_brief):
            return place, text
        if number.to_the_unit and (exact := source.find(number.to_the_unit)):
            return place, exact
    supported = any(not place or source.supports(number) for place, source, _ in holding)
    return (None, "") if supported else None


def _may_be_misread(number: Number, sources: Sequence[Source]) -> bool:
    """Whether its other reading was printed. That is too little for a link, or for a warning."""
    other = number.otherwise
    return other is not None and any(source.find(other) for _, source in sources)


def _related(number: Number, sources: Sequence[Source]) -> Iterator[Source]:
    """Between them, many tables hold every short number. So an older one must share a word."""
    long = 0
    for place, source in sources:
        is_long = bool(place) and not source.is_brief
        long += is_long
        if not is_long or long <= RECENT or source.mentions(number):
            yield place, source


def _bounded(texts: Iterable[Text]) -> Iterator[Source]:
    room = MOST_OUTPUT
    for place, text in texts:
        yield place, Printed(_clip(text, room))
        if (room := room - len(text)) <= 0:
            return


def _clip(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    head, tail = text[: room // 2], text[len(text) - room // 2 :]
    return head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]  # never half a number
