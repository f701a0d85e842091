"""The official MCP client against a served kernel that has no extension."""

import json
import re
import shlex
import socket
import stat
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from jupyter_agent.core.errors import AgentError
from jupyter_agent.serving import directory, notebooks
from jupyter_agent.serving.directory import Entry
from tests.agents.clients import connected, text_of
from tests.support.kernel import PATIENCE, Kernel, user_environment

SECRET = "hunter2-of-the-warehouse"


def serve(kernel, cell="serving"):
    run = kernel.start("%agent /serve", cell=cell)
    kernel.until(run, lambda: "claude mcp add" in run.text)
    return run


def approve(kernel, run, future, label="Allow once"):
    assert kernel.until(run, lambda: False) == "card"
    kernel.click(run, label)
    return text_of(future.result(PATIENCE))


def stop(kernel, run):
    kernel.interrupt()
    assert kernel.finish(run).status == "ok" and "can no longer use" in run.text


def entries(home):
    return list(home.glob("data/runtime/agent-served-*"))


def test_a_client_works_in_the_kernel_through_cards(start_kernel, home, model):
    kernel = start_kernel(env={"WAREHOUSE_PASSWORD": SECRET})
    kernel.run("import os; sales = [3, 4]; note = os.environ['WAREHOUSE_PASSWORD'] + '!'")
    kernel.run("import sqlite3; shop = sqlite3.connect(':memory:')")
    assert "This run is unattended" in kernel.run("%agent /serve", headless=True).text
    assert "did not start: a flag" in kernel.run("%agent --mode discuss /serve").error
    assert not entries(home)

    run = serve(kernel)
    pasted = shlex.split(re.search(r"claude mcp add jupyter -- (.*)", run.text)[1])
    with connected({"HOME": str(home)}, command=pasted) as agent:
        assert agent.tools().keys() >= {"list_variables", "read_cells", "run_script"}
        assert "sales" in agent.call("list_variables")
        assert agent.call("run_script", source="print(sum(sales), note)") == "7 [redacted]!"
        assert "source" in agent.call("run_script", code="1")

        first, second = (agent.start("run_script", source="sales.clear()") for _ in range(2))
        assert "denied" in approve(kernel, run, first, "Deny")
        assert "did not run" in text_of(second.result(PATIENCE))

        waiting = agent.start("run_script", source="sales.pop()")
        assert kernel.until(run, lambda: False) == "card"
        waiting.cancel()
        assert "did not run" in agent.call("collect_result")
        kernel.until(run, lambda: "its card was closed" in run.text)

        assert "3 items" in approve(
            kernel, run, agent.start("run_script", source="sales.append(5)")
        )
        assert agent.call("run_script", source="print(sum(sales))") == "12"
        assert "42" in agent.call("run_sql", query="select 6 * 7", connection="shop")
        assert "42" in agent.call("run_sql", query="select 6 * 7")
        assert "ZeroDivisionError" in agent.call("run_script", source="1 / 0")
        assert "sales" in agent.call("list_variables")
        stop(kernel, run)
        assert "is not served" in agent.call("list_variables") and not entries(home)
    assert kernel.value("sales") == [3, 4, 5]
    history = kernel.run("%agent /history").text
    assert "Some Agent called run_script" in history and "stale" not in history
    assert "for this answer" not in run.text
    assert "turns: no usage was reported" in kernel.run("%agent /cost").text
    kernel.run("%agent /undo")  # it passes over the calls that only looked
    assert kernel.value("sales") == [3, 4] and not model.requests


def test_a_call_never_moves_to_another_kernel_unasked(tmp_path, monkeypatch):
    served = []
    monkeypatch.setattr(directory, "entries", lambda _: served)
    monkeypatch.setattr(notebooks, "KernelLink", Link)

    def taker(notebook, before, after, named=""):
        """Which kernel takes the next call, once kernel 1 has been used."""
        choices = notebooks.Notebooks(tmp_path, "")
        served[:] = [Entry(tmp_path / f"old-{n}", notebook, n) for n in before]
        choices.choose(f"{notebook} (kernel 1)", "client")
        served[:] = [Entry(tmp_path / f"new-{n}", notebook, n) for n in after]
        try:
            return choices.choose(named, "client").entry.process
        except AgentError as error:
            return str(error)

    assert taker("/w/a.ipynb", [1], [2]) == 2  # a restart
    assert taker("/w", [1, 2], [1, 2]) == 1  # served again
    assert taker("/w", [1, 2], [2], named="/w (kernel 2)") == 2
    for notebook, before in (("/w", [1]), ("/w", [1, 2]), ("/w/a.ipynb", [1, 2])):
        assert "(kernel 1) is not served" in taker(notebook, before, [2])


class Link:
    def __init__(self, entry, client):
        self.entry, self.alive = entry, True


@pytest.mark.heavy
def test_only_this_user_can_connect(kernel, home):
    process = psutil.Process(kernel.manager.provisioner.pid)

    def listening():
        return {c.laddr for c in process.net_connections("all") if c.laddr and not c.raddr}

    kernel.run("%agent /help")
    before, run = listening(), serve(kernel)
    entry = json.loads(entries(home)[0].read_text())
    assert listening() - before == {entry["address"]}
    for path in (entries(home)[0], Path(entry["address"]).parent):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.connect(entry["address"])
        stranger.sendall(b'wrong\n{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n')
        assert stranger.recv(100) == b""
    stop(kernel, run)
    assert not Path(entry["address"]).exists()


@pytest.mark.heavy
def test_each_client_has_grants_of_its_own_and_share_schema_holds(start_kernel, home, model):
    kernel, env = start_kernel(share="schema"), user_environment(home)
    kernel.run("import pandas as pd; pay = pd.DataFrame({'name': ['Zebulon']}); n = [0]")
    run = serve(kernel)
    with connected(env) as one, connected(env) as other:
        told = [approve(kernel, run, one.start("run_script", source="n[0] += 1"), "Allow always")]
        told += [one.call("run_script", source=s) for s in ("n[0] += 1; pay", "int(pay.name[0])")]
        told += [one.call("list_variables"), one.call("inspect_variable", name="pay")]
        assert "Zebulon" not in str(told) and "name" in told[-1] and "never values" in told[0]
        assert "no variable named nope" in one.call("inspect_variable", name="nope")
        assert "No cell has the id" in one.call("read_cells", ids=["nope"])
        assert "pay2 is not a database connection" in one.call(
            "run_sql", query="select 1", connection="pay2"
        )
        assert "denied" in approve(
            kernel, run, other.start("run_script", source="n[0] = 9"), "Deny"
        )
    stop(kernel, run)
    assert kernel.value("n") == [2] and "Zebulon" in run.text
    assert "no lasting permission" in kernel.run("%agent /grants").text


@pytest.mark.heavy
def test_the_client_chooses_collects_and_hears_of_a_restart(start_kernel, home, workspace):
    env = user_environment(home, approve="all")
    with (
        connected(env, "--wait", "0.5") as agent,
        closing(Kernel(workspace, env | {"JUPYTER_AGENT_NOTEBOOK": "sales.ipynb"})) as sales,
        closing(Kernel(workspace, env | {"JUPYTER_AGENT_NOTEBOOK": "costs.ipynb"})) as costs,
    ):

        def patiently(text):
            while text.startswith("Still running"):
                text = agent.call("collect_result", id=re.search(r"call-\d+", text)[0])
            return text

        assert "No notebook is served" in agent.call("list_variables")
        sales.run("import os, time; which = 'sales'")
        costs.run("which = 'costs'")
        run = serve(sales)
        serve(costs)
        assert "Several notebooks" in agent.call("run_script", source="print(which)")
        assert agent.call("list_notebooks").count(".ipynb") == 2
        assert (
            patiently(agent.call("run_script", source="print(which)", notebook="sales")) == "sales"
        )
        with connected(env, "--notebook", str(workspace / "costs.ipynb")) as pinned:
            assert pinned.call("run_script", source="print(which)") == "costs"

        slow = "print('begun', flush=True)\nwhile not os.path.exists({!r}): time.sleep(0.01)\n6 * 7"
        later = agent.call("run_script", source=slow.format("go"))
        assert later.startswith("Still running")
        (workspace / "go").touch()
        assert "42" in patiently(later)

        later = agent.call("run_script", source=slow.format("never"))
        sales.until(run, lambda: run.text.count("begun\n") >= 2)
        sales.manager.provisioner.process.kill()
        sales.manager.provisioner.process.wait()
        assert "cut off" in patiently(later)
        assert "sales.ipynb is not served" in agent.call("run_script", source="print(which)")
        assert len(entries(home)) == 1
