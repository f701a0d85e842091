"""Finding lines by their text."""

import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.text import LARGEST, LINE_END, listed, readable
from jupyter_agent.files.walk import Walk
from jupyter_agent.tools.files.listing import WILD, matches, split_pattern
from jupyter_agent.tools.files.reading import text_for_reading

CONTEXT_LINES = 2
MOST_FOUND = 1000
LONGEST = 12_000  # characters shown to the model
LONGEST_LINE = 240
SECONDS = 10.0


def _place(ctx: ToolContext, file: str) -> tuple[str, tuple[str, ...]]:
    """A file or folder, and the pattern for names beneath it."""
    if paths.resolve(ctx, file).exists() or not re.search(WILD, file):
        return file, ("**",)
    folder, wanted = split_pattern(file)
    return folder, ("**", *wanted)


def _assess(ctx: ToolContext, pattern: str, file: str) -> Assessment:
    return paths.assess_read(ctx, _place(ctx, file)[0])


@tool(mutates=False, headline="Searching for {pattern}", kind=Kind.READ, effects=_assess)
def search_code(ctx: ToolContext, pattern: str, file: str = ".") -> Result:
    """Find a regex in a file, folder or glob."""
    place, wanted = _place(ctx, file)
    root = paths.resolve(ctx, place)
    if not root.exists():
        raise ToolError(f"{place} does not exist. Leave `file` out to search the workspace.")
    search = Search(ctx, pattern)
    try:
        with _time_limit():
            if root.is_dir():
                search.folder(root, wanted)
            else:
                search.file(root)
    except TimeoutError:
        search.remarks.append(f"Stopped after {SECONDS:g} s. Simplify the pattern, or name a file.")
    return search.result()


class Search:
    def __init__(self, ctx: ToolContext, pattern: str) -> None:
        self._ctx = ctx
        self.remarks: list[str] = []
        self._found: list[str] = []
        self._shown: list[str] = []
        self._room, self._number_shown = LONGEST, 0
        try:
            self._pattern = re.compile(pattern, re.MULTILINE)
        except (re.error, RecursionError, OverflowError):
            self._pattern = re.compile(re.escape(pattern))
            self.remarks.append("Not a valid regex, so it was taken as plain text.")

    def folder(self, root: Path, wanted: tuple[str, ...]) -> None:
        walk, large, deadline = Walk(self._ctx, root), 0, time.monotonic() + SECONDS
        for path in walk:
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(self._found) >= MOST_FOUND:
                return
            if matches(path.parts[len(root.parts) :], wanted) and walk.may_open(path):
                with suppress(ToolError, FileNotFoundError):  # it is not text, or has just gone
                    large += path.stat().st_size > LARGEST
                    self.file(path)
        if large:
            self.remarks.append(f"Not searched: {counted(large, 'file')} over {LARGEST:,} bytes.")
        if not walk.complete:
            self.remarks.append("The folder is too large to go through whole.")

    def file(self, path: Path) -> None:
        text = text_for_reading(self._ctx, path)
        text = re.sub(LINE_END, "\n", text) if "\r" in text else text
        if not text or not self._pattern.search(text):
            return
        name, lines = listed(paths.shown(self._ctx, path)), text.removesuffix("\n").split("\n")
        shown_to = 0
        for index, line in enumerate(lines):
            if len(self._found) >= MOST_FOUND:
                return
            if not self._pattern.search(line):
                continue
            self._found.append(f"{name}:{index + 1}:{self._excerpt(line)}")
            if self._room > 0:
                start, end = max(index - CONTEXT_LINES, shown_to), index + CONTEXT_LINES + 1
                block = [name] if not shown_to else ["--"] if start > shown_to else []
                block += [self._line(n, near) for n, near in enumerate(lines[start:end], start + 1)]
                self._shown += block
                self._room -= sum(len(part) + 1 for part in block)
                self._number_shown += 1
                shown_to = end

    def _line(self, number: int, line: str) -> str:
        return f"{number}{':' if self._pattern.search(line) else '-'} {self._excerpt(line)}"

    def _excerpt(self, line: str) -> str:
        if len(line) <= LONGEST_LINE:
            return line
        line = self._ctx.secrets.redact(line)  # half of a key would not be recognised later
        match = self._pattern.search(line)
        start = max(match.start() - LONGEST_LINE // 3, 0) if match else 0
        return f"{'…' if start else ''}{line[start : start + LONGEST_LINE]}…"

    def result(self) -> Result:
        summary = counted(len(self._found), "matching line")
        if len(self._found) >= MOST_FOUND:
            summary = f"{summary} or more"
        if self._number_shown < len(self._found):
            self.remarks.append(f"{self._number_shown} shown of {summary}. Narrow the search.")
        if not self._found and re.search(r"(?<!\\)[(\[]|\\n|\n", self._pattern.pattern):
            self.remarks.append("It is a regex for one line: escape ( and [ to find them as text.")
        lines = (self._shown or ["No matches."]) + [f"[{remark}]" for remark in self.remarks]
        return Result(readable("\n".join(lines)), summary, output=readable("\n".join(self._found)))


@contextmanager
def _time_limit() -> Iterator[None]:
    """Only a signal can stop a regex that backtracks for ever."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise TimeoutError

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
