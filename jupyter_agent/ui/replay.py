"""Running a recorded turn's steps again, and saying whether its answer still holds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.events import Notice, Said
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.toolbox import Toolbox
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import Ending, Outcome, Result, Status, Step, Turn
from jupyter_agent.memory.plain import repeatable
from jupyter_agent.memory.staleness import Comparison
from jupyter_agent.tools.inspections import inspected
from jupyter_agent.tools.script import RECEIPTS, Scripts

if TYPE_CHECKING:
    from jupyter_agent.session import Session

ASK_AGAIN = "`%agent --fresh` asks again."
MAKES_FILES = ("create_document", "create_file", "download_file")
LONGEST_SHOWN = 1500  # characters of each output in a comparison
WHOLE_LINES = 8
MOST_SHOWN = 3  # differing steps


def steps_to_replay(session: "Session", turn: Turn) -> list[Step]:
    toolbox = session.agent.toolbox
    return repeatable(turn, lambda name: bool((tool := toolbox.get(name)) and tool.replays))


def replay(session: "Session", recorded: Turn, run: bool) -> Turn:
    """Show a turn that may be replayed, with its steps if `run`. The record stays as it is."""
    shown = Turn(recorded.prompt, recorded.origin, recorded.id, recorded.revision, recorded.time)
    shown.model, shown.mode, shown.share = recorded.model, recorded.mode, recorded.share
    shown.unfound, comparison = recorded.unfound, Comparison()
    with session.agent.replaying(shown, approved=True), _skipping_done_work(session, recorded):
        if run:
            session.recall.note_ran(recorded)
            session.undoing.replayed.add(recorded.id)
            session.recall.stale.discard(recorded.id)
            _run_steps(session, recorded, comparison)
        else:
            session.emit(Notice("Nothing was run: this is the result from before."))
        if comparison.stale:
            session.recall.stale.add(recorded.id)
        differences = _differences(comparison, bool(recorded.irreproducible))
        for notice in (*differences, *_caveats(session, recorded)):
            session.emit(notice)
        shown.answer, shown.status, shown.reason = recorded.answer, Status.DONE, recorded.reason
        session.emit(Said(recorded.answer, final=True))
    return shown


def _run_steps(session: "Session", recorded: Turn, comparison: Comparison) -> None:
    numbers = {id(step): n for n, step in enumerate(steps_to_replay(session, recorded), 1)}
    # A turn that wrote files may itself have changed the one that it inspected.
    files_count = not any(step.effects & {Effect.FILES, Effect.PROCESS} for step in recorded.steps)
    # Only from the mode that it began in, and never on a stranger's word about the user's setting.
    follows_modes = session.agent.options.mode == recorded.mode and (
        "mode" in session.agent.flags or session.recall.trusts(recorded)
    )
    for step in recorded.steps:
        if follows_modes and step.new_mode == "normal":
            session.agent.switch_mode("normal")
        if not (number := numbers.get(id(step))):
            if step.reads and step.parent is None:
                comparison.add_inspection(step, inspected(session.context, step), files_count)
            continue
        session.context.state(Scripts).recorded = step
        result = session.agent.call(step.tool, step.arguments)
        if result.outcome == Outcome.SKIPPED:
            text = f"Step {number} changed something outside the kernel, and was not done again."
            session.emit(Notice(text, warning=True, detail=step.code))
            continue
        if result.outcome != Outcome.OK:
            cause = one_line(result.summary or result.text, 240).rstrip(".")
            if MASK in str(step.arguments):
                cause += ", and a secret was left out of its recorded code"
            raise Ending(Status.ERROR, f"Replay failed at step {number}: {cause}. {ASK_AGAIN}")
        comparison.add(step, result)


def _differences(comparison: Comparison, irreproducible: bool) -> Iterator[Notice]:
    changed = {name.removeprefix("file:"): both for name, both in comparison.changed.items()}
    details = [f"{name}: {_change(*prints)}" for name, prints in changed.items()]
    for step, result in comparison.differing[:MOST_SHOWN]:
        recorded = step.output or step.result.partition(f"\n{RECEIPTS}")[0]
        then, now = _differing_lines(recorded or "(not kept)", result.output or "(nothing)")
        details.append(f"Recorded output:\n{head_and_tail(then.rstrip(), LONGEST_SHOWN)}")
        details.append(f"Output now:\n{head_and_tail(now.rstrip(), LONGEST_SHOWN)}")
    detail = "\n\n".join(details)
    if changed:
        names = one_line(", ".join(changed))
        text = f"This answer is stale: {names} changed since it was written. {ASK_AGAIN}"
        yield Notice(text, warning=True, detail=detail)
    elif comparison.unexplained:
        names = one_line(", ".join(comparison.doubtful))
        text = f"This answer is stale: the output differs, and {names} may have changed."
        yield Notice(f"{text} {ASK_AGAIN}", warning=True, detail=detail)
    elif comparison.differing and not irreproducible:
        yield Notice("The output varies between runs, though its data is the same.", detail=detail)


def _differing_lines(then: str, now: str) -> tuple[str, str]:
    """A short output whole; of a long one, the lines that the other lacks."""
    if max(then.count("\n"), now.count("\n")) < WHOLE_LINES:
        return then, now
    shared = {*then.splitlines()} & {*now.splitlines()}
    then, now = (
        "\n".join(
            ["[Equal lines are left out]", *(x for x in text.splitlines() if x not in shared)]
        )
        for text in (then, now)
    )
    return then, now


def _change(then: str, now: str) -> str:
    then, now = (re.sub(r" #[0-9a-f]+(?: \(sampled\))?$", "", each) for each in (then, now))
    return f"{now}, with other content" if then == now else f"{then} → {now}"


def _is_lost(session: "Session", step: Step) -> bool:
    changed = step.outcome == Outcome.OK and Effect.MEMORY in step.effects
    return changed and not session.agent.toolbox.get(step.tool)


def _files_not_remade(session: "Session", recorded: Turn) -> Iterator[str]:
    stale = recorded.id in session.recall.stale
    for step in recorded.steps:
        name = step.arguments.get("path") if step.tool in MAKES_FILES else None
        if isinstance(name, str) and step.outcome == Outcome.OK and step.parent is None:
            with suppress(OSError, ValueError):
                if not (session.context.workspace / name).exists() or (
                    stale and step.tool == "create_document"
                ):
                    yield name


def _caveats(session: "Session", recorded: Turn) -> Iterator[Notice]:
    if any(not step.restored for step in recorded.steps):
        text = "Not reproducible: a failed step left changes behind, which a replay cannot make."
        yield Notice(text, warning=True)
    if recorded.irreproducible:
        yield Notice(f"Not reproducible: {one_line(recorded.irreproducible, 240)}", warning=True)
    for name in dict.fromkeys(step.tool for step in recorded.steps if _is_lost(session, step)):
        text = f"A call of {one_line(name, 60)} was not replayed. Define that tool above this cell."
        yield Notice(text, warning=True)
    if files := one_line(", ".join(_files_not_remade(session, recorded))):
        text = f"A replay does not make these again, and they are missing or out of date: {files}."
        yield Notice(text, warning=True)
    if recorded.status != Status.DONE:
        why = f" ({one_line(recorded.reason).rstrip('.')})" if recorded.reason else ""
        text = f"This turn is unfinished{why}. `%agent /continue` takes it further."
        yield Notice(text, warning=True)
    elif "answer" not in (session.history.record(recorded.id) or {}) and not recorded.answer:
        yield Notice(f"Only this turn's code was kept, not its answer. {ASK_AGAIN}")


class _DoneWork(Hook):
    """Stands in for a script's own file edits, which are still in the folder."""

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


@contextmanager
def _skipping_done_work(session: "Session", recorded: Turn) -> Iterator[None]:
    hooks = session.agent.hooks
    hooks.insert(0, hook := _DoneWork(session.agent.toolbox, recorded))
    try:
        yield
    finally:
        hooks.remove(hook)
