"""Fingerprints of what was inspected. A replay skips such steps, but its answer rests on them."""

from collections.abc import Iterable

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.turn import Outcome, Result, Step, Turn
from jupyter_agent.files import paths
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.describe.variables import DATA
from jupyter_agent.kernel.objects.kinds import kind_of

FILES_IN = "the files in "  # begins the name of what a folder or a glob held
MOST_VARIABLES = 4  # on which an answer without code is taken to rest


def inspected(ctx: ToolContext, step: Step) -> dict[str, str]:
    """What this step would look at now; empty for a step of any other kind."""
    tool = ctx.agent.toolbox.get(step.tool)
    if not tool or not (subject := step.arguments.get(tool.inspects)):
        return {}
    if tool.inspects != "path":
        names = subject if isinstance(subject, list) else [subject]
        return fingerprints_of(ctx, (name for name in names if isinstance(name, str)))
    try:
        return _of_path(ctx, subject) if isinstance(subject, str) else {}
    except (ToolError, OSError):
        return {}


def _of_path(ctx: ToolContext, subject: str) -> dict[str, str]:
    from jupyter_agent.kernel.objects.fingerprints import fingerprints, of_files
    from jupyter_agent.tools.documents.inspection import data_files, split_member

    path = ctx.workspace / split_member(ctx, subject, "")[0]
    if paths.is_readable(ctx, str(path)):
        return fingerprints("", {}, [path])
    files = data_files(ctx, subject)
    return {} if files is None else {f"{FILES_IN}{subject}": of_files(files, ctx.workspace)}


def fingerprints_of(ctx: ToolContext, names: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        from jupyter_agent.kernel.objects.fingerprints import fingerprints

        is_there = name in ctx.kernel.namespace
        found |= fingerprints(name, ctx.kernel.namespace, ()) if is_there else {name: "no variable"}
    return found


def answered_from(ctx: ToolContext, turn: Turn) -> dict[str, str]:
    """For an answer from the summaries alone: the variables that it names, or else the data."""
    variables = ctx.kernel.variables()
    words = dict.fromkeys(WORD.findall(f"{turn.prompt} {turn.answer}"))
    named = [word for word in words if word in variables]
    data = [] if named else [name for name, value in variables.items() if kind_of(value) in DATA]
    return fingerprints_of(ctx, named[:MOST_VARIABLES] or data * (len(data) <= MOST_VARIABLES))


class Inspections(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if step.outcome in (Outcome.OK, Outcome.ERROR):
            step.reads |= inspected(self._ctx, step)


HOOKS = (Inspections,)
