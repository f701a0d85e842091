"""What a model may do to a widget."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line

MOST_ACTIONS = 30


class Action(NamedTuple):
    target: str  # a label, a name, or #3 for the third widget of the report
    value: str | None  # None is a click


def parse(texts: Sequence[str]) -> list[Action]:
    if len(texts) > MOST_ACTIONS:
        raise ToolError(f"At most {MOST_ACTIONS} actions fit in one call.")
    return [_action(text) for text in texts]


def _action(text: str) -> Action:
    if click := re.fullmatch(r"click +(\S.*)", text.strip(), re.IGNORECASE):
        return Action(_unquoted(click[1]), None)
    if entry := re.fullmatch(r"(?:set|type) ([^=]+)=(.*)", text.strip(), re.IGNORECASE | re.DOTALL):
        return Action(_unquoted(entry[1]), _unquoted(entry[2]))
    raise ToolError(
        f'{one_line(text, 60)!r} is not an action. Use "click LABEL" or "set LABEL=VALUE".'
    )


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", text.strip(), flags=re.DOTALL)
