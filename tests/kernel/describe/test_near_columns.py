import io

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent.kernel.run.execution import describe_failure

CSV = "day, rain,Body Mass (g)\n1,2,3\n"
RAIN = "There is no column 'rain'; the nearest is ' rain'."


def last_line(source):
    t = pd.read_csv(io.StringIO(CSV))
    names = {"t": t, "p": pl.from_pandas(t), "a": pa.table(t), "pl": pl, "duckdb": duckdb}
    try:
        exec(compile(source, "<s>", "exec"), names | {"pd": pd, "io": io, "CSV": CSV})
    except Exception as error:
        return describe_failure(error, "<s>", source).report.splitlines()[-1]
    raise AssertionError("the script did not fail")


@pytest.mark.parametrize(
    "source",
    [
        "t['rain']", "t[['day', 'rain']]", "t.rain.sum()", "t.loc[:, 'rain']", "t.groupby('rain')",
        "t.groupby('day')['rain']", "t.sort_values('rain')", "t.query('rain > 1')",
        "t.drop(columns='rain')", "pd.read_csv(io.StringIO(CSV))['rain']", "p['rain']",
        "p.select(pl.col('rain'))", "a['rain']", "duckdb.from_df(t).select('rain')",
    ],
)  # fmt: skip
def test_a_missing_column_is_answered_with_the_nearest_real_one(source):
    assert last_line(source) == RAIN


@pytest.mark.parametrize("typed", ["body_mass_g", "Body mass", "mass", "Bdy Mass (g)"])
def test_other_spellings_find_their_column(typed):
    assert last_line(f"t[{typed!r}]").endswith("the nearest is 'Body Mass (g)'.")


def test_with_nothing_near_the_columns_are_listed():
    assert last_line("t['wind']") == "The columns are 'day', ' rain', 'Body Mass (g)'."


@pytest.mark.parametrize("source", ["t; {}['rain']", "t.frobnicate()", "t; int('rain')"])
def test_other_errors_get_no_hint(source):
    assert "column" not in last_line(source)


@pytest.mark.parametrize(
    ("source", "meant"), [("t['day'].skewness()", "skew"), ("p.groupby('day')", "group_by")]
)
def test_a_missing_method_is_answered_with_the_nearest_real_ones(source, meant):
    assert last_line(source).startswith(f"The nearest that it has: {meant}")


def test_a_label_is_never_offered_as_a_method():
    assert "nearest" not in last_line("pd.Series([1], ['Zanzibar']).Zanzibor")


def test_a_traceback_has_none_of_our_own_frames():
    source = "from jupyter_agent.core.text import one_line\none_line(None, 1)"
    with pytest.raises((AttributeError, TypeError)) as raised:
        exec(compile(source, "<s>", "exec"), {})
    assert describe_failure(raised.value, "<s>", source).report.count("  File ") == 1
