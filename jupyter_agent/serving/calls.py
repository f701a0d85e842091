"""Taking a client's call as an ordinary turn, and answering it however the turn ends."""

from collections.abc import Callable, Mapping
from typing import Any

from jupyter_agent.agents.mcp import IncomingCall, McpServer, tool_result
from jupyter_agent.agents.outside import OutsideAgents
from jupyter_agent.agents.rpc import Message
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.grants import Grants
from jupyter_agent.core.loop import Agent
from jupyter_agent.core.prompts import prompt
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.turn import STOPPED_BY_USER, Outcome, Status, Turn
from jupyter_agent.serving.caller import Caller
from jupyter_agent.serving.server import Server

Submit = Callable[[str, Mapping[str, Any]], object]  # a prompt, and settings for its turn alone


def title(incoming: IncomingCall) -> str:
    return f"{incoming.server.client} called {incoming.call.name}"


class Calls:
    def __init__(
        self, server: Server, agent: Agent, outside: OutsideAgents, secrets: Secrets, submit: Submit
    ) -> None:
        self._server, self._agent, self._outside = server, agent, outside
        self._secrets, self._submit = secrets, submit
        self._told_of_schema: set[McpServer] = set()

    def take(self, incoming: IncomingCall) -> str:
        """Returns why the turn ended early, if it did."""
        agent, client = self._agent, incoming.server
        caller, before = Caller(incoming, vision=agent.options.vision is not False), agent.turn
        grants, failure = self._server.grants.get(client) or Grants(), STOPPED_BY_USER
        self._outside.client = caller
        self._outside.watch(incoming, client.client)
        try:
            with agent.gate.holding(grants):
                self._submit(title(incoming), self._settings(caller))
            failure = ""
        except AgentError as error:
            failure = str(error) if agent.turn is before else agent.turn.reason or str(error)
        finally:
            with stop_held():
                self._outside.client = None
                turn = None if agent.turn is before else agent.turn
                result = caller.result() or self._cut_short(incoming, turn, failure)
                # Calls sent before the client has heard of this may build on it.
                if not turn or turn.status is Status.STOPPED or _was_denied(turn):
                    why = "An earlier call of yours was denied or stopped."
                    self._server.turn_away(why, lambda other: other.server is client)
                incoming.answer(self._with_rules(result, client))
        return failure

    def _settings(self, caller: Caller) -> dict[str, Any]:
        options = self._agent.options
        return {
            "model": caller.name,
            "agent_mode": True,
            "replay": "never",
            "mode": "discuss" if options.mode == "plan" else options.mode,  # a client plans alone
            "moderation_model": options.moderation_model or options.model,
        }

    def _cut_short(self, incoming: IncomingCall, turn: Turn | None, failure: str) -> Message:
        """The reason has not passed the outbound filter, and an error's text may hold values."""
        private = self._agent.options.share == "schema" and turn and turn.status is Status.ERROR
        why = "The notebook shows why." if private and not incoming.abandoned else failure
        began = turn and any(step.approved_by for step in turn.steps)
        ran = (
            "The call was cut short, and may have run in part."
            if began
            else "The call did not run."
        )
        return tool_result(f"{ran} {self._secrets.scrub(why)}", failed=True)

    def _with_rules(self, result: Message, client: McpServer) -> Message:
        if self._agent.options.share != "schema" or client in self._told_of_schema:
            return result
        self._told_of_schema.add(client)
        return result | {
            "content": [*result["content"], {"type": "text", "text": prompt("schema")}]
        }


def _was_denied(turn: Turn) -> bool:
    return any(step.outcome is Outcome.DENIED for step in turn.steps)
