"""The databases that a script appears to open and to write to, judged by its names alone."""

import ast
import re

from jupyter_agent.kernel.analysis.queries import LASTING_WRITE, RUNS_SQL, WRITES_DATABASE

OPENING = frozenset({"connect", "create_engine", "Connection"})
WRITING = WRITES_DATABASE | {"begin"}
ADDRESS_KEYWORDS = frozenset({"database", "url", "dsn", "conninfo", "host", "dbname", None})
IN_MEMORY = re.compile(r"((sqlite|duckdb)[\w+]*:///?)?(file:)?(:memory:.*)?|file:.*mode=memory.*")


def databases_opened(tree: ast.AST) -> list[bool]:
    """For each call that opens one, whether it may outlast the kernel."""
    found = []
    for call, name in _calls(tree):
        if name not in OPENING:
            continue
        given = [*call.args[:1], *(k.value for k in call.keywords if k.arg in ADDRESS_KEYWORDS)]
        match given, call.func:
            case [ast.Constant(str(address))], _:
                found.append(not IN_MEMORY.fullmatch(address))
            case [], ast.Attribute(ast.Name("duckdb") | ast.Attribute(attr="duckdb" | "sqlite")):
                found.append(False)
            case [_, *_], _:  # with no address, it is a connection of some engine
                found.append(True)
    return found


def appears_to_write(tree: ast.AST) -> bool:
    """Whether it makes a call that only a write needs, where the SQL is not known whole."""
    return any(name in WRITING or _runs_a_write(call, name) for call, name in _calls(tree))


def _runs_a_write(call: ast.Call, name: str) -> bool:
    parts = ast.walk(call.args[0]) if name in RUNS_SQL and call.args else ()
    texts = (str(each.value) for each in parts if isinstance(each, ast.Constant))
    return any(map(LASTING_WRITE.search, texts))


def _calls(tree: ast.AST) -> list[tuple[ast.Call, str]]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [(call, getattr(call.func, "attr", getattr(call.func, "id", ""))) for call in calls]
