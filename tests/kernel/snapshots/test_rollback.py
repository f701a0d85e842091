import os
import pickle
import signal

import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")

FRAME = """
df = pd.DataFrame({
    'n': [1, 2, 3], 'x': [1.5, None, 3.5], 's': ['a', None, 'c'], 'o': [1, 'b', None],
    'c': pd.Categorical(list('aba')), 'i': pd.array([1, None, 3]),
    't': pd.to_datetime(['2020', '2021', '2022'], utc=True),
})
df.attrs['units'] = {'x': 'mm'}
alias = df
"""


def test_new_rebound_and_deleted_names_come_back(desk):
    d = desk("kept = [1]; gone = [2]")
    kept, gone = d["kept"], d["gone"]
    undone = d.fail("new = 1; kept = 2; del gone")
    assert set(undone.restored) == {"new", "kept", "gone"} and not undone.left
    assert "new" not in d.names and d["kept"] is kept and d["gone"] is gone


@pytest.mark.parametrize(
    "script",
    [
        "df.drop(columns='n', inplace=True)",
        "df.dropna(inplace=True)",
        "df['new'] = 1",
        "df['n'] *= 2",
        "df.loc[0] = df.loc[2]",
        "df.loc[9] = df.loc[0]",
        "df.iloc[0, 1] = 7",
        "df.at[0, 's'] = 'z'; df.at[0, 'o'] = 'z'",
        "df.loc[0, 'c'] = 'b'; df.loc[1, 'i'] = 2; df.loc[0, 't'] = pd.NaT",
        "df.sort_values('n', ascending=False, inplace=True)",
        "df.columns = list('ABCDEFG')",
        "df.index.name = 'row'",
        "df.columns.name = 'field'",
        "df.set_index('n', inplace=True)",
        "df.attrs['units']['x'] = 'cm'",
        "df.attrs = {}",
        "df.flags.allows_duplicate_labels = False",
        "df['i'].array[0] = 9",
        "raw = df['i'].array; raw[0] = 9",
        "def poke(a): a[0] = 9\npoke(df['i'].array)",
        "for table in [df]: table.pop('s')",
        "globals()['d' + 'f']['n'] = 0",
        "exec('df.pop(\"n\")')",
    ],
)
def test_a_frame_changed_in_place_is_put_back_under_all_its_names(desk, script):
    d = desk(FRAME)
    frame, expected = d["df"], pickle.loads(pickle.dumps(d["df"]))
    undone = d.fail(script)
    assert {"df", "alias"} <= set(undone.restored) and not undone.left
    assert d["df"] is frame and d["alias"] is frame
    pd.testing.assert_frame_equal(frame, expected)
    assert frame.attrs == {"units": {"x": "mm"}}


@pytest.mark.parametrize(
    ("setup", "script", "probe"),
    [
        ("v = pd.Series([1, 2], name='a')", "v.name = 'b'; v[0] = 5", "v.name, list(v)"),
        ("v = pd.Series([1., 2])", "np.add(v, 1, out=v)", "list(v)"),
        ("v = pd.DataFrame(); v.a = 1", "v.a = v.b = 2", "v.a, hasattr(v, 'b')"),
        ("v = pd.Series([1, 2])", "v.attrs['a'] = 1", "dict(v.attrs)"),
        ("v = pd.DataFrame({'a': [1, 2]}); w = v['a']", "v.loc[0, 'a'] = 5", "list(w), list(v.a)"),
        ("v = pl.DataFrame({'a': [1, 2]})", "v[0, 'a'] = 5; v.columns = ['b']", "v.to_dicts()"),
        ("v = pl.DataFrame({'a': ['x']})", "v.extend(v.clone())", "v.to_dicts()"),
        ("v = pl.Series([2, 1])", "v.sort(in_place=True)", "v.to_list()"),
        ("v = np.arange(6.); w = v[::2]", "w[:] = np.nan", "v.tolist()"),
        (
            "v = np.arange(6)",
            "v.resize(2, 3); v.flags.writeable = False",
            "v.tolist(), v.flags.num",
        ),
        ("v = np.array([[1], 'a'], dtype=object)", "v[0].append(2); v[1] = 0", "str(v)"),
        ("v = np.zeros(2, dtype='i1,f8')", "v['f1'] = 3", "v.tolist()"),
        ("v = np.ma.array([1, 2])", "v[0] = np.ma.masked", "v.tolist()"),
        ("v = np.ma.array([1, 2], mask=[0, 1])", "v[1] = 7", "v.tolist()"),
        ("v = {'a': [{'b': {1}}], 'z': 0}", "v['a'][0]['b'].add(2); v['a'] = v.pop('a')", "str(v)"),
        ("v = []; v.append(v)", "v.append(1)", "len(v)"),
        ("v = ([1], bytearray(b'a'))", "v[0].clear(); v[1].extend(b'b')", "str(v)"),
        ("import collections as c; v = c.Counter('aab')", "v.update('bc')", "str(v)"),
        ("import collections as c; v = c.OrderedDict(a=1, b=2)", "v.move_to_end('a')", "str(v)"),
        ("import collections as c; v = c.defaultdict(list)", "v['a']", "str(v)"),
        ("import collections as c; v = c.deque([1, 2], 2)", "v.append(3)", "str(v)"),
        ("import types; v = types.SimpleNamespace(a=[])", "v.a.append(1); v.b = 2", "str(v)"),
        ("class A: seen = []\nv = A()", "v.seen.append(1); A.k = v.k = 1", "dir(v), len(A.seen)"),
        (
            "class A: __slots__ = 'a', 'b'\nv = A(); v.a = 1",
            "v.a = v.b = 2",
            "v.a, hasattr(v, 'b')",
        ),
        ("v = []; push = v.append", "push(1)", "len(v)"),
        ("v = []\ndef g(): v.append(1)\ndef f(): g()", "f()", "len(v)"),
        ("v = []; jobs = {'a': lambda: v.append(1)}", "jobs['a']()", "len(v)"),
        ("v = []\nclass A:\n def go(self): v.append(1)", "A().go()", "len(v)"),
        ("v = []\nimport functools\n@functools.cache\ndef f(): v.append(1)", "f()", "len(v)"),
        ("def f(seen=[]): seen.append(1)", "f()", "str(f.__defaults__)"),
        (
            "def make():\n n = 0\n def f():\n  nonlocal n; n += 1\n return f\nf = make()",
            "f()",
            "f.__closure__[0].cell_contents",
        ),
        ("v = [1]; _ = v", "_.append(2)", "len(v)"),
        ("v = [1]; everything = globals()", "everything['v'].append(2)", "len(v)"),
        ("v = [1]", "if False: v = []\nv.append(2)", "len(v)"),
        ("v = [1]", "[v for v in v]; v.append(2)", "len(v)"),
        ("v = [1]", "def f():\n global v\n v += [2]\nf()", "len(v)"),
        ("v = np.random.default_rng(0)", "v.random()", "v.bit_generator.state"),
        ("v = random.Random(0)", "v.random()", "v.getstate()"),
        ("", "random.random()", "random.getstate()"),
        ("np.random.seed(0)", "np.random.randn()", "str(np.random.get_state()[2:])"),
    ],
)
def test_what_a_script_can_reach_is_put_back(desk, setup, script, probe):
    control = desk(setup)
    before = control[probe]
    exec(script, control.names)
    assert control[probe] != before

    d = desk(setup)
    before = d[probe]
    undone = d.fail(script)
    assert d[probe] == before
    assert undone.restored and not undone.left


def test_reading_changes_nothing_and_claims_nothing(desk):
    d = desk(FRAME + "a = np.array([np.nan]); p = pl.DataFrame({'a': [float('nan')], 's': ['x']})")
    undone = d.fail(
        "df.describe(); df.values; df.attrs; df.plot; df.s.str.len(); a.sum(); p.describe()"
    )
    assert (undone.restored, undone.left) == ((), ())


def test_a_look_only_script_gives_back_the_random_numbers_that_it_drew(desk):
    d, draw = desk(), "[random.random(), np.random.rand()]"
    d.run(f"first = {draw}", looks_only=True)
    d.fail(f"lost = {draw}", looks_only=True)
    d.run("unrelated = 1")
    d.run(f"second = {draw}", looks_only=True)
    assert [d["first"], d["second"]] == [d[draw], d[draw]]


def test_the_agents_seed_holds_for_its_next_script_and_gives_way_to_the_users(desk):
    d = desk()
    d.run("np.random.seed(42)", looks_only=True)
    d.run("a = np.random.rand()", looks_only=True)
    d.user("np.random.seed(7)")
    d.run("b = np.random.rand()", looks_only=True)
    assert d["a, b"] == d["np.random.RandomState(42).rand(), np.random.RandomState(7).rand()"]


def test_the_agents_own_generator_moves_on_and_nothing_else_is_doubted(desk):
    d = desk("rng = np.random.default_rng(1); theirs = iter('ab')")
    snapshot = d.snapshots.begin("first = rng.random(); f(theirs)", True, changes_own={"rng"})
    first, committed = d["rng.random()"], snapshot.commit()
    assert (committed.receipts, committed.left) == (("rng: changed in place",), ())
    assert d["rng.random()"] != first


def test_a_known_change_that_cannot_be_put_back_is_admitted_though_no_write_shows(desk):
    d, source = desk("kinds = pd.Categorical([1, 2])"), "x = ([kinds.ravel()] * 1)[0]; x[0] = 2"
    snapshot = d.snapshots.begin(source, True, changes_own={"kinds"})
    exec(source, d.names)
    assert snapshot.rollback().left[0].startswith("kinds (may have changed in place")


def test_salvage_keeps_the_failed_scripts_work_until_the_next_failure(desk):
    d = desk(FRAME + "results = {'runs': []}")
    salvage = d.snapshots.salvage
    d.fail("import json; fit = [42]; df.loc[0, 'n'] = 9; results['runs'].append(1)")
    assert salvage["fit"] == [42] and salvage["results"] == {"runs": [1]}
    assert list(salvage["df"].n) == [9, 2, 3] and "json" not in salvage
    d.run("fine = 1")
    assert "fit" in salvage
    d.fail("other = 2")
    assert salvage == {"other": 2}


@pytest.mark.parametrize(
    ("setup", "script", "reason"),
    [
        ("v = np.zeros(100_000)", "v[1] = 1", "800 kB does not fit in undo_memory"),
        ("v = np.zeros(100_000)\ndef f(a): a[1] = 1", "f(v)", "undo_memory"),
        ("v = np.zeros(100_000)", "part = v[1:2]; part += 1", "undo_memory"),
        ("v = list(range(100_000))", "v[1] = 0", "undo_memory"),
        ("v = pd.Series([bytearray(1)])", "v[0].append(2)", "inside a frame's cells"),
        ("v = pd.Series([bytearray(1)])", "v.map(lambda c: c.pop())", "inside a frame's cells"),
        ("v = iter([1, 2])", "2 in v", "list_iterator objects"),
        ("v = iter([1, 2])", "sum(v)", "list_iterator objects"),
        ("v = iter([1, 2])", "a, b = v", "list_iterator objects"),
        ("v = iter([1, 2])", "[*v]", "list_iterator objects"),
        ("import queue; v = queue.Queue(); v.put(1)", "v.get()", "Queue objects"),
        ("v = np.arange(100_000)", "np.random.shuffle(v)", "undo_memory"),
        ("v = iter([1, 2])", "next(v)", "list_iterator objects"),
        ("v = {'rows': iter([1])}", "for row in v['rows']: pass", "list_iterator objects"),
        ("import sqlite3; v = sqlite3.connect(':memory:')", "v.close()", "Connection objects"),
        ("import types; v = types.ModuleType('m')", "v.option = 1", "inside a module"),
    ],
)
def test_what_cannot_be_restored_is_said_before_and_after(desk, setup, script, reason):
    d = desk(setup, budget=100_000)
    (caveat,) = d.caveats(script)
    assert caveat.startswith("v (") and reason in caveat
    undone = d.fail(script)
    assert "v" not in undone.restored
    assert [phrase for phrase in undone.left if phrase.startswith("v (") and reason in phrase]


@pytest.mark.parametrize(
    "script", ["v.a[0].append(2)", "v.copy().a[0].clear()", "v.a[1]['k'] = 1", "v.a[2][0] = 9"]
)
def test_lists_dicts_and_arrays_in_a_frames_cells_are_put_back(desk, script):
    d = desk("v = pd.DataFrame({'a': [[1], {}, np.ones(1)]})")
    assert d.caveats(script) == ()
    assert d.fail(script).restored == ("v",)
    assert d["v.a[0], v.a[1], v.a[2].tolist()"] == ([1], {}, [1])


def test_lists_in_a_large_frames_cells_are_named_instead(desk):
    (left,) = desk("v = pd.Series([[1]] * 50_001)").fail("v[0].append(2)").left
    assert "inside a frame's cells" in left


def test_an_arrays_renamed_fields_are_put_back(desk):
    d = desk("v = np.zeros(1, [('a', float)])")
    assert d.fail("v.dtype.names = ['b']").restored == ("v",)
    assert d["v.dtype.names"] == ("a",)


def test_a_refitted_estimator_is_named_and_one_that_only_predicts_is_not(desk):
    pytest.importorskip("sklearn")
    d = desk("from sklearn.dummy import DummyRegressor as R; m = R().fit([[0]], [1]); ms = [m]")
    quiet = "p = m.predict([[0]]); p[0] = 3; ms.append(1)"
    assert not d.caveats(quiet) and not d.fail(quiet).left
    assert d.fail("m.fit([[0]], [5])").left == ("m (DummyRegressor objects cannot be restored)",)


def test_a_figure_that_is_only_saved_is_not_named(desk, tmp_path):
    d = desk("from matplotlib.figure import Figure; fig = Figure()")
    assert not d.caveats(f"fig.savefig({str(tmp_path / 'a.png')!r})")
    assert d.caveats("fig.suptitle('a')") == ("fig (Figure objects cannot be restored)",)


def test_a_mapped_file_is_neither_copied_nor_claimed(desk, tmp_path):
    d = desk(f"v = np.memmap({str(tmp_path / 'v')!r}, mode='w+', shape=10)")
    assert d.fail("v[0] = 1").left == ("v (it is mapped from a file)",)


def test_a_restore_that_does_not_work_is_not_claimed(desk):
    d = desk("v = np.arange(3)")
    undone = d.fail("v.resize(5, refcheck=False)")
    assert (undone.restored, undone.left) == ((), ("v (it could not be put back)",))


@pytest.mark.parametrize(
    ("cell", "reached"),
    [
        ("big.sum(); np.mean(big); np.sort(big); set(big)", False),
        ("big = np.ones(3); big[0] = 1", None),
        ("other = big.copy(); other[0] = 1", False),
        ("%time big.sum()", False),
        ("!ls\n%pip list", False),
        ("%time big[0] = 1", True),
        ("%%time\nbig[0] = 1", True),
        ("%timeit -n 1 len('a')\n%nosuch 1\n%cd ..\nbig?", False),
        ("%%html\n<big>", False),
        ("%timeit -n 1 big.fill(1)", True),
        ("%%capture\n%run script.py", True),
        ("%run script.py", True),
        ("eval('1')", True),
    ],
)
def test_the_card_warns_only_of_code_that_may_write(desk, cell, reached):
    caveats = desk("big = np.zeros(100_000)", budget=1000).caveats(cell)
    if reached is None:
        assert [caveat.partition(" (")[0] for caveat in caveats] == [
            "the old big, once the script succeeds"
        ]
    else:
        assert bool(caveats) is reached


def test_what_an_unknown_magic_changes_without_naming_it_is_still_put_back(desk):
    d = desk("v = [1]; stream = iter('ab')")
    snapshot = d.snapshots.begin("get_ipython().run_line_magic('mine', '')", False)
    d["v.clear()"]
    undone = snapshot.rollback()
    assert (d["v"], undone.restored, undone.left) == ([1], ("v",), ())


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_second_stop_does_not_cut_a_rollback_short(desk):
    d = desk(
        "import signal\n"
        "class Stopper:\n"
        " def __del__(self): signal.raise_signal(signal.SIGINT); stops.append(1)\n"
        "stops = []; v = [1]"
    )
    handler = signal.getsignal(signal.SIGINT)
    d.snapshots.salvage["earlier"] = d["Stopper()"]  # dropped in the middle of the next rollback
    with pytest.raises(KeyboardInterrupt):  # once all is back
        d.fail("v.append(2)")
    assert d["v, stops"] == ([1], [1]) and signal.getsignal(signal.SIGINT) is handler


def test_objects_that_resist_inspection_do_not_stop_a_script(desk):
    d = desk(
        "import threading\n"
        "class Prickly:\n"
        " def __getattribute__(self, name): raise SystemError(name)\n"
        " __eq__ = __repr__ = __len__ = None\n"
        "v = [Prickly()]; deep = []\n"
        "for _n in range(3000): deep = [deep]\n"
        "df = pd.DataFrame({'a': [1]}); df.attrs['lock'] = threading.Lock()"
    )
    assert set(d.fail("w = v.pop(); deep.append(1); len(df)").restored) == {"v", "w", "deep"}
    assert d.run("w = v.pop()").receipts == ("v: 1 → 0 items", "w: new, Prickly")


def test_pandas_options_are_left_alone(desk):
    before = pd.describe_option(_print_desc=False)
    desk(FRAME).fail("df['n'] = 0")
    assert pd.describe_option(_print_desc=False) == before
