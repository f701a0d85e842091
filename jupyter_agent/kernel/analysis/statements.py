"""A cell or a script as its top-level statements, each read once and remembered by its text."""

import ast
import re
import warnings
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from jupyter_agent.core.notebook import with_magic
from jupyter_agent.core.text import ABOVE_CELL_MAGIC
from jupyter_agent.kernel.analysis.acts import Acts, Definition, acts_of
from jupyter_agent.kernel.analysis.names import read_names

LEADING_BLANKS = re.compile(r"\A\s*\n")
PROMPT = re.compile(r"^([ \t]*)%agent(?!\S)(.*)", re.MULTILINE)
WHOLE_PROMPT = re.compile(r"\s*%%agent(?!\S)")
MAGIC_CALLS = ("run_line_magic", "run_cell_magic")
NO_NAMES = frozenset[str]()


class Function(NamedTuple):
    """What calling one of the user's functions does."""

    name: str
    is_method: bool
    parameters: tuple[str, ...]
    reads: tuple[str, ...]
    binds: frozenset[str]  # with `global`
    acts: Acts
    dynamic: bool
    rest: str = ""  # the parameter that takes the other arguments


class Statement(NamedTuple):
    text: str  # as Python, with magics made into calls
    reads: tuple[str, ...]
    binds: frozenset[str]
    surely_binds: frozenset[str]
    acts: Acts
    functions: tuple[Function, ...] = ()  # that it defines
    imported: str = ""  # numpy.random, for `from numpy import random`
    dynamic: bool = False  # it may reach any variable
    magic: str = ""
    only_in_sql: frozenset[str] = frozenset()  # the reads that are tables in a query


class Placed(NamedTuple):
    statement: Statement
    first: int  # lines of the source
    last: int


@lru_cache(maxsize=20_000)
def statements_of(source: str) -> tuple[Placed, ...] | None:
    """None if it is not valid. Prompts and slash commands are left out."""
    source = LEADING_BLANKS.sub("", with_magic(source))  # as IPython numbers its lines
    try:
        python, tree = _parsed(source)
        lines = python.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return tuple(each for node in tree.body for each in _placed(node, lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def frozen_names(names: set[str]) -> frozenset[str]:
    """Most are empty, and a notebook keeps thousands: those share one set."""
    return frozenset(names) if names else NO_NAMES


def as_python(source: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    above = match[0] if (match := ABOVE_CELL_MAGIC.match(source)) else ""
    return "\n" * above.count("\n") + str(TransformerManager().transform_cell(source[len(above) :]))


def _parsed(source: str) -> tuple[str, ast.Module]:
    with warnings.catch_warnings(action="ignore"):  # running it has shown them
        try:
            return source, ast.parse(source)  # most cells, and far quicker than IPython
        except SyntaxError:
            pass
        # IPython alone would take a prompt that ends in `?` for a request for help.
        prompts = PROMPT.sub(
            lambda m: f"{m[1]}get_ipython().run_line_magic('agent', {m[2]!r})", source
        )
        python = "" if WHOLE_PROMPT.match(source) else as_python(prompts)
        return python, ast.parse(python)


def _placed(node: ast.stmt, lines: list[str]) -> list[Placed]:
    first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
    last = node.end_lineno or first
    magic, *texts = _magic(node) or [""]
    if magic == "agent" or (magic.endswith("load_ext") and texts == ["jupyter_agent"]):
        return []
    if magic == "time" and (inner := statements_of(texts[-1])) is not None:
        return [Placed(each.statement, first, last) for each in inner]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [Placed(_import(node, alias), first, last) for alias in node.names]
    own = lines[first - 1 : last]
    own[-1] = _between_bytes(own[-1], 0, node.end_col_offset)
    own[0] = _between_bytes(own[0], node.col_offset, None)
    return [Placed(_read(node, "\n".join(own), magic), first, last)]


def _between_bytes(line: str, start: int, end: int | None) -> str:
    if line.isascii():
        return line[start:end]
    return line.encode(errors="surrogatepass")[start:end].decode(errors="surrogatepass")


def _magic(node: ast.stmt) -> list[str]:
    """A magic's name and its texts."""
    call = node.value if isinstance(node, ast.Expr) else None
    if not (isinstance(call, ast.Call) and getattr(call.func, "attr", "") in MAGIC_CALLS):
        return []
    return [str(each.value) for each in call.args if isinstance(each, ast.Constant)]


def _import(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Statement:
    """One name at a time, so that importing it again, beside others, is the same statement."""
    renamed = f" as {alias.asname}" if alias.asname else ""
    name = alias.asname or alias.name.partition(".")[0]
    if isinstance(node, ast.Import):
        text, imported = f"import {alias.name}{renamed}", alias.name if renamed else name
    else:
        module = "." * node.level + (node.module or "")
        text, imported = f"from {module} import {alias.name}{renamed}", f"{module}.{alias.name}"
    binds = frozenset({name} - {"*"})
    return Statement(text, (), binds, binds, Acts(), imported=imported)


def _read(node: ast.stmt, text: str, magic: str) -> Statement:
    usage, acts = read_names(node, with_functions=False), acts_of([node])
    functions = tuple(starmap(_function, acts.definitions))
    acts.definitions.clear()
    reads = list(usage.reads | dict.fromkeys(acts.deletes))
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        reads = [name for name in reads if name in acts.whole]
    binds = frozen_names(usage.binds - acts.deletes)
    dynamic = usage.dynamic and not usage.by_magic
    sure = binds if binds <= usage.surely_binds else binds & (usage.surely_binds | acts.loop_names)
    in_sql = frozen_names(usage.only_in_sql)
    return Statement(text, tuple(reads), binds, sure, acts, functions, "", dynamic, magic, in_sql)


def _function(node: Definition, is_method: bool) -> Function:
    given = node.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    parameters = tuple(each.arg for each in every if each)
    if any(
        getattr(each, "id", "") == "staticmethod" for each in getattr(node, "decorator_list", ())
    ):
        parameters = ("", *parameters)  # it is not given its object
    usage, name = read_names(node), getattr(node, "name", "")
    acts = acts_of([node.body] if isinstance(node, ast.Lambda) else node.body, parameters)
    for inner, _ in acts.definitions:  # it may call them
        more = _function(inner, False).acts
        acts.calls += more.calls
        acts.writes += more.writes
        acts.texts += more.texts
    acts.definitions = []
    binds, rest = frozenset(usage.binds - {name}), given.vararg.arg if given.vararg else ""
    return Function(
        name, is_method, parameters, tuple(usage.reads), binds, acts, usage.dynamic, rest
    )
