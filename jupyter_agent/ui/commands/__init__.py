"""The slash commands, the same after `%agent` and in the sidebar. Each family exports COMMANDS."""

from importlib import import_module

from jupyter_agent.ui.commands.command import Command

FAMILIES = (
    "general",
    "settings",
    "grants",
    "turns",
    "run",
    "history",
    "checks",
    "tidy",
    "folder",
    "knowledge",
    "plugins",
    "serve",
)


def all_commands() -> dict[str, Command]:
    modules = (import_module(f"{__name__}.{family}") for family in FAMILIES)
    return {command.name: command for module in modules for command in module.COMMANDS}
