"""A few lines about one object, at a cost that does not grow with its data."""

import inspect
from collections.abc import Callable
from typing import Any

from jupyter_agent.core.options import Share
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.kernel.describe.columns import column_facts, rows_to_read
from jupyter_agent.kernel.describe.disclosure import Disclosure
from jupyter_agent.kernel.describe.labels import Labels
from jupyter_agent.kernel.describe.literals import (
    is_secret_label,
    listed,
    literal,
    scalar,
)
from jupyter_agent.kernel.objects.adapters.contract import Table
from jupyter_agent.kernel.objects.adapters.numpy.arrays import type_text
from jupyter_agent.kernel.objects.introspection import attributes_of, library
from jupyter_agent.kernel.objects.kinds import (
    ARRAYS,
    CONNECTIONS,
    CONTAINERS,
    kind_of,
    type_name,
)
from jupyter_agent.kernel.objects.tables import (
    READERS,
    adapter_of,
    failures,
    is_table,
    read_table,
)
from jupyter_agent.kernel.objects.walk import members, size

ROOM = 1500  # characters, unless the caller has more or less
HEAD_ROWS = 6
SHORTEST_COLUMN = 10  # characters, so that no more columns are read than could be written
LAZY = "lazy (not computed)"


def summary(name: str, value: object, share: Share, labels: Labels) -> str:
    return f"{name}: {outline(value, Disclosure.of(share, labels, name))}"


def shape(value: object, labels: Labels) -> str:
    """Type, size and permitted labels, and never a value."""
    return outline(value, Disclosure.of("schema", labels))


def outline(value: object, disclosure: Disclosure, room: int = ROOM) -> str:
    kind = kind_of(value)
    try:
        text = (_table if kind in READERS else WRITERS.get(kind, _other))(value, disclosure, room)
    except failures() as error:  # a closed connection, a missing file, a half-built object
        # Its message could quote data or a password.
        return f"{type_name(value)} (could not be described: {type(error).__name__})"
    return text if len(text) <= room else text[:room].rpartition(" ")[0] + " …"


def heading(value: object, table: Table, disclosure: Disclosure) -> str:
    parts = [type_name(value)]
    if kind_of(value).endswith("column"):
        parts.append(LAZY if table.rows is None else counted(table.rows, "value"))
        if table.names[0] not in (None, ""):
            parts.append(f"named {disclosure.label(table.names[0])}")
    elif table.rows is None:
        parts += [LAZY, counted(table.width, "column")]
    else:
        parts.append(f"{counted(table.rows, 'row')} x {counted(table.width, 'column')}")
    if table.index_type:
        names = "".join(f"{disclosure.label(name)} " for name in table.index if name is not None)
        parts.append(f"index {names}({disclosure.type(table.index_type)})")
    return ", ".join(parts)


def _with_examples(text: str, examples: str) -> str:
    return f"{text} e.g. {examples}" if examples else text


def _table(value: object, disclosure: Disclosure, room: int) -> str:
    table = read_table(value, room // SHORTEST_COLUMN + 1)
    first, is_column = heading(value, table, disclosure), kind_of(value).endswith("column")
    if not table.width:
        return first
    named = zip(table.names, table.types, strict=True)
    columns = [f"{disclosure.label(name)} ({disclosure.type(kind)})" for name, kind in named]
    if is_column:
        columns = [f"type {disclosure.type(table.types[0])}"]
    start = ", " if is_column else "\n  "
    # Every column's name is worth more than anything about its values.
    has_room = len(first) + sum(map(len, columns)) + 2 * table.width < room
    if disclosure.values and is_table(value) and table.rows and has_room:
        adapter, rows = adapter_of(value), rows_to_read(table.rows, table.width)
        facts = [
            column_facts(adapter, name, column, rows)
            for name, column in zip(table.names, adapter.columns(value, table.width), strict=True)
        ]
        note = f", figures from a sample of {rows:,} rows" * (rows < table.rows)
        for examples, separator in ((3, "\n  "), (1, "\n  "), (0, ", ")):
            lines = [
                f"{c} {f.text(examples)}".rstrip() for c, f in zip(columns, facts, strict=True)
            ]
            if len(text := first + note + start + separator.join(lines)) <= room:
                return text
    return first + start + listed(columns, table.width, room - len(first) - len(start))


def _array(value: Any, disclosure: Disclosure, room: int) -> str:
    text = (
        f"{type_name(value)}, shape {tuple(value.shape)}, {disclosure.type(type_text(value.dtype))}"
    )
    kind = kind_of(value)
    if kind == "dask array":
        return f"{text}, {LAZY}, {counted(value.npartitions, 'chunk')}"
    if kind in ARRAYS and disclosure.values and not value.dtype.names:
        return _with_examples(text, disclosure.examples(None, list(value.flat[:HEAD_ROWS])))
    return text


def _xarray(value: Any, disclosure: Disclosure, room: int) -> str:
    # No values: even a plain-looking variable may be read from its file on first use.
    sizes = [f"{disclosure.label(name)}: {length:,}" for name, length in value.sizes.items()]
    text = f"{type_name(value)}, dimensions ({listed(sizes, len(sizes), room // 3)})"
    if not hasattr(value, "data_vars"):
        named = "" if value.name is None else f", named {disclosure.label(value.name)}"
        return f"{text}{named}, {value.dtype}" + f", {LAZY}" * (value.chunks is not None)
    arrays = [
        f"{disclosure.label(name)} ({array.dtype}; {', '.join(map(disclosure.label, array.dims))}"
        + ("; lazy)" if array.chunks is not None else ")")
        for name, array in list(value.data_vars.variables.items())[: room // SHORTEST_COLUMN]
    ]
    return f"{text}\n  {listed(arrays, len(value.data_vars), room - len(text) - 3)}"


def _container(value: object, disclosure: Disclosure, room: int) -> str:
    text = f"{type_name(value)}, {counted(size(value), 'item')}"
    if not size(value):
        return text
    if disclosure.values:
        return f"{text}: {literal(value, items=min(max(room // 200, 3), 30))}"
    top = list(members(value, 8))
    if kind_of(value) == "dict":
        keys = ", ".join(f"{disclosure.label(key)}: {type_name(item)}" for key, item in top)
        return f"{text} ({keys}{', …' * (size(value) > 8)})" if disclosure.schema else text
    return f"{text} ({', '.join(dict.fromkeys(map(type_name, top)))})"


def _function(value: Any, disclosure: Disclosure, room: int) -> str:
    parameters = []
    for name, parameter in inspect.signature(value).parameters.items():
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(parameter.kind.name, "")
        if parameter.default is parameter.empty:
            parameters.append(stars + name)
        else:
            shown = disclosure.values and not is_secret_label(name)
            parameters.append(f"{name}={literal(parameter.default, 30) if shown else '…'}")
    text = f"{'async ' * inspect.iscoroutinefunction(value)}function({', '.join(parameters)})"
    purpose = (value.__doc__ or "").strip().partition("\n")[0] if disclosure.values else ""
    return f"{text} {literal(purpose, 100)}" if purpose else text


def _estimator(value: Any, disclosure: Disclosure, room: int) -> str:
    held = attributes_of(value)
    parts = [type_name(value)]
    if type(steps := held.get("steps")) is list:
        parts.append(" > ".join(type(step).__name__ for _, step in steps))
        held = attributes_of(steps[-1][1])
    elif disclosure.values:
        for name, parameter in inspect.signature(type(value).__init__).parameters.items():
            if name in held and (text := literal(held[name])) != literal(parameter.default):
                parts.append(f"{name}={MASK if is_secret_label(name) else text}")
    fitted = any(name.endswith("_") and not name.startswith("_") for name in held)
    parts.append("fitted" if fitted else "not fitted")
    if type(features := held.get("n_features_in_")) is int:
        parts[-1] += f" on {counted(features, 'feature')}"
    return ", ".join(parts)


def _fit(value: Any, disclosure: Disclosure, room: int) -> str:
    model = value.model
    terms = [disclosure.label(name) for name in model.exog_names or ()]
    text = f"statsmodels {type(model).__name__} results, {counted(len(model.endog), 'observation')}"
    return f"{text}, terms {listed(terms, len(terms), min(room // 2, 300))}" if terms else text


def _connection(value: Any, disclosure: Disclosure, room: int) -> str:
    # Never the address: a password can hide in any part of it.
    kind = kind_of(value)
    system = value.dialect.name if kind == "sqlalchemy" else ""
    system = value.name if kind == "ibis backend" else system
    return f"{type_name(value)}{f' ({system})' if system else ''}, a database connection"


def _other(value: Any, disclosure: Disclosure, room: int) -> str:
    cls = type(value)
    if (text := scalar(value, 200)) is not None:
        if value is None:
            return "None"
        if not disclosure.values:
            return type_name(value) + ("" if disclosure.schema else f" = {MASK}")
        long = f", {len(value):,} characters" if cls is str and len(value) > 200 else ""
        return f"{type_name(value)}{long} = {repr(value) if cls is float else text}"
    if cls is bytes or cls is bytearray:
        return f"{cls.__name__}, {counted(len(value), 'byte')}"
    if any("__next__" in vars(base) for base in cls.__mro__):
        return f"{type_name(value)}, an iterator (reading it uses it up)"
    if library(cls) in ("dask", "ibis") and hasattr(cls, "visualize"):
        return f"{type_name(value)}, {LAZY}"
    return type_name(value)


WRITERS: dict[str, Callable[[Any, Disclosure, int], str]] = {
    **dict.fromkeys(CONTAINERS, _container),
    **dict.fromkeys(CONNECTIONS, _connection),
    **dict.fromkeys((*ARRAYS, "sparse", "tensor", "dask array"), _array),
    "xarray": _xarray,
    "function": _function,
    "estimator": _estimator,
    "fit": _fit,
    "class": lambda value, disclosure, room: "class",
    "module": lambda value, disclosure, room: (
        f"module {one_line(str(attributes_of(value)['__name__']))}"
    ),
}
