"""The cost of telling the model about the variables, and of profiling one."""

import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from benchmarks.figures import Figure, report
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.turn import Turn
from jupyter_agent.kernel.describe import Labels, Variables, profile

BUDGET = 1_000_000  # characters: enough that all 100 variables are described in full


def data(rows: int) -> dict[str, object]:
    """Columns of one byte a row, so that 100 million rows are really there in 300 MB."""
    codes = np.resize(np.arange(3, dtype="int8"), rows)
    counts = np.resize(np.arange(100, dtype="int8"), rows)
    region = pd.Categorical.from_codes(codes, ["North", "South", "West"], validate=False)
    columns = {f"count_{n}": counts for n in range(7)}
    return {
        "pandas": pd.DataFrame({"region": region, **columns}, copy=False),
        "polars": pl.DataFrame(columns),
        "arrow": pa.table(columns),
        "array": counts,
    }


def namespace(objects: dict[str, object]) -> dict[str, object]:
    """100 variables: 40 of the rows in question, and 60 scalars and containers."""
    kinds = objects | {"n": 3, "rate": 0.2, "title": "Sales", "flag": True}
    kinds |= {"names": list("abcdefgh"), "settings": {"alpha": 0.1, "folds": 5}}
    return {f"{name}_{n}": value for n in range(10) for name, value in kinds.items()}


def describer(variables: dict[str, object], fresh: bool) -> Callable[[], str]:
    source = Variables(lambda: variables, lambda name: False, Labels())
    first = source.describe(Occasion(Turn("go"), True, BUDGET, "values"))
    assert first.count("\n- ") == len(variables) and "could not" not in first
    return lambda: source.describe(Occasion(Turn("go"), fresh, BUDGET, "values"))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def figures() -> Iterator[Figure]:
    small, large = data(1000), data(100_000_000)
    runs = [describer(namespace(small), True), describer(namespace(large), True)]
    runs.append(describer(namespace(large), False))
    # Interleaved, and the best of each, so that other load falls on all alike.
    timings = [[seconds(run) for run in runs] for _ in range(40)]
    few, many, again = map(min, zip(*timings, strict=True))
    slowest = max(
        seconds(lambda value=value: profile("v", value, "values", Labels()))
        for value in large.values()
    )
    yield Figure("context for 100 variables", many * 1000, " ms", at_most=50)
    yield Figure("the same again, with nothing changed", again * 1000, " ms", at_most=50)
    yield Figure("100 million rows / 1,000", many / few, at_most=1.5)
    yield Figure("slowest profile of 100 million rows", slowest, " s", at_most=2)


if __name__ == "__main__":
    sys.exit(report(figures()))
