"""`run_script`: judged first, run under a snapshot, and put back if it fails."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.tools.script.assessing import assess_script
from jupyter_agent.tools.script.reading import read_for_script
from jupyter_agent.tools.script.results import MODEL_CHARACTERS, RECEIPTS
from jupyter_agent.tools.script.running import execute_script
from jupyter_agent.tools.script.trials import Trials
from jupyter_agent.tools.script.verdicts import Scripts

__all__ = ["MODEL_CHARACTERS", "RECEIPTS", "Scripts", "assess_script", "execute_script"]


@tool(
    mutates=True,
    headline="Running a script",
    kind=Kind.SCRIPT,
    effects=assess_script,
    core=True,
    keeps_schema=True,
    replays=True,
)
def run_script(ctx: ToolContext, source: str) -> Result:
    """Run Python in the live kernel; magics and await work. Returns output, last value and
    figures. Begin with a short comment that says what it does."""
    return execute_script(ctx, source, show=not ctx.agent.delegating)


TOOLS = (run_script, read_for_script)
HOOKS = (Scripts, Trials)
