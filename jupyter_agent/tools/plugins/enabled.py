"""The plugins that this user has enabled, as tools of this kernel.

A plugin's tools are saved as they were when it was enabled. So a turn starts no process until it
calls one, and a server cannot later tell the model something that the user has not seen listed.
"""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.charts import LARGEST_IMAGE, MOST_IMAGES
from jupyter_agent.core.effects import Ask, Assessment, Effect, Grant
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Notice, Progress
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import Image, ToolSpec
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.tools import Tool
from jupyter_agent.core.turn import Outcome, Result, Turn
from jupyter_agent.core.undo import Irreversible
from jupyter_agent.files.own_files import save

if TYPE_CHECKING:
    from jupyter_agent.tools.plugins.catalogue import Plugin
    from jupyter_agent.tools.plugins.connection import Connection

CALL_TIMEOUT = 120  # seconds
MOST_TOOLS = 40  # of one plugin
LARGEST_SCHEMAS = 60_000  # characters, of one plugin
LONGEST_RESULT = 12_000
PICTURES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})


@frozen
class Offer:
    """One tool of an enabled plugin."""

    plugin: str
    is_server: bool
    name: str
    description: str
    schema: Mapping[str, Any]
    mutates: bool

    @property
    def full_name(self) -> str:
        """No built-in tool has two underscores in its name, so none can be replaced."""
        name = re.sub(r"[^A-Za-z0-9_]", "_", f"{self.plugin[:24]}__{self.name}")
        return (f"_{name}" if name[0].isdigit() else name)[:64]


class Plugins(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx, self._file = ctx, ctx.config_folder / "plugins.json"
        self._connections: dict[str, Connection] = {}
        self._offered: dict[str, Offer] = {}
        self._warned = ""
        self._offer_saved()

    def before_turn(self, turn: Turn) -> None:
        """Another kernel may have enabled or disabled one."""
        if (problem := self._offer_saved()) and problem != self._warned:
            self._ctx.emit(Notice(problem, warning=True))
        self._warned = problem

    def enabled(self) -> dict[str, list[Offer]]:
        try:
            stored = json.loads(self._file.read_bytes())
            return {name: [Offer(**tool) for tool in tools] for name, tools in stored.items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, AttributeError, RecursionError):
            remedy = "Delete it, and enable them again."
            raise ToolError(f"No plugin is on: {self._file} cannot be read. {remedy}") from None

    def enable(self, plugin: "Plugin", only: Sequence[str] = ()) -> list[Offer]:
        self._close(plugin.name)
        try:
            offers = _chosen(plugin, self._start(plugin).tools, only)
            self._save(self.enabled() | {plugin.name: offers})
        except BaseException:
            self._close(plugin.name)
            raise
        return offers

    def disable(self, name: str) -> None:
        self._save({other: offers for other, offers in self.enabled().items() if other != name})

    def _save(self, enabled: Mapping[str, Sequence[Offer]]) -> None:
        save(self._file, json.dumps(enabled, indent=1, default=vars).encode())
        self._offer_saved()

    def _offer_saved(self) -> str:
        """Returns what is wrong with the file, if anything."""
        try:
            enabled, problem = self.enabled(), ""
        except ToolError as error:
            enabled, problem = {}, str(error)
        for name in self._connections.keys() - enabled.keys():
            self._close(name)
        toolbox = self._ctx.agent.toolbox
        for name in self._offered:
            toolbox.remove(name)
        self._offered = {}
        for offer in (offer for offers in enabled.values() for offer in offers):
            if not toolbox.get(offer.full_name):
                self._offered[offer.full_name] = offer
                toolbox.add(self._tool(offer))
        return problem

    def _tool(self, offer: Offer) -> Tool:
        return Tool(
            offer.full_name,
            partial(self._call, offer),
            offer.mutates,
            f"Calling {offer.full_name}",
            effects=partial(_assess, offer),
            core=True,
            declared=ToolSpec(offer.full_name, offer.description, offer.schema),
        )

    def _call(self, offer: Offer, ctx: ToolContext, /, **arguments: Any) -> Result:
        from jupyter_agent.tools.plugins.catalogue import find

        plugin = find(ctx, offer.plugin, offer.is_server)
        connection = self._start(plugin)
        now = {tool.name: tool for tool in _offers(plugin, connection.tools)}.get(offer.name)
        if now is None or (now.schema, now.mutates) != (offer.schema, offer.mutates):
            again = f"`/plugins enable {offer.plugin}`"
            raise ToolError(
                f"This tool has changed since it was enabled. The user must run {again}."
            )
        if offer.mutates:
            ctx.record(Irreversible(f"whatever {offer.full_name} did"))
        timeout = plugin.server.get("timeout") or ctx.options.script_timeout or CALL_TIMEOUT
        request = {"tool": offer.name, "arguments": arguments, "folder": str(ctx.workspace)}
        return _result(ctx, offer, connection.exchange(request, timeout))

    def _start(self, plugin: "Plugin") -> "Connection":
        from jupyter_agent.tools.plugins.catalogue import launch_settings
        from jupyter_agent.tools.plugins.connection import Connection

        settings = launch_settings(self._ctx, plugin)
        running = self._connections.get(plugin.name)
        if running is None or not running.alive or running.settings != settings:
            self._close(plugin.name)
            if self._ctx.agent.running:
                self._ctx.emit(Progress(f"Starting {plugin.name}"))
            running = self._connections[plugin.name] = Connection(self._ctx, plugin.name, settings)
        return running

    def _close(self, name: str) -> None:
        if connection := self._connections.pop(name, None):
            connection.close()


def _offers(plugin: "Plugin", listed: Sequence[Mapping[str, Any]]) -> list[Offer]:
    vouched = plugin.server.get("readOnly", ())
    return [
        Offer(
            plugin.name,
            not plugin.entry_point,
            tool["name"],
            one_line(tool["description"] or tool["name"], 1024),
            {"type": "object", "properties": {}, **tool["schema"]},  # some providers need both
            tool["mutates"] and tool["name"] not in vouched,
        )
        for tool in listed
    ]


def _chosen(
    plugin: "Plugin", listed: Sequence[Mapping[str, Any]], only: Sequence[str]
) -> list[Offer]:
    offers = _offers(plugin, listed)
    names = [offer.name for offer in offers]
    known = f"Its tools: {one_line(', '.join(names), 4000)}."
    choose = f"Choose some with `/plugins enable {plugin.name} TOOL TOOL`."
    if not offers:
        raise ToolError(f"{plugin.name} offers no tools, so there is nothing to enable.")
    if unknown := [name for name in only if name not in names]:
        raise ToolError(f"{plugin.name} has no tool named {unknown[0]}. {known}")
    offers = [offer for offer in offers if offer.name in (only or names)]
    if len({offer.full_name for offer in offers}) < len(offers):
        raise ToolError(f"Two of its tools would get the same name. {choose} {known}")
    if len(offers) > MOST_TOOLS or len(json.dumps(offers, default=vars)) > LARGEST_SCHEMAS:
        raise ToolError(
            f"The limit is {MOST_TOOLS} tools and {LARGEST_SCHEMAS:,} characters of schemas. "
            f"{choose} {known}"
        )
    return offers


def _assess(offer: Offer, ctx: ToolContext, /, **_arguments: Any) -> Assessment:
    title = f"Call {offer.name}, of the plugin {offer.plugin}?"
    if not offer.mutates:
        return Assessment(ask=Ask.YES if ctx.options.approve == "strict" else Ask.NO, title=title)
    return Assessment(
        frozenset({Effect.PROCESS}),
        Ask.YES,
        grant=Grant(
            f"plugin:{offer.full_name}",
            "Allow this tool",
            optional=True,
            covers=f"Any call of {offer.full_name}",
        ),
        title=title,
        notes=("It runs outside the kernel, so undo does not cover it.",),
    )


def _result(ctx: ToolContext, offer: Offer, reply: Mapping[str, Any]) -> Result:
    given = reply.get("images", ())
    usable = [
        Image(kind, data) for kind, data in given if kind in PICTURES and len(data) <= LARGEST_IMAGE
    ]
    images = tuple(usable[:MOST_IMAGES])
    text = head_and_tail(ctx.secrets.redact(reply["text"]), LONGEST_RESULT)
    text = text.encode(errors="replace").decode()
    if left_out := len(given) - len(images):
        text += f"\n[{left_out} of its images left out]"
    if reply.get("failed"):
        fingerprint = f"{offer.full_name}: {one_line(text, 60)}"
        return Result(text or "It failed.", outcome=Outcome.ERROR, fingerprint=fingerprint)
    return Result(text or "Done.", one_line(text), images=images)
