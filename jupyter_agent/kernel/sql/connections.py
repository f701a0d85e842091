"""From a variable to the database behind it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from jupyter_agent.kernel.describe.catalogs import SHARED_POOLS
from jupyter_agent.kernel.objects.kinds import kind_of
from jupyter_agent.kernel.sql.database import Database
from jupyter_agent.kernel.sql.duck import DuckDB
from jupyter_agent.kernel.sql.postgres import Postgres
from jupyter_agent.kernel.sql.remote import Driver, Ibis, Spark
from jupyter_agent.kernel.sql.sqlite import SQLite

DIRECT = ("sqlite", "duckdb", "psycopg")
# From the names of SQLAlchemy and Ibis to the parser's.
DIALECTS = {
    "postgresql": "postgres",
    "psycopg": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "awsathena": "athena",
    "pyspark": "spark",
    "spark session": "spark",
}


def dialect_of(connection: Any) -> str:
    name = kind = kind_of(connection)
    if kind in ("sqlalchemy", "ibis backend"):
        name = connection.dialect.name if kind == "sqlalchemy" else connection.name
    return DIALECTS.get(name, name)


def driver_of(backend: Any) -> Any:
    """The connection under an Ibis backend, if it is one that is handled directly."""
    inner = getattr(backend, "con", None)
    return inner if backend.name in ("sqlite", "duckdb", "postgres") else None


@contextmanager
def opened(connection: Any, frames: Mapping[str, object]) -> Iterator[Database]:
    """`frames` are the variables that DuckDB may take for tables."""
    kind = kind_of(connection)
    if kind == "sqlalchemy":
        with _pooled(connection) as driver:
            dialect = dialect_of(connection)
            is_direct = kind_of(driver) in DIRECT and dialect in ("sqlite", "duckdb", "postgres")
            yield direct(driver, frames) if is_direct else Driver(driver, dialect)
    elif kind == "ibis backend":
        if connection.name == "pyspark":
            yield Spark(connection._session)
        elif kind_of(driver := driver_of(connection)) in DIRECT:
            yield direct(driver, frames)
        else:
            yield Ibis(connection, dialect_of(connection))
    else:
        yield Spark(connection) if kind == "spark session" else direct(connection, frames)


def direct(driver: Any, frames: Mapping[str, object]) -> Database:
    kind = kind_of(driver)
    if kind == "duckdb":
        return DuckDB(driver, frames)
    return SQLite(driver) if kind == "sqlite" else Postgres(driver)


@contextmanager
def _pooled(source: Any) -> Iterator[Any]:
    if isinstance(source, sys.modules["sqlalchemy"].Connection):
        driver = source.connection.driver_connection
        if kind_of(driver) in DIRECT and dialect_of(source) in ("sqlite", "postgres"):
            yield driver  # the user's own, with its temporary tables and uncommitted rows
            return
    pool = source.engine.pool
    reset = pool._reset_on_return
    if type(pool).__name__ in SHARED_POOLS:  # handing it back would roll back the user's work
        pool._reset_on_return = None
    try:
        with closing(source.engine.raw_connection()) as pooled:
            yield pooled.driver_connection
    finally:
        pool._reset_on_return = reset
