"""Inspecting a 5 GB CSV costs about what a 10 MB one does. Needs 5 GB of temporary space."""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, report
from jupyter_agent.tools.documents.findings import Source
from jupyter_agent.tools.documents.tables.delimited import inspect_delimited

SMALL, LARGE = 10_000_000, 5_000_000_000
TARGET = 1.5


def write(path: Path, size: int) -> Source:
    rows = (f"{n};shop {n % 50};{n % 28 + 1:02}.03.2024;{n % 977},25\n" for n in range(30_000))
    block = "".join(rows).encode()
    with path.open("wb") as file:
        file.write(b"Sales export\n\nid;shop;day;amount\n")
        while file.tell() < size:
            file.write(block)
    return Source(path, path.name, repr(path.name))


def seconds(source: Source) -> float:
    start = time.perf_counter()
    found = inspect_delimited(source, "")
    assert "a decimal mark" in found.text and "skiprows=2" in found.text
    return time.perf_counter() - start


def peak_bytes(source: Source) -> int:
    tracemalloc.start()
    inspect_delimited(source, "")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        small = write(Path(folder, "small.csv"), SMALL)
        large = write(Path(folder, "large.csv"), LARGE)
        rounds = [(seconds(small), seconds(large)) for _ in range(3)]
        measured = {
            "time (s)": [min(times) for times in zip(*rounds, strict=True)],
            "Python memory (MB)": [peak_bytes(source) / 1e6 for source in (small, large)],
        }
    for name, (little, much) in measured.items():
        label = f"inspect_file {name}, 5 GB / 10 MB ({much:.2f} / {little:.2f})"
        yield Figure(label, much / little, at_most=TARGET)


if __name__ == "__main__":
    sys.exit(report(figures()))
