"""Measuring all rows where the time allows, and a sample where it does not."""

import time
from collections.abc import Callable
from typing import TypeVar

SAMPLE_ROWS = 50_000
ALWAYS_WHOLE = 200_000  # rows
LARGE = 2_000_000  # rows, from which measuring may take no longer than the work measured
LEAST_SECONDS = 0.5  # for a smaller table
SHARE = 0.5  # of the work's own time; the snapshot needs the rest
MARGIN = 1.5  # a whole table is slower for each row than a sample, which fits in a cache

Found = TypeVar("Found")


class Allowance:
    def __init__(self, seconds: float) -> None:
        """`seconds` is how long the work took whose effect is being measured."""
        self._seconds, self._began = seconds * SHARE, time.process_time()

    def covers(self, rows: int, sample_seconds: float) -> bool:
        """Whether there is time for all rows, given what a sample took."""
        allowed = self._seconds if rows >= LARGE else max(self._seconds, LEAST_SECONDS)
        needed = sample_seconds * MARGIN * rows / SAMPLE_ROWS
        return time.process_time() - self._began + needed <= allowed

    def measure(self, rows: int, work: Callable[[int], Found]) -> tuple[Found, bool]:
        """`work` is told how many rows it may look at. Also returns whether that was a sample."""
        if rows > ALWAYS_WHOLE:
            began = time.process_time()
            found = work(SAMPLE_ROWS)
            if not self.covers(rows, time.process_time() - began):
                return found, True
        return work(rows), False
