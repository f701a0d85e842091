"""What running a prompt's cell does: replay its turn or ask a model, and do nothing twice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.messages import Image
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import Status, Turn
from jupyter_agent.memory.placement import Chain, asks, chains, did_nothing, is_cell_id
from jupyter_agent.memory.staleness import assigned
from jupyter_agent.ui import rewind
from jupyter_agent.ui.replay import replay, steps_to_replay
from jupyter_agent.ui.review import ASK_AGAIN, may_replay

if TYPE_CHECKING:
    from jupyter_agent.session import Session

KEEP = Choice("keep", "Keep result", ("keep",))
RUN_ON_CURRENT = Choice("current", "Run on current data", ("run",))
START_OVER = Choice("over", "Start over", ("over",))
BUILD = Choice("build", "Build on it", ("build",))


def run_prompt(session: "Session", turn: Turn, fresh: bool, images: Sequence[Image] = ()) -> Turn:
    return Rerun(session, turn, images).run(fresh or session.settings.options().replay == "never")


class Rerun:
    """One prompt, among the turns that its cell already holds."""

    def __init__(self, session: "Session", turn: Turn, images: Sequence[Image]) -> None:
        self._session, self._turn, self._images = session, turn, images
        self._recall, self._cell = session.recall, turn.origin
        self._used = self._recall.used_by_this_execution()
        self._source = self._recall.request.get("content", {}).get("code", "")
        self._prompts = (turn.prompt, session.secrets.scrub(turn.prompt))
        held = chains(session.history, self._recall.placement.in_cell(self._cell))
        self._held = [chain for chain in held if chain[-1].id not in self._used]
        turn.origin = turn.origin if is_cell_id(turn.origin) else None

    def run(self, fresh: bool) -> Turn:
        ended = None
        try:
            return (ended := self._run(fresh))
        finally:
            if not ended or ended.status != Status.DONE:  # running the cell wiped its outputs
                self._recall.keep_in_output(turn.id for chain in self._held for turn in chain)

    def _run(self, fresh: bool) -> Turn:
        chain = self._same_prompt()
        if not chain:
            turn, undoing = self._turn, self._session.undoing
            if not fresh and undoing.skips(turn.prompt, self._cell):
                built_on = [chain for chain in self._outdated() if not did_nothing(chain[0])]
                return self._replay(built_on[-1]) if built_on else replace(turn, status=Status.DONE)
            return self._edited()
        if fresh or did_nothing(chain[-1]) or self._names_another_model(chain[-1]):
            return self._ask_again(chain)
        return self._replay(chain)

    def _names_another_model(self, recorded: Turn) -> bool:
        """Whoever adds `--model` to a cell wants that model's answer."""
        name, session = self._session.agent.flags.get("model"), self._session
        if not name or session.options().replay == "only":
            return False
        return session.models.get(name).name != recorded.model

    def _same_prompt(self) -> Chain:
        matches = [chain for chain in self._held if chain[-1].prompt in self._prompts]
        if matches:
            return min(matches, key=lambda chain: did_nothing(chain[-1]))
        if chain := self._recall.placement.adopt(self._cell, self._prompts):
            self._held.insert(0, chain)
        return chain

    def _outdated(self) -> list[Chain]:
        """The chains that this cell no longer asks for, and attempts that came to nothing."""
        gone = [chain for chain in self._held if not asks(self._source, chain[-1].prompt)]
        if self._source and not asks(self._source, self._turn.prompt):
            gone = gone[:1]  # prompts that code computes can only be told apart by their order
        return [
            chain
            for chain in self._held
            if any(chain is other for other in gone) or (len(chain) == 1 and did_nothing(chain[0]))
        ]

    def _replay(self, chain: Chain) -> Turn:
        kept = {turn.id for turn in chain if rewind.stands_in_cells(self._session, turn)}
        if not may_replay(self._session, [turn for turn in chain if turn.id not in kept]):
            return self._ask_again(chain)
        undoing = [t for t in self._in_kernel() if not rewind.stands_in_cells(self._session, t)]
        before = self._session.context.kernel.variables()
        if touched := rewind.for_replay(self._session, undoing):
            notes = (
                f"Changed since, or not restorable: {one_line(', '.join(touched))}.",
                "Running on the current data may apply a change twice.",
            )
            title = "This cell has already run, and cannot be taken back"
            choice = self._choose(title, (KEEP, RUN_ON_CURRENT, ASK_AGAIN), notes)
            if choice == ASK_AGAIN.key:
                return self._ask_again(chain)
            if choice == KEEP.key:
                kept |= self._recall.ran.keys()
        if chain[-1].status != Status.DONE:  # /continue may yet finish it
            outdated = [t for other in self._outdated() for t in other if t not in chain]
            self._recall.intend(chain[-1], replaces=outdated)
        shown = self._play(chain, kept)
        if shown.status != Status.DONE and undoing:
            rewind.after_failed_replay(self._session, before)
        return shown

    def _play(self, chain: Chain, kept: set[str]) -> Turn:
        self._used.update(turn.id for turn in chain)
        for turn in chain:
            shown = replay(self._session, turn, run=turn.id not in kept)
            if shown.status != Status.DONE:
                break
        return shown

    def _ask_again(self, chain: Chain) -> Turn:
        others = [turn for other in self._outdated() if other is not chain for turn in other]
        same = [c for c in self._held if c is not chain and c[-1].prompt in self._prompts]
        others += [turn for c in same if c[-1].status != Status.DONE for turn in c]
        return self._ask(chain[:-1], [chain[-1], *others])

    def _edited(self) -> Turn:
        self._require_model()
        outdated = self._outdated()
        earlier = [turn for chain in outdated for turn in chain]
        worked = [[turn for turn in chain if not did_nothing(turn)] for chain in outdated]
        base = max(filter(None, worked), key=lambda chain: chain[-1].time, default=[])
        if any(map(self._changed_anything, base)):
            stuck = one_line(", ".join(rewind.stuck(self._session, base[-1])))
            over = (
                f"Start over cannot take back what it did to {stuck}, which changed since: stop, "
                "and first /undo the later turns or run the cells above."
                if stuck
                else "Start over undoes that turn and replaces it."
            )
            notes = (f"Before: {one_line(base[-1].prompt)}", f"{over} Build on it keeps both.")
            if (
                self._choose("This cell's prompt has changed", (START_OVER, BUILD), notes)
                == "build"
            ):
                return self._ask(base, earlier)
        return self._ask([], earlier)

    def _ask(self, base: Chain, replaced: Sequence[Turn]) -> Turn:
        """Ask a model, with the kernel as it was after `base` and before the rest of the cell."""
        self._require_model()
        session, turn = self._session, self._turn
        replaced = [other for other in replaced if other not in base]
        missing = [earlier for earlier in base if earlier.id not in self._recall.ran]
        if missing and not may_replay(session, missing):
            base, missing, replaced = [], [], [*base, *replaced]
        rest = [other for other in self._in_kernel() if other not in base]
        undone = rewind.for_asking(session, rest, {other.id for other in replaced})
        if missing and (shown := self._play(missing, set())).status != Status.DONE:
            return shown
        later = [other for chain in self._held for other in chain if other not in base]
        self._used.update(other.id for other in (turn, *base, *replaced))
        self._recall.placement.claim(turn, self._cell)
        self._recall.intend(turn, replaces=replaced, hides=later, base=base)
        try:
            return session.ask_model(turn, self._images)
        finally:
            if turn.status != Status.DONE and undone.restored:
                names = one_line(", ".join(undone.restored))
                session.emit(Notice(f"This cell's earlier changes were taken back first: {names}."))

    def _require_model(self) -> None:
        if self._session.settings.options().replay == "only":
            where = "" if self._recall.cells() else " If the notebook has one, set `notebook`."
            raise AgentError(
                f"replay=only calls no model, and no recorded turn answers this prompt.{where} "
                "Set replay=auto to ask."
            )
        self._session.require_model()  # before anything is undone to make way for it

    def _in_kernel(self) -> list[Turn]:
        held, ran = {turn.id: turn for chain in self._held for turn in chain}, self._recall.ran
        return [held[turn_id] for turn_id in sorted(held.keys() & ran, key=ran.__getitem__)]

    def _changed_anything(self, turn: Turn) -> bool:
        if turn.id in self._recall.ran and self._session.journal.count(turn.id):
            return True
        steps = steps_to_replay(self._session, turn)
        return any(step.effects - ONLY_LOOKS or assigned(step) for step in steps)

    def _choose(self, title: str, choices: tuple[Choice, ...], notes: tuple[str, ...]) -> str:
        """With nobody there, the first choice: neither card's first does anything twice."""
        answer = self._session.cards.ask(Card(title, choices, notes=notes))
        return answer.choice if answer else choices[0].key
