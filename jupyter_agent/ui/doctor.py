"""Finding what is wrong with a set-up, each fault with its remedy."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.link.channel import open_comm
from jupyter_agent.link.waiting import can_wait, wait_for
from jupyter_agent.memory.trust import Signer, user_data_folder
from jupyter_agent.models.registry import Models
from jupyter_agent.settings import JupyterAgent, config_folder
from jupyter_agent.ui import installation
from jupyter_agent.ui.installation import Finding
from jupyter_agent.ui.setup import NO_MODEL

if TYPE_CHECKING:
    from jupyter_agent.session import Session

PAGE_SECONDS = 3
MARKS = {True: "✓", False: "✗", None: "·"}


def in_kernel(session: "Session") -> list[str]:
    found = [
        *installation.environment(),
        *_page(session),
        *_folders(session.context.workspace),
        *((False, problem) for problem in session.history.problems),
        *_choices(session.settings, session.models),
    ]
    return _lines(found, session.secrets)


def in_terminal() -> tuple[list[str], bool]:
    """The report, and whether all is well."""
    settings, secrets = JupyterAgent(config_folder()), Secrets()
    with closing(Models(settings.options, secrets, config_folder(), user_data_folder())) as models:
        found = [
            *installation.environment(),
            *installation.extensions(),
            *installation.other_kernels(),
            *_folders(Path.cwd()),
            *_choices(settings, models),
        ]
    return _lines(found, secrets), all(fine is not False for fine, _ in found)


def _lines(found: Iterable[Finding], secrets: Secrets) -> list[str]:
    return [f"{MARKS[fine]} {secrets.scrub(text)}" for fine, text in found]


def _page(session: "Session") -> Iterator[Finding]:
    if not session.front_end.is_lab:
        yield None, "Outside JupyterLab you type your approvals, and history is kept in outputs."
        return
    if not can_wait(session.shell):
        yield None, f"This kernel cannot receive clicks during a turn, so {installation.TYPED}."
        return
    install = f"Where the Jupyter server runs, run {installation.install_command()}"
    then = "then reload this page. `jupyter agent doctor` there tells more."
    ours = installation.version()
    if not session.link.live:
        fault = "The extension is missing or disabled, so there is no sidebar."
        yield False, f"{fault} {install}, {then}"
    elif (theirs := session.link.marker.get("version", ours)) != ours:
        yield (
            False,
            f"The page's extension is {theirs}, and this kernel has {ours}. {install}, {then}",
        )
    else:
        yield True, "The extension is connected."
    if not _page_has_widgets(session):
        fault = "This page cannot show widgets, so you type your approvals."
        yield False, f"{fault} Where the Jupyter server runs, run `pip install ipywidgets`, {then}"


def _page_has_widgets(session: "Session") -> bool:
    """A page closes each comm that it does not know, in order, so a stranger marks the end."""
    from ipywidgets import Layout

    closed: set[str] = set()
    widget = Layout()
    widget.comm.on_close(lambda _: closed.add("widget"))
    stranger = open_comm(target_name="jupyter_agent_doctor")
    stranger.on_close(lambda _: closed.add("stranger"))
    try:
        wait_for(lambda: "stranger" in closed, session.shell, timeout=PAGE_SECONDS)
    finally:
        widget.close()
        stranger.close()
    return "widget" not in closed


def _folders(workspace: Path) -> Iterator[Finding]:
    for folder, loss, remedy in (
        (workspace, "files and notes", "Make it writable, or move with /cd."),
        (config_folder(), "settings and keys", "Make it writable, or set JUPYTER_CONFIG_DIR."),
    ):
        try:
            existing = next(filter(Path.exists, (folder, *folder.parents)))
            tempfile.TemporaryFile(dir=existing).close()
        except OSError as error:
            yield False, f"Cannot save {loss} in {folder}: {error.strerror}. {remedy}"
    try:
        Signer(user_data_folder()).require_lasting()
    except AgentError as error:
        yield False, str(error)


def _choices(settings: JupyterAgent, models: Models) -> Iterator[Finding]:
    yield from ((False, fault) for fault in (*settings.faults(), *settings.misspellings()))
    name = settings.options().model
    yield from models.check(name) if name else [(False, NO_MODEL)]
