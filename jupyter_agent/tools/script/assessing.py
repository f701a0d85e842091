"""What the gate, and the card, are told about a script before it runs."""

from dataclasses import replace
from functools import partial
from pathlib import PurePath

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import ONLY_LOOKS, Ask, Assessment, Effect, Grant
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.text import one_line
from jupyter_agent.tools.script.trials import Trials
from jupyter_agent.tools.script.verdicts import Scripts, only_read, outside_of

MOST_FILES = 5
CHANGES_FOLDER = lazy_regex(r"\bchdir\b|_magic\('(?:cd|pushd|popd)'")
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
        return replace(shown, notes=("It only reads, and changes nothing.",))
    from jupyter_agent.kernel.analysis.reading import read_source

    rebound = [name for name in verdict.overwrites if name in verdict.rebinds]
    changed = [name for name in verdict.overwrites if name not in verdict.rebinds]
    # The proof counts whatever it cannot rule out, such as the estimator inside a grid search.
    doubtful = (
        [] if verdict.in_memory else [n for n in changed if not read_source(python).touches.get(n)]
    )
    surely = [name for name in changed if name not in doubtful]
    acts = {"Overwrites": rebound, "Changes": surely, "May change": doubtful}
    notes = [f"{verb} {', '.join(names)}." for verb, names in acts.items() if names]
    notes += [_writing(ctx, path, python) for path in verdict.files_written[:MOST_FILES]]
    if verdict.sql_writes or verdict.appears_to_write_sql:
        from jupyter_agent.tools.sql.assessing import writes_in_script

        said, lasts = writes_in_script(ctx, verdict)
        notes += said
        shown = replace(shown, asks_on_replay=lasts)
    if (outside := outside_of(verdict)) == "files" and verdict.files_written:
        notes.append("If it changes other files too, undo may not put those back.")
    elif outside:
        notes.append(f"Appears to touch {outside}. Undo may not be able to take that back.")
    is_said = f"{verdict.why}.".lower() in map(str.lower, notes)
    is_said |= verdict.why in (f"changes {name}" for name in changed)
    if verdict.why and not (is_said or (notes and verdict.in_memory)):
        notes.append(f"It {verdict.why}.")
    caveats, restorable = ctx.kernel.snapshots.foresee(
        python, {*changed, *verdict.changes_own}, only_read(verdict)
    )
    if caveats:
        notes.append(f"/undo cannot put back: {'; '.join(caveats)}.")
    # A database may change while a card waits, and nothing would show that the result is stale.
    if verdict.in_memory and restorable and not (caveats or verdict.connections):
        shown = replace(shown, trial=partial(ctx.state(Trials).run, source))
    return replace(
        shown,
        effects=verdict.effects - ONLY_LOOKS or frozenset({Effect.MEMORY}),
        ask=Ask.ALWAYS if Effect.INSTALL in verdict.effects else Ask.YES,
        grant=IN_MEMORY if verdict.in_memory else None,
        notes=tuple(notes),
    )


def _writing(ctx: ToolContext, path: str, python: str) -> str:
    from jupyter_agent.files.watching import located, stamp, why_not_copied

    name = one_line(path, 120)
    if CHANGES_FOLDER.search(python) and not PurePath(path).is_absolute():
        return f"Writes to {name}, which may already exist in the folder that it changes to."
    if "\0" in path or not stamp(target := located(path)):
        return f"Creates {name}."
    why = why_not_copied(ctx, target)
    copy = f"No copy can be kept, since {why}." if why else "A copy is kept for undo."
    return f"Writes to {name}, which already exists. {copy}"
