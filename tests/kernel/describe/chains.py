"""Random tables, and random chains of everyday operations on them.

A hidden column numbers the rows, so what became of each row is known without comparing tables.
"""

# ruff: noqa: E501
import datetime
import random
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl

HIDDEN = "_row"
DAYS = [datetime.datetime(2024, 1, day) for day in range(1, 20)]
# What each does, then its code in pandas and in polars. `seen` is the columns but the hidden one.
OPERATIONS = [
    ("rows", "t = t[t.n > {k}]", "t = t.filter(pl.col('n') > {k})"),
    ("rows", "t = t[t.g != 'a']", "t = t.filter(pl.col('g') != 'a')"),
    ("rows", "t = t.iloc[{k}:]", "t = t[{k}:]"),
    ("rows", "t = t.dropna(subset=seen)", "t = t.drop_nulls(seen)"),
    ("rows", "t = t.drop_duplicates(seen)", "t = t.unique(seen, keep='first', maintain_order=True)"),
    ("rows", "t = t.drop_duplicates('g', keep='last')", "t = t.filter(pl.col('g').is_last_distinct())"),
    ("rows", "t = t.sample(frac=1, random_state={k})", "t = t.sample(fraction=1, shuffle=True, seed={k})"),
    ("rows", "t = t.sort_values('x', kind='stable')", "t = t.sort('x', maintain_order=True)"),
    ("rows", "t = t.sort_index(kind='stable')", "t = t.reverse()"),
    ("rows", "t = pd.concat([t, t.tail({k})])", "t = pl.concat([t, t.tail({k})])"),
    ("rows", "t = pd.concat([t, more])", "t = pl.concat([t, more], how='diagonal_relaxed')"),
    ("rows", "t = t.unstack().stack(future_stack=True)", None),
    ("rows labels", "t = t.merge(lookup, on='g', how='left')", "t = t.join(lookup, 'g', 'left', maintain_order='left')"),
    ("rows labels", "t = t.sort_values('n', ignore_index=True)", None),
    ("labels", "t = t.reset_index(drop=True)", None),
    ("labels", "t = t.reset_index(drop=True)", None),
    ("labels", "t = t.set_index('day')", None),
    ("labels", "t = t.set_axis(t.index + 1)", None),
    ("values", "t = t.assign(n=t.n + 1)", "t = t.with_columns(pl.col('n') + 1)"),
    ("values", "t = t.assign(n=t.n.clip(upper={k}))", "t = t.with_columns(pl.col('n').clip(None, {k}))"),
    ("values", "t = t.assign(x=t.x * 1000)", "t = t.with_columns(pl.col('x') * 1000)"),
    ("values", "t = t.assign(x=t.x.fillna(0))", "t = t.with_columns(pl.col('x').fill_null(0))"),
    ("values", "t = t.assign(x=t.x.ffill())", "t = t.with_columns(pl.col('x').fill_nan(None))"),
    ("values", "t = t.assign(x=t.x.shift())", "t = t.with_columns(pl.col('x') * 0 / pl.col('n'))"),
    ("values", "t = t.assign(n=t.n.where(t.n > {k}))", "t = t.with_columns(pl.when(pl.col('n') > {k}).then('n'))"),
    ("values", "t = t.assign(g=t.g.str.upper())", "t = t.with_columns(pl.col('g').str.to_uppercase())"),
    ("values", "t = t.assign(g=t.g.replace('a', 'b'))", "t = t.with_columns(pl.col('g').replace('a', 'b'))"),
    ("values", "t = t.assign(kind=t.kind.cat.remove_categories('lo'))", None),
    ("values", "t = t.assign(day=t.day + pd.Timedelta(days=1))", "t = t.with_columns(pl.col('day').dt.offset_by('1d'))"),
    ("values", "t = t.assign(day=t.day.astype(str))", "t = t.cast({{'day': pl.String}})"),
    ("layout", "t = t.astype({{'n': float}})", "t = t.cast({{'n': pl.Float64}})"),
    ("layout", "t = t.astype({{'g': 'category'}})", "t = t.cast({{'g': pl.Categorical}})"),
    ("layout", "t = t.assign(kind=t.kind.cat.as_ordered())", "t = t.cast({{'kind': pl.String}})"),
    ("layout", "t = t.assign(half=t.x / 2 + 0.01)", "t = t.with_columns(half=pl.col('x') / 2 + 0.01)"),
    ("layout", "t = t.drop(columns='g')", "t = t.drop('g')"),
    ("layout", "t = t.rename(columns={{'x': 'X'}})", "t = t.rename({{'x': 'X'}})"),
    ("layout", "t = t[list(reversed(t.columns))]", "t = t[list(reversed(t.columns))]"),
]  # fmt: skip


@dataclass
class Chain:
    before: object
    after: object
    script: str
    does: set  # any of "rows", "labels", "values" and "layout"
    sources: list  # the old row of each new one, or None


def make_table(dice, library, names, index, first=0):
    """Rows from `first` on; later ones are those that a chain may add, so they have no number."""
    count = dice.randint(1, 4) if first else dice.choice([3, 6, 12, 40])
    numbers = range(first, first + count)
    choices = {
        "g": ["a", "a", "b", "c", None],
        "n": range(6),
        "x": [None, float("nan"), *(quarter / 4 for quarter in range(dice.choice([3, 200])))],
        "kind": ["lo", "hi", None],
        "day": [*DAYS, None],
    }
    choices["x"] += [None, float("nan")] * (len(choices["x"]) // 10)
    rows = [{name: dice.choice(choices[name]) for name in choices} for _ in numbers]
    rows = [dice.choice(rows) if dice.random() < 0.2 else row for row in rows]
    data = {"id": [f"r{n}" for n in numbers]} | {k: [row[k] for row in rows] for k in choices}
    data = {name: data[name] for name in names} | {HIDDEN: [-1 if first else n for n in numbers]}
    if library is pl:
        types = {"g": pl.String, "x": pl.Float64, "kind": pl.Enum(["lo", "hi"]), "day": pl.Datetime}
        return pl.DataFrame(data, schema_overrides={k: types[k] for k in types if k in data})
    types = {"g": "str", "x": float, "kind": pd.CategoricalDtype(["lo", "hi"]), "day": "M8[us]"}
    labels = {
        "numbers": lambda: pd.RangeIndex(count),
        "names": lambda: pd.Index([f"k{n}" for n in numbers], name="key"),
        "repeats": lambda: pd.Index([dice.randrange(count // 2 + 1) for _ in numbers]),
        "dates": lambda: pd.date_range("2020", periods=first + count)[first:],
        "levels": lambda: pd.MultiIndex.from_tuples(
            [(n // 2, "pqr"[(n + n // 2) % 3]) for n in numbers], names=["site", "part"]
        ),
    }
    return pd.DataFrame(data, labels[index]()).astype({k: types[k] for k in types if k in data})


def make_chain(seed, library):
    dice = random.Random(seed)
    names = ["id"] * (dice.random() < 0.4)
    names += dice.sample(["g", "n", "x", "kind", "day"], dice.randint(2, 5))
    index = dice.choice(["numbers", "numbers", "names", "repeats", "dates", "levels"])
    start = make_table(dice, library, names, index)
    scope = {"pd": pd, "pl": pl, "np": np, "t": start}
    scope["more"] = make_table(dice, library, names, index, first=100)
    scope["lookup"] = library.DataFrame({"g": ["a", "b", "b"], "boss": ["Al", "Bo", "Cy"]})
    lines, does, length = [], set(), dice.randint(1, 4)
    for kinds, *codes in dice.sample(OPERATIONS, len(OPERATIONS)):
        if len(lines) < length and (code := codes[library is pl]):
            code = code.format(k=dice.randint(1, 3))
            scope["seen"] = [name for name in scope["t"].columns if name != HIDDEN]
            if "unstack" in code and scope["t"].index.nlevels == 1:
                continue
            if "more" in code and "X" in scope["seen"]:  # the oracle takes `x` and `X` for one
                continue
            try:
                exec(code, scope)
            except Exception:  # it needs a column, a type or an index that this table lacks
                continue
            lines.append(code)
            does.update(kinds.split())
    end = scope["t"]
    sources = [int(row) if row >= 0 else None for row in end[HIDDEN]]
    before, after = (
        t.drop(HIDDEN) if library is pl else t.drop(columns=HIDDEN) for t in (start, end)
    )
    return Chain(before, after, "\n".join(lines), does, sources)
