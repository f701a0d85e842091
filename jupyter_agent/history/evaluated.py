"""The texts that a statement may give to a library as a formula or a query."""

from collections.abc import Iterable

from jupyter_agent.history import natures
from jupyter_agent.history.state import Execution, Read, State
from jupyter_agent.kernel.analysis.texts import FORMULA_LIBRARIES
from jupyter_agent.kernel.analysis.usage import QUERIES


def held_texts(state: State, names: Iterable[str]) -> list[str]:
    """The texts that these strings, lists and dicts were made of."""
    texts: list[str] = []
    pending = list(names)
    for name in pending:
        if (binding := state.names.get(name)) and binding.library == "builtins":
            texts.append(binding.path)
            if not (binding.path and binding.nature == natures.FIXED):  # else that was all of it
                for maker in state.look(Read(name))[1]:
                    if not _evaluates(state, maker):
                        texts += maker.statement.acts.texts
                        pending += sorted(maker.makers.keys() - pending)
    return texts


def _evaluates(state: State, maker: Execution) -> bool:
    """Then what it made is the result of a text, and not the text."""
    used = (state.names[name].library for name in maker.makers if name in state.names)
    called = (call.name for call in maker.statement.acts.calls)
    return not (FORMULA_LIBRARIES.isdisjoint(used) and QUERIES.isdisjoint(called))
