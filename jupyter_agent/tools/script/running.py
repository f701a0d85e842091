"""Running a script under a snapshot, which is kept for undo or put back."""

import time
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.steps import Interrupted
from jupyter_agent.core.stop import stop_allowed, stop_held
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.kernel.run.preferences import preferences_kept
from jupyter_agent.tools.script.results import failed, succeeded
from jupyter_agent.tools.script.verdicts import Scripts, only_data

if TYPE_CHECKING:
    pass

HEADLESS_TIMEOUT = 3600
WORTH_SALVAGING = 5.0  # seconds; a quicker script is simply run again


def execute_script(ctx: ToolContext, source: str, show: bool = True) -> Result:
    result = None
    try:
        with stop_held():
            result = _transaction(ctx, source, show)
    except KeyboardInterrupt:
        if result is None:
            raise
        raise Interrupted(result) from None  # too late for the script, whose changes stand
    return result


def _transaction(ctx: ToolContext, source: str, show: bool) -> Result:
    from jupyter_agent.kernel.objects.fingerprints import fingerprints

    python, verdict = ctx.state(Scripts).as_judged(source)
    kernel, timeout = ctx.kernel, ctx.options.script_timeout
    if timeout is None and not ctx.person.present:
        timeout = HEADLESS_TIMEOUT
    reads = fingerprints(python, kernel.namespace, [ctx.workspace / p for p in verdict.files_read])
    # IPython puts its own `open` among the variables.
    reads = {k: v for k, v in reads.items() if not (k == "open" and kernel.is_hidden(k))}
    had = frozenset(kernel.namespace)
    users = had - kernel.ownership.scratch()
    changes_before = ctx.journal.count(ctx.turn.id)
    with kernel.labels.watching(kernel.variables, source):
        with stop_allowed():
            snapshot = kernel.snapshots.begin(
                python, verdict.looks_only, ctx.turn.id, verdict.changes_own
            )
        began = time.monotonic()
        with preferences_kept(verdict.restyles) if only_data(verdict) else nullcontext():
            run = kernel.run(source, python, timeout, show)
        if run.failure is None:
            result = succeeded(ctx, run, snapshot, verdict, users)
        else:
            was_slow = time.monotonic() - began >= WORTH_SALVAGING
            undone = snapshot.rollback()
            # Names that the script made are simply gone, which is no news.
            undone = replace(undone, restored=tuple(filter(had.__contains__, undone.restored)))
            undone += ctx.journal.undo(ctx.turn.id, keep=changes_before)
            result = failed(ctx, run, run.failure, undone, verdict, show, was_slow)
    capture = run.capture
    result = replace(result, images=tuple(capture.images), output=capture.text, reads=reads)
    if isinstance(run.ending, KeyboardInterrupt):
        raise Interrupted(replace(result, outcome=Outcome.STOPPED))
    if run.ending:
        raise run.ending
    return result
