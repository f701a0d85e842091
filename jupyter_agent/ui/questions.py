"""What the sidebar asks of the kernel between prompts."""

from functools import partial
from typing import TYPE_CHECKING

from jupyter_agent import completion
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import Turn
from jupyter_agent.link.channel import Message
from jupyter_agent.ui.submission import COMMAND

if TYPE_CHECKING:
    from jupyter_agent.session import Session

MOST_COMPLETIONS = 50


def answer(session: "Session", message: Message) -> object:
    match message["type"]:
        case "typed":  # for the card that the user saw, and no later one
            waiting = message["card"] == session.cards.waiting
            text = message["text"]
            return waiting and not _is_command(text) and session.cards.answer_typed(text)
        case "cleared" if message["card"] == session.cards.waiting:
            session.view.outputs_cleared()
        case "set":
            for name in message.keys() & {"mode", "agent_mode"}:
                saved = name == "agent_mode"  # as by /agent
                session.settings.set(name, str(message[name]).lower(), save=saved)
            session.link.push()
        case "complete":
            return _completions(session, message["text"])
        case "inline":
            from jupyter_agent.completion.completer import Completer

            return session.context.state(Completer).answer(message, session.settings)
        case "inline-switch":
            completion.switch(session.settings, message["model"])
            session.link.push()
        case "suggest":
            from jupyter_agent.kernel.describe import suggestions

            return suggestions(session.context.kernel.variables())
        case "marks":
            cells = [Cell(*each) for each in message["cells"]]
            session.timeline.marks.work_out(
                cells, partial(session.link.send_marks, message["serial"])
            )
        case "plain":
            return _plain_cells(session, Cell(message["cell"], "code", message["source"]))
        case "answer" if turn := session.history.get(message["turn"]):
            return _answer_cell(session, turn)
    return None


def _is_command(text: str) -> bool:
    """A card that takes any words would otherwise send `/undo` to the model as the answer."""
    from jupyter_agent.ui.commands import all_commands

    typed = COMMAND.fullmatch(text)
    return typed is not None and typed[1].lower() in all_commands()


def _completions(session: "Session", text: str) -> list[dict[str, str]]:
    from jupyter_agent.ui.commands import all_commands
    from jupyter_agent.ui.completing import complete

    commands = all_commands()
    return [
        {"text": word, "help": commands[word].help if word in commands else ""}
        for word in complete(session, text)[:MOST_COMPLETIONS]
    ]


def _plain_cells(session: "Session", cell: Cell) -> dict[str, object]:
    from jupyter_agent.history.plain import convert
    from jupyter_agent.ui.exports import as_json

    conversion = convert([cell], session.history, session.timeline.marks.stale_answers)
    if conversion.warnings or not (plain := conversion.replacements[0]):
        warning = next(iter(conversion.warnings), "Cell 1 holds no prompt.")
        return {"problem": warning.replace("Cell 1", "This cell", 1)}
    return {"cells": [as_json(each, with_id=False) for each in plain]}


def _answer_cell(session: "Session", turn: Turn) -> dict[str, object]:
    from jupyter_agent.history.plain import answer_cell
    from jupyter_agent.memory.inert import quoted
    from jupyter_agent.ui.exports import as_json

    cell = answer_cell(turn, session.timeline.marks.stale_answers.get(turn.id, ""))
    return as_json(
        cell._replace(source=f"{quoted(turn.shown_prompt)}\n\n{cell.source}"), with_id=False
    )
