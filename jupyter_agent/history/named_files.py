"""The files that a cell names. It runs before every cell, so it avoids parsing and pathlib."""

import os
import re
from collections.abc import Iterator, Mapping
from stat import S_ISREG
from zlib import crc32

from jupyter_agent.core.file_states import version_time

# Of an f-string, only what follows its last field.
QUOTED = re.compile(r"""(?=["'}]([^"'{}\n]{2,400})["'])|%run +([^\s"']+)""")
WORD = re.compile(r"[^\W\d]\w*")
TEMPLATE = re.compile(r"""\}[^"'{}\s]*\.\w+["']""")  # the end of an f-string that may be a path
FILLED = "\n"  # between an f-string and a text that it spells; no quoted text has it
MOST_FILES = 40
MOST_FOLDERS = 6  # that are tried for one name

# Its size and time, or None if there is no such file. Code is often saved again unchanged, and a
# module would then need reloading, so for code a checksum stands in for the time.
FileState = tuple[int, int] | None


def state_of(path: str) -> FileState:
    try:
        status = os.stat(path)  # noqa: PTH116
        if path.endswith(".py") and S_ISREG(status.st_mode):
            with open(path, "rb") as file:  # noqa: PTH123
                return status.st_size, crc32(file.read())
    except (OSError, ValueError):
        return None
    return (status.st_size, version_time(status)) if S_ISREG(status.st_mode) else None


def files_named(source: str, known: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Absolute paths, by the text that names each. `known` has the same for each variable."""
    found: dict[str, str] = {}
    for line in source.splitlines():
        if len(found) >= MOST_FILES:
            break
        held = {t: p for word in WORD.findall(line) for t, p in known.get(word, {}).items()}
        texts = ["".join(pair).rstrip("\\") for pair in QUOTED.findall(line)]
        for text in (*texts, *held):
            if "." in text and text not in found and len(found) < MOST_FILES:
                joined = _in_folders(text, [*held, *texts])
                found[text] = next(joined, held.get(text) or absolute(text))
    return found


def absolute(text: str) -> str:
    return os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111


def _in_folders(name: str, folders: list[str]) -> Iterator[str]:
    """As in `DATA / "a.csv"`, `os.path.join("data", "a.csv")` or `f"{DATA}/a.csv"`."""
    for folder in [each for each in folders if each != name][:MOST_FOLDERS]:
        if state_of(path := absolute(f"{folder}/{name}")):
            yield path
