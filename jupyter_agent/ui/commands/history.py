"""Commands on the conversation as a whole."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.memory import plain
from jupyter_agent.memory.saved import write_atomically
from jupyter_agent.ui import transcript
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session

LISTED = 20
SUFFIXES = {"markdown": ".md", "html": ".html", "notebook": ".ipynb", "script": ".py"}


@command("/history", "[N|all]", f"List the last {LISTED} turns, the last N, or all.")
def history(session: "Session", argument: str) -> str:
    turns, asked = session.history.turns(), argument.strip().lower() or str(LISTED)
    if asked != "all" and not (asked.isdecimal() and len(asked) < 10 and int(asked)):
        raise AgentError("/history takes a number of turns above 0, or `all`.")
    if not turns:
        return "There are no turns yet."
    first = 0 if asked == "all" else max(len(turns) - int(asked), 0)
    lines = [f"The last {len(turns) - first:,} of {len(turns):,} turns:", ""] if first else []
    for number, turn in enumerate(turns[first:], first + 1):
        answer = literal(one_line(turn.answer or turn.reason, 200))
        lines.append(f"{number}. **{literal(one_line(turn.prompt))}**  ")
        lines += [f"    {answer}  "] if answer else []
        lines.append(f"    *{literal(one_line(transcript.facts(turn)))}*")
    return "\n".join(lines)


@command("/clear", "", "Forget the conversation, in the notebook too. Variables and cells stay.")
def clear(session: "Session", argument: str) -> str:
    if argument.strip():
        raise AgentError("/clear takes no argument: it forgets every turn. /undo takes back one.")
    turn_ids = [turn.id for turn in session.history.turns()]
    session.recall.forget(*turn_ids)
    session.clear()
    return f"Cleared {counted(len(turn_ids), 'turn')}. Variables and cells are as they were."


@command("/export", "[FORMAT|PATH]", "Save the conversation: markdown, html, notebook or script.")
def export(session: "Session", argument: str) -> str:
    path, turns = _destination(session, argument.strip().strip("\"'")), session.history.turns()
    if not turns:
        raise AgentError("There are no turns to export yet.")
    warnings: list[str] = []
    if path.suffix.lower() in (".md", ".html"):
        text = (transcript.as_markdown if path.suffix.lower() == ".md" else transcript.as_html)(
            turns
        )
    else:
        conversion = plain.convert(session.context.notebook.cells(), session.history)
        as_script = path.suffix.lower() == ".py"
        text = plain.as_script(conversion) if as_script else _notebook(conversion)
        warnings = conversion.warnings
    write_atomically(path, session.secrets.redact(text).encode(errors="backslashreplace"))
    return "\n\n".join(map(literal, [f"Saved {path}.", *warnings]))


def _destination(session: "Session", argument: str) -> Path:
    """Never a file that exists: it may be a notebook that is open, or somebody's work."""
    folder = session.context.workspace
    if suffix := SUFFIXES.get(argument.lower() or "markdown"):
        path, number = folder / f"conversation{suffix}", 1
        while path.exists():
            path = folder / f"conversation-{(number := number + 1)}{suffix}"
        return path
    try:
        path = folder / Path(argument).expanduser()
        taken = path.exists()
    except (OSError, RuntimeError):
        raise AgentError(f"{one_line(argument)} is not a usable path.") from None
    if path.suffix.lower() not in SUFFIXES.values():
        endings = ", ".join(SUFFIXES.values())
        raise AgentError(f"/export takes {', '.join(SUFFIXES)}, or a path ending in {endings}.")
    if taken:
        raise AgentError(f"{path} already exists. Choose another name.")
    return path


def _notebook(conversion: plain.Conversion) -> str:
    cells = [plain.new_cell(*piece) for piece in conversion.pieces()]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    content = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4}
    return json.dumps(content | {"nbformat_minor": 5}, indent=1, ensure_ascii=False) + "\n"


COMMANDS = (history, clear, export)
