"""What can be told of a query from its words: the calls that run it, and the tables it names."""

import re
from collections.abc import Iterator

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.kernel.analysis.usage import IDENTIFIER

RUNS_SQL = frozenset({"execute", "exec_driver_sql", "sql", "raw_sql", "read_sql", "read_sql_query"})
WRITES_DATABASE = frozenset(
    {"commit", "executemany", "executescript", "to_sql", "to_gbq", "write_database", "insertInto"}
)
# A verb counts where a statement can start, so a column or a value named "update" does not.
STATEMENT_START = r"(?:^|[;()]|\*/)[ \t]*"
LASTING_WRITE = lazy_regex(
    rf"{STATEMENT_START}(?:insert|update|delete|merge|replace\s+into|truncate|drop|alter|copy"
    r"|create(?![\w ]* temp))\s",
    re.I | re.M,
)
SESSION_WRITE = lazy_regex(rf"{STATEMENT_START}(?:create|attach)\s", re.I | re.M)
WRITTEN_TABLE = lazy_regex(
    r"(?:\b(?:update|into|delete\s+from|truncate(?:\s+table)?|(?:drop|alter|replace)\s+table)"
    r"(?:\s+if\s+exists)?\s+|to_sql\((?:name=)?)(?:[\"'`]?\w+[\"`]?\.)*[\"'`]?(\w+)",
    re.I,
)
MADE_TABLE = lazy_regex(
    r"\bcreate\s+(?:or\s+replace\s+)?(?:temp\w*\s+)?(?:table|view|macro)\s+"
    r"(?:if\s+not\s+exists\s+)?(?:\"?\w+\"?\.)*\"?(\w+)",
    re.I,
)
ATTACHES = lazy_regex(rf"{STATEMENT_START}(?:attach|import\s+database)\s", re.I | re.M)
TOKEN = lazy_regex(rf"--[^\n]*|/\*.*?\*/|'[^']*'|\"[^\"]*\"|{IDENTIFIER.pattern}|[(),;]", re.S)
QUOTED_FILE = lazy_regex(
    r"""['"].*\.(?:[ct]sv|txt|parquet|(?:nd)?json|jsonl|xlsx)(?:\.gz|\.zst)?['"]""", re.I
)
BEFORE_TABLES = frozenset({"from", "join", "table", "describe", "summarize", "pivot", "unpivot"})
STARTS_TABLES = lazy_regex(rf"\b(?:{'|'.join(sorted(BEFORE_TABLES))})\b", re.I)
BEFORE_COLUMNS = frozenset({"select", "where", "group", "order", "having", "qualify"})


def changes_connection(sql: str) -> bool:
    """Whether later queries may find other tables or rows, if only temporary ones."""
    return bool(LASTING_WRITE.search(sql) or SESSION_WRITE.search(sql))


def tables_written(code: str) -> set[str]:
    """In lower case. The code is SQL, or Python that holds some."""
    return {name.lower() for name in WRITTEN_TABLE.findall(code)}


def tables_made(sql: str) -> set[str]:
    """In lower case."""
    return {name.lower() for name in MADE_TABLE.findall(sql)}


def builds_on(sql: str, name: str) -> bool:
    """For a table that it makes: whether an older one of that name affects the result."""
    return bool(re.search(rf"\b(?:from|join|not\s+exists)\s+\"?{re.escape(name)}\b", sql, re.I))


def files_in(sql: str) -> list[str]:
    return [token[1:-1] for token in TOKEN.findall(sql) if QUOTED_FILE.fullmatch(token)]


def tables_in(sql: str) -> Iterator[str]:
    """It errs towards more, since the text may be a part of a query, as in an f-string."""
    among_tables = [True]  # for each open bracket
    for token in TOKEN.findall(sql):
        word = token.lower()
        if token == "(":
            among_tables.append(among_tables[-1])
        elif token == ")":
            among_tables = among_tables[:-1] or [True]
        elif token == ";" or word in BEFORE_TABLES:
            among_tables[-1] = True
        elif word in BEFORE_COLUMNS:
            among_tables[-1] = False
        elif among_tables[-1] and not (token.startswith(("--", "/*")) or QUOTED_FILE.match(token)):
            yield from IDENTIFIER.findall(token)
