"""The live namespace: running scripts in it, describing it, and putting it back."""

import re

IPYTHONS_OWN = re.compile(r"_+|_i+|_i?\d+|_[iod]h|_exit_code|__\w+__")


def is_variable_name(name: object) -> bool:
    """Not one of IPython's own, such as `_3`. It is here since a kernel's start needs it."""
    return isinstance(name, str) and not (name[:1] == "_" and IPYTHONS_OWN.fullmatch(name))
