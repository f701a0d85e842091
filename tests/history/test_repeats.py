"""A cell that failed or was edited is not run on top of its own work without a warning."""

import pytest

from tests.history.in_process import Bench

SETUP = (
    "import pandas as pd, sqlite3\ndf = pd.DataFrame({'x': [1, 2]})\nxs, n = [], 0\n"
    "con = sqlite3.connect(':memory:')\ncon.execute('CREATE TABLE t(a)')"
)


def warnings_for_fix(lines, *between):
    bench = Bench()
    cell = bench.do(SETUP, f"{lines}\nprint(typo)")
    for source in between:
        bench.do(source)
    return " ".join(bench.steps.repeated_by(cell.id, f"{lines}\nprint(df)"))


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("df['x'] *= 100", "changed df, with “df['x'] *= 100”"),
        ("df = df.iloc[1:]", "changed df,"),
        ("scaled = df['x'] * 100\ndf['x'] = scaled", "changed df, with “df['x'] = scaled”"),
        ("xs.append(1)\nn += 1", "changed xs, n,"),
        ("for i in range(3):\n    xs.append(1 / (2 - i))", "changed xs"),
        ("con.execute('INSERT INTO t VALUES (1)')", "writes to a database a second time"),
    ],
)
def test_work_above_the_error_is_named(lines, said):
    assert said in warnings_for_fix(lines)


@pytest.mark.parametrize(
    "lines",
    [
        "df['y'] = df['x'] * 100",
        "df = pd.DataFrame({'x': [1]})\ndf['x'] *= 100",
        "out = df.copy()\nout['x'] *= 100",
        "total = 0\nfor x in df['x']:\n    total += x",
        "rows = con.execute('SELECT * FROM t').fetchall()",
        "df['x'] *= typo",
        "import os\nprint(df)",
    ],
)
def test_lines_that_give_the_same_result_again_get_no_warning(lines):
    assert warnings_for_fix(lines) == ""


def test_it_lasts_until_the_variable_is_made_anew():
    assert "changed df" in warnings_for_fix("df['x'] *= 100", "df = df.copy()")
    assert warnings_for_fix("df['x'] *= 100", SETUP) == ""


def test_an_edit_is_warned_of_but_not_a_plain_rerun_and_asking_changes_nothing():
    bench = Bench()
    cell = bench.do(SETUP, "df['x'] *= 100")
    assert "“df['x'] *= 100”" in bench.steps.repeated_by(cell.id, "df['x'] *= 10")[0]
    assert bench.steps.repeated_by(cell.id, cell.source) == ()
    assert bench.check() == []
