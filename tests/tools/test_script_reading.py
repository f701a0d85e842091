"""Scripts read the workspace with no card, and stop to ask just before a path leads elsewhere."""

import sqlite3
from contextlib import closing

import pytest

from benchmarks import reading
from tests.support.model_server import script


def told(kernel, model, source, **how):
    model.will(script(source), "Done.")
    run = kernel.run(f"%agent read {len(model.requests)}", **how)
    return run, [m for m in model.requests[-1]["messages"] if m["role"] == "tool"][-1]["content"]


def test_a_computed_path_is_checked_as_it_is_opened(kernel, model, workspace):
    (workspace / "a.csv").write_text("x\ninside\n")
    (workspace / ".env").write_text("x\nhidden\n")
    (workspace.parent / "b.csv").write_text("x\nbeyond\n")
    (workspace / "link.csv").symlink_to(workspace.parent / "b.csv")
    kernel.run("import pandas as pd\nfrom pandas import read_csv\nfirst = read_csv, open\nn = 1")
    assert (
        "inside"
        in told(kernel, model, "def load(p): return read_csv(p.lower())\nload('A.CSV').x")[1]
    )

    swallowing = (
        "try:\n    text = open('.ENV'.lower()).read()\nexcept Exception:\n    print('went on')"
    )
    for source, reason in {
        "print('before'); load('LINK.CSV')": "link.csv, which is outside the workspace",
        swallowing: ".env, which may hold keys or credentials",
        "load('FILE:../B.CSV')": "file:../b.csv, which is a URL",
    }.items():
        run, result = told(kernel, model, source, click=["Deny"])
        assert f"It reads {reason}." in run.cards[0]
        assert "The user denied" in result
        assert "Traceback" not in run.text + result
        assert not {"beyond", "hidden", "went on"} & set(run.text.splitlines() + result.split())
    assert "nobody is there" in told(kernel, model, "load('../B.CSV')", headless=True)[1]

    # A script that would run before its card does not get to read outside by that way.
    run, _ = told(kernel, model, "n = load('../B.CSV').x[0]", click=["Allow once", "Deny"])
    assert kernel.value("n") == 1
    twice = "print(load('../B.CSV').x[0], load('LINK.CSV').x[0])"
    assert "beyond beyond" in told(kernel, model, twice, click=["Allow reading this folder"])[1]

    assert kernel.value("first == (read_csv, open) and pd.read_csv is read_csv")
    assert kernel.value("load('.ENV').x[0]") == "hidden"  # the user's own cells are not checked


def test_literal_sql_reads_unasked_and_a_write_spells_out_its_loss(kernel, model, workspace):
    with closing(sqlite3.connect(workspace / "shop.db")) as con:
        con.executescript("CREATE TABLE orders AS SELECT 1 AS id UNION SELECT 2")
    kernel.run(
        "import sqlite3, pandas as pd\ncon = sqlite3.connect('shop.db')\n"
        "con.execute('INSERT INTO orders VALUES (3)')"
    )
    assert (
        "3" in told(kernel, model, "pd.read_sql('SELECT count(*) AS n FROM orders', con).n[0]")[1]
    )
    assert "no such column" in told(kernel, model, "pd.read_sql('SELECT typo FROM orders', con)")[1]
    assert kernel.value("(con.in_transaction, con.execute('PRAGMA query_only').fetchone())") == (
        True,
        (0,),
    )

    run, _ = told(kernel, model, "con.cursor().execute('DROP TABLE orders')", click=["Deny"])
    assert "Drops the table orders, and 3 rows in it." in run.cards[0]
    assert "network" not in run.cards[0]
    insert = "'INSERT INTO orders VALUES (4)'"
    append = "pd.DataFrame({'id': [4]}).to_sql('orders', con, if_exists='append')"
    for source, note in {
        f"con.execute({insert})": "Inserts 1 row into orders.",
        f"for _ in range(3): con.execute({insert})": "Inserts rows into orders.",
        f"con.execute({insert}); con.execute({insert})": "Inserts rows into orders.",
        f"con.executemany({insert}, [(), ()])": "Inserts rows into orders.",
        f"{append}; con.execute('DELETE FROM orders')": "Deletes rows of orders.",
        append.replace("append", "replace"): "replaces the table orders, losing any rows",
        "import os; os.chdir('..'); open('a.csv', 'w')": "a.csv, which may already exist",
        "pd.DataFrame().to_csv('a.csv')": "It saves data with to_csv.",
    }.items():
        assert note in told(kernel, model, source, click=["Deny"])[0].cards[0]
    kernel.run("import sqlalchemy\nengine = sqlalchemy.create_engine('sqlite://')\nrows = 0")
    source = "with engine.begin() as c: c.execute(sqlalchemy.text('DELETE FROM orders'))"
    assert "Deletes rows of orders." in told(kernel, model, source, click=["Deny"])[0].cards[0]
    reload = "rows = pd.read_sql('SELECT * FROM orders', con); 1 / 0"
    assert "changed nothing" in told(kernel, model, reload, click=["Allow once"])[1]
    run, _ = told(kernel, model, "sqlite3.connect('SHOPS.db'.lower())", click=["Deny"])
    assert "would create that file" in run.cards[0]
    assert not (workspace / "shops.db").exists()


@pytest.mark.heavy
def test_scripts_on_published_files_run_with_no_card(shared_data):
    assert reading.problems(shared_data / "raw-files/files", reading.published(shared_data)) == []
