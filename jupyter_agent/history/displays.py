"""What recent turns in cells printed and drew. Running a cell wipes that from the page."""

from collections.abc import Mapping
from typing import Any

from jupyter_agent.core.events import Event, StepEnded, TurnBegan, TurnEnded
from jupyter_agent.core.turn import SIDEBAR, Outcome

MOST_CHARACTERS = 16_000_000  # over all turns


class Displays:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[list[Mapping[str, Any]], int]] = {}  # by turn, with their size
        self._running: list[Mapping[str, Any]] = []

    def of(self, turn_id: str) -> list[Mapping[str, Any]]:
        return self._kept.get(turn_id, ([], 0))[0]

    def on_event(self, event: Event) -> None:
        match event:
            case TurnBegan():
                self._running = []
            case StepEnded(step, result) if step.parent is None and result.outcome is Outcome.OK:
                self._running += map(_as_display, result.outputs)
            case TurnEnded(turn):
                shown, self._running = self._running, []
                if turn.steps and turn.origin != SIDEBAR:
                    self._keep(turn.id, shown)

    def _keep(self, turn_id: str, shown: list[Mapping[str, Any]]) -> None:
        self._kept.pop(turn_id, None)
        if shown:
            size = sum(len(str(part)) for each in shown for part in each["data"].values())
            self._kept[turn_id] = shown, size
            while sum(size for _, size in self._kept.values()) > MOST_CHARACTERS:
                del self._kept[next(iter(self._kept))]


def _as_display(output: Mapping[str, Any]) -> Mapping[str, Any]:
    return output if "data" in output else {"data": {"text/plain": output.get("text", "")}}
