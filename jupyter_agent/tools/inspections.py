"""Fingerprints of what was inspected. A replay skips such steps, but its answer rests on them."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.turn import Outcome, Result, Step, Turn
from jupyter_agent.files import paths

ARGUMENTS = {"inspect_variable": "name", "inspect_file": "path"}


def inspected(ctx: ToolContext, step: Step) -> dict[str, str]:
    """What this step would look at now; empty for a step of any other kind."""
    subject = step.arguments.get(ARGUMENTS.get(step.tool, ""))
    if not isinstance(subject, str):
        return {}
    from jupyter_agent.kernel.objects.fingerprints import fingerprints

    if step.tool == "inspect_file":
        path = ctx.workspace / subject
        return fingerprints("", {}, [path] if paths.is_readable(ctx, str(path)) else [])
    if subject not in ctx.kernel.namespace:
        return {subject: "no variable"}
    return fingerprints(subject, ctx.kernel.namespace, ())


class Inspections(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if step.outcome in (Outcome.OK, Outcome.ERROR):
            step.reads |= inspected(self._ctx, step)


HOOKS = (Inspections,)
