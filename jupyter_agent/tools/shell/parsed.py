"""A command line taken apart, in a form that no shell owns."""

from dataclasses import dataclass, field

from jupyter_agent.core.loading import frozen

UNKNOWN = "\ufffd"  # stands in a word for what only running it would tell
DEEPEST = 200


@frozen
class Word:
    text: str  # with its quoting removed
    pattern: str = ""  # for `glob`, if it has unquoted wildcards
    globbed: bool = False  # it is a file's name that a pattern matched


@frozen
class Command:
    words: tuple[Word, ...]


@frozen
class Redirect:
    target: Word
    writes: bool


@dataclass
class Parsed:
    parts: list[Command | Redirect] = field(default_factory=list)  # in the order that they run
    assigned: list[Word] = field(default_factory=list)  # values given to variables
    doubts: list[str] = field(default_factory=list)  # why `parts` may not be the whole story


class TooDeep(Exception):
    pass
