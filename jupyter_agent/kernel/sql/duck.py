"""DuckDB, over its own tables, the kernel's frames and files."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.kernel.sql.database import Database, Rows, bracketed
from jupyter_agent.kernel.sql.statement import Statement
from jupyter_agent.kernel.sql.writes import Write

UNFINISHED = "an unfinished result"
APART = (
    "The user has {} on this connection, so the query ran beside it, and saw no uncommitted "
    "changes, temporary tables or USE."
)
UNREADABLE = (
    "DuckDB cannot read a frame that has a column of {} values, even if the query does not use "
    "it. Query a copy without that column, or with it as text, or use pandas."
)


class DuckDB(Database):
    dialect = "duckdb"

    def __init__(self, connection: Any, frames: Mapping[str, object]) -> None:
        self._users, self._frames = connection, frames

    @cached_property
    def _occupied(self) -> str:
        """What of the user's a query could ruin: in DuckDB, any error aborts a transaction."""
        duckdb = sys.modules["duckdb"]
        try:
            first, second = (self._users.sql("SELECT txid_current()").fetchall() for _ in "12")
        except duckdb.TransactionException:
            return "a failed transaction"
        except duckdb.ConnectionException:
            raise ToolError("The connection is closed. The user must open it again.") from None
        except duckdb.Error:
            return UNFINISHED
        return "an open transaction" if first == second else ""

    @cached_property
    def _connection(self) -> Any:
        if not self._occupied:
            return self._users
        self.remark = APART.format(self._occupied)
        return self._users.cursor()

    @cached_property
    def _databases(self) -> list[tuple[str | None, str]]:
        return list(self._ask("SELECT path, type FROM duckdb_databases()"))

    @property
    def may_bill(self) -> bool:  # type: ignore[override]
        return any(kind not in ("duckdb", "sqlite", "postgres") for _, kind in self._databases)

    def in_memory(self) -> bool:
        return all(not path and kind == "duckdb" for path, kind in self._databases)

    def in_transaction(self) -> bool:
        return "transaction" in self._occupied

    def write_refusal(self, statement: Statement) -> str:
        return "DuckDB would abort it if this statement failed" if self.in_transaction() else ""

    def discard_result(self) -> None:
        if self._occupied == UNFINISHED:
            self._users.complete()
            del self._occupied

    def consequences(self, write: Write) -> list[str] | None:
        if not self._ask("FROM duckdb_functions() WHERE function_name = 'duckdb_triggers'"):
            return []  # DuckDB 1 has neither triggers nor cascades
        name = write.table.name.lower() if write.table else ""
        triggers = self._ask("SELECT trigger_name, table_name FROM duckdb_triggers()")
        return [f"the trigger {trigger}" for trigger, table in triggers if table.lower() == name]

    def _with_frames(self, code: str, **values: object) -> Any:
        """DuckDB looks for a table that it lacks among the variables of the code that calls it."""
        given = {f"_{name}": value for name, value in values.items()}
        try:
            return eval(code, {**self._frames, **given, "_connection": self._connection})
        except sys.modules["duckdb"].NotImplementedException as error:
            if not (found := re.search(r"Data type '(.*)' not recognized", str(error))):
                raise
            raise ToolError(UNREADABLE.format(found[1])) from None

    def _ask(self, sql: str) -> list[Any]:
        relation = self._connection.sql(sql)
        return [] if relation is None else list(relation.fetchall())

    def read_only(self) -> AbstractContextManager[None]:
        def run(sql: str) -> None:  # unlike `sql`, it ends a result that a script has half read
            self._connection.execute(sql).fetchall()

        return bracketed(run, "BEGIN TRANSACTION READ ONLY", ["ROLLBACK"], ["ROLLBACK"])

    def read(self, statement: Statement, limit: int, as_frame: bool = False) -> Rows:
        with self.read_only():
            relation = self._with_frames("_connection.sql(_sql)", sql=statement.text)
            if statement.is_query:
                relation = self._with_frames("_all.limit(_most)", all=relation, most=limit)
            if as_frame:
                if casts := _with_labels(relation):
                    relation = self._with_frames("_all.project(_casts)", all=relation, casts=casts)
                return Rows(frame=self._with_frames("_rows.df()", rows=relation), projection=casts)
            rows = self._with_frames("_rows.fetchall()", rows=relation)
            return Rows(tuple(relation.columns), rows[:limit])

    def execute(self, sql: str, limit: int) -> Rows:
        rows = self._with_frames("_connection.execute(_sql).fetchall()", sql=sql)
        columns = tuple(column[0] for column in self._connection.description or ())
        if columns in (("Count",), ("Success",)):
            return Rows(touched=rows[0][0] if rows else None)
        return Rows(columns, rows[:limit], len(rows))

    @contextmanager
    def transaction(self, atomic: bool) -> Iterator[None]:
        with bracketed(self._ask, "BEGIN", ["COMMIT"], ["ROLLBACK"]) if atomic else nullcontext():
            yield

    def cancel(self) -> None:
        self._connection.interrupt()


def _with_labels(relation: Any) -> str:
    """Its columns, with lists of categories as text, of which `df()` would give only the codes.

    Empty if it has no such list. Columns go by position, since names may repeat.
    """
    casts, columns = list(map(_cast_to_labels, relation.types)), []
    for place, (name, cast) in enumerate(zip(relation.columns, casts, strict=True), 1):
        quoted = name.replace('"', '""')
        columns.append(f'#{place}{cast} AS "{quoted}"')
    return ", ".join(columns) if any(casts) else ""


def _cast_to_labels(kind: Any) -> str:
    brackets = ""
    while kind.id in ("list", "array"):
        kind, brackets = kind.children[0][1], f"{brackets}[]"
    return f"::VARCHAR{brackets}" if brackets and kind.id == "enum" else ""
