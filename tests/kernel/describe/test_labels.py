import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.turn import Turn
from jupyter_agent.kernel.describe import Labels, Variables, profile, shape

PLANTED = ("Zebulon", "Quilla", "73519", "86420")


class Kernel:
    def __init__(self):
        staff = pd.DataFrame({"name": ["Zebulon", "Quilla Vex"], "pay": [73519, 86420]})
        self.names = {"pd": pd, "pl": pl, "pa": pa, "np": np, "duckdb": duckdb, "staff": staff}
        self.labels = Labels()

    def variables(self):
        return {name: value for name, value in self.names.items() if name != "__builtins__"}

    def user(self, code):
        self.labels.cell_starts(code, self.names)
        exec(code, self.names)
        self.labels.cell_ended(code, self.names)

    def agent(self, code):
        with self.labels.watching(self.variables, code):
            exec(code, self.names)

    def told(self):
        """All that could be said, with every variable taken for the user's."""
        source = Variables(self.variables, lambda name: False, self.labels)
        texts = [source.describe(Occasion(Turn("go"), True, 9000, "schema"))]
        for value in self.variables().values():
            texts += [profile("v", value, "schema", self.labels), shape(value, self.labels)]
        return "\n".join(texts)

    def leaks(self):
        told = self.told()
        assert "could not be" not in told
        return [value for value in PLANTED if value in told]


@pytest.fixture
def kernel():
    return Kernel()


@pytest.mark.parametrize(
    "code",
    [
        "x = staff.set_index('name').T",
        "x = staff.set_index('pay').T",
        "x = staff.pivot(columns='name')",
        "x = pd.get_dummies(staff)",
        "x = dict(zip(staff.name, staff.pay))",
        "x = {'wide': [staff.set_index('name').T]}",
        "x = staff.set_index('name').iloc[0]",
        "x = staff.rename_axis(staff.name[0])",
        "x = staff.astype({'name': 'category', 'pay': pd.SparseDtype(int, staff.pay[0])})",
        "x = pl.DataFrame({'e': pl.Series(list(staff.name), dtype=pl.Enum(list(staff.name)))})",
        "x = pl.DataFrame({'e': pl.Series([[]], dtype=pl.List(pl.Enum(list(staff.name))))})",
        "x = pl.DataFrame({'s': [dict(zip(staff.name, staff.pay))]}).lazy()",
        "x = pa.table({'s': [dict(zip(staff.name, staff.pay))]})",
        "x = pa.array([dict(zip(staff.name, staff.pay))]).to_pandas(types_mapper=pd.ArrowDtype)",
        "x = np.zeros(1, dtype=[(name, int) for name in staff.name])",
        "x = duckdb.sql(f'SELECT NULL::ENUM{tuple(staff.name)} e, {{{staff.name[0]}: 1}} s')",
        "x = staff.set_index('name').T.to_xarray()",
        "globals()[staff.name[0]] = 1",
        "staff[staff.name[0]] = 1",
        "staff.columns = list(staff.name)",
        "def f(who=staff.name[0]): pass",
        "x = staff.name[0]; y = list(staff.pay); z = staff.pay.to_numpy()",
    ],
)
def test_labels_made_by_the_agent_stay_hidden_whatever_the_user_does_next(kernel, code):
    kernel.agent(code)
    assert kernel.leaks() == []
    kernel.user(
        "x = globals().get('x'); mine = getattr(x, 'copy', lambda: x)(); more = staff.copy()"
    )
    kernel.agent("pass")
    assert kernel.leaks() == []


@pytest.mark.parametrize(
    "cells",
    [
        ["x.columns = x.columns.str.upper()"],
        ["y = x.add_prefix('pay_'); del x"],
        ["y = x", "y = y.rename(columns=lambda name: name[:-1])"],
        ["names = [name[:5] for name in x]", "y = pd.DataFrame(columns=names)"],
        ["def short(): return x.rename(columns=lambda name: name[:5])", "y = short()"],
    ],
)
def test_hidden_labels_stay_hidden_when_the_user_renames_them(kernel, cells):
    kernel.agent("x = staff.set_index('name').T")
    for cell in cells:
        kernel.user(cell)
    kernel.agent("pass")
    assert not [start for start in ("zebul", "quill") if start in kernel.told().lower()]


def test_the_users_own_labels_still_go_beside_hidden_ones(kernel):
    kernel.agent("x = staff.set_index('name').T")
    kernel.user("other = pd.DataFrame({'cost'.title(): [1]})")
    kernel.user("x['total'] = x.sum(axis=1) + len(other)")
    assert "total (" in kernel.told() and "Cost (" in kernel.told()


def test_the_same_label_goes_when_the_user_made_it(kernel):
    kernel.user("x = staff.set_index('name').T")
    assert kernel.leaks() == ["Zebulon", "Quilla"]


def test_a_failed_script_does_not_launder_its_labels(kernel):
    with pytest.raises(ZeroDivisionError):
        kernel.agent("staff[staff.name[0]] = 1; 1 / 0")
    assert kernel.leaks() == []


def test_a_script_within_a_script_does_not_launder_labels(kernel):
    kernel.names["inner"] = kernel.agent
    kernel.agent("x = staff.set_index('name').T; inner('pass')")
    assert kernel.leaks() == []


def test_keys_and_series_names_are_hidden_even_when_the_user_made_them(kernel):
    kernel.user("x = dict(zip(staff.name, staff.pay)); y = staff.set_index('name').iloc[0]")
    assert kernel.leaks() == []


def test_the_users_labels_typed_labels_and_standard_ones_go(kernel):
    kernel.agent("x = staff.merge(staff, on='name').assign(**{'net pay': 1})")
    kernel.agent("y = staff.name.value_counts().reset_index()")
    kernel.user("staff['bonus'] = 0; nested = pl.DataFrame({'s': [{'street': 1}]})")
    told = kernel.told()
    assert "<label" not in told
    assert all(text in told for text in ("pay_x", "'net pay'", "count (", "bonus", "street"))


def test_a_placeholder_is_stable_and_gives_way_once_the_label_is_typed():
    labels = Labels()
    assert [labels.show(x) for x in ("Ann Lee", "Bo", "Ann Lee", ("Bo", "count"))] == [
        "<label 1>",
        "<label 2>",
        "<label 1>",
        "(<label 2>, count)",
    ]
    labels.allow_text("Lee, Ann, Bob and head(5)")
    assert [labels.show(x) for x in ("Ann Lee", "Bo", 5)] == ["<label 1>", "<label 2>", "<label 3>"]
    labels.allow_text("what about Ann Lee?")
    assert labels.show("Ann Lee") == "Ann Lee"


@pytest.mark.parametrize(
    ("connect", "code"),
    [
        (sqlite3.connect, "pd.get_dummies(staff).to_sql('wide', db)"),
        (duckdb.connect, "db.sql('CREATE OR REPLACE TABLE wide AS PIVOT staff ON name')"),
    ],
)
def test_columns_that_the_agent_put_in_a_database_are_hidden(kernel, connect, code):
    kernel.names["db"] = connect(":memory:")
    kernel.user("db.execute('CREATE TABLE orders (total INT)')")
    assert "orders: total" in kernel.told()
    kernel.agent(code)
    assert kernel.leaks() == []
    assert "orders: total" in kernel.told() and "wide: " in kernel.told()


def test_files_that_the_agent_named_after_values_get_placeholders(kernel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "theirs.csv").touch()
    os.utime(tmp_path / "theirs.csv", (0, 0))
    kernel.agent(
        "import os; os.makedirs(folder := f'parts/name={staff.name[0]}')\n"
        "staff.to_csv(f'{folder}/rows.csv'); staff.to_csv(f'{staff.name[1]}.csv')"
    )
    files = ("theirs.csv", "parts/name=Zebulon/rows.csv", "Quilla Vex.csv")
    assert [kernel.labels.show_path(name, tmp_path / name) for name in files] == [
        "theirs.csv",
        "parts/<label 1>/rows.csv",
        "<label 2>.csv",
    ]
