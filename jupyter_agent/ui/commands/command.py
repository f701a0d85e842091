"""What a slash command is."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from jupyter_agent.core.loading import frozen
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session

Run = Callable[["Session", str], str]  # returns Markdown


@frozen
class Command:
    name: str
    usage: str
    help: str
    run: Run


def command(name: str, usage: str, help: str) -> Callable[[Run], Command]:
    return lambda run: Command(name, usage, help, run)


def with_code(line: str) -> str:
    """Markdown in which all stays text, but for what stands between backticks."""
    parts = re.split(r"(`[^`\n]+`)", line)
    return "".join(part if n % 2 else literal(part) for n, part in enumerate(parts))
