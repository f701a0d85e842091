"""The agent's place in each global random stream.

A look-only script hands the user's random state back. Were the next script to start from that
state too, it would draw the same numbers, so it goes on from where the last one left off.
"""

from jupyter_agent.kernel.snapshots.copies import Randomness, SavedCopy


class Draws:
    def __init__(self) -> None:
        self._places: dict[int, tuple[SavedCopy, SavedCopy]] = {}  # the user's and the agent's

    def resume(self) -> None:
        """Unless the user has drawn or seeded since."""
        self._places = {key: both for key, both in self._places.items() if not both[0].changed()}
        for _, own in self._places.values():
            own.restore()

    def leave_if_unused(self) -> None:
        for users, own in self._places.values():
            if not own.changed():
                users.restore()

    def hand_back(self, generator: object, before: SavedCopy | None, remember: bool) -> None:
        """`before` is None if the script was first to import it, and so may have seeded it."""
        (own := Randomness(generator)).keep()
        if before:
            before.restore()
        else:
            own.target.seed()
        if remember:
            (users := Randomness(generator)).keep()
            self._places[id(generator)] = users, own
