"""A script may silence warnings, widen tables or restyle charts, but only for itself."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

from jupyter_agent.kernel.objects.adapters import LIBRARIES


@contextmanager
def preferences_kept(restyles: bool) -> Iterator[None]:
    with warnings.catch_warnings(), ExitStack() as afterwards:
        if restyles:
            with suppress(Exception):  # the script will meet the same error, and report it
                _keep_style(afterwards)
        for library in LIBRARIES:
            afterwards.enter_context(library.options_kept())
        yield


def _keep_style(afterwards: ExitStack) -> None:
    pyplot = import_module("matplotlib.pyplot")
    if not pyplot.get_fignums():
        pyplot.draw_if_interactive()  # starts the backend, whose own settings must stay
    afterwards.enter_context(pyplot.rc_context())
    colours = import_module("matplotlib.colors").get_named_colors_mapping()
    for code in "bgrmyck":  # which a seaborn theme redefines
        afterwards.callback(colours.__setitem__, code, colours[code])
