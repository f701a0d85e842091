"""Commands that act on the last turn: /undo and /continue."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError, ToolError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import SIDEBAR, Status, Turn
from jupyter_agent.history.undo import Outcome
from jupyter_agent.memory.placement import asks, did_nothing, is_cell_id
from jupyter_agent.ui import blocks
from jupyter_agent.ui.commands.checks import offer_rerun
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session

MARKED = "This turn was undone."
MARKED_PARTLY = "This turn was undone, but not all of its changes were put back."
STILL_SHOWN = "The turn “{}” was undone after this cell ran, so the output below is out of date."
DELETE_OR_ASK = "Delete the cell, or run it to ask again."
BASE_STAYS = "The earlier turn that it built on stays, and needs this cell. Run it to ask again."
ONLY_PROMPT = r"(?s:%%agent.*)|%agent.*"
ONLY_CONTINUE = r"(?:%%?agent\s+)?/continue\b.*"
STAYS_HERE = "Run All will not repeat the changes that were kept. /check says what may differ."
ALREADY_UNDONE = "This cell has already undone its turn. To undo another, use a new cell."
WAS_IDLE = "This cell undid nothing before, so it undoes nothing now. To undo, use a new cell."
MOST_CELLS_NAMED = 10


@command("/undo", "", "Take back the last turn: variables, cells, files and conversation.")
def undo(session: "Session", argument: str) -> str:
    undoing, origin = session.timeline.undo, session.origin
    turn = undoing.find(argument) if argument else undoing.last(origin)
    if turn is None and argument:
        raise AgentError("That turn is not in this conversation. /undo alone takes the last one.")
    if not argument and undoing.has_done_its_work(origin, turn):
        return WAS_IDLE if undoing.was_idle(origin) else ALREADY_UNDONE
    if turn is None:
        return "There is no turn to undo."
    if (outcome := undoing.run(turn, origin)) is None:
        return "Nothing was changed."
    if not outcome.turn_stays:
        _mark_cells(session, turn, MARKED_PARTLY if outcome.undone.left else MARKED)
    # An id comes only from the Undo button, whose turn already shows the prompt.
    lines = _lines(outcome, "" if argument else one_line(turn.shown_prompt, 80), turn)
    session.view.say("  \n".join(map(literal, lines)))
    if outcome.needs_rerun and session.link.live:
        offer_rerun(session, session.timeline.status.check()[0])
    return ""


def _lines(outcome: Outcome, prompt: str, turn: Turn) -> list[str]:
    left = [f"Not put back: {what}." for what in outcome.undone.left]
    left += [f"Not checked: {what}." for what in outcome.undone.unchecked]
    which = f"“{prompt}”" if prompt else "this turn"
    if outcome.turn_stays:
        further = ["Run /undo again to undo the turn before it."] * outcome.is_passed_over
        why = (
            f"No change made by {which} could be put back"
            if outcome.undone.left
            else f"Nothing was found to put back for {which}"
        )
        return [f"{why}, so it was not undone.", *left, *further]
    if not outcome.undone.left:
        lines = [f"Undid “{prompt}”." if prompt else "Undone."]
    elif outcome.undone.restored:
        lines = [f"Only partly undid {which}: some of its changes were not put back."]
    else:
        lines = [f"Removed {which} from the conversation, but put back none of its changes."]
    restored = [name for name in outcome.undone.restored if name not in outcome.temporaries]
    restored.sort(key=lambda name: not name.isidentifier())
    lines += [f"Changes taken back: {', '.join(restored)}."] if restored else []
    lines += [*outcome.receipts, *left]
    lines += [STAYS_HERE] if outcome.is_partial and turn.origin != SIDEBAR else []
    places = [
        f"cell {number}" + f" ({one_line(', '.join(names), 60)})" * bool(names)
        for number, names in outcome.outdated[:MOST_CELLS_NAMED]
    ]
    more = len(outcome.outdated) - len(places)
    places += [f"{more} more cells"] * bool(more) + [*outcome.outdated_elsewhere]
    if places:
        lines.append(f"Now out of date, since they used what was taken back: {', '.join(places)}.")
        lines.append(
            "Change those that need a variable or column which is now gone, then run them."
        )
    return lines


def _mark_cells(session: "Session", turn: Turn, text: str) -> None:
    """Their outputs would go on showing what is no longer so."""
    shown_in = {turn.origin, *turn.continued_in} - {session.origin, SIDEBAR}
    for cell in session.link.cells() if shown_in and session.link.live else ():
        with suppress(ToolError):
            if cell.id in shown_in and (advice := _advice(session, turn, cell)):
                session.link.set_outputs(cell.id, [_output(Notice(f"{text} {advice}"))])
            elif cell.id == turn.origin and _shows_more_than(turn, cell):
                remark = STILL_SHOWN.format(one_line(turn.shown_prompt, 60))
                session.link.remark(cell.id, _output(Notice(remark, warning=True)))


def _output(notice: Notice) -> dict[str, object]:
    return {"output_type": "display_data", "data": blocks.notice(notice), "metadata": {}}


def _shows_more_than(turn: Turn, cell: Cell) -> bool:
    """Whether it has code or other prompts too, whose output must stay."""
    source = cell.source.strip()
    return asks(source, turn.prompt) and not re.fullmatch(ONLY_PROMPT, source)


def _advice(session: "Session", turn: Turn, cell: Cell) -> str:
    """What to do with a cell that showed an undone turn. Empty if it shows anything else."""
    source = cell.source.strip()
    if cell.id != turn.origin:
        is_reused = any(cell.id in other.continued_in for other in session.history.turns())
        return "Delete the cell." if re.fullmatch(ONLY_CONTINUE, source) and not is_reused else ""
    others = session.timeline.page.placement.in_cell(cell.id)
    if not re.fullmatch(ONLY_PROMPT, source) or any(asks(source, t.prompt) for t in others):
        return ""
    if any(other.time > turn.time for other in others):
        return ""
    return DELETE_OR_ASK if all(map(did_nothing, others)) else BASE_STAYS


@command("/continue", "[REMARK]", "Finish a turn that was stopped, failed or reached a limit.")
def carry_on(session: "Session", argument: str) -> str:
    timeline = session.timeline
    turn = timeline.undo.last(session.origin)
    cell = session.origin if session.origin and is_cell_id(session.origin) else ""
    if turn is None or turn.status is Status.DONE:
        # Running this cell again has wiped the answer that it showed.
        shown = [each for each in session.history.turns() if cell and cell in each.continued_in]
        if (
            not shown
            and not cell
            and turn
            and turn.continued_in
            and turn.id in timeline.undo.replayed
        ):
            shown = [turn]
        if not shown:
            return "There is no unfinished turn to continue."
        timeline.replayer.replay(shown[-1], run=False)
        return ""
    if turn.origin != SIDEBAR and (changed := timeline.undo.take_back.obstacles(turn)):
        names = one_line(", ".join(changed))
        turn.irreproducible = (
            f"{names} changed before /continue, but a replay runs all steps at once."
        )
    turn.continued_in = list(dict.fromkeys([*turn.continued_in, cell or SIDEBAR]))
    resume = f"Continue where you left off. {argument}".strip()
    session.conclude(session.ask_model(turn, resume=resume))
    return ""


COMMANDS = (undo, carry_on)
