"""What a tool may reach."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from jupyter_agent.core.events import Emit
from jupyter_agent.core.loop import Agent
from jupyter_agent.core.notebook import Notebook
from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Person
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.turn import Result, Turn
from jupyter_agent.core.undo import Change, Journal
from jupyter_agent.kernel.live import LiveKernel

State = TypeVar("State")


@dataclass
class ToolContext:
    agent: Agent
    kernel: LiveKernel
    notebook: Notebook
    person: Person
    emit: Emit
    journal: Journal
    secrets: Secrets
    sign: Callable[[str], str]  # this user's HMAC of a text
    workspace: Path  # resolved; only the user's /cd changes it
    config_folder: Path  # this user's settings, keys, skills and notes
    data_folder: Path  # this user's signing secret and caches
    _states: dict[object, object] = field(default_factory=dict)

    @property
    def options(self) -> Options:
        return self.agent.options

    @property
    def turn(self) -> Turn:
        return self.agent.turn

    def record(self, change: Change) -> None:
        """Let `/undo` take this change back with its turn."""
        self.journal.add(self.turn.id, change)

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        """Make another call through the gate, as a child of the step that is running."""
        return self.agent.call(name, arguments)

    def consult(self, system: str, text: str, model: str = "") -> str:
        """Ask a model one question outside the conversation, at the turn's cost."""
        return self.agent.consult(system, text, model)

    def state(self, kind: Callable[["ToolContext"], State]) -> State:
        """This kernel's one `kind(context)`, made on first use."""
        if kind not in self._states:
            self._states[kind] = kind(self)
        return cast(State, self._states[kind])

    def clear(self) -> None:
        """On `/clear`: each state that has an `on_clear` method starts afresh."""
        for state in self._states.values():
            if on_clear := getattr(state, "on_clear", None):
                on_clear()
