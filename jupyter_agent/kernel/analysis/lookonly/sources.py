"""Checking what a call reads from: a path, an open file, or a database."""

import ast
import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import ToolError
from jupyter_agent.kernel.analysis.lookonly.allowlist import Entry
from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis
from jupyter_agent.kernel.analysis.lookonly.values import (
    DATA,
    NOTHING,
    PATH_ROLES,
    Arguments,
    Library,
    Value,
    join,
    literal,
)
from jupyter_agent.kernel.run.readers import Reader

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly.calls import Evaluator

SOURCE_ROLES = PATH_ROLES | {"mode", "name", "stream", "sql", "connection"}
STREAMS = frozenset({"file", "buffer", "excel"})
NAMES = frozenset({"path", "entry"})
READING_MODES = frozenset({"r", "rb", "rt"})
CONNECTIONS = frozenset({"sqlite", "duckdb", "postgres", "alchemy_engine", "alchemy_connection"})
# What an f-string's number stands for in a text that is followed. In SQL it is as good as any.
ANY_NUMBER = "(0)"
TO_SQL = {
    "fail": "CREATE TABLE {} (a INT)",
    "replace": "CREATE OR REPLACE TABLE {} (a INT)",
    "append": "INSERT INTO {} DEFAULT VALUES",
    "delete_rows": "DELETE FROM {}",
}
AT_ONCE = "key"  # marks a function that a built-in calls from the frame of its own caller


class Sources:
    def __init__(
        self,
        analysis: Analysis,
        evaluator: "Evaluator",
        callee: Library,
        arguments: Arguments,
        origin: Hashable,
    ) -> None:
        self._analysis, self._evaluator, self._arguments = analysis, evaluator, arguments
        self._origin = origin
        self._name, self._entries, self._receiver = callee
        call = origin[0] if isinstance(origin, tuple) and origin[1:] == (AT_ONCE,) else origin
        self._is_called_by_script = isinstance(call, ast.Call) and not analysis.in_text

    def guard(self, entry: Entry) -> None:
        """Have the reader's path checked when it is called."""
        analysis, shared = self._analysis, "shared" in entry.flags
        if "queries" in entry.flags:
            analysis.queries.add("pandas")
        if "default" in entry.flags:
            self._use_default_duckdb()
        if (role := entry.role_at(0)) not in PATH_ROLES:
            return
        # Such a reader is checked only when the script itself calls it.
        if (shared and not self._is_called_by_script) or analysis.in_text:
            analysis.ask(f"hands {self._name} to a library, so its path cannot be checked")
        analysis.computes_paths |= entry.lists_receiver or not self._arguments.positional
        keyword = entry.keywords[0][0] if entry.keywords else ""
        for owner in entry.table.owners:
            owner = "pathlib:Path" if owner == "<path>" else owner
            analysis.readers[Reader(owner, self._name, role, keyword, shared)] = None

    def check(self, role: str, value: Value) -> None:
        analysis, gives = self._analysis, f"gives {self._name}"
        texts = value.texts if value.kinds <= {"text", "scalar", "clause"} else None
        if role in PATH_ROLES:
            analysis.require_data(value, gives, NAMES | STREAMS)
            is_known = value.only("text") and role != "pattern"
            is_known &= "uri" not in dict(self._arguments.keywords)
            is_spelled = is_known and texts and not any(ANY_NUMBER in text for text in texts)
            analysis.computes_paths |= not (is_spelled or value.kinds <= STREAMS)
            for path in sorted(texts or ()) if is_known else ():
                self._known_path(path, role)
        elif role in ("name", "stream"):
            analysis.require_data(value, gives, NAMES if role == "name" else STREAMS)
        elif role == "mode" and (texts is None or not texts <= READING_MODES):
            analysis.ask("opens a file in a mode that may write to it")
        elif role == "connection" and not value.kinds <= CONNECTIONS:
            analysis.ask(f"{gives} a connection that cannot be checked")
        elif role == "sql":
            if texts is None:
                analysis.ask("runs SQL that is known only when it runs, so it may write")
            for text in sorted(texts or ()):
                self._sql(text)

    def _known_path(self, path: str, role: str) -> None:
        """It would be checked again when it is opened, but a card is better before the start."""
        if why := self._analysis.unreadable(path, role):
            self._analysis.ask(why)
        if role != "folder" and "://" not in path and ANY_NUMBER not in path:
            self._analysis.files_read[path] = None

    def _connection(self) -> Value:
        if "queries" not in self._entries[0].flags:
            return self._receiver or Value(frozenset({"duckdb"}))
        named = [value for keyword, value in self._arguments.keywords if keyword == "con"]
        return join([*self._arguments.positional[1:], *named])

    def _sql(self, text: str) -> None:
        from jupyter_agent.kernel.sql.files import files_read
        from jupyter_agent.kernel.sql.statement import parse

        analysis, connection = self._analysis, self._connection()
        for dialect in _dialects(analysis, connection):
            try:
                statement = parse(text, dialect)
                doubt = statement.doubt and f"has SQL that {statement.doubt}"
            except ToolError:
                doubt = "has SQL that is not one query"
            if doubt:
                first = None if analysis.objection else self._origin
                analysis.ask(doubt)
                note_sql_writes(analysis, connection, literal(text), first)
                continue
            if any(ANY_NUMBER in name for name in (*statement.paths, *statement.names)):
                analysis.ask("has SQL whose paths are known only when it runs")
            for path in files_read(statement):
                self._known_path(path, "paths")
            # DuckDB takes a variable for a table, and would use up one that is a stream.
            for name in statement.names if dialect == "duckdb" else ():
                if self._evaluator.is_defined(name):
                    table = self._evaluator.variable_in_text(name)
                    analysis.require_data(table, "queries", frozenset({"relation", "arrow"}))

    def _use_default_duckdb(self) -> None:
        from jupyter_agent.kernel.sql.scripts import objection

        self._analysis.queries.add("default")
        duckdb = sys.modules.get("duckdb")
        if duckdb and (why := objection(duckdb.default_connection())):
            self._analysis.ask(f"uses DuckDB's default connection, {why}")


def _dialects(analysis: Analysis, connection: Value) -> list[str]:
    from jupyter_agent.kernel.sql.connections import dialect_of

    dialects = set(connection.kinds & {"sqlite", "duckdb", "postgres"})
    if not connection.kinds <= dialects:
        dialects |= set(map(dialect_of, analysis.objects.connections.values()))
    return sorted(dialects or {"postgres"})


def note_sql_writes(
    analysis: Analysis, connection: Value, sql: Value, first_call: object = None
) -> None:
    """The script asks anyway: this is so that its card can say what the SQL does."""
    if not sql.texts or connection.kinds & DATA:
        return
    owners = connection.roots | connection.holds
    variable = min(owners) if len(owners) == 1 else ""
    is_known = analysis.opens_database or variable in analysis.objects.connections
    if connection.only("unknown") and not is_known:
        return
    for text in sorted(sql.texts):
        analysis.sql_writes[variable, _dialects(analysis, connection)[0], text] = first_call


def note_to_sql(analysis: Analysis, arguments: Arguments) -> None:
    """pandas' `to_sql`, as the statement that does the same to its table."""
    given = dict(zip(("name", "con"), arguments.positional, strict=False))
    given |= arguments.keywords
    modes = given.get("if_exists", literal("fail")).texts or TO_SQL
    for table in sorted(given.get("name", NOTHING).texts or ()):
        for mode in sorted(TO_SQL.keys() & modes):
            if table.isidentifier() and "schema" not in given:
                sql = literal(TO_SQL[mode].format(f'"{table}"'))
                note_sql_writes(analysis, given.get("con", NOTHING), sql)
