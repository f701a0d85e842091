"""A sidebar's answer is still judged after a restart."""

import os
import time

import pytest

from jupyter_agent.core.turn import SIDEBAR
from jupyter_agent.history.lineage import EarlierAnswers, Lineages
from tests.history.in_process import Bench, own_random_state
from tests.history.walks import PageCell, walk

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")
CELLS = ("import pandas as pd\ndf = pd.read_csv('d.csv')", "df['b'] = df['a'] * 2", "n = 1")


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "d.csv").write_text("a\n1\n2\n")
    return path


def asked(script="print(df['b'].sum())"):
    bench = Bench()
    bench.do(*CELLS)
    bench.sidebar("how much?", script)
    return bench


def reasons_now(bench):
    return [*bench.checked().stale_answers(bench.history.turns()).values()]


def reasons_after_restart(bench, run=True):
    bench.restart()
    for cell in bench.page if run else ():
        bench.run(cell)
    earlier = EarlierAnswers(bench.checked().rehearsal)
    return [why for turn in bench.history.turns() if (why := earlier.why_stale(turn))]


@pytest.mark.parametrize("run", [True, False])
def test_other_edits_and_a_copied_file_leave_it_standing(data, run):
    bench = asked()
    bench.page[1].source += "  # doubled\ndf['c'] = 0"
    bench.page[2].source = "n = 2"
    os.utime(data, (1, 1))
    assert reasons_after_restart(bench, run) == []


def test_an_edit_to_what_made_its_input_marks_it():
    bench = asked()
    bench.page[1].source = "df['b'] = df['a'] * 3"
    assert reasons_after_restart(bench) == [
        "The code or the files that make `df` have changed since this answer was written."
    ]


@pytest.mark.parametrize(
    ("script", "named"),
    [("print(df['b'].sum())", "`df`"), ("print(pd.read_csv('d.csv'))", "d.csv")],
)
def test_a_changed_file_marks_it(data, script, named):
    bench = asked(script)
    data.write_text("a\n1\n3\n")
    (reason,) = reasons_after_restart(bench)
    assert named in reason


def test_a_file_that_changed_before_the_question_marks_it(data):
    bench = Bench()
    bench.do(*CELLS)
    data.write_text("a\n1\n30\n")
    bench.sidebar("how much?", "print(df['b'].sum())")
    assert len(reasons_after_restart(bench)) == 1


def test_a_file_that_changed_before_the_answer_was_whole_marks_it(data):
    bench = asked("print(pd.read_csv('d.csv'))")
    data.write_text("a\n1\n30\n")
    (turn,) = bench.history.turns()
    turn.sources = Lineages(bench.steps.log).sources_of(turn.id)
    why = EarlierAnswers(bench.checked().rehearsal).why_stale(turn)
    assert why == "`d.csv` has changed since this answer was written."


def test_tidy_work_is_never_marked(tmp_path):
    judged = 0
    with own_random_state():
        for seed in range(int(os.environ.get("TEST_WALKS", 42))):
            walk(bench := Bench(), seed, tmp_path, tidy=True)
            judged += sum(bool(turn.sources) for turn in bench.history.turns())
            assert reasons_now(bench) == reasons_after_restart(bench) == [], seed
    assert judged > 20


@pytest.mark.parametrize("rerun", [False, True])
def test_an_input_is_said_to_have_changed_only_once_it_has(rerun):
    def reason():
        (why,) = bench.checked().stale_answers(bench.history.turns()).values()
        return why

    bench = Bench()
    bench.do(*CELLS, "df['c'] = 0")
    bench.ask("how much?", SIDEBAR, "print(df['b'].sum())")
    for cell in bench.page if rerun else ():
        bench.run(cell)
    bench.page[1].source = "df['b'] = df['a'] * 3"
    assert reason() == "It used a value of `df` that Run All would not give."
    bench.run(bench.page[1])
    assert reason() == "`df` was set again or changed after this answer was written."


@pytest.mark.parametrize("script", ["print(df['b'].sum())", "print(df)", "total = df.b.sum()"])
@pytest.mark.parametrize("line", ["df.loc[0, 'b'] = 9", "df = df[1:]", "df['b'] += 1"])
def test_a_line_added_to_the_cell_that_made_its_input_marks_it(script, line):
    bench = asked(script)
    bench.page[1].source += f"\n{line}"
    for cell in bench.page[:2]:
        bench.run(cell)
    assert reasons_now(bench) == ["`df` was set again or changed after this answer was written."]
    (reason,) = reasons_after_restart(bench)
    assert "`df`" in reason


def test_deleting_the_cell_that_changed_its_input_marks_it_at_once():
    bench = Bench()
    bench.do(*CELLS, "df['b'] /= 10")
    bench.sidebar("how much?", "print(df['b'].sum())")
    del bench.page[3:]
    assert reasons_now(bench) == ["It used a value of `df` that Run All would not give."]


@pytest.mark.parametrize(("place", "marked"), [(2, 1), (4, 0)])
def test_a_new_cell_marks_it_only_from_above_its_own(place, marked):
    bench = asked("total = df.b.sum()")
    bench.page.insert(place, PageCell("new", "df = df[1:]"))
    assert len(reasons_after_restart(bench)) == marked


@pytest.mark.parametrize("question", ["print(total)", "top = df.max()"])
@pytest.mark.parametrize(("factor", "marked"), [("2", False), ("float('nan')", True)])
def test_a_script_that_changed_nothing_does_not_mark_later_answers(question, factor, marked):
    bench = asked("df.dropna(inplace=True)")
    bench.do("total = df['a'].sum()")
    bench.sidebar("and now?", question)
    bench.page[1].source = f"df['b'] = df['a'] * {factor}"
    assert len(reasons_after_restart(bench)) == 2 * marked


@pytest.mark.parametrize(
    ("source", "marked"),
    [
        ("top = df.max() * 2\nprint(top)", True),
        ("top = df.max()\ntop = top[1:]\nprint(top)", True),
        ("top = df.max()  # of each\nn = 2\nprint(top.round())", False),
        ("top = df.max()\nprint(top)\ntop = top[1:]", False),
    ],
)
def test_an_edit_to_how_its_own_cell_makes_a_variable_marks_it(source, marked):
    bench = asked("top = df.max()\nprint(top)")
    bench.page[-1].source = source
    bench.run(bench.page[-1])
    assert len(reasons_now(bench)) == marked
    edited = "The code for `top` in cell 4 was edited after this answer was written."
    assert reasons_after_restart(bench) == [edited] * marked


LISTINGS = [
    "df = pd.concat(pd.read_csv(f) for f in glob.glob('tills/*.csv'))",
    "parts = []\nfor f in Path('tills').glob('*.csv'):\n    parts.append(pd.read_csv(f))\n"
    "df = pd.concat(parts)",
    "DATA = Path('tills')\nfiles = sorted(DATA.rglob('*.csv'))\n"
    "df = pd.concat(map(pd.read_csv, files))",
    "DATA = 'tills'\ndf = pd.concat(pd.read_csv(f) for f in glob.glob(f'{DATA}/*.csv'))",
    "df = pd.concat(pd.read_csv(os.path.join('tills', f)) for f in os.listdir('tills'))",
    "df = pd.concat(map(pd.read_csv, (Path.cwd() / 'tills').glob('*.csv')))",
    "def load(folder):\n    return pd.concat(map(pd.read_csv, Path(folder).glob('*.csv')))\n"
    "df = load('tills')",
]


@pytest.fixture
def tills(tmp_path):
    (folder := tmp_path / "tills").mkdir()
    for name in ("a.csv", "b.csv"):
        (folder / name).write_text("a\n1\n")
    return folder


def loaded(listing):
    bench = Bench()
    bench.do("import glob, os\nimport pandas as pd\nfrom pathlib import Path", listing)
    return bench


@pytest.mark.parametrize("changed", ["a.csv", "new.csv"])
@pytest.mark.parametrize("listing", LISTINGS)
def test_a_change_among_the_files_of_a_folder_marks_it(tills, data, listing, changed):
    bench = loaded(listing)
    bench.sidebar("how much?", "print(df['a'].sum())")
    data.write_text("a\n7\n")
    (tills / "a.csv").write_text("a\n1\n")
    assert reasons_after_restart(bench) == []
    (tills / changed).write_text("a\n5\n")
    (reason,) = reasons_after_restart(bench)
    assert reason.startswith("The files `tills/")


def test_a_listed_file_that_changed_before_the_question_marks_it(tills):
    bench = loaded(LISTINGS[0])
    (tills / "c.csv").write_text("a\n5\n")
    os.utime(tills / "c.csv", (later := time.time() + 1, later))
    bench.sidebar("how much?", "print(df['a'].sum())")
    assert len(reasons_after_restart(bench)) == 1


def test_files_that_it_does_not_rest_on_leave_it_standing(tills):
    bench = loaded(LISTINGS[0] + "\nn = 1")
    bench.sidebar("how much?", "print(df['a'].sum())")
    (tills / "notes.txt").write_text("hello")
    assert reasons_after_restart(bench) == []
    bench.sidebar("and n?", "print(n)")
    (tills / "a.csv").write_text("a\n5\n")
    assert len(reasons_after_restart(bench)) == 1


@pytest.mark.parametrize(
    ("listing", "marked"),
    [("glob.glob('*.csv')", 1), ("Path().glob('*.csv')", 1), ("places[0].glob('*.csv')", 0)],
)
def test_the_working_folder_counts_only_where_it_is_the_one_listed(tills, data, listing, marked):
    bench = loaded(f"places = [Path('tills')]\ndf = pd.concat(map(pd.read_csv, {listing}))")
    bench.sidebar("how much?", "print(df['a'].sum())")
    data.write_text("a\n7\n")
    assert len(reasons_after_restart(bench)) == marked


def test_a_changed_file_that_an_f_string_names_makes_it_stale(data):
    bench = Bench()
    bench.do("import pandas as pd\ndf = pd.concat([pd.read_csv(f'{n}.csv') for n in ['d']])")
    bench.sidebar("how much?", "print(df['a'].sum())")
    assert reasons_after_restart(bench) == []
    data.write_text("a\n1\n20\n")
    assert "the files that make `df` have changed" in reasons_after_restart(bench)[0]


def test_an_answer_stored_before_such_files_were_watched_still_stands(monkeypatch):
    bench = Bench()
    with monkeypatch.context() as earlier:
        earlier.setattr("jupyter_agent.history.filled_paths.filled_paths", lambda *_: {})
        bench.do("import pandas as pd\ndf = pd.concat([pd.read_csv(f'{n}.csv') for n in ['d']])")
        bench.sidebar("how much?", "print(df['a'].sum())")
    assert reasons_after_restart(bench) == []


def test_a_new_file_outdates_a_wildcards_answer_in_its_own_kernel_too(data):
    bench = asked("import glob\nprint(sum(len(pd.read_csv(f)) for f in glob.glob('*.csv')))")
    assert reasons_now(bench) == []
    data.with_name("e.csv").write_text("a\n3\n")
    assert reasons_now(bench) == [
        "The files `*.csv` have changed since they were read for this answer."
    ]


def test_a_folder_of_parquet_files_is_watched_as_a_whole(data):
    (folder := data.with_name("parts")).mkdir()
    bench = Bench()
    bench.do("import pandas as pd")
    bench.names["pd"].DataFrame({"a": [1]}).to_parquet(folder / "q1.parquet")
    bench.do("df = pd.read_parquet('parts')")
    bench.sidebar("how much?", "print(df['a'].sum())")
    assert reasons_after_restart(bench) == []
    bench.names["pd"].DataFrame({"a": [2]}).to_parquet(folder / "q1.parquet")
    assert "`parts/**/*` have changed" in reasons_after_restart(bench)[0]


def test_a_newer_cell_that_has_not_run_hides_no_mark():
    bench = asked()
    bench.page[1].source = "df['b'] = df['a'] * 3"
    (why,) = reasons_after_restart(bench)
    bench.page.append(PageCell("new", "df['c'] = 0"))
    assert EarlierAnswers(bench.checked().rehearsal).why_stale(bench.history.turns()[0]) == why
