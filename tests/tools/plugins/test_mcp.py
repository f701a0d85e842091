import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.turn import Outcome
from tests.tools.plugins.watching import has_ended, wait_until

SAMPLE = str(Path(__file__).with_name("sample_server.py"))


@pytest.mark.heavy
def test_the_published_time_server_works_over_stdio(socket, open_socket):
    socket.configure(
        time={"command": "python ", "args": ["-m", "mcp_server_time"], "readOnly": ["convert_time"]}
    )
    assert "| time | off | MCP: python |" in socket.type()
    socket.type("enable time")
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Kolkata"}
    result = socket.call("time__convert_time", time="12:00", **zones)
    assert "T17:30" in json.loads(result.text)["target"]["datetime"] and not socket.cards
    failed = socket.call("time__get_current_time", timezone="Mars/Olympus")
    assert failed.outcome is Outcome.ERROR and "Mars/Olympus" in failed.text
    assert len(socket.cards) == 1

    running = psutil.Process().children()
    assert open_socket().agent.toolbox.get("time__convert_time").core
    assert psutil.Process().children() == running  # offering its tools starts nothing


def test_a_stdio_server_that_crashes_or_hangs_costs_one_step(socket, monkeypatch):
    monkeypatch.setenv("SOURCE", "a-long-team-token")
    monkeypatch.setenv("OTHER", "not passed on")
    server = {"command": sys.executable, "args": [SAMPLE], "env": {"TEAM_TOKEN": "${SOURCE}"}}
    socket.configure(team=server)
    socket.type("enable team")
    assert socket.call("team__picture").images[0].data == "cGl4ZWxz"
    assert "no such table" in socket.call("team__misbehave", how="raise").text
    assert "plugin team failed" in socket.call("team__misbehave", how="crash").text

    cards = len(socket.cards)
    pid, *environment = socket.call("team__who_am_i").text.split()
    assert environment == ["[redacted]", "None"]
    assert len(socket.cards) == cards + 1  # though the server says that it only reads
    socket.configure(team=server | {"timeout": 0.2})
    assert "no answer in 0.2 s" in socket.call("team__misbehave", how="hang").text
    wait_until(lambda: has_ended(int(pid)))


@pytest.mark.parametrize(
    ("kind", "path"), [("http", "mcp"), pytest.param("sse", "sse", marks=pytest.mark.slow)]
)
def test_an_http_server_gets_its_headers_and_its_loss_costs_one_step(socket, kind, path):
    with subprocess.Popen([sys.executable, SAMPLE, kind], stdout=subprocess.PIPE) as server:
        try:
            address = f"http://127.0.0.1:{int(server.stdout.readline())}"
            headers = {"Authorization": "Bearer a-long-team-token"}
            socket.configure(team={"type": kind, "url": f"{address}/{path}", "headers": headers})
            socket.type("enable team")
            assert f"| team | on, 3 tools | MCP: {address} |" in socket.type()
            assert socket.call("team__who_am_i").text == "Hello, [redacted]"
            lost = socket.call("team__misbehave", how="crash")
            assert lost.outcome is Outcome.ERROR and "plugin team failed" in lost.text
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({}, 'needs a "command" or a "url"'),
        ({"command": "x", "args": "-v"}, 'a list as its "args"'),
        ({"command": "x", "timeout": -1}, '"timeout"'),
        ({"command": "x", "env": {"A": "${NOT_SET_ANYWHERE}"}}, "variable NOT_SET_ANYWHERE"),
        ({"command": "/no/such/program"}, "/no/such/program. was not found"),
        ({"command": "python -m server"}, 'arguments in "args"'),
    ],
)
def test_a_bad_entry_is_one_line_and_spares_the_others(socket, server, cause):
    socket.configure(bad=server, good={"command": "python"})
    with pytest.raises(AgentError, match=cause) as raised:
        socket.type("enable bad")
    assert "\n" not in str(raised.value) and "| good | off |" in socket.type()


def test_the_listing_shows_no_token(socket):
    socket.configure(a={"url": "https://ann:pw@mcp.example/k/TOKEN?key=TOKEN"})
    assert "| a | off | MCP: https://mcp.example |" in socket.type()


@pytest.mark.parametrize("text", ["{", "[]", '{"mcpServers": []}', "[" * 100_000], ids=range(4))
def test_damaged_files_are_named_and_turns_go_on(socket, text):
    socket.configure()
    (socket.context.config_folder / "mcp.json").write_text(text)
    assert "Mend" in socket.type()
    (socket.context.config_folder / "plugins.json").write_text('{"a": 1}')
    for _ in range(2):
        assert "no tool named" in socket.call("a__b").text
    notices = [event.text for event in socket.events if isinstance(event, Notice)]
    assert len(notices) == 1 and "plugins.json cannot be read" in notices[0]
