"""One kernel's agent, built from its parts, and the way in for every prompt and command."""

import atexit
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from jupyter_agent import tools
from jupyter_agent.context import ToolContext
from jupyter_agent.core.claims import Claim
from jupyter_agent.core.compaction import Compactor
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Event
from jupyter_agent.core.gate import Gate
from jupyter_agent.core.guards import GUARDS
from jupyter_agent.core.loop import Agent, Surroundings
from jupyter_agent.core.messages import Image, Usage
from jupyter_agent.core.options import Mode, Options
from jupyter_agent.core.person import Card
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.text import counted
from jupyter_agent.core.turn import SIDEBAR, STOPPED_BY_USER, Outcome, Status, Turn
from jupyter_agent.core.undo import Journal
from jupyter_agent.history.check_tool import check_tool
from jupyter_agent.history.prompt_cell import PromptCell
from jupyter_agent.history.timeline import Timeline
from jupyter_agent.kernel.live import LiveKernel
from jupyter_agent.link.link import Link
from jupyter_agent.memory.store import History
from jupyter_agent.memory.trust import user_data_folder
from jupyter_agent.models.registry import Models
from jupyter_agent.settings import JupyterAgent, config_folder
from jupyter_agent.tools.evidence import Evidence
from jupyter_agent.ui.cards import Cards
from jupyter_agent.ui.front_end import FrontEnd
from jupyter_agent.ui.lost_mode import LostMode
from jupyter_agent.ui.setup import Setup, check_gateway, choose_model
from jupyter_agent.ui.submission import Submission, read_flags
from jupyter_agent.ui.view import TurnView


class Session:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.origin: str | None = None  # of what is being submitted
        self._vetted = ""  # its --model, once that has passed the gateway check
        self.spent = Usage()
        self._flags: dict[str, dict[str, Any]] = {}  # of the turns that /continue may take up
        self.folder = Path(shell.meta.get("jupyter_agent_folder", ".")).resolve()
        self.secrets, self.journal, self.history = Secrets(), Journal(), History()
        self.settings = JupyterAgent(config_folder(), parent=shell)
        shell.configurables.append(self.settings)
        self.models = Models(self.options, self.secrets, config_folder(), user_data_folder())
        atexit.register(self.models.close)
        self.front_end = FrontEnd(shell, self.secrets.redact)
        self.link = Link(
            shell,
            self.history,
            self.settings.options,
            saved_cells=lambda: self.timeline.page.saved_cells,
            waiting_card=lambda: {"card": self.cards.waiting, "proposal": self.cards.proposal},
        )
        self.cards: Cards = Cards(
            self.front_end, self.options, self.secrets.redact, self._paused, self.link.push
        )
        self.setup = Setup(
            self.models,
            self.settings,
            self.options,
            self.secrets,
            self.cards,
            self.front_end,
            self.emit,
        )
        self.view = TurnView(self.front_end, lambda: self.folder, self._record, self._claims)
        self.agent = Agent(
            Surroundings(
                models=self.models,
                gate=Gate(self.cards),
                secrets=self.secrets,
                compactor=Compactor(lambda: self.context.workspace),
                emit=self.emit,
                options=self.options,
                set_mode=self._set_mode,
                earlier=lambda turn: self.timeline.archive.visible(turn),
                commit=lambda turn: self.timeline.commit(turn),
            )
        )
        self.context: ToolContext = ToolContext(
            agent=self.agent,
            kernel=LiveKernel(shell, self.secrets, lambda: self.options().undo_memory),
            notebook=self.link,
            person=self.cards,
            emit=self.emit,
            journal=self.journal,
            secrets=self.secrets,
            sign=lambda text: self.timeline.archive.signer.sign(text),
            workspace=self.folder,
            config_folder=config_folder(),
            data_folder=user_data_folder(),
        )
        self.timeline: Timeline = Timeline(
            self.context, self.history, self.settings.options, self.front_end.show, self.link.push
        )
        self._equip()

    @classmethod
    def of(cls, shell: Any) -> "Session":
        if "jupyter_agent" not in shell.meta:
            shell.meta["jupyter_agent"] = cls(shell)
        session: Session = shell.meta["jupyter_agent"]
        return session

    @classmethod
    def current(cls) -> "Session":
        from IPython.core.getipython import get_ipython

        if (shell := get_ipython()) is None:
            raise AgentError("The agent needs IPython or a Jupyter kernel. Call it from a cell.")
        return cls.of(shell)

    def _equip(self) -> None:
        agent, state, timeline = self.agent, self.context.state, self.timeline
        agent.steps.context = self.context
        agent.hooks += [self.models.agents, timeline.archive, *(guard(agent) for guard in GUARDS)]
        for name in tools.FAMILIES:
            family = import_module(f"{tools.__name__}.{name}")
            for tool in getattr(family, "TOOLS", ()):
                agent.toolbox.add(tool, name)
            agent.hooks += map(state, getattr(family, "HOOKS", ()))
            agent.sources += map(state, getattr(family, "SOURCES", ()))
        agent.toolbox.add(check_tool(timeline.status, self.history, self.folder), "check")
        agent.sources.append(timeline.status)
        agent.hooks.append(timeline.steps)
        folder, earlier = self.context.data_folder, timeline.archive.visible
        agent.hooks.append(LostMode(self.shell, self.settings, folder, earlier, self.emit))
        agent.hooks.append(state(Evidence))  # last, when no other hook has more for the model

    def options(self) -> Options:
        """The settings, which the notebook may tighten."""
        options = self.settings.options()
        return replace(options, share="schema") if self.history.share == "schema" else options

    def emit(self, event: Event) -> None:
        self.view(event)
        self.timeline.on_event(event)
        self.link.on_event(event)

    def submit(
        self,
        text: str,
        origin: str | None,
        images: Sequence[Image] = (),
        flags: Mapping[str, Any] = {},
        as_command: Callable[[str], bool] | None = None,
    ) -> Turn | None:
        """Flags, then a command or a prompt. Raises AgentError unless it ends well.

        `flags` are settings for this turn alone, over those in the text. `as_command` runs the text
        if it is a command, and says whether it was.
        """
        submission = read_flags(text)
        try:
            with self.serving(origin, {**submission.flags, **flags}):
                if as_command and as_command(submission.text):
                    return None
                turn = self._run_prompt(submission, images)
        except KeyboardInterrupt:  # at a card that comes before the turn, or just after its end
            if self.cards.superseded:
                return None
            raise AgentError(STOPPED_BY_USER) from None
        self.conclude(turn)
        return turn

    def ask(self, prompt: str) -> Turn:
        if not isinstance(prompt, str) or not prompt.strip():
            raise AgentError('ask() takes the prompt as text: ask("how many rows has df?").')
        with self.serving(self.front_end.cell_id):
            turn = self._run_prompt(Submission(prompt), ())
        # A replay of an unfinished turn goes through, but its answer is still not whole.
        if turn.status is Status.DONE and (recorded := self.history.get(turn.id)):
            turn.status = recorded.status
        return turn

    def require_model(self) -> None:
        if self.agent.options.replay == "only":
            raise AgentError("replay=only never calls a model. Use `/set replay auto` to ask.")
        if not self.agent.options.model:
            choose_model(self.setup)
        if (name := self.agent.flags.get("model", "")) not in ("", self._vetted):
            check_gateway(self.setup, name)
            self._vetted = name
        self.models.get(self.agent.options.model)

    def ask_model(self, turn: Turn, images: Sequence[Image] = (), resume: str = "") -> Turn:
        if resume:  # a record's mode can only tighten; its model is never taken from a notebook
            mode = [turn.mode, *(step.new_mode for step in turn.steps if step.new_mode)][-1]
            stored = {"mode": mode} if mode in ("discuss", "plan") else {}
            self.agent.flags = self._flags.pop(turn.id, stored) | self.agent.flags
        self.require_model()
        before = turn.usage
        self.agent.run(turn, images, resume)
        self.spent += turn.usage - before
        if turn.status is not Status.DONE:
            self._flags[turn.id] = self.agent.flags
        return turn

    def conclude(self, turn: Turn) -> None:
        """A turn that is not done fails its cell, so that Run All halts."""
        if turn.status is Status.DONE or self.cards.superseded:
            return
        if turn.steps and not turn.rounds:  # a replay, which /continue cannot take further
            raise AgentError(turn.reason)
        worked = sum(step.outcome is Outcome.OK for step in turn.steps)
        so_far = (
            f" Done so far: {worked} of {counted(len(turn.steps), 'step')}." if turn.steps else ""
        )
        how = "send /continue" if self.origin == SIDEBAR else "run `%agent /continue` in a new cell"
        further = "" if turn.status is Status.ERROR and not worked else f" To go on, {how}."
        raise AgentError(f"{turn.reason}{so_far}{further}")

    def clear(self) -> None:
        """A new conversation: Allow always and the tools' budgets start afresh."""
        self.agent.gate.end_conversation()
        self.context.clear()

    @contextmanager
    def serving(self, origin: str | None, flags: Mapping[str, Any] = {}) -> Iterator[None]:
        """Around each prompt or command: the settings and the notebook are brought up to date."""
        if self.agent.running:
            raise AgentError("A turn is already running, and a kernel takes one at a time.")
        self.origin, self.agent.flags = origin, dict(flags)
        self.cards.superseded, self._vetted = False, ""
        try:
            self.settings.reload()
            self.link.connect()
            self.timeline.page.load()
            yield
        finally:
            self.agent.flags = {}
            self.link.push()

    def _run_prompt(self, submission: Submission, images: Sequence[Image]) -> Turn:
        if faults := self.settings.faults():
            raise AgentError(faults[0])
        turn = Turn(submission.text, self.origin)
        if self.origin == SIDEBAR:
            return self.ask_model(turn, images)
        fresh = submission.fresh or self.link.asked_again or self.options().replay == "never"
        ask_model = partial(self.ask_model, images=images)
        return PromptCell(self.context, self.timeline, turn, self.require_model, ask_model).run(
            fresh
        )

    def _record(self, turn: Turn) -> Mapping[str, Any]:
        return self.timeline.archive.for_output(turn)

    def _claims(self, answer: str) -> list[Claim]:
        return self.context.state(Evidence).claims(answer)

    def _set_mode(self, mode: Mode) -> None:
        self.settings.set("mode", mode)
        self.link.push()

    @contextmanager
    def _paused(self, card: Card) -> Iterator[None]:
        with (
            self.context.kernel.deadline.paused(),
            self.view.paused(card.body),
            self.models.agents.card_open(),
        ):
            yield
