"""What `/undo` must admit of a script that was not proved to stay in memory."""

from functools import partial
from types import FunctionType

from jupyter_agent.context import ToolContext
from jupyter_agent.core.undo import Irreversible, Unwatched
from jupyter_agent.files import reads
from jupyter_agent.kernel.analysis.lookonly import Verdict, judge
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.tools.script.verdicts import only_data, outside_of

DOUBT = "whether a script changed anything else"


def unseen_changes(ctx: ToolContext, python: str, verdict: Verdict) -> list[Irreversible]:
    """Call it before the script runs."""
    verdict = _through_functions(ctx, python) or verdict
    # Such a script has had its card, so nothing guards its queries or takes back its style.
    is_unguarded = verdict.connections or verdict.queries_duckdb or verdict.restyles
    if only_data(verdict) and not is_unguarded:
        return []
    may_last = any(verdict.databases_opened) or not verdict.databases_opened
    if may_last and (verdict.sql_writes or verdict.appears_to_write_sql):
        written = Irreversible("whatever a script's SQL wrote to a database")
        return [written, Unwatched(DOUBT)]
    places = outside_of(verdict) or "a database or a library's settings"
    explains = not (only_data(verdict) or verdict.why.startswith("changes "))
    reason = f". The script {verdict.why}" * explains
    return [Unwatched(f"{DOUBT}, such as {places}{reason}")]


def _through_functions(ctx: ToolContext, python: str) -> Verdict | None:
    """Calling a function of the user's always asks, but its source can show what it does."""
    namespace = ctx.kernel.namespace
    functions = {
        name
        for name, value in namespace.copy().items()
        if type(value) is FunctionType and value.__globals__ is namespace
    }
    if functions.isdisjoint(WORD.findall(python)):
        return None
    scratch = functions | ctx.kernel.ownership.scratch()
    return judge(python, namespace, scratch, partial(reads.objection, ctx))
