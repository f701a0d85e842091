"""Receipts for the tables and arrays inside a dict, a list or an object."""

import pytest

from jupyter_agent.kernel.snapshots.reversal import Reversal

SETUP = """
from collections import defaultdict
def frame():
    return pd.DataFrame({'x': [1, 2, 3]})
class Box:
    pass
d, fs, box = {'a': frame(), 'b': frame(), 'n': 1}, [frame(), frame().head(2)], Box()
box.sales, deep = frame(), {'k': ([np.ones(2)], pl.Series([1, 2]))}
groups, many = defaultdict(list, a=frame()), [frame() for _ in range(10)]
d['me'] = d
"""
CHANGED = "1 value changed in x (1 → 9)"


@pytest.mark.parametrize(
    ("script", "receipts"),
    [
        ("d['a'].loc[0, 'x'] = 9", [f"d['a']: {CHANGED}"]),
        ("d['b'] = d['b'].head(1)", ["d['b']: 3 → 1 row"]),
        ("d['b'] = d['b'].head(1); d['c'] = 0", ["d['b']: 3 → 1 row", "d: 4 → 5 items"]),
        ("for f in fs:\n    f.loc[0, 'x'] = 9", [f"fs[0]: {CHANGED}", f"fs[1]: {CHANGED}"]),
        ("fs = [f.head(2) for f in fs]", ["fs[0]: 3 → 2 rows", "fs[1]: replaced, same values"]),
        ("fs.reverse()", ["fs: changed in place, list of 2 items"]),
        (
            "del fs[0]; fs[0].loc[0, 'x'] = 9",
            ["the old fs[0]: deleted", f"fs[0]: {CHANGED}", "fs: 2 → 1 item"],
        ),
        ("del d['a']", ["d['a']: deleted", "d: 4 → 3 items"]),
        ("d['a'] = None", ["d['a']: DataFrame 3×1 → None"]),
        ("d['n'] = frame()", ["d['n']: 1 → DataFrame 3×1"]),
        (
            "d['c'] = d.pop('a')",
            [
                "d['a']: deleted",
                "d['c']: new, DataFrame 3×1",
                "d: changed in place, dict of 4 items",
            ],
        ),
        (
            "fs.pop(0); fs.append(frame())",
            [
                "the old fs[0]: deleted",
                "fs[1]: new, DataFrame 3×1",
                "fs: changed in place, list of 2 items",
            ],
        ),
        ("box.sales.loc[0, 'x'] = 9", [f"box.sales: {CHANGED}"]),
        ("box.sales = box.sales.head(1)", ["box.sales: 3 → 1 row"]),
        ("groups['a'] = groups['a'].head(1)", ["groups['a']: 3 → 1 row"]),
        (
            "deep['k'][0][0][1] = 5",
            ["deep['k'][0][0]: changed in place, ndarray 2 float64, 1 value changed (1.0 → 5.0)"],
        ),
    ],
)
def test_a_change_inside_a_variable_shows_its_values(desk, script, receipts):
    assert list(desk(SETUP).run(script).receipts) == receipts


def test_parts_past_the_first_few_are_said_not_to_be_compared(desk):
    receipts = desk(SETUP).run("many = [f.head(1) for f in many]").receipts
    assert receipts[7:] == (
        "many[7]: 3 → 1 row",
        "many: replaced, list of 10 items, 2 more parts not compared",
    )


def test_no_key_goes_out_under_schema_and_no_secret_at_all(desk):
    setup = "d = {'Ann': pd.DataFrame({'x': [1]}), 'password': np.ones(1)}"
    done = desk(setup).run("for v in d.values():\n    v += 776")
    assert done.schema_receipts[0].startswith("a part of d: 1 value changed")
    assert "Ann" not in str(done.schema_receipts) and "777" not in done.receipts[1]


def test_an_undo_shows_the_same_change_reversed(desk):
    at = desk(SETUP)
    change = at.run("d['a'].loc[0, 'x'] = 9\nbox.sales = box.sales.head(1)").change
    reversal = Reversal(at.snapshots, [change], set())
    assert set(reversal.receipts(change.undo().restored)) == {
        "d['a']: 1 value changed in x (9 → 1)",
        "box.sales: 1 → 3 rows",
    }


def test_a_failed_scripts_work_is_salvaged_from_any_container(desk):
    at = desk(SETUP)
    at.fail("groups['a'].loc[0, 'x'] = 9; deep['k'][0][0][1] = 5; d['n'] = 2")
    kept = at.snapshots.salvage
    assert (kept["groups"]["a"].x[0], kept["deep"]["k"][0][0][1], kept["d"]["me"]["n"]) == (9, 5, 2)
    assert at["groups['a'].x[0], deep['k'][0][0][1], d['n']"] == (1, 1, 1)
