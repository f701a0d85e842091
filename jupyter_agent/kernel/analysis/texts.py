"""The variables that a library reads through text: a model's formula, or a query."""

from collections.abc import Callable, Iterator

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


def in_formula(text: str, holds_data: Callable[[str], bool]) -> Iterator[str]:
    """Where a column is expected, a number or a string of that name is not what is meant."""
    text = QUOTED.sub("''", text) if "~" in text and len(text) <= LONGEST_FORMULA else ""
    for match in FORMULA_NAME.finditer(text):
        before, after = text[: match.start()].rstrip(), text[match.end() :].lstrip()
        is_term = before.count("(") == before.count(")") and not after.startswith(("(", "."))
        is_subject = before.endswith("(") and after.startswith((")", ","))
        if not (is_term or is_subject) or holds_data(match[0]):
            yield match[0]


def in_frame_query(text: str) -> list[str]:
    return MARKED_NAME.findall(text)


def in_sql(text: str, holds_data: Callable[[str], bool]) -> Iterator[str]:
    return filter(holds_data, tables_in(text) if STARTS_TABLES.search(text) else ())
