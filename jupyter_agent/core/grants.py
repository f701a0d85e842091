"""What the user has allowed for later calls too."""

from jupyter_agent.core.effects import Grant

EVERYTHING = Grant(
    "always",
    "Allow always",
    covers="Any script, command or change, except installs and folders outside the workspace",
)


def reach(grant: Grant) -> str:
    """How far and how long, as a sentence."""
    end = "/clear or a kernel restart" if grant is EVERYTHING else "the kernel restarts"
    return f"{grant.covers or grant.label}, until {end}."


class Grants:
    def __init__(self) -> None:
        self._given: dict[str, Grant] = {}
        self._approve = ""  # the setting under which they were given

    def add(self, grant: Grant, approve: str) -> None:
        self._given = {**self._under(approve), grant.key: grant}
        self._approve = approve

    def cover(self, grant: Grant, approve: str) -> bool:
        return not self._under(approve).keys().isdisjoint({grant.key, *grant.covered_by})

    def in_force(self, approve: str) -> tuple[Grant, ...]:
        return tuple(self._under(approve).values())

    def end(self, grant: Grant | None = None) -> None:
        """One grant, or all of them."""
        self._given = {key: each for key, each in self._given.items() if grant and each != grant}

    def _under(self, approve: str) -> dict[str, Grant]:
        """A change of `approve` ends them, however it was made."""
        if approve != self._approve:
            self.end()
        return self._given
