"""`/serve`: this kernel, offered to the user's own coding agent."""

import atexit
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.grants import EVERYTHING, Grants
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.turn import SIDEBAR, STOPPED_BY_USER
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.serving.calls import Calls
    from jupyter_agent.serving.server import Server
    from jupyter_agent.serving.summoner import Summoner
    from jupyter_agent.session import Session

CALL = re.compile(r"call_\w+")  # what the page submits after /serve, when told that a call waits
UNATTENDED = "/serve needs you there to approve the coding agent's calls. This run is unattended."
NO_FLAGS = (
    "/serve did not start: a flag lasts one turn, so it would not apply to the coding agent. "
    "Set the mode first, as with `/mode discuss`, then run /serve alone."
)
STOPPED = "Coding agents can no longer use this kernel, and their permissions have ended."
HOW = """Your coding agent can now use this kernel. Add it to the agent once, in a terminal:

```
claude mcp add jupyter -- {command}
codex mcp add jupyter -- {command}
```

Any other MCP client takes the command after `--`. The agent will see {seen}. {where}"""
IN_SIDEBAR = "Its calls and their cards appear in the sidebar, until `/serve off` or a restart."
IN_CELL = "Its calls and their cards appear here. This cell runs until you interrupt the kernel."


class Serving:
    def __init__(self, _context: ToolContext) -> None:
        self._running: tuple[Server, Calls] | None = None
        self._summoner: Summoner | None = None
        atexit.register(self.stop)

    @property
    def grants(self) -> list[tuple[str, Grants]]:
        """Each connected client's name, with what it has been allowed."""
        held = list(self._running[0].grants.items()) if self._running else []
        return [(client.client, grants) for client, grants in held]

    def on_clear(self) -> None:
        for _, grants in self.grants:
            grants.end(EVERYTHING)

    def start(self, session: "Session") -> tuple["Server", "Calls"]:
        from jupyter_agent.serving.calls import Calls
        from jupyter_agent.serving.server import Server
        from jupyter_agent.serving.tools import list_variables

        with stop_held():
            if not self._running:
                session.agent.toolbox.add(list_variables)
                server = Server(_notebook(session))
                calls = Calls(
                    server,
                    session.agent,
                    session.models.agents,
                    session.secrets,
                    lambda prompt, flags: session.submit(prompt, SIDEBAR, flags=flags),
                )
                self._running = server, calls
            return self._running

    def through_page(self, session: "Session") -> None:
        from jupyter_agent.serving.calls import title
        from jupyter_agent.serving.summoner import Summoner

        server, link = self.start(session)[0], session.link
        server.name(_notebook(session))
        self._summoner = self._summoner or Summoner(
            server,
            session.shell,
            lambda incoming, any_page: link.summon(
                f"/serve {incoming.call.id}", title(incoming), any_page
            ),
        )

    def take(self, call: str) -> str:
        if not (self._running and (incoming := self._running[0].take(call))):
            return "The coding agent cancelled this call, or another tab is handling it."
        if failure := self._running[1].take(incoming):
            raise AgentError(failure)
        return ""

    def in_this_cell(self, session: "Session") -> None:
        from jupyter_agent.serving.calls import title

        server, calls = self.start(session)
        failure = ""
        with suppress(KeyboardInterrupt):
            while failure != STOPPED_BY_USER:
                if incoming := server.take_next(0.1):
                    session.view.say(f"**{literal(title(incoming))}**")
                    if failure := calls.take(incoming):
                        session.view.say(literal(failure))

    def stop(self) -> bool:
        running, summoner, self._running, self._summoner = self._running, self._summoner, None, None
        if summoner:
            summoner.close()
        if running:
            running[0].close()
        return bool(running)


def _notebook(session: "Session") -> str:
    if file := session.link.marker.get("file"):
        return str(session.folder / file.rpartition("/")[2])
    return str(session.timeline.page.path() or session.folder)


def _instructions(session: "Session", where: str) -> str:
    from jupyter_agent.serving.directory import command_line

    private = session.agent.options.share == "schema"
    seen = "names, types and shapes (share=schema)" if private else "your cells and your data"
    return HOW.format(command=command_line(), seen=seen, where=where)


@command("/serve", "[off]", "Offer this kernel to your own coding agent, through MCP.")
def serve(session: "Session", argument: str) -> str:
    serving = session.context.state(Serving)
    if CALL.fullmatch(argument):
        return serving.take(argument)
    if argument.lower() == "off":
        return STOPPED if serving.stop() else "/serve is already off."
    if argument.lower() not in ("", "on"):
        raise AgentError("/serve takes nothing, or `off`.")
    if session.agent.flags:
        raise AgentError(NO_FLAGS)
    if not session.cards.present:
        return UNATTENDED
    if session.link.live:
        serving.through_page(session)
        return _instructions(session, IN_SIDEBAR)
    serving.start(session)
    try:
        session.view.say(_instructions(session, IN_CELL))
        serving.in_this_cell(session)
    finally:
        serving.stop()
    return STOPPED


COMMANDS = (serve,)
