"""The variables that a library reads through text: a model's formula, or a stored query."""

import re
from collections.abc import Iterable, Iterator

from jupyter_agent.history import natures
from jupyter_agent.history.state import Binding, Execution, Read, State
from jupyter_agent.kernel.analysis.queries import STARTS_TABLES, tables_in
from jupyter_agent.kernel.analysis.usage import IDENTIFIER, QUERIES

FORMULA_LIBRARIES = frozenset(
    {"statsmodels", "patsy", "formulaic", "bambi", "linearmodels", "pyfixest"}
)
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"|`[^`]*`")
# Neither an attribute nor a keyword argument.
FORMULA_NAME = re.compile(rf"(?<![\w.]){IDENTIFIER.pattern}\b(?!\s*=[^=])")
MARKED_NAME = re.compile(f"@({IDENTIFIER.pattern})")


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


def in_formula(state: State, text: str) -> Iterator[str]:
    """A column hides a variable of its name, so one that cannot be a column there is left out."""
    text = QUOTED.sub("''", text) if "~" in text else ""
    for match in FORMULA_NAME.finditer(text):
        if binding := state.names.get(match[0]):
            before, after = text[: match.start()].rstrip(), text[match.end() :].lstrip()
            is_term = before.count("(") == before.count(")") and not after.startswith(("(", "."))
            is_subject = before.endswith("(") and after.startswith((")", ","))
            if not (is_term or is_subject) or _holds_data(binding):
                yield match[0]


def in_frame_query(state: State, text: str) -> Iterator[str]:
    return (name for name in MARKED_NAME.findall(text) if name in state.names)


def in_sql(state: State, text: str) -> Iterator[str]:
    for name in tables_in(text) if STARTS_TABLES.search(text) else ():
        if (binding := state.names.get(name)) and _holds_data(binding):
            yield name


def _holds_data(binding: Binding) -> bool:
    return binding.nature not in (natures.FIXED, natures.FUNCTION)
