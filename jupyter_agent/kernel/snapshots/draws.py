"""The agent's place in each global random stream.

A look-only script hands the user's random state back. Were the next script to start from that
state too, it would draw the same numbers, so it goes on from where the last one left off.
"""

from jupyter_agent.kernel.objects.saved import SavedCopy
from jupyter_agent.kernel.snapshots.copies import Randomness


class Draws:
    def __init__(self) -> None:
        self._places: dict[int, tuple[SavedCopy, SavedCopy]] = {}  # the user's and the agent's
        self.forget_last_script()

    def forget_last_script(self) -> None:
        self.resumed: set[str] = set()  # the streams in which it went on from the agent's place
        self.handed_back: set[str] = set()

    def resume(self) -> None:
        """Unless the user has drawn or seeded since."""
        self._places = {key: both for key, both in self._places.items() if not both[0].changed()}
        for _, own in self._places.values():
            own.restore()

    def leave_if_unused(self) -> None:
        for users, own in self._places.values():
            if own.changed():
                self.resumed.add(_stream_of(own.target))
            else:
                users.restore()

    def hand_back(self, generator: object, before: SavedCopy | None, remember: bool) -> None:
        """`before` is None if the script was first to import it, and so may have seeded it."""
        (own := Randomness(generator)).keep()
        if before:
            self.handed_back.add(_stream_of(generator))
            before.restore()
        else:
            own.target.seed()
        if remember:
            (users := Randomness(generator)).keep()
            self._places[id(generator)] = users, own


def _stream_of(generator: object) -> str:
    """The module whose functions draw from it."""
    return type(generator).__module__.removesuffix(".mtrand")
