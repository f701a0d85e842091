"""Random scripts, failures, cells and undos, against a reference made of deep copies."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.history.in_process import Bench

SETUP = """
df = pd.DataFrame({'a': [3., 1, None, 4], 'b': [1, 2, 3, 4], 's': list('wxyz')})
twin = df
polar = pl.DataFrame({'a': [3, 1, 2], 's': list('xyz')})
arr = np.arange(6.)
box = {'items': [1, [2]], 'frame': df.copy(), 'arr': np.ones(2)}
items = box['items']
def grow(k): items.append([k]); arr[0] += k
random.seed(0); np.random.seed(0)
"""
NAMES = ("df", "twin", "polar", "arr", "box", "items", "extra")
LINES = """
df['c{k}'] = {k}
df['a'] *= {k}
df.iloc[0, 0] = {k}
df.loc[df.b > 1, 's'] = 'v{k}'
df.drop(columns='b', inplace=True)
df.dropna(inplace=True)
df.fillna(dict(a={k}), inplace=True)
df.sort_values('a', inplace=True)
df.attrs['k'] = [{k}]
df.attrs['k'].append({k})
df.rename_axis('i{k}', inplace=True)
df = df[df.a > {k}].copy()
df = twin
twin = df.assign(z={k})
twin.loc[{k} + 10] = twin.iloc[0]
polar[0, 'a'] = {k}
polar.extend(polar.clone())
polar.drop_in_place('s')
polar = polar.filter(pl.col('a') > {k})
arr += {k}
arr[::2] = np.random.rand()
np.random.shuffle(arr)
arr = arr * {k}
box['arr'][0] = random.random()
box['frame']['b'] += {k}
box['k{k}'] = df
box.pop('frame')
box['arr'] = arr
items.append({k})
items[1].append({k})
items.reverse()
items = list(items)
grow({k})
extra = items
extra = [df, arr]
extra.clear()
del extra
del twin
""".strip().splitlines()

line = st.builds(lambda text, k: text.format(k=k), st.sampled_from(LINES), st.integers(1, 3))
script = st.lists(line, min_size=1, max_size=3).map("\n".join)


def actions(*kinds):
    return st.lists(st.tuples(st.sampled_from(kinds), script), min_size=4, max_size=14)


def plain(value):
    if isinstance(value, pd.DataFrame):
        return value.to_csv(), str(value.dtypes), copy.deepcopy(value.attrs)
    if isinstance(value, pl.DataFrame):
        return value.to_dicts(), value.schema
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def reference(d):
    """Each variable's identity and a deep copy of its contents; and the random state."""
    values = {name: d.names[name] for name in NAMES if name in d.names}
    state = {name: (id(value), plain(value)) for name, value in values.items()}
    return state, pickle.dumps(eval("random.getstate(), np.random.get_state()", d.names))


def ran(d, source):
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(source, d.names)
    except Exception:  # an earlier line may have dropped what this one needs
        return False
    return True


@settings(max_examples=120)
@given(actions("script", "script", "failure", "undo"))
def test_every_failure_and_undo_returns_to_the_state_before(desk, sequence):
    d, stack = desk(SETUP), []

    def undo():
        change, expected = stack.pop()
        if change:
            assert change.touched() == () and change.undo().left == ()
        assert reference(d) == expected

    for kind, source in sequence:
        if kind == "undo":
            if stack:
                undo()
            continue
        before = reference(d)
        snapshot = d.snapshots.begin(source, looks_only=False)
        if ran(d, source) and kind == "script":
            stack.append((snapshot.commit().change, before))
        else:
            assert snapshot.rollback().left == ()
            assert reference(d) == before
    while stack:
        undo()


@settings(max_examples=120)
@given(script, script)
def test_a_held_result_leaves_nothing_and_installs_as_it_was(desk, earlier, source):
    d = desk(SETUP)
    ran(d, earlier)
    before = reference(d)
    snapshot = d.snapshots.begin(source, looks_only=False)
    ran(d, source)
    after = reference(d)
    effect, undone = snapshot.hold()
    assert (effect is not None, undone.left, reference(d)) == (True, (), before)
    assert snapshot.inputs_unchanged()
    snapshot.install()
    assert reference(d) == after
    if change := snapshot.commit().change:
        change.undo()
    assert reference(d) == before


@settings(max_examples=120)
@given(script, script, st.booleans(), st.sampled_from([None, 3000, 40]))
def test_an_undo_keeps_the_users_work_and_claims_only_what_it_did(ours, theirs, told, budget):
    d = Bench(budget)
    d.do(f"import random, numpy as np, pandas as pd, polars as pl\n{SETUP}")
    before, _ = reference(d)
    turn = d.ask("work", None, ours)
    between, _ = reference(d)
    if told or budget:  # without copies to compare with, only a cell's text gives a change away
        d.do(theirs)
    else:
        ran(d, theirs)
    edited, _ = reference(d)
    undone = d.take_back.undo(turn)
    after, _ = reference(d)
    for name in undone.restored:
        assert edited.get(name) == between.get(name)
        assert after.get(name, [None])[0] == before.get(name, [None])[0]
        if edited == between:
            assert after.get(name) == before.get(name)
