"""A user's namespace, and a way to prove by running a script that it left all of it alone."""

import collections
import copy
import functools
import itertools
import linecache
import os
import sqlite3
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
from IPython.core.inputtransformer2 import TransformerManager
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from jupyter_agent.kernel.analysis.lookonly import judge
from jupyter_agent.kernel.objects.adapters.pandas import block_arrays

matplotlib.use("agg")
NEXT = "# next turn\n"


def scripts(name):
    """Each script starts with "- ", and its further lines are indented by two spaces."""
    found = []
    for line in (Path(__file__).parent / "scripts" / name).read_text("utf-8").splitlines():
        if line.startswith("- "):
            found.append(line[2:])
        elif line.startswith("  "):
            found[-1] += "\n" + line[2:]
    return found


def unreadable(path, role):
    return "" if path in ("table.csv", ".", ":memory:") else f"reads {path}, which is not allowed"


class Account:
    """Anything at all that is done with it leaves a trace."""

    def __init__(self):
        self.touched = []

    def mean(self):
        self.touched.append("mean")

    @property
    def shape(self):
        self.touched.append("shape")


class Sheet(pd.DataFrame):
    pass


def user_data():
    numbers = np.random.default_rng(0)
    df = pd.DataFrame(
        {
            "region": list("nsew") * 6,
            "name": [f"Item {n}" for n in range(24)],
            "sales": numbers.uniform(1, 99, 24),
            "cost": numbers.uniform(1, 50, 24),
            "units": numbers.integers(1, 9, 24),
            "won": [0, 1, 1] * 8,
            "gap": [1.0, None, 3.0] * 8,
            "when": pd.date_range("2024-01-01", periods=24, freq="10D"),
            "size class": pd.Categorical(list("SML") * 8),
        }
    )
    a, matrix, items = np.array([4.0, 1.0, 9.0, np.nan]), numbers.random((6, 3)), [3, 1, 2]
    return {
        "df": df,
        "other": pd.DataFrame({"region": list("nsew"), "boss": list("ABCD")}),
        "numbers": pd.DataFrame(numbers.random((4, 2)), columns=["p", "q"]),
        "tagged": pd.DataFrame({"tags": [["x"], ["y", "z"]], "n": [1, 2]}),
        "vectors": pd.Series([np.ones(2)]),
        "s": pd.Series([3.0, 1.0, None, 2.0], name="s"),
        "labels": pd.Index([5, 6, 7]),
        "kinds": pd.Categorical(list("aba")),
        "words": pd.Series(["b c", "a"]),
        "graded": pd.Series(list("aba"), dtype="category"),
        "dated": pd.Series([2.0, 1.0], pd.date_range("2024", periods=2)),
        "layered": pd.Series([2, 1], pd.MultiIndex.from_tuples([("a", 1), ("b", 2)])),
        "days": pd.date_range("2024", periods=2),
        "boxed": np.array([[1], [2, 3]], dtype=object),
        "fields": np.zeros(2, dtype=[("m", float), ("n", float)]),
        "ps": pl.Series("v", [2.0, 1.0]),
        "folds": KFold(2, shuffle=True, random_state=np.random.RandomState(0)),
        "a": a,
        "matrix": matrix,
        "items": items,
        "nested": {"inner": [1, 2], "array": np.arange(3.0)},
        "pair": ([1], [2]),
        "records": [{"id": n, "tags": ["t"]} for n in range(100)],
        "seen": {1, 2},
        "prices": {"n": 1.5, "s": 2.5},
        "tally": collections.defaultdict(list, {"n": [1]}),
        "frames": [df.copy(), df.copy()],
        "limit": 30,
        "column": "sales",
        "writer": "to_csv",
        "pf": pl.DataFrame({"g": list("aab"), "v": [1.0, 2.0, 3.0]}),
        "rng": np.random.default_rng(1),
        "fitted": LinearRegression().fit(matrix, matrix[:, 0]),
        "eager_scaler": StandardScaler(copy=False).fit(matrix),
        "stream": iter([1, 2, 3]),
        "account": Account(),
        "accounts": pd.Series([Account()]),
        "api_key": "abc",
        "note": "sk-" + "x" * 30,
        "config": {"password": "abc"},
    }


def state(thing):
    """A value that is equal for two objects only if they hold the same."""
    if isinstance(thing, str | int | float):
        return repr(thing)
    if isinstance(thing, pd.DataFrame):
        cells = repr(thing.to_numpy(dtype=object).tolist())
        return (
            state(thing.columns),
            state(thing.index),
            list(thing.dtypes),
            cells,
            dict(thing.attrs),
        )
    if isinstance(thing, pd.Series):
        return thing.name, str(thing.dtype), state(thing.index), state(list(thing))
    if isinstance(thing, pd.Index):
        return list(thing.names), state(thing.tolist())
    if isinstance(thing, np.ndarray | pd.Categorical):
        return thing.shape, str(thing.dtype), state(thing.tolist())
    if isinstance(thing, pl.DataFrame):
        return thing.to_dict(as_series=False)
    if isinstance(thing, pl.Series):
        return thing.name, state(thing.to_list())
    if isinstance(thing, np.random.RandomState):
        return state(thing.get_state())
    if isinstance(thing, np.random.Generator):
        return thing.bit_generator.state
    if isinstance(thing, dict):
        return [(key, state(value)) for key, value in thing.items()]
    if isinstance(thing, list | tuple):
        return [state(item) for item in thing]
    if hasattr(thing, "__next__"):
        return list(copy.copy(thing))
    if isinstance(thing, Account | LinearRegression | StandardScaler | KFold):
        return state(vars(thing))
    return repr(thing)


def memory_of(thing):
    """The arrays that writing to this, or to its items, would write to."""
    if isinstance(thing, np.ndarray):
        return [thing]
    if isinstance(thing, pd.Categorical):
        return [thing.codes]
    if isinstance(thing, pd.DataFrame | pd.Series):
        return [part for array in block_arrays(thing) for part in memory_of(array)]
    if isinstance(thing, tuple | list):
        return [part for item in thing for part in memory_of(item)]
    return []


@functools.cache
def reference():
    return {name: state(value) for name, value in copy.deepcopy(user_data()).items()}


class World:
    """Scripts run in the current folder, which starts with one table in it."""

    _runs = itertools.count()

    def __init__(self):
        Path("table.csv").write_text("x,y\n1,2\n3,4\n")
        data = user_data()
        self._reference = reference()
        self._originals = data | {
            "pd": pd,
            "np": np,
            "pl": pl,
            "os": os,
            "display": print,
            "clean": lambda table: table.dropna(inplace=True),
            "sheet": Sheet({"x": [1]}),
            "lazy": data["pf"].lazy(),
            "connection": sqlite3.connect(":memory:"),
        }
        self.namespace = dict(self._originals)
        self.scratch = set()
        self._options = copy.deepcopy(pd._config.config._global_config)
        self._outside = self._surroundings()

    def judge(self, source):
        is_magic = not {"!", "%", "?"}.isdisjoint(source)
        python = TransformerManager().transform_cell(source) if is_magic else source
        return judge(python, self.namespace, self.scratch, unreadable)

    def run(self, source):
        before, name = set(self.namespace), f"<script-{next(self._runs)}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        with warnings.catch_warnings(action="ignore"):
            exec(compile(source, name, "exec"), self.namespace)
        self.scratch |= self.namespace.keys() - before - {"__builtins__", "__warningregistry__"}

    def last_of(self, conversation):
        """Run all but the last script, as if approved, and return the last."""
        *earlier, last = conversation.split(NEXT)
        for source in earlier:
            self.run(source)
        return last

    def changes(self, among=None):
        missing = object()
        changed = [n for n, v in self._originals.items() if self.namespace.get(n, missing) is not v]
        compared = [name for name in self._reference if among is None or name in among]
        changed += [n for n in compared if state(self._originals[n]) != self._reference[n]]
        return changed + ([] if self._surroundings() == self._outside else ["surroundings"])

    def close(self):
        self._originals["connection"].close()
        for section, options in self._options.items():
            pd._config.config._global_config[section].update(options)

    @staticmethod
    def _surroundings():
        files = {path.name: path.read_bytes() for path in Path().iterdir()}
        style = dict(dict.items(matplotlib.rcParams), backend=None)
        options = repr(pd._config.config._global_config)
        return files, style, options, np.get_printoptions(), np.geterr()
