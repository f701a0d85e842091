"""Inline completion: ghost text in a code cell, from a model that knows the live variables."""

from typing import Any

from jupyter_agent.core.options import Options
from jupyter_agent.settings import JupyterAgent, config_folder

OFF = "off"  # overrides a model that the environment sets


def model_of(options: Options) -> str:
    """Empty if completion is off."""
    return "" if options.completion_model.lower() == OFF else options.completion_model


def is_on(shell: Any) -> bool:
    """The page asks this first, so that typing never loads the agent unless completion is on."""
    return bool(model_of(JupyterAgent(config_folder(), parent=shell).options()))


def switch(settings: JupyterAgent, model: str) -> None:
    """The sidebar's switch: on with this model, or off with none. The choice is saved."""
    settings.set("completion_model", model or None, save=True)
    if not model and model_of(settings.options()):
        settings.set("completion_model", OFF)
