"""Waiting for something outside the kernel to finish."""

import math
import time

from jupyter_agent.context import ToolContext
from jupyter_agent.core.events import Progress
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Outcome, Result, Turn

SHORTEST, LONGEST, A_TURN = 15, 600, 1800  # seconds


class Waits(Hook):
    def __init__(self, _ctx: ToolContext) -> None:
        self.left = A_TURN

    def before_turn(self, turn: Turn) -> None:
        self.left = A_TURN


@tool(mutates=False, headline="Waiting", kind=Kind.WAIT, keeps_schema=True)
def wait(ctx: ToolContext, seconds: int) -> Result:
    """Pause for 15-600 s."""
    waits = ctx.state(Waits)
    if not (seconds := min(max(seconds, SHORTEST), LONGEST, waits.left)):
        text = f"This turn has waited its {A_TURN // 60} minutes. Tell the user what is pending."
        return Result(text, outcome=Outcome.ERROR, schema_text=text)
    waits.left -= seconds
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        ctx.emit(Progress(f"Waiting: {math.ceil(left)} s left", 1 - left / seconds))
        time.sleep(min(left, 1))
    return Result(text := f"Waited {seconds} s.", schema_text=text)
