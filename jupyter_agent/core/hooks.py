"""The seams at which guards and features join a turn, so that none of them edits the loop."""

from dataclasses import field
from typing import Protocol

from jupyter_agent.core.events import ModelEvent
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import AssistantMessage, Image, Reply
from jupyter_agent.core.options import Share
from jupyter_agent.core.turn import Result, Step, Turn


class Hook:
    """Override what you need. Any method may raise `Ending`."""

    def before_turn(self, turn: Turn) -> None:
        pass

    def before_round(self, turn: Turn) -> None:
        pass

    def while_streaming(self, event: ModelEvent) -> None:
        pass

    def amend(self, turn: Turn, message: AssistantMessage) -> AssistantMessage:
        """A reply, before it is shown, judged or kept."""
        return message

    def after_reply(self, turn: Turn, reply: Reply) -> None:
        pass

    def before_step(self, turn: Turn, step: Step) -> Result | None:
        """Return a result to stand in for the call, which then does not run."""
        return None

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        pass

    def before_end(self, turn: Turn) -> str | None:
        """The model has answered. Return a message for it to carry on with."""
        return None

    def after_turn(self, turn: Turn) -> None:
        """However the turn ended, and before it is stored."""


@frozen
class Occasion:
    """What a context source needs to know about the message that it adds to."""

    turn: Turn
    fresh: bool  # the model has seen nothing yet, so say everything and not only what changed
    budget: int  # characters
    share: Share
    preview: bool = False  # for /context: nothing is sent, so remember nothing as seen
    images: list[Image] = field(default_factory=list)  # a source adds those that it attaches


class ContextSource(Protocol):
    """One part of what the model is told beside the prompt: variables, cells, notes."""

    @property
    def name(self) -> str: ...

    def describe(self, occasion: Occasion) -> str:
        """Empty if there is nothing new to say."""
