"""An agent's process, which ends with the kernel however the kernel ends."""

import os
import re
import subprocess
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from jupyter_agent.agents.rpc import in_thread
from jupyter_agent.core.processes import FORCED_COLOUR, MODEL_KEY, kill_descendants, watcher_of

# A key could displace the user's subscription, and bill them for each token.
WITHHELD = re.compile(f"{MODEL_KEY}|{FORCED_COLOUR}|JPY_.*|OLDPWD")
COLOUR = re.compile(r"\x1b\[[\d;]*m")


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
        self._watcher = watcher_of(self._child.pid, folder.parent)
        self.input = cast(IO[bytes], self._child.stdin)
        self.output = cast(IO[bytes], self._child.stdout)
        self._complaints: deque[str] = deque(maxlen=20)
        self._all_said = threading.Event()
        in_thread(self._keep_complaints, self._child.stderr)

    def wait(self) -> None:
        self._child.wait()

    def ends_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        return self._child.returncode is not None

    def ending(self) -> str:
        """How it ended, with the last error that it printed."""
        self._all_said.wait(1)
        how = "closed its output"
        if self.ends_within(1):
            code = self._child.returncode
            how = f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
        lines = list(self._complaints)
        said = [line for line in lines if "error" in line.lower()] or lines
        return f"{how} ({said[-1]})" if said else how

    def end(self) -> None:
        in_thread(self._end)

    def _end(self) -> None:
        if self._watcher:
            self._watcher.communicate(b"\n")
        else:
            kill_descendants(self._child.pid)
        self._child.kill()

    def _keep_complaints(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(2000):
                if text := COLOUR.sub("", line.decode(errors="replace")).strip():
                    self._complaints.append(text)
        self._all_said.set()
