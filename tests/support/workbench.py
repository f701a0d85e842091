"""The file and shell tools behind the real gate, in this process, with a user who is scripted."""

from jupyter_agent.core.person import Answer
from jupyter_agent.core.turn import Status
from jupyter_agent.tools import files, shell
from tests.support.desk import Desk


class Workbench(Desk):
    """Stricter than a desk: every card must be foreseen, and with no answer nobody is there."""

    def __init__(self, workspace, home):
        super().__init__(files.TOOLS + shell.TOOLS, workspace, home)
        self.root, self.turn.prompt = self.context.workspace, "Tidy up."
        self.set(moderation_model="off")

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
