"""The shell tool."""

import sys
from dataclasses import replace

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import ONLY_LOOKS, Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.core.undo import Irreversible

SHORTEST, LONGEST = 15, 1800  # seconds
ON_WINDOWS = sys.platform == "win32"


def _assess(ctx: ToolContext, command: str, timeout: int) -> Assessment:
    from jupyter_agent.tools.shell.judgement import assess_command

    return assess_command(ctx, command, powershell=ON_WINDOWS)


def _invocation(command: str) -> list[str]:
    import base64
    import shutil

    if ON_WINDOWS:
        script = f"[Console]::OutputEncoding = [Text.UTF8Encoding]::new()\n{command}"
        encoded = base64.b64encode(script.encode("utf-16-le")).decode()
        flags = ["-NoProfile", "-NonInteractive", "-OutputFormat", "Text", "-EncodedCommand"]
        return [shutil.which("pwsh") or "powershell", *flags, encoded]
    if not (shell := shutil.which("bash")):
        raise ToolError("bash is not installed here. Use a script instead.")
    return [shell, "--noprofile", "--norc", "-c", "--", command]


@tool(mutates=True, headline="Running {command}", kind=Kind.SHELL, effects=_assess)
def bash(ctx: ToolContext, command: str, timeout: int = 300) -> Result:
    """Run a command in the workspace: no stdin, network or paths outside it. timeout: 15-1800 s."""
    from jupyter_agent.files.processes import run_process

    assessment = _assess(ctx, command, timeout)
    if assessment.refusal:  # the files have changed while its card waited
        raise ToolError(assessment.refusal)
    if assessment.effects != ONLY_LOOKS:
        ctx.record(Irreversible(f"whatever `{one_line(command, 60)}` did"))
    seconds = min(max(timeout, SHORTEST), LONGEST)
    return run_process(ctx, _invocation(command), timeout=seconds).result()


if ON_WINDOWS:
    description = bash.spec.description.replace("a command", "a PowerShell command")
    bash = replace(bash, declared=replace(bash.spec, description=description))
