"""An agent that cannot work is named in one line, with the remedy."""

import io
import json
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.agents import rpc
from jupyter_agent.agents.acp import connection
from jupyter_agent.agents.acp.own_tools import ToolUses
from jupyter_agent.agents.outside import OutsideAgents
from jupyter_agent.core.messages import Image, Request, UserMessage
from jupyter_agent.core.model import ModelError, VisionUnsupported
from jupyter_agent.core.options import Options
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.models.registry import Models

HELLO, SESSION = {"result": {"protocolVersion": 1}}, {"result": {"sessionId": "s"}}
ANSWERING = """import json, sys
for answer in json.loads(sys.argv[1]):
    asked = {"id": json.loads(input())["id"]}
    print(answer if isinstance(answer, str) else json.dumps(answer | asked), flush=True)
sys.stdin.read()"""


def answering(*answers):
    return shlex.join([sys.executable, "-S", "-c", ANSWERING, json.dumps(answers)])


def failure_of(name="acp:custom", images=(), **settings):
    agents = OutsideAgents(lambda: Options(**settings))
    try:
        with pytest.raises(ModelError) as raised:
            agents.get(name).reply(Request("", (UserMessage("Hi", images),)), lambda _: None)
    finally:
        agents.close()
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("", "acp_command, which is not set"),
        ("no-such-agent --acp", "no-such-agent, which is not installed"),
        (shlex.quote(__file__), "not executable: put its interpreter first"),
        ("LEVEL=2 agent", "put `env` first"),
        ("sh -c 'echo $0 >&2' ~/agent.py", f"({Path.home()}/agent.py)"),
        (answering(HELLO, {"error": {"message": "No column login in row 401"}}), "failed: No col"),
        (answering(HELLO, {"error": {"message": "Please run /login"}}), "is not logged in"),
        (answering(HELLO, {"error": {"message": "unexpected status 401"}}), "is not logged in"),
        ("agent 'open", "cannot be read"),
        ("sh -c 'echo Usage: agent; exit 2'", "exit code 2, after sending 'Usage: agent'"),
        ("sh -c 'sleep 60 & echo Please log in >&2; exit 1'", "Log in with its own command"),
        ("yes", "sent 'y', which is not the Agent Client Protocol"),
        (answering({"result": {"protocolVersion": 9}}), "protocol version 9"),
        (answering(HELLO, {"result": None}), "a session with no id"),
        (answering(HELLO, {"error": {"code": -32000, "message": "No"}}), "is not logged in"),
        (answering(HELLO, SESSION, {"error": {"message": "Over\nquota"}}), "failed: Over quota."),
        (answering(HELLO, SESSION, {"result": [1]}), "stopped before it had answered"),
    ],
)
def test_a_broken_agent_is_explained(command, expected):
    assert expected in failure_of(acp_command=command)


def test_a_silent_agent_is_ended(monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.3)
    assert "did not answer" in failure_of(acp_command=answering(HELLO, SESSION))
    monkeypatch.setattr(connection, "AFTER_NONSENSE_SECONDS", 0)
    assert "sent '[1, 2]'" in failure_of(acp_command=answering("[1, 2]"))
    assert "request 77" in failure_of(acp_command=answering('{"id": 77, "result": {}}'))


def test_what_cannot_be_promised_is_refused(monkeypatch):
    working = answering(HELLO, SESSION)
    assert "share=schema cannot be enforced" in failure_of(acp_command=working, share="schema")
    assert "max_cost cannot be enforced" in failure_of(acp_command=working, max_cost=0.5)
    assert "no images" in failure_of(acp_command=working, images=(Image("image/png", "AA=="),))
    assert "acp:codex, acp:opencode" in failure_of("acp:claude")
    monkeypatch.setenv("PATH", "")
    assert "npm install -g opencode-ai" in failure_of("ACP: OpenCode")


@pytest.mark.parametrize(
    ("title", "kind", "ours"),
    [
        ("jupyter: run_script", "execute", True),
        ("mcp__jupyter__read_code", None, True),
        ("glob (jupyter MCP Server)", "other", True),
        ("glob", "search", False),
        ("jupyter nbconvert", "execute", False),
        ("echo jupyter_run_script", "execute", False),
        ("other_run_script", "other", False),
    ],
)
def test_only_our_tools_are_allowed(title, kind, ours):
    uses = ToolUses({"run_script", "read_code", "glob"})
    uses.note({"toolCallId": "1", "title": title, "kind": kind})
    assert uses.is_ours(uses.note({"toolCallId": "1", "title": None})) == ours


@given(st.lists(st.binary(max_size=30)), st.text())
def test_no_bytes_hide_the_message_after_them(junk, text):
    message = {"method": "say", "params": {"text": text}}
    line = json.dumps(message, ensure_ascii=False).encode()
    assert list(rpc.messages(io.BytesIO(b"\n".join([*junk, line]))))[-1] == message


def test_an_agent_that_takes_no_images_goes_on_as_a_model_without_vision(tmp_path):
    options = Options(acp_command=answering(HELLO, SESSION))
    models = Models(lambda: options, Secrets(), tmp_path, tmp_path)
    agent, chart = models.get("acp:custom"), Image("image/png", "AA==")
    assert agent.capabilities.vision
    with pytest.raises(VisionUnsupported):  # which the loop recovers from
        agent.reply(Request("", (UserMessage("Hi", (chart,)),)), lambda _: None)
    models.demote(agent.name, "vision")
    assert not agent.capabilities.vision
    options = Options(acp_command="another-agent")
    assert agent.capabilities.vision
