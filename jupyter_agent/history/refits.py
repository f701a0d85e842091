"""Fitting a scikit-learn estimator again replaces its last fit, and does not build on it."""

from jupyter_agent.history.state import Content, Execution, Observed, Read, State, ancestry
from jupyter_agent.kernel.analysis.acts import Link
from jupyter_agent.kernel.analysis.statements import Statement
from jupyter_agent.kernel.analysis.words import WORD

FITS = frozenset({"fit", "fit_transform", "fit_predict"})
CARRY_ON = ("warm_start", "RandomState", "default_rng")  # with these, fits do add up
MAY_SKIP = frozenset({"if", "for", "while", "try", "match", "and", "or"})


def forget_last_fit(state: State, execution: Execution, hint: Observed) -> None:
    """If it only fits an estimator, let it read that as it was before it was last fitted."""
    name = _fitted_by(execution.statement)
    binding = state.names.get(name)
    if not binding or binding.library != "sklearn" or hint.error or name in hint.unchanged:
        return
    made_by = ancestry(state.look(Read(name))[1])
    if any(word in each.statement.text for each in made_by for word in CARRY_ON):
        return
    for slot in state.reach(binding.objects, to_write=True):
        if state.objects[slot].library == "sklearn":
            state.put(slot, _unfitted(state.objects[slot], slot, name), execution)


def _unfitted(content: Content, slot: int, name: str) -> Content:
    """A part that was fitted under its own name may be used as it is, as with `prefit=True`."""
    while _fitted_by(content.maker.statement) == name:
        if not isinstance(before := content.maker.writes[slot][0], Content):
            break
        content = before
    return content


def _fitted_by(statement: Statement) -> str:
    """The variable that it fits, if it surely does so and makes no other use of it."""
    match statement.acts.writes:
        case [write] if write.method in FITS and len(write.target) == 1:
            [(name, link)] = write.target
            words = WORD.findall(statement.text)
            is_sure = link is Link.SAME and MAY_SKIP.isdisjoint(words)
            return name if is_sure and words.count(name) == 1 else ""
    return ""
