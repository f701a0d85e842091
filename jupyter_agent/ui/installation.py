"""Checking what is installed: this environment, the Jupyter server's extensions, other kernels."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib import metadata, util
from pathlib import Path

from jupyter_agent.core.text import one_line
from jupyter_agent.link.waiting import is_known_ipykernel

Finding = tuple[bool | None, str]  # None: worth knowing, and no fault

DISTRIBUTION = "jupyter-kernel-agent"
START_UP = Path("etc/ipython/startup/50-jupyter-agent.py")
WIDGETS = "@jupyter-widgets/jupyterlab-manager"
PROBE_SECONDS = 60
# A cloud's library is asked for by its provider, and only when there is no key.
UNLISTED_EXTRAS = {"all", "lab", "azure", "bedrock", "databricks", "vertex"}
TYPED = "you type your approvals and history is kept in outputs"


def version() -> str:
    return metadata.version(DISTRIBUTION)


def install_command(python: str = "python") -> str:
    """From where this copy came. By its name, pip would look on PyPI, which does not have it."""
    origin = json.loads(metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    source = ("git+" if "vcs_info" in origin else "") + origin.get("url", "FOLDER_OR_GIT_URL")
    return f"`{python} -m pip install {source}`"


def environment() -> Iterator[Finding]:
    yield True, f"jupyter_agent {version()} in {sys.executable}"
    ipykernel = metadata.version("ipykernel")
    if is_known_ipykernel(ipykernel):
        yield True, f"ipykernel {ipykernel}"
    else:
        remedy = "For buttons, run `pip install -U 'ipykernel<8'`."
        yield False, f"On ipykernel {ipykernel}, {TYPED}. {remedy}"
    yield from _start_up()
    yield from _libraries()


def _start_up() -> Iterator[Finding]:
    needs = "%agent needs `%load_ext jupyter_agent` in each kernel"
    probe = "print('registered', bool(get_ipython().find_magic('agent')))"
    options = ("--HistoryManager.enabled=False", "--colors=nocolor")
    if "registered True" in (
        said := _output(sys.executable, "-m", "IPython", *options, "-c", probe)
    ):
        yield True, "%agent is there when a kernel starts."
    elif not any(file.exists() for file in _start_up_files()):
        remedy = f"Uninstall this package, then run {install_command()} without --target."
        yield False, f"{needs}, since {START_UP} is missing. {remedy}"
    else:
        error = one_line("".join(re.findall(r"(?m)^\w+(?:Error|Exception)\b.*", said)[-1:]))
        cause = f"IPython's start-up fails ({error or 'with no message'})"
        yield False, f"{needs}, since {cause}. Run `ipython` to see which file to fix."


def _start_up_files() -> Iterator[Path]:
    libraries = Path(str(metadata.distribution(DISTRIBUTION).locate_file("")))
    return (prefix / START_UP for prefix in libraries.parents[:3])


def _libraries() -> Iterator[Finding]:
    from packaging.requirements import Requirement

    extras = metadata.metadata(DISTRIBUTION).get_all("Provides-Extra") or ()
    missing: dict[str, list[str]] = defaultdict(list)
    for needed in map(Requirement, metadata.requires(DISTRIBUTION) or ()):
        if not any(metadata.distributions(name=needed.name)):
            for extra in ("", *sorted({*extras} - UNLISTED_EXTRAS)):
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    missing[extra].append(needed.name)
                    break
    for extra, names in missing.items():
        command = f"`pip install {' '.join(dict.fromkeys(names))}`"
        if extra:
            yield None, f"The optional {extra} extra is missing. For it, run {command}."
        else:
            yield False, f"A required library is missing. Run {command}."


def extensions() -> Iterator[Finding]:
    """What a Jupyter server of this environment would give its pages."""
    if not util.find_spec("jupyterlab"):
        beside = f"For the sidebar, run {install_command()} where the Jupyter server runs too."
        yield None, f"There is no JupyterLab here. {beside}"
        return
    from jupyter_core.paths import jupyter_path
    from jupyterlab_server.config import get_static_page_config

    disabled = get_static_page_config().get("disabledExtensions") or {}
    again = f"Uninstall this package, then run {install_command()}."
    for name, without, remedy in (
        (DISTRIBUTION, "there is no sidebar", again),
        (
            WIDGETS,
            "cards have no buttons",
            "Run `pip install --force-reinstall jupyterlab_widgets`.",
        ),
    ):
        files = map(Path, jupyter_path("labextensions", name, "package.json"))
        if not (file := next(filter(Path.is_file, files), None)):
            yield False, f"The extension {name} is missing, so {without}. {remedy}"
        elif name in disabled and (isinstance(disabled, list) or disabled[name]):
            remedy = f"Run `jupyter labextension enable {name}`."
            yield False, f"The extension {name} is disabled, so {without}. {remedy}"
        elif name == DISTRIBUTION and f'"version": "{version()}"'.encode() not in file.read_bytes():
            yield (
                False,
                f"The extension in {file.parent} is not {version()}. Delete it, and check again.",
            )
        else:
            yield True, f"The extension {name} is enabled."


def other_kernels() -> Iterator[Finding]:
    """Python kernels of other environments, each of which needs a copy of its own."""
    from jupyter_client.kernelspec import KernelSpecManager

    probe = f"import importlib.metadata as m; print('has', m.version({DISTRIBUTION!r}))"
    for name, kernel in KernelSpecManager().get_all_specs().items():
        python, *arguments = kernel["spec"]["argv"] or [""]
        direct = Path(python).is_absolute() and Path(python).name.startswith("python")
        if not direct or "ipykernel_launcher" not in arguments or python == sys.executable:
            continue
        if f"has {version()}" in _output(python, "-c", probe).splitlines():
            yield True, f"The kernel {name} has jupyter_agent too."
        else:
            remedy = f"To use %agent there, run {install_command(python)}."
            yield None, f"The kernel {name} does not have jupyter_agent {version()}. {remedy}"


def _output(*command: str) -> str:
    try:
        # Not in the user's folder, where a file could stand in for a library.
        return subprocess.run(
            command, cwd=sys.prefix, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, text=True, errors="replace", timeout=PROBE_SECONDS,
        ).stdout  # fmt: skip
    except (OSError, subprocess.TimeoutExpired):
        return ""
