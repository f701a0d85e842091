"""The server's side of the Model Context Protocol, as far as tools need it."""

import re
import threading
from collections.abc import Callable, Sequence
from itertools import count
from typing import IO, Any

from jupyter_agent.agents import rpc
from jupyter_agent.agents.rpc import Message, Sender, part
from jupyter_agent.core.messages import Call, Image, ToolSpec
from jupyter_agent.core.turn import new_id

SERVER_NAME = "jupyter"
VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
PROGRESS_SECONDS = 10  # progress resets the time-out of some clients


def tool_entry(spec: ToolSpec) -> Message:
    return {"name": spec.name, "description": spec.description, "inputSchema": spec.parameters}


def tool_result(text: str, images: Sequence[Image] = (), failed: bool = False) -> Message:
    pictures = [{"type": "image", "mimeType": i.media_type, "data": i.data} for i in images]
    return {"content": [{"type": "text", "text": text}, *pictures], "isError": failed}


class IncomingCall:
    """A call whose client waits for the answer, until it gives up."""

    def __init__(self, server: "McpServer", request: object, params: Message) -> None:
        self.server, self.request = server, request
        self.call = Call(f"call_{new_id()}", params["name"], part(params, "arguments"))
        self.progress_token = part(params, "_meta").get("progressToken")
        self.answered = self.abandoned = False
        # The caller's error and its remedy, if that ended the call.
        self.failure: Callable[[], str] = lambda: ""
        self.on_abandon: Callable[[], None] = lambda: None

    def answer(self, result: Message) -> None:
        if self.server.open_calls.pop(self.request, None) is self:
            self.server.sender.reply(self.request, result)
        self.answered = True

    def abandon(self) -> None:
        if not (self.answered or self.abandoned):
            self.abandoned = True
            self.on_abandon()


class McpServer:
    """One client's connection."""

    def __init__(
        self,
        sender: Sender,
        tools: Sequence[Message],
        take: Callable[[IncomingCall], None],
        instructions: str = "",
        answers_cancelled: bool = False,
    ) -> None:
        """`take` must not block. `answers_cancelled` is for our own client, which keeps them."""
        self.sender, self._tools, self._take = sender, tools, take
        self._instructions, self._answers_cancelled = instructions, answers_cancelled
        self._ended = threading.Event()
        self.open_calls: dict[object, IncomingCall] = {}
        self.client = "An MCP client"

    def serve(self, stream: IO[bytes]) -> None:
        """Answer the client until it goes away."""
        rpc.in_thread(self._report_progress)
        try:
            for message in rpc.messages(stream):
                if isinstance(message, str):
                    why = (
                        f"That line is not a JSON-RPC message of at most {rpc.LONGEST_LINE} bytes."
                    )
                    self.sender.refuse(None, rpc.PARSE_ERROR, why)
                elif message.get("method") == "notifications/cancelled":
                    self._cancel(part(message, "params").get("requestId"))
                elif "method" in message and "id" in message:
                    self._respond(message["id"], message["method"], part(message, "params"))
        finally:
            self._ended.set()
            for call in list(self.open_calls.values()):
                call.abandon()

    def _cancel(self, request: object) -> None:
        if isinstance(request, int | str) and (call := self.open_calls.get(request)):
            if not self._answers_cancelled:
                self.open_calls.pop(request, None)
            call.abandon()

    def _respond(self, request: object, method: str, params: Message) -> None:
        match method:
            case "initialize":
                self.sender.reply(request, self._greeting(params))
            case "ping":
                self.sender.reply(request, {})
            case "tools/list":
                self.sender.reply(request, {"tools": self._tools})
            case "tools/call" if problem := self._problem_with(params):
                self.sender.refuse(request, rpc.INVALID_PARAMS, problem)
            case "tools/call":
                self.open_calls[request] = call = IncomingCall(self, request, params)
                self._take(call)
            case _:
                self.sender.refuse(request, rpc.NO_SUCH_METHOD, "This server offers only tools.")

    def _problem_with(self, params: Message) -> str:
        if params.get("name") not in (names := [tool["name"] for tool in self._tools]):
            return f"There is no such tool. The tools are: {', '.join(names)}."
        if not isinstance(params.get("arguments"), dict | None):
            return "A call's arguments must be a JSON object."
        return ""

    def _greeting(self, params: Message) -> Message:
        about = part(params, "clientInfo")
        # The name begins a prompt, so it must not read as a flag, a command or markup.
        words = re.findall(r"[^\W_][\w.-]*", str(about.get("title") or about.get("name") or ""))
        self.client = " ".join(words)[:40].strip() or self.client
        asked = params.get("protocolVersion")
        greeting: dict[str, Any] = {
            "protocolVersion": asked if asked in VERSIONS else VERSIONS[-1],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": SERVER_NAME, "version": "1"},
        }
        return greeting | ({"instructions": self._instructions} if self._instructions else {})

    def _report_progress(self) -> None:
        for beat in count(1):
            if self._ended.wait(PROGRESS_SECONDS):
                return
            for call in list(self.open_calls.values()):
                if (token := call.progress_token) is not None:
                    self.sender.notify("notifications/progress", progressToken=token, progress=beat)
