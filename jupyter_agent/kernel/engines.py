"""Cancelling what a stopped script left running on Dask, Spark or DuckDB."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def cancelling(namespace: Mapping[str, object]) -> Iterator[None]:
    yield
