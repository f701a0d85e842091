"""The one loop: ask the model, take the steps that it asks for, until it answers."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from jupyter_agent.core import styles
from jupyter_agent.core.compaction import Compactor
from jupyter_agent.core.conversation import Conversation, Opening, Prefix
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Emit, Notice, Said, TurnBegan, TurnEnded
from jupyter_agent.core.gate import Gate
from jupyter_agent.core.hooks import ContextSource, Hook
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import Finish, Image, Reply, Request, Usage, UserMessage
from jupyter_agent.core.model import Model
from jupyter_agent.core.options import Mode, Options
from jupyter_agent.core.pipeline import Scope, standard_scope
from jupyter_agent.core.prompts import prompt
from jupyter_agent.core.rounds import Models, Rounds
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.steps import Steps, malformed
from jupyter_agent.core.stop import stop_allowed, stop_held
from jupyter_agent.core.toolbox import Toolbox, loaded_in
from jupyter_agent.core.tools import Kind, Tool
from jupyter_agent.core.turn import STOPPED_BY_USER, Ending, Outcome, Result, Status, Step, Turn
from jupyter_agent.core.written_calls import without_thinking

CUT_OFF = "The reply was cut by the token limit. Send a shorter call."
AFTER_DENIAL = "Skipped, because an earlier call of this batch was denied."
AFTER_FAILURE = "Skipped, because an earlier call of this batch failed."
SKIPPED = Result(AFTER_DENIAL, "Skipped", Outcome.SKIPPED, schema_text=AFTER_DENIAL)


@frozen
class Surroundings:
    """What the other packages give the loop."""

    models: Models
    gate: Gate
    secrets: Secrets
    compactor: Compactor
    emit: Emit
    options: Callable[[], Options]
    set_mode: Callable[[Mode], None]
    earlier: Callable[[Turn], Sequence[Turn]]
    commit: Callable[[Turn], None]


class Agent:
    def __init__(self, around: Surroundings) -> None:
        self._around, self.gate, self._emit = around, around.gate, around.emit
        self.toolbox = Toolbox()
        self.hooks: list[Hook] = []
        self.sources: list[ContextSource] = []
        self.flags: dict[str, Any] = {}  # settings for the current turn alone
        self.turn, self.running = Turn(""), False
        self.answers: set[str] = set()  # given in this kernel, and not read from a notebook
        self._scope, self._for_model = Scope(), True
        # Both are fixed as a turn opens, so that the prefix holds while its scripts run.
        self._unusable, self._loaded = frozenset[str](), set[str]()
        parts = (self.hooks, lambda: self.options, around.secrets, around.emit)
        self.steps, self._rounds = Steps(around.gate, *parts), Rounds(around.models, *parts)
        self.conversation = Conversation(lambda: self.sources, around.compactor, aside=False)

    def run(self, turn: Turn, images: Sequence[Image] = (), resume: str = "") -> Turn:
        """Take a new turn, or an unfinished one further with the message `resume`."""
        before = replace(turn, steps=list(turn.steps)) if resume else None
        with stop_held():
            with self._taking(turn, replay=False):
                self._open(Opening(turn, resume or turn.prompt, tuple(images)), before)
                turn.answer = self._converse(self.conversation)
                while message := self._one_more_thing():
                    self.conversation.add(UserMessage(message))
                    turn.answer = ""
                    turn.answer = self._converse(self.conversation)
                turn.status = Status.DONE
            self.conversation.end(turn)
            self.answers.add(turn.answer)
            if before and before.answer and len(before.steps) == len(turn.steps):
                turn.answer = f"{before.answer}\n\n{turn.answer}".strip()  # one answer, in halves
            self._around.commit(turn)
            self._emit(TurnEnded(turn))
        return turn

    def perform(self, turn: Turn, name: str, arguments: Mapping[str, Any]) -> Turn:
        """A turn of one call that the user chose. It passes the gate, and no model is asked."""
        step = Step(name, dict(arguments), round=1)
        with stop_held():
            with self._taking(turn, replay=False):
                self.steps.take(turn, step, self.toolbox.get(name), None, for_model=True)
                turn.status = Status.DONE
            self._around.commit(turn)
            self._emit(TurnEnded(turn))
        return turn

    def _open(self, opening: Opening, before: Turn | None) -> None:
        turn = opening.turn
        turn.model = self.model.name
        if opening.images and self.options.share == "schema":
            self._emit(
                Notice("Your image was not sent, because share=schema is set.", warning=True)
            )
        elif opening.images and not self.model.capabilities.vision:
            text = f"Your image was not sent, because {turn.model} cannot see images."
            self._emit(
                Notice(f"{text} Choose a model that can, and attach it again.", warning=True)
            )
        if not self.options.agent_mode:
            verdict = self.consult(prompt("classify"), turn.prompt)
            self._scope = standard_scope(verdict, self.options)
            turn.mode = self.options.mode
        with stop_allowed():
            earlier = list(self._around.earlier(turn)) if self._scope.remembers else []
            earlier += [before] if before else []
            self._choose_tools(earlier)
            self.conversation.begin(self._prefix(), replace(opening, earlier=earlier))

    def _choose_tools(self, earlier: Sequence[Turn]) -> None:
        self._unusable, self._loaded = self.toolbox.unusable(self.steps.context), loaded_in(earlier)

    def _one_more_thing(self) -> str | None:
        with stop_allowed():
            return next(filter(None, (hook.before_end(self.turn) for hook in self.hooks)), None)

    def _converse(self, conversation: Conversation) -> str:
        while True:
            reply = self._ask_model(conversation)
            if not reply.message.calls:
                return reply.message.text
            self._take_steps(reply, conversation)
            if self.model.capabilities.loop == "single":
                return reply.message.text

    def _ask_model(self, conversation: Conversation) -> Reply:
        for hook in self.hooks:
            hook.before_round(self.turn)
        with stop_allowed():
            reply = self._rounds.ask(self.model, conversation, self._prefix, self._allowed())
        self.turn.rounds += 1
        self.turn.usage += reply.usage
        message = reply.message
        for hook in self.hooks:
            if (amended := hook.amend(self.turn, message)) != message:
                message = replace(amended, opaque=None)
                reply = replace(reply, message=message)
        self._emit(Said(message.text, final=not message.calls and not self.delegating))
        self._rounds.partial = message.text  # kept as the answer if a guard ends the turn here
        for hook in self.hooks:
            hook.after_reply(self.turn, reply)
        self._rounds.partial = ""
        conversation.add(message)
        return reply

    def _take_steps(self, reply: Reply, conversation: Conversation) -> None:
        said, number = reply.message.text, self.turn.rounds
        instead = malformed(CUT_OFF) if reply.finish is Finish.LENGTH else None
        for call in reply.message.calls:
            step, said = Step(call.name, dict(call.arguments), round=number, said=said), ""
            tool = self._allowed().get(call.name)
            problem = call.problem or ("" if tool else self._why_barred(call.name))
            unread = malformed(problem) if problem else None
            result = self.steps.take(self.turn, step, tool, instead or unread, for_model=True)
            conversation.answer(call, result)
            if result.outcome is Outcome.DENIED:
                instead = SKIPPED
            elif result.outcome is not Outcome.OK and tool and tool.halts_batch and not instead:
                instead = replace(SKIPPED, text=AFTER_FAILURE, schema_text=AFTER_FAILURE)

    @contextmanager
    def _taking(self, turn: Turn, replay: bool) -> Iterator[None]:
        """Make a turn current, and turn whatever ends it into its status."""
        self.turn, self.running, self._for_model = turn, True, not replay
        self._rounds.partial, started = "", time.monotonic()
        try:
            self._around.secrets.refresh()
            if not replay:
                turn.answer, turn.reason, turn.status = "", "", Status.STOPPED
                if not turn.steps:  # else it is taken further, and keeps how it began
                    turn.mode, turn.share = self.options.mode, self.options.share
            self._emit(TurnBegan(turn, replay))
            for hook in self.hooks:
                hook.before_turn(turn)
            yield
        except KeyboardInterrupt:
            turn.status, turn.reason = Status.STOPPED, STOPPED_BY_USER
        except Ending as ending:
            turn.status, turn.reason = ending.status, ending.reason
        except AgentError as error:
            turn.status, turn.reason = Status.ERROR, self._around.secrets.scrub(str(error))
        except Exception as error:
            fault = self._around.secrets.scrub(f"{type(error).__name__}: {error}")
            turn.status, turn.reason = Status.ERROR, f"The turn failed ({fault}). Try /doctor."
        finally:
            partial = without_thinking(self._rounds.partial)[0]
            turn.answer = self._around.secrets.redact(turn.answer or partial)
            turn.usage, self._rounds.unreported = turn.usage + self._rounds.unreported, Usage()
            turn.seconds += time.monotonic() - started
            turn.grants = tuple(g.label for g in self.gate.grants.in_force(self.options.approve))
            try:
                for hook in self.hooks:
                    hook.after_turn(turn)
            finally:
                self.running, self._scope, self.gate.vouched = False, Scope(), False

    @contextmanager
    def replaying(self, turn: Turn, approved: bool) -> Iterator[None]:
        """Calls made inside are steps of `turn`, which is shown and not stored."""
        with stop_held():
            with self._taking(turn, replay=True):
                self.gate.vouched = approved
                yield
            self._emit(TurnEnded(turn))

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        """A call from a script, a hook or a replay. It passes the gate like any other."""
        if not self.running:
            raise AgentError("This works only inside a script that the agent runs.")
        tools = self._allowed() if self._for_model else {name: self.toolbox.get(name)}
        step = Step(name, dict(arguments))
        with stop_held():
            return self.steps.take(self.turn, step, tools.get(name), None, self._for_model)

    def delegate(self, task: str) -> str:
        """Run a sub-agent within the current step, and return its report."""
        outer = self._scope
        self._scope = replace(outer, barred=outer.barred | {Kind.DELEGATE}, guidance="delegate")
        try:
            aside = Conversation(lambda: self.sources, self._around.compactor, aside=True)
            aside.begin(self._prefix(), Opening(replace(self.turn, prompt=task), task))
            with stop_held():
                return self._converse(aside)
        finally:
            self._scope, self._rounds.partial = outer, ""  # its half-said words are no answer

    def consult(self, system: str, text: str, model: str = "") -> str:
        """One question outside the conversation, at the turn's cost."""
        chosen = self._around.models.get(model) if model else self.model
        with stop_allowed():
            reply = self._rounds.consult(chosen, Request(system, (UserMessage(text),)))
        self.turn.usage += reply.usage
        return reply.message.text

    def preview(self, turn: Turn) -> tuple[Request, Mapping[str, str]]:
        """The request that a turn would begin with, and its context blocks. Sends nothing."""
        fork = self.conversation.forked()
        earlier = self._around.earlier(turn) if self.options.agent_mode else ()
        self._choose_tools(earlier)
        fork.begin(self._prefix(), Opening(turn, turn.prompt, (), earlier))
        return self._rounds.final_form(fork.request(self._prefix()), self.model), fork.parts

    def switch_mode(self, mode: Mode) -> None:
        """For this turn alone if its mode was, else from now on."""
        if "mode" in self.flags or "mode" in self._scope.overrides:
            self.flags["mode"] = mode
            self._scope.overrides.pop("mode", None)
        else:
            self._around.set_mode(mode)

    @property
    def options(self) -> Options:
        options, changes = self._around.options(), {**self.flags, **self._scope.overrides}
        return replace(options, **changes) if changes else options

    @property
    def model(self) -> Model:
        return self._around.models.get(self.options.model)

    @property
    def delegating(self) -> bool:
        return self._scope.guidance == "delegate"

    def _allowed(self) -> dict[str, Tool]:
        tools = self.toolbox.allowed(self.model.capabilities, self._scope.barred)
        return {name: tool for name, tool in tools.items() if self._scope.admits(tool)}

    def _why_barred(self, name: str) -> str:
        """Empty if there is no such tool anywhere."""
        if not (tool := self.toolbox.get(name)):
            return ""
        if tool.kind not in self._scope.barred and self._scope.admits(tool):
            why = "a tier B model is not given the shell"
        elif self.delegating:
            why = "a sub-agent cannot delegate"
        else:
            why = "agent_mode is off, which leaves it out of this kind of request"
        return f"There is no tool named {name} here: {why}."

    def usable_tools(self) -> list[Tool]:
        """Those that can work in this turn."""
        shares_values = self.options.share == "values"
        tools = (tool for tool in self._allowed().values() if tool.name not in self._unusable)
        return [tool for tool in tools if tool.keeps_schema or shares_values]

    def _prefix(self) -> Prefix:
        model, share = self.model, self.options.share
        record, native = model.capabilities, model.capabilities.loop == "native"
        loaded = self._loaded | loaded_in([self.turn] if self.running else ())
        offer = self.toolbox.offer(self.usable_tools(), record, loaded)
        blind = not record.vision and record.loop != "chat"
        added = ("schema" if share == "schema" else "blind" if blind else "", self._scope.guidance)
        parts = [styles.system_prompt(record.loop, offer.specs), offer.others if native else ""]
        system = "\n\n".join(filter(None, [*parts, *map(prompt, filter(None, added))]))
        return Prefix(model.name, record.context_window, share, system, offer.specs * native)
