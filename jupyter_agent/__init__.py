"""An AI agent in your Jupyter kernel. Importing this loads nothing else."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jupyter_agent.core.turn import Turn
    from jupyter_agent.history.check import Difference

__all__ = ["Turn", "ask", "check", "load_ipython_extension", "salvage", "tool", "workspace"]


def load_ipython_extension(shell: Any) -> None:
    from jupyter_agent.ui.boot import install

    install(shell)


def ask(prompt: str) -> "Turn":
    """Take one turn, shown in the current cell. Its `status` says how it ended."""
    from jupyter_agent.ui.magics import session_of

    return session_of().ask(prompt)


def check(run: bool = False) -> list["Difference"]:
    """How Restart and Run All would differ from this kernel. An empty list means that it would not.

    Each difference has a `cell` (its id), `names` and a `reason`. With `run`, the notebook runs in
    a new kernel, and the variables are compared.
    """
    from jupyter_agent.ui.commands.checks import differences
    from jupyter_agent.ui.magics import session_of

    return differences(session_of(), run)


def __getattr__(name: str) -> Any:
    from importlib import import_module

    if name == "salvage":
        return (
            import_module("jupyter_agent.session")
            .Session.current()
            .context.kernel.snapshots.salvage
        )
    if name == "Turn":
        return import_module("jupyter_agent.core.turn").Turn
    if name == "tool":
        return import_module("jupyter_agent.user_tools").tool
    if name == "workspace":
        return import_module("jupyter_agent.workspace")
    raise AttributeError(f"module 'jupyter_agent' has no attribute {name!r}")
