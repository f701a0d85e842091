"""A call of `run_sql` as the Python that a person would write for that connection."""

import re
from typing import Any

from jupyter_agent.kernel.objects.introspection import is_a
from jupyter_agent.kernel.objects.kinds import kind_of
from jupyter_agent.kernel.sql.connections import DIRECT, driver_of

BIND_PARAMETER = re.compile(r"(?<![:\w\\]):(?=\w+(?![:\w]))")  # as SQLAlchemy's `text` finds them
PANDAS = "import pandas as pd\n"


def plain_code(
    sql: str, connection: Any, variable: str, name: str, commits: bool | None, projection: str = ""
) -> str:
    """`commits` is None for a read, and False for a write inside the user's transaction."""
    kind, bind, query = kind_of(connection), f"{name} = " if name else "", _quoted(sql)
    gives_rows = commits is None or bool(name)
    if kind == "ibis backend" and kind_of(driver := driver_of(connection)) in DIRECT:
        return plain_code(sql, driver, f"{variable}.con", name, commits, projection)
    if kind == "duckdb":
        start = f"{bind}{variable}" if variable else f"import duckdb\n{bind}duckdb"
        projected = f".project({projection!r})" if projection else ""
        return f"{start}.sql({query}){projected}{'.df()' if name else ''}"
    if kind == "spark session":
        return f"{bind}{variable}.sql({query}){'.toPandas()' if name else '.show()' * gives_rows}"
    if kind == "ibis backend":
        call = f"sql({query}).to_pandas()" if gives_rows else f"raw_sql({query})"
        return f"{bind}{variable}.{call}"
    imports = PANDAS if gives_rows else ""
    if kind == "sqlalchemy":
        imports += "import sqlalchemy\n"
        escaped = _quoted(BIND_PARAMETER.sub(r"\\:", sql))
        query = f"sqlalchemy.text({escaped})"
        if commits is not None and not is_a(connection, "sqlalchemy", "Connection"):
            inner = _statement(query, "_connection", bind, gives_rows, "")
            return f"{imports}with {variable}.begin() as _connection:\n    {inner}"
    cursor = ".cursor()" if kind == "psycopg" else ""
    code = imports + _statement(query, variable, bind, gives_rows, cursor)
    return f"{code}\n{variable}.commit()" if commits else code


def _statement(query: str, variable: str, bind: str, gives_rows: bool, cursor: str) -> str:
    if gives_rows:
        return f"{bind}pd.read_sql_query({query}, {variable})"
    return f"{variable}{cursor}.execute({query})"


def _quoted(sql: str) -> str:
    is_plain = sql.replace("\n", "").isprintable() and "\\" not in sql and '"""' not in sql
    return f'"""{sql}"""' if "\n" in sql and is_plain and not sql.endswith('"') else repr(sql)
