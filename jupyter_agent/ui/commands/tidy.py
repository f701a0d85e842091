"""`/tidy`: dropping the loop variables and scratch names that the agent's scripts left."""

from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import counted
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session


@command("/tidy", "", "Delete the loop variables and scratch names that the agent left behind.")
def tidy(session: "Session", argument: str) -> str:
    from jupyter_agent.history.recorder import Recorder

    if argument:
        raise AgentError("Type /tidy alone. To delete a variable of your choice, use `del`.")
    kernel = session.context.kernel
    if not (names := kernel.snapshots.drop_temporaries()):
        return "The agent has left no loop variables or scratch names."
    # Nothing reads them, so /check has no reason to call this a difference from Run All.
    Recorder.of(kernel.shell).skip()
    return f"Deleted {counted(len(names), 'scratch name')}: {literal(', '.join(names))}."


COMMANDS = (tidy,)
