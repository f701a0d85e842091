"""What the sidebar asks of the kernel between prompts."""

from typing import TYPE_CHECKING

from jupyter_agent.core.notebook import Cell
from jupyter_agent.link.channel import Message

if TYPE_CHECKING:
    from jupyter_agent.session import Session

MOST_COMPLETIONS = 50


def answer(session: "Session", message: Message) -> object:
    match message["type"]:
        case "typed":  # for the card that the user saw, and no later one
            waiting = message["card"] == session.cards.waiting
            return waiting and session.cards.answer_typed(message["text"])
        case "set":
            for name in message.keys() & {"mode", "agent_mode"}:
                saved = name == "agent_mode"  # as by /agent
                session.settings.set(name, str(message[name]).lower(), save=saved)
            session.link.push()
        case "complete":
            return _completions(session, message["text"])
        case "suggest":
            from jupyter_agent.kernel.describe import suggestions

            return suggestions(session.context.kernel.variables())
        case "plain":
            return _plain_cells(session, Cell(message["cell"], "code", message["source"]))
        case "answer" if turn := session.history.get(message["turn"]):
            from jupyter_agent.memory.plain import inert, quoted
            from jupyter_agent.ui.transcript import with_warning

            return f"{quoted(turn.prompt)}\n\n{inert(with_warning(turn).answer)}"
    return None


def _completions(session: "Session", text: str) -> list[dict[str, str]]:
    from jupyter_agent.ui.commands import all_commands
    from jupyter_agent.ui.magics import complete

    commands = all_commands()
    return [
        {"text": word, "help": commands[word].help if word in commands else ""}
        for word in complete(session, text)[:MOST_COMPLETIONS]
    ]


def _plain_cells(session: "Session", cell: Cell) -> dict[str, object]:
    from jupyter_agent.memory.plain import convert

    conversion = convert([cell], session.history)
    pieces = conversion.replacements[0]
    if conversion.warnings or not pieces:
        warning = next(iter(conversion.warnings), "Cell 1 holds no prompt.")
        return {"problem": warning.replace("Cell 1", "This cell", 1)}
    return {"cells": [{"cell_type": kind, "source": source} for kind, source in pieces]}
