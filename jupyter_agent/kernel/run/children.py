"""A script's child processes: ending them with it, and hearing all that they print.

Stop kills a `!command` or `os.system` command with its descendants. Any other child gets only the
interrupt. No child gets any input.
"""

import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

# Blank, since ipykernel echoes it to its own stdout, which `nbconvert --stdout` shares with JSON.
MARK = " \t  \t "
PATIENCE = 2  # seconds; it passes only if ipykernel's reader is stuck, or a read splits the mark


def run_piped(command: str) -> int:
    """IPython gives `!command` a terminal, on which a child that reads would wait for ever."""
    import shutil
    from subprocess import PIPE, STDOUT

    if command.rstrip().endswith("&"):  # it would hold the pipe open
        raise OSError("`!` cannot run a command in the background; use subprocess.Popen")
    bash = None if sys.platform == "win32" else shutil.which("bash")
    text = {"encoding": "utf-8", "errors": "replace"}
    with _child(command, executable=bash, stdout=PIPE, stderr=STDOUT, **text) as child:
        while line := child.stdout.readline(65_536):
            sys.stdout.write(line)
        return int(child.wait())


def system(command: str | bytes | os.PathLike[str]) -> int:
    """`os.system`, but for this: C's makes the whole kernel ignore interrupts while it waits."""
    with _child(os.fsdecode(command), close_fds=False) as child:
        code = int(child.wait())
    if sys.platform == "win32":
        return code
    return -code if code < 0 else code << 8  # a wait status


@contextmanager
def _child(command: str, **how: Any) -> Iterator[Any]:
    import subprocess

    import psutil

    with subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, **how) as child:
        try:
            yield child
        except BaseException:
            with suppress(psutil.Error):  # the interrupt reached them too, so any may be gone
                for process in psutil.Process(child.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
            child.kill()
            raise


class ChildPipe:
    """The pipe that children print to. A thread of ipykernel's copies it to `stream.write`."""

    def __init__(self, stream: Any) -> None:
        self._descriptor = 1 if stream.name == "stdout" else 2
        self._owner, self._reader = os.getpid(), stream.watch_fd_thread
        self._children = _ended_children()
        self._marked: threading.Event | None = None

    @staticmethod
    def feeds(stream: object) -> bool:
        return hasattr(stream, "watch_fd_thread")  # not on Windows, nor in a terminal

    @property
    def forked(self) -> bool:
        return os.getpid() != self._owner

    def send(self, text: str) -> bool:
        """False if the script has closed the descriptor, or pointed it at a file."""
        with suppress(OSError):
            if stat.S_ISFIFO(os.fstat(self._descriptor).st_mode):
                os.write(self._descriptor, text.encode(errors="replace"))
                return True
        return False

    def catch_up(self) -> None:
        """If a child has ended, wait until the thread has copied what it left in the pipe."""
        if threading.current_thread() is not threading.main_thread():
            return
        before, self._children = self._children, _ended_children()
        if before != self._children and self._reader.is_alive():
            self._marked = marked = threading.Event()
            if self.send(MARK):
                marked.wait(PATIENCE)

    def copy(self, text: str, write: Callable[[str], object]) -> None:
        """Write text, less the mark that `catch_up` is waiting for."""
        if (marked := self._marked) and MARK in text:
            self._marked = None
            write(text.replace(MARK, ""))
            marked.set()
        else:
            write(text)


def _ended_children() -> object:
    """A value that changes whenever a child has been waited for."""
    import resource

    return resource.getrusage(resource.RUSAGE_CHILDREN)
