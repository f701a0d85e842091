"""What a proved script reads: each path is checked as it is opened, and databases only read."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Grant
from jupyter_agent.core.gate import denied
from jupyter_agent.core.text import one_line
from jupyter_agent.core.tools import tool
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.files import paths, reads

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly import Verdict

FILES = ("path", "paths")


class ReadDenied(BaseException):
    """Not an Exception, so that a script does not take it for a missing file and go on."""


class Reads:
    """The paths of one run of a script."""

    def __init__(self, ctx: ToolContext, may_ask: bool) -> None:
        self._ctx, self._may_ask = ctx, may_ask
        self._allowed: set[tuple[str, str]] = set()
        self.denial: Result | None = None

    @property
    def files(self) -> list[Path]:
        return sorted(Path(path).absolute() for path, role in self._allowed if role in FILES)

    def check(self, given: object, role: str) -> None:
        if not isinstance(given, str | bytes | os.PathLike):
            kind = type(given).__name__
            raise TypeError(f"Give this reader a path, or a list of paths, and not a {kind}.")
        path = os.fsdecode(given)
        if (path, role) in self._allowed:
            return
        if not self.denial and reads.objection(self._ctx, path, role):
            result = denied("It needs approval.")
            if self._may_ask:
                result = self._ctx.call(read_for_script.name, {"path": path, "role": role})
            self.denial = None if result.outcome is Outcome.OK else result
        if self.denial:
            raise ReadDenied(f"the script was stopped before it read {one_line(path)}")
        self._allowed.add((path, role))


@contextmanager
def reads_guarded(ctx: ToolContext, verdict: "Verdict", may_ask: bool = True) -> Iterator[Reads]:
    """A script that was not proved has had its card, and runs as it is."""
    seen, namespace = Reads(ctx, may_ask), ctx.kernel.namespace
    held: list[object] = []
    with ExitStack() as stack:

        def hold(connection: Any) -> None:
            from jupyter_agent.kernel.sql.scripts import held_to_reads

            if not any(connection is each for each in held):
                held.append(connection)
                stack.enter_context(held_to_reads(connection))

        if verdict.looks_only or verdict.in_memory:
            for connection in verdict.connections:
                hold(connection)
            if verdict.queries_duckdb:
                with suppress(ImportError):  # the script fails at the same import
                    hold(import_module("duckdb").default_connection())
            if verdict.queries_with_pandas:
                from jupyter_agent.kernel.sql.scripts import pandas_rolling_nothing_back

                stack.enter_context(pandas_rolling_nothing_back())
            if verdict.readers:
                from jupyter_agent.kernel.run.readers import checking

                stack.enter_context(checking(verdict.readers, namespace, seen.check, hold))
        yield seen


def _assess(ctx: ToolContext, path: str, role: str) -> Assessment:
    why = reads.objection(ctx, path, role)
    return Assessment(
        ask=Ask.YES if why else Ask.NO,
        grant=_folder_grant(ctx, path, role) if why.endswith(reads.OUTSIDE) else None,
        title="Let the script read this?",
        body=path,
        notes=(f"It {why}.", "The script is paused, and has not read it yet."),
    )


def _folder_grant(ctx: ToolContext, path: str, role: str) -> Grant | None:
    if role not in ("path", "folder"):  # a pattern may reach several folders
        return None
    target = paths.resolve(ctx, str(Path(path).expanduser().absolute()))
    grant = paths.assess_read(ctx, str(target)).grant
    return grant and replace(grant, optional=True)


@tool(mutates=False, headline="Reading {path}", effects=_assess, offered=False, keeps_schema=True)
def read_for_script(ctx: ToolContext, path: str, role: str) -> Result:
    """Ask whether the running script may read a path. It reads nothing itself."""
    return Result("Allowed.", schema_text="Allowed.")
