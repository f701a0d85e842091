"""The parts of a receipt, and how labels and values are written in them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import one_line
from jupyter_agent.kernel.describe.literals import MISSING, is_secret_label, literal

MOST_LABELS = 5
LONGEST_TEXT = 40
COERCION = re.compile(r"""['"]coerce['"]|strict\s*=\s*False""")
NAN = object()  # stands for a NaN that its library does not take for a null


@frozen
class Phrase:
    full: str
    schema: str  # with no value and no label, since a label may have been made from values
    warns: bool = False


def valueless(text: str, warns: bool = False) -> Phrase:
    return Phrase(text, text, warns)


def label_list(labels: Sequence[object]) -> str:
    names = [one_line(str(label), LONGEST_TEXT) for label in labels[:MOST_LABELS]]
    rest = len(labels) - MOST_LABELS
    return ", ".join(names) + (f" and {rest:,} more" if rest > 0 else "")


def cell_text(value: object, *labels: object) -> str:
    """`labels` are the names under which it is kept, any of which may mark it as a secret."""
    if any(map(is_secret_label, labels)):
        return MASK
    if value is NAN:
        return "NaN"
    text = literal(value, LONGEST_TEXT, 3, 1)
    return "null" if text in MISSING else text


def with_nans(values: Iterable[Any]) -> list[object]:
    """For numbers of a library in which NaN is not null."""
    return [NAN if value != value else value for value in values]


def change_texts(old: object, new: object, *labels: object) -> tuple[str, str]:
    was, now = cell_text(old, *labels), cell_text(new, *labels)
    if was == now not in (MASK, "null") and isinstance(old, float) and isinstance(new, float):
        return repr(float(old)), repr(float(new))  # they differ only in their last digits
    return was, now


def with_examples(text: str, examples: Sequence[str], most: int) -> str:
    more = ", …" * (len(examples) > most)
    return f"{text} ({', '.join(examples[:most])}{more})" if examples else text
