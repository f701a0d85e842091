"""The tables of a SQLite or DuckDB file. Views are named but not run, since they hold code."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.tools.documents.findings import (
    SHOWN_ROWS,
    Description,
    Finding,
    Source,
    joined,
    long_integers,
)
from jupyter_agent.tools.extras import require

MOST_TABLES = 40  # the others are only named
HIDDEN = 1  # a column of a virtual table that SELECT * does not give
SQLITE_TABLES = (
    "SELECT 'main', name, type FROM sqlite_master"
    " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
)
DUCKDB_TABLES = (
    "SELECT table_schema, table_name, lower(table_type) FROM information_schema.tables"
    " WHERE table_catalog = current_database()"
)


def inspect_database(source: Source, part: str) -> Finding:
    if source.imports:
        raise ToolError(f"{source.name} is a database, which cannot be opened until unpacked.")
    connection, listing, module, reading = _open(source)
    with closing(connection):
        tables = connection.execute(listing).fetchall()
        names = {
            n if schema == "main" else f"{schema}.{n}": (schema, n, k) for schema, n, k in tables
        }
        chosen = [name for name in names if part.casefold() in ("", name.casefold())]
        if part and not chosen:
            raise ToolError(f"{source.name} has no table {part!r}. It has {', '.join(names)}.")
        found: list[Finding] = []
        for name in chosen:
            *path, kind = names[name]
            quoted = ".".join('"' + step.replace('"', '""') + '"' for step in path)
            quoted = quoted.removeprefix('"main".')
            line = source.line(reading(f"SELECT * FROM {quoted}"), module)
            if kind == "view" or len(found) >= MOST_TABLES:
                heading = f"{'View' if kind == 'view' else 'Table'} {name!r}"
                found.append(Finding(heading, text := f"{heading}\nLoad with: {line}", text))
            else:
                found.append(_table(connection, quoted, line).finding(f"Table {name!r}"))
    summary = f"{source.name}: a {module.removesuffix('3')} file, {counted(len(names), 'table')}"
    return joined(summary, found, "Pass a table's name as part.")


def _open(source: Source) -> tuple[Any, str, str, Callable[[str], str]]:
    """The file is never opened directly, since closing it would end this kernel's locks on it."""
    connection: Any = sqlite3.connect(f"{source.path.as_uri()}?mode=ro", uri=True)
    connection.text_factory = lambda data: data.decode(errors="replace")
    try:
        connection.execute(SQLITE_TABLES)
        opening = f"sqlite3.connect({source.argument})"
        return (
            connection,
            SQLITE_TABLES,
            "sqlite3",
            lambda q: f"pd.read_sql_query({q!r}, {opening})",
        )
    except sqlite3.DatabaseError as error:
        connection.close()
        if error.sqlite_errorname != "SQLITE_NOTADB":
            raise
    duckdb, options = require("duckdb", "documents"), ", read_only=True"
    try:
        connection = duckdb.connect(source.path, read_only=True)
    except duckdb.ConnectionException:  # this kernel has it open for writing
        connection, options = duckdb.connect(source.path), ""
    opening = f"duckdb.connect({source.argument}{options})"
    return connection, DUCKDB_TABLES, "duckdb", lambda q: f"{opening}.execute({q!r}).df()"


def _table(connection: Any, quoted: str, line: str) -> Description:
    is_sqlite = isinstance(connection, sqlite3.Connection)
    if is_sqlite:  # table_info would leave out generated columns
        columns = connection.execute(f"PRAGMA table_xinfo({quoted})").fetchall()
        kinds = [(row[1], row[2] or "untyped", 0) for row in columns if row[6] != HIDDEN]
    else:
        kinds = [(row[0], row[1], 0) for row in connection.execute(f"DESCRIBE {quoted}").fetchall()]
    [(rows,)] = connection.execute(f"SELECT count(*) FROM {quoted}").fetchall()
    texts = "*" if is_sqlite else "COLUMNS(*)::VARCHAR"  # DuckDB needs pytz for zoned times
    preview = connection.execute(f"SELECT {texts} FROM {quoted} LIMIT {SHOWN_ROWS}").fetchall()
    return Description(
        f"{counted(rows, 'row')}, {counted(len(kinds), 'column')}",
        kinds,
        line,
        preview,
        long_integers(kinds, preview),
    )
