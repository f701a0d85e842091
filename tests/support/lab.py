"""A real Jupyter server and a real Chromium, driven as a user drives them."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from jupyter_agent.history.archive import KERNEL_ENDED
from tests.support.kernel import PATIENCE, user_environment
from tests.support.model_server import ModelServer

BUNDLE = Path(__file__).parents[2] / "labextension" / "bundle"
PYTHON = {"name": "python3", "display_name": "Python 3", "language": "python"}
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}
PANEL = "jupyterapp.shell.currentWidget"

expect.set_options(timeout=PATIENCE * 1000)


def until(condition, pause=time.sleep):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        pause(0.05)
    return value


class Server:
    def __init__(self, folder, model, env=None, command=(sys.executable, "-m", "jupyterlab")):
        self.root, self.home, self.token = folder / "work", folder / "home", os.urandom(16).hex()
        self.root.mkdir()
        # The committed bundle, whichever way the package was installed.
        shutil.copytree(BUNDLE, self.home / "data/labextensions/jupyter-kernel-agent")
        for name, values in SETTINGS.items():
            path = self.home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        options = {
            "ServerApp.ip": "127.0.0.1",
            "ServerApp.port": 0,
            "ServerApp.allow_root": True,
            "ServerApp.open_browser": False,
            "IdentityProvider.token": self.token,
            "LabApp.expose_app_in_browser": True,
            "LabApp.extension_manager": "readonly",
            "LabApp.news_url": None,
            "LanguageServerManager.autodetect": False,
            "JupyterNotebookApp.expose_app_in_browser": True,
        }
        env = user_environment(self.home, model) | {"JUPYTER_PREFER_ENV_PATH": "0"} | (env or {})
        with (folder / "server.log").open("wb") as log:
            self.process = subprocess.Popen(
                [*command, *(f"--{k}={v}" for k, v in options.items())],
                cwd=self.root, stdout=log, stderr=log, stdin=subprocess.DEVNULL,
                env=env,
            )  # fmt: skip

    def wait(self):
        def address():
            assert self.process.poll() is None, (self.root.parent / "server.log").read_text()
            texts = (path.read_text() for path in self.home.glob("data/runtime/jpserver-*.json"))
            return re.search(r'"url": "(.*)/"', "".join(texts))

        self.url = until(address)[1]
        headers = {"Authorization": f"token {self.token}"}
        self.api = httpx.Client(
            base_url=f"{self.url}/api", headers=headers, timeout=PATIENCE, trust_env=False,
            transport=httpx.HTTPTransport(retries=8),
        )  # fmt: skip
        self.api.get("status").raise_for_status()

    def add_kernel(self, name, *arguments, env=None):
        folder = self.home / "data/kernels" / name
        folder.mkdir(parents=True, exist_ok=True)
        argv = [sys.executable, *arguments, "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": name, "language": name, "env": env or {}}
        (folder / "kernel.json").write_text(json.dumps(spec))

    def close(self):
        self.process.terminate()
        self.process.wait(PATIENCE)


class Tab:
    """One browser tab. Its methods act on the notebook that is in front."""

    def __init__(self, lab, address):
        self.lab, self.errors = lab, []
        self.page = lab.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.goto(f"{lab.server.url}/{address}?token={lab.server.token}")
        self.wait_for_app()
        self.sidebar = self.page.locator(".ja-sidebar")
        self.input = self.sidebar.get_by_label("Prompt for the agent")
        # A panel behind another keeps its box, but not its content.
        self.notebook = self.page.locator(".jp-NotebookPanel:has(.jp-Notebook:visible)")
        self.cells = self.notebook.locator(".jp-Cell")
        self.exchanges = self.sidebar.locator(".ja-exchange")
        self.prompts = self.sidebar.locator(".ja-asked")
        self.notice = self.sidebar.locator(".ja-kernel-notice")

    def wait_for_app(self):
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => null)")

    def until(self, condition):
        return until(condition, lambda seconds: self.page.wait_for_timeout(seconds * 1000))

    def command(self, name, *, wait=True, **arguments):
        code = "([name, args]) => { const done = jupyterapp.commands.execute(name, args);"
        code += "return done.then(() => null) }" if wait else "}"
        self.page.evaluate(code, [name, arguments])

    def panel(self, expression, argument=None):
        """Evaluate JavaScript with `panel` for the notebook in front."""
        return self.page.evaluate(
            f"it => {{ const panel = {PANEL}; return {expression} }}", argument
        )

    def open(self, path, ready=True):
        self.command("docmanager:open", path=path)
        self.wait_for_notebook(path, ready)
        return self

    def wait_for_notebook(self, path, ready=True):
        self.until(lambda: self.panel("panel?.context?.isReady && panel.context.path") == path)
        if ready:
            self.wait_for_kernel()

    def wait_for_kernel(self):
        self.until(lambda: self.panel("panel.sessionContext.kernelDisplayStatus") == "idle")

    def reload(self):
        """With the sidebar closed, as most users have it."""
        path = self.panel("panel.context.path")
        self.page.evaluate("jupyterapp.shell.collapseRight()")
        self.page.reload()
        self.wait_for_app()
        self.open(path, ready=False)

    def select(self, index):
        self.panel("panel.content.deselectAll(), panel.content.activeCellIndex = it", index)

    def run(self, index, wait=True):
        self.select(index)
        self.command("notebook:run-cell", wait=wait)

    def write(self, index, source):
        self.panel("panel.model.cells.get(it[0]).sharedModel.setSource(it[1])", [index, source])

    def restart(self):
        self.panel("panel.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def show_sidebar(self):
        self.command("jupyter-agent:open")
        expect(self.sidebar.locator(".ja-mode")).to_be_enabled()
        return self

    def type(self, text):
        self.input.fill(text)
        expect(self.sidebar.get_by_label("Send")).to_be_enabled()
        self.input.press("Enter")

    def say(self, text, *clicks):
        """Send a prompt or command, answer its cards in order, and wait for its end."""
        self.show_sidebar().type(text)
        for label in clicks:
            self.click(label, self.sidebar)
        expect(self.prompts.last).to_contain_text(text)
        expect(self.sidebar.locator('.ja-exchange[aria-busy="true"]')).to_have_count(0)

    def click(self, label, within=None):
        """Answer the card that is waiting."""
        card = (within or self.notebook).locator(".ja-card")
        handle = card.get_by_role("button", name=label, include_hidden=True).element_handle()
        if card.locator(".ja-menu").get_by_text(label, exact=True).count():
            card.get_by_role("button", name="More").click()
        asks_why = "button => !!button.closest('.ja-denying')"
        had_asked = handle.evaluate(asks_why)
        handle.click()
        if not had_asked and handle.evaluate(asks_why):
            handle.click()  # on a card that takes a reason, the first click on Deny opens its box
        handle.wait_for_element_state("hidden")

    def value(self, expression):
        """The repr of an expression in the kernel."""
        return self.panel(
            "panel.sessionContext.session.kernel.requestExecute("
            "{code: '', silent: true, user_expressions: {it}}).done.then("
            "({content: {user_expressions: {it}}}) => it.data?.['text/plain'] ?? it.ename)",
            expression,
        )

    def json(self):
        return self.panel("panel.model.toJSON()")

    def sources(self):
        return [cell["source"] for cell in self.json()["cells"]]

    def turns(self):
        stored = self.json()["metadata"].get("jupyter_agent", {"turns": []})
        return [turn for turn in stored["turns"] if not turn.get("cleared")]

    def expect_turns(self, *prompts, ended=True):
        """A running turn is stored too, as one that the kernel did not live to end."""

        def stored():
            return [
                t["prompt"] for t in self.turns() if not ended or t.get("reason") != KERNEL_ENDED
            ]

        self.until(lambda: stored() == list(prompts))
        return self.turns()

    def save(self):
        self.panel("panel.context.save()")
        return self.lab.read(self.panel("panel.context.path"))


class Lab:
    def __init__(self, server, model, browser):
        self.server, self.model, self.root = server, model, server.root
        self.context = browser.new_context(viewport={"width": 1280, "height": 800})
        self.context.set_default_timeout(PATIENCE * 1000)
        self._numbers = count(1)
        self.tab = self.new_tab()

    def new_tab(self, address=None):
        return Tab(self, address or f"lab/workspaces/tab-{next(self._numbers)}")

    def create(self, *cells, kernel="python3", **metadata):
        """Save a notebook of code cells, or of cells made with nbformat, and give its path."""
        cells = [nbformat.v4.new_code_cell(c) if isinstance(c, str) else c for c in cells]
        metadata["kernelspec"] = PYTHON | {"name": kernel}
        path = f"notebook-{next(self._numbers)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
        (self.root / path).write_text(json.dumps(notebook))
        return path

    def open(self, *cells, **metadata):
        return self.tab.open(self.create(*cells, **metadata))

    def read(self, path):
        notebook = nbformat.read(self.root / path, as_version=4)
        nbformat.validate(notebook)
        return notebook

    def tidy(self):
        """Leave the next test one tab, with no notebook, kernel or scripted reply."""
        for page in self.context.pages:
            if page is not self.tab.page:
                page.close()
        self.tab.page.evaluate("""() => {
            document.querySelector('.jp-Dialog .jp-mod-reject')?.click();
            [...jupyterapp.shell.widgets('main')].forEach(one => one.context && one.dispose());
            jupyterapp.shell.collapseRight();
        }""")
        for session in self.server.api.get("sessions").json():
            self.server.api.delete(f"sessions/{session['id']}")
        for queue in (self.model.replies, self.model.requests, self.model.bodies):
            queue.clear()
        errors, self.tab.errors[:] = list(self.tab.errors), []
        assert not [error for error in errors if "jupyter-kernel-agent" in error]


@contextmanager
def running_lab(folder, env=None):
    firefox = os.environ.get("TEST_FIREFOX")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (firefox or chromium):
        pytest.skip("There is no chromium on PATH.")
    model = ModelServer()
    server = Server(folder, model, env)
    try:
        with sync_playwright() as playwright:
            browser = (
                # This channel drives an ordinary Firefox, through WebDriver BiDi.
                playwright.firefox.launch(executable_path=firefox, channel="moz-firefox")
                if firefox
                else playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
            )
            server.wait()
            yield Lab(server, model, browser)
    finally:
        server.close()
        model.close()
