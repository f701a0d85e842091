"""What running a prompt's cell does: replay its turn, or ask a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jupyter_agent.core.messages import Image
from jupyter_agent.core.turn import Turn

if TYPE_CHECKING:
    from jupyter_agent.session import Session


def run_prompt(session: "Session", turn: Turn, fresh: bool, images: Sequence[Image] = ()) -> Turn:
    session.recall.intend(turn, replaces=session.recall.placement.in_cell(turn.origin))
    return session.ask_model(turn, images)
