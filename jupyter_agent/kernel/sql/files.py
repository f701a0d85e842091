"""The files that a statement may read or write."""

import os
import re

from sqlglot import exp

from jupyter_agent.kernel.sql.statement import Statement

PATH_MARK = re.compile(r"[/\\:*?\[{~]")


def files_read(statement: Statement) -> list[str]:
    """DuckDB reads `FROM 'a.csv'` and `FROM a.csv` as a file, and Spark ``FROM csv.`a.csv` ``."""
    if statement.dialect == "duckdb":
        names = [name for name in statement.names if "." in name or PATH_MARK.search(name)]
    elif statement.dialect == "spark":
        names = [name.partition(".")[2] for name in statement.names if "." in name]
    else:
        names = []
    return [*statement.paths, *(n for n in names if PATH_MARK.search(n) or os.path.lexists(n))]


def files_written(statement: Statement) -> list[str]:
    """By DuckDB's `COPY … TO`, which changes no table. Other engines write on their own server."""
    tree = statement.tree
    if statement.dialect != "duckdb" or not isinstance(tree, exp.Copy) or tree.args.get("kind"):
        return []
    return [each.name for each in tree.args["files"] if each.is_string and "://" not in each.name]
