"""What `check` says of each way in which a kernel leaves its page, and what it leaves alone."""

from pathlib import Path

import pytest

from jupyter_agent.history import report
from jupyter_agent.history.fresh_kernel import Digests, _compare
from jupyter_agent.history.outside import UNKNOWN_FILE
from jupyter_agent.history.page import Source
from tests.history.in_process import Bench, own_random_state
from tests.history.walks import PageCell

FRAME = "import pandas as pd\ndf = pd.DataFrame({'a': [1, 2], 'b': [3, 4]})"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with own_random_state():
        yield Bench()


def edit(bench, number, source, run=False):
    bench.page[number - 1].source = source
    return run and bench.run(bench.page[number - 1])


@pytest.mark.parametrize(
    ("act", "cell", "name", "reason"),
    [
        (lambda b: b.page.append(PageCell("new", "n = 0")), "new", "n", "Cell 4 has not been run"),
        (lambda b: edit(b, 3, "n = len(xs)"), "c3", "n", "Cell 3 was edited after it ran"),
        (lambda b: edit(b, 1, "xs = [5]", run=True), "c2", "xs", "ran before cell 1 changed `xs`"),
        (lambda b: b.run(b.page[1]), "c2", "xs", "Cell 2 ran more than once"),
        (lambda b: b.page.pop(1), "c3", "n", "used `xs` from a deleted cell (`xs.append(2)`)"),
        (lambda b: b.page.pop(2), "c3", "n", "the kernel holds the result of a deleted cell"),
        (lambda b: b.page.pop(0), "c2", "n", "no cell above it makes, so Run All would stop"),
        (lambda b: b.page.append(b.page.pop(1)), "c3", "n", "from cell 3, which is below it"),
        (lambda b: b.do("n / 0"), "c4", None, "fails with ZeroDivisionError"),
        (lambda b: b.page.append(PageCell("new", "n =")), "new", None, "has a syntax error"),
        (lambda b: b.page.append(PageCell("new", "%agent hi")), "new", None, "would ask a model"),
        (lambda b: (b.names.update(n=9), b.do("pass")), None, "n", "a widget, a thread or a tool"),
    ],
)
def test_each_difference_has_its_cell_variable_and_cause(bench, act, cell, name, reason):
    bench.do("xs = [1]", "xs.append(2)", "n = sum(xs)")
    assert bench.check() == []
    act(bench)
    found_cell, names, found_reason = bench.check()[0]
    assert found_cell == cell and reason in found_reason and (name is None or name in names)


@pytest.mark.parametrize(
    "source",
    [
        "df['c'] = df['a'] * 2\ndf['d'] = df.c + df.b",
        "for i in range(3):\n    total = i",
        "ax = df.plot()\nax.set_title('a')",
        "top = df.groupby('a').size().add(1).sort_values()",
        "def clean(d):\n    d = d.copy()\n    d['x'] = 1\n    return d\nout = clean(df)",
        "import numpy as np\nnp.random.seed(0)\npart = df.sample(1)",
        "df.to_csv('out.csv')\nback = pd.read_csv('out.csv')",
        "import numpy as np\nnp.save('arr', [1])\nback = np.load('arr.npy')",
        "rows = [list(row) for row in df.values]\nrows[0].append(1)",
    ],
)
def test_running_an_everyday_cell_again_is_no_difference(bench, source):
    bench.do(FRAME, source, "print(df.shape)")
    bench.run(bench.page[1])
    assert bench.check() == [] and not bench.checked().stale_cells


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("below", [(), ("total = df.b.sum()",)])
def test_every_deleted_cell_behind_a_variable_is_named(bench, order, below):
    deleted = ["df = df[df.a > 1]", "df['b'] = df.b * 2"][::order]
    bench.do(FRAME, *(f"{line}\ndf['c'] = {n}" for n, line in enumerate(deleted)), *below)
    del bench.page[1:3]
    reasons = " ".join(reason for _, _, reason in bench.check())
    assert all(f"a deleted cell (`{line}`)" in reasons for line in deleted)
    assert "df['c']" not in reasons  # one statement stands for its cell


def test_a_deleted_cell_is_named_beside_one_that_ran_twice(bench):
    bench.do("xs = [1]", "xs.append(2)")
    bench.run(bench.page[1])
    bench.do("xs.append(3)")
    bench.page.pop()
    twice, deleted = (reason for _, _, reason in bench.check())
    assert "ran more than once" in twice and "a deleted cell (`xs.append(3)`)" in deleted


def test_a_typo_that_is_mended_and_a_comment_leave_nothing_behind(bench):
    bench.do(FRAME, "df['c'] = df['typo']", "mean = df['a'].mean()")
    edit(bench, 2, "df['c'] = df['b']", run=True)
    edit(bench, 3, "# The mean\nmean = df['a'].mean()")
    assert bench.check() == []


def test_a_changed_file_is_followed_through_a_variable_and_a_function(bench, tmp_path):
    (tmp_path / "a.txt").write_text("1")
    bench.do("path = 'a.txt'", "def load():\n    return open('a.txt').read()")
    bench.do("one = open(path).read()", "two = load()")
    (tmp_path / "a.txt").write_text("22")
    assert [names for _, names, reason in bench.check() if "`a.txt`" in reason] == [
        ("one",),
        ("two",),
    ]


@pytest.mark.parametrize("path", ["D / 'a.txt'", "os.path.join('data', 'a.txt')", "f'{S}/a.txt'"])
def test_a_file_is_found_in_the_folder_that_its_line_names(bench, tmp_path, path):
    (tmp_path / "data").mkdir()
    for name in ("a.txt", "data/a.txt"):
        (tmp_path / name).write_text("1")
    bench.do(
        "import os, pathlib\nD, S = pathlib.Path('data'), 'data'", f"text = open({path}).read()"
    )
    assert bench.check() == [] and not bench.checked().unverified
    (tmp_path / "data/a.txt").write_text("22")
    assert [names for _, names, _ in bench.check()] == [("text",)]


@pytest.mark.parametrize(
    "act",
    [
        lambda b: edit(b, 2, "text = open('b.txt').read()"),
        lambda b: b.page.append(PageCell("new", "other = 'b.txt'\nmore = open(other).read()")),
        lambda b: edit(b, 1, "path = 'b.txt'", run=True),
        lambda b: Path("a.txt").unlink(),
    ],
)
def test_a_literal_path_is_not_called_computed_before_its_cell_runs(bench, act):
    for name in ("a.txt", "b.txt"):
        Path(name).write_text("1")
    bench.do("path = 'a.txt'", "text = open(path).read()")
    act(bench)
    assert bench.check() and not bench.checked().unverified


def test_a_computed_path_and_a_web_address_are_each_called_what_they_are(bench):
    Path("a1.txt").write_text("1")
    bench.do("n = 1\nread_csv = str", "text = open('a%d.txt' % n).read()")
    bench.do("table = read_csv('https://example.org/a.csv')")
    expected = [(2, UNKNOWN_FILE), (3, "the network")]
    assert bench.checked().unverified == expected
    edit(bench, 1, "n = 2\nread_csv = str")
    assert bench.checked().unverified == expected


def test_a_finding_names_or_counts_each_variable_once(bench):
    bench.do("a, b, c, d, e, f, g, h = range(8)")
    bench.page.pop()
    check = bench.checked()
    _, finding = report.of_check(check, Source.OPEN)
    assert "`e` and 3 more may differ" in finding and "It may affect" not in finding
    (tried,) = _compare(check, {"a": Digests("0")}, {}).differences
    assert tried.reason.startswith("`a` exists only in this kernel. The kernel holds the result")
    assert tried.reason.count("`a`") == 1


def test_what_reads_the_outside_is_not_verified_and_makes_its_readers_stale(bench):
    bench.do(
        "import time, random", "now = time.time_ns()", "later = now + 1", "r = random.random()"
    )
    assert bench.check() == [] and bench.checked().unverified == [
        (2, "the clock"),
        (4, "random numbers with no seed"),
    ]
    bench.run(bench.page[1])
    assert list(bench.checked().stale_cells) == ["c3"]


def test_the_remedy_begins_at_the_first_cell_whose_work_is_missing(bench):
    bench.do("xs = [3, 1, None]", "xs = xs[:2]", "other = 0", "xs = sorted(xs)", "xs = xs * 2")
    bench.run(bench.page[0])
    assert bench.check()[0][2].endswith("Run the cells again from cell 2 on.")
    for cell in bench.page[1:]:
        bench.run(cell)
    assert bench.check() == []
    bench.run(bench.page[4])
    assert bench.check()[0][2].endswith("Run the cells again from cell 1 on.")


@pytest.mark.parametrize(
    ("query", "inputs"),
    [
        ("duckdb.sql('select a, count(*) b from df where a > 0 group by a order by b')", {"df"}),
        ("duckdb.sql('select * from (select a from df) x, \"t\" -- b')", {"df", "t"}),
        ("duckdb.sql('from df join t using (c) select (select max(c) from t), a')", {"df", "t"}),
        ("duckdb.query(f'select b from {\"df\"} x, t')", {"df", "t"}),
        ("duckdb.sql(\"select * from 't.csv', df\")", {"df"}),
        ("df.query('a > 1 and b > 0')", {"df"}),
        ("df.query('b > @a')", {"df", "a"}),
        ("con.execute('select c from t').fetchall()", set()),
        ("con.execute('select c from t limit ?', [len(t)]).fetchall()", {"t"}),
    ],
)
def test_a_query_reads_its_tables_and_no_variable_named_as_a_column_or_keyword(
    bench, query, inputs
):
    frame = "pd.DataFrame({'a': [1], 'b': [2], 'c': [3]})"
    Path("t.csv").write_text("c\n3\n")
    made = {"a": "1", "b": "2", "by": "3", "df": frame, "t": "pd.DataFrame({'c': [3]})"}
    connect = "con = sqlite3.connect(':memory:')\ncon.execute('create table t (c)')"
    bench.do(f"import duckdb, sqlite3, pandas as pd\n{connect}")
    bench.do(*(f"{name} = {value}" for name, value in made.items()), f"out = {query}")
    assert "out" in bench.names
    assert {read.name for read in bench.steps.log.current().executions[-1].reads} & {
        *made
    } == inputs


@pytest.mark.parametrize(
    ("before", "code", "inputs"),
    [
        ("", "smf.ols('y ~ I(x > limit)', df)", {"limit"}),
        ("", "smf.ols('y ~ half(x) + C(g) + weights', df)", {"half", "weights"}),
        ("", "smf.ols('y ~ x + g + np.round(x, decimals=1)', df)", {"np"}),
        ("text = 'y ~ I(x > limit)'", "smf.ols(text, df)", {"limit"}),
        ("texts = ['y ~ x', 'y ~ I(x > limit)']", "[smf.ols(t, df) for t in texts]", {"limit"}),
        ("def fit(): return smf.ols('y ~ I(x > limit)', df)", "fit()", {"limit"}),
        ("def fit(limit): return smf.ols('y ~ I(x > limit)', df)", "fit(2)", set()),
        ("text = 'x > @limit'", "df.query(text)", {"limit"}),
        ("def rows(text): return df.query(text)", "rows('x > @limit')", {"limit"}),
        ("", "[df.query('x > @limit') for limit in (1, 2)]", set()),
        ("text = 'select g\\nfrom other'", "duckdb.sql(text).df()", {"other"}),
        ("start = 'from other\\n'\ntext = start + 'limit 1'", "duckdb.sql(text).df()", {"other"}),
        ("n = len(df.query('x > @limit'))", "df.query('y > @n')", set()),
        ("", "str('about ~ (limit + 1) @limit')", set()),
    ],
)
def test_a_formula_or_a_stored_query_reads_the_variables_that_it_names(bench, before, code, inputs):
    bench.do(
        "import duckdb, numpy as np, pandas as pd, statsmodels.formula.api as smf",
        "df = pd.DataFrame({'x': [1, 2, 3], 'y': [2, 1, 5], 'g': list('aab')})\nother = df.copy()",
        "limit, decimals, g, weights = 1, 2, 'a', np.ones(3)\ndef half(v): return v / 2",
        f"{before}\nout = {code}",
    )
    assert "out" in bench.names
    reads = {read.name for read in bench.steps.log.current().executions[-1].reads}
    assert reads & {"limit", "decimals", "g", "weights", "half", "np", "other"} == inputs
    assert bench.check() == []


def test_a_module_that_only_the_cell_of_a_query_imports_is_no_difference(bench):
    bench.do("import json")
    bench.page.append(PageCell("new", "import csv"))
    there = {name: Digests(f"module {name}") for name in ("json", "csv")}
    assert [each.names for each in _compare(bench.checked(), {}, there).differences] == [("csv",)]


@pytest.mark.parametrize(
    ("source", "act"),
    [
        ("con.execute('update t set a = a * 2')", "writes to a database"),
        ("con.execute('replace into t values (1)')", "writes to a database"),
        (
            "con.execute('with n as (select 1) insert into t select * from n')",
            "writes to a database",
        ),
        ("con.execute(\"select * from t where a = 'delete'\")", ""),
        ("q = 'insert into t values (1)'\ncon.execute(q)", "writes to a database"),
        ("def save():\n    con.commit()\nsave()", "writes to a database"),
        ("df.to_sql('t', con, if_exists='append', index=False)", "writes to a database"),
        ("df.to_csv('out.csv', mode='a')", "adds to a file"),
        ("with open('log', 'a') as log:\n    log.write('x')", "adds to a file"),
        ("rows = con.execute('select a from t').fetchall()", None),
        ("df[['a']].to_csv('out.csv')", None),
    ],
)
def test_what_a_cell_would_do_twice_outside_the_kernel_is_named(bench, source, act):
    connect = "import sqlite3\ncon = sqlite3.connect('a.db')\ncon.execute('create table t (a, b)')"
    bench.do(FRAME, connect, source)
    assert bench.checked().lasting_acts({"c1", "c3"}) == ({"c3": f"Cell 3 {act}."} if act else {})


def test_mending_runs_what_a_stale_cell_needs_and_no_more(bench):
    bench.do("rate = 2", "xs = [1]", "other = 0", "xs.append(rate)", "xs.append(0)")
    edit(bench, 1, "rate = 3", run=True)
    cells = bench.checked().cells_to_mend()
    assert cells == ["c2", "c4", "c5"]
    for cell in bench.page:
        if cell.id in cells:
            bench.run(cell)
    assert (bench.check(), bench.names["xs"]) == ([], [1, 3, 0])


@pytest.mark.parametrize(
    "cells",
    [
        ["a = out = []", "a.append(1)"],
        ["out = []", "add = out.append", "add(1)"],
        ["out = a = []\ndef same(v):\n    return v", "a = same(a)", "a.append(1)"],
        ["out = [[1], [2, 3]]", "longest = max(out, key=len)", "longest.append(4)"],
        ["out = []", "list(map(out.append, [1]))"],
        ["out = []", "for _, each in zip('a', [out]):\n    each.append(1)"],
        [
            "out = []\ndef fill(*lists):\n    for each in lists:\n        each.append(1)",
            "fill([], out)",
        ],
        [
            "out = []\nclass T:\n    @staticmethod\n    def fill(v):\n        v.append(1)",
            "T.fill(out)",
        ],
        [FRAME, "ds = {'a': df}", "d = ds.get('a')", "d['b'] = 0", "out = df.b.tolist()"],
        [FRAME, "yes = True", "df.drop(index=0, inplace=yes)", "out = len(df)"],
        [
            "import pandas as pd\ne = pd.DataFrame()\ne['p'] = [1, 2]",
            "e['q'] = 1",
            "out = e.q.sum()",
        ],
        ["f = open('a.txt', 'w')", "f.write('a')", "f.close()", "out = open('a.txt').read()"],
        ["import functools\nout = []", "add = functools.partial(list.append, out)", "add(1)"],
        [
            "import numpy as np\nx = np.ones((2, 2))",
            "for row in x:\n    row /= 2",
            "out = x.tolist()",
        ],
        [
            "import sqlite3\ncon = sqlite3.connect(':memory:')\ncur = con.cursor()",
            "cur.execute('create table t(a)')",
            "out = con.execute('select count(*) from t').fetchone()",
        ],
    ],
)
def test_code_follows_a_change_through_another_name(bench, cells):
    bench.do(*cells)
    for path in Path().iterdir():
        path.rename(path.with_suffix(".aside"))
    exec(bench.code("out"), rebuilt := {})
    for path in Path().glob("*.aside"):
        path.replace(path.with_suffix(".txt"))
    assert rebuilt["out"] == bench.names["out"] and bench.check() == []


def test_without_cell_ids_a_cell_is_known_by_its_source(bench):
    bench.page += [PageCell("a", "xs = [1]"), PageCell("b", "xs.append(2)")]
    for cell in (*bench.page, bench.page[1]):
        bench.run(PageCell(None, cell.source))
    assert "Cell 2 ran more than once" in bench.check()[0][2]


def test_a_database_file_that_the_notebook_writes_is_no_changed_input(bench):
    bench.do(
        f"{FRAME}\nimport sqlite3\ncon = sqlite3.connect('x.db')",
        "df.to_sql('t', con=con)",
        "con.close()",
    )
    assert bench.check() == []


def test_code_is_only_what_made_the_variable(bench):
    bench.do(
        FRAME, "import os\nunused = 1\nk = 2", "df['c'] = df.a * k\ndf['d'] = 0", "n = df.c.sum()"
    )
    assert bench.code("n") == f"{FRAME}\nk = 2\ndf['c'] = df.a * k\nn = df.c.sum()"


def test_an_undo_also_takes_back_a_later_write_that_changed_nothing(bench):
    bench.do("xs = [1]")
    bench.sidebar("add", "xs.append(2)")
    bench.do("xs.sort()")
    bench.undo(anyway=False)
    assert bench.names["xs"] == bench.rebuild(["xs"])["xs"] == [1]


def test_code_has_what_a_turn_wrote_to_a_database(bench):
    bench.do("import sqlite3\ncon = sqlite3.connect(':memory:')\ncon.execute('create table t(a)')")
    bench.sidebar("add", "con.execute('insert into t values (5)')")
    bench.do("xs = con.execute('select a from t').fetchall()")
    assert bench.rebuild(["xs"])["xs"] == [(5,)]


def test_an_out_of_date_turn_that_was_replaced_with_its_code_is_found_in_that_cell(bench):
    first = bench.do("n = 1")
    bench.page.append(prompt := PageCell("prompt", "%agent double"))
    bench.run(prompt, "m = n * 2")
    first.source = "n = 2"
    bench.run(first)
    bench.page[1] = PageCell("code", "m = n * 2")
    assert bench.check() == [("code", ("m",), "Cell 2 has not been run in this kernel. Run it.")]


def test_a_prompt_with_no_answer_may_make_what_is_missing(bench):
    bench.do("xs = [1]", "n = sum(xs)")
    bench.page[0] = PageCell("new", "%agent load xs")
    assert bench.check()[1][2].startswith(
        "Cell 2 uses `xs`, so Run All would stop there unless a new answer above it makes `xs`."
    )


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("estimator", "draws"), [("linear_model.Ridge", False), ("ensemble.BaggingRegressor", True)]
)
def test_importing_a_random_stream_is_not_drawing_from_it(kernel, estimator, draws):
    module, name = estimator.split(".")
    kernel.run(f"from sklearn.{module} import {name}\nm = {name}().fit([[1], [2]], [1, 2])")
    said = kernel.run("%agent /code m").text
    assert name in said and ("random numbers with no seed" in said) == draws


def test_the_remedy_leaves_out_cells_whose_work_the_kernel_holds(bench):
    bench.do("xs = [1]")
    bench.page.append(PageCell("agent", "%agent change xs"))
    bench.run(bench.page[1], "xs = [2]")
    bench.do("n = sum(xs)")
    bench.undo(anyway=False)
    assert bench.check()[0][2].endswith("Run the cells again from cell 2 on.")
    bench.run(bench.page[1])
    assert bench.check() == []


MODELS = (
    "import joblib, pickle\nfrom sklearn.base import is_regressor\n"
    "from sklearn.linear_model import Ridge\nfrom sklearn.pipeline import make_pipeline\n"
    "from sklearn.inspection import permutation_importance\nX, y = [[0], [1], [2]], [0, 1, 2]"
)
FITTED = "best = make_pipeline(Ridge()).fit(X, y)"


@pytest.mark.parametrize(
    ("made", "fit", "adds_up"),
    [
        ("Ridge()", "m.fit(X, y)", False),
        ("make_pipeline(Ridge())", "score = m.fit(X, y).score(X, y)", False),
        ("SGDRegressor(random_state=0)", "m.partial_fit(X, y)", True),
        ("SGDRegressor(random_state=0, warm_start=True)", "m.fit(X, y)", True),
        ("SGDRegressor(random_state=RandomState(0))", "m.fit(X, y)", True),
        ("Ridge().fit(X, y)", "m.fit(X, m.predict(X))", True),
    ],
)
def test_fitting_twice_counts_only_where_it_gives_another_model(bench, made, fit, adds_up):
    imports = "from sklearn.linear_model import SGDRegressor\nfrom numpy.random import RandomState"
    cell = bench.do(MODELS, imports, f"m = {made}", fit)
    once = bench.names["m"].predict([[5]])
    bench.run(cell)
    assert (bench.names["m"].predict([[5]]) != once) == adds_up
    assert bool(bench.check()) == adds_up


def test_a_fit_on_new_data_replaces_the_last(bench):
    fit = bench.do(MODELS, "m = Ridge()", "y = [0, 2, 4]", "m.fit(X, y)")
    bench.page[2].source = "y = [0, 3, 6]"
    bench.run(bench.page[2])
    assert [*bench.checked().stale_cells] == [fit.id]
    bench.run(fit)
    assert bench.check() == []


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        ("joblib.dump({'model': best}, 'model.joblib')", False),
        ("print(is_regressor(best))", False),
        ("best.set_params(ridge__alpha=9)", True),
        ("for step in best: step.alpha = 9", True),
    ],
)
def test_a_step_that_only_may_have_changed_a_model_is_judged_by_its_code(bench, code, changes):
    fitted = bench.do(MODELS, FITTED)
    bench.page.append(cell := PageCell("step", "%agent use it"))
    bench.run(cell, code)
    bench.run(fitted)
    assert any("best" in names for _, names, _ in bench.check()) == changes


@pytest.mark.parametrize(
    ("code", "warns"),
    [
        ("joblib.dump({'model': best}, 'model.joblib')", False),
        ("saved = pickle.dumps(best)", False),
        ("weights = permutation_importance(best, X, y)", False),
        ("pickle.dumps(best.fit(X, y))", True),
    ],
)
def test_saving_or_evaluating_a_model_is_no_change_that_undo_would_miss(bench, code, warns):
    bench.do(MODELS, FITTED)
    assert bool(bench.snapshots.caveats(code)) == warns


def test_a_cell_that_was_edited_back_is_said_to_be_edited(bench):
    bench.do("xs = [1, 2]", "n = sum(xs)\nprint(n)")
    edit(bench, 2, "n = max(xs)\nprint(n)", run=True)
    edit(bench, 2, "n = sum(xs)\nprint(n)")
    (why,) = bench.checked().stale_cells.values()
    assert why.startswith("Cell 2 was edited after it ran.")


@pytest.mark.parametrize(
    ("number", "source", "run", "remedy"),
    [
        (1, "rate = 3", True, "Run the cells again from cell 2 on."),
        (3, "n = rate\ntotal = total * rate + 1", False, "Run the cells again from cell 2 on."),
        (4, "half = total / 4", False, "Run it again."),
    ],
)
def test_a_cell_that_used_up_its_input_is_not_just_run_again(bench, number, source, run, remedy):
    bench.do("rate = 2", "total = 100", "n = rate\ntotal = total * rate", "half = total / 2")
    edit(bench, number, source, run)
    assert bench.check()[0][2].endswith(remedy)


def test_mending_a_cell_that_reads_a_database_takes_along_what_it_outdates(bench):
    bench.do("import sqlite3\ncon = sqlite3.connect(':memory:')")
    query = bench.do("k = 1\nrows = con.execute('select 1').fetchall()")
    bench.do("n = len(rows)", "apart = 2", "print(n)")
    query.source = query.source.replace("k = 1", "k = 2")
    cells = bench.checked().cells_to_mend()
    assert cells == ["c2", "c3", "c5"]
    for cell in (cell for cell in bench.page if cell.id in cells):
        bench.run(cell)
    assert bench.checked().cells_to_mend() == []


@pytest.mark.parametrize("failure", ["d.nope", "stop()"])
@pytest.mark.parametrize(
    "source",
    [
        "df['c'] = twice(df)",
        "df['a'] = df.apply(twice, axis=1)",
        "df.loc[:, 'a'] = twice(df)",
        "df['a'] += twice(df)",
        "df += twice(df).sum()",
        "df = df.assign(a=lambda d: twice(d))",
        "df.columns = twice(df)",
    ],
)
def test_a_function_that_fails_leaves_its_callers_assignment_undone(bench, source, failure):
    bench.do(FRAME, "def stop():\n    raise KeyboardInterrupt")
    bench.do(f"def twice(d):\n    return {failure} * 2", source)
    edit(bench, 3, "def twice(d):\n    return d.a * 2", run=True)
    bench.run(bench.page[3])
    assert bench.check() == []


@pytest.mark.parametrize(
    "source",
    ["df['c'] = spoil(df)", "df['a'] += 1; df['c'] = n", "for _ in 'x':\n    df['a'] += 1\n    n"],
)
def test_what_a_failed_run_may_have_changed_is_put_down_to_that_run(bench, source):
    bench.do(FRAME, "def spoil(d):\n    d['a'] += 1\n    return n", "pass", source)
    edit(bench, 3, "n = 1", run=True)
    bench.run(bench.page[3])
    assert "may have used `df` from a run of cell 4 that failed midway" in bench.check()[0][2]


def test_the_cells_below_a_failure_share_one_line(bench):
    bench.do("a = 1", "1 / 0")
    bench.page += [PageCell(name, f"{name} = a") for name in "xyz"]
    _, failed, waiting = report.of_check(bench.checked(), Source.OPEN)
    assert failed.startswith("- Cell 2 fails")
    assert waiting == "- Cells 3, 4 and 5 have not been run. Run them, in that order."


def test_a_variable_is_not_said_to_come_from_a_cell_that_only_made_its_input(bench):
    bench.do("xs = [1]", "k = 2", "xs.append(k)", "xs = sorted(xs)")
    edit(bench, 2, "k = 3", run=True)
    bench.run(bench.page[2])
    assert "used `xs`, which depends on an earlier version of cell 2" in bench.check()[0][2]


def test_a_cell_moved_above_the_table_whose_columns_it_uses_would_stop_run_all(bench):
    bench.do(FRAME, "df['c'] = df.a * df.b")
    bench.page.reverse()
    assert "no cell above it makes, so Run All would stop there" in bench.check()[0][2]


@pytest.mark.parametrize(
    "source",
    [
        "texts = [open(f'lab_{y}.txt').read() for y in (10, 11)]",
        'texts = [open(f"lab_{y:02}.txt").read() for y in range(10, 12)]',
        "for y in years:\n    text = open(f'{stem}_{y}.txt').read()",
        "year = 11\ntext = open(f'lab_{year}.txt').read()",
    ],
)
def test_the_files_that_an_f_string_spells_are_watched(bench, source):
    for year in (10, 11, 12):
        Path(f"lab_{year}.txt").write_text("1")
    bench.do("years, stem, year = [10, 11], 'lab', 12", source)
    Path("lab_12.txt").write_text("22")
    assert bench.check() == [] and not bench.checked().unverified
    Path("lab_11.txt").write_text("22")
    assert "lab_11.txt`, which has changed since" in bench.check()[0][2]


@pytest.mark.parametrize(
    "source",
    [
        "texts = [open(f'lab_{y}.txt').read() for y in years if y > 10]",
        "years.pop(0)\ntexts = [open(f'lab_{y}.txt').read() for y in years]",
        "for y in [10]:\n    y += 1\n    text = open(f'lab_{y}.txt').read()",
        "y += 1\ntext = open(f'lab_{y}.txt').read()",
        "text = open(f'lab_{y + 1}.txt').read()",
    ],
)
def test_an_f_string_whose_values_are_not_certain_is_not_guessed(bench, source):
    for year in (10, 11):
        Path(f"lab_{year}.txt").write_text("1")
    bench.do("years, y = [10, 11], 10", source)
    Path("lab_10.txt").write_text("22")
    assert bench.check() == [] and bench.checked().unverified == [(2, UNKNOWN_FILE)]


def test_the_report_names_an_old_output_where_no_variable_differs(bench):
    first, second = bench.do("a = 1"), bench.do("print(a)")
    for source, cells in (("a = 2", (first, second)), ("a = 1", (first,))):
        first.source = source
        for cell in cells:
            bench.run(cell)
    assert report.of_check(bench.checked(), Source.OPEN) == [
        "Restart and Run All would rebuild this kernel.",
        "Output that is out of date: cell 2.",
    ]


def test_the_change_of_a_deleted_cell_is_mended_without_a_restart(bench):
    bench.do("slow = 1", "xs = [slow]", "xs.append(2)")
    bench.page.pop()
    ((_, _, reason),) = bench.check()
    assert reason.endswith("or else run the cells again from cell 2 on.")
    bench.run(bench.page[1])
    assert not bench.check()
