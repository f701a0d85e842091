"""What one SQL statement does, from its parse tree. Only what is shown to be a read is one.

A read-only transaction would not be enough: DuckDB's allows `COPY … TO` and reads any file. Nor is
the parser enough, since a view may hide a write. So both are used.
"""

import logging
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import one_line

LONGEST = 100_000
READS = (exp.Query, exp.Values, exp.Pivot, exp.Describe, exp.Summarize, exp.Show)
CHANGES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.TruncateTable, exp.Command, exp.Into)
TRANSACTION_WORDS = frozenset(
    {"begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"}
)
# Comments to the parser, which some databases run.
NOT_COMMENTS = ("/*!", "/*M!", "{#")


@frozen
class Statement:
    text: str  # with no semicolon at its end
    dialect: str
    tree: exp.Expr | None = None  # None if it could not be parsed
    doubt: str = ""  # why it is not known to be a read; completes "It ..."
    paths: tuple[str, ...] = ()  # of the files that it reads, perhaps with wildcards
    names: tuple[str, ...] = ()  # of its tables, each of which an engine might take for a file

    @property
    def is_query(self) -> bool:
        """Whether it can stand in brackets, as a table."""
        return isinstance(self.tree, exp.Query | exp.Values)


@cache
def known(group: str) -> frozenset[str]:
    groups = tomllib.loads(Path(__file__).with_name("known.toml").read_text(encoding="utf-8"))
    return frozenset(groups[group].split())


def parse(sql: str, dialect: str) -> Statement:
    """Raises ToolError unless it is one statement that leaves transactions alone."""
    if len(sql) > LONGEST:
        raise ToolError(f"The SQL is over {LONGEST:,} characters long. Send a shorter statement.")
    language = Dialect.get_or_raise(dialect if Dialect.get(dialect) else "")
    try:
        tokens = language.tokenize(sql)
    except SqlglotError:
        raise ToolError("The SQL has a quote or a comment that is never closed.") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    _require_one(tokens, dialect)
    try:
        with _quiet():
            tree = language.parser().parse(tokens, sql)[0]
    except (SqlglotError, RecursionError):
        tree = None
    if tree is None or any(mark in sql for mark in NOT_COMMENTS):
        return Statement(sql, dialect, doubt="could not be parsed, so what it does is not known")
    if isinstance(tree, exp.Command):
        return _command(Statement(sql, dialect, tree, _unknown(tokens[0])), tree)
    if isinstance(tree, exp.Pragma):
        name = (tree.this.this if isinstance(tree.this, exp.EQ) else tree.this).name.lower()
        return Statement(
            sql, dialect, tree, "" if name in known("pragmas") else _unknown(tokens[0])
        )
    doubts = [] if isinstance(tree, READS) else [_unknown(tokens[0])]
    paths: list[str] = []
    for node in tree.walk():
        doubts += _doubts(node, sql, dialect, paths)
    tables = (table for table in tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier))
    names = [".".join(part.name for part in table.parts) for table in tables]
    if isinstance(tree, exp.Describe | exp.Summarize) and isinstance(tree.this, exp.Literal):
        names.append(tree.this.name)
    return Statement(sql, dialect, tree, next(iter(doubts), ""), tuple(paths), tuple(names))


def split(sql: str, dialect: str) -> list[str]:
    """The statements of a text that may hold several."""
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(sql[:LONGEST])
    except SqlglotError:
        return [sql]
    ends = [token.start for token in tokens if token.token_type is TokenType.SEMICOLON]
    return [sql[a + 1 : b] for a, b in zip([-1, *ends], [*ends, len(sql)], strict=True)]


def _require_one(tokens: list[Token], dialect: str) -> None:
    if not tokens:
        raise ToolError("The query is empty.")
    words = [token.text.lower() for token in tokens[:3]]
    if words[0] in TRANSACTION_WORDS or words[:2] == ["prepare", "transaction"]:
        raise ToolError(
            f"{words[0].upper()} is not run: transactions are the user's to begin and end. "
            "Each write gets a transaction of its own."
        )
    # A trigger's body has semicolons. sqlite3 itself refuses a second statement.
    is_trigger = dialect == "sqlite" and words[0] == "create" and "trigger" in words
    if not is_trigger and any(token.token_type is TokenType.SEMICOLON for token in tokens):
        raise ToolError("This is more than one statement. Send them one at a time.")


def _unknown(first: Token) -> str:
    return f"runs {one_line(first.text.upper(), 30)}, which is not known to only read"


def _command(statement: Statement, tree: exp.Command) -> Statement:
    verb, rest = tree.name.lower(), tree.text("expression").lstrip()
    words = rest.lower().split()
    if verb == "show" and words and words[0] in known("listings") and "(" not in rest:
        return Statement(statement.text, statement.dialect, tree)
    if verb != "explain":
        return statement
    while words and words[0] in known("explain_options"):
        rest = rest[len(words.pop(0)) :].lstrip()
    inner = parse(rest, statement.dialect)  # EXPLAIN ANALYZE runs it
    return Statement(statement.text, inner.dialect, tree, inner.doubt, inner.paths, inner.names)


def _doubts(node: exp.Expr, sql: str, dialect: str, paths: list[str]) -> Iterator[str]:
    if isinstance(node, CHANGES):
        yield "changes the database"
    elif isinstance(node, exp.Lock):
        yield "locks rows"
    elif isinstance(node, exp.QueryTransform):
        yield "runs a program"
    elif dialect == "tsql" and isinstance(node, exp.Identifier):
        if not node.quoted and node.name.lower() in known("tsql_statements"):
            yield "may be more than one statement"
    elif isinstance(node, exp.NextValueFor | exp.Parameter) and not node.name.isdigit():
        yield "uses a sequence or a variable of the database"
    elif name := called(node, sql):
        if dialect == "duckdb" and name in known("readers"):
            given = node.this if isinstance(node.this, exp.Expr) else [*node.expressions, node][0]
            listed = given.expressions if isinstance(given, exp.Array) else [given]
            if all(isinstance(each, exp.Literal) and each.is_string for each in listed):
                paths += (each.name for each in listed)
            else:
                yield f"gives {name} a path that is known only when it runs"
        elif name == "histogram" and isinstance(node.parent, exp.Table | exp.Lateral):
            yield "calls histogram on a table, which may be any file"
        elif name not in known("functions") or _is_in_a_schema(node, dialect):
            yield f"calls {one_line(name, 40)}, which is not known to only read"


def called(node: exp.Expr, sql: str) -> str:
    """The function's name as it was written. Empty for syntax, such as CASE or a cast."""
    if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc):
        return node.name.lower()
    if isinstance(node, exp.Func | exp.Glob) and "start" in node.meta:
        return sql[node.meta["start"] : node.meta["end"] + 1].strip('"`').lower()
    return ""


def _is_in_a_schema(node: exp.Expr, dialect: str) -> bool:
    """`mine.lower(x)` is anybody's function, except in DuckDB, where it is `lower(mine, x)`."""
    parent = node.parent
    if isinstance(parent, exp.Table):
        return bool(parent.db)
    return isinstance(parent, exp.Dot) and node is parent.expression and dialect != "duckdb"


@contextmanager
def _quiet() -> Iterator[None]:
    """The parser logs a warning for each statement that it does not know."""
    logger = logging.getLogger("sqlglot")
    was, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was
