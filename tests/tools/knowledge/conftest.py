from types import SimpleNamespace

import pytest

from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.model import Capabilities
from jupyter_agent.tools import knowledge
from jupyter_agent.ui.commands.knowledge import COMMANDS
from tests.support.desk import Desk


class Page:
    """A notebook, with or without the extension."""

    live = False

    def remind(self, reminders, on_action):
        self.reminders, self.on_action = list(reminders), on_action


class Study(Desk):
    def __init__(self, workspace, home):
        super().__init__(knowledge.TOOLS, workspace, home)
        self.root, self.config = self.context.workspace, self.context.config_folder
        self.page = self.context.notebook = Page()
        self.model = SimpleNamespace(capabilities=Capabilities())
        vars(self.agent._around)["models"] = SimpleNamespace(get=lambda name: self.model)
        self.agent.hooks += map(self.context.state, knowledge.HOOKS)

    def plant(self, name, content):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def told(self, block, fresh=True, budget=12_000, preview=False):
        source = next(kind for kind in knowledge.SOURCES if kind.name == block)
        occasion = Occasion(self.turn, fresh, budget, self.options.share, preview)
        return self.context.state(source).describe(occasion)

    def type(self, line):
        name, _, argument = line.partition(" ")
        session = SimpleNamespace(context=self.context, emit=self.events.append, link=self.page)
        return next(one for one in COMMANDS if one.name == name).run(session, argument)

    def take_turn(self):
        with self.agent.replaying(self.turn, approved=False):
            pass

    @property
    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]


@pytest.fixture
def open_study(workspace, home):
    return lambda: Study(workspace, home)


@pytest.fixture
def study(open_study):
    return open_study()
