"""Which notebooks are served: one file for each, in Jupyter's runtime folder."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.turn import new_id

PREFIX = "agent-served-"
MOVES_RUNTIME_FOLDER = ("JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "XDG_DATA_HOME")


@frozen
class Entry:
    file: Path
    notebook: str  # its path or, where no front end has told it, the kernel's folder
    process: int


def runtime_folder() -> Path:
    from jupyter_core.paths import jupyter_runtime_dir

    return Path(jupyter_runtime_dir())


def new_file() -> Path:
    runtime_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return runtime_folder() / f"{PREFIX}{new_id()}.json"


def entries(folder: Path) -> list[Entry]:
    """A killed kernel leaves its entry behind, so only connecting tells which are alive."""
    found = []
    for file in sorted(folder.glob(f"{PREFIX}*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if sys.platform == "win32" or file.stat().st_uid == os.getuid():
                written = json.loads(file.read_bytes())
                found.append(Entry(file, str(written["notebook"]), int(written["process"])))
    return found


def command_line() -> str:
    """What starts the bridge from any folder. Clients pass on few environment variables."""
    beside = str(Path(sys.executable).parent)
    words = [sys.executable, "-m", "jupyter_agent.cli", "mcp"]
    if shutil.which("jupyter-agent", path=beside) and (
        jupyter := shutil.which("jupyter", path=beside)
    ):
        words = [jupyter, "agent", "mcp"]
    if any(map(os.environ.get, MOVES_RUNTIME_FOLDER)):
        words += ["--runtime-dir", str(runtime_folder())]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
