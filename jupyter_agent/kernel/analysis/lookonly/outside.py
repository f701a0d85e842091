"""What a script appears to touch outside memory, judged by its names alone, for the card."""

import ast
import re
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType

from jupyter_agent.core.effects import Effect
from jupyter_agent.kernel.analysis.lookonly.allowlist import allow_list
from jupyter_agent.kernel.objects.introspection import library_of

OUTSIDE = (Effect.FILES, Effect.NETWORK, Effect.PROCESS)
INSTALLS = re.compile(
    r"\b(?:pip3?|conda|mamba|micromamba|uv|apt|apt-get)\b.{0,200}\b(?:(?:un)?install|add)\b"
)
DOWNLOADS = re.compile(r"\b(?:curl|wget|ssh|scp|git (?:clone|pull|push|fetch))\b")
ADDRESS = re.compile(r"\s*(?:https?|s?ftp|s3|gs|abfss?|hf|postgres\w*|mysql)[\w+]*://")
WRITING_MODE = re.compile(r"[rbt]*[wax+][bt+]*")
SHELL_CALLS = ("system", "getoutput")
PATH_WRITERS = ("write_text", "write_bytes")
MAGIC_CALLS = ("run_line_magic", "run_cell_magic")


def magic_calls(tree: ast.AST) -> Iterator[tuple[str, list[str]]]:
    """Each magic or `!` command: its name, and the text that it is given."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(ast.Call(func=ast.Name("get_ipython")), method)):
                texts = _texts(node)
                if method in SHELL_CALLS:
                    yield "!", texts
                elif method in MAGIC_CALLS and texts:
                    yield texts[0], texts[1:]


def command_effects(name: str, text: str) -> set[Effect]:
    words = allow_list().words
    effects = {effect for effect in OUTSIDE if name in words[f"{effect}_magics"]}
    if Effect.PROCESS in effects:
        if INSTALLS.search(f"{name} {text}"):
            effects |= {Effect.INSTALL, Effect.NETWORK}
        if DOWNLOADS.search(text):
            effects.add(Effect.NETWORK)
    return effects


def apparent_effects(tree: ast.AST, namespace: Mapping[str, object]) -> set[Effect]:
    words, effects = allow_list().words, set()
    for name, texts in magic_calls(tree):
        effects |= command_effects(name, " ".join(texts))
    imported = dict(_imports(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            origin = imported.get(node.id) or _origin(namespace.get(node.id))
            effects |= {e for e in OUTSIDE if origin.partition(".")[0] in words[f"{e}_libraries"]}
        elif isinstance(node, ast.Constant) and ADDRESS.match(
            str(node.value)[:200] if isinstance(node.value, str) else ""
        ):
            effects.add(Effect.NETWORK)
        elif isinstance(node, ast.Call):
            name = _called_name(node, imported)
            found = {effect for effect in OUTSIDE if name in words[f"{effect}_calls"]}
            if _opens_to_write(node, name):
                found.add(Effect.FILES)
            has_target = node.args or any(k.arg in words["targets"] for k in node.keywords)
            if name in words["files_calls_given_a_target"] and has_target:
                found.add(Effect.FILES)
            if Effect.PROCESS in found:
                found |= command_effects("!", " ".join(_texts(node)))
            effects |= found
    return effects


def files_written(tree: ast.AST) -> Iterator[str]:
    """The paths that are written out in calls that write."""
    words = allow_list().words
    writers = words["writing_calls"] | words["files_calls_given_a_target"]
    for name, texts in magic_calls(tree):
        if name == "writefile" and texts:
            yield texts[0].removeprefix("-a ").strip(" '\"")
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = _called_name(call, {})
        given = [*call.args, *(k.value for k in call.keywords if k.arg in words["targets"])]
        match call.func, given:
            case ast.Attribute(ast.Call(args=[ast.Constant(str(path))])), _ if name in PATH_WRITERS:
                yield path
            case ast.Name("open"), [ast.Constant(str(path)), *_]:
                if _opens_to_write(call, name):
                    yield path
            case _, [_, ast.Constant(str(path)), *_] if name in words["writing_calls_to_second"]:
                if "." in path.rpartition("/")[2].strip(".") and "://" not in path:  # not a folder
                    yield path
            case _, [ast.Constant(str(path)), *_] if name in writers:
                if "." in path and "://" not in path:  # some add the suffix themselves
                    yield path


def _opens_to_write(call: ast.Call, name: str) -> bool:
    first = 1 if isinstance(call.func, ast.Name) else 0  # a Path's method takes no path
    given = [*call.args[first:2], *(k.value for k in call.keywords if k.arg == "mode")]
    texts = (str(each.value) for each in given if isinstance(each, ast.Constant))
    return name == "open" and any(WRITING_MODE.fullmatch(text) for text in texts)


def _texts(call: ast.Call) -> list[str]:
    constants = (part for argument in call.args for part in ast.walk(argument))
    return [c.value for c in constants if isinstance(c, ast.Constant) and isinstance(c.value, str)]


def _imports(tree: ast.AST) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (
                (alias.asname or alias.name.partition(".")[0], alias.name) for alias in node.names
            )
        elif isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)


def _origin(thing: object) -> str:
    if type(thing) is ModuleType:
        return str(vars(thing).get("__name__"))
    if type(thing) is FunctionType:
        return str(thing.__module__)
    return library_of(thing)


def _called_name(call: ast.Call, imported: Mapping[str, str]) -> str:
    match call.func:
        case ast.Attribute(value=ast.Name("os" | "subprocess" as module), attr=name):
            return "system" if module == "subprocess" else f"os.{name}"
        case ast.Attribute(attr=name):
            return name
        case ast.Name(id=name):
            origin = imported.get(name, name)
            return origin if origin.startswith("os.") else origin.rpartition(".")[2]
    return ""
