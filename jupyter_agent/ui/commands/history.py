"""Commands on the conversation as a whole."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jupyter_agent.core.claims import made_up
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.files.exported import ExportedFiles
from jupyter_agent.memory.saved import SavedNotebook, write_atomically
from jupyter_agent.ui import transcript
from jupyter_agent.ui.commands.command import command, with_code
from jupyter_agent.ui.exports import FORMS, exported
from jupyter_agent.ui.markup import literal
from jupyter_agent.ui.transcript_charts import Outputs

if TYPE_CHECKING:
    from jupyter_agent.session import Session

LISTED = 20
KEEP, CLEAR = Choice("keep", "Keep them", ("keep",)), Choice("clear", "Clear them", ("clear",))
CLEARS_AGAIN = "Cleared prompts go to the model again. Delete this cell to stop this question."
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
    stale = session.timeline.status.stale_answers()
    for number, turn in enumerate(turns[first:], first + 1):
        answer = literal(one_line(turn.answer or turn.reason, 200))
        lines.append(f"{number}. **{literal(one_line(turn.shown_prompt))}**  ")
        lines += [f"    {answer}  "] if answer else []
        lines += [f"    **{literal(made_up(turn.unfound))}**  "] if turn.unfound else []
        if reason := stale.get(turn.id):
            lines.append(f"    **This answer is stale:** {with_code(one_line(reason, 240))}  ")
        lines.append(f"    *{literal(one_line(transcript.facts(turn)))}*")
    return "\n".join(lines)


@command("/clear", "", "Forget the conversation, in the notebook too. Variables and cells stay.")
def clear(session: "Session", argument: str) -> str:
    if argument:
        raise AgentError("/clear takes no argument: it forgets every turn. /undo takes back one.")
    kept = _turns_to_keep(session)
    cleared = session.timeline.archive.clear(session.origin, kept)
    session.clear()
    if kept:
        return f"Kept {counted(len(kept), 'turn')} asked since this cell last cleared the rest."
    return f"Cleared {counted(cleared, 'turn')}. Variables and cells are as they were."


def _turns_to_keep(session: "Session") -> list[Turn]:
    """An old `/clear` cell that comes round in Run All would wipe what was asked after it."""
    archive = session.timeline.archive
    later = archive.asked_since_clear(session.origin)
    is_reopened = any(turn.id not in archive.made_here for turn in later)
    if not (later and (is_reopened or session.timeline.page.live)):
        return []
    if session.agent.options.replay == "only":  # they could not be asked again
        return later
    title = f"Clear {counted(len(later), 'turn')} asked since this cell last ran?"
    answer = session.context.person.ask(Card(title, (KEEP, CLEAR), notes=(CLEARS_AGAIN,)))
    return later if answer and answer.choice == KEEP.key else []


@command("/export", "[FORMAT|PATH]", "Save the conversation: markdown, html, notebook or script.")
def export(session: "Session", argument: str) -> str:
    path = _destination(session, argument.strip("\"'"))
    if not session.history.turns():
        raise AgentError("There are no turns to export yet.")
    stale = session.timeline.status.stale_answers()
    if (form := FORMS[path.suffix.lower()]) == "html":
        outputs, warnings = _outputs(session)
        text = transcript.as_html(transcript.to_read(session.history, stale), outputs)
    else:
        text, warnings = exported(form, session.history, session.link.cells(), stale=stale)
    return "\n\n".join([save_export(session, path, text), *map(literal, warnings)])


def save_export(session: "Session", name: Path, text: str) -> str:
    """Never over a file of the user's: it may be a notebook that is open, or somebody's work."""
    files, cell = session.context.state(ExportedFiles), _own_cell(session)
    try:
        path = session.context.workspace / name.expanduser()
        is_free = files.may_write(path, cell)
    except (OSError, RuntimeError, ValueError):
        raise AgentError(f"{one_line(str(name))} is not a usable path.") from None
    if not is_free:
        raise AgentError(f"{path} already exists. Choose another name.")
    write_atomically(
        path, content := session.secrets.redact(text).encode(errors="backslashreplace")
    )
    files.note(path, cell, content)
    return f"Saved {_link(session, path)}."


def _own_cell(session: "Session") -> str | None:
    return None if session.origin == SIDEBAR else session.origin


def _link(session: "Session", path: Path) -> str:
    if not path.is_relative_to(session.folder):
        return literal(path)
    name = path.relative_to(session.folder).as_posix()
    return f"[{literal(name)}]({quote(name)})"


def _notebook_name(session: "Session") -> str:
    return Path(session.link.marker.get("file") or session.timeline.page.path() or "").name


def _outputs(session: "Session") -> tuple[Outputs, list[str]]:
    """From the page, else from the saved file; and a warning if neither gives them."""
    name, path = _notebook_name(session), session.timeline.page.path()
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
    folder, files = session.context.workspace, session.context.state(ExportedFiles)
    if suffix := SUFFIXES.get(argument.lower() or "markdown"):
        stem = "-".join(filter(None, [Path(_notebook_name(session)).stem, "conversation"]))
        path, number = folder / f"{stem}{suffix}", 1
        while not files.may_write(path, _own_cell(session)):
            path = folder / f"{stem}-{(number := number + 1)}{suffix}"
        return path
    if (path := Path(argument)).suffix.lower() not in FORMS:
        endings = ", ".join(FORMS)
        raise AgentError(f"/export takes {', '.join(SUFFIXES)}, or a path ending in {endings}.")
    return path


COMMANDS = (history, clear, export)
