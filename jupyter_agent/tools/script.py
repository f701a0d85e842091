"""`run_script`: judged first, run under a snapshot, and put back if it fails."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import ONLY_LOOKS, Ask, Assessment, Effect, Grant
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.steps import Interrupted
from jupyter_agent.core.stop import stop_allowed, stop_held
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Outcome, Result, Step, Turn
from jupyter_agent.core.undo import Change, Irreversible, Undone
from jupyter_agent.files import paths
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.describe import shape
from jupyter_agent.kernel.describe.variables import DATA
from jupyter_agent.kernel.live import ScriptRun
from jupyter_agent.kernel.objects.kinds import kind_of
from jupyter_agent.kernel.run.execution import Failure
from jupyter_agent.kernel.run.preferences import preferences_kept

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly import Verdict
    from jupyter_agent.kernel.snapshots import Snapshot

MODEL_CHARACTERS = 12_000
HEADLESS_TIMEOUT = 3600
WORTH_SALVAGING = 5.0  # seconds; a quicker script is simply run again
MOST_FILES = 5
FIGURES = ("image/", "application/vnd.plotly", "application/vnd.vega")
RECEIPTS = "Changed variables:"
IN_MEMORY = Grant("in-memory changes", "Allow in-memory changes", optional=True)
PREFERENCE = re.compile(r"\b(?:set_option|filterwarnings|simplefilter)\(")
OUTSIDE = {
    Effect.FILES: "files",
    Effect.NETWORK: "the network",
    Effect.PROCESS: "the shell",
    Effect.INSTALL: "installed packages",
}


class Scripts(Hook):
    """Keeps the latest verdict, and drops what scripts bound in a read-only mode."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._judged: tuple[str, str, Verdict] | None = None
        self._passing: list[tuple[Step, Change]] = []
        self.recorded: Step | None = None  # being replayed: it passes or stays as it did then
        self._passing_names: set[str] = set()

    def judge(self, source: str) -> tuple[str, "Verdict"]:
        """The Python that the script stands for in this shell, and the verdict on just that."""
        from jupyter_agent.kernel.analysis.lookonly import judge

        ctx = self._ctx
        python, scratch = ctx.kernel.python(source), ctx.kernel.ownership.scratch()
        readable = partial(paths.is_readable, ctx)
        verdict = judge(python, ctx.kernel.namespace, scratch, readable, self._passing_names)
        self._judged = source, python, verdict
        return python, verdict

    def as_judged(self, source: str) -> tuple[str, "Verdict"]:
        judged = self._judged
        found = judged[1:] if judged and judged[0] == source else self.judge(source)
        self._judged = None
        return found

    def keep(self, change: Change, bound: frozenset[str], source: str, verdict: "Verdict") -> None:
        read_only = self.recorded.passing if self.recorded else self._ctx.options.mode != "normal"
        if verdict.looks_only and not verdict.lasting and read_only:
            self._passing.append((self._ctx.agent.steps.open[-1], change))
            self._passing_names |= bound
            return
        # An approved change, or an approved plan, may build on what was bound before it.
        if not (read_only or self.recorded) or self._passing_names & set(WORD.findall(source)):
            self._keep_passing()
        self._ctx.record(change)

    def is_passing(self, step: Step) -> bool:
        return any(step is each for each, _ in self._passing)

    def after_turn(self, turn: Turn) -> None:
        if self._ctx.options.mode == "normal" and not self.recorded:
            self._keep_passing()
        if names := one_line(", ".join(sorted(self._passing_names))):
            self._ctx.emit(Notice(f"Read-only, so what it did to these was taken back: {names}."))
        for step, change in reversed(self._passing):
            step.passing = True
            change.undo()
        self._passing, self._passing_names, self.recorded = [], set(), None

    def _keep_passing(self) -> None:
        for _, change in self._passing:
            self._ctx.record(change)
        self._passing, self._passing_names = [], set()


def assess_script(ctx: ToolContext, source: str) -> Assessment:
    python, verdict = ctx.state(Scripts).judge(source)
    shown = Assessment(title="Run this script?", body=source, language="ipython3")
    if verdict.looks_only:
        shown = replace(shown, ask=Ask.YES if ctx.options.approve == "strict" else Ask.NO)
        if own := ", ".join(verdict.lasting):
            note = f"Changes {own}, which the agent made."
            return replace(shown, effects=frozenset({Effect.MEMORY}), notes=(note,))
        return replace(shown, notes=("It only looks.",))
    rebound = [name for name in verdict.overwrites if name in verdict.rebinds]
    changed = [name for name in verdict.overwrites if name not in verdict.rebinds]
    acts = {"Overwrites": rebound, "Changes": changed}
    notes = [f"{verb} {', '.join(names)}." for verb, names in acts.items() if names]
    notes += map(_writing, verdict.files_written[:MOST_FILES])
    if outside := _outside(verdict):
        notes.append(f"Appears to touch {outside}, which undo does not cover.")
    elif not notes and verdict.why:
        notes.append(f"It {verdict.why}.")
    if caveats := ctx.kernel.snapshots.caveats(python):
        notes.append(f"Cannot be put back: {'; '.join(caveats)}.")
    return replace(
        shown,
        effects=verdict.effects - ONLY_LOOKS or frozenset({Effect.MEMORY}),
        ask=Ask.ALWAYS if Effect.INSTALL in verdict.effects else Ask.YES,
        grant=IN_MEMORY if verdict.in_memory else None,
        notes=tuple(notes),
    )


def _writing(path: str) -> str:
    name = one_line(path, 120)
    exists = os.path.lexists(os.path.expanduser(path))  # noqa: PTH111 (neither one raises)
    return f"Writes to {name}, which already exists." if exists else f"Creates {name}."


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
        with preferences_kept(verdict.restyles) if _only_data(verdict) else nullcontext():
            run = kernel.run(source, python, timeout, show)
        if run.failure is None:
            result = _succeeded(ctx, run, snapshot, verdict, users)
        else:
            was_slow = time.monotonic() - began >= WORTH_SALVAGING
            undone = snapshot.rollback()
            # Names that the script made are simply gone, which is no news.
            undone = replace(undone, restored=tuple(filter(had.__contains__, undone.restored)))
            undone += ctx.journal.undo(ctx.turn.id, keep=changes_before)
            result = _failed(ctx, run, run.failure, undone, verdict, show, was_slow)
    capture = run.capture
    result = replace(result, images=tuple(capture.images), output=capture.text, reads=reads)
    if isinstance(run.ending, KeyboardInterrupt):
        raise Interrupted(replace(result, outcome=Outcome.STOPPED))
    if run.ending:
        raise run.ending
    return result


def _succeeded(
    ctx: ToolContext,
    run: ScriptRun,
    snapshot: "Snapshot",
    verdict: "Verdict",
    users: frozenset[str],
) -> Result:
    committed = snapshot.commit()
    ctx.kernel.ownership.claim(committed.bound, users)
    if committed.change:
        ctx.state(Scripts).keep(committed.change, committed.bound, run.source, verdict)
    if outside := _outside(verdict):
        ctx.record(Irreversible(f"what a script did to {outside}"))
    text = head_and_tail(run.capture.text, MODEL_CHARACTERS) or "The script printed nothing."
    schema = ["The script ran. The user sees its output; you don't (share=schema)."]
    if ctx.options.share == "schema" and run.value is not None:
        schema.append(f"Last value: {shape(run.value, ctx.kernel.labels)}")
    remarks = [f"/undo cannot put back: {'; '.join(committed.left)}."] if committed.left else []
    if _only_data(verdict) and PREFERENCE.search(run.source):
        remarks.append("Its display options and warning filters lasted for this script only.")
    if _only_data(verdict) and verdict.restyles:
        remarks.append("Its chart style lasted for this script only.")
    return Result(
        "\n".join([text, *_listed(committed.receipts), *remarks]),
        _summary(run),
        schema_text="\n".join([*schema, *_listed(committed.schema_receipts)]),
        receipts=(*committed.receipts, *remarks),
        outputs=tuple(run.capture.outputs),
    )


def _failed(
    ctx: ToolContext,
    run: ScriptRun,
    failure: Failure,
    undone: Undone,
    verdict: "Verdict",
    show: bool,
    was_slow: bool,
) -> Result:
    left = list(undone.left)
    if outside := _outside(verdict):
        left.append(f"anything that it did to {outside}")
    receipts = [f"Put back: {', '.join(undone.restored)}."] if undone.restored else []
    receipts += [f"Not put back: {'; '.join(left)}."] if left else []
    if was_slow and (saved := list(ctx.kernel.snapshots.salvage)):
        receipts.append(
            f"Its new values are in jupyter_agent.salvage: {one_line(', '.join(saved))}."
        )
    state = "Some of its changes remain." if left else "It was rolled back, and changed nothing."
    withheld = f"{failure.kind} at {failure.place}; its message is withheld. {state}"
    stopped = isinstance(run.ending, KeyboardInterrupt)
    report = "The user stopped the script." if stopped else ctx.secrets.scrub(failure.report)
    if show and not run.ending:
        ctx.emit(Notice("", detail=report))
    error: Mapping[str, object] = {
        "output_type": "error",
        "ename": failure.kind,
        "evalue": ctx.secrets.scrub(failure.message),
        "traceback": report.splitlines(),
    }
    if failure.kind in ("FileNotFoundError", "NameError"):  # small models reload what is there
        loaded = [name for name, value in ctx.kernel.variables().items() if kind_of(value) in DATA]
        state += f" Data already in the kernel: {', '.join(loaded[:8])}." if loaded else ""
    printed = head_and_tail(run.capture.text, MODEL_CHARACTERS // 2)
    return Result(
        "\n".join(filter(None, [printed, report, state, *receipts])),
        "Stopped" if stopped else failure.line,
        Outcome.ERROR,
        schema_text=withheld,
        receipts=tuple(receipts),
        fingerprint=f"{failure.kind} at {failure.place}",
        outputs=(*run.capture.outputs, error),
        restored=not left,
    )


def _only_data(verdict: "Verdict") -> bool:
    """Such a script may run with no card, so it must not change the user's preferences."""
    return verdict.looks_only or verdict.in_memory


def _outside(verdict: "Verdict") -> str:
    return " and ".join(word for effect, word in OUTSIDE.items() if effect in verdict.effects)


def _listed(receipts: tuple[str, ...]) -> list[str]:
    return [RECEIPTS, *receipts] if receipts else []


def _summary(run: ScriptRun) -> str:
    outputs = run.capture.outputs
    lines = sum(len(output.get("text", "").splitlines()) for output in outputs)
    shown = [output["data"] for output in outputs if "data" in output]
    figures = sum(any(kind.startswith(FIGURES) for kind in data) for data in shown)
    tables = sum("<table" in str(data.get("text/html", "")) for data in shown)
    counts = {"line": lines, "table": tables, "figure": figures}
    counts["value"] = max(len(shown) - figures - tables, 0)
    return ", ".join(counted(n, noun) for noun, n in counts.items() if n) or "No output"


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


TOOLS = (run_script,)
HOOKS = (Scripts,)
