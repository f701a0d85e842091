"""Tools behind the real gate, in this process, with a person who answers cards as told."""

import hashlib
from dataclasses import replace
from types import SimpleNamespace

from jupyter_agent.context import ToolContext
from jupyter_agent.core.gate import Gate
from jupyter_agent.core.loop import Agent, Surroundings
from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Answer
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.turn import Step, Turn
from jupyter_agent.core.undo import Journal
from jupyter_agent.kernel.describe.labels import Labels


class Desk:
    present = True

    def __init__(self, tools, workspace, home):
        self.options, self.namespace, self.events, self.cards = Options(), {}, [], []
        self.answers = []  # keys of choices; when they run out, each card's first button
        self.turn, secrets = Turn(""), Secrets()
        around = dict.fromkeys(Surroundings.__dataclass_fields__)
        around |= {"gate": Gate(self), "secrets": secrets, "emit": self.events.append}
        self.agent = Agent(Surroundings(**around | {"options": lambda: self.options}))
        shell = SimpleNamespace(display_pub=SimpleNamespace(publish=lambda data: None))
        self.context = self.agent.steps.context = ToolContext(
            agent=self.agent,
            kernel=SimpleNamespace(namespace=self.namespace, shell=shell, labels=Labels()),
            notebook=None,
            person=self,
            emit=self.events.append,
            journal=Journal(),
            secrets=secrets,
            sign=lambda text: hashlib.sha256(text.encode()).hexdigest(),
            workspace=workspace.resolve(),
            config_folder=home / "config",
            data_folder=home / "data",
        )
        for tool in tools:
            self.agent.toolbox.add(tool)

    def set(self, **settings):
        self.options = replace(self.options, **settings)

    def ask(self, card):
        self.cards.append(card)
        return Answer(self.answers.pop(0) if self.answers else card.choices[0].key)

    def call(self, tool, /, **arguments):
        agent, step = self.agent, Step(tool, arguments)
        with agent.replaying(self.turn, approved=False):  # a turn that needs no model
            return agent.steps.take(self.turn, step, agent.toolbox.get(tool), None, for_model=True)

    def undo(self):
        return self.context.journal.undo(self.turn.id)
