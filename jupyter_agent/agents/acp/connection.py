"""One agent process with one ACP session: what it says, calls and asks, as a queue of events."""

import queue
import re
import sys
import threading
import time
from collections.abc import Sequence
from typing import IO

from jupyter_agent.agents import relay, rpc
from jupyter_agent.agents.acp.own_tools import ToolUses
from jupyter_agent.agents.acp.process import AgentProcess
from jupyter_agent.agents.acp.products import Brief, Product
from jupyter_agent.agents.acp.spending import Spending
from jupyter_agent.agents.listener import Listener
from jupyter_agent.agents.mcp import SERVER_NAME, IncomingCall, McpServer, tool_entry
from jupyter_agent.agents.rpc import Message, Sender, part
from jupyter_agent.core.events import TextDelta, ThinkingDelta
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import ToolSpec, UserMessage
from jupyter_agent.core.model import ModelError, VisionUnsupported
from jupyter_agent.core.text import one_line

VERSION = 1
START_SECONDS, SILENCE_SECONDS = 90, 600
AFTER_NONSENSE_SECONDS = 15  # a stray log line is harmless if the protocol goes on after it
EXIT_SECONDS = 1
MOST_NONSENSE = 1000  # lines in a row
AUTH_REQUIRED = -32000
LOGGED_OUT = re.compile(
    r"(status|code|error|HTTP)\W+401\b|unauthori[sz]ed|(?<!proxy )authenticat"
    r"|\b(log|sign)(ged|ed)? in\b|\b(please|run|must)\b.{0,30}\blogin\b|login (is )?required",
    re.I,
)
AGAIN = "Your next prompt starts it again."


@frozen
class Answered:
    """The agent's answer to our request."""

    result: Message


Event = TextDelta | ThinkingDelta | IncomingCall | Answered


class Connection:
    def __init__(
        self, product: Product, command: Sequence[str], instructions: str, tools: Sequence[ToolSpec]
    ) -> None:
        self._product, self._label = product, product.label
        self._tools = [tool_entry(spec) for spec in tools]
        self._uses = ToolUses(names := [spec.name for spec in tools])
        self._events: queue.SimpleQueue[Event | ModelError] = queue.SimpleQueue()
        self._session: object = None
        self._asking, self._asked = threading.Lock(), 0  # the id of our one request under way
        self._heard, self._nonsense = time.monotonic(), list[str]()
        self._takes_images = self._closed = False
        self.calls: list[IncomingCall] = []  # of the current prompt
        self.spending = Spending(product)
        self.prompting = False
        self.refused = ""  # the last tool of its own that it asked for in this prompt
        self.failure: ModelError | None = None
        self._listener = Listener(self._serve_tools)
        self._folder = self._listener.folder / "empty"  # an agent reads what it finds around it
        try:
            self._listener.write_address(address := self._listener.folder / "address.json")
            self._server = [sys.executable, "-I", "-S", relay.__file__, str(address)]
            self._folder.mkdir()
            self._launch = product.launch(Brief(self._server, names, instructions, self._folder))
            whole = [*command, *self._launch.arguments]
            self._process = AgentProcess(whole, self._launch.environment, self._folder)
        except OSError as error:
            self._listener.close()
            cause = f"{self._label} could not be started ({error.strerror}: {command[0]})."
            raise ModelError(f"{cause} Check that it runs in a terminal.") from None
        self._lead = "" if self._launch.has_instructions else instructions
        self._sender = Sender(self._process.input)
        rpc.in_thread(self._read)
        rpc.in_thread(self._notice_exit)

    def open_session(self) -> None:
        # Files and terminals are not offered: they would bypass approval, and could not be undone.
        about = {"name": "jupyter-agent", "version": "1"}
        hello = self._ask(
            "initialize", protocolVersion=VERSION, clientCapabilities={}, clientInfo=about
        )
        if hello.get("protocolVersion") != VERSION:
            raise self._not_acp(f"protocol version {hello.get('protocolVersion')}")
        self._takes_images = bool(
            part(hello, "agentCapabilities", "promptCapabilities").get("image")
        )
        server: Message = {
            "name": SERVER_NAME,
            "command": self._server[0],
            "args": self._server[1:],
        }
        servers: list[Message] = [] if self._launch.has_server else [server | {"env": []}]
        made = self._ask("session/new", cwd=str(self._folder), mcpServers=servers)
        if not isinstance(made.get("sessionId"), str):
            raise self._not_acp("a session with no id")
        self._session = made["sessionId"]

    def prompt(self, message: UserMessage) -> None:
        text = "\n\n".join(filter(None, [self._lead, message.text]))
        if message.images and not self._takes_images:
            raise VisionUnsupported(
                f"{self._label} accepts no images in a prompt. Ask without the image."
            )
        images = [
            {"type": "image", "mimeType": i.media_type, "data": i.data} for i in message.images
        ]
        while not (self._events.empty() or self.failure):
            self._events.get()  # what it said between prompts answers none of them
        self._lead, self.refused, self.calls, self.prompting = "", "", [], True
        blocks = [{"type": "text", "text": text}, *images]
        self._request("session/prompt", sessionId=self._session, prompt=blocks)

    def next_event(self) -> Event:
        """Raises if the agent has failed, or stays silent for too long."""
        self._heard = time.monotonic()
        while (event := self.event_within(0.1)) is None:
            silent = time.monotonic() - self._heard
            if self._nonsense and silent > AFTER_NONSENSE_SECONDS:
                raise self._not_acp(repr(self._nonsense[-1]))
            if silent > (limit := SILENCE_SECONDS if self._session else START_SECONDS):
                raise ModelError(
                    f"{self._label} did not answer for {limit} s, and was ended. {AGAIN}"
                )
        return event

    def event_within(self, seconds: float) -> Event | None:
        try:
            event = self._events.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(event, ModelError):
            raise event
        return event

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self.failure = self.failure or ModelError(f"{self._label} was ended. {AGAIN}")
        if self.prompting:
            self._sender.notify("session/cancel", sessionId=self._session)
        self._sender.close()
        self._process.end()
        self._listener.close()

    def _request(self, method: str, /, **params: object) -> None:
        with self._asking:
            self._asked = self._sender.request(method, **params)

    def _ask(self, method: str, /, **params: object) -> Message:
        self._request(method, **params)
        while not isinstance(event := self.next_event(), Answered):
            pass
        return event.result

    def _fail(self, error: ModelError) -> None:
        if not self.failure:
            self.failure = error
            self._events.put(error)
        self._abandon_calls()

    def _why_it_hung_up(self) -> str:
        """When an agent dies, its calls may end a moment before its exit is seen."""
        if not self.failure and self._process.ends_within(EXIT_SECONDS):
            self._report_exit()
        return str(self.failure or "")

    def _abandon_calls(self) -> None:
        for call in self.calls:
            call.abandon()

    def _not_acp(self, what: str) -> ModelError:
        remedy = "Check acp_command." if self._product.is_custom else "Try another version of it."
        sent = f"{self._label} sent {one_line(what, 100)}"
        return ModelError(f"{sent}, which is not the Agent Client Protocol, version 1. {remedy}")

    # The rest runs in other threads, so that the agent is heard while a card or a script waits.

    def _serve_tools(self, stream: IO[bytes], sender: Sender) -> None:
        McpServer(sender, self._tools, self._take_call).serve(stream)

    def _take_call(self, call: IncomingCall) -> None:
        if not self.prompting:
            call.server.open_calls.pop(call.request)
            why = "No prompt is under way, so the call did not run."
            return call.server.sender.refuse(call.request, rpc.INVALID_PARAMS, why)
        call.failure = self._why_it_hung_up
        self.calls.append(call)
        self._uses.unreported.append(call)
        return self._events.put(call)

    def _notice_exit(self) -> None:
        """A child of the agent may hold its output open."""
        self._process.wait()
        self._report_exit()

    def _report_exit(self) -> None:
        if self.failure:
            return
        how = one_line(self._process.ending(), 240)
        if self._nonsense:
            how += f", after sending {one_line(self._nonsense[-1], 100)!r}, which is not ACP"
        remedy = f"{AGAIN} If this goes on, check that it runs in a terminal."
        remedy = f"{self._product.how_to_log_in}." if LOGGED_OUT.search(how) else remedy
        self._fail(ModelError(f"{self._label} {how}. {remedy}"))

    def _read(self) -> None:
        for message in rpc.messages(self._process.output):
            if isinstance(message, str):
                self._nonsense.append(message)
                if len(self._nonsense) > MOST_NONSENSE:
                    return self._fail(self._not_acp(repr(message)))
                continue
            self._heard, self._nonsense = time.monotonic(), []
            params = part(message, "params")
            match message.get("method"):
                case None:
                    self._take_answer(message)
                case "session/update":
                    self._take_update(part(params, "update"))
                case "session/request_permission":
                    self._sender.reply(message.get("id"), {"outcome": self._permission(params)})
                case _ if "id" in message:
                    self._sender.refuse(message["id"], rpc.NO_SUCH_METHOD, "It is not offered.")
        return self._report_exit()

    def _take_answer(self, message: Message) -> None:
        with self._asking:
            if message.get("id") not in (self._asked, None):
                self._nonsense.append(f"an answer to request {message['id']}, which was not made")
                return
            self._asked = 0
        self.prompting = False
        if message.get("error") is not None:
            self._fail(self._error_from(part(message, "error")))
        else:
            self._abandon_calls()
            self._events.put(Answered(part(message, "result")))

    def _error_from(self, error: Message) -> ModelError:
        data = error.get("data")
        detail = (
            data
            if isinstance(data, str)
            else part(data).get("message") or part(data).get("details")
        )
        said = one_line(": ".join(str(p) for p in (error.get("message"), detail) if p), 300)
        if error.get("code") == AUTH_REQUIRED or LOGGED_OUT.search(said):
            how = self._product.how_to_log_in
            return ModelError(f"{self._label} is not logged in ({said}). {how}, then ask again.")
        cause = f"{self._label} failed: {said.rstrip('.') or 'it gave no reason'}."
        return ModelError(f"{cause} Ask again, or choose another model with /model.")

    def _take_update(self, update: Message) -> None:
        text = part(update, "content").get("text")
        match update.get("sessionUpdate"):
            case "agent_message_chunk" if isinstance(text, str):
                if not text.startswith(self._product.chatter):
                    self._events.put(TextDelta(text))
            case "agent_thought_chunk" if isinstance(text, str):
                self._events.put(ThinkingDelta(text))
            case "usage_update":
                self.spending.note(update)
            case "tool_call" | "tool_call_update":
                use = self._uses.note(update)
                if self._uses.escaped(use):
                    self._fail(self._escape(use))
                elif call := self._uses.call_ended_by(use):
                    call.abandon()

    def _escape(self, use: Message) -> ModelError:
        return ModelError(
            f"{self._label} used a tool of its own ({one_line(str(use.get('title')), 80)}), so it "
            "was "
            "ended. Such a tool runs without your approval, can read data that you do not share, "
            "and cannot be undone. Switch that tool off in the agent's own settings."
        )

    def _permission(self, params: Message) -> Message:
        """Our tools are allowed, since the gate judges them next. All others are refused."""
        use = self._uses.note(part(params, "toolCall"))
        allowed = self._uses.is_ours(use)
        if not allowed:
            self.refused = one_line(str(use.get("title")), 80)
        options = params.get("options")
        for option in map(part, options if isinstance(options, list) else ()):
            if option.get("kind") == ("allow_once" if allowed else "reject_once"):
                return {"outcome": "selected", "optionId": option.get("optionId")}
        return {"outcome": "cancelled"}
