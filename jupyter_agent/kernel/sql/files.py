"""The files that a statement may read."""

import os
import re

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
