"""One attempt at one question: a scratch folder, a fresh kernel and a time limit."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import one_line
from jupyter_agent.evaluation.questions import Question
from jupyter_agent.evaluation.results import CRASHED, TIMED_OUT, Arm, Attempt

START_SECONDS = 300  # for the kernel to start and load the table
STOP_SECONDS = 15  # for an interrupted turn to report what it used
SETTINGS = {"approve": "all", "mode": "normal", "replay": "never", "history": "off"}


def attempt(question: Question, model: str, arm: Arm, time_limit: float) -> Attempt:
    with tempfile.TemporaryDirectory(prefix="agent-eval-", ignore_cleanup_errors=True) as scratch:
        work, report = Path(scratch, "work"), Path(scratch, "attempt.json")
        try:
            for name, path in question.files().items():
                (work / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, work / name)
        except OSError as error:
            raise AgentError(f"Cannot copy {question.data}: {error.strerror}.") from None
        with _kernel(work, model) as kernel:
            _load(kernel, question.data)
            started = time.monotonic()
            request = kernel.call("answer", arm, question.prompt, str(report))
            late = not kernel.reply(request, time_limit) and kernel.manager.is_alive()
            seconds = round(time.monotonic() - started, 2)
            if late:
                kernel.manager.interrupt_kernel()
                kernel.reply(request, STOP_SECONDS)
        try:
            made = Attempt(**json.loads(report.read_bytes()))
        except (OSError, ValueError):
            made = Attempt(CRASHED, "The kernel ended without an answer.")
    if late:
        made = replace(made, ending=TIMED_OUT, reason=f"No answer within {time_limit:g} s.")
    return replace(made, seconds=seconds)


class _Kernel:
    def __init__(self, manager: KernelManager) -> None:
        self.manager, self.client = manager, manager.client()

    def call(self, function: str, *arguments: str) -> str:
        """Start a function of `in_kernel`, leaving no name behind for the model to see."""
        module = f"__import__('importlib').import_module('{__package__}.in_kernel')"
        code = f"{module}.{function}(*{arguments!a})"
        return str(self.client.execute(code, store_history=False, allow_stdin=False))

    def reply(self, request: str, seconds: float) -> dict[str, Any] | None:
        """None if the time runs out or the kernel dies."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and self.manager.is_alive():
            with suppress(Empty):
                message = self.client.get_shell_msg(timeout=min(left, 0.25))
                if message["parent_header"].get("msg_id") == request:
                    return dict(message["content"])
        return None


@contextmanager
def _kernel(folder: Path, model: str) -> Iterator[_Kernel]:
    settings = SETTINGS | {"model": model}
    env = os.environ | {f"JUPYTER_AGENT_{name.upper()}": text for name, text in settings.items()}
    env["IPYTHONDIR"] = str(folder.with_name("ipython"))  # no start-up script of the user's
    # With no folder of kernels to look in, python3 is this very Python.
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    silent = subprocess.DEVNULL
    manager.start_kernel(cwd=str(folder), env=env, stdout=silent, stderr=silent)
    kernel = _Kernel(manager)
    try:
        kernel.client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        yield kernel
    finally:
        kernel.client.stop_channels()
        manager.shutdown_kernel(now=True)


def _load(kernel: _Kernel, table: Path) -> None:
    reply = kernel.reply(kernel.call("load", "" if table.is_dir() else table.name), START_SECONDS)
    if reply is None:
        raise AgentError(f"No kernel could start and load {table}. Try `jupyter agent doctor`.")
    if reply["status"] != "ok":
        cause = one_line(reply.get("evalue", "")).rstrip(".")
        raise AgentError(f"Cannot load {table}: {cause}. Save it as UTF-8 CSV, with commas.")
