"""Commands on the conversation as a whole."""

from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.memory.saved import write_atomically
from jupyter_agent.ui import transcript
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.exports import FORMS, exported
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session

LISTED = 20
SUFFIXES = {form: suffix for suffix, form in FORMS.items()}


@command("/history", "[N|all]", f"List the last {LISTED} turns, the last N, or all.")
def history(session: "Session", argument: str) -> str:
    turns, asked = session.history.turns(), argument.lower() or str(LISTED)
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
    if argument:
        raise AgentError("/clear takes no argument: it forgets every turn. /undo takes back one.")
    turn_ids = [turn.id for turn in session.history.turns()]
    session.recall.forget(*turn_ids)
    session.clear()
    return f"Cleared {counted(len(turn_ids), 'turn')}. Variables and cells are as they were."


@command("/export", "[FORMAT|PATH]", "Save the conversation: markdown, html, notebook or script.")
def export(session: "Session", argument: str) -> str:
    path = _destination(session, argument.strip("\"'"))
    if not session.history.turns():
        raise AgentError("There are no turns to export yet.")
    cells = session.context.notebook.cells()
    text, warnings = exported(FORMS[path.suffix.lower()], session.history, cells)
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
    if path.suffix.lower() not in FORMS:
        endings = ", ".join(FORMS)
        raise AgentError(f"/export takes {', '.join(SUFFIXES)}, or a path ending in {endings}.")
    if taken:
        raise AgentError(f"{path} already exists. Choose another name.")
    return path


COMMANDS = (history, clear, export)
