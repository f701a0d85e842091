"""The plugins that this user could enable. Looking for them runs none of their code.

A server starts in the user's home by default, so that no file beside a notebook can stand in for
its code.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import field
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import is_secret_environment_name

GROUP = "jupyter_agent.tools"
SERVERS = "mcp.json"
SECRET_HEADERS = frozenset({"authorization", "cookie"})
VARIABLE = r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}"
FIELDS: Mapping[str, tuple[type | tuple[type, ...], str]] = {
    "command": (str, "text"), "url": (str, "text"), "cwd": (str, "text"), "type": (str, "text"),
    "args": (list, "a list"), "readOnly": (list, "a list of tool names"),
    "env": (dict, "an object"), "headers": (dict, "an object"),
    "timeout": ((int, float), "a number of seconds"),
}  # fmt: skip


@frozen
class Plugin:
    name: str
    origin: str  # for the user: its package, command or address
    entry_point: str = ""  # module:attribute
    server: Mapping[str, Any] = field(default_factory=dict)  # its entry of `mcpServers`
    problem: str = ""


def installed(ctx: ToolContext) -> Iterator[Plugin]:
    # A kernel imports from its own folder, but what lies there came with the notebook.
    here = {ctx.workspace, Path.cwd().resolve()}
    folders = [folder for folder in sys.path if Path(folder).resolve() not in here]
    for package in distributions(path=folders):
        for point in package.entry_points.select(group=GROUP):
            yield Plugin(point.name, f"package {package.name} {package.version}", point.value)


def configured(ctx: ToolContext) -> Iterator[Plugin]:
    file = ctx.config_folder / SERVERS
    try:
        stored = json.loads(file.read_bytes().strip() or b"{}")
    except FileNotFoundError:
        return
    except (OSError, ValueError, RecursionError) as error:
        raise ToolError(f"Cannot read {file} ({error}). Mend or delete it.") from None
    if stored == {}:
        return
    servers = stored.get("mcpServers", stored.get("servers")) if isinstance(stored, dict) else None
    if not isinstance(servers, dict):
        raise ToolError(f'{file} must look like {{"mcpServers": {{"NAME": {{...}}}}}}. Mend it.')
    for name, server in servers.items():
        if problem := _problem(server):
            yield Plugin(name, "MCP", problem=f"In {file}, {name} {problem}.")
        else:
            yield Plugin(name, f"MCP: {_origin(server)}", server=server)


def _problem(server: object) -> str:
    if not isinstance(server, dict) or not (server.get("command") or server.get("url")):
        return 'needs a "command" or a "url"'
    for key, (kind, wanted) in FIELDS.items():
        if key in server and not isinstance(server[key], kind):
            return f'needs {wanted} as its "{key}"'
    return "" if 0 < server.get("timeout", 1) <= 86_400 else 'needs a "timeout" of 1 to 86,400 s'


def _origin(server: Mapping[str, Any]) -> str:
    """Without arguments, path or query, which may hold a token and would be saved in a cell."""
    if server.get("command"):
        return shlex.quote(server["command"].strip())
    return re.sub(r"(?s)^(\w+://)?(?:[^/]*@)?([^/?#]*).*", r"\1\2", server["url"])


def find(ctx: ToolContext, name: str, is_server: bool | None = None) -> Plugin:
    """A server hides a package of its name, but neither inherits the other's being enabled."""
    sources = {True: (configured,), False: (installed,), None: (configured, installed)}[is_server]
    for plugin in (plugin for source in sources for plugin in source(ctx)):
        if plugin.name == name:
            if plugin.problem:
                raise ToolError(plugin.problem)
            return plugin
    raise ToolError(f"No plugin named {name} is installed or configured. /plugins lists them.")


def launch_settings(ctx: ToolContext, plugin: Plugin) -> dict[str, Any]:
    """What its host needs, with variables filled in. Its keys become secrets of this kernel."""
    if plugin.entry_point:
        return {"entry_point": plugin.entry_point}

    def lookup(found: re.Match[str]) -> str:
        value = {**os.environ, "workspaceFolder": str(ctx.workspace)}.get(found[1], found[2])
        if value is None:
            raise ToolError(f"{plugin.name} needs the environment variable {found[1]}. Set it.")
        return value

    def filled(value: Any) -> Any:
        return re.sub(VARIABLE, lookup, value if isinstance(value, str) else json.dumps(value))

    given = plugin.server
    server = {key: filled(given.get(key, "")).strip() for key in ("command", "url", "cwd", "type")}
    server["args"] = [filled(argument) for argument in given.get("args", ())]
    for key in ("env", "headers"):
        server[key] = {name: filled(value) for name, value in given.get(key, {}).items()}
        for name, value in server[key].items():
            if name.lower() in SECRET_HEADERS or is_secret_environment_name(name.replace("-", "_")):
                ctx.secrets.add([value, value.rpartition(" ")[2]])
    return {"server": server}
