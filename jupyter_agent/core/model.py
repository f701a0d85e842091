"""What the loop needs from a model, and the ways in which asking one can fail."""

from collections.abc import Callable
from dataclasses import field
from typing import Protocol

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import ModelEvent
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import Reply, Request
from jupyter_agent.core.options import Loop, Tier


class ModelError(AgentError):
    """A request failed for good."""


class ContextOverflow(ModelError):
    """The request is longer than the model's window."""


class ToolsUnsupported(ModelError):
    """The provider refused the request because this model takes no tools."""


class VisionUnsupported(ModelError):
    """The provider refused the request because this model takes no images."""


@frozen
class Capabilities:
    """A model's capability record. The defaults stand for a model with no metadata."""

    tools: bool = True
    reasoning: bool = False
    vision: bool = False
    context_window: int = 128_000
    tier: Tier = "A"
    loop: Loop = "native"
    input_price: float | None = None  # US dollars a million tokens
    output_price: float | None = None
    loads_tools: bool = True  # False: it is sent every tool at once, since its list is fixed
    # It runs on the user's own hardware, or is of the lowest tier.
    small: bool = field(default=False, compare=False)
    # Code mode is tried if it writes code and calls no tool.
    loop_unproven: bool = field(default=False, compare=False)


class Model(Protocol):
    @property
    def name(self) -> str:
        """`provider:name`."""

    @property
    def capabilities(self) -> Capabilities:
        """The record as known now, with the user's overrides applied."""

    def reply(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        """Stream one reply. An exception from `emit`, or an interrupt, abandons it at once."""
