"""Running a script in the live namespace, leaving `In`, `Out`, `_` and the count alone."""

import ast
import inspect
import os
import traceback
from collections.abc import Coroutine, Iterator
from pathlib import Path
from types import TracebackType
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen, lazy_regex
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.kernel.describe.near_columns import near_columns, near_method

MOST_FRAMES = 8
MOST_CAUSES = 3
UNDERLINE = lazy_regex(r"(?m)^[ \t~^]+$")  # it points at nothing once lines are joined


@frozen
class Failure:
    kind: str
    message: str
    place: str  # file and line
    report: str  # the traceback

    @property
    def line(self) -> str:
        message = UNDERLINE.sub("", self.message)
        return one_line(f"{self.kind}: {message}" if message else self.kind, 200)


def prepare(shell: Any, source: str, python: str) -> tuple[str, ast.Module]:
    """The name under which tracebacks find the source, and its tree."""
    name = shell.compile.cache(python, raw_code=source)
    return name, shell.transform_ast(ast.parse(python, name))


def execute(shell: Any, name: str, tree: ast.Module) -> object:
    """Returns the value of a last expression."""
    pieces: list[tuple[ast.Module | ast.Expression, str]] = [(tree, "exec")]
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        pieces = [(ast.Module(tree.body[:-1], []), "exec")] if len(tree.body) > 1 else []
        pieces.append((ast.Expression(last.value), "eval"))
    value, flags = None, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    for code in [compile(node, name, mode, flags, dont_inherit=True) for node, mode in pieces]:
        value = eval(code, shell.user_global_ns, shell.user_ns)
        if code.co_flags & inspect.CO_COROUTINE:
            value = _awaited(value)
    return value


def _awaited(coroutine: Coroutine[Any, Any, object]) -> object:
    """The kernel's own loop is running, and blocked by us, so the script gets another."""
    import asyncio

    kernels, own = asyncio._get_running_loop(), asyncio.new_event_loop()
    # From Python 3.14 a thread has one current task, and the script's could never start.
    if task := kernels and asyncio.current_task(kernels):
        asyncio._leave_task(task.get_loop(), task)
    asyncio._set_running_loop(None)
    try:
        return own.run_until_complete(coroutine)
    finally:
        own.close()
        asyncio._set_running_loop(kernels)
        if task:
            asyncio._enter_task(task.get_loop(), task)


def describe_failure(error: BaseException, script: str, source: str) -> Failure:
    """A traceback from the script's first frame on, with the libraries' inner frames left out."""
    kind = type(error).__name__
    if isinstance(error, SyntaxError):
        report = "".join(traceback.format_exception_only(error))
        report = report.replace(error.filename or "<script>", "<script>")
        return Failure(kind, error.msg, f"<script> line {error.lineno}", report.rstrip())
    frames = _frames(error.__traceback__, script)
    if isinstance(error, AgentError):  # its message says it all
        frames = [frame for frame in frames if frame.filename == script]
    lines, own = ["Traceback (most recent call last):"], source.splitlines()
    for frame in frames:
        where = "<script>" if frame.filename == script else frame.filename
        lines.append(f'  File "{where}", line {frame.lineno}, in {frame.name}')
        in_script = frame.filename == script and 0 < (frame.lineno or 0) <= len(own)
        lines.append(f"    {own[(frame.lineno or 1) - 1].strip() if in_script else frame.line}")
    last = _said(error, 3000)
    mine = [frame for frame in frames if frame.filename == script]
    place = f"<script> line {mine[-1].lineno}" if mine else "<script>"
    hint = near_columns(error, script, source) or near_method(error)
    lines += filter(None, [last, *_causes(error), hint])
    return Failure(kind, last.partition(": ")[2], place, "\n".join(lines))


def _said(error: BaseException, limit: int) -> str:
    return head_and_tail("".join(traceback.format_exception_only(error)).rstrip(), limit)


def _causes(error: BaseException) -> Iterator[str]:
    """A library that wraps an error often leaves the reason in the one that it wrapped."""
    told = {_said(error, 1000)}
    for _ in range(MOST_CAUSES):
        cause = error.__cause__ if error.__suppress_context__ else error.__context__
        if cause is None:
            return
        if (said := _said(cause, 1000)) not in told:
            told.add(said)
            yield f"{'Caused by' if error.__cause__ else 'While handling'} {said}"
        error = cause


def _frames(trace: TracebackType | None, script: str) -> list[traceback.FrameSummary]:
    frames = list(traceback.extract_tb(trace))
    first = next((i for i, frame in enumerate(frames) if frame.filename == script), len(frames))
    ours = f"{Path(__file__).parents[2]}{os.sep}"
    kept = [f for f in frames[first:] if "-packages" not in f.filename and ours not in f.filename]
    return kept if len(kept) <= MOST_FRAMES else [*kept[:3], *kept[3 - MOST_FRAMES :]]
