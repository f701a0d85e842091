"""Inline completion: ghost text in a code cell, from a model that knows the live variables."""

from typing import Any

from jupyter_agent.core.options import OFF
from jupyter_agent.settings import JupyterAgent, config_folder


def is_on(shell: Any) -> bool:
    """The page asks this first, so that typing never loads the agent unless completion is on."""
    return bool(JupyterAgent(config_folder(), parent=shell).options().completer)


def switch(settings: JupyterAgent, model: str) -> None:
    """The sidebar's switch: on with this model, or off with none. The choice is saved."""
    settings.set("completion_model", model or None, save=True)
    if not model and settings.options().completer:
        settings.set("completion_model", OFF)
