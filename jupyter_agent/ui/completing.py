"""Tab completion of commands, flags and `@` names, in a cell and in the sidebar."""

import re
import typing
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from jupyter_agent.core.options import Mode
from jupyter_agent.settings import FIELDS
from jupyter_agent.ui.submission import FLAGS

if TYPE_CHECKING:
    from jupyter_agent.session import Session


def complete(session: "Session", text: str) -> list[str]:
    """Replacements for the last word of what has been typed so far."""
    from jupyter_agent.ui.commands import all_commands

    *before, word = re.split(r"\s+", text.lstrip())
    previous = before[-1] if before else ""
    choices: typing.Iterable[str] = ()
    if word.startswith("@"):
        names = [*session.context.kernel.variables(), *_files(session, word[1:])]
        choices = (f"@{name}" for name in names)
    elif not before and word.startswith("/"):
        choices = all_commands()
    elif previous in ("--mode", "/mode", "/plan"):
        choices = typing.get_args(Mode)
    elif word.startswith("--"):
        choices = FLAGS
    elif before == ["/set"]:
        choices = FIELDS
    return [choice for choice in choices if choice.startswith(word)][:200]


def _files(session: "Session", start: str) -> list[str]:
    folder, slash, stem = start.rpartition("/")
    with suppress(OSError, ValueError):
        entries = islice((session.context.workspace / folder).iterdir(), 5000)
        found = (p for p in entries if p.name.startswith(stem) and p.name[0] != ".")
        return sorted(f"{folder}{slash}{p.name}{'/' if p.is_dir() else ''}" for p in found)
    return []
