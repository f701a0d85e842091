import json
import shutil

import psutil
import pytest

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.turn import Outcome
from tests.support.model_server import call
from tests.tools.plugins.watching import has_ended, wait_until


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-plugins")
    return site


def test_a_package_is_off_until_enabled_and_then_on_in_every_kernel(installed, open_socket):
    socket, other = open_socket(), open_socket()
    assert "| acme | off | package acme-tools 1.0 |" in socket.type()
    assert "no tool named" in socket.call("acme__rate", currency="EUR").text
    assert not (installed / "imported").exists()

    assert "Today's rate." in socket.type("enable acme")
    assert "| acme | on, 2 tools |" in other.type()
    assert not any(map(socket.agent.toolbox.get, ["run_script", "acme__undecorated"]))
    answer = json.loads(other.call("acme__rate", currency="EUR", days="2").text)
    assert (answer["rate"], answer["key"]) == (2.5, None) and not other.cards
    assert answer["pid"] != psutil.Process().pid

    socket.type("disable acme")
    assert "no tool named" in other.call("acme__rate", currency="EUR").text
    assert has_ended(answer["pid"])


def test_plugin_tools_pass_the_gate(installed, socket):
    socket.type("enable acme")
    socket.answers = ["deny", "grant"]
    assert socket.call("acme__run_script", how="crash").outcome is Outcome.DENIED
    for _ in range(2):
        assert 10_000 < len(socket.call("acme__run_script", how="x").text) < 12_100
    assert len(socket.cards) == 2 and '"how": "crash"' in socket.cards[0].body
    assert socket.undo().left == ("whatever acme__run_script did",)
    socket.set(mode="discuss")
    socket.answers = ["deny"]
    assert socket.call("acme__run_script", how="x").outcome is Outcome.DENIED
    socket.set(share="schema")
    assert socket.call("acme__rate", currency="EUR").outcome is Outcome.REFUSED


def test_an_error_a_crash_and_a_hang_each_cost_one_step(installed, socket):
    socket.type("enable acme")
    assert socket.call("acme__rate", currency="XXX").text == "KeyError: 'XXX'"
    crashed = socket.call("acme__run_script", how="crash")
    assert crashed.outcome is Outcome.ERROR
    assert "code 3" in crashed.text and "last words" in crashed.text
    socket.set(script_timeout=0.2)
    assert "no answer in 0.2 s" in socket.call("acme__run_script", how="hang").text
    socket.set(script_timeout=None)
    assert "1.25" in socket.call("acme__rate", currency="EUR").text


def test_a_tool_that_changed_since_it_was_enabled_does_not_run(installed, socket, open_socket):
    socket.type("enable acme rate")
    assert not socket.agent.toolbox.get("acme__run_script")
    source = installed / "acme_tools.py"
    source.write_text(source.read_text().replace("(mutates=False)", ""))
    assert "/plugins enable acme" in open_socket().call("acme__rate", currency="EUR").text


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("enable broken", "No module named 'acme_missing'"),
        ("enable acme nope", "Its tools: rate, run_script"),
        ("enable nope", "No plugin named nope"),
        ("disable acme", "not on"),
        ("enable", "Use /plugins"),
    ],
)
def test_a_failed_command_enables_nothing(installed, socket, argument, cause):
    with pytest.raises(AgentError, match=cause):
        socket.type(argument)
    assert "| on" not in socket.type()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([f"t{n}" for n in range(41)], "limit is 40 tools"),
        (["t0", "x" * 63, "x" * 64], "same name"),
    ],
)
def test_tools_that_cannot_all_be_offered_must_be_chosen(installed, socket, names, cause):
    defined = "".join(f"@tool\ndef {name}(): return 'ran'\n" for name in names)
    (installed / "acme_tools.py").write_text(f"from jupyter_agent import tool\n{defined}")
    with pytest.raises(AgentError, match=cause):
        socket.type("enable acme")
    socket.type("enable acme t0")
    assert socket.call("acme__t0").text == "ran"


def test_nothing_in_the_workspace_offers_a_plugin(site, socket, workspace, monkeypatch):
    shutil.copytree(site, workspace, dirs_exist_ok=True)
    (workspace / ".mcp.json").write_text('{"mcpServers": {"acme": {"command": "python"}}}')
    monkeypatch.syspath_prepend(workspace)
    assert "acme" not in socket.type()


def test_stop_and_a_killed_kernel_each_end_a_hung_plugin(site, start_kernel, model, workspace):
    kernel = start_kernel(env={"PYTHONPATH": str(site)}, approve="all", tier="B")
    (workspace / "asyncio.py").write_text("raise SystemExit('the workspace was on the path')")
    assert kernel.run("%agent /plugins enable acme").status == "ok"

    def hang():
        model.will(call("acme__run_script", how="hang"))
        run = kernel.start("%agent --fresh go")
        wait_until((workspace / "pid").exists)
        pid = int((workspace / "pid").read_text())
        (workspace / "pid").unlink()
        return run, pid

    run, pid = hang()
    assert {"run_script", "acme__run_script"} <= set(model.tools())
    kernel.interrupt()
    assert "Stopped" in kernel.finish(run).error and has_ended(pid)
    _, pid = hang()
    psutil.Process(kernel.manager.provisioner.pid).kill()
    wait_until(lambda: has_ended(pid))
