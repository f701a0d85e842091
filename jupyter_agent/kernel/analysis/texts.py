"""The variables that a library reads through text: a model's formula, or a query."""

import re
from collections.abc import Callable, Iterator

from jupyter_agent.kernel.analysis.queries import STARTS_TABLES, tables_in
from jupyter_agent.kernel.analysis.usage import IDENTIFIER

FORMULA_LIBRARIES = frozenset(
    {"statsmodels", "patsy", "formulaic", "bambi", "linearmodels", "pyfixest"}
)
FRAME_QUERIES = frozenset({"query", "eval"})
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"|`[^`]*`")
# Neither an attribute nor a keyword argument.
FORMULA_NAME = re.compile(rf"(?<![\w.]){IDENTIFIER.pattern}\b(?!\s*=[^=])")
MARKED_NAME = re.compile(f"@({IDENTIFIER.pattern})")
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
