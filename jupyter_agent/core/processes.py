"""What all of our child processes have in common: what they may not inherit, and how they end."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

MODEL_KEY = r".*_API_?KEY|(ANTHROPIC|OPENAI|AZURE_OPENAI)_.*(TOKEN|KEY|HEADERS)|JUPYTER_AGENT_.*"
FORCED_COLOUR = r"(CLICOLOR_FORCE|FORCE_COLOR)"  # ipykernel sets both
WATCH = 'read line; kill -s KILL -- "-$1"'
WATCH_AND_TIDY = 'read line; kill -s TERM -- "-$1"; sleep 1; kill -s KILL -- "-$1"; rm -rf -- "$2"'


def watcher_of(group: int, scratch: Path | None = None) -> subprocess.Popen[bytes] | None:
    """A small process that ends the group when it reads a line, or when its pipe closes.

    A killed kernel runs no clean-up, but its pipes do close. A group that has a `scratch` folder is
    given a second to end by itself, and the folder is then removed. There is none on Windows.
    """
    if sys.platform == "win32":
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", WATCH_AND_TIDY if scratch else WATCH, "sh", str(group), scratch or ""],
        cwd="/",
        env={"PATH": os.defpath},
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def kill_descendants(pid: int) -> None:
    """Those that left its group, too."""
    import psutil

    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                descendant.kill()
