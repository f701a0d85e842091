"""Where people run notebooks: under uv run, after pip install --user, and on a JupyterHub."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.kernel import PATIENCE, Kernel, user_environment
from tests.support.lab import Lab, Server, until
from tests.support.model_server import script
from tests.test_installation import ROOT, UV, run

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    run(*UV, "build", "--wheel", "--out-dir", folder := tmp_path_factory.mktemp("wheel"), ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


def take_a_turn(lab, model):
    tab = lab.open("rows = [1]", "%agent add a row?")
    tab.run(0)
    model.will(script("rows.append(2)"), "Added.")
    tab.run(1, wait=False)
    tab.click("Allow once")
    tab.expect_turns("add a row?")  # in the metadata, so the extension is there too
    assert tab.value("rows") == "[1, 2]"
    return tab


def test_uv_run_with_jupyterlab(wheel, tmp_path, model, browser):
    project = tmp_path / "project"
    run(*UV, "init", "--bare", "--python", sys.executable, project)
    run(*UV, "add", "--project", project, "--python", sys.executable, wheel)
    command = [*UV, "run", "--project", project, "--with", "jupyterlab", "jupyter", "lab"]
    env = {"UV_SYSTEM_CERTS": "1", "UV_CACHE_DIR": run(*UV[:-1], "cache", "dir").strip()}
    with closing(Server(tmp_path, model, env, command)) as server:
        shutil.rmtree(server.home / "data/labextensions")  # the project's own must be found
        server.wait()
        tab = take_a_turn(Lab(server, model, browser), model)
        assert str(project) not in tab.value("__import__('sys').prefix")


def test_pip_install_user(wheel, tmp_path, home, workspace, model):
    # pip allows --user in an environment that sees the system's packages.
    run(sys.executable, "-m", "venv", "--system-site-packages", tmp_path / "system")
    python, own = tmp_path / "system/bin/python", {"PYTHONUSERBASE": str(home / ".local")}
    run(python, "-m", "pip", "install", "--user", "--no-compile", wheel, env=os.environ | own)
    with closing(Kernel(workspace, user_environment(home, model) | own, python)) as kernel:
        model.will("Here.")
        assert "Here." in kernel.run("%agent are you there?").text
        assert "✓ %agent is there when a kernel starts" in kernel.run("%agent /doctor").text
        assert "FolderAdder" not in kernel.value("repr(__import__('sys').meta_path)")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def hub(wheel, tmp_path, home, model):
    """A hub under a base URL, which gives each user a server and a home. Yields its address."""
    prefix = tmp_path / "hub"
    run(*UV, "venv", "--python", sys.executable, prefix)
    run(*UV, "pip", "install", "--python", prefix / "bin/python", wheel, "jupyterhub", "jupyterlab")
    run("npm", "install", "--prefix", prefix, "--no-audit", "--no-fund", "configurable-http-proxy")
    url = f"http://127.0.0.1:{free_port()}/company"
    configuration = {
        "JupyterHub": {
            "bind_url": url,
            "hub_port": free_port(),
            "authenticator_class": "dummy",
            "spawner_class": "simple",
        },
        "Authenticator": {"allow_all": True},
        "ConfigurableHTTPProxy": {
            "api_url": f"http://127.0.0.1:{free_port()}",
            "command": [str(prefix / "node_modules/.bin/configurable-http-proxy")],
        },
        "SimpleLocalProcessSpawner": {"home_dir_template": f"{tmp_path}/homes/{{username}}"},
        "Spawner": {
            "args": [
                "--allow-root",
                "--LabApp.expose_app_in_browser=True",
                "--LabApp.extension_manager=readonly",
                "--LabApp.news_url=None",
                "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            ],
            "environment": {
                "JUPYTER_AGENT_MODEL": "compatible:scripted",
                "JUPYTER_AGENT_BASE_URL": model.url,
                "OLLAMA_HOST": model.url.removesuffix("/v1"),
            },
            "http_timeout": PATIENCE,
            "start_timeout": PATIENCE,
        },
    }
    (prefix / "hub.json").write_text(json.dumps(configuration))
    env = user_environment(home) | {"PATH": f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"}
    command = [prefix / "bin/jupyterhub", "-f", "hub.json"]
    with subprocess.Popen(command, cwd=prefix, env=env) as process:

        def answers():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                return httpx.get(f"{url}/hub/api", trust_env=False).is_success

        try:
            until(answers)
            yield url
        finally:
            process.terminate()


class HubUser(Lab):
    def __init__(self, hub, name, homes, model, browser):
        self._login = f"{hub}/hub/login", name
        server = SimpleNamespace(url=f"{hub}/user/{name}", root=Path(homes, name), token="")
        super().__init__(server, model, browser)

    def new_tab(self, address=None):
        page = self.context.new_page()
        page.goto(self._login[0])
        page.get_by_label("Username").fill(self._login[1])
        page.get_by_label("Password").fill("any")
        page.get_by_label("Password").press("Enter")
        page.wait_for_url(f"{self.server.url}/lab*")
        page.close()
        return super().new_tab(address)


def test_a_hub_user_is_asked_before_anothers_code_replays(hub, tmp_path, model, browser):
    first, second = (HubUser(hub, name, tmp_path / "homes", model, browser) for name in "ab")
    tab = take_a_turn(first, model)
    tab.save()
    shutil.copy(first.root / (path := tab.panel("panel.context.path")), second.root)
    tab.restart()
    tab.command("notebook:run-all-cells")
    assert tab.value("rows") == "[1, 2]"  # the author is not asked

    tab = second.tab.open(path)
    tab.run(0)
    tab.run(1, wait=False)
    expect(tab.notebook.locator(".ja-card")).to_contain_text("rows.append(2)")
    tab.command("notebook:interrupt-kernel")
    expect(tab.cells.nth(1)).to_contain_text("Stopped")  # or the next request would be aborted too
    tab.wait_for_kernel()
    assert tab.value("rows") == "[1]"
    tab.run(1, wait=False)
    tab.click("Trust and run")
    assert (tab.value("rows"), len(model.requests)) == ("[1, 2]", 2)

    model.will("From the sidebar.")
    tab.say("And here?")
    expect(tab.sidebar).to_contain_text("From the sidebar.")
    secrets = {next(u.root.rglob("signing_secret")).read_bytes() for u in (first, second)}
    assert len(secrets) == 2
