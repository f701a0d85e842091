"""A script may silence warnings, widen tables or restyle charts, but only for itself."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from importlib import import_module
from operator import getitem
from typing import Any


@contextmanager
def preferences_kept(restyles: bool) -> Iterator[None]:
    before = _display_options()
    with warnings.catch_warnings(), ExitStack() as afterwards:
        if restyles:
            with suppress(Exception):  # the script will meet the same error, and report it
                _keep_style(afterwards)
        try:
            yield
        finally:
            for key, value in _display_options().items():
                # A script that is the first to import pandas found the defaults.
                if value is not (wanted := before.get(key, _registered()[key].defval)):
                    sys.modules["pandas"].set_option(key, wanted)


def _keep_style(afterwards: ExitStack) -> None:
    pyplot = import_module("matplotlib.pyplot")
    if not pyplot.get_fignums():
        pyplot.draw_if_interactive()  # starts the backend, whose own settings must stay
    afterwards.enter_context(pyplot.rc_context())
    colours = import_module("matplotlib.colors").get_named_colors_mapping()
    for code in "bgrmyck":  # which a seaborn theme redefines
        afterwards.callback(colours.__setitem__, code, colours[code])


def _registered() -> dict[str, Any]:
    return getattr(sys.modules.get("pandas._config.config"), "_registered_options", {})


def _display_options() -> dict[str, object]:
    """Not through `get_option`, which is slow and warns of deprecated ones."""
    values: Any = getattr(sys.modules.get("pandas._config.config"), "_global_config", None)
    keys = (key for key in _registered() if key.startswith("display."))
    return {key: reduce(getitem, key.split("."), values) for key in keys}
