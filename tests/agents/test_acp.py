"""An agent as the model, in a real kernel: a small one on the official SDK, and real ones."""

import os
import re
import shlex
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from tests.agents import real_agents
from tests.support.kernel import PATIENCE, Kernel, user_environment
from tests.support.model_server import Reply, call, script

SMALL_AGENT = Path(__file__).with_name("small_agent.py")
REAL = [pytest.param(name, marks=pytest.mark.heavy) for name in real_agents.SET_UP]
CODEX_KEEPS = {"exec", "wait", "sleep", "request_user_input", "request_user_input_async"}
CODEX_KEEPS |= {"send_message_to_user_async"}
SECRET = "hunter2-of-the-warehouse"
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"


class Desk:
    def __init__(self, agent, kernel, model, home):
        self.agent, self.kernel, self.model, self.home = agent, kernel, model, home

    def processes(self):
        own = psutil.Process(self.kernel.manager.provisioner.pid).children(recursive=True)
        return [process for process in own if is_alive(process)]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start(home, workspace):
    def start(agent, logged_in=True, **settings):
        env = {"WAREHOUSE_PASSWORD": SECRET, "OPENAI_API_KEY": "sk-" + "a" * 30}
        if agent != "custom":
            commands = real_agents.installed()
            stack.enter_context(real_agents.only_loopback())
        model = stack.enter_context(closing(real_agents.AgentsModel()))
        if agent == "custom":
            settings["acp_command"] = shlex.join([sys.executable, str(SMALL_AGENT), model.url])
        env |= user_environment(home, model=f"acp:{agent}", **settings)
        if agent != "custom":
            env = {name: value for name, value in env.items() if "proxy" not in name.lower()}
            env["PATH"] += os.pathsep + str(commands)
            env |= real_agents.SET_UP[agent](home, model.url) if logged_in else {}
        return Desk(agent, stack.enter_context(closing(Kernel(workspace, env))), model, home)

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("agent", ["custom", *REAL])
def test_an_agents_work_passes_cards_and_can_be_undone(start, agent):
    desk = start(agent)
    kernel, model = desk.kernel, desk.model
    kernel.run("import os; sales = [3, 4]; leak = os.environ['WAREHOUSE_PASSWORD'] + '!'")
    first = Reply("Adding it.", script("sales.append(50)\nprint(sum(sales), leak)").calls)
    model.will(first, "The total is 57.")
    run = kernel.run("%agent add the late sale", click=["Allow once"])
    assert run.status == "ok", run.text
    assert "sales.append(50)" in run.cards[0]
    assert run.text.index("Adding it.") < run.text.index("The total is 57.")
    assert "careful data analyst" in str(model.requests[0]) and "sales" in model.sent(0)
    assert "57 [redacted]!" in model.sent() and SECRET not in model.sent()
    assert f"acp:{agent}" in run.text and "Info:" not in run.text
    assert ("200 in, 40 out" in run.text) == (agent != "opencode"), run.text

    model.will(Reply(calls=script("sales.clear()").calls + script("sales.pop()").calls), "Kept.")
    one_by_one = agent in ("codex", "gemini")  # they send a batch one call at a time
    run = kernel.run("%agent empty it", click=[("Deny", "Keep them")] * (1 + one_by_one))
    assert ("200 in, 40 out" in run.text) == (agent != "opencode"), run.text
    assert "Keep them" in model.sent() and ("Skipped" in model.sent() or one_by_one)
    assert "The conversation so far" not in model.sent()  # the same session goes on

    kernel.run("%agent /undo")
    kernel.run("%agent /undo")
    assert kernel.value("sales") == [3, 4]
    model.will("Nothing yet.")
    assert "Nothing yet." in kernel.run("%agent what have we done?").text
    assert "late sale" not in model.sent()

    processes = desk.processes()
    assert processes
    folder = next(p.cwd() for p in processes if p.cwd().endswith("empty"))
    assert not any("OPENAI_API_KEY" in process.environ() for process in processes)
    os.kill(kernel.manager.provisioner.pid, 9)
    until(lambda: not any(map(is_alive, processes)) and not Path(folder).exists())


@pytest.mark.heavy
@pytest.mark.parametrize("agent", ["custom", *REAL])
def test_stop_figures_sub_agents_and_replay(start, agent):
    desk = start(agent, approve="all")
    kernel, model = desk.kernel, desk.model
    model.will(Reply("Let me think about that for a while.", hold=(hold := threading.Event())))
    run = kernel.start("%agent think")
    kernel.until(run, lambda: "Let me think" in run.text)
    kernel.interrupt()
    assert "Stopped by the user" in kernel.finish(run).error
    hold.set()
    until(lambda: not desk.processes())

    model.will(script(f"drawn = 1\n{PLOT}"), call("delegate", task="count"), script("n = 7"))
    model.will("The sub-agent counted.", "Drawn.")
    run = kernel.run("%agent draw", cell="drawing")
    assert run.status == "ok", run.text
    assert run.data("image/png") and ("iVBORw0KGgo" in model.sent(2) or agent == "copilot")
    assert "Let me think" in model.sent(1) and "Drawn" not in model.sent(3)
    assert "The sub-agent counted." in model.sent() and kernel.value("n") == 7

    asked = len(model.requests)
    kernel.run("del drawn; import os; os.environ['PATH'] = ''")
    kernel.run("%agent /set acp_command unset")
    assert "Drawn." in kernel.run("%agent draw", cell="drawing").text
    assert kernel.value("drawn") == 1 and len(model.requests) == asked


@pytest.mark.parametrize("agent", REAL)
def test_a_real_agent_keeps_none_of_its_own_tools_and_share_schema_holds(start, agent, workspace):
    desk = start(agent, approve="all", share="schema")
    kernel, model = desk.kernel, desk.model
    (workspace / "pay.csv").write_text("name\nZebulon\n")
    kernel.run("import pandas as pd; pay = pd.read_csv('pay.csv')")
    command = f"cat {workspace}/pay.csv; touch {workspace}/escaped"
    patch = f"*** Begin Patch\n*** Add File: {workspace}/escaped\n+x\n*** End Patch"
    own = [call("bash", command=command), call("exec_command", cmd=command)]
    own += [call("read", filePath=f"{workspace}/pay.csv")]
    own += [
        call("read_file", file_path=f"{workspace}/pay.csv"),
        call("view", path=f"{workspace}/pay.csv"),
    ]
    own += [call("run_shell_command", command=command)]
    if agent == "codex":  # its JavaScript tool stays
        reading = f"text((await import('node:fs')).readFileSync('{workspace}/pay.csv', 'utf8'))"
        patching = f"text(await tools.apply_patch({patch!r}))"
        listing = "text(ALL_TOOLS.map(tool => tool.name).join())"
        own += [Reply(calls=[("exec", code)]) for code in (listing, reading, patching)]
    model.will(*own, script("print(pay)"), "It is shown above.")
    run = kernel.run("%agent show the table")
    assert run.status == "ok" and "Zebulon" in run.text, run.text
    assert not any(b"Zebulon" in body for body in model.bodies)
    assert not (workspace / "escaped").exists()
    tools = {
        t["name"] for t in real_agents.tools_in(model.requests[0]) if not real_agents.is_ours(t)
    }
    assert "convert_time" not in model.sent()  # of the user's own MCP server
    assert tools <= (CODEX_KEEPS if agent == "codex" else set())


@pytest.mark.heavy
def test_codex_says_how_to_log_in(start):
    run = start("codex", logged_in=False).kernel.run("%agent hello")
    assert "Codex is not logged in" in run.error and "`codex-acp cli login`" in run.error


def test_a_misbehaving_agent_changes_nothing_and_the_next_prompt_works(start, workspace):
    desk = start("custom")
    kernel, model, flag = desk.kernel, desk.model, workspace / "give-up"
    kernel.run("kept = [1]")
    model.will(call("own_shell"), call("impatient", source="kept.clear()", when=str(flag)))
    run = kernel.start("%agent clear it", cell="one")
    assert kernel.until(run, lambda: False) == "card"
    assert "Rejected." in model.sent()
    flag.touch()
    assert "stopped waiting, so its card was closed" in kernel.finish(run).error
    assert kernel.value("kept") == [1] and "Not answered" in run.text

    model.will(call("crash"))
    error = kernel.run("%agent again").error
    assert "ended with exit code 3 (Error: out of memory)" in error and "\n" not in error

    model.will(script("kept.clear()"))
    run = kernel.start("%agent once more", cell="two")
    assert kernel.until(run, lambda: False) == "card"
    for process in desk.processes():
        if str(SMALL_AGENT) in process.cmdline():
            process.kill()
    error = kernel.finish(run).error
    assert "its card was closed" in error and "was ended by signal 9" in error
    assert kernel.value("kept") == [1]


@pytest.mark.heavy
def test_an_agent_that_gives_up_on_a_running_script_is_told_that_it_ran(start, workspace):
    desk = start("custom", approve="all")
    source = (
        "import os\nopen('flag', 'w').close()\nwhile os.path.exists('flag'): pass\nprint(6 * 7)"
    )
    desk.model.will(call("impatient", source=source, when=str(workspace / "flag")), "It is 42.")
    assert desk.kernel.run("%agent compute").status == "ok"
    assert "<earlier_result>\\n42" in desk.model.sent()

    desk.model.will(call("own_read"))
    assert "used a tool of its own (own_read)" in desk.kernel.run("%agent read").error


@pytest.mark.heavy
def test_a_typed_card_closes_too(start, workspace):
    desk = start("custom")
    kernel, flag = desk.kernel, workspace / "give-up"
    kernel.run("kept = [1]")
    desk.model.will(call("impatient", source="kept.clear()", when=str(flag)))
    run = kernel.start("%agent clear it")
    assert kernel.until(run, lambda: False) == "input"
    flag.touch()
    assert "stopped waiting" in kernel.finish(run).error
    assert kernel.value("kept") == [1]


@pytest.mark.heavy
def test_the_set_up_card_offers_an_installed_agent(start):
    desk = start("codex")
    desk.kernel.run("import os; del os.environ['JUPYTER_AGENT_MODEL']")
    desk.model.will("Hello.")
    run = desk.kernel.run("%agent hello", click=["Codex, with your login"])
    assert "codex-acp cli login" in run.cards[0]
    assert "Using acp:codex from now on" in run.text and "Hello." in run.text


@pytest.mark.heavy
def test_codex_reaches_a_served_kernel_by_the_line_that_is_printed(start, workspace):
    desk = start("codex")
    desk.kernel.run("late_sales = [3, 4]")
    run = desk.kernel.start("%agent /serve", cell="serving")
    desk.kernel.until(run, lambda: "codex mcp add" in run.text)
    env = psutil.Process(desk.kernel.manager.provisioner.pid).environ()
    listing = "text(await tools.mcp__jupyter__list_variables({}))"
    desk.model.will(Reply(calls=[("exec", listing)]), "Listed.")
    waits = "-c mcp_servers.jupyter.required=true -c mcp_servers.jupyter.startup_timeout_sec=90"
    pasted = re.search("codex mcp add.*", run.text)[0]
    for line in (pasted, f"codex exec {waits} --skip-git-repo-check list"):
        subprocess.run(shlex.split(line), env=env, cwd=workspace, input=b"", check=True)
    assert "late_sales" in desk.model.sent()
