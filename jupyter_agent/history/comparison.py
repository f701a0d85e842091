"""Compares a replay with the recorded turn, to tell whether its answer still holds."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.events import Notice
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.text import LEFT_OUT, head_and_tail, one_line
from jupyter_agent.core.turn import Result, Step
from jupyter_agent.history.step_code import names_bound
from jupyter_agent.kernel.objects.fingerprints import SAMPLED, agree, have_same_rows
from jupyter_agent.memory.digest import digest
from jupyter_agent.tools.inspections import FILES_IN
from jupyter_agent.tools.script import RECEIPTS

ASK_AGAIN = "To ask again, add `--fresh` before this cell's prompt."
NO_FILE = "no file"
UNKNOWN = ("?", NO_FILE)  # a file that was not there may be one that the step wrote
UNSEEN_INPUTS = frozenset({Effect.NETWORK, Effect.PROCESS})
# What code can read that has no fingerprint, in the words of `outside.py`.
UNSEEN_DATA = ("a database", "the files in a folder", "the environment", "the network")
CHECKSUM = lazy_regex(r"(?: [#~][0-9a-f]+(?: \(sampled\))?)+$")  # at the end of a fingerprint
CHART_NAMES = lazy_regex(r"\nDrew chart:.*")  # which only the model is told
LONGEST_SHOWN = 1500  # characters of each output
WHOLE_LINES = 8
EQUAL_LEFT_OUT = "[Equal lines are left out]"
MIDDLE_LEFT_OUT = "[Equal lines are left out. So is the middle, which the notebook did not keep.]"
MOST_SHOWN = 3  # differing steps


@dataclass
class Comparison:
    """Is given each recorded step with its new result, in order."""

    changed: dict[str, tuple[str, str]] = field(default_factory=dict)  # then and now, by name
    differing: list[tuple[Step, Result]] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)  # inputs that cannot be shown to be the same
    unexplained: bool = False  # an output differs, and an input may have
    _reordered: list[str] = field(default_factory=list)  # tables that have the same rows
    _own: set[str] = field(default_factory=set)
    _unreadable: set[str] = field(default_factory=set)  # variables that have no fingerprint
    _has_output: bool = False  # which would show a change in those

    @property
    def reason(self) -> str:
        """Why the answer is stale. Empty if it is not."""
        if self.changed:
            names = one_line(", ".join(name.removeprefix("file:") for name in self.changed))
            return f"{names} changed since it was written."
        if self._reordered and (self.differing or not self._has_output):
            names = one_line(", ".join(self._reordered))
            return f"The rows of {names} are in another order than when it was written."
        if self.unexplained:
            names = one_line(", ".join(name.removeprefix("file:") for name in self.doubtful))
            return f"Its output differs, and {names} may have changed."
        return ""

    def add_inspection(
        self, recorded: Mapping[str, str], reads: Mapping[str, str], files_count: bool = True
    ) -> None:
        """Compare variables or files that a step only inspected, and so has no code for."""
        for name in recorded.keys() & reads.keys() - self._own:
            then, now = recorded[name], reads[name]
            self._note_unreadable(name, then)
            known = not then.startswith("?") and not now.startswith("?")
            counts = files_count or not name.startswith(("file:", FILES_IN))
            if known and counts and not (agree(then, now) or have_same_rows(then, now)):
                self.changed[name] = then, now

    def add(self, step: Step, result: Result) -> None:
        # Only a turn's inputs count: what it made itself differs whenever a step is random.
        for name, then in step.reads.items():
            if name in self._own:
                continue
            now = result.reads.get(name, "?")
            self._note_unreadable(name, then)
            unknown = then.startswith(UNKNOWN) or now.startswith("?")
            if then == now == NO_FILE:
                continue
            if not unknown and not agree(then, now):
                if have_same_rows(then, now):
                    self._reordered.append(name)
                else:
                    self.changed[name] = then, now
            elif unknown or then.endswith(SAMPLED) or now.endswith(SAMPLED):
                self.doubtful.append(name)
        if step.digest:
            self.doubtful += sorted(result.reads.keys() - step.reads.keys() - self._own)
        if step.effects & UNSEEN_INPUTS and "outside data" not in self.doubtful:
            self.doubtful.append("outside data")
        self._own |= step.reads.keys() | result.reads.keys() | names_bound(step)
        self._has_output |= bool(step.digest and result.output.strip())
        if step.digest and step.digest != digest(result.output):
            self.differing.append((step, result))
            self.unexplained |= bool(self.doubtful)

    def _note_unreadable(self, name: str, fingerprint: str) -> None:
        if name.isidentifier() and fingerprint.startswith("?") and fingerprint != "?secret":
            self._unreadable.add(name)

    def allow_for(self, sources: Set[str]) -> None:
        """Data outside the kernel, if the turn read any, may be why an output differs."""
        if unseen := [each for each in UNSEEN_DATA if each in sources]:
            self.doubtful, self.unexplained = unseen, True

    def notices(self, irreproducible: bool) -> Iterator[Notice]:
        changed = self.changed.items()
        details = [f"{name.removeprefix('file:')}: {_change(*both)}" for name, both in changed]
        for step, result in self.differing[:MOST_SHOWN]:
            recorded = recorded_output(step)
            then, now = _differing_lines(recorded or "(not kept)", result.output or "(nothing)")
            details.append(f"Recorded output:\n{head_and_tail(then.rstrip(), LONGEST_SHOWN)}")
            details.append(f"Output now:\n{head_and_tail(now.rstrip(), LONGEST_SHOWN)}")
        detail = "\n\n".join(details)
        if self.reason:
            text = f"This answer is stale: {self.reason} {ASK_AGAIN}"
            yield Notice(text, warning=True, detail=detail)
        elif self.differing and not irreproducible:
            yield Notice(
                "The output varies between runs, though no change was found in its data.",
                detail=detail,
            )
        elif self._unreadable and not self._has_output:
            names = one_line(", ".join(sorted(self._unreadable)))
            yield Notice(f"Not checked: whether {names} changed since this answer was written.")


def recorded_output(step: Step) -> str:
    return step.output or CHART_NAMES.sub("", step.result.partition(f"\n{RECEIPTS}")[0])


def _differing_lines(then: str, now: str) -> tuple[str, str]:
    """A short output whole; of a long one, the lines that the other lacks."""
    if max(then.count("\n"), now.count("\n")) < WHOLE_LINES:
        return then, now
    old, new, note = then.splitlines(), now.splitlines(), EQUAL_LEFT_OUT
    if len(ends := LEFT_OUT.split(then)) > 1:
        # The cut may have gone through a line at each side.
        head, tail = ends[0].splitlines()[:-1], ends[-1].splitlines()[1:]
        rest = new[len(head) :]
        old, new = head + tail, new[: len(head)] + rest[max(len(rest) - len(tail), 0) :]
        note = MIDDLE_LEFT_OUT
    if {*old} == {*new}:  # only their order differs
        return then, now
    shared = {*old} & {*new}
    own = ([line for line in lines if line not in shared] for lines in (old, new))
    then, now = ("\n".join([note, *(lines or ["(no other lines)"])]) for lines in own)
    return then, now


def _change(then: str, now: str) -> str:
    then, now = (CHECKSUM.sub("", each) for each in (then, now))
    if then != now:
        return f"{then} → {now}"
    return (
        "another value" if now in ("int", "float", "bool", "str") else f"{now}, with other content"
    )
