"""The one stream of events that the turn view, the sidebar and the record all consume."""

from collections.abc import Callable
from pathlib import Path

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.turn import Result, Step, Turn


@frozen
class TurnBegan:
    turn: Turn
    replay: bool = False


@frozen
class RoundBegan:
    """The request is on its way. Sent after the bytes have left, so drawing delays nothing."""


@frozen
class TextDelta:
    text: str


@frozen
class ThinkingDelta:
    text: str


@frozen
class CallDelta:
    """A fragment of a call's JSON arguments; `index` tells the calls of one reply apart."""

    index: int
    name: str
    fragment: str


@frozen
class Retrying:
    """The request will be sent again, and whatever it had streamed is void."""

    reason: str
    seconds: float
    attempt: int


@frozen
class Said:
    """The whole text of one reply, which replaces its deltas."""

    text: str
    final: bool = False


@frozen
class Withdrawn:
    """The answer that was just said has gone back to the model, and another will replace it."""

    reason: str


@frozen
class StepBegan:
    step: Step
    headline: str
    body: str = ""  # the code or arguments, a click away
    language: str = "text"


@frozen
class Progress:
    """A passing status line, such as a download or a countdown."""

    text: str
    fraction: float | None = None


@frozen
class StepEnded:
    step: Step
    result: Result


@frozen
class FileChanged:
    path: Path


@frozen
class Notice:
    """Plain text for the user alone; `detail` is shown preformatted beneath it."""

    text: str
    warning: bool = False
    detail: str = ""


@frozen
class TurnEnded:
    turn: Turn


ModelEvent = RoundBegan | TextDelta | ThinkingDelta | CallDelta | Retrying | Progress
TurnEvent = TurnBegan | Said | Withdrawn | StepBegan | StepEnded | TurnEnded
Event = ModelEvent | TurnEvent | FileChanged | Notice
Emit = Callable[[Event], None]
