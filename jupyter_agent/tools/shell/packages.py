"""Installing one named package into the kernel's environment."""

import importlib
import importlib.util
import re
import sys
from dataclasses import replace

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.core.undo import Irreversible

NAME = r"[A-Za-z0-9](?:[\w.-]{0,100}[A-Za-z0-9])?"
VERSION = r"(?:==|>=|<=|~=|!=|<|>)\d[\w.*+!]{0,40}"
REQUIREMENT = rf"(?a)({NAME})(?:\[{NAME}(?:,{NAME})*\])?(?:{VERSION}(?:,{VERSION})*)?"
ARCHIVE = r"(?i)\.(whl|zip|egg|tar|t[gbxl]z|gz|bz2|xz|lz|lzma|zst)(\[.*)?$"  # pip reads as a file
TIMEOUT = 900


def _assess(ctx: ToolContext, name: str) -> Assessment:
    effects = frozenset({Effect.INSTALL, Effect.NETWORK, Effect.PROCESS})
    if len(name) > 200 or not re.fullmatch(REQUIREMENT, name) or re.search(ARCHIVE, name):
        why = "Give one package's name, as in seaborn or polars==1.9: no flags, URLs or paths."
        return Assessment(effects, refusal=why)
    return Assessment(
        effects,
        Ask.ALWAYS,
        title=f"Install {name}?",
        body=name,
        notes=(f"It goes into {sys.prefix}. Check the spelling: a package can run any code.",),
    )


def _installer() -> list[str]:
    import shutil

    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--no-input", "--disable-pip-version-check"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    raise ToolError("The kernel's environment has no pip, and uv was not found. Install either.")


def _versions() -> dict[str, str]:
    from importlib.metadata import distributions

    importlib.invalidate_caches()
    return {found.name: found.version for found in reversed(list(distributions()))}


def _imported(changed: list[str]) -> list[str]:
    from importlib.metadata import packages_distributions

    providers = packages_distributions() if changed else {}
    return sorted(
        {p for m, held in providers.items() if m in sys.modules for p in held} & {*changed}
    )


@tool(
    mutates=True, headline="Installing {name}", kind=Kind.SHELL, effects=_assess, keeps_schema=True
)
def install_package(ctx: ToolContext, name: str) -> Result:
    """Install one Python package into the kernel."""
    import tempfile
    from pathlib import Path

    from jupyter_agent.files.processes import run_process

    command, before = [*_installer(), name], _versions()
    # In the workspace, a pip.py or a uv.toml would decide what runs and where it comes from.
    with tempfile.TemporaryDirectory() as empty:
        finished = run_process(ctx, command, timeout=TIMEOUT, cwd=Path(empty), limit=4000)
    new = {package: v for package, v in _versions().items() if before.get(package) != v}
    if new:
        ctx.record(Irreversible(f"the installation of {name}"))
    if finished.code != 0:
        failure = finished.result()
        summary = f"{name} could not be installed."
        return replace(failure, summary=summary, schema_text=ctx.secrets.scrub(failure.text))
    listed = ", ".join(f"{package} {version}" for package, version in sorted(new.items()))
    text = f"Installed {listed}." if new else f"{name} is installed."
    stale = _imported([package for package in new if package in before])
    receipts = (f"Restart the kernel to use the new {', '.join(stale)}.",) if stale else ()
    told = "\n".join([text, *receipts])
    return Result(told, text, schema_text=told, receipts=receipts)
