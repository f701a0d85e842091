"""What the gate, and the card, are told about a script before it runs."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import ONLY_LOOKS, Ask, Assessment, Effect, Grant
from jupyter_agent.core.text import one_line
from jupyter_agent.tools.script.verdicts import Scripts, outside_of

if TYPE_CHECKING:
    pass

MOST_FILES = 5
IN_MEMORY = Grant(
    "in-memory changes",
    "Allow in-memory changes",
    optional=True,
    covers="Scripts that change only variables, which undo can put back",
)


def assess_script(ctx: ToolContext, source: str) -> Assessment:
    python, verdict = ctx.state(Scripts).judge(source)
    shown = Assessment(title="Run this script?", body=source, language="ipython3")
    if verdict.looks_only:
        shown = replace(shown, ask=Ask.YES if ctx.options.approve == "strict" else Ask.NO)
        if own := ", ".join(verdict.lasting):
            note = f"Changes {own}, which the agent made."
            return replace(shown, effects=frozenset({Effect.MEMORY}), notes=(note,))
        return replace(shown, notes=("It only looks.",))
    rebound = [name for name in verdict.overwrites if name in verdict.rebinds]
    changed = [name for name in verdict.overwrites if name not in verdict.rebinds]
    acts = {"Overwrites": rebound, "Changes": changed}
    notes = [f"{verb} {', '.join(names)}." for verb, names in acts.items() if names]
    notes += map(_writing, verdict.files_written[:MOST_FILES])
    if outside := outside_of(verdict):
        notes.append(f"Appears to touch {outside}, which undo does not cover.")
    elif not notes and verdict.why:
        notes.append(f"It {verdict.why}.")
    if caveats := ctx.kernel.snapshots.caveats(python):
        notes.append(f"Cannot be put back: {'; '.join(caveats)}.")
    return replace(
        shown,
        effects=verdict.effects - ONLY_LOOKS or frozenset({Effect.MEMORY}),
        ask=Ask.ALWAYS if Effect.INSTALL in verdict.effects else Ask.YES,
        grant=IN_MEMORY if verdict.in_memory else None,
        notes=tuple(notes),
    )


def _writing(path: str) -> str:
    name = one_line(path, 120)
    exists = os.path.lexists(os.path.expanduser(path))  # noqa: PTH111 (neither one raises)
    return f"Writes to {name}, which already exists." if exists else f"Creates {name}."
