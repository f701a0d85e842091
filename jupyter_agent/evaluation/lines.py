"""Reading a JSON Lines file, with each fault named by its line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_agent.core.errors import AgentError

LARGEST_FILE = 256 * 2**20


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise AgentError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise AgentError(f"{path} is over {LARGEST_FILE // 2**20} MiB. Use a smaller file.")
    return content


def objects(path: Path, content: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's place and object."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise AgentError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise AgentError(f"{place} is not one whole JSON object. Mend or delete the line.")
        yield place, value
