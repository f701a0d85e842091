"""Notes: what is worth keeping between conversations, for one project or for all."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.tools import tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.tools.knowledge.texts import (
    LARGEST,
    StandingText,
    as_text,
    content,
    project_file,
    project_text,
)

Scope = Literal["project", "personal"]

SCOPES: tuple[Scope, ...] = ("project", "personal")
PROJECT_NOTES = ".agent/notes.md"
PERSONAL_NOTES = "notes.md"
LONGEST_NOTE = 2000
LONGEST_READ = 12_000


def notes_file(ctx: ToolContext, scope: Scope) -> Path:
    if scope == "personal":
        return (ctx.config_folder / PERSONAL_NOTES).resolve()
    return project_file(ctx, ctx.workspace / PROJECT_NOTES)


def _notes(ctx: ToolContext, scope: Scope) -> str:
    if scope == "personal":
        return as_text(content(ctx.config_folder / PERSONAL_NOTES))
    return project_text(ctx, ctx.workspace / PROJECT_NOTES)


def as_line(ctx: ToolContext, text: str) -> bytes:
    """One note, as the file holds it."""
    if len(text) > LONGEST_NOTE:
        raise ToolError(f"A note takes at most {LONGEST_NOTE:,} characters. Shorten it.")
    words = " ".join(ctx.secrets.scrub(text).split()).removeprefix("- ")
    return f"- {words}\n".encode(errors="replace")


def appended(before: bytes, line: bytes) -> bytes:
    if line.rstrip() in before.splitlines():
        return before
    if len(before) + len(line) >= LARGEST:
        raise ToolError("The notes are full. Remove some with /notes.")
    return before + (b"\n" if before and not before.endswith(b"\n") else b"") + line


def newest(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    tail = text[-limit:]
    return "[Older notes are left out.]\n" + (tail.partition("\n")[2] or tail)


class NotesSource(StandingText):
    name = "notes"

    def current(self, occasion: Occasion) -> str:
        if occasion.share == "schema":  # a note made earlier may quote values
            return ""
        found = {}
        for scope in SCOPES:
            try:
                if text := _notes(self.ctx, scope):
                    found[scope] = text
            except ToolError as error:
                self.warn(occasion, error)
        return "\n".join(
            f"{scope.title()} notes:\n{newest(text, occasion.budget // 2 // len(found))}"
            for scope, text in found.items()
        )


def _assess(ctx: ToolContext, text: str, scope: Scope) -> Assessment:
    file = notes_file(ctx, scope)
    if not text.strip():
        return Assessment()
    title, body = f"Add to your {scope} notes?", as_line(ctx, text).decode()
    if scope == "personal":
        reach = "Personal notes are sent to the model from all your notebooks."
        return Assessment(paths.WRITES, Ask.YES, title=title, body=body, notes=(reach,))
    write = paths.assess_write(ctx, PROJECT_NOTES, title=title, body=body, edit=True)
    # Through a link, a note could land in AGENTS.md.
    return replace(write, ask=Ask.NO) if file == ctx.workspace / PROJECT_NOTES else write


@tool(mutates=True, headline="Notes ({scope})", effects=_assess)
def notes(ctx: ToolContext, text: str = "", scope: Scope = "project") -> Result:
    """Keep one lasting fact or preference for later conversations. Without text, read them."""
    from jupyter_agent.files.writing import write_file

    before = content(file := notes_file(ctx, scope))
    if not text.strip():
        return Result(newest(as_text(before), LONGEST_READ) or f"There are no {scope} notes.")
    line = as_line(ctx, text)
    if (after := appended(before, line)) == before:
        return Result("That is noted already.")
    write_file(ctx, file, after, edit=True)
    return Result(f"Added to the {scope} notes.", f"Noted: {line.decode()[2:].strip()}")
