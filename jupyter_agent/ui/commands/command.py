"""What a slash command is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jupyter_agent.session import Session

Run = Callable[["Session", str], str]  # returns Markdown


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    help: str
    run: Run


def command(name: str, usage: str, help: str) -> Callable[[Run], Command]:
    return lambda run: Command(name, usage, help, run)
