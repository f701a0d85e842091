"""The small JSON files in which keys and capability records are kept."""

import json
from pathlib import Path
from typing import Any

from jupyter_agent.core.atomic import write_whole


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
    write_whole(path, json.dumps(content, indent=1).encode(), private=True)
