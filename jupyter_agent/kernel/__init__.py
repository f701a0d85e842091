"""The live namespace: running scripts in it, describing it, and putting it back."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache

IPYTHONS_OWN = re.compile(r"_+|_i+|_i?\d+|_[iod]h|_exit_code|__\w+__")
NOT_OWN = {"__main__", "jupyter_agent"}  # this package may be installed from a clone
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120


@lru_cache(maxsize=2**14)  # each cell adds a name or two, and each step goes through them all
def is_variable_name(name: object) -> bool:
    """Not one of IPython's own, such as `_3`. It is here since a kernel's start needs it."""
    return isinstance(name, str) and not (name[:1] == "_" and IPYTHONS_OWN.fullmatch(name))


def own_file(module: Mapping[str, object]) -> str:
    """Given the globals of one of the user's own modules, its file. Empty for an installed one."""
    file = module.get("__file__")
    if not isinstance(file, str) or "-packages" in file or not file.endswith(".py"):
        return ""
    package = str(module.get("__name__")).partition(".")[0]
    return "" if package in NOT_OWN or file.startswith(STANDARD_LIBRARY) else file
