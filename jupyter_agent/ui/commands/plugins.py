"""/plugins: the only way that a plugin is switched on."""

import json
import re
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.plugins.enabled import Plugins
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session

USAGE = "[enable NAME [TOOL…] | disable NAME]"


@command("/plugins", USAGE, "List plugins and MCP servers, or switch one on or off.")
def plugins(session: "Session", argument: str) -> str:
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|([^\s,]+)', argument)]
    match [word.lower() for word in words[:1]] + words[1:]:
        case [] | ["list"]:
            return _listing(session.context)
        case ["enable" | "on", name, *only]:
            return _enable(session.context, name, only)
        case ["disable" | "off", name]:
            return _disable(session.context, name)
    raise AgentError(f"Use /plugins {USAGE}.")


def _enable(ctx: ToolContext, name: str, only: list[str]) -> str:
    from jupyter_agent.tools.plugins.catalogue import find

    offers = ctx.state(Plugins).enable(find(ctx, name), only)
    size = sum(len(offer.description + json.dumps(offer.schema)) for offer in offers)
    rows = [
        f"| {literal(offer.full_name)} | {'yes' if offer.mutates else 'no'} "
        f"| {literal(offer.description)} |"
        for offer in offers
    ]
    head = (
        f"{literal(name)} is on in all your notebooks, and adds {size:,} characters to a request."
    )
    return "\n".join([head, "", "| Tool | Asks | What the model is told |", "|---|---|---|", *rows])


def _disable(ctx: ToolContext, name: str) -> str:
    from jupyter_agent.tools.plugins.cell_tools import CellTools

    if name in ctx.state(CellTools).declared:
        ctx.state(CellTools).remove(name)
        return f"{literal(name)} is no longer a tool. Running its cell makes it one again."
    if name not in ctx.state(Plugins).enabled():
        raise AgentError(f"{one_line(name, 64)} is not on. /plugins lists those that are.")
    ctx.state(Plugins).disable(name)
    return f"{literal(name)} is off."


def _listing(ctx: ToolContext) -> str:
    from jupyter_agent.tools.plugins import catalogue
    from jupyter_agent.tools.plugins.cell_tools import CellTools

    enabled, remarks = ctx.state(Plugins).enabled(), []
    found = {plugin.name: plugin for plugin in catalogue.installed(ctx)}
    try:
        found |= {plugin.name: plugin for plugin in catalogue.configured(ctx)}
    except AgentError as error:
        remarks.append(literal(error))
    rows = [(name, "on", "this kernel") for name in ctx.state(CellTools).declared]
    for name in sorted(found.keys() | enabled.keys()):
        state = f"on, {counted(len(enabled[name]), 'tool')}" if name in enabled else "off"
        origin = found[name].problem or found[name].origin if name in found else "not found here"
        rows.append((name, state, origin))
    lines = [f"| {' | '.join(map(literal, row))} |" for row in rows]
    table = "\n".join(["| Name | State | From |", "|---|---|---|", *lines])
    file = literal(ctx.config_folder / catalogue.SERVERS)
    remarks.append(f"`/plugins enable NAME` switches one on. MCP servers are listed in {file}")
    return "\n\n".join([table if rows else "No plugins are installed or configured.", *remarks])


COMMANDS = (plugins,)
