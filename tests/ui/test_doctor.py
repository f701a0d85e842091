"""Each set-up is really broken, and the report must name it and its remedy."""

import json
import socket
import subprocess
import sys

import pytest

from jupyter_agent.ui.installation import WIDGETS
from tests.memory.samples import save
from tests.support.kernel import user_environment


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def assert_names(report, *faults):
    """Each fault is words that must stand together on one line."""
    for words in faults:
        assert any(all(word in line for word in words) for line in report.splitlines()), report


@pytest.fixture
def doctor(home, workspace, model):
    def run(env=None, **settings):
        env = user_environment(home, model, **settings) | (env or {})
        command = [sys.executable, "-m", "jupyter_agent.cli", "doctor"]
        done = subprocess.run(command, env=env, cwd=workspace, capture_output=True, text=True)
        assert not done.stderr
        return done.returncode, done.stdout

    return run


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_a_sound_set_up_passes(doctor):
    status, report = doctor()
    assert (status, "✗" in report) == (0, False), report


def test_each_fault_of_an_installation_is_named_with_its_remedy(doctor, home, closed_port):
    write(home / ".ipython/profile_default/startup/0.py", "import absent")
    write(home / "site/ipykernel-7.1.0.dist-info/METADATA", "Name: ipykernel\nVersion: 7.1.0")
    write(home / "data/labextensions/jupyter-kernel-agent/package.json", {"version": "0.0.1"})
    write(home / "config/labconfig/page_config.json", {"disabledExtensions": {WIDGETS: True}})
    bare = [str(home / "python"), "-m", "ipykernel_launcher"]
    write(home / "data/kernels/bare/kernel.json", {"argv": bare, "display_name": "Bare"})
    write(home / "config/jupyter_agent", "a file in place of the folder")
    write(home / "data/jupyter_agent/signing_secret", "")
    env = {"PYTHONPATH": str(home / "site"), "JUPYTER_PREFER_ENV_PATH": "0"}
    # IPython runs start-up files in the order of their whole paths, and stops at an error.
    ours_comes_later = str(home) < sys.prefix
    status, report = doctor(env, modle="x", share="shcema", base_url=f"http://{closed_port}")
    assert status == 1
    assert_names(
        report,
        ("✗", "ipykernel 7.1.0", "pip install -U 'ipykernel<8'"),
        ("✗", "%load_ext", "absent") if ours_comes_later else ("✓ %agent",),
        ("✗", "labextensions/jupyter-kernel-agent is not", "Delete it"),
        ("✗", "disabled", f"jupyter labextension enable {WIDGETS}"),
        ("kernel bare does not have", f"{bare[0]} -m pip install "),
        ("✗", "Cannot save settings and keys", "JUPYTER_CONFIG_DIR"),
        ("✗", "signing secret", "JUPYTER_DATA_DIR"),
        ("✗", "settings.json", "Mend or delete"),
        ("✗", "JUPYTER_AGENT_SHARE", "one of values, schema"),
        ("✗", "JUPYTER_AGENT_MODLE", "or model?"),
        ("✗", "keys.json", "Fix that file, or delete it"),
    )


def test_the_page_and_the_notebook_are_checked_from_a_cell(start_kernel, workspace, closed_port):
    path = save(workspace / "n.ipynb", {}, {"version": 2})
    env = {"OLLAMA_HOST": closed_port}
    kernel = start_kernel(env, model="ollama:m", base_url="", notebook=path)
    kernel.run("import jupyter_agent.ui.doctor as d; d.PAGE_SECONDS = None")
    kernel.take = closing_every_comm(kernel)
    assert_names(
        kernel.run("%agent /doctor", cell="a").text,
        ("✗", "no sidebar", "-m pip install "),
        ("✗", "cannot show widgets", "pip install ipywidgets"),
        ("✗", "history is of version 2", "Upgrade"),
        ("✗", f"Could not reach {closed_port}", "ollama serve"),
    )


def closing_every_comm(kernel):
    """As a JupyterLab does that has no extension at all."""
    take, session = kernel.take, kernel.client.session

    def close_or_take(run, message):
        if message["msg_type"] == "comm_open":
            closing = {"comm_id": message["content"]["comm_id"], "data": {}}
            kernel.client.shell_channel.send(session.msg("comm_close", closing))
            return False
        return take(run, message)

    return close_or_take
