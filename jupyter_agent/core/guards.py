"""Guards: each ends a turn that is running away, and says why."""

import json
from collections import Counter, deque

from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.events import ModelEvent, TextDelta, ThinkingDelta
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.loop import Agent
from jupyter_agent.core.messages import LARGEST_ARGUMENTS, TOO_LARGE, Finish, Reply
from jupyter_agent.core.steps import MALFORMED
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import Ending, Outcome, Result, Status, Step, Turn

ROUNDS = {"S": 50, "A": 20, "B": 10}
READING_ROUNDS = {"S": 12, "A": 8, "B": 5}
TOKENS_A_DOLLAR = 500_000  # stands in for an unknown price


class Guard(Hook):
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.before_turn(agent.turn)

    def kind_of(self, step: Step) -> Kind:
        return self.agent.toolbox.kind_of(step.tool)

    def is_progress(self, step: Step) -> bool:
        worked = self.kind_of(step) is Kind.SCRIPT or not step.effects <= ONLY_LOOKS
        return worked and step.outcome is Outcome.OK


def limit(reason: str) -> Ending:
    return Ending(Status.LIMIT, reason)


class RoundCap(Guard):
    def before_turn(self, turn: Turn) -> None:
        self.free, self.only_waits = turn.rounds, False

    def after_reply(self, turn: Turn, reply: Reply) -> None:
        kinds = {self.agent.toolbox.kind_of(call.name) for call in reply.message.calls}
        self.only_waits = kinds == {Kind.WAIT}

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if self.only_waits and step.outcome is Outcome.OK:
            self.free, self.only_waits = self.free + 1, False

    def before_end(self, turn: Turn) -> str | None:
        if self.agent.options.mode == "plan":  # only the user can take a plan further
            self.free = turn.rounds
        return None

    def before_round(self, turn: Turn) -> None:
        cap = self.agent.options.max_steps or ROUNDS[self.agent.model.capabilities.tier]
        if turn.rounds - self.free >= cap:
            raise limit(f"Reached the cap of {cap} rounds (/steps changes it).")


class CostCap(Guard):
    def before_turn(self, turn: Turn) -> None:
        self.start = turn.usage

    def before_round(self, turn: Turn) -> None:
        cap, usage, start = self.agent.options.max_cost, turn.usage, self.start
        if usage.cost is not None:
            if (spent := usage.cost - (start.cost or 0)) and spent >= cap:
                raise limit(f"Reached the cost cap of ${cap:g} (the max_cost setting).")
            return
        used = usage.input_tokens + usage.output_tokens - start.input_tokens - start.output_tokens
        if used and used >= (tokens := int(cap * TOKENS_A_DOLLAR)):
            raise limit(f"The price is unknown, so the cost cap (max_cost) is {tokens:,} tokens.")


class RepeatedCall(Guard):
    """The same call with the same result, and nothing new done in between."""

    def before_turn(self, turn: Turn) -> None:
        self.counts: Counter[str] = Counter()
        self.results: dict[str, str] = {}
        self.aborted = ""

    def before_step(self, turn: Turn, step: Step) -> Result | None:
        if not step.round or self.kind_of(step) is Kind.WAIT:
            return None
        self.counts[key := _identity(step)] += 1
        abort_at = (self.agent.options.repeat_limits or {}).get(step.tool, 5)
        if self.counts[key] >= abort_at + 2:
            raise limit(f"The model repeated the same {step.tool} call with no progress.")
        if self.counts[key] < abort_at:
            return None
        self.aborted = step.id
        text = "Aborted: this same call was repeated with no progress. Try another way, or answer."
        return Result(text, outcome=Outcome.SKIPPED, schema_text=text)

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if not step.round or step.id == self.aborted:
            return
        key = _identity(step)
        if key not in self.results and self.is_progress(step):
            self.counts.clear()
        # The first result differs by its receipts, which is no sign of progress in the second.
        if key not in self.results or (self.counts[key] > 2 and self.results[key] != result.text):
            self.counts[key] = 1
        self.results[key] = result.text


def _identity(step: Step) -> str:
    return step.tool + json.dumps(step.arguments, sort_keys=True, default=str)


class Oscillation(Guard):
    def before_turn(self, turn: Turn) -> None:
        self.errors: deque[str] = deque(maxlen=6)

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if not (step.round and result.fingerprint):
            return
        self.errors.append(result.fingerprint)
        if len(set(self.errors)) == 2 and list(self.errors) == list(self.errors)[:2] * 3:
            raise limit("The model keeps alternating between two errors.")


class SameError(Guard):
    def before_turn(self, turn: Turn) -> None:
        self.counts: Counter[str] = Counter()

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if self.kind_of(step) is Kind.SCRIPT and step.outcome is Outcome.OK:
            self.counts -= Counter(set(self.counts))  # each success forgives one of each
        elif step.round and result.fingerprint:
            self.counts[result.fingerprint] += 1
            if self.counts[result.fingerprint] >= 5:
                raise limit(f"The same error came 5 times: {result.fingerprint.partition(':')[0]}.")


class FailedEdits(Guard):
    def before_turn(self, turn: Turn) -> None:
        self.failures = 0

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if step.round and self.kind_of(step) is Kind.EDIT:
            self.failures = self.failures + 1 if step.outcome is Outcome.ERROR else 0
            if self.failures >= 4:
                raise limit("Four edits in a row failed.")


class OnlyReading(Guard):
    def before_turn(self, turn: Turn) -> None:
        self.rounds: set[int] = set()

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if self.is_progress(step) or self.agent.options.mode != "normal":
            self.rounds.clear()
        elif step.round and self.kind_of(step) in (Kind.READ, Kind.SHELL):
            self.rounds.add(step.round)

    def before_round(self, turn: Turn) -> None:
        if len(self.rounds) >= READING_ROUNDS[self.agent.model.capabilities.tier]:
            raise limit(f"The model only read for {len(self.rounds)} rounds, and did nothing.")


class MalformedCalls(Guard):
    def before_turn(self, turn: Turn) -> None:
        self.rounds: set[int] = set()

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if result.fingerprint != MALFORMED:
            self.rounds.clear()
            return
        self.rounds.add(step.round)
        if len(self.rounds) >= 3:
            raise limit("The model sent malformed or cut-off calls 3 times in a row.")


class RepetitiveText(Guard):
    SPAN = 2000  # characters that are one passage over and over
    LONGEST_PASSAGE = 400

    def before_turn(self, turn: Turn) -> None:
        self.tail, self.unchecked = "", 0

    def before_round(self, turn: Turn) -> None:
        self.before_turn(turn)

    def while_streaming(self, event: ModelEvent) -> None:
        if not isinstance(event, TextDelta | ThinkingDelta):
            return
        self.tail = (self.tail + event.text)[-self.SPAN :]
        self.unchecked += len(event.text)
        if self.unchecked < 200 or len(self.tail) < self.SPAN:
            return
        self.unchecked = 0
        if self.tail.find(self.tail[: -self.LONGEST_PASSAGE], 1) > 0:  # it overlaps itself
            raise limit("The model's text became repetitive.")


class HugeArguments(Guard):
    def after_reply(self, turn: Turn, reply: Reply) -> None:
        for call in reply.message.calls:
            size = sum(len(str(value)) for value in call.arguments.values())
            if call.problem == TOO_LARGE or size > LARGEST_ARGUMENTS:
                raise limit(TOO_LARGE)


class UnusableAnswer(Guard):
    def after_reply(self, turn: Turn, reply: Reply) -> None:
        if reply.finish is Finish.REFUSAL:
            raise Ending(Status.ERROR, "The model declined to answer. Reword it, or try /model.")
        if reply.message.calls:
            return
        if reply.finish is Finish.LENGTH:
            most = self.agent.options.max_tokens
            cause = f"the setting max_tokens={most}" if most else "the model's token limit"
            raise limit(f"The answer was cut by {cause}.")
        if not reply.message.text.strip() and not turn.steps:
            raise Ending(Status.ERROR, "The model sent an empty reply. Ask again, or try /model.")


GUARDS: tuple[type[Guard], ...] = (
    RoundCap,
    CostCap,
    RepeatedCall,
    Oscillation,
    SameError,
    FailedEdits,
    OnlyReading,
    MalformedCalls,
    RepetitiveText,
    HugeArguments,
    UnusableAnswer,
)
