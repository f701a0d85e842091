"""Marks on what is out of date, and where a sidebar's cells go."""

import os
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply, call, script

pytestmark = pytest.mark.browser


def test_cells_and_answers_are_marked_and_one_action_runs_them(lab, model):
    tab = lab.open("rate = 2", "xs = [rate]", "xs.append(1)", "%agent sum them", "other = 1")
    model.will(script("print(sum(xs))"), "They sum to 3.", script("print(max(xs))"), "It is 2.")
    for index in range(5):
        tab.run(index)
    tab.say("the largest?")
    marks = tab.notebook.locator(".ja-stale")

    tab.write(0, "rate = 5")
    tab.run(0)
    expect(marks).to_contain_text(["ran before cell 1 changed rate", "from cell 2", "uses xs"])
    expect(tab.exchanges.last).to_contain_text("Out of date. It used a value of xs")
    if picture := os.environ.get("TEST_SCREENSHOT"):
        tab.page.screenshot(path=picture)

    marks.first.get_by_role("button", name="Run out-of-date cells").click()
    expect(tab.cells.nth(3)).to_contain_text("This answer is stale")
    expect(marks).to_have_count(0)
    assert (tab.value("xs"), len(model.requests)) == ("[5, 1]", 4)

    tab.write(0, "rate = 5 + 0")  # an answer that is stale already is marked for a newer cause
    tab.run(0)
    expect(tab.cells.nth(3).locator(".ja-stale")).to_contain_text("uses xs")
    marks.first.get_by_role("button", name="Run out-of-date cells").click()
    expect(marks).to_have_count(0)

    tab.run(2)
    expect(marks).to_contain_text(["ran more than once"])
    tab.say("/check")
    tab.sidebar.get_by_role("button", name="Run out-of-date cells").click()
    expect(marks).to_have_count(0)
    tab.until(lambda: tab.value("xs") == "[5, 1]")


@pytest.mark.heavy
def test_a_sidebar_query_makes_no_cell_and_a_write_outdates_no_later_one(lab, model):
    with closing(sqlite3.connect(lab.root / "later.db")) as con, con:
        con.execute("create table t as select 1 n")
    setup = "import sqlite3, pandas\ncon = sqlite3.connect('later.db')"
    tab = lab.open(setup, "df = pandas.DataFrame({'n': [1]})")
    tab.run(0)
    tab.run(1)
    for table, connection in [("t", "con"), ("df", "")]:
        model.will(call("run_sql", query=f"select n from {table}", connection=connection), "One.")
        tab.say(f"look at {table}")
    tab.say("/check")
    expect(tab.exchanges.last).to_contain_text("would rebuild")
    assert len(tab.sources()) == 2
    expect(tab.sidebar).not_to_contain_text("Out of date")
    tab.write(1, "df = pandas.DataFrame({'n': [2]})")
    tab.run(1)
    expect(tab.exchanges.nth(1)).to_contain_text("Out of date")

    model.will(script("k = con.execute('update t set n = 5').rowcount\ncon.commit()"), "Done.")
    tab.say("set it", "Allow once")
    model.will(call("run_sql", query="select n from t", connection="con", name="rows"), "Five.")
    tab.say("load it")
    tab.say("/check")
    expect(tab.exchanges.last).to_contain_text("k may differ")
    expect(tab.exchanges.last).not_to_contain_text("used con")
    expect(tab.exchanges.last).not_to_contain_text("con and")


@pytest.mark.heavy
def test_running_out_of_date_cells_repeats_no_database_write_unasked(lab, model):
    def stored(sql="select n from t"):
        with closing(sqlite3.connect(lab.root / "twice.db")) as con, con:
            return con.execute(sql).fetchone()

    stored("create table t as select 1 n")
    read = "total = con.execute('select n from t').fetchone()[0] * rate"
    tab = lab.open("rate = 2", "import sqlite3\ncon = sqlite3.connect('twice.db')", read)
    for index in range(3):
        tab.run(index)
    model.will(call("run_sql", query="update t set n = n * 10", connection="con"), "Done.")
    tab.say("scale it", "Allow once")
    expect(tab.exchanges.last).to_contain_text("as a comment, so Run All will not repeat it.")
    mark = tab.cells.nth(2).locator(".ja-stale")
    expect(mark).to_contain_text("read the table t before the agent wrote to it. Run it again.")
    tab.run(2)
    expect(mark).to_have_count(0)
    _, *commented = tab.sources()[3].splitlines()
    assert commented == ["# con.execute('update t set n = n * 10')", "# con.commit()"]
    tab.say("/check")
    expect(tab.exchanges.last).not_to_contain_text("not rebuild")
    model.will(script("cur = con.execute('update t set n = n - 9')\ncon.commit()"), "Done.")
    tab.say("lower it", "Allow once")
    expect(tab.exchanges.last).to_contain_text("nor what the same script did to cur.")
    tab.say("/check")
    expect(tab.exchanges.last).to_contain_text("the agent's code that is in no cell")
    tab.restart()
    tab.command("notebook:run-all-cells")
    assert stored() == (1,)

    tab.write(3, "\n".join(line.removeprefix("# ") for line in commented))
    tab.run(3)
    tab.say("/check")

    for rate, answer, total, left in [(3, "Skip it", "30", 10), (4, "Run it too", "40", 100)]:
        tab.write(0, f"rate = {rate}")
        tab.run(0)
        tab.notebook.get_by_role("button", name="Run out-of-date cells").first.click()
        dialog = tab.page.locator(".jp-Dialog")
        expect(dialog).to_contain_text("Cell 4 writes to a database.")
        dialog.get_by_role("button", name=answer).click()
        tab.until(lambda total=total: tab.value("total") == total)
        tab.wait_for_kernel()
        assert stored() == (left,)


@pytest.mark.heavy
def test_marks_and_a_draft_come_back_after_a_reload(lab, model):
    tab = lab.open("rate = 2", "xs = [rate]", "%agent hello")
    model.will("Hello.")
    for index in range(3):
        tab.run(index)
    tab.write(0, "rate = 5")
    tab.run(0)
    tab.show_sidebar().input.fill("half a question")
    tab.save()
    tab.reload()
    expect(tab.notebook.locator(".ja-stale").first).to_contain_text("before cell 1 changed rate")
    expect(tab.show_sidebar().input).to_have_value("half a question")


@pytest.mark.heavy
def test_an_answer_is_marked_where_its_saved_output_is_older_than_the_replay(lab, model):
    tab = lab.open("rate = 2", "%agent double it", "other = 1")
    model.will(script("print(rate * 2)"), "It is 4.")
    for index in range(3):
        tab.run(index)
    tab.write(0, "rate = 5")
    tab.save()
    tab.run(0)
    mark = tab.cells.nth(1).locator(".ja-stale")
    expect(mark).to_have_count(1)
    tab.run(1)
    expect(tab.cells.nth(1)).to_contain_text("This answer is stale: rate changed")
    expect(mark).to_have_count(0)
    tab.reload()
    expect(mark).to_contain_text("rate changed since it was written")
    tab.panel("panel.content.moveCell(1, 2)")
    expect(tab.cells.nth(2).locator(".ja-stale")).to_contain_text("rate changed")


@pytest.mark.heavy
def test_a_stored_turn_shows_its_warnings_and_its_cells_present_numbers(lab, model):
    tab = lab.open("import pandas as pd", "other = 1", "df = pd.DataFrame({'n': ['1', 'TBC']})")
    for index in range(3):
        tab.run(index)
    other = tab.panel("panel.model.cells.get(1).id")
    coerce = script("df['n'] = pd.to_numeric(df.n, errors='coerce')")
    model.will(call("read_cells"), call("run_cell", id=other), coerce, "Done.")
    tab.say("/set approve all")
    tab.say("clean it")
    warning = tab.exchanges.last.locator(".ja-result .ja-warning")
    expect(warning).to_have_text("⚠ 1 value coerced to null in n ('TBC')")
    tab.save()
    tab.reload()
    tab.show_sidebar()
    turn = tab.exchanges.filter(has_text="clean it")
    expect(turn.locator(".ja-warning")).to_contain_text("1 value coerced to null in n ('TBC')")
    expect(turn).to_contain_text("Run cell 2")
    tab.panel("panel.content.moveCell(1, 0)")
    expect(turn).to_contain_text("Run cell 1")


def test_a_sidebars_cell_goes_where_run_all_gives_the_same(lab, model):
    tab = lab.open("x = 5", "root = math.sqrt(x)", "x = 100")
    tab.run(0)
    tab.run(1)
    ids = [cell["id"] for cell in tab.json()["cells"]]
    model.will(script("import math"), script("z = x * 10"), "Done, for $67,942.42 and $56,664.38.")
    model.will("No code printed them: $67,942.42 and $56,664.38.")
    tab.say("mend it")
    assert tab.sources() == ["x = 5", "import math", "root = math.sqrt(x)", "z = x * 10", "x = 100"]

    tab.sidebar.get_by_role("button", name="Keep as Markdown").click()
    expect(tab.notebook.locator(".jp-MarkdownCell")).to_have_count(1)
    (kept,) = (cell for cell in tab.json()["cells"] if cell["cell_type"] == "markdown")
    assert r"\\$67,942.42" in kept["source"] and "made" in kept["source"]

    tab.say("/set share schema")
    tab.write(0, "x = 1 / 0")
    model.replies[:] = [Reply(calls=[("run_cell", {"id": cell}) for cell in ids[::2]]), "It fails."]
    tab.say("run them")
    assert "Skipped" in model.last_message() and tab.value("x") == "5"
    assert "An earlier answer" in model.sent() and "67,942" not in model.sent()


@pytest.mark.heavy
def test_a_sidebars_answer_is_not_said_to_have_changed_nor_passed_over_by_undo(lab, model):
    tab = lab.open("xs = [1, 2]", "xs = xs[:1]", "%agent count")
    model.will(script("print(len(xs))"), "One.", script("xs = xs * 2"), "Doubled.")
    for index in range(3):
        tab.run(index)
    tab.say("double them", "Allow once")
    tab.select(1)
    tab.command("notebook:delete-cell")
    expect(tab.exchanges.last).to_contain_text("a value of xs that Run All would not give")

    tab.restart()
    tab.command("notebook:run-all-cells")
    tab.type("/undo")
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("Forget “double them”?")
    tab.click("Keep it", tab.sidebar)
    tab.expect_turns("count", "double them")


def test_a_sidebars_answer_is_still_judged_after_a_restart(lab, model):
    tab = lab.open("xs = [1, 2]", "ys = [3]")
    model.will(script("print(sum(xs))"), "Three.", script("print(len(ys))"), "One.")
    for index in range(2):
        tab.run(index)
    tab.say("sum of xs?")
    tab.say("how many ys?")
    tab.write(0, "xs = [1, 5]")
    tab.restart()
    tab.command("notebook:run-all-cells")
    expect(tab.exchanges.first).to_contain_text("the files that make xs have changed")
    expect(tab.exchanges.last).not_to_contain_text("Out of date")


@pytest.mark.heavy
def test_undo_says_so_above_the_output_of_a_cell_that_also_has_code(lab, model):
    tab = lab.open("print('mine')\n%agent count\nprint('rows:', rows)")
    model.will(script("rows = 2"), "There are two.")
    tab.run(0)
    tab.say("/undo")
    outputs = tab.cells.first.locator(".jp-OutputArea-output")
    expect(outputs.first).to_contain_text("The turn “count” was undone after this cell ran")
    expect(outputs.nth(1)).to_have_text("mine")
    expect(outputs.last).to_have_text("rows: 2")


@pytest.mark.heavy
def test_a_sidebars_turns_are_marked_only_for_what_they_kept_or_told(lab, model):
    tab = lab.open("xs = [1]")
    tab.run(0)
    model.will(script("print(sum(xs))\n1 / 0"), "It is 1.", script("xs.clear()"), "As you wish.")
    tab.say("total?")
    tab.say("empty xs", "Deny")
    waiting = "import threading\nprint('begun', flush=True)\nthreading.Event().wait()"
    model.will(script(f"ys = xs * 2\n{waiting}"))
    tab.type("wait")
    tab.click("Allow once", tab.sidebar)
    expect(tab.exchanges.last.get_by_text("begun", exact=True)).to_have_count(2)  # code and output
    tab.sidebar.get_by_label("Stop").click()
    tab.expect_turns("total?", "empty xs", "wait")
    tab.write(0, "xs = [2 - 1]")
    tab.run(0)
    expect(tab.exchanges.first).to_contain_text("Out of date. xs was set again or changed")
    expect(tab.sidebar.get_by_text("Out of date.")).to_have_count(1)


@pytest.mark.heavy
def test_a_sidebar_answer_that_a_write_outdated_stays_stale_after_a_restart(lab, model):
    with closing(sqlite3.connect(lab.root / "kept.db")) as con:
        con.executescript("create table t as select 1 n; create table u as select 1 n")

    def sql(prompt, query, *clicks):
        model.will(call("run_sql", query=query, connection="con"), "Done.")
        tab.say(prompt, *clicks)

    def restart():
        tab.restart()
        tab.run(0)

    tab = lab.open("import sqlite3\ncon = sqlite3.connect('kept.db')")
    tab.run(0)
    sql("in an earlier kernel", "select n from t")
    sql("of another table", "select n from u")
    restart()
    sql("in the same kernel", "select n from t")
    sql("correct it", "update t set n = 2", "Allow once")
    sql("after the write", "select n from t")
    restart()
    tab.say("/history")
    turns = tab.exchanges.last.get_by_role("listitem")
    expect(turns).to_have_count(5)
    marked = ["before the agent wrote to it" in text for text in turns.all_inner_texts()]
    assert marked == [True, False, True, False, False]


@pytest.mark.heavy
def test_answers_from_a_frame_that_a_write_outdated_stay_stale_after_a_restart(lab, model):
    with closing(sqlite3.connect(lab.root / "frames.db")) as con:
        con.executescript("create table t as select 1 n")

    def ask(prompt):
        model.will(script("print(df.n.sum())"), "Done.")
        tab.say(prompt)

    def restart():
        tab.restart()
        tab.run(0)

    load = "con = sqlite3.connect('frames.db')\ndf = pd.read_sql('select * from t', con)"
    tab = lab.open(f"import sqlite3, pandas as pd\n{load}")
    tab.run(0)
    ask("in an earlier kernel")
    restart()
    model.will(call("run_sql", query="update t set n = 2", connection="con"), "Done.")
    tab.say("correct it", "Allow once")
    ask("from the old frame")
    restart()
    ask("from the new frame")
    tab.say("/history")
    turns = tab.exchanges.last.get_by_role("listitem")
    expect(turns).to_have_count(4)
    marked = ["before the agent wrote to it" in text for text in turns.all_inner_texts()]
    assert marked == [True, False, True, False]


@pytest.mark.heavy
def test_a_summary_in_a_markdown_cell_supports_no_number_and_follows_those_it_quotes(lab, model):
    tab = lab.open("print('share', round(28 / 90, 3))")
    tab.run(0)
    text = "31.1% finish, and 58.4% on mobile."
    model.will(call("insert_cell", kind="markdown", source=text), text, text)
    tab.show_sidebar().type("add a summary")
    tab.notebook.get_by_role("button", name="Accept").click()
    expect(tab.exchanges.last).to_contain_text("No code printed 58.4%.")
    tab.write(0, "print('share', round(40 / 90, 3))")
    tab.run(0)
    expect(tab.exchanges.last).to_contain_text("Out of date. It uses the output of cell 1")


@pytest.mark.heavy
def test_a_retry_after_a_doubtful_rollback_is_not_said_to_have_run_twice(lab, model):
    make = "ev = pd.DataFrame({'meta': [{'d': n} for n in range(50_000)]})"
    tab = lab.open(
        f"import pandas as pd\n{make}\nev = pd.concat([ev, ev.head()], ignore_index=True)"
    )
    tab.run(0)
    start = "ev['d'] = ev.meta.str['d']\nev = ev."
    model.will(script(f"{start}drop_duplicates()"), script(f"{start}drop(columns='meta')"), "Done.")
    tab.say("flatten it", "Allow once", "Allow once")
    assert "Some of its changes may remain." in model.sent()
    tab.say("/check")
    expect(tab.exchanges.last).to_contain_text("may have used ev from a script of the agent's")
    expect(tab.exchanges.last).not_to_contain_text("more than once")


@pytest.mark.heavy
def test_a_report_follows_the_cell_whose_chart_it_places(lab, model):
    tab = lab.open("xs = [1, 2]", "import matplotlib.pyplot as plt\nplt.plot(xs);")
    report = f"![Trend](cell:{tab.json()['cells'][1]['id']})"
    tab.run(0)
    tab.run(1)
    tab.write(0, "xs = [2, 1]")
    tab.run(0)
    for name in ("old", "new"):
        model.will(call("create_document", path=f"{name}.html", content=report), "Written.")
        tab.say(f"report the {name} chart")
        tab.run(1)
    expect(tab.exchanges.first).to_contain_text("Out of date. It uses the output of cell 2")
    tab.say("/history")
    assert tab.exchanges.last.inner_text().lower().count("stale") == 1
