"""`%autoreload` works between cells. A turn is one cell, so each script has to prompt it."""

from contextlib import suppress
from typing import Any


def _magics(shell: Any) -> Any:
    magics = getattr(shell, "magics_manager", None)
    return magics.registry.get("AutoreloadMagics") if magics else None


def follows(shell: Any, module: str) -> bool:
    reloader = getattr(_magics(shell), "_reloader", None)
    if not (reloader and reloader.enabled) or module in reloader.skip_modules:
        return False
    return bool(reloader.check_all or module in reloader.modules)


def reload_changed(shell: Any) -> None:
    """As before a cell."""
    if (magics := _magics(shell)) and magics._reloader.enabled:
        with suppress(Exception):  # as IPython does; it prints what failed to load
            magics._reloader.check()


def note_imports(shell: Any) -> None:
    """As after a cell: only a module whose time was noted is seen to change."""
    if magics := _magics(shell):
        magics.post_execute_hook()


def failed_on(shell: Any, file: str) -> bool:
    return file in _magics(shell)._reloader.failed
