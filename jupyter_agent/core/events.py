"""The one stream of events that the turn view, the sidebar and the record all consume."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from jupyter_agent.core.turn import Result, Step, Turn


@dataclass(frozen=True)
class TurnBegan:
    turn: Turn
    replay: bool = False


@dataclass(frozen=True)
class RoundBegan:
    """The request is on its way. Sent after the bytes have left, so drawing delays nothing."""


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ThinkingDelta:
    text: str


@dataclass(frozen=True)
class CallDelta:
    """A fragment of a call's JSON arguments; `index` tells the calls of one reply apart."""

    index: int
    name: str
    fragment: str


@dataclass(frozen=True)
class Retrying:
    """The request will be sent again, and whatever it had streamed is void."""

    reason: str
    seconds: float
    attempt: int


@dataclass(frozen=True)
class Said:
    """The whole text of one reply, which replaces its deltas."""

    text: str
    final: bool = False


@dataclass(frozen=True)
class StepBegan:
    step: Step
    headline: str
    body: str = ""  # the code or arguments, a click away
    language: str = "text"


@dataclass(frozen=True)
class Progress:
    """A passing status line, such as a download or a countdown."""

    text: str
    fraction: float | None = None


@dataclass(frozen=True)
class StepEnded:
    step: Step
    result: Result


@dataclass(frozen=True)
class FileChanged:
    path: Path


@dataclass(frozen=True)
class Notice:
    """Plain text for the user alone; `detail` is shown preformatted beneath it."""

    text: str
    warning: bool = False
    detail: str = ""


@dataclass(frozen=True)
class TurnEnded:
    turn: Turn


ModelEvent = RoundBegan | TextDelta | ThinkingDelta | CallDelta | Retrying | Progress
Event = ModelEvent | TurnBegan | Said | StepBegan | StepEnded | FileChanged | Notice | TurnEnded
Emit = Callable[[Event], None]
