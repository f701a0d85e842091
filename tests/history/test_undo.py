"""Undo, stale answers, `/check` and `/code`, as a user meets them in a real kernel."""

import os
import re
import runpy

import pytest

from tests.history.in_process import own_random_state
from tests.history.test_walks import User
from tests.history.walks import PageCell
from tests.support.model_server import Reply, call, script

FRAME = "import pandas as pd\ndf = pd.DataFrame({'a': [1, 1, 2, 3]})"


@pytest.fixture
def user(start_kernel, model, workspace):
    return User(start_kernel, model, workspace)


def prompts(user):
    return user.kernel.value(
        "[t.prompt for t in get_ipython().meta['jupyter_agent'].history.turns()]"
    )


def test_an_undo_asks_before_it_loses_work_and_names_what_it_outdates(user):
    kernel = user.kernel
    user.add(FRAME)
    user.add("%agent dedupe", script="df = df.drop_duplicates()")
    user.add("df['note'] = 'x'")
    cancelled = kernel.run("%agent /undo", click=["Cancel"])
    assert "df was changed after this turn in cell 3" in cancelled.cards[0]
    assert "was not undone" in kernel.run("%agent /undo", headless=True).text
    assert (prompts(user), kernel.value("df.shape")) == (["dedupe"], (3, 2))
    assert "df: 3 → 4 rows" in kernel.run("%agent /undo", click=["Restore anyway"]).text
    assert (prompts(user), kernel.value("df.shape")) == ([], (4, 1))

    user.add("%agent double", script="ys = [2 * x for x in df.a]")
    user.add("total = sum(ys)")
    assert "cell 5 (total)" in kernel.run("%agent /undo").text
    asked = len(user.model.requests)
    kernel.run("%agent double", cell=user.page[3].id, click=["Leave it undone"])
    assert len(user.model.requests) == asked

    user.add("%agent first", script="p = 1")
    user.add("%agent second", script="q = 1\ndf['a'] *= 2")
    user.page.pop()
    assert any("df" in names and "is in no cell" in why for _, names, why in user.check())
    assert "Undid “second”" in kernel.run("%agent /undo").text
    assert (prompts(user), kernel.value("int(df.a.sum())")) == (["first"], 7)

    user.page[-1] = PageCell("replaced", "p = 1")  # as Replace with code does
    user.save()
    assert "its code in cell 6, which Run All" in kernel.run("%agent /undo").text


def test_an_undo_claims_no_more_than_it_did_and_doubts_no_more_than_it_must(user):
    def undone(code):
        user.add("%agent go", script=code)
        user.page.pop()
        return user.kernel.run("%agent /undo", headless=True).text.strip()

    user.add(f"{FRAME}\nimport sqlite3\ncon = sqlite3.connect(':memory:')")
    user.add("con.executescript('CREATE TABLE t(a); INSERT INTO t VALUES (1)')")
    user.add(
        "RATE, seen = 2, []\n"
        "def scaled(a):\n    seen.append(a)\n    return a * RATE\n"
        "def by_row(row):\n    return scaled(row['a'])\n"
        "def logged(a):\n    return __import__('logging').debug(a)"
    )
    text = undone("df['b'] = df.apply(by_row, axis=1)")
    assert text.startswith("Undid “go”.") and "Not " not in text
    assert user.kernel.value("(list(df), seen)") == (["a"], [])

    text = undone("df['b'] = df.a.apply(logged)")
    assert text.startswith("Undid “go”.") and "Not put back" not in text
    assert "Not checked: whether a script changed anything else" in text and "import" in text

    text = undone("n = con.execute('DELETE FROM t').rowcount")
    assert text.startswith("Only partly undid “go”") and "SQL wrote to a database" in text

    text = undone("con.execute('INSERT INTO t VALUES (2)')")
    assert "so it was not undone" in text and "SQL wrote to a database" in text

    text = undone("df = pd.concat([df[2:], df.tail(1)])")
    assert "df: 3 → 4 rows (1 removed, 2 added)" in text


def test_forgetting_a_turn_of_an_earlier_kernel_does_not_claim_to_undo_it(user):
    user.add("%agent set", script="n = 1")
    user.restart()
    text = user.kernel.run("%agent /undo", click=["Forget it"]).text
    assert "Removed “set” from the conversation, but put back none" in text and "Undid" not in text


def test_asking_again_never_applies_a_change_twice_unasked(user):
    user.add("xs = [1006]")
    user.add("%agent double", script="xs[0] *= 2")
    user.add("%agent add", script="xs.append(1)")
    user.model.replies = [script("xs[0] *= 2"), "Doubled."]
    again = {"code": "%agent --fresh double", "cell": user.page[1].id}
    assert "No model was asked" in user.kernel.run(**again, headless=True).text
    assert user.kernel.value("xs") == [2012, 1]
    assert "by the turn “add”" in user.kernel.run(**again, click=["Restore anyway"]).cards[0]
    assert user.kernel.value("xs") == [2012]


def test_a_stale_answer_and_its_follow_up_are_marked_everywhere(user, workspace):
    (workspace / "a.csv").write_text("a\n1\n")
    user.add("import pandas as pd\ndf = pd.read_csv('a.csv')")
    user.add("%agent total?", script="df.a.sum()")
    user.page.append(follow_up := PageCell("follow", "%agent is that much?"))
    user.model.replies = ["No."]
    user.outputs["follow"] = user.kernel.run(follow_up.source, cell="follow").outputs

    (workspace / "a.csv").write_text("a\n50\n")
    assert user.kernel.run("%agent /history").text.count("This answer is stale") == 2
    user.restart()
    last = [user.run(cell) for cell in user.page][-1].text
    assert "This answer is stale" in last and "No code was run" in last
    user.restart()
    for form in ("md", "html", "py", "ipynb"):
        for _ in range(2):
            assert user.kernel.run(f"%agent /export out.{form}", cell=form).status == "ok"
        assert (workspace / f"out.{form}").read_text().count("This answer is stale") == 2
    assert "displayhook(df.a.sum())" in (workspace / "out.py").read_text()
    user.add("%agent and now?")
    assert user.model.sent().count("Stale, so do not rely on it") == 2


def test_a_turn_that_only_edited_a_file_is_not_said_to_have_used_the_data(user, workspace):
    (workspace / "a.csv").write_text("a\n1\n")
    user.add("import pandas as pd\ndf = pd.read_csv('a.csv')")
    user.add("%agent total?", script="df.a.sum()")
    user.page.append(edit := PageCell("edit", "%agent start a readme"))
    user.model.replies = [call("create_file", path="README.md", content="Sales"), "Written."]
    user.outputs["edit"] = user.kernel.run(edit.source, cell="edit").outputs

    (workspace / "a.csv").write_text("a\n50\n")
    assert user.kernel.run("%agent /history").text.count("This answer is stale") == 1


def test_exports_and_replays_hold_the_agents_draws_and_a_failed_scripts_good_lines(user, workspace):
    user.add(f"import numpy as np\nnp.random.seed(0)\n{FRAME}\nxs = [1]")
    user.add("%agent some rows", script="one = df.sample(2).index.tolist()\none")
    user.add("%agent other rows", script="two = df.sample(4).index.tolist()")
    user.add("mine = np.random.randint(1000)")
    user.page.append(fit := PageCell("fit", "%agent fit it"))
    taking = "import jupyter_agent\nfit = jupyter_agent.salvage['fit']"
    user.model.replies = [
        script("xs.append(2)\nfit = sum(xs)\nprint(fti)"),
        script(taking),
        "Done.",
    ]
    user.kernel.run("%agent /set approve ask")
    run = user.kernel.run(fit.source, cell="fit", click=["Allow once"])
    user.outputs["fit"] = run.outputs
    assert "reproducible" not in run.text and user.check() == []

    names = "(one, two, mine, fit, xs)"
    live = user.kernel.value(names)
    assert live[3:] == (3, [1])
    user.kernel.run("%agent /export all.py")
    user.kernel.run("%agent /code one two mine fit xs --save some.py")
    for name in ("all.py", "some.py"):
        assert "jupyter_agent" not in (workspace / name).read_text()
        with own_random_state():
            assert eval(names, runpy.run_path(str(workspace / name))) == live
    user.kernel.run("%agent /set approve all")
    assert user.kernel.value("__import__('jupyter_agent').check(run=True)") == []


def test_check_run_finds_what_the_record_cannot_and_asks_before_side_effects(user, workspace):
    user.add("import operator\nxs = [1]")
    user.add("operator.iadd(xs, [2])")
    user.run(user.page[1])
    assert user.check() == []
    user.add("open('log.txt', 'a').write('x')")
    user.kernel.run("%agent /set approve ask")
    assert "approve=all" in user.kernel.run("%agent /check --run", headless=True).error
    assert (workspace / "log.txt").read_text() == "x"
    text = user.kernel.run("%agent /check --run", click=["Run it"]).text
    assert "`xs` is list 3 in this kernel, and list 2 after Run All" in text

    user.page.append(PageCell("wait", "import threading\nthreading.Event().wait()"))
    user.save()
    user.kernel.run("%agent /set approve all")
    run = user.kernel.start("%agent /check --run")
    user.kernel.until(run, lambda: "Running cell 4" in run.text)
    user.kernel.interrupt()
    assert "Stopped" in user.kernel.finish(run).error
    assert user.kernel.value("__import__('psutil').Process().children()") == []


def test_running_a_denied_or_continued_cell_again_still_shows_what_happened(kernel, model):
    kernel.run("xs = [1]")
    model.will(script("xs.clear()"), "Done.")
    kernel.run("%agent empty it", cell="a", click=["Deny"])
    assert "denied" in kernel.run("%agent empty it", cell="a").text

    model.will(script("print(xs)"), Reply("Half", finish="length"), "The other half.")
    kernel.run("%agent explain", cell="b")
    for _ in range(2):
        assert "The other half." in kernel.run("%agent /continue", cell="c").text


def test_a_turn_belongs_to_the_statement_that_asked_it(user):
    user.add("import jupyter_agent\nxs = [1]\ndef grow():\n    return jupyter_agent.ask('grow')")
    user.add("xs.append(2)\ngrow()\nn = sum(xs)", script="xs.append(3)")
    user.page.append(
        loop := PageCell("loop", "for v in (4, 5):\n    jupyter_agent.ask(f'add {v}')")
    )
    user.model.replies = [script("xs.append(v)"), "Done."] * 2
    user.save()
    user.kernel.run(loop.source, cell=loop.id)
    assert (user.values()["xs"], user.check()) == ([1, 2, 3, 4, 5], [])
    assert "may" not in user.kernel.run("%agent /code n").text
    assert "used `v` while `for v in" in user.kernel.run("%agent /code xs").text

    user.add("m = len(grow().answer)")
    assert "calls the agent" in user.kernel.run("%agent /code m").text
    user.page[1].source = "n = 6"
    assert any("xs" in names for _, names, _ in user.check())


def test_check_run_compares_objects_by_their_attributes_or_says_that_it_cannot(user):
    user.add("import argparse, io, operator\nsame = argparse.Namespace(a=1)\nfile = io.StringIO()")
    user.add("other = argparse.Namespace(xs=[1])")
    user.add("operator.iadd(other.xs, [2])")
    user.run(user.page[2])
    text = user.kernel.run("%agent /check --run").text
    assert "`other` (Namespace) has other content after Run All" in text and "same`" not in text
    assert "Not compared, since they cannot be read reliably: `file`." in text


def test_an_undo_names_no_loop_variable_of_the_agents(user):
    user.add("xs = [1]")
    user.add("%agent grow", script="for n in (1, 2):\n    xs.append(n)")
    user.add("%agent grow more", script="for n in (3, 4):\n    xs.append(n)")
    for receipt in ("xs: 5 → 3 items", "xs: 3 → 1 item"):
        lines = [line.strip() for line in user.kernel.run("%agent /undo").text.strip().splitlines()]
        assert lines[1:] == ["Changes taken back: xs.", receipt]
    assert user.kernel.value("'n' not in dir()")


def test_a_partial_undo_outdates_only_the_readers_of_what_it_took_back(user):
    user.add("xs, ys = [1], [1]")
    user.add("%agent grow", script="xs.append(2)\nys.append(2)")
    user.add("xs.append(3)")
    user.add("total = sum(ys)")
    said = user.kernel.run("%agent /undo", click=["Restore only the rest"]).text
    assert "what was taken back: cell 4 (total)." in said


def test_check_run_tells_another_order_of_rows_from_other_content(user):
    user.add("import pandas as pd, polars as pl\nrows = {'g': ['a', 'b'], 'x': [1, 2]}")
    user.add("p = pl.DataFrame(rows); s = pd.Series([1, 2], ['a', 'b']); t = s.copy()")
    user.add("p = p.reverse(); s = s[::-1]; t[:] = [2, 1]")
    del user.page[-1]
    user.add("n = 1")
    text = user.kernel.run("%agent /check --run").text
    assert "`p` (DataFrame 2×2) has the same rows after Run All, but in another order." in text
    assert "`s` (Series 2) has the same rows" in text and "`t` (Series 2) has other content" in text


def test_a_cells_id_is_shown_to_the_model_but_not_to_readers(user, model, workspace):
    model.will("Use another name.")
    user.add("%agent Fix the NameError in cell 2 (3e796542).")
    assert "cell 2 (3e796542)" in model.sent()
    assert "NameError in cell 2." in user.kernel.run("%agent /history").text
    for name in ("out.md", "out.html", "out.py"):
        user.kernel.run(f"%agent /export {name}")
        assert "NameError in cell 2." in (workspace / name).read_text()


def test_an_undo_takes_back_every_step_that_changed_one_variable(kernel, model):
    kernel.run(f"{FRAME}\nxs = [1]\nsame = xs")
    steps = ["df['b'] = 1\nxs.append(2)", "df = df.drop_duplicates()\nsame.append(3)", "df *= 2"]
    model.will(*map(script, steps), "Done.")
    kernel.run("%agent clean", click=["Allow always"])
    said = kernel.run("%agent /undo").text
    assert kernel.value("(df.to_dict('list'), xs)") == ({"a": [1, 1, 2, 3]}, [1])
    assert "Undid “clean”" in said
    assert "Not put back" not in said


@pytest.mark.parametrize(
    "then", ["fit = 3", "import jupyter_agent\nfit = jupyter_agent.salvage['fit']"]
)
def test_a_failed_script_that_deleted_a_variable_leaves_the_notebook_sound(user, then):
    user.add("xs, old = [1, 2], [0]")
    user.page.append(fit := PageCell("fit", "%agent fit it"))
    failing = "xs.append(0)\ndel old\nfit = sum(xs)\nprint(fti)"
    user.model.replies = [script(failing), script(f"{then}\nold.append(fit)"), "Done."]
    user.save()
    user.outputs["fit"] = user.kernel.run(fit.source, cell="fit").outputs
    assert user.check() == []
    user.restart(replay="only")
    assert [user.run(cell).status for cell in user.page] == ["ok", "ok"]
    assert user.kernel.value("(xs, old)") == ([1, 2], [0, 3])


@pytest.mark.heavy
@pytest.mark.parametrize("line", ["count()", "random.seed(5)", "random.random()", "keep(1)"])
def test_what_a_failed_script_did_and_was_put_back_is_not_in_the_record(user, line):
    counting = "def count():\n    global n\n    n += 1"
    user.add(f"import random\nrandom.seed(0)\nn, xs = 0, []\nkeep = xs.append\n{counting}")
    user.add("%agent fit it", script=f"{line}\nfit = 3\nprint(fti)")
    user.add("total = n + len(xs) + random.random()")
    assert user.check() == []


@pytest.mark.heavy
def test_a_salvage_whose_lines_would_change_other_variables_again_is_not_reproducible(user):
    user.add("n = 0\ndef count():\n    global n\n    n += 1\n    return n")
    taking = "import jupyter_agent\nfit = jupyter_agent.salvage['fit']"
    user.model.replies = [script("fit = count()\nprint(fti)"), script(taking), "Done."]
    assert "Not reproducible" in user.kernel.run("%agent fit it").text
    assert user.kernel.value("(n, fit)") == (0, 1)


def test_a_loop_that_was_stopped_is_called_so_by_code_and_check(user):
    user.add("xs = []\nfor n in range(9):\n    xs.append(n)\n    raise KeyboardInterrupt")
    assert "was stopped, but here it runs on" in user.kernel.run("%agent /code xs").text
    user.page.pop()
    user.add("m = 1")
    assert "was stopped midway and is not in the notebook" in str(user.check())


def test_a_denied_or_stopped_turn_rests_on_nothing_that_it_did_not_keep(user):
    kernel = user.kernel
    user.add("xs = [1]")
    user.add("%agent total?", script="print(sum(xs))")
    kernel.run("%agent /set approve ask")
    user.model.replies = [script("xs.clear()"), "I left xs as it is."]
    kernel.run("%agent empty xs", cell="denied", click=["Deny"])
    kernel.run("%agent /set approve all")
    waiting = "import threading\nprint('begun', flush=True)\nthreading.Event().wait()"
    user.add("%agent wait", script=f"ys = xs * 2\n{waiting}", stop=True)
    user.page[0].source = "xs = [2]"
    user.run(user.page[0])
    assert kernel.run("%agent /history").text.count("This answer is stale") == 1


def test_check_run_leaves_its_output_files_counted_as_the_cells_own(user, workspace):
    user.add("from pathlib import Path\nn = 1")
    user.add("Path('out.txt').write_text(str(n))")
    user.add("back = Path('out.txt').read_text()")
    user.kernel.run("%agent /check --run")
    check = "get_ipython().meta['jupyter_agent'].timeline.status.check()[0]"
    asks_first = f"[*{check}.lasting_acts({{{user.page[1].id!r}}}).values()]"
    assert (user.check(), user.kernel.value(asks_first)) == ([], [])
    (workspace / "out.txt").write_text("by hand")
    assert "Cell 2 overwrites out.txt" in user.kernel.value(asks_first)[0]


def test_advice_after_an_undo_allows_for_what_the_turn_had_made(user):
    user.add(FRAME)
    user.add("%agent go", script="df['b'] = df.a * 2\ndf.to_csv('out.csv')")
    user.add("df = df[df.b > 0]")
    user.add("back = pd.read_csv('out.csv')")
    undone = user.kernel.run("%agent /undo", click=["Restore anyway"])
    assert "df was set again or changed after this turn in cell 3" in undone.cards[0]
    column, file, *_ = (reason for _, _, reason in user.check())
    assert "a turn that was undone (`df['b'] = df.a * 2`). Without that code it may fail" in column
    assert file.startswith("Cell 4 uses `out.csv`, which no cell above it makes")
    assert "It came from a turn that was undone" in file


@pytest.mark.parametrize("ending", ["", "\n1 / 0"])
def test_a_file_that_was_put_back_is_as_the_cells_read_or_wrote_it(user, workspace, ending):
    (workspace / "config.json").write_text("1")
    os.utime(workspace / "config.json", (1, 1))  # so that no cell seems to have just written it
    user.add("from pathlib import Path\nn = Path('config.json').read_text()")
    user.add("for m in 'ab':\n    Path(f'{m}.txt').write_text(n)")
    user.add("back = Path('a.txt').read_text()")
    overwrite = "Path('config.json').write_text('22')\nPath('a.txt').write_text('22')"
    check = "get_ipython().meta['jupyter_agent'].timeline.status.check()[0]"
    for _ in range(2):
        user.add("%agent save both", script=overwrite + ending)
        user.kernel.run("%agent /undo")
        user.page.pop()
        assert user.check() == []
        assert user.kernel.value(f"{check}.lasting_acts({{{user.page[1].id!r}}})") == {}
    (workspace / "config.json").write_text("3")
    assert "`config.json`, which has changed" in str(user.check())


@pytest.mark.heavy
def test_check_run_does_not_blame_the_notebook_for_this_kernels_lock(user):
    user.add("import duckdb\ncon = duckdb.connect('books.duckdb')")
    user.kernel.run("%agent /set approve all")
    assert "Not checked: cell 1 needs a file" in user.kernel.run("%agent /check --run").error


@pytest.mark.heavy
def test_check_run_does_not_blame_the_notebook_for_a_step_that_asks(user):
    user.add("xs = [1]")
    user.add("%agent --mode discuss add one", script="xs.append(2)")
    run = user.kernel.run("%agent /check --run")
    assert "Not checked: a step in cell 2 asks" in run.error, run.text


def test_an_undo_calls_no_variable_out_of_date_that_it_has_just_restored(user):
    user.add(FRAME)
    user.add("%agent convert", script="df['a'] = df.a * 9")
    user.add("df['a'] = df.a * 9\ntotal = df.a.sum()")
    user.page.pop()
    user.save()
    text = user.kernel.run("%agent /undo", click=["Restore anyway"]).text
    assert "they used what was taken back: total." in text
    assert user.kernel.value("df.a.tolist()") == [1, 1, 2, 3]


@pytest.mark.parametrize(
    "write",
    [
        call("run_sql", query="UPDATE invoices SET amount = 5", connection="con"),
        script("con.execute('delete from main.invoices')\ncon.commit()"),
    ],
)
def test_the_agents_write_outdates_what_was_read_from_that_table(user, model, write):
    user.add(
        "import sqlite3, pandas as pd\n"
        "con, other = sqlite3.connect('a.db'), sqlite3.connect('b.db')\n"
        "for each in (con, other):\n"
        "    each.executescript('create table invoices as select 1 amount; create table plans(a)')"
    )
    user.add("query = 'select * from Invoices'\ndf = pd.read_sql(query, con)")
    user.add("plans = pd.read_sql('select * from plans', con)")
    user.add("theirs = pd.read_sql('select * from invoices', other)")
    user.add("%agent total", script="print(df.amount.sum())")
    user.add("%agent count plans", script="print(len(plans))")
    user.add("doubled = df * 2")
    user.page.append(cell := PageCell("write", "%agent correct it"))
    user.save()
    model.replies = [script("print(len(df))"), write, "Done."]
    user.kernel.run(cell.source, cell=cell.id)

    marked = "get_ipython().meta['jupyter_agent'].timeline.status.check()[0].stale_cells"
    assert user.kernel.value(marked) == {
        user.page[1].id: "Cell 2 read the table `invoices` before the agent wrote to it. "
        "Use Restart and Run All.",
        user.page[6].id: "Cell 7 used data that was read from the table `invoices` before the "
        "agent wrote to it.",
    }
    assert [cell for cell, _, _ in user.check()][:1] == [user.page[1].id]
    _, total, plans, corrected = re.split(r"\d\. \*\*", user.kernel.run("%agent /history").text)
    assert "before the agent wrote to it" in total and "stale" not in plans + corrected


@pytest.mark.parametrize(
    "connect",
    ["sqlite3.connect('a.db')", "duckdb.connect('a.duckdb')"],
)
def test_a_write_outdates_reads_through_views_functions_cursors_and_filled_queries(user, connect):
    user.add(
        f"import duckdb, sqlite3\ncon = {connect}\nname = 't'\n"
        "con.execute('create table t as select 1 x')\ncon.execute('create table u(y int)')\n"
        "con.execute('create view v as select * from t')\n"
        "def load(table):\n    return con.execute(f'select * from {table}').fetchall()\n"
        "def rows(sql):\n    return con.execute(sql).fetchall()"
    )
    reads = [
        "a = con.execute('select * from v').fetchall()",
        "b = rows('select * from t')",
        "cur = con.cursor()\ncur.execute('select * from t')\nc = cur.fetchall()",
        "d = con.execute(f'select * from {name}').fetchall()",
        "f = load('t')",
        f"with {connect} as second:\n    print(second.execute('select * from t').fetchall())",
    ]
    for source in (*reads, "e = rows('select * from u')", "con.commit()"):
        user.add(source)
    user.add("%agent empty it", script="con.execute('delete from t')\ncon.commit()")
    marked = "get_ipython().meta['jupyter_agent'].timeline.status.check()[0].stale_cells"
    found = user.kernel.value(marked)
    assert [cell.source for cell in user.page if cell.id in found] == reads
    assert "read the database before the agent wrote to its table `t`" in found[user.page[1].id]


@pytest.mark.parametrize(
    ("code", "is_marked"),
    [
        ("con.execute('delete from t')\ncon.commit()\n1 / 0", True),
        ("con.execute('delete from t'); con.commit(); 1 / 0", True),
        ("with con:\n    con.execute('delete from t where nothing = 1')", False),
    ],
)
def test_a_write_outdates_reads_though_its_script_then_fails(user, code, is_marked):
    user.add("import sqlite3\ncon = sqlite3.connect('a.db')\ncon.execute('create table t(x)')")
    user.add("rows = con.execute('select * from t').fetchall()")
    user.add("%agent empty it", script=code)
    told = "Cell 2 read the table `t` before a failed script may have written to it."
    assert any(told in reason for _, _, reason in user.check()) == is_marked


def test_following_the_advice_clears_the_marks_of_a_write_made_from_the_old_data(user):
    marked = "get_ipython().meta['jupyter_agent'].timeline.status.check()[0].stale_cells"
    user.add(
        "import sqlite3, pandas as pd\ncon = sqlite3.connect('a.db')\n"
        "con.executescript('create table if not exists rooms as select 1 area')"
    )
    user.add("df = pd.read_sql('select * from rooms', con)")
    write = "con.execute('update rooms set area = ?', [len(df) + 4])\ncon.commit()"
    user.add("%agent correct it", script=write)
    user.add("now = pd.read_sql('select * from rooms', con)")
    assert list(user.kernel.value(marked)) == [user.page[1].id]
    user.restart()
    for cell in user.page:
        user.run(cell)
    assert user.kernel.value("get_ipython().meta['jupyter_agent'].timeline.steps.log.skipped")
    assert not user.kernel.value(marked)


def test_check_names_a_query_that_a_write_in_no_cell_outdated(user, model):
    user.add(
        "import sqlite3, pandas as pd\ncon = sqlite3.connect('a.db')\n"
        "con.executescript('create table if not exists rooms as select 1 area')"
    )
    user.add("df = pd.read_sql('select * from rooms', con)")
    model.replies = [call("run_sql", query="UPDATE rooms SET area = 5", connection="con"), "Done."]
    user.kernel.run("%agent correct it", cell="elsewhere")
    reason = "Cell 2 read the table `rooms` before the agent wrote to it. Run it again."
    assert reason in [why for _, _, why in user.check()]
    user.run(user.page[1])
    assert reason not in [why for _, _, why in user.check()]
