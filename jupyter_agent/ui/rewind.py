"""Taking back what a cell's turns did, before that cell runs again."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.events import Notice
from jupyter_agent.core.turn import Outcome, Turn
from jupyter_agent.core.undo import Change, Undone
from jupyter_agent.memory.staleness import assigned, inputs
from jupyter_agent.ui.replay import steps_to_replay

if TYPE_CHECKING:
    from jupyter_agent.session import Session


def stands_in_cells(session: "Session", turn: Turn) -> bool:
    """Whether it ran ordinary cells in this kernel, which a replay would not run again."""
    if turn.id not in session.recall.ran:
        return False
    replayed = {step.id for step in steps_to_replay(session, turn)}
    return session.recall.made_here(turn) and any(
        step.outcome == Outcome.OK and Effect.MEMORY in step.effects
        for step in turn.steps
        if step.id not in replayed and step.parent is None and step.tool != "delegate"
    )


def for_replay(session: "Session", turns: Sequence[Turn]) -> tuple[str, ...]:
    """Undo variables alone, newest first. Stops at a turn with touched ones, and names them."""
    for turn in reversed(turns):
        if touched := stuck(session, turn):
            return touched
        session.journal.undo(turn.id, only=of_variables)
        session.recall.ran.pop(turn.id, None)
    return ()


def stuck(session: "Session", turn: Turn) -> tuple[str, ...]:
    """The variables that keep a turn from being taken back before its cell runs again."""
    touched = session.journal.touched(turn.id, only=of_variables)
    if touched and (
        _only_rebinds(session, turn, touched) or _starts_afresh(session, turn, touched)
    ):
        return ()
    return touched


def after_failed_replay(session: "Session", before: Mapping[str, object]) -> None:
    """A plain cell that fails keeps what it made last time, and that may be the only copy."""
    namespace = session.context.kernel.namespace
    namespace.update({name: value for name, value in before.items() if name not in namespace})
    text = "This cell's earlier changes were taken back first, but the variables that it made stay."
    session.emit(Notice(text))


def for_asking(session: "Session", turns: Sequence[Turn], replaced: Collection[str]) -> Undone:
    """Undo all that can be: of a replaced turn its files and cells too, as `/undo` would."""
    undone = Undone()
    for turn in reversed(turns):
        undone += session.journal.undo(turn.id, only=None if turn.id in replaced else of_variables)
        session.recall.ran.pop(turn.id, None)
    if undone.left:
        text = "Some of what this cell did before could not be taken back."
        session.emit(Notice(text, warning=True, detail="\n".join(undone.left)))
    return undone


def of_variables(change: Change) -> bool:
    from jupyter_agent.kernel.snapshots.changes import ScriptChange

    return isinstance(change, ScriptChange)


def _only_rebinds(session: "Session", turn: Turn, touched: Sequence[str]) -> bool:
    """Whether the turn makes these anew without reading them, as one that loads a file does."""
    from jupyter_agent.kernel.analysis.reading import read_source

    steps, made = steps_to_replay(session, turn), set[str]()
    for step in steps:  # a stripped record has no fingerprints to tell its inputs by
        reach = read_source(session.context.kernel.python(str(step.arguments.get("source"))))
        if reach.dynamic or (reach.reads.keys() - made) & set(touched):
            return False
        made |= assigned(step)
    return set(touched) <= made - inputs(steps).keys()


def _starts_afresh(session: "Session", turn: Turn, touched: Sequence[str]) -> bool:
    """Whether the cells above have rebuilt its data, as they do in a second Run All."""
    from jupyter_agent.kernel.objects.fingerprints import fingerprints
    from jupyter_agent.kernel.snapshots.changes import ScriptChange

    then = inputs(steps_to_replay(session, turn))
    names = [name for name in then if name.isidentifier()]
    if not set(names) & set(touched):
        return False
    sampled = [name for name in names if name in touched and then[name].endswith("(sampled)")]

    def may_hide_in_sample(change: Change) -> bool:
        return isinstance(change, ScriptChange) and any(map(change.is_still_bound, sampled))

    if session.journal.touched(turn.id, only=may_hide_in_sample):
        return False
    now = fingerprints("\n".join(names), session.context.kernel.namespace, ())
    return all(not then[name].startswith("?") and then[name] == now.get(name) for name in names)
