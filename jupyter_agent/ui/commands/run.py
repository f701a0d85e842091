"""/run, which the Run button beneath a code block in an answer sends."""

from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.gate import DENY, ONLY_ONCE
from jupyter_agent.core.person import Card
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.ui.answer_code import code_blocks
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import visible

if TYPE_CHECKING:
    from jupyter_agent.session import Session

PROMPT = "Run the code from the answer."
STORED = "This code was stored in the notebook. It was not written since this kernel started."
HIDDEN = "This code has invisible characters, which are spelled out here."


@command("/run", "", "In the sidebar: run the last code block that an answer only showed.")
def run(session: "Session", argument: str) -> str:
    if session.origin != SIDEBAR:
        raise AgentError("/run works in the sidebar. In a notebook, copy the code into a cell.")
    answer, code = _find(session, argument)
    # A standing approval covers neither somebody else's code nor code that could not be read.
    notes = [STORED] * (answer not in session.agent.answers) + [HIDDEN] * (visible(code) != code)
    if notes:
        card = Card("Run this code?", (ONLY_ONCE, DENY), code, "ipython3", tuple(notes))
        if not (reply := session.cards.ask(card)) or reply.choice != ONLY_ONCE.key:
            return "The code was not run."
    session.conclude(session.agent.perform(Turn(PROMPT, SIDEBAR), "run_script", {"source": code}))
    return ""


def _find(session: "Session", block_id: str) -> tuple[str, str]:
    """An answer and its block. Only a button gives an id."""
    for turn in sorted(session.history.turns(), key=lambda turn: -turn.time):
        blocks = code_blocks(turn.answer) if "```" in turn.answer or "~~~" in turn.answer else {}
        if code := blocks.get(block_id or next(reversed(blocks), "")):
            return turn.answer, code
    raise AgentError("No answer in this conversation has that code. Copy it into a cell to run it.")


COMMANDS = (run,)
