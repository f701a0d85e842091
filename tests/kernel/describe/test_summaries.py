import collections
import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.kernel.describe import Labels, profile, shape, suggestions, summary

SALES = {"region": ["North", "South", "North", None], "price": [1.5, 2.5, None, 4.0]}


def summarised(value, name="v"):
    return summary(name, value, "values", Labels())


def everything_said(value, name="v"):
    return "\n".join(
        say(name, value, share, Labels())
        for say in (summary, profile)
        for share in ("values", "schema")
    )


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_table_gives_its_shape_columns_types_and_a_few_values(make):
    heading, region, price = summarised(make(SALES), "sales").splitlines()
    assert heading.startswith("sales: ") and heading.endswith("4 rows x 2 columns")
    assert region.startswith("  region (") and region.endswith("e.g. 'North', 'South'")
    assert price.lower().startswith(("  price (float64)", "  price (double)"))
    assert price.endswith("e.g. 1.5, 2.5, 4.0")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (3, "int = 3"),
        (0.1 + 0.2, "float = 0.30000000000000004"),
        (None, "None"),
        ("a\nb\u202e", r"str = 'a\nb\u202e'"),
        (b"abc", "bytes, 3 bytes"),
        pytest.param(1 << 100_000, "int = <int of 100,001 bits>", id="huge"),
        (datetime.date(2024, 1, 2), "datetime date = 2024-01-02"),
        (decimal.Decimal("1.10"), "decimal Decimal = 1.10"),
        (np.float32(0.1), "numpy float32 = 0.1"),
        (list(range(99)), "list, 99 items: [0, 1, 2, 3, 4, 5, 6, …]"),
        ({"a": [1, {"b": 2}]}, "dict, 1 item: {'a': [1, <dict>]}"),
        (np.eye(2), "numpy ndarray, shape (2, 2), float64 e.g. 1.0, 0.0"),
        (np.array(5), "numpy ndarray, shape (), int64 e.g. 5"),
        (pd.Series([1], name="n"), "pandas Series, 1 value, named n, type int64 e.g. 1"),
        (pd.Series(["a"], dtype="category"), "pandas Series, 1 value, type category e.g. 'a'"),
        (pd.Index([7]), "pandas Index, 1 value, type int64 e.g. 7"),
        (pl.Series([1]), "polars Series, 1 value, type Int64 e.g. 1"),
        (pa.array([1]), "pyarrow Int64Array, 1 value, type int64 e.g. 1"),
        (pd.DataFrame(), "pandas DataFrame, 0 rows x 0 columns"),
        (lambda a, *rest, b=2: 0, "function(a, *rest, b=2)"),
    ],
)
def test_each_kind_of_value_has_a_plain_summary(value, expected):
    assert summarised(value) == f"v: {expected}"


def test_awkward_column_names_are_written_as_they_must_be_typed():
    frame = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["price ", "2024", 2024, "a", "a"])
    names = [line.split(" (")[0].strip() for line in summarised(frame).splitlines()[1:]]
    assert names == ["'price '", "'2024'", "2024", "a", "a"]


def test_an_index_that_holds_data_is_named():
    frame = pd.DataFrame({"a": [1], "b": [2], "c": [3]}).set_index(["a", "b"])
    assert "index a b (MultiIndex)" in summarised(frame)


def test_a_model_gives_its_settings_and_whether_it_is_fitted():
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    assert summarised(Ridge(alpha=3)) == "v: sklearn Ridge, alpha=3, not fitted"
    fitted = make_pipeline(StandardScaler(), Ridge()).fit(np.eye(3), [1, 2, 3])
    assert summarised(fitted) == "v: sklearn Pipeline, StandardScaler > Ridge, fitted on 3 features"


def test_a_statistical_fit_gives_its_terms():
    from statsmodels.regression.linear_model import OLS

    fit = OLS([1.0, 2, 4], pd.DataFrame({"dose": [1.0, 2, 3]})).fit()
    assert summarised(fit) == "v: statsmodels OLS results, 3 observations, terms dose"


def test_no_code_of_an_unknown_object_runs():
    touched = []

    def note(name):
        return lambda self, *_: touched.append(name)

    methods = ("__repr__", "__str__", "__len__", "__iter__", "__getattr__", "__eq__", "__bool__")
    traps = {name: note(name) for name in methods} | {"shape": property(note("shape"))}
    unknown = type("Proxy", (), traps | {"__class__": property(note("__class__"))})()
    lazy_list = type("LazyList", (list,), traps)([1])
    cells = np.empty(1, dtype=object)
    cells[0] = unknown
    values = [unknown, lazy_list, [unknown], {"k": unknown}, cells, pd.DataFrame({"c": cells})]
    touched.clear()
    said = "\n".join(map(everything_said, values))
    Labels().trust(values)
    assert touched == []
    assert "<Proxy>" in said and "could not" not in said and "no profile" not in said


def test_an_iterator_is_not_consumed():
    numbers = (n for n in range(3))
    assert "an iterator" in everything_said(numbers)
    assert list(numbers) == [0, 1, 2]


def test_a_lazy_polars_frame_is_not_computed():
    calls = []
    double = pl.col("price").map_batches(lambda s: calls.append(1) or s, return_dtype=pl.Float64)
    lazy = pl.LazyFrame(SALES).with_columns(twice=double)
    assert "lazy (not computed), 3 columns" in everything_said(lazy)
    assert calls == []
    lazy.collect()
    assert calls


def test_a_lazy_frame_whose_file_is_gone_is_still_named(tmp_path):
    assert summarised(pl.scan_csv(tmp_path / "gone.csv")).startswith("v: polars LazyFrame (could")


def test_a_trillion_elements_are_never_scanned():
    endless = np.broadcast_to(1.5, (10**6, 10**6))
    assert "1,000,000,000,000 elements" in everything_said(endless)
    frame = pd.DataFrame(np.broadcast_to(1.5, (10**12, 2)), copy=False)
    assert "200,000 of the 1,000,000,000,000 rows" in everything_said(frame)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_ten_thousand_columns_stay_small(make):
    wide = make({f"gene_{n}": [0.5] for n in range(10_000)})
    assert len(text := summarised(wide)) < 1600
    assert "10,000 columns" in text and text.endswith("more")
    assert len(profile("v", wide, "values", Labels())) < 12_000


PASSWORD = "hunter2hunter2"


def connect(host="db", password=PASSWORD):
    return host, password


class Client:
    def __init__(self):
        self.password, self.address = PASSWORD, f"mysql://me:{PASSWORD}@db/x"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("db_password", PASSWORD),
        ("apiKey", PASSWORD),
        ("credentials", {"user": "me", "word": PASSWORD}),
        ("auth", ("me", PASSWORD)),
        ("url", f"postgresql://me:{PASSWORD}@db/sales"),
        ("odbc", f"DRIVER=x;UID=me;PWD={PASSWORD}"),
        ("link", f"https://example.org/?api_key={PASSWORD}"),
        ("k", f"sk-{PASSWORD}{PASSWORD}"),
        ("config", {"db": {"password": PASSWORD}, "token": PASSWORD}),
        ("headers", {"Authorization": f"Bearer {PASSWORD}"}),
        ("login", collections.namedtuple("Login", "user password")("me", PASSWORD)),
        ("users", pd.DataFrame({"password": [PASSWORD]})),
        ("users", pl.DataFrame({"password": [PASSWORD]})),
        ("client", Client()),
        ("connect", connect),
    ],
)
def test_a_secret_is_never_described(name, value):
    assert "hunter2" not in everything_said(value, name)


def test_a_cut_never_leaves_half_a_word_that_redaction_would_miss():
    assert summarised(["see " + "Zq9" * 40]) == "v: list, 1 item: ['see …']"


NESTED = st.recursive(
    st.none() | st.integers() | st.floats() | st.text() | st.binary() | st.dates(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=30,
)


@given(NESTED)
def test_any_nesting_of_plain_values_is_described_within_bounds(value):
    assert len(summarised(value)) < 1600
    assert "could not" not in (said := everything_said(value)) and "no profile" not in said


def test_a_list_that_holds_itself_ends():
    loop = []
    loop.append(loop)
    assert summarised(loop) == "v: list, 1 item: [[<list>]]"


def test_a_shape_holds_no_value():
    assert shape(123456, Labels()) == "int"
    assert shape(["Alice", 3], Labels()) == "list, 2 items (str, int)"


def test_suggestions_use_the_newest_table_and_its_columns():
    sales = pd.DataFrame({"order_id": [1], **{k: v[:1] for k, v in SALES.items()}})
    sales["sold"] = pd.Timestamp(0)
    assert suggestions({"old": pd.DataFrame(), "n": 3, "sales": sales}) == [
        "Summarise @sales and point out anything odd",
        "How does price differ by region in sales? Plot it",
        "Plot price over sold in sales",
        "How do @old and @sales relate?",
    ]


def test_without_data_the_suggestions_look_for_some():
    assert suggestions({"n": 3})[0] == "Which data files are in this folder?"


def test_describing_imports_no_data_library():
    code = (
        "import sys, jupyter_agent.kernel.run.engines; from jupyter_agent.kernel.describe import *;"
        "profile('v', [1], 'values', Labels());"
        "print({'numpy', 'pandas', 'narwhals', 'duckdb'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
