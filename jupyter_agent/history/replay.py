"""Running a recorded turn's steps again, and saying whether its answer still holds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Effect
from jupyter_agent.core.events import Notice, Said
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import one_line
from jupyter_agent.core.toolbox import Toolbox
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import Ending, Outcome, Result, Status, Step, Turn
from jupyter_agent.history.archive import Archive
from jupyter_agent.history.comparison import ASK_AGAIN, Comparison, recorded_output
from jupyter_agent.history.displays import Displays
from jupyter_agent.history.recorder import Replaying, Skipped
from jupyter_agent.history.status import Status as KernelStatus
from jupyter_agent.history.step_code import names_bound, plain_code, repeatable
from jupyter_agent.history.steps import StepLog
from jupyter_agent.tools.inspections import fingerprints_of, inspected
from jupyter_agent.tools.script import Scripts


def steps_to_replay(ctx: ToolContext, turn: Turn) -> list[Step]:
    def replays(name: str) -> bool:
        return bool((tool := ctx.agent.toolbox.get(name)) and tool.replays)

    return [step for step in repeatable(turn, replays) if replays(step.tool)]


class Replayer:
    def __init__(
        self, ctx: ToolContext, archive: Archive, steps: StepLog, status: KernelStatus
    ) -> None:
        self._ctx, self._archive, self._steps, self._status = ctx, archive, steps, status
        self.displays = Displays()

    def replay(self, recorded: Turn, run: bool) -> Turn:
        """Show a turn that may be replayed, with its steps if `run`."""
        ctx = self._ctx
        shown = Turn(
            recorded.prompt, recorded.origin, recorded.id, recorded.revision, recorded.time
        )
        shown.model, shown.mode, shown.share = recorded.model, recorded.mode, recorded.share
        shown.unfound = recorded.unfound
        with ctx.agent.replaying(shown, approved=True), self._skipping_done_work(recorded):
            if run:
                notices = self._run(recorded)
            else:
                self._show_again(recorded)
                notices = [_stale_notice(recorded.stale)] if recorded.stale else []
            for notice in (*notices, *self._caveats(recorded)):
                ctx.emit(notice)
            shown.answer, shown.status, shown.reason = recorded.answer, Status.DONE, recorded.reason
            shown.stale = recorded.stale
            ctx.emit(Said(recorded.answer, final=True))
            if recorded.answer and recorded.without_code:
                ctx.emit(Notice(recorded.without_code, warning=True))
        if run and shown.status is Status.DONE:
            self._steps.answered(recorded)
        return shown

    def _show_again(self, recorded: Turn) -> None:
        """Running the cell wiped its outputs, which the answer may refer to."""
        ctx, kept = self._ctx, self.displays.of(recorded.id)
        steps = () if kept else steps_to_replay(ctx, recorded)
        printed = (recorded_output(step).rstrip() for step in steps)
        text = "Nothing was run: this is the cell's earlier result."
        ctx.emit(Notice(text, detail="\n\n".join(filter(None, printed))))
        for output in kept:
            ctx.kernel.shell.display_pub.publish(output["data"], output.get("metadata"))

    def _run(self, recorded: Turn) -> list[Notice]:
        self._steps.turns[recorded.id] = recorded
        self._steps.recorder.entries.append(Replaying(recorded.id))
        comparison = Comparison()
        self._run_steps(recorded, comparison)
        comparison.add_inspection(recorded.reads, fingerprints_of(self._ctx, recorded.reads))
        if comparison.differing and not comparison.reason:
            ran = self._steps.log.in_turn.get(recorded.id, ())
            comparison.allow_for({each.outside for each in ran})
        notices = list(comparison.notices(bool(recorded.irreproducible)))
        if not (reason := comparison.reason) and (
            reason := self._status.inherited(recorded, {}) or self._status.unbacked(recorded)
        ):
            notices.append(_stale_notice(reason))
        self._archive.mark_stale(recorded, reason)
        return notices

    def _run_steps(self, recorded: Turn, comparison: Comparison) -> None:
        ctx = self._ctx
        numbers = {id(step): n for n, step in enumerate(steps_to_replay(ctx, recorded), 1)}
        # A turn that wrote files may itself have changed the one that it inspected.
        wrote = any(step.effects & {Effect.FILES, Effect.PROCESS} for step in recorded.steps)
        # Only from the mode that it began in, and never because a notebook claims a setting.
        follows_modes = ctx.options.mode == recorded.mode and (
            "mode" in ctx.agent.flags or self._archive.trusts(recorded)
        )
        for step in recorded.steps:
            if follows_modes and step.new_mode == "normal":
                ctx.agent.switch_mode("normal")
            if number := numbers.get(id(step)):
                self._run_step(number, step, comparison)
            elif step.outcome is Outcome.DENIED and step.parent is None:
                text = "A step was denied when this turn first ran, so it is not run now either."
                ctx.emit(Notice(text, warning=True, detail=str(step.arguments.get("source", ""))))
            elif step.reads and step.parent is None:
                comparison.add_inspection(step.reads, inspected(ctx, step), files_count=not wrote)

    def _run_step(self, number: int, step: Step, comparison: Comparison) -> None:
        arguments = {"source": step.code} if step.tool == "run_script" else step.arguments
        with self._ctx.state(Scripts).replaying(step):
            result = self._ctx.agent.call(step.tool, arguments)
        if result.outcome == Outcome.SKIPPED:
            text = f"Step {number} changed something outside the kernel, so it was not run again."
            if missing := sorted(names_bound(step) - self._ctx.kernel.namespace.keys()):
                text += f" Cells that need {one_line(', '.join(missing))} from it will fail."
            self._steps.recorder.entries.append(Skipped(self._ctx.turn.id, plain_code(step)))
            self._ctx.emit(Notice(text, warning=True, detail=step.code))
        elif result.outcome == Outcome.OK:
            comparison.add(step, result)
        else:
            cause = one_line(result.summary or result.text, 240).rstrip(".")
            if MASK in str(arguments):
                cause += ", and a secret was left out of its recorded code"
            raise Ending(Status.ERROR, f"Replay failed at step {number}: {cause}. {ASK_AGAIN}")

    def _files_not_remade(self, recorded: Turn) -> Iterator[str]:
        for step in recorded.steps:
            tool = self._ctx.agent.toolbox.get(step.tool)
            name = step.arguments.get(tool.makes_file) if tool else None
            if tool and isinstance(name, str) and step.outcome == Outcome.OK and not step.parent:
                with suppress(OSError, ValueError):
                    is_report = tool.kind not in (Kind.WEB, Kind.EDIT)
                    if not (self._ctx.workspace / name).exists() or (recorded.stale and is_report):
                        yield name

    def _caveats(self, recorded: Turn) -> Iterator[Notice]:
        if any(not step.restored for step in recorded.steps):
            text = (
                "Not reproducible: a failed step may have left changes behind, and running this "
                "cell again does not repeat them."
            )
            yield Notice(text, warning=True)
        if why := recorded.irreproducible:
            yield Notice(f"Not reproducible: {one_line(why, 240)}", warning=True)
        changed = (
            s for s in recorded.steps if s.outcome == Outcome.OK and Effect.MEMORY in s.effects
        )
        for name in dict.fromkeys(
            s.tool for s in changed if not self._ctx.agent.toolbox.get(s.tool)
        ):
            text = (
                f"The tool {one_line(name, 60)} was not replayed, since it is not defined. Define "
                "it above this cell, then run this cell again."
            )
            yield Notice(text, warning=True)
        if files := one_line(", ".join(self._files_not_remade(recorded))):
            text = (
                f"Now missing or out of date: {files}. Running this cell again does not re-create "
                "these files."
            )
            # A stale answer's own notice has given the advice.
            yield Notice(text if recorded.stale else f"{text} {ASK_AGAIN}", warning=True)
        if recorded.status != Status.DONE:
            why = f" ({one_line(recorded.reason).rstrip('.')})" if recorded.reason else ""
            text = f"This turn is unfinished{why}. To finish it, run `%agent /continue`."
            yield Notice(text, warning=True)
        elif not recorded.answer and "answer" not in (
            self._archive.history.record(recorded.id) or {}
        ):
            yield Notice(
                f"Only this turn's code was saved in the notebook, not its answer. {ASK_AGAIN}"
            )

    @contextmanager
    def _skipping_done_work(self, recorded: Turn) -> Iterator[None]:
        agent = self._ctx.agent
        agent.hooks.insert(0, hook := _DoneWork(agent.toolbox, recorded))
        try:
            yield
        finally:
            agent.hooks.remove(hook)


def _stale_notice(reason: str) -> Notice:
    return Notice(f"This answer is stale: {one_line(reason, 240)} {ASK_AGAIN}", warning=True)


class _DoneWork(Hook):
    """Skips the file edits that a replayed script makes, since the files already have them."""

    def __init__(self, toolbox: Toolbox, recorded: Turn) -> None:
        self._toolbox, self._recorded = toolbox, recorded

    def before_step(self, turn: Turn, step: Step) -> Result | None:
        # A command runs again, because the script may use what it prints.
        if step.parent is None or self._toolbox.kind_of(step.tool) != Kind.EDIT:
            return None
        for done in self._recorded.steps:
            if done.outcome == Outcome.OK and (done.tool, done.arguments) == (
                step.tool, step.arguments,
            ):  # fmt: skip
                return Result(done.result, "Already done")
        return None
