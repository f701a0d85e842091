"""The tools that a client is offered."""

from importlib import import_module

from jupyter_agent import tools
from jupyter_agent.agents.mcp import tool_entry
from jupyter_agent.agents.rpc import Message
from jupyter_agent.context import ToolContext
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.tools import Kind, Tool, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.tools.variables import Variables

SHARED = ("inspect_variable", "read_cells", "run_script", "run_sql")  # with every model
LISTING_CHARACTERS = 12_000


@tool(mutates=False, headline="Listing variables", kind=Kind.READ, keeps_schema=True, offered=False)
def list_variables(ctx: ToolContext) -> Result:
    """List the kernel's variables, with their types, shapes and columns. Begin with this."""
    share = ctx.options.share
    occasion = Occasion(ctx.turn, True, LISTING_CHARACTERS, share, preview=True)
    text = ctx.state(Variables).describe(occasion) or "The kernel has no variables."
    return Result(text, schema_text=text if share == "schema" else None)


def served_tools() -> list[Message]:
    families = (import_module(f"{tools.__name__}.{name}") for name in tools.FAMILIES)
    known: list[Tool] = [each for family in families for each in getattr(family, "TOOLS", ())]
    return [
        tool_entry(each.spec) | {"annotations": {"readOnlyHint": not each.mutates}}
        for each in (list_variables, *(each for each in known if each.name in SHARED))
    ]
