"""The files that a statement finds by a wildcard, or by listing a folder."""

import ast
import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePath

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.history.outside import UNKNOWN_FILE
from jupyter_agent.history.state import Binding, Execution
from jupyter_agent.kernel.analysis.queries import files_in

LISTS = lazy_regex(r"\b(i?glob|rglob|listdir|iterdir|scandir|(?:read|scan)_\w+(?=\([^)]*\*))\(")
LISTS_HERE = lazy_regex(
    r"(?:glob\.i?glob|(?<!\.)\bi?glob|(?:read|scan)_\w+)\('|(?:cwd|Path)\(('\.')?\)\."
)
FILE_PATTERN = lazy_regex(r"\*\S*\.\w")
READS_FOLDER = lazy_regex(r"\b(?:read|scan)_(?:parquet|delta|table)\((?!f')")
LISTS_ALL = frozenset({"listdir", "iterdir", "scandir"})
WILDCARD = lazy_regex(r"[*?[]")
MOST_TEXTS = 30
MOST_ENTRIES = 5_000  # that are looked at for one pattern


def patterns_listed(execution: Execution) -> set[str]:
    """Such as `tills/*.csv`, joined from the texts in its code, its functions and its variables."""
    if _is_function(execution):
        return set()  # it lists nothing until it is called
    functions = filter(_is_function, execution.inputs)
    code = "\n".join(each.statement.text for each in (execution, *functions))
    queries = _texts(code) if FILE_PATTERN.search(code) else ()
    if in_sql := {file for query in queries for file in files_in(query) if "*" in file}:
        return in_sql
    if execution.outside == UNKNOWN_FILE and READS_FOLDER.search(code):
        folders = _folders([*filter(None, (*_paths_held(execution), *_texts(code)))][:MOST_TEXTS])
        if folders and "*" not in code:
            return {PurePath(folder, "**", "*").as_posix() for folder in folders}
    if not (calls := set(LISTS.findall(code))):
        return set()
    texts = [*dict.fromkeys(filter(None, (*_paths_held(execution), *_texts(code))))][:MOST_TEXTS]
    folders = _folders(texts)
    wildcards = [text.lstrip("/") if folders else text for text in texts if "*" in text]
    if not wildcards and calls & LISTS_ALL:
        wildcards = ["*"] * bool(folders)
    below = "**" if "rglob" in calls else ""
    if not folders and LISTS_HERE.search(code):
        folders = [""]
    found = {PurePath(folder, below, each) for folder in folders for each in wildcards}
    # One that has its own folder needs none of the others.
    found |= {PurePath(text) for text in texts if "*" in text and text.rpartition("/")[0]}
    return {each.as_posix() for each in found}


def matching(pattern: str) -> list[Path] | None:
    """Hidden files and notebooks are left out. None if there is too much to look through."""
    parts = PurePath(pattern).parts
    fixed = next((n for n, part in enumerate(parts) if WILDCARD.search(part)), len(parts))
    base, rest = Path(*parts[:fixed]), parts[fixed:]
    found, seen = [], 0
    for folder, folders, names in os.walk(base):
        if (seen := seen + len(folders) + len(names)) > MOST_ENTRIES:
            return None
        inside = Path(folder).relative_to(base).parts
        goes_on = "**" in rest or len(inside) + 1 < len(rest)
        folders[:] = [name for name in folders if goes_on and not name.startswith(".")]
        data = (name for name in names if not name.startswith(".") and not name.endswith(".ipynb"))
        found += [Path(folder, name) for name in data if _fits((*inside, name), rest)]
    return sorted(found)


def _fits(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if "**" in pattern:
        before = pattern.index("**")
        after = pattern[::-1].index("**")
        if len(parts) < before + after:
            return False
        parts = parts[:before] + parts[len(parts) - after :]
        pattern = pattern[:before] + pattern[len(pattern) - after :]
    return len(parts) == len(pattern) and all(map(fnmatch, parts, pattern))


def _is_function(execution: Execution) -> bool:
    return execution.statement.text.startswith("def ")


def _folders(texts: list[str]) -> list[str]:
    """Those that the texts name. One inside another, as in `DATA / "tills"`, comes first."""
    names = [text for text in texts if text.strip("./")]
    outer = [*filter(os.path.isdir, names)]
    joined = (f"{folder}/{name}" for folder in outer for name in names)
    return [*filter(os.path.isdir, joined)] or outer


def _paths_held(execution: Execution) -> Iterator[str]:
    for name, makers in execution.makers.items():
        for maker in makers:
            if isinstance(binding := maker.writes.get(name, (None, None))[1], Binding):
                yield binding.path


def _texts(code: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(code))
    except SyntaxError:
        return []
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
