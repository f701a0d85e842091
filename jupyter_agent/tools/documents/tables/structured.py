"""Parquet and JSON, which carry their own types."""

import glob
import json
from collections import Counter
from itertools import islice
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.documents.findings import (
    SHOWN_COLUMNS,
    SHOWN_ROWS,
    Description,
    Finding,
    Note,
    Source,
    about,
    long_integers,
)
from jupyter_agent.tools.extras import require

LARGEST_JSON = 50_000_000
SAMPLED_LINES = 5_000
COUNTED_BYTES = 50_000_000  # missing values are counted in a Parquet file up to this size
OUTLINE_DEPTH, OUTLINE_KEYS, OUTLINE_LINES = 5, 25, 120
EXACT = 2**53  # a float holds every whole number up to here
KINDS = {
    str: "text",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "list",
    dict: "object",
}


def database() -> Any:
    """A private DuckDB, which fetches no extension and leaves the user's own connection alone."""
    settings = {"autoinstall_known_extensions": False, "threads": 2}
    return require("duckdb", "documents").connect(config=settings)


def inspect_parquet(source: Source, _part: str) -> Finding:
    with database() as connection:

        def query(select: str, rest: str = "") -> list[tuple[Any, ...]]:
            sql = f"{select} FROM read_parquet(?, hive_partitioning = false) {rest}"
            return list(connection.execute(sql, [glob.escape(str(source.path))]).fetchall())

        columns = [(name, kind) for name, kind, *_ in query("DESCRIBE SELECT *")]
        [(rows,)] = query("SELECT count(*)")
        small = source.path.stat().st_size <= COUNTED_BYTES
        # pandas takes NaN for missing, and DuckDB does not.
        counts = ", ".join(
            f"count(nullif(#{n}, 'NaN'))" if kind in ("FLOAT", "DOUBLE") else f"count(#{n})"
            for n, (_, kind) in enumerate(columns, 1)
        )
        present = query(f"SELECT {counts}")[0] if small else [rows] * len(columns)
        preview = query("SELECT COLUMNS(*)::VARCHAR", f"LIMIT {SHOWN_ROWS}")
    kinds = [(n, one_line(t, 80), rows - k) for (n, t), k in zip(columns, present, strict=True)]
    return Description(
        f"{counted(rows, 'row')}, {counted(len(columns), 'column')}",
        kinds,
        source.line(f"pd.read_parquet({source.argument})"),
        preview,
        long_integers(kinds, preview),
    ).finding(source.name)


def inspect_json(source: Source, part: str) -> Finding:
    if source.path.stat().st_size > LARGEST_JSON:
        raise ToolError(
            f"{source.name} is over the limit of {LARGEST_JSON:,} bytes for JSON. "
            "Query it with DuckDB's read_json."
        )
    try:
        value = json.loads(source.path.read_bytes())
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and error.lineno > 1:
            return inspect_json_lines(source, part)
        raise ToolError(f"{source.name} is not valid JSON: {error}.") from None
    parsed = f"json.loads({_bytes_of(source)})"
    if _are_records(value):
        return _records(source, value, parsed).finding(source.name)
    summary = f"{source.name}: a JSON {KINDS.get(type(value), 'null')}"
    text = "\n".join([summary, *islice(_outline("", value, 0), OUTLINE_LINES)])
    keys = [key for key in value if _are_records(value[key])] if isinstance(value, dict) else []
    if not keys:
        return Finding(summary, text)
    key = part if part in keys else max(keys, key=lambda key: len(value[key]))
    table = _records(source, value[key], f"{parsed}[{key!r}]").finding(f"Records under {key!r}")
    # No schema text, since the keys of an object may be values.
    return Finding(summary, f"{text}\n\n{table.text}", tables=table.tables)


def inspect_json_lines(source: Source, _part: str) -> Finding:
    with source.path.open("rb") as file:
        lines = file.read(LARGEST_JSON).splitlines(keepends=True)[:SAMPLED_LINES]
    records, taken = [], sum(map(len, lines))
    for number, line in enumerate(lines[: -1 if taken == LARGEST_JSON else None], 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ToolError(f"Line {number} of {source.name} is not JSON: {error.msg}.") from None
    if not _are_records(records):
        raise ToolError(f"The lines of {source.name} are not JSON objects. Read it as text.")
    parsed = f"[json.loads(line) for line in {_bytes_of(source)}.splitlines() if line.strip()]"
    share = taken / source.path.stat().st_size
    return _records(source, records, parsed, share).finding(source.name)


def _bytes_of(source: Source) -> str:
    return (
        f"{source.argument}.read()"
        if source.imports
        else f"pathlib.Path({source.argument}).read_bytes()"
    )


def _are_records(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _records(source: Source, records: list[Any], parsed: str, share: float = 1) -> Description:
    """json_normalize keeps the file's types, where read_json would guess at dates and codes."""
    rows = [_flat(record) for record in records]
    seen = Counter(name for row in rows for name in row)
    kinds: dict[str, Counter[str]] = {name: Counter() for name in seen}
    for row in rows:
        for name, value in row.items():
            if value is not None:
                kinds[name][KINDS[type(value)]] += 1
    count = about(len(rows) / share) if share < 1 else counted(len(rows), "row")
    names = list(seen)[:SHOWN_COLUMNS]
    notes = [Note(f"sampled the first {counted(len(rows), 'row')}")] if share < 1 else []
    long = {n for row in rows for n, v in row.items() if type(v) is int and abs(v) > EXACT}
    notes += [
        Note(f"{name!r} loads as floats, which round its long whole numbers: read it with json")
        for name in kinds
        if name in long and kinds[name][KINDS[int]] < len(rows)
    ]
    return Description(
        f"{count}, {counted(len(seen), 'column')}",
        [(n, " or ".join(k) or "empty", len(rows) - k.total()) for n, k in kinds.items()],
        source.line(
            f"pd.json_normalize({parsed})", "json", *(() if source.imports else ["pathlib"])
        ),
        [[row.get(name, "") for name in names] for row in rows[:SHOWN_ROWS]],
        notes,
        named=len(rows) > 1 and min(seen.values(), default=0) > len(rows) / 2,
    )


def _outline(name: str, value: Any, depth: int) -> list[str]:
    label = f"{'  ' * depth}{one_line(name, 60) or 'top'}: "
    if not isinstance(value, dict | list):
        return [label + one_line(json.dumps(value, ensure_ascii=False), 80)]
    if isinstance(value, list):
        lines = [f"{label}list of {len(value):,}"]
        children = [(f"[{i}]", item) for i, item in enumerate(value[:1])]
    else:
        lines = [f"{label}object with {counted(len(value), 'key')}"]
        children = list(islice(value.items(), OUTLINE_KEYS))
    for key, child in children if depth < OUTLINE_DEPTH else ():
        lines += _outline(key, child, depth + 1)
    return lines
