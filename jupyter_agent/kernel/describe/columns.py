"""A column's nulls, range, examples and odd values, for a summary."""

import re
from collections import Counter
from itertools import filterfalse

from jupyter_agent.core.loading import frozen, lazy_regex
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import counted
from jupyter_agent.kernel.describe.literals import MISSING, is_secret_label, literal
from jupyter_agent.kernel.objects.adapters.contract import RUNS, Adapter, Column, Nested
from jupyter_agent.kernel.objects.tables import failures

# A table is read whole within both limits. Past either, its sample costs next to nothing.
WHOLE_ROWS, WHOLE_CELLS, SAMPLE_ROWS = 100_000, 1_000_000, 1_000
MOST_EXAMPLES = 3
NEARLY_ALL = 0.75
LONGEST_FORM = 60  # characters; no number or date is longer, and matching long text is slow
_DAY, _MONTH = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_NAMED = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.](?:\d\d){{1,2}}"
    rf"|(?:{_DAY}[- ]{_NAMED}|{_NAMED} {_DAY},?)[- ](?:\d\d){{1,2}}"
)
FORMS = {
    "numbers": lazy_regex(r" *[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)? *", re.I),
    "dates": lazy_regex(rf" *(?:{_DATE})(?:[ T]\d\d?:\d\d[\w:.+ -]*)? *", re.I),
    "formatted numbers": lazy_regex(r" *[-+(]?[$€£¥]? ?-?\d[\d,]*(?:\.\d+)? ?[%€)]? *"),
}
# The first, the middle and the last of an even spread, and then the rest.
SPREAD = (0, RUNS // 2, RUNS - 1, *range(1, RUNS - 1))


@frozen
class ColumnFacts:
    nulls: str = ""
    range: str = ""
    oddity: str = ""
    examples: tuple[str, ...] = ()

    def text(self, examples: int) -> str:
        """With no examples, only what a script could trip over."""
        shown = f"e.g. {', '.join(self.examples[:examples])}" if examples and self.examples else ""
        span = self.range if examples else ""
        return "; ".join(filter(None, (self.nulls, self.oddity, span, shown)))


def rows_to_read(rows: int, columns: int) -> int:
    is_small = rows <= WHOLE_ROWS and rows * columns <= WHOLE_CELLS
    return rows if is_small else min(rows, SAMPLE_ROWS)


def column_facts(adapter: Adapter, label: object, column: Column, rows: int) -> ColumnFacts:
    if is_secret_label(label):
        return ColumnFacts(examples=(MASK,))
    try:
        return _facts(adapter, adapter.sample(column, rows), rows < len(column))
    except failures():  # one column of an odd type must not hide the others
        return ColumnFacts(oddity="its values could not be read")


def _facts(adapter: Adapter, column: Column, sampled: bool) -> ColumnFacts:
    length, nulls = len(column), adapter.null_count(column)
    nans = adapter.nan_count(column) if nulls else 0
    word = "NaN" if nans == nulls else "null or NaN" if nans else "null"
    if nulls == length:
        return ColumnFacts(f"all {'sampled are ' * sampled}{word}" if length else "")
    if sampled:
        null_text = f"{nulls:,} of {length:,} sampled are {word}"
    else:
        counts = [counted(nulls - nans, "null")] * (nulls > nans) + [f"{nans:,} NaN"] * bool(nans)
        null_text = ", ".join(counts)
    few = adapter.values(adapter.sample(column, RUNS))
    if len(examples := _examples(few, length)) < MOST_EXAMPLES and length > RUNS:
        distinct = adapter.distinct(column)  # it is mostly empty, or mostly one value
        few += (more := adapter.values(adapter.sample(distinct, RUNS)))
        examples = _examples(more, len(distinct))
    ends = [literal(end, 40) for end in adapter.bounds(column) or ()]
    span = " to ".join(ends) if len(set(ends)) > 1 else ""
    return ColumnFacts(null_text * bool(nulls), span, oddity_of(adapter, column, few), examples)


def _examples(values: list[object], length: int) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for value in map(values.__getitem__, SPREAD) if length > RUNS else values:
        if (text := literal(value, 40, 3, 1)) not in MISSING and type(value) is not Nested:
            found[text] = None
            if len(found) == MOST_EXAMPLES:
                break
    return tuple(found)


def oddity_of(adapter: Adapter, column: Column, few: list[object]) -> str:
    """The exceptions in text that is nearly all numbers or dates, if a few values look so."""
    texts = [value for value in few if type(value) is str]
    numbers = sum(type(value) in (int, float) and value == value for value in few)
    if not (texts or (numbers and adapter.holds_objects(column))):
        return ""
    short, everything = [text for text in texts if len(text) <= LONGEST_FORM], None
    for name, form in FORMS.items():
        fitting = sum(map(bool, map(form.fullmatch, short))) + numbers * (name == "numbers")
        if 2 * fitting < len(texts) + numbers:
            continue
        everything = everything or adapter.texts(column)
        odd = Counter(filterfalse(form.fullmatch, everything))
        present = len(column) - adapter.null_count(column)
        if everything and odd.total() <= present * (1 - NEARLY_ALL):
            listed = [f"{literal(text, 30)} ({count:,})" for text, count in odd.most_common(4)]
            listed += [f"and {len(odd) - 4:,} more"] * (len(odd) > 4)
            what = f"{name} as text" if len(everything) == present else f"{name} and text"
            return f"{what}, except {', '.join(listed)}" if odd else what
    return ""
