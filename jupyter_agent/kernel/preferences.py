"""A script may silence warnings or widen tables, but only for itself."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from typing import Any


@contextmanager
def preferences_kept() -> Iterator[None]:
    before = _display_options()
    with warnings.catch_warnings():
        try:
            yield
        finally:
            for key, value in _display_options().items():
                # A script that is the first to import pandas found the defaults.
                if value is not (wanted := before.get(key, _registered()[key].defval)):
                    sys.modules["pandas"].set_option(key, wanted)


def _registered() -> dict[str, Any]:
    return getattr(sys.modules.get("pandas._config.config"), "_registered_options", {})


def _display_options() -> dict[str, object]:
    """Not through `get_option`, which is slow and warns of deprecated ones."""
    values: Any = getattr(sys.modules.get("pandas._config.config"), "_global_config", None)
    keys = (key for key in _registered() if key.startswith("display."))
    return {key: reduce(getitem, key.split("."), values) for key in keys}
