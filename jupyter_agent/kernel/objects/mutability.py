"""Which types hold nothing that can change, and which are the user's own."""

import enum
import types
from collections.abc import Mapping

from jupyter_agent.kernel.objects.adapters import LIBRARIES
from jupyter_agent.kernel.objects.introspection import SCALARS

FIXED = frozenset({range, slice, object, type(...), types.CodeType, types.GenericAlias})
FIXED_MODULES = frozenset(
    {"datetime", "decimal", "fractions", "pathlib", "uuid", "re", "zoneinfo", "typing", "ipaddress"}
)
FIXED_FAMILIES = tuple(module for each in LIBRARIES for module in each.fixed_modules)
FIXED_BASES = frozenset(base for each in LIBRARIES for base in each.fixed_bases)
DESCRIPTORS = (
    types.MemberDescriptorType,
    types.GetSetDescriptorType,
    types.WrapperDescriptorType,
    types.MethodDescriptorType,
)
PLAIN_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic", "types.SimpleNamespace"})


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def is_atom(kind: type) -> bool:
    """Whether instances need no snapshot. Modules count: what they hold is out of our reach."""
    if kind in SCALARS or kind in FIXED:
        return True
    module = str(kind.__module__)
    return (
        issubclass(kind, (str, int, float, bytes, enum.Enum, types.ModuleType, *DESCRIPTORS))
        or module.partition(".")[0] in FIXED_MODULES
        or module.startswith(FIXED_FAMILIES)
        or any(_full_name(base) in FIXED_BASES for base in kind.__mro__)
    )


def is_users(kind: type, namespace: Mapping[str, object]) -> bool:
    return kind.__module__ == namespace.get("__name__", "__main__")


def is_plain(kind: type, namespace: Mapping[str, object]) -> bool:
    """Whether an instance is nothing but its attributes."""
    return all(
        is_users(base, namespace) or _full_name(base) in PLAIN_BASES for base in kind.__mro__
    )
