"""PostgreSQL, through a connection of psycopg or psycopg2."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.kernel.objects.introspection import is_a
from jupyter_agent.kernel.sql.database import Database, Rows, bracketed, fetched, savepoint
from jupyter_agent.kernel.sql.statement import Statement
from jupyter_agent.kernel.sql.writes import Write, is_atomic

IDLE, ACTIVE, IN_TRANSACTION, FAILED = range(4)
TRIGGER_BITS = {"INSERT": 4, "DELETE": 8, "UPDATE": 16, "TRUNCATE": 32, "DROP": 0, "": 28}
CONSEQUENCES = """
SELECT 'the trigger ' || tgname FROM pg_trigger
WHERE tgrelid = to_regclass({table}) AND NOT tgisinternal
AND tgenabled <> 'D' AND tgtype & {bits} > 0
UNION SELECT 'the rule ' || rulename FROM pg_rewrite
WHERE ev_class = to_regclass({table}) AND rulename <> '_RETURN'
UNION SELECT 'a cascade to ' || conrelid::regclass FROM pg_constraint
WHERE confrelid = to_regclass({table}) AND {cascades} ORDER BY 1
"""
CASCADES = {"DELETE": "confdeltype IN ('c', 'n', 'd')", "UPDATE": "confupdtype IN ('c', 'n', 'd')"}


class Postgres(Database):
    dialect = "postgres"

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def in_transaction(self) -> bool:
        if self._connection.closed:
            raise ToolError("The connection is closed. The user must open it again.")
        status = self._connection.info.transaction_status
        if status == FAILED:
            raise ToolError(
                "The user's transaction on this connection has failed, and PostgreSQL runs "
                "nothing until it is rolled back. Ask the user to call its rollback()."
            )
        if status == ACTIVE:
            raise ToolError("The connection is busy with another query. Try again later.")
        return bool(status == IN_TRANSACTION)

    def write_refusal(self, statement: Statement) -> str:
        risky = self.in_transaction() and not is_atomic(statement)
        return "this statement may not be able to run inside one" if risky else ""

    def consequences(self, write: Write) -> list[str] | None:
        from sqlglot import exp

        if write.table is None:
            return None
        name = ".".join(part.sql(self.dialect) for part in write.table.parts)
        cascading = "CASCADE" in write.action and write.event == "TRUNCATE"
        query = CONSEQUENCES.format(
            table=exp.Literal.string(name).sql(self.dialect),
            bits=TRIGGER_BITS[write.event],
            cascades=CASCADES.get(write.event, str(cascading)),
        )
        return [text for (text,) in self.read(Statement(query, self.dialect), 100).rows]

    def read(self, statement: Statement, limit: int, as_frame: bool = False) -> Rows:
        sql = statement.text
        if statement.is_query:  # or the driver would fetch every row
            sql = f"SELECT * FROM (\n{sql}\n) AS query LIMIT {limit}"
        with self.read_only():
            return self.execute(sql, limit)

    @contextmanager
    def read_only(self) -> Iterator[None]:
        with self._block(keep=False):
            self.execute("SET TRANSACTION READ ONLY")
            yield

    def execute(self, sql: str, limit: int = 0) -> Rows:
        if is_a(self._connection, "psycopg", "Connection"):
            cursor = self._connection.cursor(row_factory=sys.modules["psycopg.rows"].tuple_row)
        else:
            plain = sys.modules["psycopg2.extensions"].cursor
            cursor = self._connection.cursor(cursor_factory=plain)
        with closing(cursor):
            cursor.execute(sql)
            return fetched(cursor, limit)

    @contextmanager
    def _block(self, keep: bool) -> Iterator[None]:
        connection = self._connection
        if self.in_transaction():
            with savepoint(self.execute, keep):
                yield
        elif connection.autocommit:
            with bracketed(self.execute, "BEGIN", ["COMMIT" if keep else "ROLLBACK"], ["ROLLBACK"]):
                yield
        else:  # the driver begins it, with the isolation and the read-only flag that the user set
            try:
                yield
                if keep:
                    connection.commit()
            finally:
                if not connection.closed:
                    connection.rollback()

    @contextmanager
    def transaction(self, atomic: bool) -> Iterator[None]:
        if atomic:
            with self._block(keep=True):
                yield
            return
        before, self._connection.autocommit = self._connection.autocommit, True
        try:
            yield
        finally:
            self._connection.autocommit = before

    def cancel(self) -> None:
        self._connection.cancel()
