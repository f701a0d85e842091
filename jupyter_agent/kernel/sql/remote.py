"""Engines that cannot be told to only read, so the parser is all that stands before them."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any

from jupyter_agent.kernel.sql.database import Database, Rows, fetched
from jupyter_agent.kernel.sql.statement import Statement

# Servers that are paid for by the hour, if at all. Any other engine may bill for a query.
UNMETERED = frozenset({"postgres", "mysql", "tsql", "oracle", "sqlite", "polars", "datafusion"})


class Driver(Database):
    """A DB-API connection of our own, from the user's SQLAlchemy engine."""

    def __init__(self, connection: Any, dialect: str) -> None:
        self._connection, self.dialect = connection, dialect
        self.may_bill = dialect not in UNMETERED
        # Some engines have none, and others commit at each CREATE or DROP.
        self.has_transactions = False
        self._cursor: Any = None

    def read(self, statement: Statement, limit: int, as_frame: bool = False) -> Rows:
        try:
            return self.execute(statement.text, limit)
        finally:
            self._connection.rollback()

    def execute(self, sql: str, limit: int) -> Rows:
        with closing(self._connection.cursor()) as self._cursor:
            self._cursor.execute(sql)
            return fetched(self._cursor, limit)

    @contextmanager
    def transaction(self, atomic: bool) -> Iterator[None]:
        yield
        self._connection.commit()

    def cancel(self) -> None:
        (getattr(self._cursor, "cancel", None) or self._connection.cancel)()


class Ibis(Database):
    has_transactions = False

    def __init__(self, backend: Any, dialect: str) -> None:
        self._backend, self.dialect = backend, dialect
        self.may_bill = backend.name not in UNMETERED and dialect not in UNMETERED

    def read(self, statement: Statement, limit: int, as_frame: bool = False) -> Rows:
        return Rows(frame=self._backend.sql(statement.text).limit(limit).to_pandas())

    def execute(self, sql: str, limit: int) -> Rows:
        self._backend.raw_sql(sql)
        return Rows()

    def transaction(self, atomic: bool) -> AbstractContextManager[None]:
        return nullcontext()

    def cancel(self) -> None:
        """Ibis has no way to."""


class Spark(Database):
    dialect = "spark"
    has_transactions = False

    def __init__(self, session: Any) -> None:
        self._session, self._tag = session, f"jupyter-agent-{os.urandom(6).hex()}"
        self._connects = ".connect." in type(session).__module__
        self.may_bill = self._connects or not session.sparkContext.master.startswith("local")

    def _table(self, sql: str, limit: int) -> Any:
        # A tag belongs to its thread, which is ours alone.
        session = self._session
        (session.addTag if self._connects else session.sparkContext.addJobTag)(self._tag)
        return session.sql(sql).limit(limit)

    def read(self, statement: Statement, limit: int, as_frame: bool = False) -> Rows:
        if as_frame:
            return Rows(frame=self._table(statement.text, limit).toPandas())
        return self.execute(statement.text, limit)

    def execute(self, sql: str, limit: int) -> Rows:
        table = self._table(sql, limit)
        return Rows(tuple(table.columns), [tuple(row) for row in table.collect()])

    def transaction(self, atomic: bool) -> AbstractContextManager[None]:
        return nullcontext()

    def cancel(self) -> None:
        if self._connects:
            self._session.interruptTag(self._tag)
        else:
            self._session.sparkContext.cancelJobsWithTag(self._tag)
