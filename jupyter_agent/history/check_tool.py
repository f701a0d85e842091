"""`check_notebook`, with which the model can make a notebook run from the top and verify it."""

from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect
from jupyter_agent.core.events import Progress
from jupyter_agent.core.tools import Kind, Tool
from jupyter_agent.core.turn import Result
from jupyter_agent.history.status import QUOTED_CODE, Status
from jupyter_agent.memory.store import History

# Set in the second kernel's `meta`, so that it never starts a third.
IS_FRESH = "jupyter_agent_is_checked"
TITLE = "Run the whole notebook in a second kernel?"


def check_tool(status: Status, history: History, folder: Path) -> Tool:
    def assess(ctx: ToolContext, run: bool) -> Assessment:
        if not run:
            return Assessment()
        from jupyter_agent.history.fresh_kernel import concerns

        check = status.check(asking=ctx.turn)[0]
        notes = concerns(ctx, check).notes
        if not (notes or ctx.options.approve == "strict"):
            return Assessment()
        effects = frozenset({Effect.PROCESS})
        return Assessment(
            effects, Ask.YES, title=TITLE, body=check.code(), language="python", notes=notes
        )

    def check_notebook(ctx: ToolContext, run: bool = False) -> Result:
        """Whether Restart and Run All would rebuild this kernel, and if not, why. With run, it is
        tried in a second kernel."""
        from jupyter_agent.history import fresh_kernel, report

        check, source = status.check(asking=ctx.turn)
        lines = schema = report.of_check(check, source)
        if run:
            verified = fresh_kernel.run_fresh(
                ctx, check, history, folder, lambda *it: ctx.emit(Progress(*it))
            )
            lines = report.of_run(verified, source)
            schema = lines[:1]  # an error's message may quote the data
        text, schema_text = (QUOTED_CODE.sub("", "\n".join(each)) for each in (lines, schema))
        return Result(text, schema_text=schema_text)

    return Tool(
        "check_notebook", check_notebook, True, "Checking that the notebook runs from the top",
        Kind.OTHER, assess, keeps_schema=True,
    )  # fmt: skip
