"""The real column or method that a failed script probably meant."""

import re
import traceback
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.kernel.objects.kinds import EAGER_TABLES, LAZY_TABLES, kind_of
from jupyter_agent.kernel.objects.tables import read_table

MOST_COLUMNS, MOST_HINTS, MOST_LISTED, LONGEST_HINT = 5000, 5, 30, 1500
# How pandas, polars, Arrow, DuckDB, seaborn, plotly and formulas say that a column is missing.
MISSING = lazy_regex(
    r"^(?:KeyError|ColumnNotFound|UndefinedVariable)|'(?:DataFrame\w*|Table)' object has no attr"
    r"|Could not interpret|not the name of a column|Referenced column|Error evaluating factor"
)
NAMED = lazy_regex(r"""(?=(['"`])(.+?)\1)|(?:found|received): ([^'"\n]+)""")


def near_columns(error: BaseException, script: str, source: str) -> str:
    """Empty unless the error is about a name that none of the script's tables has."""
    with suppress(Exception):  # a hint must never hide the error
        said = f"{type(error).__name__}: {error}"[:2000]
        if MISSING.search(said) and (tables := _tables(error, script, source)):
            columns = [name for table in tables for name in read_table(table, MOST_COLUMNS).names]
            return head_and_tail(_hint(said, source, list(dict.fromkeys(columns))), LONGEST_HINT)
    return ""


def near_method(error: BaseException) -> str:
    """Only the class is searched, since an object's own names may be the user's data."""
    if not isinstance(error, AttributeError) or not error.name or error.obj is None:
        return ""
    public = [name for name in type.__dir__(type(error.obj)) if not name.startswith("_")]
    close = get_close_matches(error.name, public, 3, 0.65)
    return f"The nearest that it has: {', '.join(close)}." if close else ""


def _tables(error: BaseException, script: str, source: str) -> list[object]:
    """The table whose method failed, which may have no name; else those that the script names."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    selves = (frame.f_locals.get("self") for frame in frames)
    if owners := [owner for owner in selves if kind_of(owner) in EAGER_TABLES]:
        return owners[-1:]
    own = [frame for frame in frames if frame.f_code.co_filename == script]
    if not own or (type(error) is KeyError and own[-1] is frames[-1]):  # a dict's key
        return []
    names = dict.fromkeys(re.findall(r"\w+", source))
    return [value for name in names if _is_table(value := own[-1].f_globals.get(name))]


def _is_table(value: object) -> bool:
    return kind_of(value) in EAGER_TABLES | LAZY_TABLES


def _hint(said: str, source: str, columns: list[object]) -> str:
    named = dict.fromkeys(match[2] or match[3] for match in NAMED.finditer(said))
    written = set(re.findall(r"\w+", source))
    missing = [
        name
        for name in named
        if _plain(name) and name not in (*columns, "DataFrame")
        if name in written or f"'{name}'" in source or f'"{name}"' in source
    ]
    plain = {_plain(column): column for column in reversed(columns)}
    hints = [
        f"There is no column {name!r}; the nearest is {plain[close[0]]!r}."
        for name in missing[:MOST_HINTS]
        if (close := get_close_matches(_plain(name), plain, 1, 0.7) or _containing(name, plain))
    ]
    if not hints and said.startswith("KeyError") and len(columns) <= MOST_LISTED:
        return f"The columns are {', '.join(map(repr, columns))}."
    return " ".join(hints)


def _plain(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _containing(name: str, plain: Mapping[str, object]) -> list[str]:
    return [column for column in plain if len(_plain(name)) > 2 and _plain(name) in column]
