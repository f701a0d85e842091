"""From a script's text to its verdict."""

import ast
import builtins
import keyword
import re
import warnings
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from jupyter_agent.core.effects import ONLY_LOOKS, Effect
from jupyter_agent.kernel.lookonly.analysis import Analysis
from jupyter_agent.kernel.lookonly.expressions import TooInvolved
from jupyter_agent.kernel.lookonly.reach import apparent_effects, command_effects, magic_calls
from jupyter_agent.kernel.lookonly.scopes import bound_names
from jupyter_agent.kernel.lookonly.statements import Statements

LONGEST_SCRIPT = 100_000
IN_MEMORY = frozenset({Effect.MEMORY})
FIRST_WORD = re.compile(r"\s*([^\W\d]\w*+)(?!\.|\s*[=,])")
WRAPPING_MAGICS = frozenset({"time", "timeit", "capture", "prun"})


@dataclass(frozen=True)
class Verdict:
    looks_only: bool
    in_memory: bool = False  # it would be look-only, but for changing plain data in memory
    why: str = ""  # completes "This script ...", where it asks
    binds: frozenset[str] = frozenset()  # names that are new, or the agent's own
    overwrites: tuple[str, ...] = ()  # the user's variables that it rebinds, deletes or changes
    effects: frozenset[Effect] = ONLY_LOOKS
    files_read: tuple[str, ...] = ()


def judge(
    source: str, namespace: Mapping[str, object], scratch: Set[str], readable: Callable[[str], bool]
) -> Verdict:
    """Decide whether IPython source only looks, without running any of it.

    `scratch` are the agent's own names, which may be rebound. `readable` says whether a path is a
    file of the workspace that holds no secret.
    """
    if len(source) > LONGEST_SCRIPT:
        return Verdict(False, why="is too long to check", effects=IN_MEMORY)
    try:
        tree = _parse(source)
    except (RecursionError, MemoryError, RuntimeError):
        return Verdict(False, why="is too involved to check", effects=IN_MEMORY)
    command = _bare_magic(source, namespace)
    if command and (tree is None or command_effects(command, "")):
        effects = IN_MEMORY | command_effects(command, source)
        return Verdict(False, why=f"may run the magic %{command}", effects=effects)
    if tree is None:
        return Verdict(True)

    analysis = Analysis(namespace, scratch, readable)
    try:
        _walk(analysis, tree)
    except (TooInvolved, RecursionError):
        analysis.ask("is too involved to check")
    except Exception as error:  # a library laid out as no known version is: fail closed
        analysis.ask(f"could not be checked ({type(error).__name__})")
    if command:
        analysis.ask(f"may run the magic %{command}")
    why = analysis.objection or analysis.change_in_memory
    outside = apparent_effects(tree, namespace) if analysis.objection else set()
    return Verdict(
        looks_only=not why,
        in_memory=bool(why) and not analysis.objection,
        why=why,
        binds=frozenset(analysis.binds),
        overwrites=tuple(analysis.overwrites),
        effects=IN_MEMORY | outside if why else ONLY_LOOKS,
        files_read=tuple(analysis.files_read),
    )


def _parse(source: str) -> ast.Module | None:
    from IPython.core.inputtransformer2 import TransformerManager

    with warnings.catch_warnings(action="ignore"):  # running it will show them
        try:
            return ast.parse(TransformerManager().transform_cell(source))
        except (SyntaxError, ValueError):
            return None


def _bare_magic(source: str, namespace: Mapping[str, object]) -> str:
    """IPython runs a lone line such as `pip install x` as a magic, though it is not Python."""
    from IPython.core.inputtransformer2 import TransformerManager

    lines = source.splitlines(keepends=True)
    tidiers: list[Any] = TransformerManager().cleanup_transforms  # of prompts and indentation
    for tidy in tidiers:
        lines = tidy(lines)
    lines = [line for line in lines if line.strip()]
    if not lines or (len(lines) > 1 and not lines[0].rstrip().endswith("\\")):
        return ""
    match = FIRST_WORD.match(lines[0])
    if (
        not match
        or keyword.iskeyword(word := match[1])
        or word in namespace
        or word in vars(builtins)
    ):
        return ""
    return word


def _walk(analysis: Analysis, tree: ast.Module) -> None:
    for name, texts in list(magic_calls(tree)):
        analysis.ask("runs a shell command" if name == "!" else f"runs the magic %{name}")
        if name in WRAPPING_MAGICS and texts and (inner := _parse(texts[-1])):
            tree.body += inner.body
    analysis.binds |= {name for name in bound_names(tree.body) if not analysis.is_users(name)}
    analysis.binds.discard("*")
    Statements(analysis).walk(tree)
