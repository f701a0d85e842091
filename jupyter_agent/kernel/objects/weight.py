"""How many bytes objects keep alive, and how many snapshots may."""

import sys
import types
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from jupyter_agent.kernel.objects.frame_columns import (
    block_arrays,
    buffers_of,
    is_array,
    is_pandas,
    is_polars,
    owner_of,
    polars_address,
)
from jupyter_agent.kernel.objects.introspection import SCALARS, attributes_of, is_a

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
        pending: deque[tuple[Any, float]] = deque([(value, 1.0)])
        for _ in range(MOST_VISITS):
            if not pending:
                break
            part, stands_for = pending.popleft()
            if id(part) not in weights and not issubclass(type(part), SHARED_CODE):
                with suppress(Exception):  # an object that cannot be measured counts for nothing
                    pending.extend(_weigh_one(part, stands_for, weights))
    return weights


def _weigh_one(value: Any, stands_for: float, weights: Weights) -> Iterator[tuple[Any, float]]:
    """Record the object's own bytes, and yield its parts, each with how many it stands for."""
    kind, parts, count = type(value), [], 0
    if is_array(value):
        value = owner_of(value)
        size = 0 if is_a(value, "numpy", "memmap") else value.nbytes
        if value.dtype.kind == "O":
            parts, count = list(value.flat[:: value.size // SAMPLE + 1]), value.size
    elif is_pandas(value):
        size = sum(axis.memory_usage() for axis in value.axes if axis.nlevels > 1)
        indexes = [axis._data for axis in value.axes if axis.nlevels == 1 and not _is_range(axis)]
        for values in (*indexes, *block_arrays(value)):
            parts += buffers_of(values)
            size += 0 if buffers_of(values) else values.nbytes
    elif is_polars(value):
        size = 0
        for column in value.get_columns() if hasattr(value, "get_columns") else [value]:
            weights[_polars_key(column)] = int(column.estimated_size() * stands_for)
    elif is_a(value, "pyarrow", "ChunkedArray"):
        size = 0
        for buffer in (each for chunk in value.chunks for each in chunk.buffers() if each):
            weights["arrow", buffer.address] = int(buffer.size * stands_for)
    elif is_a(value, "pyarrow", "Table", "Array") or is_a(value, "torch", "Tensor"):
        size = value.nbytes
    elif issubclass(kind, dict | list | tuple | set | frozenset | deque):
        items = dict.values(value) if issubclass(kind, dict) else value
        size, count = sys.getsizeof(value), len(items)
        # A short list may hold a few large frames, none of which a sample should miss.
        step = 1 if count <= 8 * SAMPLE else count // SAMPLE
        parts = list(islice(items, step // 2, None, step))
    else:
        size = sys.getsizeof(value) if kind in SCALARS or kind is bytearray else kind.__basicsize__
        drawn = kind.__module__.startswith("matplotlib.")  # thousands of small parts
        parts = [] if drawn else list(attributes_of(value).values())
    share = stands_for * (count / len(parts) if count else 1)
    small = [part for part in parts if type(part) in SCALARS and sys.getsizeof(part) < 1024]
    distinct = {id(part): sys.getsizeof(part) for part in small}
    weights[id(value)] = int(size * stands_for + sum(distinct.values()) * share)
    seen = Counter(map(id, parts))  # what a sample meets twice is one shared object
    yield from ((p, share if seen[id(p)] == 1 else 1) for p in parts if id(p) not in distinct)


def _polars_key(column: Any) -> object:
    """polars gives no address for text, so columns that look alike are taken to be one."""
    return polars_address(column) or (
        column.name,
        column.estimated_size(),
        hash(str(column.gather_every(len(column) // 8 + 1))),
    )


def _is_range(axis: object) -> bool:
    return is_a(axis, "pandas", "RangeIndex")
