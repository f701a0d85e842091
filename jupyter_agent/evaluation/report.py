"""Scores as text."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import Status
from jupyter_agent.evaluation.grading import stated_values
from jupyter_agent.evaluation.questions import Question
from jupyter_agent.evaluation.results import Attempt

Scored = Sequence[tuple[Question, Attempt]]

LEVELS = ("easy", "medium", "hard")
HEADINGS = ("Level", "Right", "Accuracy", "Rounds", "Tokens in", "Tokens out", "Cost", "Seconds")


def verdict(question: Question, attempt: Attempt) -> str:
    if attempt.ending != Status.DONE:
        return attempt.ending
    if attempt.is_right(question):
        return "right"
    stated = stated_values(attempt.answer).keys() >= question.answers.keys()
    return "wrong value" if stated else "not in the format"


def progress(question: Question, attempt: Attempt) -> str:
    facts = [verdict(question, attempt), counted(attempt.rounds, "round")]
    return f"{', '.join(facts)}, {attempt.seconds:.0f} s. {one_line(attempt.reason)}".strip()


def summary(scored: Scored) -> str:
    present = dict.fromkeys(question.level for question, _ in scored)
    levels = [*(v for v in LEVELS if v in present), *(v for v in present if v not in LEVELS)]
    rows = [HEADINGS, *(_row(v, [s for s in scored if s[0].level == v]) for v in levels)]
    rows += [_row("all", scored)] if len(levels) > 1 else []
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
    attempts = [attempt for _, attempt in scored]
    verdicts = Counter(verdict(*pair) for pair in scored).most_common()
    tokens = sum(attempt.input_tokens + attempt.output_tokens for attempt in attempts)
    seconds = sum(attempt.seconds for attempt in attempts)
    return "\n".join(
        [
            *lines,
            "",
            "Rounds, tokens, cost and seconds are means for a question.",
            f"In all: {counted(tokens, 'token')}, {seconds:,.0f} s, cost {_cost(attempts, 1)}.",
            f"Verdicts: {', '.join(f'{name} {number}' for name, number in verdicts)}.",
        ]
    )


def _row(level: str, scored: Scored) -> tuple[str, ...]:
    attempts = [attempt for _, attempt in scored]
    right = sum(attempt.is_right(question) for question, attempt in scored)
    return (
        one_line(level, 30),
        f"{right}/{len(scored)}",
        f"{right / len(scored):.0%}",
        f"{fmean(attempt.rounds for attempt in attempts):.1f}",
        f"{fmean(attempt.input_tokens for attempt in attempts):,.0f}",
        f"{fmean(attempt.output_tokens for attempt in attempts):,.0f}",
        _cost(attempts, len(attempts)),
        f"{fmean(attempt.seconds for attempt in attempts):.1f}",
    )


def _cost(attempts: Sequence[Attempt], shares: int) -> str:
    """An unknown cost is never counted as zero."""
    known = [attempt.cost for attempt in attempts if attempt.cost is not None]
    if len(known) == len(attempts):
        return f"${sum(known) / shares:.4f}"
    return f"over ${sum(known) / shares:.4f}" if sum(known) else "unknown"
