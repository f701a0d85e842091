"""Running a Python file."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.core.undo import Irreversible
from jupyter_agent.files import paths
from jupyter_agent.files.text import TextFile, readable
from jupyter_agent.tools.files import saved_scripts

USES_WORKSPACE = r"(?m)^\s*(from|import) +jupyter_agent\b.*\bworkspace\b"


def _needs_kernel(ctx: ToolContext, path: Path, source: TextFile) -> bool:
    """`jupyter_agent.workspace` goes through the gate, and the gate is in the kernel."""
    return saved_scripts.is_saved(ctx, path) and bool(re.search(USES_WORKSPACE, source.text))


def _assess(ctx: ToolContext, file: str) -> Assessment:
    if (reading := paths.assess_read(ctx, file)).refusal:
        return reading
    path = paths.resolve(ctx, file)
    if path.suffix != ".py":
        raise ToolError("run_code runs .py files. Use bash for others.")
    source = TextFile.load(path, file)
    ask, notes = Ask.YES if paths.is_inside(ctx, path) else Ask.ALWAYS, reading.notes
    if saved_scripts.is_saved(ctx, path):
        if saved_scripts.is_signed(ctx, source.encoded(source.text)):
            ask = Ask.NO
        else:
            notes += ("You have not approved this version of the script, so read it first.",)
    where = "the kernel" if _needs_kernel(ctx, path, source) else "its own process"
    return Assessment(
        frozenset({Effect.PROCESS}),
        ask,
        title=f"Run {file} in {where}?",
        body=readable(source.text),
        language="python",
        notes=notes,
    )


@tool(mutates=True, headline="Running {file}", kind=Kind.SCRIPT, effects=_assess)
def run_code(ctx: ToolContext, file: str) -> Result:
    """Run a .py file in its own process. Those in .agent/scripts/ are reusable."""
    from jupyter_agent.files.processes import run_process

    path = paths.resolve(ctx, file)
    if _needs_kernel(ctx, path, TextFile.load(path, file)):
        return _run_in_kernel(ctx, path)
    ctx.record(Irreversible(f"whatever running {paths.shown(ctx, path)} did"))
    # -P keeps an unsigned neighbour of a signed script from standing in for a module.
    flags = ["-P"] if saved_scripts.is_saved(ctx, path) else []
    search = os.pathsep.join(filter(None, [str(ctx.workspace), os.environ.get("PYTHONPATH")]))
    finished = run_process(ctx, [sys.executable, *flags, str(path)], env={"PYTHONPATH": search})
    result = finished.result()
    faults = re.findall(r'(?m)^  File "(.*)", line (\d+).*\n(?: .*\n)*?(\w[\w.]*)', finished.output)
    if finished.code and faults:
        place, line, kind = faults[-1]
        summary = f"{kind} in {Path(place).name}, line {line}"
        return replace(result, summary=summary, fingerprint=summary)
    return result


def _run_in_kernel(ctx: ToolContext, path: Path) -> Result:
    from jupyter_agent.tools.script import execute_script

    # The script has globals of its own, and this line binds no name in the user's.
    source = f"__import__('runpy').run_path({str(path)!r}, run_name='__main__') and None"
    return execute_script(ctx, source)
