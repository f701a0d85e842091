"""Whether a script or a query may read a path with no card, by where the path really leads."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.text import one_line
from jupyter_agent.files import paths

MOST_FILES = 20_000
ADDRESS = lazy_regex(r"://|::|^[A-Za-z][A-Za-z0-9+.-]+:")
WILDCARD = lazy_regex(r"[*?\[]")
# Engines differ on what a bracket matches, so it is taken to match anything.
BRACKETS = lazy_regex(r"\[[^/]*\]")
OUTSIDE = "is outside the workspace"
SECRET = "may hold keys or credentials"


def objection(ctx: ToolContext, path: str, role: str = "path") -> str:
    """Why reading it asks, completing "It ...". Empty if it need not. The roles are:

    path: one file. paths: the reader takes wildcards, and reads a folder's files.
    folder: only names and sizes are read. database: it would be created if it were missing.
    """
    name, expands, lists = one_line(path, 120), role == "paths", role == "folder"
    if role == "database" and path in (":memory:", ""):
        return ""
    if ADDRESS.search(re.sub(r"[\0- ]", "", path)):  # parsers of addresses skip such characters
        return f"reads {name}, which is a URL"
    # Spark and fsspec expand braces, and DuckDB splits at a backslash.
    if expands and ("{" in path or ("\\" in path and os.sep == "/")):
        return f"reads {name}, a pattern that cannot be checked"
    try:
        found = list(islice(_reached(path, expands), MOST_FILES + 1))
        if len(found) > MOST_FILES:
            return f"reads {name}, which is over {MOST_FILES:,} files, too many to check"
        for each in found:
            if problem := _problem(ctx, each, lists):
                return f"{'looks at' if lists else 'reads'} {one_line(each, 120)}, which {problem}"
    except (ToolError, OSError, ValueError):
        return f"reads {name}, which cannot be resolved"
    if role == "database" and not Path(path).is_file():
        return f"opens the database {name}, which would create that file"
    return ""


def _reached(path: str, expands: bool) -> Iterator[str]:
    for spelling in dict.fromkeys([os.path.expanduser(path), path]):  # noqa: PTH111
        yield spelling
        if not expands:
            continue
        pattern = BRACKETS.sub("*", spelling)
        matches = glob.iglob(pattern, recursive=True, include_hidden=True)  # noqa: PTH207
        for match in matches if WILDCARD.search(spelling) else [spelling]:
            yield match
            for folder, folders, files in os.walk(match, followlinks=True):
                yield from (os.path.join(folder, name) for name in folders + files)  # noqa: PTH118


def _problem(ctx: ToolContext, path: str, lists: bool) -> str:
    whole = str(Path.cwd() / path)  # scripts start from the kernel's folder
    target = paths.resolve(ctx, whole)
    if paths.names_secret(ctx, whole) and (target.is_dir() or not lists):
        return SECRET
    if not paths.is_inside(ctx, target):
        return OUTSIDE
    if target.exists() and not (lists or target.is_file() or target.is_dir()):
        return "is a pipe or a device"
    return ""
