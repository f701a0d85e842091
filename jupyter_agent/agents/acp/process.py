"""An agent's process, which ends with the kernel however the kernel ends."""

import os
import re
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from jupyter_agent.agents.rpc import in_thread

# A key could displace the user's subscription, and bill them for each token.
WITHHELD = re.compile(
    r".*_API_?KEY|(ANTHROPIC|OPENAI|AZURE_OPENAI)_.*(TOKEN|KEY|HEADERS)|JUPYTER_AGENT_.*|JPY_.*"
    r"|CLICOLOR_FORCE|FORCE_COLOR|OLDPWD"
)
COLOUR = re.compile(r"\x1b\[[\d;]*m")
# A killed kernel runs no clean-up, so this waits for a line from it, or for its pipe to close.
WATCHER = 'read line; kill -s TERM -- "-$1"; sleep 1; kill -s KILL -- "-$1"; rm -rf -- "$2"'


class AgentProcess:
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], folder: Path
    ) -> None:
        """It works in `folder`, whose parent is removed when it ends."""
        kept = {name: value for name, value in os.environ.items() if not WITHHELD.fullmatch(name)}
        self._child = subprocess.Popen(
            command,
            cwd=folder,
            env=kept | {"PWD": str(folder), "NO_COLOR": "1"} | dict(environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # or Stop would signal it too
        )
        self._watcher = None
        if sys.platform != "win32":
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", WATCHER, "sh", str(self._child.pid), str(folder.parent)],
                cwd="/",
                env={"PATH": os.defpath},
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.input = cast(IO[bytes], self._child.stdin)
        self.output = cast(IO[bytes], self._child.stdout)
        self._complaints: deque[str] = deque(maxlen=20)
        self._all_said = threading.Event()
        in_thread(self._keep_complaints, self._child.stderr)

    def wait(self) -> None:
        self._child.wait()

    def ending(self) -> str:
        """How it ended, with its last complaint."""
        self._all_said.wait(1)
        try:
            code = self._child.wait(1)
            how = f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
        except subprocess.TimeoutExpired:
            how = "closed its output"
        lines = list(self._complaints)
        said = [line for line in lines if "error" in line.lower()] or lines
        return f"{how} ({said[-1]})" if said else how

    def end(self) -> None:
        in_thread(self._end)

    def _end(self) -> None:
        if self._watcher:
            self._watcher.communicate(b"\n")
        else:
            import psutil

            with suppress(psutil.Error):
                for descendant in psutil.Process(self._child.pid).children(recursive=True):
                    descendant.kill()
        self._child.kill()

    def _keep_complaints(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(2000):
                if text := COLOUR.sub("", line.decode(errors="replace")).strip():
                    self._complaints.append(text)
        self._all_said.set()
