"""Signs that a row of words above columns of numbers is a record, and not their header.

Nothing in a CSV or a sheet can prove that a row is a header. Under `share=schema` any one of these
signs keeps the row from the model, and where none shows, the user is told that it was sent.
"""

import re
from collections.abc import Sequence, Set

from jupyter_agent.tools.documents.tables.spellings import Cell, is_blank, is_missing, written

IN_PLACE_OF_A_NUMBER = re.compile(
    r"[<>≤≥].*|(?:not|no) [a-z ]+|un(?:known|available|defined|specified|paid|rated)|tb[acd]|nil"
    r"|pending|absent|refused|declined|withheld|redacted|suppressed|confidential|deceased|exempt"
    r"|cancell?ed|withdrawn|failed|error|invalid|void|lost|due|free|trace|dn[fsq]|yes|no|true|false"
    r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|(?:twen|thir|for|fif|six)ty[- a-z]*",
    re.IGNORECASE,
)
PLAIN_WORDS = re.compile(r"[a-z ]+")
CODE = re.compile(r"[\d@]")


def may_be_record(row: Sequence[Cell], body: Sequence[Sequence[Cell]], typed: Set[int]) -> bool:
    """`typed` has the columns of numbers or dates."""
    cells = {c: written(cell).strip() for c, cell in enumerate(row) if not is_blank(cell)}
    below = {
        c: [written(r[c]).strip() for r in body if c < len(r) and not is_blank(r[c])] for c in cells
    }
    over_numbers = [text for c, text in cells.items() if c in typed]
    like_values = [text for c, text in cells.items() if c not in typed and _is_like(text, below[c])]
    return (
        any(text in below[c] for c, text in cells.items() if not text.isdigit())
        or any(is_missing(text) or IN_PLACE_OF_A_NUMBER.fullmatch(text) for text in over_numbers)
        or len(over_numbers) > len(set(over_numbers)) == 1
        or any(map(CODE.search, like_values))
        # A header is written in one style, which "Ann Lee, away, away on leave" is not.
        or (
            any(text[0].isupper() for text in like_values)
            and all(map(PLAIN_WORDS.fullmatch, over_numbers))
        )
    )


def _is_like(text: str, values: Sequence[str]) -> bool:
    own = _shape(text)
    return sum(_shape(value) == own for value in values) > len(values) / 2


def _shape(text: str) -> str:
    """Its runs of capitals, small letters and digits: "Aa 9" for "Room 12"."""
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "9" if c.isdigit() else c for c in text[:80]
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))
