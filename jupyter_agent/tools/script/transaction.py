"""One run of a script under a snapshot, which is then kept for undo or put back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.steps import Interrupted
from jupyter_agent.core.stop import stop_allowed
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.core.undo import Irreversible
from jupyter_agent.kernel.run import autoreload
from jupyter_agent.kernel.run.execution import Failure
from jupyter_agent.kernel.run.preferences import preferences_kept
from jupyter_agent.tools.script import results
from jupyter_agent.tools.script.reading import reads_guarded
from jupyter_agent.tools.script.verdicts import Scripts, only_data, only_read

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly import Verdict
    from jupyter_agent.tools.script.outside import SeenOutside

HEADLESS_TIMEOUT = 3600
MOST_FINGERPRINTS = 200
WORTH_SALVAGING = 5.0  # seconds; a quicker script is simply run again


class Transaction:
    """Within `watching`: `execute`, then `finish`. Stop must be held back meanwhile."""

    def __init__(self, ctx: ToolContext, source: str, python: str, verdict: "Verdict") -> None:
        self._ctx, self.source, self._python, self.verdict = ctx, source, python, verdict
        self._seen: SeenOutside | None = None  # stays None if it is proved to stay in memory

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self._ctx.kernel.labels.watching(self._ctx.kernel.variables, self.source):
            yield

    def execute(self, show: bool, may_ask: bool = True) -> None:
        from jupyter_agent.tools.script.outside import Outside
        from jupyter_agent.tools.script.unseen import unseen_changes

        ctx, kernel, python, verdict = self._ctx, self._ctx.kernel, self._python, self.verdict
        timeout = ctx.options.script_timeout
        if timeout is None and not ctx.person.present:
            timeout = HEADLESS_TIMEOUT
        with stop_allowed():
            autoreload.reload_changed(kernel.shell)
        self._reads = self._fingerprints()
        self._unseen = [] if only_data(verdict) else unseen_changes(ctx, python, verdict)
        self._had = frozenset(kernel.namespace)
        self._changes_before = ctx.journal.count(ctx.turn.id)
        with stop_allowed():
            outside = None if only_data(verdict) else Outside(ctx, python, verdict)
            self.snapshot = kernel.snapshots.begin(
                python, verdict.looks_only, ctx.turn.id, verdict.changes_own, only_read(verdict)
            )
        began = time.monotonic()
        with (
            preferences_kept(verdict.restyles) if only_data(verdict) else nullcontext(),
            self.snapshot.observing(),
            reads_guarded(ctx, verdict, may_ask) as self.opened,
        ):
            self.run = kernel.run(self.source, python, timeout, show)
        self._was_slow = time.monotonic() - began >= WORTH_SALVAGING
        self._reads |= self._fingerprints_of_files()
        autoreload.note_imports(kernel.shell)
        self._seen = outside.record(failed=bool(self.run.failure)) if outside else None

    def finish(self, show: bool) -> Result:
        run, capture = self.run, self.run.capture
        result = self._roll_back(run.failure, show) if run.failure else self._commit()
        result = replace(
            result, images=tuple(capture.images), output=capture.text, reads=self._reads
        )
        if isinstance(run.ending, KeyboardInterrupt):
            raise Interrupted(replace(result, outcome=Outcome.STOPPED))
        if run.ending:
            raise run.ending
        return result

    def _fingerprints(self) -> dict[str, str]:
        from jupyter_agent.kernel.objects.fingerprints import fingerprints

        kernel = self._ctx.kernel
        files = [self._ctx.workspace / path for path in self.verdict.files_read]
        reads = fingerprints(self._python, kernel.namespace, files)
        if self.verdict.queries_duckdb:
            reads["the database of DuckDB"] = "?database"
        # IPython puts its own `open` among the variables.
        return {k: v for k, v in reads.items() if not (k == "open" and kernel.is_hidden(k))}

    def _fingerprints_of_files(self) -> dict[str, str]:
        """Of those whose paths were computed. A script that is guarded writes no file."""
        from jupyter_agent.kernel.objects.fingerprints import fingerprints

        known = {self._ctx.workspace / path for path in self.verdict.files_read}
        files = [path for path in self.opened.files if path not in known][:MOST_FINGERPRINTS]
        return fingerprints("", {}, files) if files else {}

    def _commit(self) -> Result:
        ctx, committed = self._ctx, self.snapshot.commit()
        if committed.change:
            ctx.state(Scripts).keep(committed.change, committed.bound, self.source, self.verdict)
        if self._seen and (lasting := self._seen.lasting()):
            ctx.record(Irreversible(f"what a script did to the files {lasting}"))
        for change in self._unseen:
            ctx.record(change)
        return results.succeeded(ctx, self.run, committed, self.verdict, self._seen)

    def _roll_back(self, failure: Failure, show: bool) -> Result:
        ctx, undone = self._ctx, self.snapshot.rollback()
        # Names that the script made are simply gone, which is no news.
        undone = replace(undone, restored=tuple(filter(self._had.__contains__, undone.restored)))
        undone += ctx.journal.undo(ctx.turn.id, keep=self._changes_before)
        salvaged = list(ctx.kernel.snapshots.salvage) if self._was_slow else []
        aftermath = results.aftermath(undone, self.verdict, self._seen, salvaged)
        if self._seen and (lasting := self._seen.lasting()):
            ctx.record(Irreversible(f"what a failed script did to the files {lasting}"))
        for change in self._unseen:
            ctx.record(change)
        if not (denial := self.opened.denial):
            return results.failed(ctx, self.run, failure, aftermath, show)
        said = f"It stopped at {failure.place}, before a read. {denial.text} {aftermath.verdict}"
        return replace(
            denial,
            text="\n".join([said, *aftermath.receipts]),
            schema_text=said,
            receipts=aftermath.receipts,
            outputs=tuple(self.run.capture.outputs),
            restored=aftermath.restored,
        )
