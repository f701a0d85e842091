"""The one gate that every call passes: refusal, mode, always-ask, grant, card."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from jupyter_agent.core.effects import ONLY_LOOKS, Ask, Assessment, Grant
from jupyter_agent.core.grants import EVERYTHING, Grants, reach
from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Answer, Card, Choice, Measured, Person
from jupyter_agent.core.tools import Tool
from jupyter_agent.core.turn import Approver, Outcome, Result

ONCE = Choice("once", "Allow once", ("approve once", "once", "yes", "y"))
ALWAYS = Choice(
    "always", EVERYTHING.label, ("approve", "approve always", "always"), reach(EVERYTHING), True
)
DENY = Choice("deny", "Deny", ("deny", "no", "n"))
# Where no standing approval is on offer, a typed `approve` still approves this call.
ONLY_ONCE = Choice(ONCE.key, ONCE.label, (*ONCE.typed, "approve"))
DONE_BEFORE = "This was done when the turn first ran. Allowing it does it a second time."
INPUTS_CHANGED = "The data changed while the last card waited, so this needs your approval again."
NOBODY_TO_ASK = "Not run: it needs approval and nobody is there to ask."
MOST_TRIALS = 2  # data that keeps changing gets a card before the run
NOT_REPEATED = Result("Skipped: it was done when the turn first ran.", outcome=Outcome.SKIPPED)


def refused(why: str) -> Result:
    return Result(f"Refused: {why}", outcome=Outcome.REFUSED, schema_text=f"Refused: {why}")


def denied(text: str, summary: str = "") -> Result:
    return Result(text, summary, Outcome.DENIED, schema_text=text)


class Gate:
    def __init__(self, person: Person) -> None:
        self._person = person
        self.grants = Grants()
        self.vouched = False  # a replay that this user signed or approved is under way

    def end_conversation(self) -> None:
        self.grants.end(EVERYTHING)

    @contextmanager
    def holding(self, grants: Grants) -> Iterator[None]:
        """Another caller's grants stand in for the user's own."""
        own, self.grants = self.grants, grants
        try:
            yield
        finally:
            self.grants = own

    def decide(self, tool: Tool, call: Assessment, options: Options) -> Approver | Result:
        """Who lets the call run, or the result that the model gets instead."""
        if call.refusal:
            return refused(call.refusal)
        if options.mode != "normal" and self._breaks_mode(tool, call, options):
            mode = options.mode.title()
            note = f"{mode} mode is read-only. Allowing makes an exception for this step only."
            answer = self._ask(call, (ONLY_ONCE,), (note, *self._review(call)[0]))
            remedy = f"{mode} mode is read-only; set mode=normal to allow it."
            return self._decision(call, answer, options, remedy)
        if self.vouched and call.asks_on_replay:
            answer = self._ask(call, (ONLY_ONCE,), (DONE_BEFORE,))
            return Approver.USER if answer and answer.choice != DENY.key else NOT_REPEATED
        if call.ask is Ask.NO:
            return Approver.RULE
        if call.grant and self.grants.cover(call.grant, options.approve):
            return Approver.GRANT
        if call.ask is Ask.ALWAYS:
            answer = self._ask(call, self._choices(call.grant, standing=False), ())
            remedy = "No setting allows this unattended; do it yourself first."
            return self._decision(call, answer, options, remedy)
        return Approver.USER if self.vouched else self._decide_ordinary(call, options)

    def _decide_ordinary(self, call: Assessment, options: Options) -> Approver | Result:
        always = self.grants.cover(EVERYTHING, options.approve)
        standing = always or options.approve == "all"
        notes, objects = self._review(call) if standing or self._person.present else ((), False)
        if standing and not objects:
            return Approver.GRANT if always else Approver.SETTING
        remedy = (
            f"{notes[0]} Set moderation_model=off to skip moderation."
            if objects
            else "Set approve=all (JUPYTER_AGENT_APPROVE=all) to allow it unattended."
        )
        choices = self._choices(call.grant, standing=not standing)
        if call.trial and self._person.present and options.approve != "strict":
            for _ in range(MOST_TRIALS):
                if (trial := call.trial()).failed:
                    return Approver.RULE
                answer = self._ask(call, choices, notes, trial.effect)
                # A grant allows it whatever the data, so it may simply run again.
                if not answer or answer.choice != ONCE.key or trial.still_holds():
                    return self._decision(call, answer, options, remedy)
                notes = (INPUTS_CHANGED,)
        return self._decision(call, self._ask(call, choices, notes), options, remedy)

    @staticmethod
    def _breaks_mode(tool: Tool, call: Assessment, options: Options) -> bool:
        if call.drafts_plan and options.mode == "plan":
            return False
        return tool.mutates and not call.effects <= ONLY_LOOKS

    @staticmethod
    def _review(call: Assessment) -> tuple[tuple[str, ...], bool]:
        review = call.review() if call.review else None
        return ((review.text,), review.objects) if review else ((), False)

    @staticmethod
    def _choices(grant: Grant | None, standing: bool) -> tuple[Choice, ...]:
        once, always = (ONCE, (ALWAYS,)) if standing else (ONLY_ONCE, ())
        if grant is None:
            return (once, *always)
        if grant.optional:
            return (once, Choice("grant", grant.label, (), reach(grant), in_menu=True), *always)
        return (Choice("grant", grant.label, once.typed, reach(grant)), *always)

    def _ask(
        self,
        call: Assessment,
        choices: tuple[Choice, ...],
        notes: tuple[str, ...],
        effect: Measured | None = None,
    ) -> Answer | None:
        card = Card(
            "Apply this change?" if effect else call.title,
            (*choices, *([call.sequel.choice] if call.sequel else []), DENY),
            call.body,
            call.language,
            (*call.notes, *notes),
            text_hint="Why? Optional. Enter denies.",
            effect=effect,
            proposal=call.proposal,
        )
        return self._person.ask(card)

    def _decision(
        self, call: Assessment, answer: Answer | None, options: Options, remedy: str
    ) -> Approver | Result:
        if answer is None:
            text = f"{NOBODY_TO_ASK} {remedy}"
            return replace(denied(text), fingerprint="a call that needs approval (see approve=all)")
        if answer.choice == DENY.key:
            reason = f" Their reason: {answer.text}" if answer.text else ""
            summary = f"Denied: {answer.text}" if answer.text else "Denied"
            return denied(f"The user denied this call, so it had no effect.{reason}", summary)
        if grant := {ALWAYS.key: EVERYTHING, "grant": call.grant}.get(answer.choice):
            self.grants.add(grant, options.approve)
        if call.sequel and answer.choice == call.sequel.choice.key:
            call.sequel.chosen()
        return Approver.USER
