"""The small JSON files in which keys and capability records are kept."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any


def read_object(path: Path) -> dict[str, Any]:
    """Empty if there is no such file. Raises OSError or ValueError if it cannot be used."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    if not isinstance(content, dict):
        raise ValueError("it holds no JSON object")
    return content


def write_private(path: Path, content: dict[str, Any]) -> None:
    """All or nothing, and at no moment readable by another user."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=path.name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(content, file, indent=1)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
