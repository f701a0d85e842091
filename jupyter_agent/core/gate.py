"""The one gate that every call passes: refusal, mode, always-ask, grant, card."""

from dataclasses import replace

from jupyter_agent.core.effects import ONLY_LOOKS, Ask, Assessment, Grant
from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Card, Choice, Person
from jupyter_agent.core.tools import Tool
from jupyter_agent.core.turn import Approver, Outcome, Result

ONCE = Choice("once", "Allow once", ("approve once", "once", "yes", "y"))
ALWAYS = Choice("always", "Allow always", ("approve", "approve always", "always"))
DENY = Choice("deny", "Deny", ("deny", "no", "n"))
# Where no standing approval is on offer, a typed `approve` still approves this call.
ONLY_ONCE = Choice(ONCE.key, ONCE.label, (*ONCE.typed, "approve"))
DONE_BEFORE = "This was done when the turn first ran. Allowing it does it a second time."
NOT_REPEATED = Result("Skipped: it was done when the turn first ran.", outcome=Outcome.SKIPPED)


def refused(why: str) -> Result:
    return Result(f"Refused: {why}", outcome=Outcome.REFUSED, schema_text=f"Refused: {why}")


def denied(text: str, summary: str = "") -> Result:
    return Result(text, summary, Outcome.DENIED, schema_text=text)


class Gate:
    def __init__(self, person: Person) -> None:
        self._person = person
        self._always = False
        self._grants: set[str] = set()
        self.vouched = False  # a replay that this user signed or approved is under way

    def end_conversation(self) -> None:
        self._always = False

    def decide(self, tool: Tool, call: Assessment, options: Options) -> Approver | Result:
        """Who lets the call run, or the result that the model gets instead."""
        if call.refusal:
            return refused(call.refusal)
        if options.mode != "normal" and self._breaks_mode(tool, call, options):
            note = f"{options.mode.title()} mode is read-only. Allowing exempts this call alone."
            remedy = f"{options.mode.title()} mode is read-only; set mode=normal to allow it."
            return self._ask(call, (ONLY_ONCE,), (note, *self._review(call)[0]), remedy)
        if self.vouched and call.asks_on_replay:
            decision = self._ask(call, (ONLY_ONCE,), (DONE_BEFORE,), "")
            return decision if isinstance(decision, Approver) else NOT_REPEATED
        if call.ask is Ask.NO:
            return Approver.RULE
        if call.grant and self._grants & {call.grant.key, *call.grant.covered_by}:
            return Approver.GRANT
        if call.ask is Ask.ALWAYS:
            remedy = "No setting allows this unattended; do it yourself first."
            return self._ask(call, self._choices(call.grant, standing=False), (), remedy)
        if self.vouched:
            return Approver.USER
        standing = self._always or options.approve == "all"
        notes, objects = self._review(call) if standing or self._person.present else ((), False)
        if standing and not objects:
            return Approver.GRANT if self._always else Approver.SETTING
        remedy = (
            f"{notes[0]} Set moderation_model=off to skip moderation."
            if objects
            else "Set approve=all (JUPYTER_AGENT_APPROVE=all) to allow it unattended."
        )
        return self._ask(call, self._choices(call.grant, standing=not standing), notes, remedy)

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
            return (once, Choice("grant", grant.label), *always)
        return (Choice("grant", grant.label, once.typed), *always)

    def _ask(
        self, call: Assessment, choices: tuple[Choice, ...], notes: tuple[str, ...], remedy: str
    ) -> Approver | Result:
        card = Card(
            call.title,
            (*choices, DENY),
            call.body,
            call.language,
            (*call.notes, *notes),
            text_hint="Reason, if you deny (optional)",
        )
        answer = self._person.ask(card)
        if answer is None:
            text = f"Not run: it needs approval and nobody is there to ask. {remedy}"
            return replace(denied(text), fingerprint="a call that needs approval (see approve=all)")
        if answer.choice == DENY.key:
            reason = f" Their reason: {answer.text}" if answer.text else ""
            summary = f"Denied: {answer.text}" if answer.text else "Denied"
            return denied(f"The user denied this call, and it did not run.{reason}", summary)
        if answer.choice == ALWAYS.key:
            self._always = True
        if answer.choice == "grant" and call.grant:
            self._grants.add(call.grant.key)
        return Approver.USER
