"""/cd: the only way that the workspace changes."""

import os
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.files import paths
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session


@command("/cd", "[FOLDER]", "Show or change the workspace.")
def cd(session: "Session", argument: str) -> str:
    context, named = session.context, argument
    if not named:
        return f"The workspace is {literal(str(context.workspace))}"
    if len(named) > 1 and named[0] == named[-1] and named[0] in "'\"":
        named = named[1:-1]
    folder = paths.resolve(context, named)
    if paths.names_secret(context, named):
        raise AgentError(f"{folder} may hold keys or credentials. Choose another folder.")
    try:
        os.chdir(folder)  # so that scripts and tools agree on what a relative path means
    except OSError as error:
        raise AgentError(f"Cannot move to {folder}: {error.strerror}. Name a folder.") from None
    context.workspace = folder
    return f"The workspace and the kernel's working folder are now {literal(str(folder))}"


COMMANDS = (cd,)
