"""Fitting a scikit-learn estimator again replaces its last fit, and does not build on it."""

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.history.intent import KNOWN_LIBRARIES
from jupyter_agent.history.natures import OPAQUE
from jupyter_agent.history.state import Content, Execution, Observed, Read, State, ancestry
from jupyter_agent.kernel.analysis.acts import Link
from jupyter_agent.kernel.analysis.statements import Statement
from jupyter_agent.kernel.analysis.words import WORD

FITS = frozenset({"fit", "fit_transform", "fit_predict"})
CARRY_ON = ("warm_start", "RandomState", "default_rng")  # with these, fits do add up
MAY_SKIP = frozenset({"if", "for", "while", "try", "match", "and", "or", "break"})
# A loop over a dict or list of estimators, which begins by fitting each.
FITS_EACH = lazy_regex(
    r"for (?:\w+, )?(\w+) in (?P<name>\w+)(?:\.items\(\)|\.values\(\))?:\s+\1\.fit\("
)


def forget_last_fit(state: State, execution: Execution, hint: Observed) -> None:
    """If it only fits an estimator, let it read that as it was before it was last fitted."""
    name = _fitted_by(execution.statement)
    binding = state.names.get(name)
    if not binding or hint.error or name in hint.unchanged:
        return
    made_by = ancestry(state.look(Read(name))[1])
    if binding.library != "sklearn" and not (
        FITS_EACH.match(execution.statement.text) and all(map(_is_known_code, made_by))
    ):
        return
    if any(word in each.statement.text for each in made_by for word in CARRY_ON):
        return
    for slot in state.reach(binding.objects, to_write=True):
        content = state.objects[slot]
        if content.nature == OPAQUE and content.library in ("sklearn", "builtins"):
            state.put(slot, _unfitted(content, slot, name, binding.maker), execution)


def _is_known_code(execution: Execution) -> bool:
    """The `fit` of another library's class, or of the user's, may add to the last."""
    statement = execution.statement
    is_class = any(function.is_method for function in statement.functions)
    return statement.imported.partition(".")[0] in KNOWN_LIBRARIES and not is_class


def _unfitted(content: Content, slot: int, name: str, binder: Execution) -> Content:
    """A part that was fitted under its own name may be used as it is, as with `prefit=True`."""
    while _fitted_by(content.maker.statement) == name:
        # A dict stands for the estimators in it, of which the name may have meant another.
        if content.library == "builtins" and binder not in content.maker.makers.get(name, ()):
            break
        if not isinstance(before := content.maker.writes[slot][0], Content):
            break
        content = before
    return content


def _fitted_by(statement: Statement) -> str:
    """The variable that it fits, if it surely does so and makes no other use of it."""
    if loop := FITS_EACH.match(statement.text):
        name, words = loop["name"], WORD.findall(statement.text)[1:]
        writes = [w for w in statement.acts.writes if any(n == name for n, _ in w.target)]
        is_sure = len(writes) == 1 and MAY_SKIP.isdisjoint(words)
        return name if is_sure and words.count(name) == 1 else ""
    match statement.acts.writes:
        case [write] if write.method in FITS and len(write.target) == 1:
            [(name, link)] = write.target
            words = WORD.findall(statement.text)
            is_sure = link is Link.SAME and MAY_SKIP.isdisjoint(words)
            return name if is_sure and words.count(name) == 1 else ""
    return ""
