"""The measured effect: each count and example is checked against what the script really did."""

import random
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent.kernel.describe.changes import allowance
from jupyter_agent.kernel.describe.changes.phrases import change_texts
from jupyter_agent.kernel.describe.changes.tables import GUESSED
from jupyter_agent.kernel.describe.effect import ShownRow
from jupyter_agent.kernel.describe.receipts import Difference, measure
from jupyter_agent.kernel.run.joins import Observed

DATA = {"g": list("abac"), "x": [1, 2, 3, 4]}
MAKERS = [pd.DataFrame, pl.DataFrame, pa.table]


def effect(script, **variables):
    """Of a script that rebinds names. The tables are copied, so that the old ones stay as is."""
    names = {"pd": pd, "pl": pl, "pa": pa, "np": np}
    names |= {k: v.copy() if hasattr(v, "iloc") else v for k, v in variables.items()}
    start, observed = dict(names), Observed()
    with observed.watching(script, names):
        exec(script, names)
    differences = [
        Difference(name, (variables[name],) if name in variables else (), (value,))
        for name, value in names.items()
        if start.get(name) is not value and name != "__builtins__"
    ]
    return measure(differences, script, observed)


def between(before, after, python=""):
    return measure([Difference("t", (before,), (after,))], python)


@pytest.mark.parametrize(("rows", "told"), [(600, "400 → 599 rows"), (300, "400 → 299 rows")])
def test_a_frame_made_afresh_is_not_paired_by_another_frames_row_numbers(rows, told):
    rng = np.random.default_rng(0)
    raw = pd.DataFrame(
        {"id": range(1000, 1600), "x": rng.random(600), "n": rng.integers(9, size=600)}
    )
    old = raw[:400].sort_values("x").reset_index(drop=True)
    (receipt,) = between(old, raw[:rows].drop(index=7), "t = raw.drop_duplicates()").receipts
    assert told in receipt and "changed" not in receipt


@pytest.mark.parametrize(
    ("make", "script"),
    [
        (pd.DataFrame, "e['x'] *= 1000; e = e[e.g != 'b']"),
        (pd.DataFrame, "e['x'] *= 1000; e = e[e.g != 'b'].reset_index(drop=True)"),
        (pl.DataFrame, "e = e.with_columns(pl.col('x') * 1000).filter(pl.col('g') != 'b')"),
        (pa.table, "e = e.set_column(1, 'x', [[1000, 2000, 3000, 4000]]).take([0, 2, 3])"),
    ],
)
def test_changed_values_are_reported_when_rows_were_dropped_too(make, script):
    found = effect(script, e=make(DATA))
    start = "e: 4 → 3 rows" + ", index reset" * ("reset_index" in script)
    end = "" if script.endswith("]") else f", {GUESSED}"  # only the first has an index to go by
    assert found.receipts == (f"{start}, 3 values changed in x (1 → 1000, 3 → 3000, …){end}",)
    assert found.schema_receipts == (f"{start}, 3 values changed in a column{end}",)
    rows = found.variables[0].rows
    assert rows.columns == ("g", "x")
    assert rows.rows[0] == ShownRow("changed", "0", ("'a'", "1000"), (None, "1"))
    assert rows.rows[-1] == ShownRow("removed", "1", ("'b'", "2"), (None, None))
    assert rows.caption == "Showing examples of changed rows, 1 of 1 removed row."


@pytest.mark.parametrize(
    ("script", "receipt"),
    [
        ("e = e.sort_values('x', ascending=False, ignore_index=True)", "rows reordered"),
        ("e = e[e.x > 1].reset_index(drop=True)", "4 → 3 rows"),
        ("e = e[e.x > 1].reset_index(drop=True); e = e[e.x != 3]", "4 → 2 rows"),
        ("e = pd.concat([e[1:], pd.DataFrame({'g': ['z'], 'x': [9]}, [7])])", "4 → 4 rows (1 rem"),
        ("e = e.set_index('g')", "rows relabelled, − g, index name None → 'g', index type int64 →"),
        ("e = e[['x', 'g']]", "columns reordered"),
        ("e = e.assign(x=e.x + 1)", "4 values changed in x (1 → 2, 2 → 3, …)"),
        ("e = e.assign(x=e.x.astype(float))", "x int64 → float64\n"),
        ("e = e.assign(g=e.g + ' ')", "4 values changed in g ('a' → 'a ', 'b' → 'b ', …)"),
        ("e = e.groupby('g').sum().reset_index()", "4 → 3 rows (2 removed, 1 added)"),
        ("e = e.set_index('g').sort_index()", "rows reordered, rows relabelled, − g"),
        ("e = e.assign(x=[[1, 2]] * 4).explode('x')[['g']]", "4 → 8 rows, − x\n"),
        ("e = e[['x']].where(e.x > 1).shift()[['x']] * 1", "− g, x int64 → float64, 4 values ch"),
        ("e = e[:0]", "4 → 0 rows\n"),
    ],
)
def test_rows_are_followed_through_sorts_filters_and_new_labels(script, receipt):
    assert (effect(script, e=pd.DataFrame(DATA)).receipts[0] + "\n").startswith(f"e: {receipt}")


@pytest.mark.parametrize(
    ("script", "receipt"),
    [
        (
            "e = e[e.id > 2].reset_index(drop=True); e['id'] = [1, 2]",
            "4 → 2 rows, index reset, 2 values changed in id (3 → 1, 4 → 2)",
        ),
        (
            "e = e[::-1].reset_index(drop=True); e['id'] = [1, 2, 3, 4]",
            "rows reordered, index reset, 4 values changed in id (",
        ),
        (
            "e = e.reset_index(drop=True); e[['g', 'x']] = e[['g', 'x']].shift()",
            "x int64 → float64, 4 values changed in g (",
        ),
        ("e = e.set_axis(['G', 'b', 'c'], axis=1)", "renamed 3 columns (id → G, g → b, x → c)"),
    ],
)
def test_a_key_or_a_name_that_is_given_anew_does_not_mislead(script, receipt):
    e = pd.DataFrame({"id": [1, 2, 3, 4]} | DATA)
    assert effect(script, e=e).receipts[0].startswith(f"e: {receipt}")


def test_a_large_table_is_not_sampled_by_a_key_that_is_numbered_anew(monkeypatch):
    monkeypatch.setattr(allowance.Allowance, "measure", lambda _, rows, work: (work(2_000), True))
    e = pd.DataFrame(np.random.default_rng(0).random((50_000, 2)), columns=["a", "b"])
    script = "e = e[e.a > 0.5].reset_index(drop=True); e['id'] = e.index"
    (receipt,) = effect(script, e=e.reset_index(names="id")).receipts
    assert "changed in id" in receipt
    assert "changed in b" not in receipt


def test_rows_that_nothing_identifies_are_not_guessed_at():
    e = pl.DataFrame({"g": list("aabb"), "x": [1, 2, 3, 4]})
    (receipt,) = effect("e = e.filter(pl.col('x') > 1).with_columns(pl.col('x') * 9)", e=e).receipts
    assert "1 → 18" not in receipt and "values not compared in 1 row" in receipt


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ([1.9, 2.0], [1, 2], "1 value changed (1.9 → 1)"),
        ([2**53 + 1, 2], [2.0**53, 2.0], "1 value changed (9007199254740993 → "),
        ([0.3], [0.1 + 0.2], "(0.3 → 0.30000000000000004)"),
        (["$1,200", "5"], [1200.0, 5.0], "1 value changed ('$1,200' → 1200.0)"),
        (["1/2/2020"], pd.to_datetime(["2020-01-02"]), "not compared ('1/2/2020' → 2020"),
        ([np.ones(2)], [np.zeros(2)], "values not compared"),
        ([[1]], [[1]], "objects inside its cells not compared"),
        (pd.Categorical(["a"], ["a", "b"]), pd.Categorical(["a"]), "categories 2 → 1 (− 'b')"),
    ],
)
def test_values_are_compared_across_types_or_said_not_to_be(before, after, said):
    assert said in between(pd.Series(before), pd.Series(after)).receipts[0]


def test_secrets_are_not_among_the_examples():
    users = pd.DataFrame({"id": [1, 2], "password": ["hunter2", "letmein"]})
    found = effect("u = u.assign(password=u.password.str.upper())[:1]", u=users)
    assert "1 value changed in password" in found.receipts[0]
    assert not any(secret in repr(found).lower() for secret in ("hunter2", "letmein"))


def test_without_numpy_a_polars_receipt_says_that_values_were_not_compared(monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyter_agent.kernel.describe.changes.rows", None)
    found = effect("e = e.head(2).drop('g')", e=pl.DataFrame(DATA))
    assert found.receipts == ("e: 4 → 2 rows, − g, values not compared",)


@pytest.mark.parametrize("make", MAKERS)
def test_counts_are_right_for_random_edits_of_a_table_with_an_id(make):
    for seed in range(40):
        dice = random.Random(seed)
        old = [
            {"kind": dice.choice("ab"), "id": f"k{n}", "v": dice.choice([None, 0.5, 1.5, 2.5])}
            for n in range(dice.randint(12, 40))
        ]
        kept = [row for row in old if dice.random() > 0.2]
        new = [row | {"v": dice.choice([None, 1.5, 9.5])} if dice.random() < 0.3 else row
               for row in kept]  # fmt: skip
        changed = sum(a != b for a, b in zip(kept, new, strict=True))
        nulled = sum(a != b and b["v"] is None for a, b in zip(kept, new, strict=True))
        code = "sample(frac=1, ignore_index=True)" if seed % 2 else ""
        new = dice.sample(new, len(new)) if code else new
        tables = (make({k: [row[k] for row in rows] for k in old[0]}) for rows in (old, new))
        facts = between(*tables, code).variables[0].facts
        counts = {f.split()[-1]: int(f.split()[0]) for f in facts if "new null" in f}
        values = [fact for fact in facts if "changed in" in fact or "not compared" in fact]
        assert [fact.split()[0] for fact in values] == [str(changed)] * bool(changed), seed
        assert sum(counts.values()) == nulled, seed


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("renumbered", [False, True])
def test_a_long_table_is_sampled_and_says_so(make, renumbered, monkeypatch):
    monkeypatch.setattr(allowance, "LEAST_SECONDS", 0)
    ids = np.arange(300_000)
    kept = ids[ids % 3 > 0]
    before, after = make({"id": ids, "x": ids + 0.5}), make({"id": kept, "x": -kept - 0.5})
    if make is pd.DataFrame and not renumbered:
        after.index = kept
    rows, *reset, values, others = between(before, after).variables[0].facts
    assert reset == ["index reset"] * (make is pd.DataFrame and renumbered)
    assert rows == "300,000 → 200,000 rows"
    count, _, total, *_ = values.split()
    assert count == total and "sampled values changed in x (1.5 → -1.5" in values
    assert others == f"no other value changed in a sample of {total} rows"


LEFT = {"region": ["North", "South"], "sales": [1, 2]}
RIGHT = {"region": ["North", "south "], "boss": ["A", "B"]}


@pytest.mark.parametrize(
    ("make", "script", "fate"),
    [
        (pd.DataFrame, "m = a.merge(b, on='region')", "dropped"),
        (pd.DataFrame, "m = pd.merge(a, b, how='left').fillna('?')", "kept with nulls"),
        (pd.DataFrame, "m = a.join(b.set_index('region'), on='region')", "kept with nulls"),
        (pd.DataFrame, "m = a.set_index('region').join(b.set_index('region'))", "kept with nulls"),
        (pd.DataFrame, "m = pd.merge_ordered(a, b, on='region', how='inner')", "dropped"),
        (pd.DataFrame, "n = a.merge(b).sales.sum()", "dropped"),
        (pl.DataFrame, "m = a.join(b, on='region')", "dropped"),
        (pl.DataFrame, "m = a.join(b, pl.col('region'), 'left')", "kept with nulls"),
    ],
)
def test_a_join_names_the_unmatched_keys_of_each_side(make, script, fate):
    found = effect(script, a=make(LEFT), b=make(RIGHT))
    left, right = found.variables[-1].warnings
    assert left.endswith(f"unmatched keys ('South') in 1 of 2 left rows, {fate}")
    assert right.endswith("unmatched keys ('south ') in 1 of 2 right rows, dropped")
    assert "outh" not in str(found.schema_receipts) and "region" not in str(found.schema_receipts)


@pytest.mark.parametrize(
    ("script", "column"),
    [
        ("m = a.merge(b, how='left')", "id"),
        ("m = b.merge(a, how='outer')", "id"),
        ("m = a.assign(id=0.5).merge(b, on='k', how='left')", "id_y"),
        ("m = a.merge(b.astype('Int64'), how='left')", ""),
        ("m = b.merge(a, how='left')", ""),
        ("m = a.merge(b)", ""),
    ],
)
def test_a_join_that_makes_floats_of_long_ids_says_so(script, column):
    a, b = pd.DataFrame({"k": [1, 2]}), pd.DataFrame({"k": [1], "id": [2**53 + 1], "n": [3]})
    found = [each for each in effect(script, a=a, b=b).variables[0].warnings if "floats" in each]
    said = f"the join made floats of long integers in {column}, which may have lost digits"
    assert found == [f"{said}: use Int64"] * bool(column)


@pytest.mark.filterwarnings("ignore:Sortedness")
@pytest.mark.parametrize(
    ("make", "script", "missed"),
    [
        (pd.DataFrame, "pd.merge_asof(a, b, on='t', by='who')", "(('Al', 1), ('Bot', 9)) in 2"),
        (pd.DataFrame, "pd.merge_asof(a, b, on='t', tolerance=2)", "(1, 9) in 2"),
        (pd.DataFrame, "pd.merge_asof(a, b, on='t', direction='nearest')", ""),
        (
            pd.DataFrame,
            "pd.merge_asof(a.set_index('t'), b, left_index=True, right_on='t')",
            "(1) in 1",
        ),
        (
            pd.DataFrame,
            "pd.merge_asof(a.set_index('t'), b.set_index('t'), left_index=True, right_index=True,"
            " by='who')",
            "(('Al', 1), ('Bot', 9)) in 2",
        ),
        (pd.DataFrame, "pd.merge_ordered(a, b, on='t', fill_method='ffill')", ""),
        (pd.DataFrame, "pd.merge_ordered(a, b[['t']], on='t', left_by='who')", ""),
        (pl.DataFrame, "a.join_asof(b, on='t', by='who')", "(('Al', 1), ('Bot', 9)) in 2"),
        (pl.DataFrame, "a.join_asof(b, left_on='t', right_on='t')", "(1) in 1"),
    ],
)
def test_a_join_on_the_nearest_key_names_the_rows_that_found_none(make, script, missed):
    a = make({"t": [1, 5, 9], "who": ["Al", "Al", "Bot"]})
    b = make({"t": [2, 4], "who": ["Al", "Al"], "team": ["x", "y"]})
    said = f"unmatched keys {missed} of 3 left rows, kept with nulls"
    assert effect(f"m = {script}", a=a, b=b).variables[0].warnings == (said,) * bool(missed)


def test_keys_that_were_cleaned_before_the_join_raise_no_warning():
    script = "m = a.merge(b.assign(region=b.region.str.strip().str.title()))"
    found = effect(script, a=pd.DataFrame(LEFT), b=pd.DataFrame(RIGHT))
    assert found.receipts == ("m: new, DataFrame 2×3",)


@pytest.mark.parametrize(
    ("make", "script"),
    [(pd.DataFrame, "m = a.merge(b)"), (pl.DataFrame, "m = a.join(b, on=['k', 'year'])")],
)
def test_rows_that_were_multiplied_do_not_hide_behind_rows_that_were_dropped(make, script):
    a, b = make({"k": [1, 1], "year": [20, 21]}), make({"k": [1, 1], "year": [20, 20], "v": [5, 6]})
    assert effect(script, a=a, b=b).variables[0].warnings == (
        "unmatched keys ((1, 21)) in 1 of 2 left rows, dropped",
        "the join multiplied rows (1 → 2): are its keys unique?",
    )


def test_the_libraries_are_left_as_they_were_found():
    methods = pd.core.reshape.merge._MergeOperation.get_result, pl.DataFrame.join
    with pytest.raises(KeyError):
        effect("a.merge(a, on='nothing')", a=pd.DataFrame(LEFT))
    assert methods == (pd.core.reshape.merge._MergeOperation.get_result, pl.DataFrame.join)


def test_a_null_that_stays_is_written_like_any_other_null():
    assert change_texts(float("nan"), float("nan")) == ("null", "null")


def test_a_large_number_is_shown_with_its_own_digits():
    assert change_texts(123456789012.0, 1234567890.25) == ("123456789012.0", "1234567890.25")
    assert "1234567.89" in between(1234567.0, 1234567.891).receipts[0]
    ids = pd.DataFrame({"id": [2**53 + 1]})
    assert "(9007199254740993 → 9007199254740992.0)" in between(ids, ids * 1.0).receipts[0]
    assert "(9007199254740992.0 → 9007199254740993)" in between(ids * 1.0, ids).receipts[0]


REPEATS = {"id": [1, 2, 2, 3, 4, 5], "g": list("nsswxe"), "x": [10, 20, 20, 5, 1, 7]}


def test_values_shifted_past_a_key_with_repeats_are_not_blamed_on_the_key():
    found = effect("e = e.set_index('id').shift(1).reset_index()", e=pd.DataFrame(REPEATS))
    assert "5 values changed in g" in found.receipts[0]
    assert "in id" not in found.receipts[0] and "removed" not in found.receipts[0]


def test_rows_with_repeated_labels_are_not_paired_by_position():
    table = pd.DataFrame(REPEATS)
    (receipt,) = between(pd.concat([table, table.tail(2)]).iloc[2:], table).receipts
    assert "changed" not in receipt and "relabelled" not in receipt


@pytest.mark.parametrize(
    ("script", "receipt"),
    [
        (
            "e = e.drop_duplicates().sample(frac=1, random_state=1).reset_index(drop=True)",
            "6 → 5 rows, rows reordered, index reset",
        ),
        ("e = e.drop_duplicates(keep='last')", "6 → 5 rows"),
        ("e = pd.concat([e.tail(2), e], ignore_index=True)", "6 → 8 rows, index reset"),
        ("e = pd.concat([e[2:], e.tail(2)])", "6 → 6 rows (2 removed, 2 added)"),
    ],
)
def test_equal_rows_and_repeated_labels_hide_no_change(script, receipt):
    assert effect(script, e=pd.DataFrame(REPEATS)).receipts == (f"e: {receipt}",)


def test_nulls_that_come_with_added_rows_are_counted():
    s = pd.Series([1.0, 2.0, 3.0], pd.MultiIndex.from_arrays([list("aab"), list("xyx")]))
    found = effect("s = s.unstack().stack(future_stack=True)", s=s)
    assert found.receipts == ("s: 3 → 4 rows, 1 null in the added row",)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_nan_is_not_null_where_the_library_tells_them_apart(make):
    nan, null = (make({"x": [1.0, each]}) for each in (float("nan"), None))
    assert between(nan, null).receipts == ("t: 1 value changed in x (NaN → null), 1 new null",)
    assert between(make({"x": [1.0, 2.0]}), nan).receipts == (
        "t: 1 value changed in x (2.0 → NaN), 1 new NaN",
    )


@pytest.mark.parametrize("make", [pd.Series, pl.Series])
def test_arithmetic_on_a_lone_column_raises_no_doubt(make):
    (receipt,) = effect("s = s + 1", s=make(range(30))).receipts
    assert receipt == "s: 30 values changed (0 → 1, 1 → 2, …)"


@pytest.mark.parametrize(
    ("make", "script", "examples"),
    [
        (pd.DataFrame, "t = t.merge(few, on='k')", "keys ('C', 'D')"),
        (pl.DataFrame, "t = t.join(few, on='k')", "keys ('C', 'D')"),
        (pd.DataFrame, "t = t.assign(v=pd.to_numeric(t.v, errors='coerce'))", "v ('ERR', '1,2')"),
        (pl.DataFrame, "t = t.cast({'v': pl.Float64}, strict=False)", "v ('ERR', '1,2')"),
        (pd.DataFrame, "t = t.copy()\nt['k'] = t.k.map({'A': 'a'})", "null in k ('C', 'D')"),
        (pd.DataFrame, "t = t.copy()\nt['n'] = t.k.map({'A': 'a'})", "null in n ('C', 'D')"),
    ],
)
def test_examples_reach_past_a_long_run_of_one_value(make, script, examples):
    table = make({"k": [*"A" * 400, *"C" * 400, "D"], "v": ["1"] * 400 + ["ERR"] * 400 + ["1,2"]})
    assert examples in effect(script, t=table, few=make({"k": ["A"]})).receipts[0]


def test_an_arrays_examples_reach_past_a_long_run_of_one_value():
    old = np.array([1] * 400 + [2])
    assert "(1 → 0, 2 → 0)" in between(old, old * 0).receipts[0]


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("t = t.merge(routes, on='k')", "600 → 600 rows (200 removed, 200 added)"),
        ("t = t[t.id != 450].reset_index(drop=True)", "600 → 599 rows, index reset"),
    ],
)
def test_repeated_labels_that_were_renumbered_pair_no_rows(script, told):
    whole = pd.DataFrame(
        {"id": range(600), "k": [*"a" * 200, *"bc" * 200], "x": np.arange(600) / 7}
    )
    table = pd.concat([whole[:300], whole[300:].reset_index(drop=True)])
    routes = pd.DataFrame({"k": [*"acc"]})
    assert told in effect(script, t=table, routes=routes).receipts[0]
    fewer = table[table.id % 50 != 9].reset_index(drop=True)
    assert between(fewer, table).receipts == ("t: 588 → 600 rows, rows relabelled",)


def test_a_guessed_pairing_does_not_claim_that_rows_were_reordered():
    pools = ["Lido", "LIDO", "Park", "Lido", "Park", "Lido", "Park", "Lido"]
    days = [f"2025-01-0{n}" for n in (1, 2, 3, 1, 5, 6, 7, 8)]
    table = pd.DataFrame({"pool": pools, "day": days, "n": [*"35x34567"]}, index=[0, 1, 2, 3] * 2)
    script = (
        "t = t.assign(pool=t.pool.str.title(), day=pd.to_datetime(t.day),"
        " n=pd.to_numeric(t.n, errors='coerce')).drop_duplicates()"
    )
    assert "8 → 7 rows, rows may have moved" in effect(script, t=table).receipts[0]
