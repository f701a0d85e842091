"""The verdict on each script, and which of its changes outlast the turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Effect
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import Step, Turn
from jupyter_agent.core.undo import Change
from jupyter_agent.files import reads
from jupyter_agent.kernel.analysis.salvage import uses_salvage, without_package
from jupyter_agent.kernel.analysis.words import WORD

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly import Verdict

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
        self._recorded: Step | None = None
        self._is_replay = False
        self._passing_names: set[str] = set()

    @contextmanager
    def replaying(self, recorded: Step) -> Iterator[None]:
        """What a replayed script binds is taken back or stays, as when the turn first ran."""
        self._recorded, self._is_replay = recorded, True
        try:
            yield
        finally:
            self._recorded = None

    def judge(self, source: str) -> tuple[str, "Verdict"]:
        """The Python that the script stands for in this shell, and the verdict on just that."""
        from jupyter_agent.kernel.analysis.lookonly import judge

        ctx = self._ctx
        if uses_salvage(source):
            ctx.kernel.offer_salvage()
        python, scratch = ctx.kernel.python(without_package(source)), ctx.kernel.ownership.scratch()
        unreadable = partial(reads.objection, ctx)
        verdict = judge(python, ctx.kernel.namespace, scratch, unreadable, self._passing_names)
        if self._recorded and self._recorded.passing and not verdict.looks_only:
            # Its names were free when it first ran. They get their values back as the turn ends.
            scratch |= frozenset(verdict.rebinds)
            freed = judge(python, ctx.kernel.namespace, scratch, unreadable, self._passing_names)
            verdict = freed if freed.looks_only and not freed.lasting else verdict
        self._judged = source, python, verdict
        return python, verdict

    def as_judged(self, source: str) -> tuple[str, "Verdict"]:
        judged = self._judged
        found = judged[1:] if judged and judged[0] == source else self.judge(source)
        self._judged = None
        return found

    def keep(self, change: Change, bound: frozenset[str], source: str, verdict: "Verdict") -> None:
        read_only = self._recorded.passing if self._recorded else self._ctx.options.mode != "normal"
        if verdict.looks_only and not verdict.lasting and read_only:
            self._passing.append((self._ctx.agent.steps.open[-1], change))
            self._passing_names |= bound
            return
        # An approved change, or an approved plan, may build on what was bound before it.
        if not (read_only or self._recorded) or self._passing_names & set(WORD.findall(source)):
            self._keep_passing()
        self._ctx.record(change)

    def is_passing(self, step: Step) -> bool:
        return any(step is each for each, _ in self._passing)

    def after_turn(self, turn: Turn) -> None:
        if self._ctx.options.mode == "normal" and not self._is_replay:
            self._keep_passing()
        if names := one_line(", ".join(sorted(self._passing_names))):
            mode = self._ctx.turn.mode.title() if self._ctx.turn.mode != "normal" else "A read-only"
            self._ctx.emit(
                Notice(f"{mode} mode keeps no variables, so it undid the changes to {names}.")
            )
        for step, change in reversed(self._passing):
            step.passing = True
            change.undo()
        self._passing, self._passing_names, self._is_replay = [], set(), False

    def _keep_passing(self) -> None:
        for _, change in self._passing:
            self._ctx.record(change)
        self._passing, self._passing_names = [], set()


def only_data(verdict: "Verdict") -> bool:
    """Such a script may run with no card, so it must not change the user's preferences."""
    return verdict.looks_only or verdict.in_memory


def only_read(verdict: "Verdict") -> tuple[object, ...]:
    """The connections that it is proved to leave as they are."""
    return verdict.connections if only_data(verdict) else ()


def outside_of(verdict: "Verdict") -> str:
    return " and ".join(word for effect, word in OUTSIDE.items() if effect in verdict.effects)
