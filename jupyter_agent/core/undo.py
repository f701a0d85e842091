"""The journal of what each turn changed, from which `/undo` takes a turn back."""

from collections.abc import Callable
from typing import Protocol

from jupyter_agent.core.loading import frozen


@frozen
class Undone:
    restored: tuple[str, ...] = ()  # names of variables, files and cells
    left: tuple[str, ...] = ()  # each a phrase: what was left alone, and why
    unchecked: tuple[str, ...] = ()  # each completes "Not checked: ...", and may be nothing

    def __add__(self, other: "Undone") -> "Undone":
        return Undone(
            tuple(dict.fromkeys(self.restored + other.restored)),
            tuple(dict.fromkeys(self.left + other.left)),
            tuple(dict.fromkeys(self.unchecked + other.unchecked)),
        )


class Change(Protocol):
    """One thing that a step did to variables, files or cells."""

    def touched(self) -> tuple[str, ...]:
        """What the user has, or may have, changed since."""

    def undo(self) -> Undone:
        """Put back all that is not touched. Later changes have been undone first."""


@frozen
class Irreversible:
    """Something done that nothing can take back, kept so that `/undo` can say so."""

    what: str

    def touched(self) -> tuple[str, ...]:
        return ()

    def undo(self) -> Undone:
        return Undone(left=(self.what,))


class Unwatched(Irreversible):
    """Code has run that may have done more than was seen. `what` begins with "whether"."""

    def undo(self) -> Undone:
        return Undone(unchecked=(self.what,))


Filter = Callable[[Change], bool]


class Journal:
    def __init__(self) -> None:
        self._changes: dict[str, list[Change]] = {}

    def add(self, turn_id: str, change: Change) -> None:
        self._changes.setdefault(turn_id, []).append(change)

    def changes(self, turn_id: str) -> list[Change]:
        return list(self._changes.get(turn_id, ()))

    def count(self, turn_id: str) -> int:
        return len(self._changes.get(turn_id, ()))

    def touched(self, turn_id: str, only: Filter | None = None) -> tuple[str, ...]:
        changes = filter(only, self._changes.get(turn_id, ()))
        return tuple(dict.fromkeys(name for change in changes for name in change.touched()))

    def undo(self, turn_id: str, keep: int = 0, only: Filter | None = None) -> Undone:
        """Take back a turn's changes, newest first, but for its first `keep`."""
        changes, undone = self._changes.get(turn_id, []), Undone()
        for index in reversed(range(keep, len(changes))):
            if only is None or only(changes[index]):
                undone += changes.pop(index).undo()
        return undone

    def forget(self, turn_id: str) -> None:
        self._changes.pop(turn_id, None)
