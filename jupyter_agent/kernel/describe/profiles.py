"""The full account of one object, for `inspect_variable` and `@name`."""

import inspect
import time
import warnings
from itertools import islice
from typing import Any

from jupyter_agent.core.options import Share
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.kernel.describe import statistics
from jupyter_agent.kernel.describe.catalogs import read_catalog
from jupyter_agent.kernel.describe.columns import column_facts, oddity_of
from jupyter_agent.kernel.describe.disclosure import Disclosure
from jupyter_agent.kernel.describe.labels import Labels
from jupyter_agent.kernel.describe.literals import (
    holds_a_secret,
    is_secret_label,
    listed,
    quoted,
)
from jupyter_agent.kernel.describe.summaries import heading, outline
from jupyter_agent.kernel.objects.adapters.contract import RUNS
from jupyter_agent.kernel.objects.introspection import attributes_of
from jupyter_agent.kernel.objects.kinds import (
    ARRAYS,
    CONNECTIONS,
    CONTAINERS,
    EAGER_COLUMNS,
    EAGER_TABLES,
    kind_of,
)
from jupyter_agent.kernel.objects.tables import adapter_of, failures, read_table
from jupyter_agent.kernel.objects.walk import members, size

ROOM = 10_000  # characters
SECONDS = 1.4  # after which no further column or table is begun
MOST_COLUMNS = 60  # that get figures
MOST_ROWS = 200_000
MOST_CELLS = 2_000_000
MOST_CHARACTERS = 50_000_000  # of text in a sample, judged by a few rows
MOST_MEMBERS = 20


def profile(name: str, value: object, share: Share, labels: Labels) -> str:
    disclosure, deadline = Disclosure.of(share, labels, name), time.monotonic() + SECONDS
    try:
        with warnings.catch_warnings(action="ignore"):
            lines = _lines(value, disclosure, deadline)
    except failures() as error:  # the outline is still worth having
        lines = [outline(value, disclosure, ROOM // 2), f"(no profile: {type(error).__name__})"]
    return head_and_tail(f"{name}: " + "\n".join(lines), ROOM + 2000)


def _lines(value: Any, disclosure: Disclosure, deadline: float) -> list[str]:
    kind = kind_of(value)
    is_table = kind in EAGER_TABLES | EAGER_COLUMNS and type(value).__name__ != "MultiIndex"
    if is_table and disclosure.values and len(value):
        return _table(value, disclosure, deadline)
    if kind in CONNECTIONS:
        return [outline(value, disclosure), *_catalog(value, disclosure, deadline)]
    if kind in CONTAINERS:
        return _container(value, disclosure)
    lines = [outline(value, disclosure, ROOM)]
    if not disclosure.values:
        return lines
    if kind in ARRAYS and value.size and not value.dtype.names:
        figures, used = statistics.of_array(value, min(MOST_ROWS, 10**8 // (value.itemsize or 1)))
        lines += [*_sample_note(used, value.size, "elements"), figures]
    elif kind == "function":
        source = inspect.getsource(value).splitlines()[:80]
        lines += [MASK if holds_a_secret(line) else line for line in source]
    elif type(value) is str and len(value) > 200:
        lines = [f"str, {len(value):,} characters = {quoted(value, 2000)}"]
    elif kind in ("", "estimator"):
        lines += _attributes(value, disclosure)
    return lines


def _sample_note(used: int, total: int, noun: str) -> list[str]:
    note = f"Sampled: the figures below are of {used:,} of the {total:,} {noun}, and not exact."
    return [note] if used < total else []


def _table(value: Any, disclosure: Disclosure, deadline: float) -> list[str]:
    table, adapter = read_table(value, ROOM // 10), adapter_of(value)
    length, arrays = len(value), adapter.columns(value, MOST_COLUMNS)
    few = [adapter.values(adapter.sample(array, RUNS)) for array in arrays]
    text = sum(len(v) for values in few for v in values if type(v) is str) // min(length, RUNS)
    rows = min(MOST_ROWS, MOST_CELLS // max(len(arrays), 1), MOST_CHARACTERS // max(text, 1))
    rows = max(rows // RUNS, 1) * RUNS
    lines = [heading(value, table, disclosure), *_sample_note(rows, length, "rows")]
    named = zip(table.names, table.types, strict=True)
    columns = [f"{disclosure.label(name)} ({disclosure.type(kind)})" for name, kind in named]
    if kind_of(value) in EAGER_COLUMNS:
        columns = [f"values ({disclosure.type(table.types[0])})"]
    left, done = ROOM, 0
    while done < len(arrays) and left > ROOM // 5 and (not done or time.monotonic() < deadline):
        name, part = table.names[done], adapter.sample(arrays[done], rows)
        try:
            figures = statistics.of_column(adapter, part, not is_secret_label(name))
        except failures():  # a type that its library cannot count or order
            figures = column_facts(adapter, name, part, rows).text(3)
        else:
            oddity = "" if is_secret_label(name) else oddity_of(adapter, part, few[done])
            figures += f"; {oddity}" * bool(oddity)
        lines.append(f"  {columns[done]}: {figures}")
        left, done = left - len(lines[-1]), done + 1
    if done < table.width:
        lines.append(f"Not profiled: {listed(columns[done:], table.width - done, left)}")
    return lines


def _catalog(connection: object, disclosure: Disclosure, deadline: float) -> list[str]:
    catalog = read_catalog(connection, deadline)
    if catalog.tables is None:
        cause = catalog.failure or "no answer in time"
        return [f"Its tables could not be listed ({cause}). Query its catalog in a script."]
    columns = [text for table in catalog.columns.values() for pair in table for text in pair]
    disclosure.labels.trust_catalog([*catalog.tables, *columns])
    lines, left = [f"Tables and views: {len(catalog.tables):,}"], ROOM
    rest = []
    for name in catalog.tables:
        if name not in catalog.columns or left < ROOM // 4:
            rest.append(name)
            continue
        pairs = catalog.columns[name]
        parts = [
            f"{disclosure.label(column)} ({disclosure.type(kind or 'any')})"
            for column, kind in pairs
        ]
        lines.append(f"  {disclosure.label(name)}: {listed(parts, len(parts), ROOM // 5)}")
        left -= len(lines[-1])
    if rest:
        names = [disclosure.label(name) for name in rest[: ROOM // 10]]
        lines.append(f"Columns not read: {listed(names, len(rest), max(left, 100))}")
    return lines


def _member(label: str, key: object, value: object, disclosure: Disclosure) -> str:
    if is_secret_label(key):
        return f"  {label}: {MASK}"
    return f"  {label}: " + outline(value, disclosure, 400).replace("\n", "\n  ")


def _container(value: object, disclosure: Disclosure) -> list[str]:
    lines, length = [outline(value, disclosure, 600)], size(value)
    if not length or not (disclosure.values or disclosure.schema):
        return lines
    if kind_of(value) == "dict":
        lines += [
            _member(disclosure.label(k), k, v, disclosure) for k, v in members(value, MOST_MEMBERS)
        ]
        return lines + [f"  … {length - MOST_MEMBERS:,} more"] * (length > MOST_MEMBERS)
    if hasattr(type(value), "_fields"):  # a record, whose secret fields the outline has masked
        return lines
    items = list(members(value, MOST_ROWS))
    if disclosure.values:
        lines += _sample_note(len(items), length, "items (the first ones)")
        lines.append(statistics.of_objects(items, True))
    return lines + [
        _member(f"[{i}]", i, v, disclosure) for i, v in enumerate(items[:3]) if kind_of(v)
    ]


def _attributes(value: object, disclosure: Disclosure) -> list[str]:
    held = ((k, v) for k, v in attributes_of(value).items() if type(k) is str and k[:1] != "_")
    lines = [_member(name, name, item, disclosure) for name, item in islice(held, 2 * MOST_MEMBERS)]
    own = [base for base in type(value).__mro__ if base.__module__ != "builtins"]
    methods = sorted({name for base in own for name in vars(base) if not name.startswith("_")})
    return lines + [f"Methods and properties: {listed(methods, len(methods), 600)}"] * bool(methods)
