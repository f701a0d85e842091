"""The tables and columns behind a connection, read from its catalog and never from its rows."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from jupyter_agent.kernel.objects.kinds import kind_of

MOST_TABLES = 60  # whose columns are read
SHARED_POOLS = ("SingletonThreadPool", "StaticPool")
Columns = list[tuple[str, str]]
# All tables and views, those of them that may be views, and a way to get the columns of each.
Listing = Iterator[tuple[list[str], list[str], Callable[[str], Columns]]]


@dataclass
class Catalog:
    tables: list[str] | None = None  # None if the database did not answer in time
    columns: dict[str, Columns] = field(default_factory=dict)
    failure: str = ""  # an exception's type; its message could quote the password
    views: list[str] = field(default_factory=list)


def sqlite_rows(connection: Any, query: str, *parameters: str) -> list[Any]:
    """As tuples with plain text, whichever factories the user has set on the connection."""
    users, connection.text_factory = connection.text_factory, str
    try:
        with closing(connection.cursor()) as cursor:
            cursor.row_factory = None
            return list(cursor.execute(query, parameters))
    finally:
        connection.text_factory = users


def _sqlite(connection: Any) -> Listing:
    rows = partial(sqlite_rows, connection)
    tables, views = {}, []
    for (database,) in rows("SELECT name FROM pragma_database_list"):
        prefix = "" if database in ("main", "temp") else f"{database}."
        quoted = database.replace('"', '""')
        for name, kind in rows(
            f'SELECT name, type FROM "{quoted}".sqlite_master'
            " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        ):
            tables[prefix + name] = name, database
            views += [name] * (kind == "view")
    query = "SELECT name, type FROM pragma_table_info(?, ?)"
    yield sorted(tables), views, lambda name: rows(query, *tables[name])


def _duckdb(connection: Any) -> Listing:
    query = (
        "SELECT CASE WHEN database_name IN (current_database(), 'temp') THEN ''"
        " ELSE database_name || '.' END"
        " || CASE WHEN schema_name = 'main' THEN '' ELSE schema_name || '.' END || table_name,"
        " list((column_name, data_type) ORDER BY column_index),"
        " bool_or(table_oid IN (SELECT view_oid FROM duckdb_views()))"
        " FROM duckdb_columns() WHERE NOT internal GROUP BY ALL ORDER BY 1"
    )
    try:
        rows = connection.sql(query).fetchall()
    except sys.modules["duckdb"].Error:
        # It is busy with a half-read result. A cursor sees all but its temporary tables.
        with closing(connection.cursor()) as cursor:
            rows = cursor.sql(query).fetchall()
    tables = {name: columns for name, columns, _ in rows}
    yield list(tables), [name for name, _, is_view in rows if is_view], tables.__getitem__


def _sqlalchemy(source: Any) -> Listing:
    engine = source.engine
    if engine.dialect.name == "sqlite" and type(engine.pool).__name__ in SHARED_POOLS:
        # Everybody has the same connection, and handing it back rolls back the user's work.
        reset, engine.pool._reset_on_return = engine.pool._reset_on_return, None
        try:
            with closing(engine.raw_connection()) as pooled:
                yield from _sqlite(pooled.driver_connection)
        finally:
            engine.pool._reset_on_return = reset
        return
    with engine.connect() as connection:  # its own, to leave the user's transaction alone
        inspector = sys.modules["sqlalchemy"].inspect(connection)
        views = inspector.get_view_names()
        yield (
            inspector.get_table_names() + views,
            views,
            lambda name: [(c["name"], str(c["type"])) for c in inspector.get_columns(name)],
        )


def _psycopg(connection: Any) -> Listing:
    from jupyter_agent.kernel.sql.postgres import Postgres
    from jupyter_agent.kernel.sql.statement import Statement

    query = (
        "SELECT c.oid::regclass::text, attname, format_type(atttypid, atttypmod), relkind = 'v'"
        " FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
        " WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition"
        " AND relnamespace::regnamespace::text !~ '^(pg_(catalog|toast)|information_schema)'"
        " ORDER BY 1, attnum"
    )
    tables: dict[str, Columns] = {}
    database, statement = Postgres(connection), Statement(query, "postgres")
    rows = database.within(1.4, lambda: database.read(statement, 100_000)).rows
    for table, column, kind, _ in rows:
        tables.setdefault(table, []).append((column, kind))
    yield list(tables), [*{row[0] for row in rows if row[3]}], tables.__getitem__


def _ibis(backend: Any) -> Listing:
    def columns(name: str) -> Columns:
        return [(column, str(kind)) for column, kind in backend.table(name).schema().items()]

    if backend.name == "duckdb":  # one query, in place of one for each table
        yield from _duckdb(backend.con)
    else:
        names = backend.list_tables()
        yield names, names, columns


def _spark(session: Any) -> Listing:
    def columns(name: str) -> Columns:
        return list(session.table("`" + name.replace("`", "``") + "`").dtypes)

    names = [row.tableName for row in session.sql("SHOW TABLES").collect()]
    yield names, names, columns


LISTINGS: dict[str, Callable[[Any], Listing]] = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "psycopg": _psycopg,
    "sqlalchemy": _sqlalchemy,
    "ibis backend": _ibis,
    "spark session": _spark,
}


def _is_in_process(connection: Any) -> bool:
    kind = kind_of(connection)
    if kind == "sqlalchemy":
        return connection.dialect.name in ("sqlite", "duckdb")
    if kind == "ibis backend":
        return connection.name in ("sqlite", "duckdb", "polars", "datafusion")
    return kind != "spark session"


def read_catalog(connection: object, deadline: float, most: int = MOST_TABLES) -> Catalog:
    """As much as can be read before the deadline, on the clock of `time.monotonic`."""
    catalog = Catalog()

    def read() -> None:
        try:
            for catalog.tables, catalog.views, columns in LISTINGS[kind_of(connection)](connection):
                for name in catalog.tables[:most]:
                    if time.monotonic() < deadline:
                        try:
                            catalog.columns[name] = columns(name)
                        except Exception:  # a broken view must not hide the other tables
                            continue
        except Exception as error:
            catalog.failure = type(error).__name__

    # These belong to the thread that opened them, or are the user's to use again right after.
    if _is_in_process(connection):
        read()
    else:
        reader = threading.Thread(target=read, name="jupyter-agent-catalog", daemon=True)
        reader.start()
        reader.join(max(deadline - time.monotonic(), 0))
    return Catalog(catalog.tables, dict(catalog.columns), catalog.failure, catalog.views)


def views_of(connection: object) -> frozenset[str] | None:
    """In lower case, without their schemas. None if the database does not tell."""
    catalog = read_catalog(connection, time.monotonic() + 1.4, most=0)
    if catalog.tables is None:
        return None
    return frozenset(name.rpartition(".")[2].strip('"').lower() for name in catalog.views)
