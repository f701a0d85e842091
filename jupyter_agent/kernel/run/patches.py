"""What is different about the process while a script runs. All of it ends with the script.

Output (`capture.py`) and signals (`deadline.py`) are redirected with `replaced`, from here.
"""

import builtins
import getpass
import os
import sys
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from jupyter_agent.kernel.run import children
from jupyter_agent.kernel.run.tables import all_columns_shown

INLINE_BACKEND = "matplotlib_inline.backend_inline"
WIDGET_BACKEND = "ipympl.backend_nbagg"
MISSING = object()


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    before = vars(owner).get(name, MISSING)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if before is MISSING:
            delattr(owner, name)
        else:
            setattr(owner, name, before)


@contextmanager
def patched(shell: Any) -> Iterator[None]:
    with _unattended(shell), _stoppable_system(shell.user_ns), _own_figures(), all_columns_shown():
        yield


@contextmanager
def _unattended(shell: Any) -> Iterator[None]:
    """Nothing in a script may wait for typing, end the kernel, or write to the pager."""
    from IPython.core import page

    def no_input(*_: object, **__: object) -> NoReturn:
        raise EOFError("a script cannot ask for input; use the question tool")

    def no_exit() -> NoReturn:
        raise SystemExit("exit() ends the script, not the kernel")

    def system(command: str) -> None:
        code = shell.user_ns["_exit_code"] = children.run_piped(shell.var_expand(command, depth=1))
        if code:
            print(f"[exit code {code}]")

    def print_page(text: str | Mapping[str, str], *_: object, **__: object) -> None:
        print(text if isinstance(text, str) else text.get("text/plain", ""))

    def print_cell(text: str, replace: bool = False) -> None:
        print(f"[Shown, not run]\n{text}")  # `%load` would overwrite the cell with the prompt

    with ExitStack() as stack:
        stack.enter_context(replaced(page, "page", print_page))
        stack.enter_context(replaced(shell, "set_next_input", print_cell))
        stack.enter_context(replaced(builtins, "input", no_input))
        stack.enter_context(replaced(getpass, "getpass", no_input))
        stack.enter_context(replaced(shell, "ask_exit", no_exit))
        stack.enter_context(replaced(shell, "system", system))
        stack.enter_context(shell.builtin_trap)
        yield


@contextmanager
def _stoppable_system(namespace: dict[str, Any]) -> Iterator[None]:
    def rebind(old: object, new: object) -> None:
        if namespace.get("system") is old:  # after `from os import system`
            namespace["system"] = new

    original = os.system
    rebind(original, children.system)
    try:
        with replaced(os, "system", children.system):
            yield
    finally:
        rebind(children.system, original)


@contextmanager
def _own_figures() -> Iterator[None]:
    """Figures that the user's cell is still drawing stay out of the script's way and its output."""
    inline = sys.modules.get(INLINE_BACKEND)
    if not (inline and inline.show._draw_called):
        yield
        return
    with (
        replaced(inline.Gcf, "figs", OrderedDict()),
        replaced(inline.show, "_to_draw", []),
        replaced(inline.show, "_draw_called", False),
    ):
        yield


def flush_figures() -> None:
    """As at the end of a cell, which is when these backends show what was drawn."""
    for name in (INLINE_BACKEND, WIDGET_BACKEND):
        if backend := sys.modules.get(name):
            backend.flush_figures()
