"""What needs a whole kernel: binding, undo, replay and Stop."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.history.test_walks import User
from tests.history.walks import PageCell
from tests.support.model_server import call, script

SETUP = """
import sqlite3, pandas as pd
con = sqlite3.connect("shop.db")
con.executescript("CREATE TABLE IF NOT EXISTS t AS SELECT 1 AS a, 'x' AS b UNION SELECT 2, NULL")
df = pd.DataFrame({"a": [1, 2, 3]})
"""


def told(kernel, model, how=None, **arguments):
    model.will(call("run_sql", **arguments), "Done.")
    run = kernel.run(f"%agent ask {len(model.requests)}", **how or {})
    return run, [m for m in model.requests[-1]["messages"] if m["role"] == "tool"][-1]["content"]


def test_a_result_is_shown_bound_and_undone_and_stop_ends_a_query(kernel, model):
    kernel.run(SETUP)
    run, result = told(kernel, model, query="SELECT * FROM t", connection="con", name="rows")
    assert "<td>NULL</td>" in run.html
    assert "rows" in result.splitlines()[-1]
    assert kernel.value("rows.equals(pd.read_sql_query('SELECT * FROM t', con))")
    kernel.run("%agent /undo")
    assert not kernel.value("'rows' in globals()")

    ids = "SELECT 9007199254740993 AS id, 7 AS n UNION ALL SELECT NULL, NULL"
    _, result = told(kernel, model, query=ids, connection="con", name="ids")
    assert result.count("rounded") == 1 and "ids: pandas rounded the long numbers" in result
    ids = "SELECT 9007199254740993::HUGEINT AS a, 9007199254740993::DECIMAL(20) AS b, 7.5 AS c"
    _, result = told(kernel, model, query=ids, name="wide")
    assert result.count("wide: pandas may have rounded the long numbers in") == 2

    kernel.run("kinds = pd.DataFrame({'k': pd.Categorical(['home', 'auto'])})")
    lists = "SELECT list(k ORDER BY k) AS k, [[min(k)]] AS k, 1 AS n FROM kinds"
    _, result = told(kernel, model, query=lists, name="lists")
    assert "auto" in result and kernel.value("list(lists.k[0])") == ["auto", "home"]
    assert kernel.value("list(lists.k_1[0][0])") == ["auto"]

    query = "SELECT a * 2 AS a FROM df"
    run, _ = told(kernel, model, {"click": ["Allow once"]}, query=query, name="df")
    assert "Overwrites df." in run.cards[0]
    assert kernel.value("df.a.tolist()") == [2, 4, 6]
    kernel.run("%agent /undo")
    assert kernel.value("df.a.tolist()") == [1, 2, 3]

    kernel.run("con.create_function('abs', 1, lambda n: n == 9 and print('begun') or n)")
    endless = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT abs(i + 1) FROM n) SELECT max(i) FROM n"
    )
    model.will(call("run_sql", query=endless, connection="con"))
    run = kernel.start("%agent count for ever")
    kernel.until(run, lambda: "begun" in run.text)
    kernel.interrupt()
    assert "Stopped" in kernel.finish(run).text
    assert kernel.value("con.execute('PRAGMA query_only').fetchall()") == [(0,)]


def test_a_replay_repeats_reads_and_asks_before_a_lasting_write(start_kernel, model, workspace):
    def count():
        with closing(sqlite3.connect(workspace / "shop.db")) as con:
            return con.execute("SELECT count(*) FROM t").fetchone()[0]

    kernel = start_kernel(approve="all")
    kernel.run(SETUP)
    insert = call("run_sql", query="INSERT INTO t VALUES (3, 'y')", connection="con")
    model.will(
        insert, call("run_sql", query="SELECT * FROM t", connection="con", name="r"), "Done."
    )
    kernel.run("%agent add a row", cell="one")
    kernel.run("del r")
    run = kernel.run("%agent add a row", cell="one", click=["Allow once"])
    assert "Inserts 1 row into t." in run.cards[0]
    assert (count(), kernel.value("len(r)"), len(model.requests)) == (4, 4, 3)
    run = kernel.run("%agent add a row", cell="one", headless=True)
    assert "skipped" in run.text.lower()
    assert (count(), kernel.value("len(r)")) == (4, 4)


def test_a_replayed_query_is_stale_when_its_database_or_file_gives_other_rows(kernel, model):
    kernel.run(f"{SETUP}import duckdb\nduckdb.sql('CREATE TABLE own AS SELECT 1 AS a')")
    kernel.run("df.to_csv('one.csv')")
    causes = {
        ("t", "con"): "the database of con may have changed",
        ("own", ""): "the database of DuckDB may have changed",
        ("'one.csv'", ""): "one.csv changed since",
        ("'o*.csv'", ""): "o*.csv may have changed",
        ("df", ""): "",
    }

    def ask(table):
        return kernel.run(f"%agent count {table}", cell=table).text

    for table, connection in causes:
        query = f"WITH w AS (SELECT * FROM {table}) SELECT count(*) FROM w"
        model.will(call("run_sql", query=query, connection=connection), "Counted.")
        ask(table)
        assert "stale" not in ask(table)
    kernel.run("con.executescript('DELETE FROM t')\nduckdb.sql('DELETE FROM own')")
    kernel.run("df.head(1).to_csv('one.csv')")
    for (table, _), cause in causes.items():
        text = ask(table)
        assert cause in text and ("stale" in text) == bool(cause) and "varies" not in text


@pytest.mark.heavy
def test_a_replayed_script_is_stale_when_data_that_no_variable_holds_gives_other_output(
    start_kernel, model
):
    kernel = start_kernel(approve="all")
    kernel.run(f"{SETUP}import duckdb, glob\nduckdb.sql('CREATE TABLE own AS SELECT 1 AS a')")
    causes = {
        "pd.read_sql('SELECT * FROM t', 'sqlite:///shop.db')": "a database",
        "duckdb.sql('SELECT * FROM own').fetchall()": "the database of DuckDB",
        "glob.glob('*.csv')": "the files in a folder",
    }
    for number, code in enumerate(causes):
        model.will(script(f"print({code})"), "Done.")
        kernel.run(f"%agent look {number}", cell=code)
    kernel.run("con.executescript('DELETE FROM t')\nduckdb.sql('DELETE FROM own')")
    kernel.run("df.to_csv('one.csv')")
    for number, (code, cause) in enumerate(causes.items()):
        assert f"{cause} may have changed" in kernel.run(f"%agent look {number}", cell=code).text


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")
def test_spark_reads_unasked_writes_ask_and_a_slow_job_is_cancelled(kernel, model):
    from tests.test_big_data import SPARK

    kernel.run(SPARK + "\ntrips.createOrReplaceTempView('trips')")
    query = "SELECT city, sum(km) AS km FROM trips GROUP BY 1 ORDER BY 1"
    told(kernel, model, query=query, connection="spark", name="sums")
    assert kernel.value("sums.km.tolist()") == [2450, 2500]
    run, _ = told(kernel, model, {"click": ["Deny"]}, query="DROP VIEW trips", connection="spark")
    assert "with no transaction" in run.cards[0]
    kernel.run("%agent /set script_timeout 2")
    slow = "SELECT max(hash(id)) FROM range(1000000000000)"
    _, result = told(kernel, model, query=slow, connection="spark")
    assert result == "It ran past its limit of 2 s (script_timeout), and was cancelled."


def test_a_file_made_by_copy_is_named_and_undone(kernel, model, workspace):
    kernel.run(SETUP)
    (old := workspace / "old.csv").write_text("mine\n")
    for path, verb in [(workspace / "new.csv", "Create"), (old, "Overwrite")]:
        query = f"COPY (SELECT a FROM df) TO '{path.name}'"
        run, _ = told(kernel, model, {"click": ["Allow once"]}, query=query)
        assert f"{verb}s {path.name}." in run.cards[0] and path.read_text() == "a\n1\n2\n3\n"
        said = kernel.run("%agent /undo").text
        assert path.name in said and "Not put back" not in said
    assert (old.read_text(), (workspace / "new.csv").exists()) == ("mine\n", False)

    model.will(call("run_sql", query="COPY df TO 'new.csv'"), "Saved.")
    kernel.run("%agent save", cell="save", click=["Allow once"])
    kernel.run("df['a'] = 7")
    kernel.run("%agent save", cell="save")  # saving twice does not add up, so it asks nothing
    assert (workspace / "new.csv").read_text() == "a\n7\n7\n7\n"


def test_a_transaction_that_a_script_leaves_open_is_named(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run(SETUP)

    def ask(code):
        model.will(script(code), "Done.")
        return kernel.run(f"%agent {len(model.requests)}", cell=code).text

    failing = "con.execute('DELETE FROM t')\n1 / 0"
    text = ask(failing)
    assert "left a transaction open on con" in text and "rollback()" in model.last_message()
    assert "No code succeeded" in text
    assert "No code succeeded" in kernel.run("%agent 0", cell=failing).text
    assert "transaction" not in ask("con.execute('UPDATE t SET a = 1')")  # it was open before
    assert "transaction" not in ask("con.rollback()")
    assert "left a transaction open on con" in ask("con.execute('UPDATE t SET a = 2')")
    assert "transaction" not in ask("con.close()")


def test_an_export_says_which_code_would_repeat_a_write(start_kernel, model, workspace):
    user = User(start_kernel, model, workspace)
    user.add(SETUP)
    user.add("%agent look", script="rows = pd.read_sql('SELECT * FROM t', con)")
    user.add("%agent double", script="con.execute('UPDATE t SET a = a * 2')\ncon.commit()")
    user.restart()
    said = user.kernel.run("%agent /export out.py").text
    assert said.count("writes to a database") == 1 and "The code from cell 3 writes" in said
    assert "without asking.\ncon.execute('UPDATE" in (workspace / "out.py").read_text()


@pytest.mark.heavy
@pytest.mark.parametrize(
    "write",
    [
        call("run_sql", query="UPDATE t SET a = a * 2", connection="con"),
        script("con.execute('UPDATE t SET a = a * 2')\ncon.commit()\nprint('done')"),
    ],
    ids=["sql", "script"],
)
def test_a_write_that_a_replay_skips_outdates_nothing(write, start_kernel, model, workspace):
    user = User(start_kernel, model, workspace)
    user.add(SETUP)
    user.page.append(cell := PageCell("write", "%agent double"))
    model.replies[:] = [write, "Done."]
    user.outputs[cell.id] = user.kernel.run(cell.source, cell=cell.id).outputs
    user.add("rows = pd.read_sql('SELECT * FROM t', con)")
    assert "writes to a database" in user.kernel.run("%agent /code rows").text

    def skip(*first):
        run = user.kernel.run(cell.source, cell=cell.id, click=[*first, "Deny"])
        assert "not run again" in run.text

    skip(*["Run on current data"] * (write.calls[0][0] == "run_script"))
    assert user.check() == []
    for has_restarted in (False, True):
        if has_restarted:
            user.restart()
        user.run(user.page[0])
        skip()
        user.run(user.page[2])
        assert (user.check(), user.kernel.value("rows.a.tolist()")) == ([], [2, 4])


@pytest.mark.heavy
def test_a_skipped_write_names_the_variables_that_it_did_not_make(start_kernel, model, workspace):
    user = User(start_kernel, model, workspace)
    user.add(SETUP)
    user.add("%agent double", script="n = con.execute('DELETE FROM t').rowcount\ncon.commit()")
    user.restart()
    user.run(user.page[0])
    run = user.kernel.run("%agent double", cell=user.page[1].id, click=["Deny"])
    assert "Cells that need n from it will fail." in run.text


def test_an_undone_or_failed_write_outdates_no_later_query(start_kernel, model, workspace):
    user = User(start_kernel, model, workspace)
    user.add(SETUP)
    write = "n = con.execute('UPDATE t SET a = a * 2').rowcount\ncon.commit()"
    user.add("%agent double", script=write)
    said = user.kernel.run("%agent /undo").text
    assert "Not put back" in said and "/check lists" not in said
    user.page.pop()
    user.add("%agent fail", script=f"{write}\n1 / 0")
    user.page.pop()
    user.add("rows = pd.read_sql('SELECT * FROM t', con)")
    assert (user.check(), user.kernel.value("rows.a.tolist()")) == ([], [4, 8])
