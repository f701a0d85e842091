"""Commands on the conversation as a whole."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.memory.saved import SavedNotebook, write_atomically
from jupyter_agent.ui import transcript
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.exports import FORMS, exported
from jupyter_agent.ui.markup import literal
from jupyter_agent.ui.transcript_charts import Outputs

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
    if (form := FORMS[path.suffix.lower()]) == "html":
        outputs, warnings = _outputs(session)
        text = transcript.as_html(transcript.to_read(session.history), outputs)
    else:
        text, warnings = exported(form, session.history, session.context.notebook.cells())
    write_atomically(path, session.secrets.redact(text).encode(errors="backslashreplace"))
    return "\n\n".join([f"Saved {_link(session, path)}.", *map(literal, warnings)])


def _link(session: "Session", path: Path) -> str:
    if not path.is_relative_to(session.folder):
        return literal(path)
    name = path.relative_to(session.folder).as_posix()
    return f"[{literal(name)}]({quote(name)})"


def _notebook_name(session: "Session") -> str:
    return Path(session.link.marker.get("file") or session.recall.path() or "").name


def _outputs(session: "Session") -> tuple[Outputs, list[str]]:
    """From the page, else from the saved file; and a warning if neither gives them."""
    name, path = _notebook_name(session), session.recall.path()
    try:
        if session.link.live:
            return Outputs(name, session.link.charted_cells()), []
        if path:
            return Outputs(name, SavedNotebook.read(path).raw_cells), []
        problem = "The notebook's file is not known."
    except AgentError as error:
        problem = str(error)
    remedy = "For those, save the notebook and run `jupyter agent export` on it."
    return Outputs(name), [f"It holds no charts. {problem} {remedy}"]


def _destination(session: "Session", argument: str) -> Path:
    """Never a file that exists: it may be a notebook that is open, or somebody's work."""
    folder = session.context.workspace
    if suffix := SUFFIXES.get(argument.lower() or "markdown"):
        stem = "-".join(filter(None, [Path(_notebook_name(session)).stem, "conversation"]))
        path, number = folder / f"{stem}{suffix}", 1
        while path.exists():
            path = folder / f"{stem}-{(number := number + 1)}{suffix}"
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
