"""What running a prompt's cell does: replay its turn or ask a model, never changing data twice."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Effect
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import Outcome, Status, Turn
from jupyter_agent.core.undo import Undone
from jupyter_agent.history.plan import CellTurns
from jupyter_agent.history.replay import steps_to_replay
from jupyter_agent.history.step_code import changes_kernel
from jupyter_agent.history.take_back import of_variables
from jupyter_agent.history.timeline import Timeline
from jupyter_agent.history.unsigned import ASK_AGAIN, may_replay
from jupyter_agent.memory.digest import prompt_digest
from jupyter_agent.memory.placement import Chain, asks, did_nothing, is_cell_id

KEEP = Choice("keep", "Keep result", ("keep", "cancel"))
RESTORE = Choice("anyway", "Restore anyway", ("restore",))
RUN_ON_CURRENT = Choice("current", "Run on current data", ("run",))
START_OVER = Choice("over", "Start over", ("over",))
BUILD = Choice("build", "Build on it", ("build",))
LEAVE_UNDONE = Choice("leave", "Leave it undone", ("leave", "no", "n", "deny"))
WAS_UNDONE = "This turn was undone, so nothing was run. To ask again, add `--fresh` after %agent."
NOTHING_TO_UNDO = (
    "This cell has not run in this kernel, so Start over undoes nothing, and asks the new prompt."
)
BASE_REPLAYS = (
    "This turn was undone, so only the earlier turn that it built on is replayed. "
    "To ask again, add `--fresh` after %agent."
)
REPLAY_ONLY = "replay=only calls no model"
TWICE = "Running on the current data may apply a change twice."


class PromptCell:
    """One prompt, among the turns that its cell already holds."""

    def __init__(
        self,
        ctx: ToolContext,
        timeline: Timeline,
        turn: Turn,
        require_model: Callable[[], None],
        ask_model: Callable[[Turn], Turn],
    ) -> None:
        self._ctx, self._timeline, self._turn, self._cell = ctx, timeline, turn, turn.origin
        self._require, self._ask_model = require_model, ask_model
        self._archive, self._take_back = timeline.archive, timeline.undo.take_back
        self._used = self._archive.used_by_this_execution()
        self._source = timeline.page.request.get("content", {}).get("code", "")
        self._prompts = (turn.prompt, ctx.secrets.scrub(turn.prompt))
        placement, history = timeline.page.placement, self._archive.history
        self._turns = turns = CellTurns(
            history, placement, self._cell, placement.in_cell(self._cell)
        )
        turns.held = [chain for chain in turns.held if chain[-1].id not in self._used]
        self._warned = False  # the user has been told that a change may be applied twice
        turn.origin = turn.origin if is_cell_id(turn.origin) else None

    def run(self, fresh: bool) -> Turn:
        ended = None
        try:
            return (ended := self._run(fresh))
        finally:
            if not ended or ended.status != Status.DONE:  # running the cell wiped its outputs
                self._archive.keep_in_output(t.id for chain in self._turns.held for t in chain)

    def _run(self, fresh: bool) -> Turn:
        if not (chain := self._turns.find(self._prompts.__contains__)):
            if fresh or not self._stays_undone():
                return self._edited()
            built_on = [chain for chain in self._outdated() if not did_nothing(chain[0])]
            self._ctx.emit(Notice(BASE_REPLAYS if built_on else WAS_UNDONE))
            return (
                self._replay(built_on[-1]) if built_on else replace(self._turn, status=Status.DONE)
            )
        if fresh or did_nothing(chain[-1]) or self._names_another_model(chain[-1]):
            return self._ask_again(chain)
        return self._replay(chain)

    def _stays_undone(self) -> bool:
        """After a restart an undone turn stays undone. Before that, the user is asked."""
        undo, marks = self._timeline.undo, self._turns.undone({prompt_digest(self._turn.prompt)})
        if not marks:
            return False
        turn_id = next((key for key in marks if key not in undo.done_here), None)
        if turn_id is None:
            title, notes = (
                "You undid this turn. Ask the model again?",
                (one_line(self._turn.prompt),),
            )
            card = Card(title, (LEAVE_UNDONE, ASK_AGAIN), notes=notes, stoppable=False)
            answer = self._ctx.person.ask(card)
            if answer is None or answer.choice == ASK_AGAIN.key:
                return False
            turn_id = next(reversed(marks))
        undo.skipped += [turn_id] if marks[turn_id].get("by") else []
        self._archive.keep_in_output([turn_id])
        return True

    def _names_another_model(self, recorded: Turn) -> bool:
        """Whoever adds `--model` to a cell wants that model's answer."""
        agent = self._ctx.agent
        is_named = "model" in agent.flags and agent.options.replay != "only"
        return is_named and agent.model.name != recorded.model

    def _outdated(self) -> list[Chain]:
        """The turns whose prompts are no longer in this cell, and attempts that did nothing."""
        held = self._turns.held
        gone = [chain for chain in held if not asks(self._source, chain[-1].prompt)]
        if self._source and not asks(self._source, self._turn.prompt):
            gone = gone[:1]  # prompts that code computes can only be told apart by their order
        return [
            chain
            for chain in held
            if any(chain is other for other in gone) or (len(chain) == 1 and did_nothing(chain[0]))
        ]

    def _replay(self, chain: Chain) -> Turn:
        ctx = self._ctx
        kept = {turn.id for turn in chain if self._stands_in_cells(turn)}
        if not may_replay(ctx, self._archive, [turn for turn in chain if turn.id not in kept]):
            return self._ask_again(chain)
        undoing = [turn for turn in self._in_kernel() if not self._stands_in_cells(turn)]
        before = ctx.kernel.variables()
        for turn in reversed(undoing):
            choice = self._clear_way(turn, ASK_AGAIN)
            if choice is ASK_AGAIN:
                return self._ask_again(chain)
            if choice is KEEP:
                kept |= {*self._timeline.steps.in_effect()}
                break
            self._take_back.undo(turn, of_variables, self._forced(turn, choice))
        if chain[-1].status != Status.DONE:  # /continue may yet finish it
            outdated = [t for other in self._outdated() for t in other if t not in chain]
            self._archive.intend(chain[-1], replaces=outdated)
        shown = self._play(chain, kept)
        if shown.status != Status.DONE and undoing:
            # A plain cell that fails keeps what it made last time, and that may be the only copy.
            namespace = ctx.kernel.namespace
            namespace.update(
                {name: value for name, value in before.items() if name not in namespace}
            )
            text = "This cell's earlier changes were undone first. The variables it made are kept."
            ctx.emit(Notice(text))
        return shown

    def _clear_way(self, turn: Turn, *more: Choice) -> Choice:
        """Ask the user what to do if an earlier run of this cell cannot be undone safely."""
        if self._warned or not (names := self._take_back.would_repeat(turn)):
            return RUN_ON_CURRENT
        obstacles, explain = self._take_back.obstacles(turn), self._timeline.undo.explain
        notes = [*(explain(turn, name, obstacles[name]) for name in names[:6]), TWICE]
        can_restore = all(obstacles[name].has_snapshot for name in names)
        notes += [
            "Restore anyway undoes this cell before it runs again. The later changes are lost."
        ] * can_restore
        choices = (KEEP, *[RESTORE] * can_restore, RUN_ON_CURRENT, *more)
        choice = self._choose(
            "This cell has already run, and its changes cannot be undone safely", choices, notes
        )
        self._warned = choice is not RESTORE
        return choice

    def _forced(self, turn: Turn, choice: Choice) -> list[str]:
        """The variables that the card named, under every name that the turn gave them."""
        if choice is not RESTORE:
            return []
        names, held = self._take_back.would_repeat(turn), self._ctx.kernel.namespace
        objects = {id(held[name]) for name in names if name in held}
        made = self._take_back.variables(turn)
        return [*names, *(name for name in made if name in held and id(held[name]) in objects)]

    def _play(self, chain: Chain, kept: set[str]) -> Turn:
        self._used.update(turn.id for turn in chain)
        for turn in chain:
            self._timeline.undo.replayed |= {turn.id} - kept
            shown = self._timeline.replayer.replay(turn, run=turn.id not in kept)
            if shown.status != Status.DONE:
                break
        return shown

    def _ask_again(self, chain: Chain) -> Turn:
        others = [turn for other in self._outdated() if other is not chain for turn in other]
        same = [c for c in self._turns.held if c is not chain and c[-1].prompt in self._prompts]
        others += [turn for c in same if c[-1].status != Status.DONE for turn in c]
        return self._ask(chain[:-1], [chain[-1], *others], instead=chain)

    def _edited(self) -> Turn:
        self._require_model()
        outdated = self._outdated()
        earlier = [turn for chain in outdated for turn in chain]
        worked = [[turn for turn in chain if not did_nothing(turn)] for chain in outdated]
        base = max(filter(None, worked), key=lambda chain: chain[-1].time, default=[])
        if any(map(self._changed_anything, base)):
            over = "Start over undoes what the old prompt did, then asks the new one."
            if stuck := self._why_stuck(base[-1]):
                over = (
                    f"Start over cannot undo all that this cell did. {stuck} To start clean, "
                    "press Stop, then run the cells above."
                )
            elif not self._in_kernel():
                over = NOTHING_TO_UNDO
            notes = (
                f"Before: {one_line(base[-1].prompt)}",
                f"{over} Build on it keeps the earlier work and adds to it.",
            )
            if self._choose("This cell's prompt has changed", (START_OVER, BUILD), notes) is BUILD:
                return self._ask(base, earlier)
            self._warned = bool(stuck) and self._ctx.person.present
        return self._ask([], earlier)

    def _ask(self, base: Chain, replaced: Sequence[Turn], instead: Chain | None = None) -> Turn:
        """Ask a model, with the kernel as it was after `base` and before the rest of the cell."""
        self._require_model()
        ctx, turn, in_effect = self._ctx, self._turn, self._timeline.steps.in_effect()
        replaced = [other for other in replaced if other not in base]
        missing = [earlier for earlier in base if earlier.id not in in_effect]
        if missing and not may_replay(ctx, self._archive, missing):
            base, missing, replaced = [], [], [*base, *replaced]
        undone, keepers = Undone(), self._file_keepers(replaced)
        for other in reversed([other for other in self._in_kernel() if other not in base]):
            if (choice := self._clear_way(other)) is KEEP:
                return self._keep(other, instead)
            # For a replaced turn, undo its files and cells too, as `/undo` would.
            only = None if other in replaced else of_variables
            undone += self._take_back.undo(other, only, self._forced(other, choice))
        if lines := [*undone.left, *(f"Not checked: {what}" for what in undone.unchecked)]:
            verb = "could not be" if undone.left else "may not have been"
            text = f"Some of what this cell did before {verb} undone."
            ctx.emit(Notice(text, warning=True, detail="\n".join(lines)))
        if missing and (shown := self._play(missing, set())).status != Status.DONE:
            return shown
        later = [other for chain in self._turns.held for other in chain if other not in base]
        self._used.update(other.id for other in (turn, *base, *replaced))
        self._timeline.page.placement.claim(turn, self._cell)
        self._archive.intend(turn, replaces=replaced, hides=later, base=base)
        try:
            return self._ask_model(turn)
        finally:
            if turn.status != Status.DONE and undone.restored:
                names = one_line(", ".join(undone.restored))
                ctx.emit(Notice(f"This cell's earlier changes were undone first: {names}."))
            for keep in keepers:
                keep()

    def _file_keepers(self, turns: Sequence[Turn]) -> list[Callable[[], None]]:
        """The old answer's files are undone to make way for a new one, which may lack them."""
        if not (changes := [each for t in turns for each in self._ctx.journal.changes(t.id)]):
            return []
        from jupyter_agent.files.writing import FileChange

        return [*filter(None, (each.keeper() for each in changes if isinstance(each, FileChange)))]

    def _why_stuck(self, turn: Turn) -> str:
        """Why some variable that it changed cannot be put back. Empty if all can."""
        obstacles, explain = self._take_back.obstacles(turn), self._timeline.undo.explain
        names = self._take_back.would_repeat(turn)[:6]
        return " ".join(explain(turn, name, obstacles[name]) for name in names)

    def _keep(self, earlier: Turn, chain: Chain | None) -> Turn:
        text = (
            "No model was asked, since that may apply this cell's change twice. "
            f"{self._why_stuck(earlier)} Run the cells above, and ask again."
        )
        if not chain:
            raise AgentError(text)
        self._ctx.emit(Notice(text, warning=True))
        return self._play(chain, {turn.id for turn in chain})

    def _require_model(self) -> None:
        if self._ctx.options.replay == "only":
            where = (
                ""
                if self._timeline.page.cells()
                else " If the saved notebook has one, set `notebook` to its path."
            )
            raise AgentError(
                f"{REPLAY_ONLY}, and no recorded turn answers this prompt.{where} "
                "Set replay=auto to ask."
            )
        self._require()  # before anything is undone to make way for it

    def _in_kernel(self) -> list[Turn]:
        held = {turn.id: turn for chain in self._turns.held for turn in chain}
        return (
            [held[key] for key in self._timeline.steps.in_effect() if key in held] if held else []
        )

    def _stands_in_cells(self, turn: Turn) -> bool:
        """Whether it ran ordinary cells in this kernel, which a replay would not run again."""
        if (
            turn.id not in self._archive.made_here
            or turn.id not in self._timeline.steps.in_effect()
        ):
            return False
        replayed = {step.id for step in steps_to_replay(self._ctx, turn)}
        return any(
            step.outcome == Outcome.OK and Effect.MEMORY in step.effects
            for step in turn.steps
            if step.id not in replayed and step.parent is None and step.tool != "delegate"
        )

    def _changed_anything(self, turn: Turn) -> bool:
        steps = steps_to_replay(self._ctx, turn)
        return bool(self._ctx.journal.count(turn.id)) or any(map(changes_kernel, steps))

    def _choose(self, title: str, choices: tuple[Choice, ...], notes: Sequence[str]) -> Choice:
        """An unattended run takes the first choice, which never repeats a change."""
        answer = self._ctx.person.ask(Card(title, choices, notes=tuple(notes)))
        return next((each for each in choices if answer and each.key == answer.choice), choices[0])
