"""Finding what is wrong with a set-up, each fault with its remedy."""

import json
import sys
from collections.abc import Iterator
from importlib import metadata, util
from pathlib import Path

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.memory.trust import user_data_folder
from jupyter_agent.models.registry import Models
from jupyter_agent.settings import JupyterAgent, config_folder
from jupyter_agent.ui.setup import NO_MODEL

Finding = tuple[bool | None, str]  # None: worth knowing, and no fault
EXTRAS = {"local": "xllamacpp", "documents": "pypdf", "web": "ddgs", "mcp": "mcp"}
REINSTALL = "Reinstall this package from its folder or git URL"


def findings(settings: JupyterAgent, models: Models) -> Iterator[Finding]:
    yield True, f"jupyter_agent {metadata.version('jupyter-kernel-agent')} in {sys.executable}"
    version = metadata.version("ipykernel")
    line = tuple(map(int, version.split(".")[:2]))
    if line < (6, 30) or line in ((7, 0), (7, 1)):
        yield False, f"Cards can stall on ipykernel {version}. Run: pip install -U ipykernel"
    else:
        yield True, f"ipykernel {version}"
    if not util.find_spec("ipywidgets"):
        yield False, "ipywidgets is missing. Run: pip install ipywidgets, or /set prompts text"
    if not Path(sys.prefix, "etc/ipython/startup/50-jupyter-agent.py").is_file():
        yield False, f"%agent needs %load_ext jupyter_agent here. {REINSTALL}, without --user."
    for fault in settings.faults():
        yield False, fault
    try:
        name = settings.options().model
        yield from models.check(name) if name else [(False, NO_MODEL)]
    except AgentError as error:
        yield False, str(error)
    if missing := [extra for extra, module in EXTRAS.items() if not util.find_spec(module)]:
        extras = ",".join(missing)
        yield None, f'Optional extras are missing. For them: pip install "FOLDER[{extras}]"'


def server_findings() -> Iterator[Finding]:
    from jupyter_core.paths import jupyter_path

    if not util.find_spec("jupyterlab"):
        yield None, "No JupyterLab here. For the sidebar, install this package beside it too."
        return
    folders = jupyter_path("labextensions", "jupyter-kernel-agent", "package.json")
    if found := next((path for path in map(Path, folders) if path.is_file()), None):
        yield True, f"JupyterLab extension {json.loads(found.read_bytes())['version']}"
    else:
        yield False, f"The JupyterLab extension is missing. {REINSTALL}."


def lines(found: list[Finding]) -> list[str]:
    marks = {True: "✓", False: "✗", None: "·"}
    return [f"{marks[fine]} {text}" for fine, text in found]


def report() -> tuple[str, bool]:
    """For the command line: the text, and whether all is well."""
    settings, secrets = JupyterAgent(config_folder()), Secrets()
    models = Models(settings.options, secrets, config_folder(), user_data_folder())
    found = [*findings(settings, models), *server_findings()]
    models.close()
    return secrets.scrub("\n".join(lines(found))), all(fine is not False for fine, _ in found)
