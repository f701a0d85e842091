"""`run_sql`. The parser and the drivers' adapters load with the first call."""

from importlib.util import find_spec

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.kernel.objects.kinds import CONNECTIONS, EAGER_TABLES, kind_of


def _has_tables(ctx: ToolContext) -> bool:
    kinds = set(map(kind_of, ctx.kernel.variables().values()))
    return bool(kinds & CONNECTIONS or (kinds & EAGER_TABLES and find_spec("duckdb")))


def _assess(ctx: ToolContext, query: str, connection: str, name: str) -> Assessment:
    from jupyter_agent.tools.sql.assessing import Plans

    return ctx.state(Plans).assess(query, connection, name)


@tool(
    mutates=True,
    headline="SQL: {query}",
    kind=Kind.SCRIPT,
    effects=_assess,
    core=True,
    usable=_has_tables,
    keeps_schema=True,
    replays=True,
)
def run_sql(ctx: ToolContext, query: str, connection: str = "", name: str = "") -> Result:
    """Run one SQL statement on the connection in that variable; without one, DuckDB over frames
    and files. `name` binds the rows as a DataFrame."""
    from jupyter_agent.tools.sql.assessing import Plans
    from jupyter_agent.tools.sql.running import run

    return run(ctx, ctx.state(Plans).take())


TOOLS = (run_sql,)
