"""`load_tools`. The record of the call is what makes `core/toolbox.py` offer the family."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line
from jupyter_agent.core.tools import tool
from jupyter_agent.core.turn import Result


@tool(mutates=False, headline="Loading tools: {family}", core=True, keeps_schema=True)
def load_tools(ctx: ToolContext, family: str) -> Result:
    """Add a listed family to your tools."""
    families = ctx.agent.toolbox.families(ctx.agent.usable_tools())
    for name, tools in families.items():
        if family in (name, *tools):
            text = f"Loaded {', '.join(tools)}."
            return Result(text, schema_text=text)
    raise ToolError(
        f"No family of tools named {one_line(family, 40)!r} works here. "
        f"The families are: {', '.join(families) or 'none'}."
    )


TOOLS = (load_tools,)
