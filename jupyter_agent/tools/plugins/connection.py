"""The kernel's end of one plugin's host process: a line of JSON out, and a line back."""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.files.processes import Output, child_environment, end_group

LARGEST_REPLY = 32_000_000  # bytes
START_TIMEOUT = 90  # seconds; `npx` and `uvx` may have to download first


class Connection:
    """Whatever cuts an exchange short ends the process, so that no late reply can be mistaken."""

    def __init__(self, ctx: ToolContext, name: str, settings: Mapping[str, Any]) -> None:
        self._ctx, self._name, self.settings = ctx, name, settings
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._process = subprocess.Popen(
            # -P: no file in the workspace may stand in for a module.
            [sys.executable, "-P", "-m", f"{__package__}.host"],
            env=child_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        log: Any = self._process.stderr
        self._log = Output(log.detach(), 2000)  # unbuffered, so that its last line is there
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()
        self.tools: list[dict[str, Any]] = self.exchange(settings, START_TIMEOUT)["tools"]

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def exchange(self, request: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        try:
            line = self._ask(json.dumps(request).encode() + b"\n", timeout)
        except BaseException:
            self.close()
            raise
        reply: dict[str, Any] = json.loads(line) if line.endswith(b"\n") else {}
        if reply and "fault" not in reply:
            return reply
        self.close()
        cause = reply.get("fault") or f"its process ended with code {self._process.returncode}"
        if len(line) >= LARGEST_REPLY:
            cause = f"its reply was over {LARGEST_REPLY:,} bytes"
        log = self._log.text(self._ctx, 4000).strip().splitlines()
        last = f" Its last output: {log[-1][:300]}" if log else ""
        raise ToolError(self._ctx.secrets.scrub(f"The plugin {self._name} failed: {cause}.{last}"))

    def close(self) -> None:
        if self._process.returncode is None:
            end_group(self._process)
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _ask(self, line: bytes, timeout: float) -> bytes:
        # In a thread, since a host that has stopped reading would block a long write for ever.
        threading.Thread(target=self._send, args=(line,), daemon=True).start()
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty):  # in slices: on Windows, Stop cannot break into a wait
                return self._replies.get(timeout=min(left, 0.2))
        raise ToolError(f"The plugin {self._name} gave no answer in {timeout:g} s, and was ended.")

    def _send(self, line: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # the listener reports a host that is gone
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            while (line := pipe.readline(LARGEST_REPLY)).endswith(b"\n"):
                self._replies.put(line)
        self._replies.put(line)
