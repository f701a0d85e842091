"""/notes, /skills and /remind."""

import re
import time
from datetime import datetime
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import FileChanged
from jupyter_agent.core.text import one_line
from jupyter_agent.files import paths
from jupyter_agent.files.own_files import save
from jupyter_agent.tools.knowledge.note_files import SCOPES, Scope, appended, as_line, notes_file
from jupyter_agent.tools.knowledge.reminders import Reminders
from jupyter_agent.tools.knowledge.skills import find_skills, read_skill
from jupyter_agent.tools.knowledge.texts import as_text, content
from jupyter_agent.tools.knowledge.times import split_request
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import fenced, literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session

NOTES_USAGE = "[personal] [add TEXT | edit N TEXT | remove N]"
NOTES_CHANGE = r"(?is)add\s+(?P<added>.+)|edit\s+(?P<edited>\d{1,9})\s+(?P<text>.+)"
NOTES_CHANGE += r"|(?:remove|delete)\s+(?P<removed>\d{1,9})"
MOST_SHOWN = 200  # lines of notes


@command("/notes", NOTES_USAGE, "Show or edit the project's notes, or your own.")
def notes(session: "Session", argument: str) -> str:
    ctx = session.context
    if not argument:
        shown = [_show_notes(ctx, scope) for scope in SCOPES]
        return "\n\n".join([*shown, f"`/notes {NOTES_USAGE}`"])
    first, *rest = argument.split(None, 1)
    scope: Scope = "personal" if first.lower() == "personal" else "project"
    if not (request := "".join(rest) if first.lower() in SCOPES else argument):
        return _show_notes(ctx, scope)
    if not (change := re.fullmatch(NOTES_CHANGE, request)):
        raise AgentError(f"Use /notes {NOTES_USAGE}.")
    before, remark = content(file := notes_file(ctx, scope)), ""
    if change["added"]:
        after = appended(before, as_line(ctx, change["added"]))
    else:
        lines, number = before.splitlines(keepends=True), int(change["edited"] or change["removed"])
        if not 1 <= number <= len(lines):
            raise AgentError(f"The {scope} notes have no line {number}. /notes numbers them.")
        remark = f"Line {number} was: {literal(as_text(lines[number - 1]))}\n\n"
        lines[number - 1] = as_line(ctx, change["text"]) if change["edited"] else b""
        after = b"".join(lines)
    save(file, after)
    session.emit(FileChanged(file))
    return remark + _show_notes(ctx, scope)


def _show_notes(ctx: ToolContext, scope: Scope) -> str:
    file = notes_file(ctx, scope)
    heading = f"**{scope.title()} notes** ({literal(paths.shown(ctx, file))})"
    numbered = enumerate(map(as_text, content(file).splitlines()), 1)
    lines = [f"{number:>3}  {line}" for number, line in numbered if line]
    if len(lines) > MOST_SHOWN:
        heading += f", the last {MOST_SHOWN} lines"
    return f"{heading}\n\n{fenced(chr(10).join(lines[-MOST_SHOWN:])) if lines else 'None yet.'}"


@command("/skills", "[NAME]", "List the skills, or show one.")
def skills(session: "Session", argument: str) -> str:
    ctx = session.context
    found = find_skills(ctx)
    if argument:
        if not (skill := found.get(argument.lower())):
            raise AgentError(f"There is no skill {one_line(argument, 64)}. /skills lists them.")
        return f"**{literal(skill.name)}** ({skill.origin})\n\n{fenced(read_skill(ctx, skill)[1])}"
    rows = ["| Skill | From | What for |", "|---|---|---|"]
    for skill in found.values():
        try:
            description = read_skill(ctx, skill)[0]
        except AgentError as error:
            description = str(error)
        rows.append(f"| {literal(skill.name)} | {skill.origin} | {literal(description)} |")
    own = literal(ctx.config_folder / "skills")
    return "\n".join([*rows, "", f"To add one, put NAME/SKILL.md in .agent/skills or in {own}"])


@command("/remind", "[WHEN TEXT | snooze N | dismiss N]", "Set a reminder, or list them.")
def remind(session: "Session", argument: str) -> str:
    reminders = session.context.state(Reminders)
    if change := re.fullmatch(r"(snooze|dismiss|cancel)\s+(\d{1,9})", argument.lower()):
        if not 1 <= int(change[2]) <= len(pending := reminders.pending()):
            raise AgentError(f"There is no reminder {change[2]}. /remind numbers them.")
        key = pending[int(change[2]) - 1].id
        reminders.act(key, "snooze" if change[1] == "snooze" else "dismiss")
    elif argument.lower() not in ("", "list"):
        when, text = split_request(argument, datetime.now())
        reminder = reminders.add(text, when)
        later = "" if session.link.live else " (it shows with your first prompt after that)"
        return f"Reminder set for {reminder.when}{later}: {literal(reminder.text)}"
    lines = [
        f"{number}. {one.when}{' (overdue)' if one.due <= time.time() else ''}: {literal(one.text)}"
        for number, one in enumerate(reminders.publish(), 1)
    ]
    return "\n".join(lines) or "No reminders. Set one like `/remind in 20 minutes check the fit`."


COMMANDS = (notes, skills, remind)
