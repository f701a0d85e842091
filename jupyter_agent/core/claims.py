"""What is known of each number in an answer or a report. `core/evidence/` works it out."""

from collections.abc import Sequence

from jupyter_agent.core.loading import frozen

MOST_LISTED = 8


@frozen
class Place:
    label: str  # "Step 2", "Cell 7"
    anchor: str  # a step's id, or "cell-" and a cell's


@frozen
class Claim:
    """A number's span in its text, and the output that holds it. No place: nothing supports it."""

    start: int
    end: int
    place: Place | None = None
    printed: str = ""  # the value as that output spells it
    is_count: bool = False


def unsupported(text: str, claims: Sequence[Claim]) -> list[str]:
    return list(dict.fromkeys(text[c.start : c.end] for c in claims if not c.place))


def made_up(numbers: Sequence[str]) -> str:
    """What a mark means, for a reader."""
    if len(numbers) < 2:
        return "".join(f"No code printed {n}. The model may have made it up." for n in numbers)
    more = len(numbers) - MOST_LISTED
    *first, last = [*numbers[:MOST_LISTED], f"{more} more"] if more > 0 else numbers
    return f"No code printed {', '.join(first)} or {last}. The model may have made them up."
