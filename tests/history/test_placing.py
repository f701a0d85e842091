"""Where a sidebar script's cell goes."""

import pytest

from tests.history.in_process import Bench, own_random_state
from tests.history.walks import PageCell

FRAME = "import pandas as pd\ndf = pd.DataFrame({'a': [1, 2], 'b': [3, 4]})"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with own_random_state():
        yield Bench()


@pytest.mark.parametrize(
    ("later", "script"),
    [
        ("df['b'] = df.b * 2", "df['a'] = df.a + 1\ndf.loc[df.a > 2, 'a'] = 0"),
        ("df['b'] = df.b * 2", "df['c'] = 1\ndf['d'] = df.b + df.c"),
        ("total = df.a.sum()", "df['a'] = df.a * 10"),
        ("df['c'] = 1", "df['c'] = 2"),
    ],
)
@pytest.mark.parametrize("typo", ["df.typo", "df['x'] = df.typo"])
def test_a_typo_above_does_not_pull_a_script_over_what_it_followed(bench, typo, later, script):
    bench.do(FRAME, typo, later)
    bench.sidebar("change it", script)
    assert bench.page[-1].source == script
    del bench.page[1]
    assert bench.run_all() == (bench.values(), True)


@pytest.mark.parametrize("failing", ["df.c.sum()", "size = df.size\nn = df.c.sum()"])
def test_a_script_goes_above_the_cell_that_failed_for_want_of_it(bench, failing):
    bench.do(FRAME, failing, "k = 1", "df.head()")
    bench.sidebar("add it", "df['c'] = df.a + df.b")
    assert bench.page[1].source == "df['c'] = df.a + df.b"


def test_a_script_goes_above_an_unrun_cell_that_would_change_its_input(bench):
    bench.do(FRAME)
    bench.page.append(PageCell("unrun", "df = df.head(1)"))
    bench.sidebar("sum it", "n = df.a.sum()")
    assert bench.page[1].source == "n = df.a.sum()"
