"""SQLite, through a `sqlite3.Connection`."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from jupyter_agent.kernel.describe.catalogs import sqlite_rows
from jupyter_agent.kernel.sql.database import (
    Cancelled,
    Database,
    Outcome,
    Rows,
    bracketed,
    fetched,
    savepoint,
)
from jupyter_agent.kernel.sql.statement import Statement
from jupyter_agent.kernel.sql.writes import Write, is_atomic

INSTRUCTIONS_BETWEEN_CHECKS = 20_000
SCHEMA = "(SELECT * FROM sqlite_master UNION ALL SELECT * FROM sqlite_temp_master)"


class SQLite(Database):
    dialect = "sqlite"

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._ask = partial(sqlite_rows, connection)
        self._may_interrupt = False

    def in_memory(self) -> bool:
        return not any(file for _, _, file in self._ask("PRAGMA database_list"))

    def in_transaction(self) -> bool:
        return bool(self._connection.in_transaction)

    def write_refusal(self, statement: Statement) -> str:
        if not self.in_transaction():
            return ""
        # ON CONFLICT ROLLBACK and RAISE(ROLLBACK) reach past a savepoint.
        in_schema = self._ask(f"SELECT 1 FROM {SCHEMA} WHERE sql LIKE '%rollback%'")
        if in_schema or "rollback" in statement.text.lower() or not is_atomic(statement):
            return "this statement could end it"
        return ""

    def reports_count(self, write: Write) -> bool:
        query = f"SELECT 1 FROM {SCHEMA} WHERE type = 'view' AND name = ? COLLATE NOCASE"
        return write.reports_count and not self._ask(query, write.table.name if write.table else "")

    def consequences(self, write: Write) -> list[str] | None:
        if write.table is None or write.table.db not in ("", "main", "temp"):
            return None
        name = write.table.name
        query = (
            f"SELECT name FROM {SCHEMA}"
            " WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE AND sql LIKE ?"
        )
        found = [f"the trigger {row[0]}" for row in self._ask(query, name, f"%{write.event}%")]
        query = f"SELECT 1 FROM {SCHEMA} WHERE name = ? COLLATE NOCASE AND sql LIKE ?"
        if write.event in ("INSERT", "UPDATE") and self._ask(query, name, "%CONFLICT%REPLACE%"):
            found.append("rows that the table's ON CONFLICT REPLACE deletes")
        if write.event != "INSERT" and self._ask("PRAGMA foreign_keys")[0][0]:
            action = "on_update" if write.event == "UPDATE" else "on_delete"
            query = (
                f"SELECT DISTINCT t.name FROM {SCHEMA} t, pragma_foreign_key_list(t.name) k"
                f""" WHERE t.type = 'table' AND k."table" = ? COLLATE NOCASE"""
                f" AND k.{action} NOT IN ('NO ACTION', 'RESTRICT')"
            )
            found += [f"a cascade to {row[0]}" for row in self._ask(query, name)]
        return found

    @contextmanager
    def read_only(self) -> Iterator[None]:
        ((before,),) = self._ask("PRAGMA query_only")
        self._ask("PRAGMA query_only = 1")
        try:
            yield
        finally:
            self._ask(f"PRAGMA query_only = {int(before)}")

    def read(self, statement: Statement, limit: int, as_frame: bool = False) -> Rows:
        with self.read_only():
            return self._rows(statement.text, limit, may_interrupt=True)

    def execute(self, sql: str, limit: int) -> Rows:
        result = self._rows(sql, limit, may_interrupt=not self._in_users)
        return replace(result, touched=self._ask("SELECT changes()")[0][0])

    def _rows(self, sql: str, limit: int, may_interrupt: bool) -> Rows:
        with closing(self._connection.cursor()) as cursor:
            cursor.row_factory, self._may_interrupt = None, may_interrupt
            try:
                return fetched(cursor.execute(sql), limit)
            finally:
                self._may_interrupt = False

    @contextmanager
    def transaction(self, atomic: bool) -> Iterator[None]:
        # Interrupting a write rolls back the whole transaction, so in the user's it runs on.
        self._in_users = self.in_transaction()
        own = bracketed(self._ask, "BEGIN IMMEDIATE", ["COMMIT"], ["ROLLBACK"])
        with savepoint(self._ask, True) if self._in_users else own if atomic else nullcontext():
            yield
        if not self._in_users and self.in_transaction():  # sqlite3 begins one for REPLACE
            self._ask("COMMIT")

    def cancel(self) -> None:
        self._cancelled = True

    def within(self, seconds: float, work: Callable[[], Outcome]) -> Outcome:
        """On this thread, which owns the connection. SQLite calls back, so Python hears Stop."""
        deadline, stops = time.monotonic() + seconds, list[int]()

        def should_end() -> bool:
            if stops or time.monotonic() > deadline:
                self.cancel()
            return self._cancelled and self._may_interrupt

        self._cancelled = False
        self._connection.set_progress_handler(should_end, INSTRUCTIONS_BETWEEN_CHECKS)
        handler = signal.signal(signal.SIGINT, lambda number, _: stops.append(number))
        try:
            result = work()
        except Exception:
            if self._cancelled or stops:
                raise Cancelled(bool(stops), seconds, ended=True) from None
            raise
        finally:
            signal.signal(signal.SIGINT, handler)
            self._connection.set_progress_handler(None, 0)
        if stops:
            raise Cancelled(True, seconds, ended=True, finished=True)
        return result
