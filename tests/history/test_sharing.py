"""A change counts only for the variables that really hold the changed object."""

import pytest

from tests.history.in_process import Bench, own_random_state

SETUP = (
    "import pandas as pd, numpy as np\nfrom dataclasses import dataclass",
    "@dataclass\nclass Fit:\n    a: float",
    "cfg = {'window': 2, 'limits': {'a': 1}}\nsettings = Fit(2)\narrays = {'w': np.zeros(4)}",
    "frames = {m: pd.DataFrame({'t': [1.0, 2.0]}) for m in 'ab'}",
)
FIGURE = "from matplotlib.figure import Figure\nfig = Figure(dpi=cfg['window'])"
READER = "print(cfg, settings, frames, arrays)"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with own_random_state():
        yield Bench()


def reader_is_stale_after(bench, cells):
    """Runs the reader again once the cells below it have run."""
    reader = bench.do(*SETUP, READER)
    bench.do(*cells)
    bench.run(reader)
    return reader.id in bench.checked().stale_cells


@pytest.mark.parametrize(
    "cells",
    [
        ["p = frames['a'].shift(cfg['window'])", "p['u'] = 1"],
        ["p = frames['a'].shift(settings.a)\np['u'] = 1"],
        ["y = frames['a'].t.dropna()", "fit = Fit(*np.cumsum(y)[:1])", "fit.a = 0"],
        ["def lag(f):\n    return f.shift(cfg['window'])", "p = lag(frames['a'])", "p['u'] = 1"],
        ["v = np.zeros(4).reshape(cfg['window'], 2)", "v[0] = 1"],
        [FIGURE, "fig.clear()"],
        [FIGURE, "axs = fig.subplots(cfg['window'])", "axs[0].set_title('a')"],
        ["f = frames['a']", "g = f.dropna()", "g['u'] = 1"],
        ["new = {m: f.shift(cfg['window']) for m, f in frames.items()}", "new['a']['u'] = 1"],
        [
            "new = {}\nfor m in frames:\n    new[m] = frames[m].shift(cfg['window'])",
            "for f in new.values():\n    f.loc[0, 't'] = 0",
        ],
    ],
)
def test_changing_a_result_does_not_change_the_settings_or_frames_that_it_came_from(bench, cells):
    assert not reader_is_stale_after(bench, cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["limits = cfg.get('limits')", "limits['a'] = 5"],
        ["p = max(frames.values(), key=len)", "p['u'] = 1"],
        ["new = {m: f for m, f in frames.items() if len(f)}", "new['a']['u'] = 1"],
        ["def first():\n    return frames['a']", "p = first()", "p['u'] = 1"],
        ["v = arrays['w'].reshape(2, 2)", "v[0] = 1"],
        ["new = {}", "for m, f in frames.items():\n    new[m] = f", "new['a']['u'] = 1"],
        ["fit = Fit(cfg['limits'])", "fit.a['a'] = 5"],
        ["p = frames['a']\np['u'] = 1\np = p.dropna()"],
        ["new = [frames['a']]\nnew[0]['u'] = 1\nnew[0] = pd.DataFrame()"],
    ],
)
def test_changing_a_part_changes_what_holds_it(bench, cells):
    assert reader_is_stale_after(bench, cells)


def test_a_change_through_another_name_is_told_by_that_name(bench):
    assert reader_is_stale_after(bench, ["v = arrays['w'].reshape(2, 2)", "v[0] = 1"])
    told = "Cell 5 used `arrays`, which may share data with `v` from cell 7"
    assert told in bench.checked().stale_cells["c5"]


def test_a_file_that_its_own_cell_wrote_again_is_not_said_to_have_been_changed_after(bench):
    writer = bench.do("from pathlib import Path\nn = 1", "Path('n.txt').write_text(str(n))")
    reader = bench.do("back = Path('n.txt').read_text()")
    bench.do("n = 22")
    bench.run(writer)
    bench.run(reader)
    assert "which cell 2 last wrote from other inputs" in bench.checked().stale_cells[reader.id]


TABLE = "import pandas as pd\ndf = pd.DataFrame({'a': [1.0, None], 'd': [{}, {}]})\ndf.meta = {}"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "code",
    [
        "df['a'].fillna(0, inplace=True)",
        "df.a.replace(1, 2, inplace=True)",
        "df[df.a > 0]['a'] = 5",
        "df['a'][0] = 5",
        "df.a[df.a.isna()] = 5",
        "df['a'].iloc[0] = 5",
        "def fill(d):\n    d['a'].fillna(0, inplace=True)\nfill(df)",
        "df.fillna({'a': 0}, inplace=True)",
        "df.loc[0, 'a'] = 5",
        "df['a'] += 1",
        "df['d'][0]['key'] = 5",
        "df.at[0, 'd']['key'] = 5",
        "df.meta['key'] = 5",
        "df.index.rename('row', inplace=True)",
    ],
)
def test_a_chained_write_counts_only_if_it_reaches_the_frame(bench, code):
    def contents():
        return repr((bench.names["df"], bench.names["df"].meta))

    bench.do(TABLE)
    before = contents()
    bench.page.remove(bench.do(code))
    assert any("df" in names for _, names, _ in bench.check()) == (contents() != before)


PIPELINE = (
    "import pandas as pd\nfrom sklearn.compose import make_column_transformer\n"
    "from sklearn.linear_model import Ridge\nfrom sklearn.pipeline import make_pipeline",
    "X, y, features = pd.DataFrame({'a': [1, 2]}), [1, 2], ['a']",
    "pipe = make_pipeline(make_column_transformer(('passthrough', features)), Ridge())",
)


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("pipe.fit(X, y)", {"pipe"}),
        ("pipe[-1].set_params(alpha=9)", {"pipe"}),
        ("features.append('b')", {"pipe", "features"}),
        ("pipe[0].transformers[0][2].append('b')", {"pipe", "features"}),
    ],
)
def test_fitting_a_pipeline_leaves_its_list_of_columns_alone(bench, code, changed):
    bench.page.remove(bench.do(*PIPELINE, code))
    assert {name for _, names, _ in bench.check() for name in names} == changed
