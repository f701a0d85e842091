"""A change counts only for the variables that really hold the changed object."""

import pytest

from tests.history.in_process import Bench, own_random_state

SETUP = (
    "import pandas as pd, numpy as np\nfrom dataclasses import dataclass",
    "@dataclass\nclass Fit:\n    a: float",
    "cfg = {'window': 2, 'limits': {'a': 1}}\nsettings = Fit(2)",
    "frames = {m: pd.DataFrame({'t': [1.0, 2.0]}) for m in 'ab'}",
)
READER = "print(cfg, settings, frames)"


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
        ["new = {}", "for m, f in frames.items():\n    new[m] = f", "new['a']['u'] = 1"],
        ["fit = Fit(cfg['limits'])", "fit.a['a'] = 5"],
        ["p = frames['a']\np['u'] = 1\np = p.dropna()"],
        ["new = [frames['a']]\nnew[0]['u'] = 1\nnew[0] = pd.DataFrame()"],
    ],
)
def test_changing_a_part_changes_what_holds_it(bench, cells):
    assert reader_is_stale_after(bench, cells)
