"""Literal SQL in a script: which connections it may read unasked, and holding them to reads."""

import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.kernel.describe.catalogs import SHARED_POOLS
from jupyter_agent.kernel.objects.introspection import is_a
from jupyter_agent.kernel.objects.kinds import kind_of
from jupyter_agent.kernel.run.patches import replaced
from jupyter_agent.kernel.sql.connections import DIRECT, dialect_of, direct, opened
from jupyter_agent.kernel.sql.duck import DuckDB


def objection(connection: Any) -> str:
    """Why a script cannot query it unasked, completing "It uses con, ...". Empty if it can."""
    is_engine = is_a(connection, "sqlalchemy", "Engine")
    if kind_of(connection) == "sqlalchemy":
        if dialect_of(connection) not in ("sqlite", "postgres") or (
            connection.dialect.driver not in ("pysqlite", "psycopg", "psycopg2")
        ):
            return "whose engine may bill for a query, or cannot be held to reading"
        if is_engine and type(connection.pool).__name__ not in SHARED_POOLS:
            return ""
    if kind_of(connection) == "sqlite" and connection.row_factory not in (None, sqlite3.Row):
        return "whose rows are made by a function that could do anything"
    try:
        with opened(connection, {}) as database:
            if database.may_bill:
                return "whose engine may bill for a query"
            if (is_engine or isinstance(database, DuckDB)) and database.in_transaction():
                return "whose open transaction a query could end"
            database.in_transaction()
    except ToolError:
        return "which is closed, busy or in a failed transaction"
    except Exception as error:
        return f"which could not be checked ({type(error).__name__})"
    return ""


@contextmanager
def held_to_reads(connection: Any) -> Iterator[None]:
    if is_a(connection, "sqlalchemy", "Engine"):
        with _each_checkout_held(connection):
            yield
        return
    if kind_of(connection) == "sqlalchemy":
        with _as_it_was(connection), held_to_reads(connection.connection.driver_connection):
            yield
        return
    stack = ExitStack()
    if kind_of(connection) in DIRECT:
        database = direct(connection, {})
        database.discard_result()
        if isinstance(database, DuckDB) and database.in_transaction():  # a result had hidden it
            raise ToolError("Not run: a failing query would abort the user's DuckDB transaction.")
        stack.enter_context(database.read_only())
    try:
        yield
    finally:
        with suppress(Exception):  # the script may have closed a connection of its own
            stack.close()


@contextmanager
def _as_it_was(connection: Any) -> Iterator[None]:
    """SQLAlchemy begins a transaction at a query, and would then refuse the user's `begin`."""
    was_idle = not connection.in_transaction()
    try:
        yield
    finally:
        if was_idle and connection.in_transaction():
            connection.rollback()


@contextmanager
def _each_checkout_held(engine: Any) -> Iterator[None]:
    event, thread = sys.modules["sqlalchemy"].event, threading.get_ident()
    held: dict[int, ExitStack] = {}

    def taken(driver: Any, *_: object) -> None:
        if threading.get_ident() == thread and id(driver) not in held:
            held[id(driver)] = ExitStack()
            held[id(driver)].enter_context(held_to_reads(driver))

    def given_back(driver: Any, _record: object) -> None:
        held.pop(id(driver), ExitStack()).close()

    event.listen(engine, "checkout", taken)
    event.listen(engine, "checkin", given_back)
    try:
        yield
    finally:
        event.remove(engine, "checkout", taken)
        event.remove(engine, "checkin", given_back)
        for stack in held.values():
            stack.close()


@contextmanager
def pandas_rolling_nothing_back() -> Iterator[None]:
    """When a query of `read_sql` fails, pandas rolls back the connection, with the user's work."""
    cls = import_module("pandas.io.sql").SQLiteDatabase
    original = cls.execute

    def execute(database: Any, *arguments: Any, **keywords: Any) -> Any:
        stand_in = SimpleNamespace(cursor=database.con.cursor, rollback=lambda: None)
        return original(cls(stand_in), *arguments, **keywords)

    with replaced(cls, "execute", execute):
        yield
