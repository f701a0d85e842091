"""Whether each small model was seen to call the tools that it is offered, or to write code.

One that calls none and writes a Python block is asked once more in code mode, and stays there if
it writes a script. One that has called a tool that runs or changes something keeps its tools.
"""

import contextlib
import hashlib
from pathlib import Path

from jupyter_agent.models.facts import Facts
from jupyter_agent.models.files import read_object, write_private


class Habits:
    """Unlike a capability record this does not expire, since finding out can take minutes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[tuple[str, str], Facts] = {}

    def of(self, name: str, base: str) -> Facts:
        if (name, base) not in self._known:
            try:
                saved = Facts(writes_code=read_object(self._path(name, base)).get("writes_code"))
            except (OSError, ValueError, TypeError):
                saved = Facts()
            self._known[name, base] = saved
        return self._known[name, base]

    def note(self, name: str, base: str, writes_code: bool | None, lasting: bool) -> None:
        facts = self._known[name, base] = Facts(writes_code=writes_code)
        if lasting:
            with contextlib.suppress(OSError):  # a later kernel will find out again
                write_private(self._path(name, base), {"model": name} | facts.known())

    def _path(self, name: str, base: str) -> Path:
        return self._folder / f"{hashlib.sha256(f'{name} {base}'.encode()).hexdigest()[:24]}.json"
