"""One kernel's models, used as the loop uses them."""

import importlib
from dataclasses import replace

from jupyter_agent.core.messages import Request, ToolSpec, UserMessage
from jupyter_agent.core.options import Options
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.providers import split_name
from jupyter_agent.models.registry import Models
from jupyter_agent.models.wire import Target

KEY = "test-key-0123456789"
SCHEMA = {"type": "object", "properties": {"source": {"type": "string"}}, "required": ["source"]}
TOOLS = (ToolSpec("run_script", "Run Python.", SCHEMA),)


class User:
    def __init__(self, folder, **settings):
        self.options, self.secrets, self.events = Options(**settings), Secrets(), []
        self.models = Models(lambda: self.options, self.secrets, folder / "config", folder / "data")

    def set(self, **settings):
        self.options = replace(self.options, **settings)

    def ask(self, name, *messages, tools=TOOLS, emit=None, system="Be brief.", **more):
        request = Request(system, messages or (UserMessage("Hi."),), tools, **more)
        return self.models.get(name).reply(request, emit or self.events.append)

    def record(self, name):
        return self.models.get(name).capabilities

    def saw(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def decode(name, chunks, emit=lambda event: None):
    provider, model = split_name(name)
    wire = importlib.import_module(f"jupyter_agent.models.{provider.protocol}").WIRE
    return wire(Target(provider, model, Facts())).read(chunks, emit)
