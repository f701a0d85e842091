"""Saving the small files that belong to no turn, and that several kernels may read at once."""

import os
from pathlib import Path

from jupyter_agent.core.atomic import write_whole
from jupyter_agent.core.errors import ToolError


def save(path: Path, data: bytes) -> None:
    """All or nothing. Through a link, so that a file kept among dotfiles stays there."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, data)
    except OSError as error:
        raise ToolError(f"Cannot save {path}: {error.strerror}. Check its folder.") from None
