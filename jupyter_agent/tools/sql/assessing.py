"""What a call of `run_sql` would do, and its card. Nothing here writes or keeps a lock."""

import builtins
import keyword
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect, Grant
from jupyter_agent.core.errors import BadArgument, ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import is_secret_name
from jupyter_agent.core.text import one_line
from jupyter_agent.files import reads
from jupyter_agent.files.watching import located, stamp, why_not_copied
from jupyter_agent.kernel.objects.kinds import (
    CONNECTIONS,
    EAGER_TABLES,
    LAZY_FRAMES,
    kind_of,
    type_name,
)
from jupyter_agent.kernel.sql.connections import dialect_of, opened
from jupyter_agent.kernel.sql.database import Cancelled, Check, Database
from jupyter_agent.kernel.sql.files import files_read, files_written
from jupyter_agent.kernel.sql.statement import Statement, parse, split
from jupyter_agent.kernel.sql.writes import (
    Write,
    is_atomic,
    is_temporary,
    stays_in_database,
    write_of,
)
from jupyter_agent.tools.extras import require
from jupyter_agent.tools.sql.tables import cell

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly import Verdict

COUNT_SECONDS = 10
EXAMPLES = 3
UNCOUNTED = "The rows could not be counted beforehand."
MOST_WRITES = 6
FRAMES = EAGER_TABLES | LAZY_FRAMES | {"duckdb relation"}
IN_PROCESS = ("sqlite", "duckdb")


@frozen
class Plan:
    """A call as it was assessed, which is how it runs."""

    statement: Statement
    connection: Any
    variable: str  # that holds the connection; empty for DuckDB's default one
    frames: Mapping[str, object]
    name: str
    write: Write | None = None
    check: Check | None = None
    joins_transaction: bool = False


class Plans:
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._plan: Plan | None = None
        self._metered: dict[int, object] = {}  # kept, so that no other connection gets the same id

    def take(self) -> Plan:
        plan, self._plan = self._plan, None
        assert plan, "every call is assessed first"
        return plan

    def assess(self, query: str, variable: str, name: str) -> Assessment:
        ctx = self._ctx
        plan = _plan(ctx, query, variable, name)
        shown = Assessment(
            ask=Ask.YES if ctx.options.approve == "strict" else Ask.NO,
            title=f"Run this SQL on {plan.variable or 'DuckDB'}?",
            body=query,
            language="sql",
        )
        outside = [
            why for p in files_read(plan.statement) if (why := reads.objection(ctx, p, "paths"))
        ]
        if secrets := [why for why in outside if why.endswith(reads.SECRET)]:
            return replace(shown, refusal=f"it {secrets[0]}, so no tool reads it.")
        with opened(plan.connection, plan.frames) as database:
            if plan.statement.doubt:
                plan, shown = _assess_write(ctx, plan, database, shown)
            elif database.may_bill:
                self._metered[id(plan.connection)] = plan.connection
                covers = f"Reads on the connection {plan.variable}"
                grant = Grant(f"sql:{id(plan.connection)}", "Allow reads on it", covers=covers)
                note = "It only reads, but this database may charge for each query."
                alone = not (outside or shown.ask is Ask.YES or _overwrites(ctx, name))
                shown = replace(shown, ask=Ask.YES, grant=grant if alone else None, notes=(note,))
            elif not outside:
                shown = replace(shown, notes=("It only reads.",))
        if outside:
            shown = replace(shown, ask=Ask.YES, notes=(*shown.notes, f"It {outside[0]}."))
        if _overwrites(ctx, name):
            effects = shown.effects - {Effect.LOOKS} | {Effect.MEMORY}
            notes = (*(n for n in shown.notes if n != "It only reads."), f"Overwrites {name}.")
            shown = replace(shown, ask=Ask.YES, effects=effects, notes=notes)
        self._plan = plan
        return shown


def _overwrites(ctx: ToolContext, name: str) -> bool:
    return name in ctx.kernel.namespace and name not in ctx.kernel.ownership.scratch()


def _plan(ctx: ToolContext, query: str, variable: str, name: str) -> Plan:
    variables = ctx.kernel.variables()
    if name and (not name.isidentifier() or keyword.iskeyword(name) or hasattr(builtins, name)):
        raise BadArgument(
            f"{one_line(name, 40)!r} cannot name the result. Choose a plain, new name."
        )
    if name and name == variable:
        raise BadArgument(f"The result would replace the connection {name}. Choose another name.")
    if name:
        require("pandas", "documents")
    connection = variables.get(variable)
    if kind_of(connection) not in CONNECTIONS:
        is_duckdb = kind_of(connection) == "module" and vars(connection)["__name__"] == "duckdb"
        if not (variable in ("", "duckdb") or is_duckdb or kind_of(connection) in FRAMES):
            if ctx.options.share == "schema":
                raise BadArgument(
                    f"{one_line(variable, 40)} is not a database connection. Name one that is."
                )
            found = f"is a {type_name(connection)}" if variable in variables else "is not defined"
            raise ToolError(f"{one_line(variable, 40)} {found}. {connections_in(variables)}")
        connection, variable = require("duckdb", "documents").default_connection(), ""
    statement = parse(query, dialect_of(connection))
    frames = {
        table: value
        for table, value in variables.items()
        if statement.dialect == "duckdb"
        and table in query
        and kind_of(value) in FRAMES
        and not is_secret_name(table)
    }
    if name and statement.doubt and not isinstance(statement.tree, exp.Query):
        raise BadArgument("Only the rows of a query can be bound. Leave `name` out.")
    return Plan(statement, connection, variable, frames, name)


def connections_in(variables: Mapping[str, object]) -> str:
    names = [name for name, value in variables.items() if kind_of(value) in CONNECTIONS]
    if not names:
        return "The kernel holds no connection: open one with run_script."
    return f"Give `connection` the name of one of these: {one_line(', '.join(names))}."


def _assess_write(
    ctx: ToolContext, plan: Plan, database: Database, shown: Assessment
) -> tuple[Plan, Assessment]:
    statement, write = plan.statement, write_of(plan.statement)
    if reason := database.write_refusal(statement):
        refusal = (
            f"the user has a transaction open on {plan.variable or 'DuckDB'}, and {reason}. "
            "Ask them to commit it or roll it back first."
        )
        return plan, replace(shown, refusal=refusal)
    if write.table and _is_frame(write.table, plan, database):
        name = write.table.name
        if isinstance(statement.tree, exp.Create):
            write = write if write.rows is None else Write(f"Creates the table {name}.")
        elif statement.tree and statement.tree.args.get("exists"):
            write = Write(f"The database has no table {name}, and the frame {name} stays as it is.")
        else:
            refusal = f"{name} is a frame, which SQL can only read. Change it with run_script."
            return plan, replace(shown, refusal=refusal)
    joins, atomic = database.in_transaction(), is_atomic(statement) and database.has_transactions
    count, examples = _count(ctx, database, write)
    notes = [write.said(count), *examples]
    if write.event and count is None:
        notes.append(UNCOUNTED)
    if write.table is not None:
        notes += _consequences(database, write)
    check = _check(database, write, count) if atomic else None
    if joins:
        notes.append("It becomes part of your open transaction, which is left for you to commit.")
    if check:
        notes.append("If it turns out to affect another number of rows, it is rolled back.")
    elif not atomic:
        notes.append("It runs with no transaction, so a failure may leave part of it done.")
    elif count is not None:
        notes.append("The count was made beforehand, and is not checked when it runs.")
    contained = stays_in_database(statement) and (is_temporary(statement) or database.in_memory())
    if database.may_bill:
        notes.append("This database may charge for the query.")
    if files := files_written(statement):
        notes += [_note_on_file(ctx, name) for name in files]
    only_saves = files and "append" not in statement.text.lower()  # as a script's `to_csv` does
    lasting = Effect.FILES if database.dialect in IN_PROCESS else Effect.NETWORK
    return replace(plan, write=write, check=check, joins_transaction=joins), replace(
        shown,
        ask=Ask.YES,
        effects=frozenset({Effect.MEMORY if contained else lasting}),
        notes=(*notes, *["/undo cannot take it back."] * (not files)),
        asks_on_replay=not (contained or only_saves),
    )


def _note_on_file(ctx: ToolContext, name: str) -> str:
    path, name = located(name), one_line(name, 120)
    if not stamp(path):
        return f"Creates {name}."
    why = why_not_copied(ctx, path)
    return f"Overwrites {name}." + f" /undo cannot put it back, since {why}." * bool(why)


def _is_frame(table: exp.Table, plan: Plan, database: Database) -> bool:
    """DuckDB reads a frame where it has no table of that name, so a count would be the frame's."""
    if table.db or table.name not in plan.frames:
        return False
    name = exp.Literal.string(table.name.lower()).sql("duckdb")
    query = f"SELECT 1 FROM information_schema.tables WHERE lower(table_name) = {name}"
    return not database.read(parse(query, "duckdb"), 1).rows


def writes_in_script(ctx: ToolContext, verdict: "Verdict") -> tuple[list[str], bool]:
    """Notes on the SQL that a script spells out, and whether it writes to a lasting database.

    Only the first write can be counted, since what comes later depends on what came before.
    """
    notes: list[str] = []
    lasts = False
    countable = verdict.sql_is_countable
    for variable, dialect, text in verdict.sql_writes:
        for sql in split(text, dialect):
            may_count, countable = countable, False
            try:
                statement = parse(sql, dialect)
            except ToolError:
                continue
            if not statement.doubt or (write := write_of(statement)).is_unknown:
                continue
            count, consequences = None, []
            if kind_of(connection := ctx.kernel.namespace.get(variable)) in CONNECTIONS:
                with suppress(Exception), opened(connection, {}) as database:  # it may be closed
                    lasts |= not (is_temporary(statement) or database.in_memory())
                    if write.table:
                        count = _count(ctx, database, write)[0] if may_count else None
                        consequences = _consequences(database, write)
            elif not is_temporary(statement):
                lasts |= _may_last(verdict)
            uncounted = f" {UNCOUNTED}" * (bool(write.event) and count is None)
            notes += [write.said(count) + uncounted, *consequences]
    if verdict.appears_to_write_sql and not notes:
        lasts = _may_last(verdict)
    if len(notes) > MOST_WRITES:
        notes[MOST_WRITES:] = ["It has more SQL that writes."]
    return [*notes, "/undo cannot take back what SQL does."] if notes else [], lasts


def _may_last(verdict: "Verdict") -> bool:
    """For a write whose connection is not known: unless all that the script uses are in memory."""
    lasting, connections = list(verdict.databases_opened), list(verdict.connections)
    if verdict.queries_duckdb:
        duckdb = sys.modules.get("duckdb")
        lasting.append(False)
        connections += [duckdb.default_connection()] if duckdb else []
    for connection in connections:
        with suppress(Exception), opened(connection, {}) as database:  # it may be closed
            lasting.append(not database.in_memory())
    return any(lasting) or not lasting


def _counting(rows: exp.Select, dialect: str) -> str:
    return rows.select("COUNT(*)", append=False).sql(dialect)


def _count(ctx: ToolContext, database: Database, write: Write) -> tuple[int | None, list[str]]:
    """How many rows the write would touch, and a few of them, by reads that would need no card."""
    if write.rows is None:
        return None, []
    added = write.rows.args["from_"].this.this
    if isinstance(added, exp.Values):  # the card shows them already
        return len(added.expressions), []
    if database.may_bill:
        return None, []
    try:
        counting = parse(_counting(write.rows, database.dialect), database.dialect)
        if counting.doubt or any(reads.objection(ctx, p, "paths") for p in files_read(counting)):
            return None, []
        sampling = parse(write.rows.limit(EXAMPLES).sql(database.dialect), database.dialect)
        count, sample = database.within(
            COUNT_SECONDS,
            lambda: (database.read(counting, 1).rows[0][0], database.read(sampling, EXAMPLES)),
        )
    except Exception as error:
        if isinstance(error, Cancelled) and error.stopped:
            raise KeyboardInterrupt from None
        return None, []
    lines = (
        ", ".join(
            f"{column} = {cell(v, 30)}" for column, v in zip(sample.columns, row, strict=True)
        )
        for row in sample.rows
    )
    return int(count), [f"Row: {one_line(ctx.secrets.scrub(line), 200)}" for line in lines]


def _check(database: Database, write: Write, count: int | None) -> Check | None:
    if count is None or write.rows is None:
        return None
    if database.reports_count(write):
        return Check(count)
    is_whole_table = write.event in ("DROP", "TRUNCATE")
    return Check(count, _counting(write.rows, database.dialect)) if is_whole_table else None


def _consequences(database: Database, write: Write) -> list[str]:
    found = database.consequences(write)
    if found is None:
        return ["Not counted: any cascades and triggers that it sets off."]
    listed = one_line(", ".join(found), 300)
    return [f"Not counted: {listed}, and whatever follows from that."] if found else []
