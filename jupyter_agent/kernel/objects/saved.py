"""What a saved copy is: it remembers one object, tells whether it changed, and puts it back."""

import operator
from collections.abc import Callable, Collection, Iterable
from typing import Any

from jupyter_agent.kernel.analysis.usage import Touch
from jupyter_agent.kernel.objects.introspection import attributes_of

SAMPLE = 256  # of the rows or elements of data that is too large to copy
MUTABLE_CELLS = "objects inside a frame's cells cannot be restored"


def identical(one: Collection[object], other: Collection[object]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


class SavedCopy:
    """Made first, which is cheap; then `keep` copies, if the budget allows `cost` bytes."""

    cost = 0
    obstacle = ""  # why it cannot put the object back, if it cannot

    def __init__(self, target: Any) -> None:
        self.target = target
        self.saved: Any = None

    def children(self) -> Iterable[object]:
        return ()

    def memory(self) -> Iterable[int]:
        """Ids of whatever else changes when the object does."""
        return ()

    def keep(self) -> None:
        raise NotImplementedError

    def changed(self) -> bool:
        raise NotImplementedError

    def restore(self) -> None:
        raise NotImplementedError

    def doubt(self, touch: Touch) -> str:
        """Why code that does this to the object may change it unseen; empty if it cannot."""
        return self.obstacle if touch & Touch.ALL_WRITES else ""

    def holdings(self) -> list[object]:
        """What it keeps alive, to be weighed."""
        return [self.saved]

    def before(self) -> object:
        """The object as it was, to be described; the object itself if that is not known."""
        return self.target

    def duplicate(self) -> object:
        """The object as it is, in a form that `restore` leaves alone."""
        return self.target

    def stand_in(self, obstacle: str) -> "SavedCopy":
        """A stand-in that copies next to nothing, for when this one costs too much."""
        return Unkept(self.target, obstacle)


class Unkept(SavedCopy):
    """For an object that cannot be put back. It notices what changes it cheaply can."""

    def __init__(self, target: Any, obstacle: str) -> None:
        super().__init__(target)
        self.obstacle = obstacle

    def keep(self) -> None:
        self.saved = self._public()

    def changed(self) -> bool:
        return not identical(self._public(), self.saved)

    def restore(self) -> None:
        pass

    def _public(self) -> list[object]:
        # Private attributes are often caches, which mere reading fills.
        attributes = attributes_of(self.target).copy()
        return [value for name, value in attributes.items() if not str(name).startswith("_")]


class Sampled(Unkept):
    """For data too large to copy: a change shows if it hits the shape or a sample."""

    def __init__(
        self,
        whole: SavedCopy,
        obstacle: str,
        sample: Callable[[], Any],
        same: Callable[[Any, Any], bool],
    ) -> None:
        super().__init__(whole.target, obstacle)
        self._memory, self._sample, self._same = list(whole.memory()), sample, same

    def memory(self) -> Iterable[int]:
        return self._memory

    def keep(self) -> None:
        self.saved = (self.target.shape, self._sample())

    def changed(self) -> bool:
        shape, sample = self.saved
        return shape != self.target.shape or not self._same(sample, self._sample())
