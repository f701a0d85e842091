"""A glimpse of a call whose JSON is still streaming. Its card or step shows it exactly."""

import json
from dataclasses import dataclass

from jupyter_agent.core.loading import lazy_regex

HEAD, TAIL = 400, 1500  # characters kept
FILE = lazy_regex(r'"(?:path|file)"\s*:\s*"([^"\\]{1,80})"')
VALUE_START = lazy_regex(r'(?<!\\)"\s*:\s*"')
ESCAPES = lazy_regex(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
STRING = lazy_regex(r'(?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*+')


@dataclass
class StreamingCall:
    index: int = 0
    name: str = ""
    head: str = ""
    tail: str = ""

    def add(self, name: str, fragment: str) -> None:
        self.name = name
        self.head, self.tail = (self.head + fragment)[:HEAD], (self.tail + fragment)[-TAIL:]

    @property
    def subject(self) -> str:
        if self.name == "run_script":
            return "a script"
        file = FILE.search(self.head) if self.name == "create_file" else None
        return file[1] if file else f"a call of {self.name}" if self.name else "a call"

    @property
    def text(self) -> str:
        """The end of its newest text argument."""
        *before, last = VALUE_START.split(self.tail)
        if not before:  # the string began before the tail, perhaps in the middle of an escape
            last = last.lstrip('\\"') if len(self.tail) == TAIL else ""
        whole = found[0] if (found := STRING.match(last)) else ""
        return ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), whole)
