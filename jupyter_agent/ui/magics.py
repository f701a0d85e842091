"""What follows `%agent`: its flags, its prompt or command, and Tab completion."""

import re
import typing
from contextlib import suppress
from dataclasses import field
from itertools import islice
from typing import TYPE_CHECKING, Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import collector_paused, frozen
from jupyter_agent.core.options import Mode
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.turn import STOPPED_BY_USER
from jupyter_agent.settings import FIELDS, parse

if TYPE_CHECKING:
    from jupyter_agent.session import Session

FLAG = re.compile(r"\s*--([a-z][\w-]*)(?:=(\S*))?(?=\s|$)")
FLAG_VALUE = re.compile(r"[ \t]+(?!--)(\S+)")
COMMAND = re.compile(r"\s*(/[A-Za-z_]+)\??(?:\s+(.*))?", re.DOTALL)
FLAGS = ("--mode", "--model", "--fresh")
LONGEST_PROMPT = 1_000_000


@frozen
class Submission:
    text: str
    flags: dict[str, Any] = field(default_factory=dict)
    fresh: bool = False


def read_flags(text: str) -> Submission:
    flags, fresh, position = {}, False, 0
    while flag := FLAG.match(text, position):
        name, value, position = flag[1], flag[2], flag.end()
        if f"--{name}" not in FLAGS:
            raise AgentError(f"There is no flag --{name}. The flags are {', '.join(FLAGS)}.")
        if name == "fresh":
            fresh = True
            continue
        if value is None and (word := FLAG_VALUE.match(text, position)):
            value, position = word[1], word.end()
        if not value:
            raise AgentError(f"--{name} needs a value, before the prompt.")
        flags[name] = parse(name, value)
    # Only the blank lines around a prompt go; the indentation of its first line stays.
    rest = text[position:].lstrip(" \t") if position else text
    prompt = re.sub(r"\A(?:[ \t]*\r?\n)+", "", rest).rstrip()
    if flags and not prompt:
        raise AgentError("A flag needs a prompt after it. /mode and /model change the default.")
    if fresh and not prompt:
        raise AgentError(
            "--fresh needs a prompt after it. Add it to the cell that should ask again."
        )
    if len(prompt) > LONGEST_PROMPT:
        raise AgentError("A prompt takes at most a million characters. Put the text in a file.")
    return Submission(prompt.encode(errors="replace").decode(), flags, fresh)


def run_magic(shell: Any, line: str, cell: str | None) -> None:
    try:
        with stop_held(), collector_paused():  # Stop would leave modules half imported
            from jupyter_agent.session import Session

            session = Session.of(shell)
    except KeyboardInterrupt:
        raise AgentError(STOPPED_BY_USER) from None
    session.submit(line if cell is None else f"{line}\n{cell}", session.front_end.cell_id)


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


def matches(shell: Any, context: Any) -> dict[str, Any]:
    """An IPython matcher's result."""
    from IPython.core.completer import SimpleCompletion

    from jupyter_agent.session import Session

    typed = re.sub(r"^.*?%agent(?!\S)", "", context.text_until_cursor)
    found = complete(Session.of(shell), typed)
    return {
        "completions": [SimpleCompletion(text, type="agent") for text in found],
        "matched_fragment": re.split(r"\s+", typed)[-1],
        "suppress": bool(found),
    }


def word_endings(shell: Any, line: str, ending: str) -> list[str]:
    """What an older IPython should put in place of `ending`, which leaves out a leading @."""
    from jupyter_agent.session import Session

    typed = line.partition("%agent")[2]
    kept = len(re.split(r"\s+", typed)[-1]) - len(ending)
    return [text[kept:] for text in complete(Session.of(shell), typed)]
