"""Running a script before its card, so that the card can show what it does to the data.

Only a script that is proved to change nothing but snapshotted variables is tried. Its result is
held out of the namespace while the card waits, and installed if the user allows it.
"""

from collections.abc import Callable

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Trial
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.person import Measured
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.turn import Result, Step, Turn
from jupyter_agent.kernel.run.capture import displays_held
from jupyter_agent.tools.script.transaction import Transaction
from jupyter_agent.tools.script.verdicts import Scripts


class Trials(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        # By step: what ends its script, given whether to show the output. None: run it anew.
        self._endings: dict[str, Callable[[bool], Result | None]] = {}

    def run(self, source: str) -> Trial:
        ctx, step = self._ctx, self._ctx.agent.steps.open[-1]
        self._endings.pop(step.id, None)
        python, verdict = ctx.state(Scripts).as_judged(source)
        if not verdict.in_memory:  # it was, until its variables changed beneath the last card
            return Trial()
        tried = Transaction(ctx, source, python, verdict)
        with stop_held(), tried.watching():
            with displays_held(ctx.kernel.shell.display_pub):
                tried.execute(show=False, may_ask=False)
            if ending := tried.run.ending:
                tried.snapshot.rollback(salvage=False)
                raise ending
            if tried.opened.denial:  # it reads what needs a card of its own, so it cannot go first
                tried.snapshot.rollback(salvage=False)
                return Trial()
            if tried.run.failure:
                result = self._finish(tried, not ctx.agent.delegating)
                self._endings[step.id] = lambda _: result
                return Trial(failed=True)
            effect, undone = tried.snapshot.hold()
        if undone.left:
            left = "; ".join(undone.left)
            text = f"The script's trial run changed {left}. That stays, even if you deny it."
            ctx.emit(Notice(text, warning=True))
        return self._held(step, tried, effect) if effect else Trial()

    def _held(self, step: Step, tried: Transaction, effect: Measured) -> Trial:
        from jupyter_agent.files.watching import located, stamp

        read = [*tried.verdict.files_read, *map(str, tried.opened.files)]
        files = {path: stamp(path) for path in map(located, read)}

        def still_holds() -> bool:
            same_files = all(stamp(path) == then for path, then in files.items())
            if not (holds := same_files and tried.snapshot.inputs_unchanged()):
                self._endings.pop(step.id, None)
            return holds

        def install(show: bool) -> Result | None:
            if not still_holds():
                return None
            with tried.watching():
                tried.snapshot.install()
                return self._finish(tried, show)

        self._endings[step.id] = install
        return Trial(effect, still_holds=still_holds)

    def _finish(self, tried: Transaction, show: bool) -> Result:
        tried.run.capture.release(self._ctx.kernel.shell.display_pub, show)
        return tried.finish(show)

    def finish(self, show: bool) -> Result | None:
        """The running step's result, if its script need not run again."""
        steps = self._ctx.agent.steps.open
        ending = self._endings.pop(steps[-1].id, None) if steps else None
        return ending(show) if ending else None

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        self._endings.pop(step.id, None)

    def after_turn(self, turn: Turn) -> None:
        self._endings.clear()
