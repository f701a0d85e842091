"""The way in: from `%agent`, the sidebar or Python to this kernel's session and its commands."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import collector_paused
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.turn import STOPPED_BY_USER
from jupyter_agent.ui.completing import complete
from jupyter_agent.ui.submission import COMMAND

if TYPE_CHECKING:
    from jupyter_agent.core.messages import Image
    from jupyter_agent.link.channel import Message
    from jupyter_agent.session import Session


def session_of(shell: Any = None) -> "Session":
    """That of this shell, or else of the current one, ready to answer the page."""
    try:
        with stop_held(), collector_paused():  # Stop would leave modules half imported
            from jupyter_agent.session import Session

            session = Session.of(shell) if shell else Session.current()
    except KeyboardInterrupt:
        raise AgentError(STOPPED_BY_USER) from None
    session.link.answer = partial(_answer_page, session)
    return session


def run_magic(shell: Any, line: str, cell: str | None) -> None:
    session = session_of(shell)
    submit(session, line if cell is None else f"{line}\n{cell}", session.front_end.cell_id)


def submit(
    session: "Session", text: str, origin: str | None, images: Sequence["Image"] = ()
) -> None:
    session.submit(text, origin, images, as_command=partial(_run_command, session))


def _run_command(session: "Session", text: str) -> bool:
    if not (typed := COMMAND.fullmatch(text or "/help")):
        return False
    from jupyter_agent.ui.commands import all_commands

    commands, name = all_commands(), typed[1].lower()
    if name not in commands:
        if Path(typed[1]).exists():
            return False
        close = get_close_matches(name, commands, 1)
        hint = f"Did you mean {close[0]}?" if close else "/help lists them."
        raise AgentError(f"There is no command {name}. {hint}")
    if reply := commands[name].run(session, (typed[2] or "").strip()):
        session.view.say(reply)
    return True


def _answer_page(session: "Session", message: "Message") -> object:
    from jupyter_agent.ui.questions import answer

    return answer(session, message)


def matches(shell: Any, context: Any) -> dict[str, Any]:
    """An IPython matcher's result."""
    from IPython.core.completer import SimpleCompletion

    typed = re.sub(r"^.*?%agent(?!\S)", "", context.text_until_cursor)
    found = complete(session_of(shell), typed)
    return {
        "completions": [SimpleCompletion(text, type="agent") for text in found],
        "matched_fragment": re.split(r"\s+", typed)[-1],
        "suppress": bool(found),
    }


def word_endings(shell: Any, line: str, ending: str) -> list[str]:
    """What an older IPython should put in place of `ending`, which leaves out a leading @."""
    typed = line.partition("%agent")[2]
    kept = len(re.split(r"\s+", typed)[-1]) - len(ending)
    return [text[kept:] for text in complete(session_of(shell), typed)]
