"""The file and shell tools behind the real gate, in this process, with a user who is scripted."""

import hashlib

from jupyter_agent.core.gate import Gate
from jupyter_agent.core.loop import Agent, Surroundings
from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Answer
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.turn import Status, Turn
from jupyter_agent.core.undo import Journal
from jupyter_agent.tools import files, shell
from jupyter_agent.tools.context import ToolContext


class Workbench:
    """`answers` holds the keys of the choices to make. With none left, nobody is there."""

    present = True

    def __init__(self, workspace, home):
        self.root, self.events, self.cards, self.answers = workspace.resolve(), [], [], []
        self.settings, self.turn = {"moderation_model": "off"}, Turn("Tidy up.")
        secrets = Secrets()
        around = Surroundings(
            models=None, gate=Gate(self), secrets=secrets, compactor=None, emit=self.events.append,
            options=lambda: Options(**self.settings), set_mode=None, earlier=None, commit=None,
        )  # fmt: skip
        self.agent = Agent(around)
        self.ctx = self.agent.steps.context = ToolContext(
            agent=self.agent, kernel=None, notebook=None, person=self, emit=self.events.append,
            journal=Journal(), secrets=secrets, workspace=self.root,
            sign=lambda text: hashlib.sha256(text.encode()).hexdigest(),
            config_folder=home / "config", data_folder=home / "state",
        )  # fmt: skip
        for tool in files.TOOLS + shell.TOOLS:
            self.agent.toolbox.add(tool)

    def ask(self, card):
        self.cards.append(card)
        if not self.answers:
            return None
        answer = self.answers.pop(0)
        assert answer in [choice.key for choice in card.choices]
        return Answer(answer)

    def during_turn(self, action):
        results = []
        with self.agent.replaying(self.turn, approved=False):
            results.append(action())
        assert results or self.turn.status is not Status.ERROR, self.turn.reason
        return results[0] if results else None

    def call(self, tool, /, *answers, **arguments):
        """Make one call, whose cards must be exactly those that `answers` answer."""
        self.answers, asked = list(answers), len(self.cards)
        result = self.during_turn(lambda: self.agent.call(tool, arguments))
        assert len(self.cards) - asked == len(answers), (self.cards[asked:], result)
        return result

    def plant(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def undo(self):
        return self.ctx.journal.undo(self.turn.id)
