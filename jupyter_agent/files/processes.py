"""Running a child process that can neither hang the kernel, flood it nor outlive it."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.processes import FORCED_COLOUR, MODEL_KEY, kill_descendants, watcher_of
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.core.turn import Outcome, Result

DEFAULT_TIMEOUT = 300
OUTPUT_LIMIT = 12_000  # characters
KEPT_BYTES = 200_000  # of each end of the output
# These would make a command do something other than what was judged.
SHELL_HOOK = r"BASH_ENV|BASH_FUNC_.*|BASHOPTS|SHELLOPTS|CDPATH|GLOBIGNORE|JPY_PARENT_PID"
UNATTENDED = {
    "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "TERM": "dumb",
    "NO_COLOR": "1", "CLICOLOR": "0", "PYTHON_COLORS": "0", "MPLBACKEND": "agg",
    "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8",
}  # fmt: skip


@frozen
class Finished:
    code: int | None  # None: it ran out of time
    output: str  # stdout and stderr as they came, bounded and redacted
    lines: int  # of the whole output
    timeout: float

    @property
    def ending(self) -> str:
        if self.code is None:
            return f"Timed out after {self.timeout:g} s, and was ended."
        return f"Ended by signal {-self.code}." if self.code < 0 else f"Exit code {self.code}."

    @property
    def last_line(self) -> str:
        return self.output.rstrip().rpartition("\n")[2].strip()

    @property
    def summary(self) -> str:
        """With the last line where it says the most: the only one, or that of a failure."""
        if not self.last_line:
            return f"{self.ending} No output."
        if self.lines == 1:
            return f"{self.ending} Output: {self.last_line}"
        end = "." if self.code == 0 else f", ending: {self.last_line}"
        return f"{self.ending} {self.lines:,} lines of output{end}"

    def result(self) -> Result:
        output = self.output.rstrip()
        if self.code == 0:
            return Result(output or "Done, with no output.", self.summary, output=self.output)
        text = f"{output}\n{self.ending}".lstrip("\n")
        return Result(text, self.summary, Outcome.ERROR, output=self.output)


def child_environment() -> dict[str, str]:
    """The kernel's environment without model keys, and with the kernel's Python first."""
    dropped = re.compile(f"{MODEL_KEY}|{SHELL_HOOK}|{FORCED_COLOUR}", re.IGNORECASE)
    kept = {name: value for name, value in os.environ.items() if not dropped.fullmatch(name)}
    # A relative entry would let a file in the workspace stand in for `ls`.
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    path = os.pathsep.join(dict.fromkeys([str(Path(sys.executable).parent), *folders]))
    return kept | UNATTENDED | {"PATH": path}


def run_process(
    ctx: ToolContext,
    command: Sequence[str],
    *,
    timeout: float = DEFAULT_TIMEOUT,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    limit: int = OUTPUT_LIMIT,
) -> Finished:
    """Run to the end in the workspace. `env` adds variables; `limit` is in characters."""
    try:
        child = subprocess.Popen(
            command,
            cwd=cwd or ctx.workspace,
            env=child_environment() | dict(env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise ToolError(f"Could not start {command[0]}: {error}.") from None
    watcher = None
    try:
        assert child.stdout
        output = Output(child.stdout, max(KEPT_BYTES, 4 * limit))
        watcher = watcher_of(child.pid)
        code = _wait(child, timeout)
    finally:
        if watcher:
            with watcher:
                watcher.kill()
        end_group(child)
    return Finished(code, output.text(ctx, limit), output.lines, timeout)


def _wait(child: subprocess.Popen[bytes], timeout: float) -> int | None:
    try:
        return child.wait(timeout)
    except subprocess.TimeoutExpired:
        return None


def end_group(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        kill_descendants(child.pid)
        child.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


class Output:
    """Drains a pipe, keeping only its two ends."""

    def __init__(self, pipe: IO[bytes], kept: int) -> None:
        self._kept, self._data = kept, bytearray()
        self._dropped = self._line_ends = 0
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(65536):
                self._data += chunk
                self._line_ends += chunk.count(b"\n")
                if (excess := len(self._data) - 2 * self._kept) > 0:
                    del self._data[self._kept : self._kept + excess]
                    self._dropped += excess

    @property
    def lines(self) -> int:
        return self._line_ends + (bytes(self._data[-1:]) not in (b"", b"\n"))

    def text(self, ctx: ToolContext, limit: int) -> str:
        self._reader.join(2)  # a daemon that left the group may hold the pipe for ever
        text = ctx.secrets.redact(bytes(self._data).decode(errors="replace")).replace("\r\n", "\n")
        if not self._dropped:
            return head_and_tail(text, limit)
        gap = f"[… most of {self._dropped + len(self._data):,} bytes left out …]"
        return f"{text[: limit * 2 // 3]}\n{gap}\n{text[-(limit // 3) :]}"
