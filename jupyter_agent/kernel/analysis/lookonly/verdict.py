"""From a script's text to its verdict."""

import ast
import warnings
from collections.abc import Mapping, Set
from importlib import import_module

from jupyter_agent.core.effects import ONLY_LOOKS, Effect
from jupyter_agent.core.loading import frozen
from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis, NeedsPandas, Unreadable
from jupyter_agent.kernel.analysis.lookonly.called import Called
from jupyter_agent.kernel.analysis.lookonly.databases import appears_to_write, databases_opened
from jupyter_agent.kernel.analysis.lookonly.expressions import TooInvolved
from jupyter_agent.kernel.analysis.lookonly.outside import (
    apparent_effects,
    files_written,
    magic_calls,
)
from jupyter_agent.kernel.analysis.lookonly.sharing import Sharing
from jupyter_agent.kernel.analysis.lookonly.statements import Statements
from jupyter_agent.kernel.run.readers import Reader

LONGEST_SCRIPT = 100_000
IN_MEMORY = frozenset({Effect.MEMORY})
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
REPEATING = (ast.For, ast.While, ast.FunctionDef, ast.Lambda, *COMPREHENSIONS)
WRAPPING_MAGICS = frozenset({"time", "timeit", "capture", "prun"})


@frozen
class Verdict:
    looks_only: bool
    in_memory: bool = False  # it would be look-only, but for changing plain data in memory
    why: str = ""  # completes "This script ...", where it asks
    binds: frozenset[str] = frozenset()  # names that are new, or the agent's own
    overwrites: tuple[str, ...] = ()  # the user's variables that it rebinds, deletes or changes
    rebinds: frozenset[str] = frozenset()  # those of them that it rebinds or deletes
    changes_own: frozenset[str] = frozenset()  # the agent's variables that it changes in place
    lasting: tuple[str, ...] = ()  # those of them through which a change outlives the turn
    restyles: bool = False  # it sets the style of charts
    effects: frozenset[Effect] = ONLY_LOOKS
    files_read: tuple[str, ...] = ()
    files_written: tuple[str, ...] = ()
    computes_paths: bool = False  # some can be checked only while it runs
    # The verdict holds only while these are guarded: see `tools/script/reading.py`.
    readers: tuple[Reader, ...] = ()
    connections: tuple[object, ...] = ()
    queries_with_pandas: bool = False
    queries_duckdb: bool = False  # on its default connection
    sql_writes: tuple[tuple[str, str, str], ...] = ()  # the variable if known, dialect and text
    sql_is_countable: bool = False  # the first of those runs once, on the database as it is now
    appears_to_write_sql: bool = False
    databases_opened: tuple[bool, ...] = ()  # whether each may outlast the kernel


def judge(
    python: str,
    namespace: Mapping[str, object],
    scratch: Set[str],
    unreadable: Unreadable,
    passing: Set[str] = frozenset(),
) -> Verdict:
    """Decide whether a script only looks, without running any of it.

    `python` must be the very text that will be compiled, with magics, macros and autocalls made
    into calls by the live shell. `scratch` are the agent's own names, which may be rebound.
    `unreadable` says why reading a path asks, or is empty for a plain file of the workspace.
    `passing` are the scratch names that will be dropped when the turn ends.
    """
    if len(python) > LONGEST_SCRIPT:
        return Verdict(False, why="is too long to check", effects=IN_MEMORY)
    try:
        tree = _parse(python)
    except (RecursionError, MemoryError):
        return Verdict(False, why="is too complex to check", effects=IN_MEMORY)
    if tree is None:
        return Verdict(True)

    analysis, opened = Analysis(namespace, scratch, unreadable), databases_opened(tree)
    analysis.opens_database = bool(opened)
    try:
        if "get_ipython" in python:
            _note_magics(analysis, tree)
        Statements(analysis).walk(tree)
    except NeedsPandas:
        if _imported("pandas"):
            return judge(python, namespace, scratch, unreadable, passing)
        analysis.ask("imports pandas, which is not installed")
    except (TooInvolved, RecursionError):
        analysis.ask("is too complex to check")
    except Exception as error:  # a library laid out as no known version is: fail closed
        analysis.ask(f"could not be checked ({type(error).__name__})")
    why = analysis.objection or analysis.change_in_memory
    outside = apparent_effects(tree, namespace) if analysis.objection else set()
    connections = [*analysis.objects.connections.values()]
    appears_to_write_sql = bool(analysis.objection) and appears_to_write(tree)
    if analysis.objection and appears_to_write((called := Called(tree, namespace)).tree):
        appears_to_write_sql = True
        connections += called.connections
        opened += databases_opened(called.tree)
    brief = Sharing(namespace, passing)
    return Verdict(
        looks_only=not why,
        in_memory=bool(why) and not analysis.objection,
        why=why,
        binds=frozenset(analysis.binds),
        overwrites=tuple(analysis.overwrites),
        rebinds=frozenset(analysis.rebinds),
        changes_own=frozenset(analysis.changes_own),
        lasting=tuple(sorted(n for n in analysis.changes_own if not brief.is_private(n))),
        restyles=analysis.restyles,
        effects=IN_MEMORY | outside if why else ONLY_LOOKS,
        computes_paths=analysis.computes_paths,
        readers=tuple(analysis.readers),
        connections=tuple(connections),
        queries_with_pandas="pandas" in analysis.queries,
        queries_duckdb="default" in analysis.queries,
        sql_writes=tuple(analysis.sql_writes),
        sql_is_countable=_runs_once(tree, next(iter(analysis.sql_writes.values()), None)),
        appears_to_write_sql=appears_to_write_sql,
        databases_opened=tuple(opened),
        files_read=tuple(analysis.files_read),
        files_written=tuple(dict.fromkeys(files_written(tree))) if outside else (),
    )


def _runs_once(tree: ast.Module, call: object) -> bool:
    pending: list[ast.AST] = [tree] if call else []
    while pending:
        if (node := pending.pop()) is call:
            return True
        if not isinstance(node, REPEATING):
            pending += ast.iter_child_nodes(node)
    return False


def _imported(module: str) -> bool:
    try:
        return bool(import_module(module))
    except Exception:
        return False


def _parse(python: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):  # running it will show them
        try:
            return ast.parse(python)
        except (SyntaxError, ValueError):
            return None


def _note_magics(analysis: Analysis, tree: ast.Module) -> None:
    """Each one asks. The code that one wraps joins the tree, for the card's notes."""
    from IPython.core.inputtransformer2 import TransformerManager

    for name, texts in list(magic_calls(tree)):
        analysis.ask("runs a shell command" if name == "!" else f"runs the magic %{name}")
        code = texts[-1] if name in WRAPPING_MAGICS and texts else ""
        if code and (inner := _parse(TransformerManager().transform_cell(code))):
            tree.body += inner.body
