"""Running an assessed call of `run_sql`, and saying what came of it."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlglot import exp

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.steps import Interrupted
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.turn import CODE, Outcome, Result
from jupyter_agent.core.undo import Irreversible
from jupyter_agent.files.watching import WatchedFiles
from jupyter_agent.kernel.objects.fingerprints import fingerprints
from jupyter_agent.kernel.objects.kinds import CONNECTIONS, kind_of
from jupyter_agent.kernel.sql.connections import opened
from jupyter_agent.kernel.sql.database import Cancelled, Database, Rows
from jupyter_agent.kernel.sql.files import files_read, files_written
from jupyter_agent.kernel.sql.writes import is_atomic
from jupyter_agent.tools.script import MODEL_CHARACTERS, Scripts
from jupyter_agent.tools.script.outside import SeenOutside
from jupyter_agent.tools.sql import tables
from jupyter_agent.tools.sql.assessing import Plan, connections_in
from jupyter_agent.tools.sql.plain_code import plain_code

SHOWN_ROWS = 50
MOST_BOUND = 1_000_000
LONG_NUMBER = 1e13  # below this, a float keeps every cent
SECONDS = 300  # unless script_timeout is set


def run(ctx: ToolContext, plan: Plan) -> Result:
    if not (plan.write and (files := files_written(plan.statement))):
        return _run(ctx, plan)
    watched, result = WatchedFiles(ctx, files, set(files), set()), None
    try:
        result = _run(ctx, plan)
    finally:
        with stop_held():
            failed = result is None or result.outcome is not Outcome.OK
            seen = SeenOutside(watched.record(failed), (), watched.complete)
    lines = seen.receipts()
    if lasting := seen.lasting():
        ctx.record(Irreversible(lasting))
        lines.append(f"/undo cannot put back: {lasting}.")
    text = "\n".join([result.text, *lines])
    return replace(result, text=text, receipts=(*result.receipts, *lines))


def _run(ctx: ToolContext, plan: Plan) -> Result:
    limit = (MOST_BOUND if plan.name else SHOWN_ROWS) + 1
    with opened(plan.connection, plan.frames) as database:
        if plan.write:
            database.discard_result()
            if database.in_transaction() != plan.joins_transaction:
                raise ToolError("Not run: the user's transaction is not as the card said. Retry.")
        atomic = is_atomic(plan.statement)

        def work() -> Rows:
            if plan.write:
                return database.write(plan.statement, atomic, plan.check, limit)
            return database.read(plan.statement, limit, as_frame=bool(plan.name))

        try:
            rows = database.within(ctx.options.script_timeout or SECONDS, work)
        except Exception as error:
            result = _failed(ctx, plan, database, error)
            if isinstance(error, Cancelled) and error.stopped:
                raise Interrupted(replace(result, outcome=Outcome.STOPPED)) from None
            return result
    with stop_held():
        return _succeeded(ctx, plan, rows, database.remark)


def _remember_write(ctx: ToolContext, plan: Plan) -> None:
    if not files_written(plan.statement):
        ctx.record(Irreversible(f"what SQL did to the database of {plan.variable or 'DuckDB'}"))


def _failed(ctx: ToolContext, plan: Plan, database: Database, error: Exception) -> Result:
    kind, state, restored = type(error).__name__, "", True
    if plan.write:
        ended = not isinstance(error, Cancelled) or error.left_nothing
        restored = ended and is_atomic(plan.statement) and database.has_transactions
        state = "Its transaction was rolled back." if restored else "Some or all of it may be done."
        if not restored:
            _remember_write(ctx, plan)
    variables = ctx.kernel.variables()
    if not plan.variable and CONNECTIONS & set(map(kind_of, variables.values())):
        state += f" It ran on DuckDB, over frames and files. {connections_in(variables)}"
    is_ours = isinstance(error, Cancelled | ToolError)
    message = str(error) if is_ours else head_and_tail(f"{kind}: {error}".strip(), 1500)
    withheld = message if is_ours else f"{kind}; its message is withheld."
    return Result(
        "\n".join(filter(None, [message, state.strip(), database.remark])),
        one_line(message, 200),
        Outcome.ERROR,
        schema_text=f"{withheld} {state}".strip(),
        receipts=(state,) if plan.write else (),
        fingerprint=f"{kind} in run_sql: {one_line(message, 60)}",
        restored=restored,
    )


def _succeeded(ctx: ToolContext, plan: Plan, result: Rows, remark: str) -> Result:
    commits = not plan.joins_transaction if plan.write else None
    code = plain_code(
        plan.statement.text, plan.connection, plan.variable, plan.name, commits, result.projection
    )
    total = len(result.rows if result.frame is None else result.frame)
    receipts, schema_receipts = [remark] if remark else [], []
    if plan.write:
        _remember_write(ctx, plan)
        receipts.append(_done(plan, result))
    schema_receipts += receipts
    reads = _inputs(plan)
    if plan.name:
        if total > MOST_BOUND:
            raise ToolError(
                f"The result has over {MOST_BOUND:,} rows, so {plan.name} was not bound. "
                "Filter or aggregate in the query, or load it with run_script."
            )
        bound = _bind(ctx, plan.name, frame := _frame(result), code)
        receipts += [*bound[0], *_rounded(result, frame, plan.name)]
        schema_receipts += bound[1]
    table = tables.fitting(tables.rows_of(result, SHOWN_ROWS), MODEL_CHARACTERS)
    caption, text, outputs = "Done", "", []
    if table.columns:
        caption = _caption(len(table.rows), total, is_whole=bool(plan.name) or total <= SHOWN_ROWS)
        text = head_and_tail(f"{tables.as_text(table)}\n({caption})", MODEL_CHARACTERS * 2)
        page = {"text/plain": text, "text/html": tables.as_html(table)}
        data = {kind: ctx.secrets.scrub(content) for kind, content in page.items()}
        outputs.append({"output_type": "display_data", "data": data, "metadata": {}})
        if not ctx.agent.delegating:
            ctx.kernel.shell.display_pub.publish(data)
    withheld = "The statement ran. The user sees its rows; you don't (share=schema)."
    return Result(
        "\n".join(filter(None, [text, *receipts])),
        caption,
        schema_text="\n".join([withheld, *schema_receipts]),
        receipts=tuple(receipts),
        output=text,
        outputs=tuple(outputs),
        reads=reads,
        facts={CODE: code},
    )


def _inputs(plan: Plan) -> dict[str, str]:
    """Fingerprints for a replay to compare. What a database holds is never known to be the same."""
    statement, paths = plan.statement, files_read(plan.statement)
    frames = [name for name in statement.names if name in plan.frames]
    found = fingerprints("\n".join(frames), dict(plan.frames), [Path(p).absolute() for p in paths])
    # A wildcard or an address is no file, though there may be data behind it.
    found = {name: "?unknown" if seen == "no file" else seen for name, seen in found.items()}
    subqueries = (each.alias for each in statement.tree.find_all(exp.CTE)) if statement.tree else ()
    if plan.variable or not {*statement.names} <= {*frames, *paths, *subqueries}:
        found[f"the database of {plan.variable or 'DuckDB'}"] = "?database"
    return found


def _caption(shown: int, total: int, is_whole: bool) -> str:
    if not is_whole:
        return f"The first {counted(shown, 'row')}; there are more"
    return counted(total, "row") if shown == total else f"The first {shown} of {total:,} rows"


def _done(plan: Plan, result: Rows) -> str:
    assert plan.write
    verb = {"DELETE": "Deleted", "UPDATE": "Updated", "INSERT": "Inserted"}.get(plan.write.event)
    confirmed = verb and plan.write.reports_count and result.touched is not None
    did = f"{verb} {counted(result.touched or 0, 'row')}." if confirmed else "The statement ran."
    if plan.joins_transaction:
        return f"{did} It is part of the user's open transaction, and is not committed."
    return did


def _frame(result: Rows) -> Any:
    """As `pd.read_sql_query` makes it, which is what the exported code calls."""
    if result.frame is not None:
        return result.frame
    pandas = sys.modules["pandas"]
    frame = pandas.DataFrame.from_records(result.rows, columns=result.columns, coerce_float=True)
    for place, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pandas.DatetimeTZDtype):
            frame.isetitem(place, frame.iloc[:, place].dt.tz_convert("UTC"))
    return frame


def _rounded(result: Rows, frame: Any, name: str) -> Iterator[str]:
    """pandas holds decimals, and whole numbers beside a NULL, as floats: too short for an id."""
    for place, (column, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind != "f" or not (frame.iloc[:, place].abs() >= LONG_NUMBER).any():
            continue
        if result.frame is not None:  # the engine made the floats, and kept no exact values
            did = "may have rounded the long numbers"
        elif any(_is_rounded(row[place]) for row in result.rows):
            did = "rounded the long numbers"
        else:
            continue
        yield (
            f"{name}: pandas {did} in {one_line(str(column), 60)}. "
            "To keep every digit, cast that column to text in the query."
        )


def _is_rounded(value: object) -> bool:
    if isinstance(value, Decimal):
        return value.is_finite() and value not in (float(value), Decimal(repr(float(value))))
    return isinstance(value, int) and float(value) != value


def _bind(
    ctx: ToolContext, name: str, frame: Any, code: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """As a script's assignment would, with its undo. Returns its receipts, whole and value-free."""
    kernel, scripts, assignment = ctx.kernel, ctx.state(Scripts), f"{name} = None"
    scripts.judge(assignment)
    _, verdict = scripts.as_judged(assignment)
    with kernel.labels.watching(kernel.variables, code):
        snapshot = kernel.snapshots.begin(assignment, verdict.looks_only, ctx.turn.id, frozenset())
        kernel.namespace[name] = frame
        committed = snapshot.commit()
    if committed.change:
        scripts.keep(committed.change, committed.bound, code, verdict)
    return committed.receipts, committed.schema_receipts
