"""What follows `%agent`: its flags, and then a prompt or a command."""

import re
from dataclasses import field
from typing import TYPE_CHECKING, Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen, lazy_regex
from jupyter_agent.settings import parse

if TYPE_CHECKING:
    pass

FLAG = lazy_regex(r"\s*--([a-z][\w-]*)(?:=(\S*))?(?=\s|$)")
FLAG_VALUE = lazy_regex(r"[ \t]+(?!--)(\S+)")
COMMAND = lazy_regex(r"\s*(/[A-Za-z_]+)\??(?:\s+(.*))?", re.DOTALL)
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
