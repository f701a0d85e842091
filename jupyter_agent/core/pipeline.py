"""What a turn may use: everything in agent mode, and less in the standard pipeline."""

import re
from dataclasses import field
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.options import Options
from jupyter_agent.core.tools import Kind, Tool


@frozen
class Scope:
    barred: frozenset[Kind] = frozenset()
    read_only: bool = False
    remembers: bool = True
    guidance: str = ""  # the name of a prompt that is added to the system prompt
    overrides: dict[str, Any] = field(default_factory=dict)

    def admits(self, tool: Tool) -> bool:
        # A script or a query may only look, so they stay and the gate judges each one.
        return not (self.read_only and tool.mutates and tool.name not in ("run_script", "run_sql"))


def standard_scope(verdict: str, options: Options) -> Scope:
    """From the classifier's reply. What it leaves unclear is a question, which changes nothing."""
    kind = ["question", *re.findall(r"\b(question|fix|change)\b", verdict.lower())][-1]
    rounds = 5 if kind == "fix" else 10
    overrides: dict[str, Any] = {"max_steps": min(rounds, options.max_steps or rounds)}
    if kind == "question" and options.mode == "normal":
        overrides["mode"] = "discuss"
    barred = frozenset({Kind.SHELL, Kind.WEB, Kind.DELEGATE})
    return Scope(barred, kind == "question", remembers=False, overrides=overrides)
