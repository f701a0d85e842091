"""What a join left unmatched on each side, and whether it multiplied rows or rounded ids."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted
from jupyter_agent.kernel.describe.changes.allowance import SAMPLE_ROWS, Allowance
from jupyter_agent.kernel.describe.changes.phrases import (
    Phrase,
    cell_text,
    label_list,
    valueless,
    with_examples,
)
from jupyter_agent.kernel.objects.adapters.contract import Adapter, Column, Flags, Join, Watched

MOST_EXAMPLES = 3
MOST_COLUMNS = 500  # by which the result is recognised


@frozen
class JoinReport:
    keys: str
    phrases: tuple[Phrase, ...]
    result: "weakref.ref[Any]"
    columns: frozenset[object]  # of the result


@frozen
class _Side:
    rows: int
    unmatched: int
    sampled: bool
    examples: list[str]


def report_join(
    adapter: Adapter, watched: Watched, join: Join, result: Any, seconds: float
) -> JoinReport:
    if join.missed is None:
        allowance = Allowance(seconds)
        left = _side(adapter, watched, join, join.left, join.right, allowance)
        right = _side(adapter, watched, join, join.right, join.left, allowance)
    else:  # a join on the nearest key is meant to pass over right rows
        count, examples = _flagged(adapter, join, join.left, join.missed)
        left, right = _Side(len(join.missed), count, False, examples), _Side(0, 0, False, [])
    phrases = (
        *_unmatched(join, left, right),
        *_multiplied(join, left, right, len(result)),
        *_rounded(adapter, join, result),
    )
    keys = label_list(["the index" if name is None else name for name in join.names])
    columns = frozenset(adapter.read_table(result, MOST_COLUMNS).names)
    return JoinReport(keys, phrases, weakref.ref(result), columns)


def _side(
    adapter: Adapter,
    watched: Watched,
    join: Join,
    keys: Sequence[Column],
    among: Sequence[Column],
    allowance: Allowance,
) -> _Side:
    def work(rows: int) -> tuple[int, list[str]]:
        few = [adapter.sample(column, rows) for column in keys]
        return _flagged(adapter, join, few, watched.unmatched(few, among, join.nulls_match))

    (count, examples), sampled = allowance.measure(len(keys[0]), work)
    return _Side(len(keys[0]), count, sampled, examples)


def _flagged(
    adapter: Adapter, join: Join, keys: Sequence[Column], flags: Flags
) -> tuple[int, list[str]]:
    """How many rows are flagged, and examples of their keys."""
    from jupyter_agent.kernel.describe.changes.examples import varied_rows

    rows = varied_rows(adapter, flags, *keys)
    cells = [adapter.values(adapter.take(column, rows)) for column in keys]
    texts = (
        ", ".join(cell_text(value, *join.names) for value in row)
        for row in zip(*cells, strict=True)
    )
    examples = [text if len(keys) == 1 else f"({text})" for text in dict.fromkeys(texts)]
    return int(flags.sum()), examples


def _unmatched(join: Join, left: _Side, right: _Side) -> Iterator[Phrase]:
    for name, side, other in (("left", left, right), ("right", right, left)):
        rows = f"{SAMPLE_ROWS:,} sampled {name} rows" if side.sampled else ""
        rows = rows or counted(side.rows, f"{name} row")
        if not side.unmatched:
            if side.sampled:
                yield valueless(f"the join matched all of {rows}")
            continue
        fate = "kept with nulls" if join.how in (name, "outer") else "dropped"
        keys = with_examples("unmatched keys", side.examples, MOST_EXAMPLES)
        where = f"in {side.unmatched:,} of {rows}, {fate}"
        # A lookup table often has rows that nothing asks for.
        is_lookup = join.how in ("left", "right") and join.how != name and not other.unmatched
        yield Phrase(f"{keys} {where}", f"unmatched keys {where}", not is_lookup)


def _rounded(adapter: Adapter, join: Join, result: Any) -> Iterator[Phrase]:
    """Long ids that became floats, among which different ones may now be equal."""
    if not join.long_integers:
        return
    names = adapter.read_table(result, MOST_COLUMNS).names
    floats = [
        name
        for name, column in zip(names, adapter.columns(result, MOST_COLUMNS), strict=True)
        if name in join.long_integers and adapter.type_name(column).startswith("float")
    ]
    if floats:
        text = "the join made floats of long integers{}, which may have lost digits: use Int64"
        yield Phrase(text.format(f" in {label_list(floats)}"), text.format(""), True)


def _multiplied(join: Join, left: _Side, right: _Side, rows: int) -> Iterator[Phrase]:
    """Whether some row of the main table came out more than once."""
    main, other = (right, left) if join.how == "right" else (left, right)
    if join.how == "outer" and other.sampled:
        expected = main.rows + other.rows
    elif join.how == "outer":
        expected = main.rows + other.unmatched
    else:
        expected = main.rows - main.unmatched * (join.how == "inner" and not main.sampled)
    if rows > expected:
        text = f"the join multiplied rows ({expected:,} → {rows:,}): are its keys unique?"
        yield valueless(text, warns=True)
