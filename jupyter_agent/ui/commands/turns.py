"""Commands that act on the last turn: /undo and /continue."""

from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import SIDEBAR, Status
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import literal
from jupyter_agent.ui.rewind import of_variables

if TYPE_CHECKING:
    from jupyter_agent.session import Session


@command("/undo", "", "Take back the last turn: variables, cells, files and conversation.")
def undo(session: "Session", argument: str) -> str:
    turn = session.history.get(argument) if argument else session.recall.last(session.origin)
    if turn is None and argument:
        raise AgentError("That turn is not in this conversation. /undo alone takes the last one.")
    if not argument and session.undoing.has_done_its_work(turn):
        return "This cell has already undone its turn. To undo another, use a new cell."
    if turn is None:
        return "There is no turn to undo."
    if session.origin == SIDEBAR and session.undoing.is_kept(turn):
        return "Nothing was changed."
    undone = session.undoing.undo(turn)
    # Only a button gives an id, and what it sends is shown with the prompt already.
    lines = ["Undone." if argument else f"Undid “{one_line(turn.prompt, 80)}”."]
    restored = sorted(undone.restored, key=lambda name: not name.isidentifier())
    lines += [f"Changes taken back: {', '.join(restored)}."] if restored else []
    lines += [f"Left alone: {what}." for what in undone.left]
    return "  \n".join(map(literal, lines))


@command("/continue", "[REMARK]", "Take a stopped or capped turn further.")
def carry_on(session: "Session", argument: str) -> str:
    turn = session.recall.last(session.origin)
    if turn is None or turn.status is Status.DONE:
        return "There is no unfinished turn to continue."
    if turn.origin != SIDEBAR and (touched := session.journal.touched(turn.id, only=of_variables)):
        names = one_line(", ".join(touched))
        turn.irreproducible = (
            f"{names} changed before /continue, but a replay runs all steps at once."
        )
    session.conclude(
        session.ask_model(turn, resume=f"Continue where you left off. {argument}".strip())
    )
    return ""


COMMANDS = (undo, carry_on)
