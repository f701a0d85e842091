"""How many web calls are left, until the kernel restarts or /clear."""

from dataclasses import dataclass

from jupyter_agent.context import ToolContext

CALLS = 20
DOWNLOADS = 20


@dataclass
class Budget:
    what: str
    limit: int
    spent: int = 0

    @property
    def refusal(self) -> str:
        if self.spent < self.limit:
            return ""
        return (
            f"All {self.limit} {self.what} are used; /clear renews them. Work with what you have."
        )


class Budgets:
    def __init__(self, _ctx: ToolContext) -> None:
        self.calls = Budget("web searches and fetches", CALLS)
        self.downloads = Budget("downloads", DOWNLOADS)

    def on_clear(self) -> None:
        self.calls.spent = self.downloads.spent = 0
