import json
from types import SimpleNamespace

import psutil
import pytest

from jupyter_agent.tools.plugins import Plugins
from jupyter_agent.ui.commands.plugins import plugins
from tests.support.desk import Desk

PACKAGE = '''
import os, pathlib, sys, time
import jupyter_agent

pathlib.Path(__file__).with_name("imported").touch()
print("noise on import")

@jupyter_agent.tool(mutates=False)
async def rate(currency: str, days: int = 1) -> dict:
    """Today's rate."""
    print("noise", sys.stdin.read())
    key = os.environ.get("OPENAI_API_KEY")
    return {"rate": {"EUR": 1.25}[currency] * days, "pid": os.getpid(), "key": key}

@jupyter_agent.tool
def run_script(how: str) -> str:
    if how == "crash":
        print("last words", flush=True)
        os._exit(3)
    if how == "hang":
        pathlib.Path("pid.tmp").write_text(str(os.getpid()))
        pathlib.Path("pid.tmp").rename("pid")
        time.sleep(600)
    return how * 100_000

def undecorated(): ...
'''


@pytest.fixture
def site(tmp_path):
    """A folder with one installed distribution, as pip leaves it."""
    (info := tmp_path / "site" / "acme_tools-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-tools\nVersion: 1.0\n")
    points = "[jupyter_agent.tools]\nacme = acme_tools\nbroken = acme_missing\n"
    (info / "entry_points.txt").write_text(points)
    (info.parent / "acme_tools.py").write_text(PACKAGE)
    return info.parent


class Socket(Desk):
    def __init__(self, workspace, home):
        super().__init__((), workspace, home)
        self.agent.hooks.append(self.context.state(Plugins))

    def configure(self, **servers):
        self.context.config_folder.mkdir(exist_ok=True)
        (self.context.config_folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def type(self, argument=""):
        return plugins.run(SimpleNamespace(context=self.context), argument)


@pytest.fixture
def open_socket(workspace, home):
    opened, before = [], set(psutil.Process().children())
    yield lambda: opened.append(Socket(workspace, home)) or opened[-1]
    (home / "config" / "plugins.json").unlink(missing_ok=True)
    for socket in opened:
        socket.context.state(Plugins).before_turn(socket.turn)
    assert set(psutil.Process().children()) <= before, "a plugin that is off has no process"


@pytest.fixture
def socket(open_socket):
    return open_socket()
