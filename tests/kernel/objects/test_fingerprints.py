import json
import linecache
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from jupyter_agent.kernel.objects.fingerprints import MOST_BYTES, agree, fingerprint, fingerprints

# Each is data, with K standing for the one part of it that differs between two versions.
DATA = [
    "pd.DataFrame({'a': [0] * 500 + [K] + [0] * 500})",
    "pd.DataFrame({'s': ['a', None, str(K)]})",
    "pd.DataFrame({'o': [[1], {'a': K}, None]})",
    "pd.DataFrame({f'c{K}': [1]})",
    "pd.DataFrame({'a': [1]}, index=pd.MultiIndex.from_tuples([('x', K)]))",
    "pd.Series([1], dtype=f'int{K * 32}')",
    "pd.Series(pd.Categorical(['a', str(K)]))",
    "pd.Series(pd.array([K, None]))",
    "pd.Series(pd.to_datetime([f'202{K}'], utc=True))",
    "pd.Series(pd.cut([1, 5], [0, K, 9]))",
    "pd.Series([pd.Timestamp(f'202{K}').date(), pd.NaT])",
    "pd.Index(['a', str(K)])",
    "pl.DataFrame({'a': [K, None], 's': ['x', 'y'], 'l': [[1], []]})",
    "pl.Series([K]).cast(pl.Date)",
    "pl.DataFrame({'a': [K]}).to_arrow()",
    "np.array([[1.5, K], [np.nan, 0]]).T",
    "np.ma.array([1, 2], mask=[K == 1, 0])",
    "np.float32(K)",
    "{'x', 'y', 'z', (K, 'a')}",
    "{'a': [1, {'b': K}]}",
    "[{'n': n * K} for n in range(2000)]",
    "'text' * K",
    "K / 3",
]


def namespace(source):
    names = {"__name__": "__main__", "np": np, "pd": pd, "pl": pl}
    label = f"<cell {hash(source)}>"  # as IPython does, so that functions have their source
    linecache.cache[label] = (len(source), None, source.splitlines(True), label)
    exec(compile(source, label, "exec"), names)
    return names


def of(setup):
    return fingerprints("v", namespace(setup), ())["v"]


@pytest.mark.parametrize("data", DATA)
def test_a_change_anywhere_in_the_data_changes_its_fingerprint(data):
    one, two = (of(f"K = {k}; v = {data}") for k in (1, 2))
    assert one != two and not one.startswith("?") and len(one) < 50


def test_the_same_data_has_the_same_fingerprint_in_another_process():
    program = (
        "import json, sys, numpy as np, pandas as pd, polars as pl\n"
        "from jupyter_agent.kernel.objects.fingerprints import fingerprints\n"
        "K = 1\n"
        "print(json.dumps([fingerprints('v', {'v': eval(d)}, ())['v'] for d in sys.argv[1:]]))"
    )
    env = os.environ | {"PYTHONHASHSEED": "7"}
    there = subprocess.check_output([sys.executable, "-c", program, *DATA], env=env)
    assert json.loads(there) == [of(f"K = 1; v = {data}") for data in DATA]


@pytest.mark.parametrize(
    "setup",
    [
        "def v(x):\n    return x + K\n",
        "def v(x, by=[K]):\n    return x\n",
        "class v:\n    def size(self):\n        return K\n",
        "import dataclasses\n@dataclasses.dataclass\nclass C:\n    n: int\nv = C(K)\n",
    ],
)
def test_the_users_own_code_and_objects_are_inputs_too(setup):
    one, two = (of(setup.replace("K", k)) for k in "12")
    assert one != two and not one.startswith("?") and one == of(setup.replace("K", "1"))


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("print(np.mean(a))", {"a"}),
        ("a = 5; print(a + b)", {"b"}),
        ("a = a + 1", {"a"}),
        ("a += 1", {"a"}),
        ("if b: a = 1\nprint(a)", {"a", "b"}),
        ("if b: a = 1\nelse: a = 2\nprint(a)", {"b"}),
        ("for a in range(2): print(a)", set()),
        ("[a for a in range(b)]", {"b"}),
        ("def g(a): return a + b", {"b"}),
        ("f()", {"f", "a"}),
        ("a = 2; f()", {"f"}),
        ("df.query('b > @a')", {"df", "a"}),
        ("duckdb.sql('select * from df')", {"df"}),
        ("%time print(a)", {"a"}),
        ("globals()['a']", {"*"}),
        ("not python (", set()),
    ],
)
def test_only_what_the_step_reads_before_binding_is_fingerprinted(cell, names):
    known = namespace("a = b = 1; df = pd.DataFrame()\ndef f():\n    return a + np.pi\n")
    assert set(fingerprints(TransformerManager().transform_cell(cell), known, ())) == names


@pytest.mark.parametrize(
    "data",
    ["pd.DataFrame(np.ones((5 * 10**6, 2)))", "np.ones(10**7)", "['a'] * 400_000", "'a' * 10**7"],
)
def test_large_data_is_sampled_and_says_so(data):
    assert of(f"v = {data}").endswith(" (sampled)")


@pytest.mark.parametrize("library", ["pd.DataFrame", "pl.DataFrame"])
def test_one_changed_text_shows_in_a_table_of_middling_size(library):
    make = "s = ['x'] * 30_000; {}; v = {}(dict(s=s, **dict.fromkeys('abcde', np.arange(30_000))))"
    then, now = (of(make.format(edit, library)) for edit in ("pass", "s[3331] = 'y'"))
    assert not agree(then, now) and not now.endswith("(sampled)")


def test_a_frame_of_ordinary_size_is_read_whole():
    found = of("v = pd.DataFrame({'a': range(5000), 's': 'x', 't': 'y'})")
    assert found.startswith("DataFrame 5000×3 #") and "sampled" not in found


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("v = pl.LazyFrame({'a': [1]})", "?LazyFrame"),
        ("v = [iter([1])]", "?list_iterator"),
        ("v = {'user': 'me', 'password': 'abc'}", "?secret"),
        ("v = 'pg://me:abc@db'", "?secret"),
        ("v = []\nfor _ in range(99): v = [v]", "?too deeply nested"),
    ],
)
def test_what_cannot_be_read_says_so(setup, expected):
    assert of(setup) == expected


def test_a_secret_variable_has_no_checksum():
    assert fingerprints("password", {"password": "abc"}, ()) == {"password": "?secret"}


def test_files_go_by_content_under_a_name_that_moves_with_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small, large = Path.cwd() / "a.csv", Path.cwd() / "b.bin"
    small.write_text("1")
    large.write_bytes(bytes(MOST_BYTES + 1))
    files = [small, large, Path("gone.csv"), Path.cwd()]
    first = fingerprints("", {}, files)
    assert first["file:gone.csv"] == "no file" and first["file:."].startswith("?")
    assert first["file:b.bin"].endswith(" (sampled)")
    small.write_text("2")
    large.write_bytes(bytes(MOST_BYTES) + b"x")
    second = fingerprints("", {}, files)
    assert {name for name in first if first[name] != second[name]} == {"file:a.csv", "file:b.bin"}


# As the first release computed them. Notebooks hold these, and would all turn stale.
RELEASED = {
    "pd.DataFrame([[1, 0.5], [2, None]], [7, 9])": "DataFrame 2×2 #5972abd9",
    "pd.Series(np.arange(3_000_000), name=0)": "Series 3000000 #148170f9 (sampled)",
    "pl.DataFrame({'a': [1, None], 's': ['x', 'y']})": "DataFrame 2×2 #a3a7f42b",
    "pl.Series('d', range(90_000)).cast(pl.Date)": "Series 90000 #73c427a8 (sampled)",
    "pa.table({'a': range(90_000)})": "Table 90000×1 #026a8a1e (sampled)",
    "np.eye(3)": "ndarray 3×3 #4a2ce7a6",
    "{'a': [1, {'b': 2.5}], 'c': {3}}": "dict 2 #cd1fb325",
    "pd.DataFrame(np.arange(1200000).reshape(-1, 400))": "DataFrame 3000×400 #a4769081 (sampled)",
    "pd.Series(pd.array([1, None]))": "Series 2 #6c2bde62",
    "pd.Series(pd.cut([1, 5], [0, 1, 9]))": "Series 2 #93cbfcc6",
    "pd.MultiIndex.from_product([[1, 2], ['a', 'b']])": "MultiIndex #f91e1873",
    "pd.date_range('2020', periods=4, tz='UTC')": "DatetimeIndex #14158ce8",
    "np.ma.array([1, 2], mask=[True, 0])": "MaskedArray 2 #6f9b3721",
    "np.zeros(2, [('a', 'i4'), ('b', 'O')])": "ndarray 2 #dd35e309",
    "[{'n': n} for n in range(2000)]": "list 2000 #29df80e2 (sampled)",
    "(v := [1], v.append({'a': v}))[0]": "list 2 #0ac9a782",
}


@pytest.mark.parametrize(("data", "stored"), RELEASED.items())
def test_fingerprints_in_saved_notebooks_still_match(data, stored):
    assert agree(fingerprint(eval(data, {"np": np, "pd": pd, "pl": pl, "pa": pa}), {}), stored)


@pytest.mark.parametrize(
    ("script", "inputs"),
    [
        ("smf.ols('y ~ I(x > limit) + C(g)', df)", {"df", "limit"}),
        ("[ols(each, df) for each in models]", {"df", "models", "limit"}),
        ("fit()", {"fit", "df", "limit"}),
        ("df.query(wanted)", {"df", "wanted", "limit"}),
        ("duckdb.sql(sql)", {"sql", "df"}),
        ("[df.query('x > @limit') for limit in (1, 2)]", {"df"}),
        ("print(wanted, models, sql)", {"wanted", "models", "sql"}),
    ],
)
def test_a_variable_that_a_formula_or_a_stored_query_names_is_an_input(script, inputs):
    names = namespace(
        "import statsmodels.formula.api as smf\nols = smf.ols\n"
        "df, limit, g = pd.DataFrame({'x': [1]}), 1, 'a'\n"
        "models, wanted, sql = ['y ~ I(x > limit)'], 'x > @limit', 'select g from df'\n"
        "def fit(): return smf.ols('y ~ I(x > limit)', df)"
    )
    assert fingerprints(script, names, []).keys() - {"ols"} == inputs


@pytest.mark.parametrize(
    ("fitting", "using"),
    [
        ("smf.ols('y ~ x', df).fit()", "m.summary()"),
        ("make_pipeline(StandardScaler(), Ridge()).fit(df[['x']], df.y)", "m.predict(df[['x']])"),
    ],
)
def test_a_fitted_model_changes_with_its_fit_and_not_with_its_use(fitting, using):
    names = {}
    exec(
        "import statsmodels.formula.api as smf\n"
        "from sklearn.linear_model import Ridge\n"
        "from sklearn.pipeline import make_pipeline\n"
        "from sklearn.preprocessing import StandardScaler",
        names,
    )

    def fitted(period):
        names["df"] = pd.DataFrame({"x": np.arange(30), "y": np.arange(30) % period})
        names["m"] = eval(fitting, names)
        return fingerprints("m", names, ())

    first = fitted(4)
    eval(using, names)
    assert fingerprints("m", names, ()) == first == fitted(4) != fitted(7)
    assert fingerprints("m", {"m": names["Ridge"]()}, ()) == {"m": "?Ridge"}
