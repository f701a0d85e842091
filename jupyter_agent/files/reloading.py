"""Bringing an imported module up to date with its file."""

import importlib
import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from jupyter_agent.context import ToolContext
from jupyter_agent.core.text import one_line
from jupyter_agent.kernel.run import autoreload

NEVER_RELOADED = ("__main__", "__mp_main__", "jupyter_agent")


class HandedOut(dict[tuple[str, str], list[object]]):
    """Weak references to every earlier version of a reloaded function or class."""

    def __init__(self, _ctx: ToolContext) -> None:
        super().__init__()


def reload_imported(ctx: ToolContext, path: Path) -> str:
    """Returns a remark for the user and the model, or nothing if no module came from `path`."""
    # Bytecode is checked by size and whole seconds, which a quick edit can leave the same.
    with suppress(OSError):
        cached = Path(importlib.util.cache_from_source(str(path)))
        for compiled in cached.parent.glob(f"{path.stem}.*.pyc"):
            compiled.unlink()
        cached.parent.rmdir()  # if that emptied it
    importlib.invalidate_caches()
    linecache.checkcache(str(path))
    modules = _modules_from(path) if path.exists() else ()
    return " ".join(_reload(ctx, module) for module in modules)


def _modules_from(path: Path) -> Iterator[ModuleType]:
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType) or name.partition(".")[0] in NEVER_RELOADED:
            continue
        # Plain attribute access would wake every lazy module.
        file = object.__getattribute__(module, "__dict__").get("__file__")
        if (
            isinstance(file, str)
            and file.endswith(path.name)
            and os.path.realpath(file) == str(path)
        ):
            yield module


def _reload(ctx: ToolContext, module: ModuleType) -> str:
    shell, name = ctx.kernel.shell, module.__name__
    if not autoreload.follows(shell, name):
        return _reload_ourselves(module, ctx.state(HandedOut))
    # It updates only the functions that it knows of, so it must see every version.
    autoreload.reload_changed(shell)
    if autoreload.failed_on(shell, module.__file__ or ""):
        return f"%autoreload could not reload {name}. Its error is printed above."
    return f"Reloaded {name}."


def _reload_ourselves(module: ModuleType, handed_out: HandedOut) -> str:
    # Unlike importlib's, this reload also updates what `from module import name` handed out.
    from IPython.extensions.autoreload import superreload

    name, before = module.__name__, dict(vars(module))
    try:
        superreload(module, importlib.reload, handed_out)
    except BaseException as error:
        vars(module).clear()
        vars(module).update(before)
        if not isinstance(error, Exception | SystemExit):
            raise
        reason = one_line(f"{type(error).__name__}: {error}", 200)
        return f"Reloading {name} failed, so the kernel keeps the old version. {reason}"
    return f"Reloaded {name}."
