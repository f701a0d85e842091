"""Saving the small files that belong to no turn, and that several kernels may read at once."""

import os
from pathlib import Path

from jupyter_agent.core.errors import ToolError


def save(path: Path, data: bytes) -> None:
    """All or nothing. Through a link, so that a file kept among dotfiles stays there."""
    target = Path(os.path.realpath(path))
    beside = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            beside.write_bytes(data)
            if target.exists():
                beside.chmod(target.stat().st_mode)
            beside.replace(target)
        finally:
            beside.unlink(missing_ok=True)
    except OSError as error:
        raise ToolError(f"Cannot save {path}: {error.strerror}. Check its folder.") from None
