"""The working folder, environment variables and import path, as changes that can be put back."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from jupyter_agent.core.text import one_line
from jupyter_agent.core.undo import Undone

SET_BY_IMPORTS = ("KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK")  # scikit-learn's, which it needs


@dataclass(eq=False)
class ProcessChange:
    name: str  # never its value, which may be a secret
    read: Callable[[], Any]
    write: Callable[[Any], object]
    before: object
    after: object
    next: "ProcessChange | None" = None  # the same turn's, which is not the user's doing
    undone: bool = False

    def touched(self) -> tuple[str, ...]:
        found = self.next.before if self.next and not self.next.undone else self.read()
        return () if found == self.after else (self.name,)

    def undo(self) -> Undone:
        self.undone = True
        if self.read() != self.after:
            return Undone(left=(f"{self.name} (changed since)",))
        try:
            self.write(self.before)
        except OSError as error:
            return Undone(left=(f"{self.name} ({error.strerror})",))
        return Undone(restored=(self.name,))


class ProcessState:
    def __init__(self, python: str) -> None:
        self._folder, self._environment = _folder(), dict(os.environ)
        # A library that extends the path as it is imported goes on needing that.
        self._path = list(sys.path) if "sys.path" in python else None
        self._libraries_own = {key for key in SET_BY_IMPORTS if key not in python}

    def changes(self) -> list[ProcessChange]:
        watched: list[tuple[str, Callable[[], Any], Callable[[Any], object], object]] = [
            ("the working folder", _folder, os.chdir, self._folder)
        ]
        if self._path is not None:
            watched.append(("sys.path", lambda: list(sys.path), _set_path, self._path))
        for key in sorted({key for key, _ in self._environment.items() ^ os.environ.items()}):
            if key in self._libraries_own:
                continue
            name = f"the environment variable {one_line(key, 60)}"
            read, write = partial(os.environ.get, key), partial(_set_variable, key)
            watched.append((name, read, write, self._environment.get(key)))
        return [
            ProcessChange(name, read, write, before, read())
            for name, read, write, before in watched
            if read() != before
        ]


def _folder() -> str:
    try:
        return os.getcwd()  # noqa: PTH109
    except OSError:  # it has been deleted
        return ""


def _set_path(entries: list[str]) -> None:
    sys.path[:] = entries


def _set_variable(key: str, value: str | None) -> None:
    if value is None:
        del os.environ[key]
    else:
        os.environ[key] = value
