"""Questions to offer in an empty conversation, from the variables that are there."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.kernel.objects.kinds import (
    ARRAYS,
    CONNECTIONS,
    EAGER_COLUMNS,
    EAGER_TABLES,
    LAZY_TABLES,
    kind_of,
)
from jupyter_agent.kernel.objects.tables import read_table

MOST = 4
NUMBER = lazy_regex(r"u?int(?!erval)|float|double|decimal|bigint|smallint", re.I)
TEXT = lazy_regex(r"(?:large_)?str|object|categor|varchar|enum|dictionary|bool", re.I)
TIME = lazy_regex(r"date|timestamp", re.I)
NOT_A_MEASURE = lazy_regex(r"(?i:(?:^|[_ ])(?:id|key|index|year|month|day|zip|code)$|^unnamed)|Id$")
BY_KIND = {
    **dict.fromkeys(CONNECTIONS, "Which tables are in @{}, and how do they relate?"),
    **dict.fromkeys(("estimator", "fit"), "Explain the model @{} and how well it fits"),
    **dict.fromkeys(ARRAYS | EAGER_COLUMNS, "Plot the distribution of @{}"),
    "xarray": "What is in @{}? Plot one variable",
}
WITHOUT_DATA = ("Which data files are in this folder?", "Explain what this notebook does")


def suggestions(variables: dict[str, object]) -> list[str]:
    """From names and types alone, about the newest data first."""
    newest = [(name, kind_of(value)) for name, value in reversed(variables.items())]
    tables = [name for name, kind in newest if kind in EAGER_TABLES | LAZY_TABLES]
    others = [BY_KIND[kind].format(name) for name, kind in newest if kind in BY_KIND][:MOST]
    if len(tables) > 1:
        others.insert(0, f"How do @{tables[1]} and @{tables[0]} relate?")
    questions: list[str] = []
    if tables:
        with suppress(Exception):  # a lazy table whose source has gone
            questions += islice(_about(tables[0], variables[tables[0]]), MOST - bool(others))
    return (questions + others)[:MOST] or list(WITHOUT_DATA)


def _about(name: str, value: object) -> Iterator[str]:
    yield f"Summarise @{name} and point out anything odd"
    table = read_table(value, 100)
    columns = [
        (label, kind)
        for label, kind in zip(table.names, table.types, strict=True)
        if isinstance(label, str) and 0 < len(label) <= 40 and label.isprintable()
    ]
    times = [label for label, kind in columns if TIME.match(kind)]
    columns = [(label, kind) for label, kind in columns if not NOT_A_MEASURE.search(label)]
    numbers = [label for label, kind in columns if NUMBER.match(kind)]
    groups = [label for label, kind in columns if TEXT.match(kind)]
    if numbers and groups:
        yield f"How does {numbers[0]} differ by {groups[0]} in {name}? Plot it"
    if numbers and times:
        yield f"Plot {numbers[0]} over {times[0]} in {name}"
    if len(numbers) > 1:
        yield f"Which columns of {name} are most related to {numbers[-1]}?"
    yield f"Check {name} for missing values and duplicates"
