"""The live namespace: running scripts in it, describing it, and putting it back."""

import re
import sys
from collections.abc import Mapping

IPYTHONS_OWN = re.compile(r"_+|_i+|_i?\d+|_[iod]h|_exit_code|__\w+__")
# This package may be installed from a clone, and so lie anywhere.
NOT_OWN = sys.stdlib_module_names | {"__main__", "jupyter_agent"}


def is_variable_name(name: object) -> bool:
    """Not one of IPython's own, such as `_3`. It is here since a kernel's start needs it."""
    return isinstance(name, str) and not (name[:1] == "_" and IPYTHONS_OWN.fullmatch(name))


def own_file(module: Mapping[str, object]) -> str:
    """Given the globals of one of the user's own modules, its file. Empty for an installed one."""
    file = module.get("__file__")
    if not isinstance(file, str) or "-packages" in file or not file.endswith(".py"):
        return ""
    return "" if str(module.get("__name__")).partition(".")[0] in NOT_OWN else file
