"""The one way to run code in the kernel, whichever tool asks for it."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.steps import Interrupted
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.turn import Result
from jupyter_agent.tools.script.transaction import Transaction
from jupyter_agent.tools.script.trials import Trials
from jupyter_agent.tools.script.verdicts import Scripts


def execute_script(ctx: ToolContext, source: str, show: bool = True) -> Result:
    result = None
    try:
        with stop_held():
            result = ctx.state(Trials).finish(show) or _run(ctx, source, show)
    except KeyboardInterrupt:
        if result is None:
            raise
        raise Interrupted(result) from None  # too late for the script, whose changes stand
    return result


def _run(ctx: ToolContext, source: str, show: bool) -> Result:
    transaction = Transaction(ctx, source, *ctx.state(Scripts).as_judged(source))
    with transaction.watching():
        transaction.execute(show)
        return transaction.finish(show)
