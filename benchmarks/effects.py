"""What measuring a script's effect on 10 million rows costs, beside the script itself."""

import sys
import time

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.figures import Figure, report
from jupyter_agent.kernel.snapshots import SnapshotStore

ROWS = 10_000_000
SCRIPTS = {
    "scale a column": "df['x'] *= 1000",
    "set one value": "df.loc[5, 'x'] = 0",
    "fill nulls": "df = df.fillna({'x': 0})",
    "rewrite text": "df['region'] = df.region.str.upper()",
    "filter": "df = df[df.x > 0.1]",
    "scale, filter, renumber": "df['x'] *= 9; df = df[df.x > 1].reset_index(drop=True)",
    "sort": "df = df.sort_values('x')",
    "join": "df = df.merge(shops, on='shop', how='left')",
    "polars, scale": "p = p.with_columns(pl.col('x') * 1000)",
    "polars, filter": "p = p.filter(pl.col('x') > 0.1)",
    "polars, join": "p = p.join(p_shops, on='shop')",
}


def tables():
    dice = np.random.default_rng(0)
    x = dice.random(ROWS)
    x[::1000] = np.nan
    regions = pd.Series(["North", "South", "East", "West"]).array.take(dice.integers(4, size=ROWS))
    columns = {"id": np.arange(ROWS), "shop": dice.integers(1000, size=ROWS), "x": x}
    df = pd.DataFrame(columns | {"region": regions})
    shops = pd.DataFrame({"shop": np.arange(5, 1005), "area": dice.random(1000)})
    return {"df": df, "shops": shops, "p": pl.from_pandas(df), "p_shops": pl.from_pandas(shops)}


def cost(script, variables):
    """Processor seconds of the script and of all that we add to it, and the receipts."""
    names = {n: t.copy(deep=False) if hasattr(t, "iloc") else t for n, t in variables.items()}
    names |= {"__name__": "__main__", "pl": pl}
    store, began = SnapshotStore(names, lambda: 2**34, lambda name: False), time.process_time()
    snapshot = store.begin(script, False)
    with snapshot.observing():
        started = time.process_time()
        exec(script, names)
        own = time.process_time() - started - snapshot._observed.spent
    receipts = snapshot.commit().receipts
    return own, time.process_time() - began - own, receipts


def figures():
    variables = tables()
    for name, script in SCRIPTS.items():
        runs = [cost(script, variables) for _ in range(3)]  # the best of each is taken
        alone, added = (min(run[place] for run in runs) for place in range(2))
        sampled = "sample" in str(runs[-1][2])
        title = f"{name} ({alone:.2f} s, {'sampled' if sampled else 'all rows'}), effect / script"
        yield Figure(title, added / alone, at_most=5 if sampled else 1)
    nested = {f"key {n}": {"n": n, "tags": [n]} for n in range(50_000)}
    _, added, _ = cost("d[len(d)] = {'n': 0}", {"d": nested})
    yield Figure("one new key in a nested dict of 50,000", added, " s", at_most=0.5)


if __name__ == "__main__":
    sys.exit(report(figures()))
