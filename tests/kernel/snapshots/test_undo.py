import gc
import weakref

import pytest

from jupyter_agent.core.undo import Journal
from jupyter_agent.kernel.objects.weight import default_budget
from tests.history.in_process import Bench

SMALL = "df = pd.DataFrame({'a': [1., 2, 3]}); n = 1"
MEGABYTE = "df = pd.DataFrame({'a': np.arange(125_000.)})"


def test_a_turn_of_several_scripts_is_taken_back(desk):
    d, journal = desk(SMALL), Journal()
    original = d["df"]
    for script in ("df['a'] *= 2", "df = df[df.a > 2].copy()", "df['b'] = 1; del n"):
        journal.add("turn", d.run(script).change)
    assert journal.touched("turn") == ()
    undone = journal.undo("turn")
    assert set(undone.restored) == {"df", "n"} and not undone.left
    assert d["df"] is original and d["df.to_dict('list'), n"] == ({"a": [1, 2, 3]}, 1)


def test_a_script_that_changes_nothing_leaves_nothing_to_undo(desk):
    committed = desk(SMALL).run("df.sum()")
    assert committed.change is None and committed.receipts == ()


def test_bound_names_are_those_new_or_rebound(desk):
    assert desk(SMALL + "; v = []").run("new = n = 2; v.append(1); del df").bound == {"new", "n"}


@pytest.mark.parametrize("noticed", [True, False], ids=["in a cell", "in a callback"])
@pytest.mark.parametrize("script", ["df['a'] *= 2; n = 2", "df = df * 2; n = 2"])
@pytest.mark.parametrize("edit", ["df.loc[0, 'a'] = 7", "df = df + 5", "x = df; x.iloc[0] = 7"])
def test_what_the_user_changed_since_is_left_alone_and_named(desk, script, edit, noticed):
    d = desk(SMALL)
    change = d.run(script).change
    d.user(edit) if noticed else exec(edit, d.names)
    assert change.touched() == ("df",)
    undone = change.undo()
    assert (undone.restored, undone.left) == (("n",), ("df (it was set again or changed since)",))
    assert d["list(df.a), n"] == ([7, 9, 11] if "+" in edit else [7, 4, 6], 1)


@pytest.mark.parametrize("later", ["df['b'] = 1", "df = None"])
def test_a_callback_between_two_scripts_is_not_undone_with_them(desk, later):
    d = desk(SMALL)
    first = d.run("df['a'] *= 2").change
    exec("df.loc[0, 'a'] = 7", d.names)
    second = d.run(later).change
    assert first.touched() == ("df",)
    assert second.undo().restored == ("df",) and first.undo().restored == ()
    assert d["df.to_dict('list')"] == {"a": [7, 4, 6]}


def test_looking_at_a_result_does_not_block_its_undo(desk):
    d = desk(SMALL + "; big = np.zeros(2_000_000)")
    change = d.run("df['a'] *= 2; big += 1").change
    d.user("df.describe(); top = df.head().copy(); top['b'] = 1; np.mean(big); big.sum()")
    assert set(change.undo().restored) == {"df", "big"} and d["big.sum()"] == 0


@pytest.mark.parametrize("edit", ["big[1] = 5", "part = big[1:2]; part[0] = 5", "poke()"])
def test_a_large_result_that_a_cell_may_have_written_to_is_left_alone(edit):
    bench = Bench()
    bench.do("import numpy as np\nbig = np.zeros(2_000_000)\ndef poke(): big[1] = 5")
    turn = bench.ask("add one", None, "big += 1")
    bench.do("np.mean(big); big.sum()")
    assert not bench.take_back.obstacles(turn)
    bench.do(edit)
    assert bench.take_back.undo(turn).left == ("big (it may have changed since)",)
    assert bench.names["big"][:2].tolist() == [1, 5]


def test_an_object_that_the_script_set_loose_is_still_watched(desk):
    d = desk("box = {'a': [1]}")
    change = d.run("loose = box.pop('a'); loose.append(2)").change
    d.user("loose.append(3)")
    assert change.undo().restored == () and d["loose"] == [1, 2, 3]


def test_an_earlier_turn_is_not_undone_over_a_later_one(desk):
    d = desk(SMALL)
    first = d.run("df['a'] *= 2; n = 2", turn="one").change
    second = d.run("df['a'] += 1", turn="two").change
    assert first.touched() == ("df",)
    assert first.undo().restored == ("n",) and d["list(df.a)"] == [3, 5, 7]
    assert second.undo().restored == ("df",) and d["list(df.a)"] == [2, 4, 6]


def test_random_state_is_undone_unless_the_user_has_drawn_since(desk):
    d = desk()
    d.run("x = random.random()").change.undo()
    change = d.run("x = random.random()").change
    first = d["x"]
    change.undo()
    change = d.run("x = random.random()").change
    assert d["x"] == first
    d.user("random.random()")
    assert change.touched() == ()
    assert change.undo().left == ("random state (it was set again or changed since)",)


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        (MEGABYTE, "df = (df + 1).copy()"),
        ("df = np.arange(125_000.)", "df = df + 1"),
        ("df = np.arange(125_000.)", "df += 1"),
        ("df = {'a': np.arange(125_000.)}", "df['a'] = df.pop('a') + 1"),
        ("df = pl.DataFrame({'a': np.arange(125_000.)})", "df = df + 1"),
    ],
)
def test_the_oldest_snapshots_go_first_and_say_so(desk, setup, script):
    d = desk(setup, budget=2_500_000)
    first, second, third = (d.run(script).change for _ in range(3))
    assert d.snapshots.held() == pytest.approx(2_000_000, rel=0.05)
    assert third.undo().restored == second.undo().restored == ("df",)
    assert first.undo().left == ("df (its snapshot was released to stay within undo_memory)",)
    assert d["df[0] if isinstance(df, np.ndarray) else df['a'][0]"] == 1


def test_memory_that_a_variable_still_uses_is_not_counted(desk):
    d = desk(MEGABYTE + "; raw = df", budget=100_000)
    committed = d.run("df = df + 1")
    assert not committed.left and d.snapshots.held() < 10_000
    d.user("del raw")
    assert "undo_memory" in committed.change.undo().left[0]


def test_one_huge_snapshot_does_not_push_out_the_others(desk):
    d = desk(MEGABYTE + "; v = [1]", budget=100_000)
    small, huge = d.run("v.append(2)"), d.run("del df")
    assert "undo_memory" in huge.left[0] and small.change.undo().restored == ("v",)


@pytest.mark.parametrize("ending", ["undone", "evicted", "touched", "forgotten"])
def test_memory_is_released(desk, ending):
    d = desk(MEGABYTE)
    old = weakref.ref(d["df"])
    change = d.run("df = df + 1").change
    new = weakref.ref(d["df"])
    gc.collect()
    assert old() is not None
    if ending == "undone":
        change.undo()
    elif ending == "evicted":
        d.budget = 0
        d.user("pass")
    elif ending == "touched":
        d.user("df = 1")
    else:
        del change
    gc.collect()
    assert (new if ending in ("undone", "touched") else old)() is None


def test_the_default_budget_stays_within_a_containers_limit(tmp_path):
    (tmp_path / "memory.max").write_text("max\n")
    free = default_budget(tmp_path)
    (tmp_path / "memory.max").write_text(f"{free}\n")
    assert free > 0 and default_budget(tmp_path) < free / 4


def test_a_change_that_cannot_be_undone_counts_as_touched(desk):
    assert desk("v = np.ones(1000)", budget=7000).run("v *= 2").change.touched() == ("v",)


@pytest.mark.parametrize(
    ("setup", "script", "most"),
    [
        ("v = [{'tags': [n]} for n in range(20_000)]", "v[5]['tags'].append(1)", 10e6),
        ("v = [np.zeros(125_000)] * 10_000", "del v", 2e6),
        ("v = pl.DataFrame({'s': ['x' * 100] * 100_000})", "v = v.with_columns(n=1)", 1e6),
    ],
)
def test_shared_parts_are_not_counted_many_times(desk, setup, script, most):
    d = desk(setup, budget=10**9)
    committed = d.run(script)
    assert not committed.left and 0 < d.snapshots.held() < most
