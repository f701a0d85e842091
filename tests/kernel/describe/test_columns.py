import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent.kernel.describe import Labels, profile, summary

each_library = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])


def facts(table):
    """What the summary says after each column's name and type."""
    lines = summary("t", table, "values", Labels()).splitlines()[1:]
    return [line.partition(") ")[2] for line in lines]


@each_library
def test_nulls_range_and_examples_come_from_the_whole_column(make):
    late, steady, rare = [None] * 998 + [0.5, 1.5], [0] * 500 + [1] * 500, ["a"] * 1000
    rare[333] = "b"
    assert facts(make({"late": late, "steady": steady, "rare": rare})) == [
        "998 nulls; 0.5 to 1.5; e.g. 0.5, 1.5",
        "0 to 1; e.g. 0, 1",
        "e.g. 'a', 'b'",
    ]


@each_library
@pytest.mark.parametrize(
    ("usual", "odd", "said"),
    [
        ("{}.5", "undefined", "numbers as text, except 'undefined' (3)"),
        ("{}", "1,200", "numbers as text, except '1,200' (3)"),
        ("${},000", "free", "formatted numbers as text, except 'free' (3)"),
        ("2020-03-1{:.1}", "0000-00-00", "dates as text, except '0000-00-00' (3)"),
        ("1{:.1} Jan 2020", "soon", "dates as text, except 'soon' (3)"),
    ],
)
def test_the_exceptions_in_text_that_is_nearly_all_of_one_form_are_named(make, usual, odd, said):
    values = [usual.format(str(number)) for number in range(5000)]
    values[17] = values[2222] = values[4001] = odd
    assert facts(table := make({"v": values}))[0].startswith(f"{said}; e.g.")
    assert said in profile("t", table, "values", Labels())


def test_text_among_real_numbers_is_named():
    column = pd.Series([*range(500), "n/a", None, *range(500)], dtype=object)
    assert "1 null; numbers and text, except 'n/a' (1)" in facts(column.to_frame())[0]


@each_library
def test_figures_of_a_sample_say_so(make):
    table = make({"x": [None] * 100_000 + [1.0] * 100_000})
    text = summary("t", table, "values", Labels())
    assert "figures from a sample of 1,000 rows" in text and "500 of 1,000 sampled are null" in text


@pytest.mark.parametrize("convert", [lambda t: t, pa.Table.to_pandas, pl.from_arrow])
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
def test_one_odd_value_hides_nothing_else(convert, zone, capfd):
    moments = pa.array([86_400 * 10**6, 253_402_300_799 * 10**6], pa.timestamp("us", zone))
    table = convert(pa.table({"until": moments, "n": [5, 6]}))
    for say in (summary, profile):
        text = say("t", table, "values", Labels())
        assert "could not" not in text and "no profile" not in text
        assert "1970-01-0" in text and "5" in text.splitlines()[-1]
    assert not capfd.readouterr().err


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_nan_is_not_called_null_where_the_library_tells_them_apart(make):
    said = facts(make({"a": [1.0, np.nan, None], "b": [1.0, np.nan, np.nan], "c": [np.nan] * 3}))
    assert [each.partition(";")[0] for each in said] == ["1 null, 1 NaN", "2 NaN", "all NaN"]


def test_a_wide_table_keeps_every_name_and_its_nulls():
    frame = pd.DataFrame(np.ones((3, 60))).add_prefix("col_")
    frame.iloc[0, 30] = None
    text = summary("t", frame, "values", Labels())
    assert "col_59 (float64)" in text and "col_30 (float64) 1 null," in text
