"""The variables that a library reads through text: a model's formula, or a query."""

from collections.abc import Callable, Iterator, Sequence, Set

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.kernel.analysis.queries import STARTS_TABLES, tables_in
from jupyter_agent.kernel.analysis.usage import IDENTIFIER

FORMULA_LIBRARIES = frozenset(
    {"statsmodels", "patsy", "formulaic", "bambi", "linearmodels", "pyfixest"}
)
FRAME_QUERIES = frozenset({"query", "eval"})
QUOTED = lazy_regex(r"'[^']*'|\"[^\"]*\"|`[^`]*`")
# Neither an attribute nor a keyword argument.
FORMULA_NAME = lazy_regex(rf"(?<![\w.]){IDENTIFIER.pattern}\b(?!\s*=[^=])")
MARKED_NAME = lazy_regex(f"@({IDENTIFIER.pattern})")
LONGEST_FORMULA = 20_000


def variables_in(
    written: Sequence[str],
    held: Sequence[str],
    queries: Set[str],
    has_formula: bool,
    holds_data: Callable[[str], bool],
) -> set[str]:
    """The texts are `written` in the code or `held` by its variables. It calls these `queries`."""
    found = set[str]()
    for text in (*written, *held):
        if has_formula:
            found.update(_in_formula(text, holds_data))
        if queries & FRAME_QUERIES:
            found.update(MARKED_NAME.findall(text))
    # The tables in written SQL are found when the code's names are read.
    for text in filter(STARTS_TABLES.search, held) if queries else ():
        found.update(filter(holds_data, tables_in(text)))
    return found


def _in_formula(text: str, holds_data: Callable[[str], bool]) -> Iterator[str]:
    """Where a column is expected, a number or a string of that name is not what is meant."""
    text = QUOTED.sub("''", text) if "~" in text and len(text) <= LONGEST_FORMULA else ""
    for match in FORMULA_NAME.finditer(text):
        before, after = text[: match.start()].rstrip(), text[match.end() :].lstrip()
        is_term = before.count("(") == before.count(")") and not after.startswith(("(", "."))
        is_subject = before.endswith("(") and after.startswith((")", ","))
        if not (is_term or is_subject) or holds_data(match[0]):
            yield match[0]
