"""How many bytes objects keep alive, and how many snapshots may.

Arrays and frames are counted by buffer, so shared columns count once. Python objects are estimated
from samples. `salvage` is not counted.
"""

import sys
import types
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from jupyter_agent.kernel.objects.adapters.numpy import is_array, is_mapped, owner_of
from jupyter_agent.kernel.objects.introspection import SCALARS, is_a
from jupyter_agent.kernel.objects.tables import adapter_of, is_table
from jupyter_agent.kernel.objects.walk import attributes, container_type, contents, walk
from jupyter_agent.kernel.objects.walk import size as length

Weights = dict[object, int]  # by allocation, so that shared memory is counted once
SAMPLE = 64
MOST_VISITS = 5_000
CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")  # cgroups 2 and 1
SHARED_CODE = (types.ModuleType, type, types.FunctionType, types.MethodType)


def default_budget(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """A quarter of the available memory, within a container's limit."""
    import psutil

    available = psutil.virtual_memory().available
    for name in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limit = int((cgroup / name).read_text())
            available = min(available, limit - psutil.Process().memory_info().rss)
    return max(0, int(available) // 4)


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


def weigh(values: Iterable[object]) -> Weights:
    """Exact for numbers in arrays and frames; estimated from samples for Python objects."""
    weights: Weights = {}
    for value in values:
        _weigh_whole(value, weights)
    return weights


def _weigh_whole(value: object, weights: Weights) -> None:
    stands_for, visits = {id(value): 1.0}, iter(range(MOST_VISITS))

    def visit(kind: type, group: list[Any], depth: int) -> Iterator[object]:
        for each, _ in zip(group, visits, strict=False):
            if id(each) not in weights:
                with suppress(Exception):  # an object that cannot be measured counts for nothing
                    for part, count in _weigh_one(each, stands_for[id(each)], weights):
                        stands_for.setdefault(id(part), count)
                        yield part

    walk([value], visit, lambda kind: not issubclass(kind, SHARED_CODE))


def _weigh_one(value: Any, stands_for: float, weights: Weights) -> Iterator[tuple[Any, float]]:
    """Record the object's own bytes, and yield its parts, each with how many it stands for."""
    kind, parts, count = type(value), [], 0
    if is_array(value):
        value = owner_of(value)
        size = 0 if is_mapped(value) else value.nbytes
        if value.dtype.kind == "O":
            parts, count = list(value.flat[:: value.size // SAMPLE + 1]), value.size
    elif is_table(value):
        pieces, parts = adapter_of(value).allocations(value)
        size = pieces.pop(id(value), 0)
        weights.update({key: int(each * stands_for) for key, each in pieces.items()})
    elif is_a(value, "torch", "Tensor"):
        size = value.nbytes
    elif container_type(kind):
        size, count = sys.getsizeof(value), length(value)
        # A short list may hold a few large frames, none of which a sample should miss.
        step = 1 if count <= 8 * SAMPLE else count // SAMPLE
        parts = list(islice(contents(value), step // 2, None, step))
    else:
        size = sys.getsizeof(value) if kind in SCALARS or kind is bytearray else kind.__basicsize__
        drawn = kind.__module__.startswith("matplotlib.")  # thousands of small parts
        parts = [] if drawn else list(attributes(value).values())
    share = stands_for * (count / len(parts) if count else 1)
    small = [part for part in parts if type(part) in SCALARS and sys.getsizeof(part) < 1024]
    distinct = {id(part): sys.getsizeof(part) for part in small}
    weights[id(value)] = int(size * stands_for + sum(distinct.values()) * share)
    seen = Counter(map(id, parts))  # what a sample meets twice is one shared object
    yield from ((p, share if seen[id(p)] == 1 else 1) for p in parts if id(p) not in distinct)
