"""The slash commands, the same after `%agent` and in the sidebar. Each family exports COMMANDS."""

from importlib import import_module
from importlib.util import find_spec

from jupyter_agent.ui.commands.command import Command

FAMILIES = ("general", "settings", "turns", "history", "folder", "knowledge", "plugins")


def all_commands() -> dict[str, Command]:
    modules = (import_module(f"{__name__}.{f}") for f in FAMILIES if find_spec(f"{__name__}.{f}"))
    return {command.name: command for module in modules for command in module.COMMANDS}
