"""Telling the agent's calls of our tools from uses of its own, which would escape the gate."""

import re
from collections.abc import Collection

from jupyter_agent.agents.mcp import SERVER_NAME, IncomingCall
from jupyter_agent.agents.rpc import Message, part

# The kinds of tool, in ACP's words, that reach files, commands or the network.
ACTING = ("read", "edit", "delete", "move", "search", "execute", "fetch")
TITLE = re.compile(
    rf"(?:Tool: )?(?:mcp[_.]+)?{SERVER_NAME}[_./:-]+ ?([\w-]+)"
    rf"|([\w-]+) \({SERVER_NAME} MCP Server\)"
)


class ToolUses:
    """What the agent reports of its tool calls, each in several partial updates."""

    def __init__(self, our_tools: Collection[str]) -> None:
        self._our_tools = our_tools
        self._uses: dict[str, Message] = {}
        self._ours: set[str] = set()
        self.unreported: list[IncomingCall] = []  # calls whose end the agent has yet to report

    def note(self, update: Message) -> Message:
        """All that is now known of the use that this update is about."""
        key = str(update.get("toolCallId"))
        use = self._uses.setdefault(key, {})
        use |= {name: value for name, value in update.items() if value is not None}
        if self._is_named_ours(use):  # some agents change the title afterwards
            self._ours.add(key)
        return use

    def is_ours(self, use: Message) -> bool:
        return str(use.get("toolCallId")) in self._ours

    def escaped(self, use: Message) -> bool:
        """Whether one of the agent's own tools has run, bypassing the gate."""
        done = use.get("status") == "completed"
        return done and use.get("kind") in ACTING and not self.is_ours(use)

    def call_ended_by(self, use: Message) -> IncomingCall | None:
        """An agent may give up on a call without telling the MCP server."""
        if not self.is_ours(use) or use.get("status") not in ("completed", "failed"):
            return None
        self._uses.pop(str(use.get("toolCallId")))
        given = use.get("rawInput"), part(use, "rawInput").get("arguments")
        ended = next((call for call in self.unreported if call.call.arguments in given), None)
        if ended:
            self.unreported.remove(ended)
        return ended

    def _is_named_ours(self, use: Message) -> bool:
        title = str(use.get("title"))
        if named := TITLE.fullmatch(title):
            return (named[1] or named[2]) in self._our_tools
        # Its own tools may share a bare name with ours, such as read_file, but not run_script.
        harmless = use.get("kind") not in ACTING or title == "run_script"
        return title in self._our_tools and harmless
