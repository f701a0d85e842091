"""`run_sql` behind the real gate, on real databases."""

import os
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

import duckdb
import pandas as pd
import psycopg
import psycopg2
import pytest
import sqlalchemy

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.turn import CODE, Outcome
from jupyter_agent.kernel.analysis.lookonly import judge
from jupyter_agent.kernel.describe.catalogs import read_catalog
from jupyter_agent.kernel.run.engines import cancelling
from jupyter_agent.kernel.sql.connections import direct
from jupyter_agent.kernel.sql.database import Cancelled
from jupyter_agent.tools.script.reading import ReadDenied, reads_guarded
from jupyter_agent.tools.sql.assessing import writes_in_script

ORDERS = [
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, city TEXT, total INTEGER)",
    "INSERT INTO orders VALUES "
    + ", ".join(f"({n}, '{'Oslo' if n < 219 else 'Rome'}', {n})" for n in range(300)),
]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
DIRECT = ["sqlite", "duckdb", "psycopg", "psycopg2"]
ALL = [*DIRECT, "psycopg autocommit", "engine sqlite", "engine postgres", "connection postgres"]
ALL += ["ibis duckdb", "ibis sqlite"]


def connect(kind, postgres):
    """The user's connection, and another client's."""
    if "duckdb" in kind:
        other = duckdb.connect("shop.duckdb")
    elif "sqlite" in kind:
        other = sqlite3.connect("shop.db", isolation_level=None, timeout=0)
    else:
        other = psycopg.connect(postgres, autocommit=True, options="-c lock_timeout=2s")
        other.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for statement in ORDERS:
        other.execute(statement)
    if kind.startswith("ibis"):
        import ibis

        return ibis.connect("duckdb://shop.duckdb" if "duck" in kind else "sqlite://shop.db"), other
    if kind.startswith(("engine", "connection")):
        address = postgres and postgres.replace("://", "+psycopg://")
        engine = sqlalchemy.create_engine(address or "sqlite:///shop.db")
        return engine if "engine" in kind else engine.connect(), other
    return {
        "sqlite": lambda: sqlite3.connect("shop.db"),
        "duckdb": other.cursor,
        "psycopg": lambda: psycopg.connect(postgres, row_factory=psycopg.rows.dict_row),
        "psycopg autocommit": lambda: psycopg.connect(postgres, autocommit=True),
        "psycopg2": lambda: psycopg2.connect(postgres),
    }[kind](), other


@pytest.fixture
def shop(request, desk):
    kind = request.param
    on_server = "psycopg" in kind or "postgres" in kind
    con, other = connect(kind, request.getfixturevalue("postgres") if on_server else None)
    desk.namespace["con"] = con

    def count(table="orders"):
        return other.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0]

    def as_user(sql):
        (con.sql if kind == "duckdb" else con.cursor().execute)(sql)

    yield SimpleNamespace(kind=kind, con=con, other=other, count=count, as_user=as_user)
    other.close()
    next(getattr(con, end) for end in ("disconnect", "close", "dispose") if hasattr(con, end))()


def on(*kinds):
    return pytest.mark.parametrize("shop", kinds, indirect=True)


@on(*ALL)
def test_a_read_needs_no_card_and_a_write_says_what_it_does(desk, shop):
    read = desk.sql(
        "SELECT city, count(*) AS n FROM orders WHERE city LIKE '%o%' GROUP BY 1 ORDER BY 1;"
    )
    assert read.text == "city | n\nOslo | 219\nRome | 81\n(2 rows)"
    assert "The first 50 rows; there are more" in desk.sql("SELECT * FROM orders").text

    delete = "DELETE FROM orders WHERE city = 'Oslo'"
    assert desk.sql(delete, "deny").outcome is Outcome.DENIED
    assert desk.notes.startswith("Deletes 219 rows of orders.\nRow: id = 0, city = Oslo, total = 0")
    assert shop.count() == 300
    assert desk.sql(delete, "once").text == "Deleted 219 rows."
    assert shop.count() == 81
    assert desk.undo().left == ("what SQL did to the database of con",)


@on(*ALL)
def test_the_plain_code_does_the_same(desk, shop):
    sql = "UPDATE orders SET city = 'a :b 5% \"c\"\\'\nWHERE id = 1"
    code = desk.sql(sql, "once").facts[CODE]
    written = shop.other.execute("SELECT city FROM orders WHERE id = 1").fetchall()
    shop.other.execute("UPDATE orders SET city = 'Oslo'")
    exec(code, {"con": shop.con})
    assert shop.other.execute("SELECT city FROM orders WHERE id = 1").fetchall() == written
    assert written == [('a :b 5% "c"\\',)]


@on(*DIRECT)
@pytest.mark.parametrize("sql", ["DELETE FROM orders WHERE city = 'Oslo'", "DROP TABLE orders"])
def test_no_lock_is_held_by_a_card_and_a_changed_count_rolls_back(desk, shop, sql):
    desk.while_asking = lambda: shop.other.execute("INSERT INTO orders VALUES (900, 'Oslo', 1)")
    result = desk.sql(sql, "once")
    assert "so it was rolled back" in result.text
    assert shop.count() == 301


@on("sqlite", "duckdb", "psycopg")
def test_each_kind_of_write_is_counted(desk, shop):
    for sql, note in {
        "CREATE TABLE big AS SELECT id FROM orders WHERE id > 289": "Creates the table big.",
        "INSERT INTO big SELECT id FROM big": "Inserts 10 rows into big.",
        "INSERT INTO big (id) VALUES (1), (2)": "Inserts 2 rows into big.",
        "UPDATE orders AS o SET total = 0 FROM big WHERE big.id = o.id AND o.id < 5":
            "Updates 2 rows of orders, setting total.",
        "WITH few AS (SELECT 7 AS id) DELETE FROM orders WHERE id IN (SELECT id FROM few)":
            "Deletes 1 row of orders.",
        "DELETE FROM orders WHERE id < 3 RETURNING id": "Deletes 3 rows of orders.",
        "INSERT INTO orders VALUES (9, 'x', 1) ON CONFLICT DO NOTHING": "Inserts up to 1 row into",
        "ALTER TABLE orders DROP COLUMN total":
            "Drops total from orders, with its values in 296 rows.",
        "DROP TABLE big": "Drops the table big, and 22 rows in it.",
    }.items():  # fmt: skip
        result = desk.sql(sql, "once")
        assert result.outcome is Outcome.OK, (sql, result.text)
        assert desk.notes.startswith(note)
    assert shop.count() == 296


@on("sqlite", "psycopg", "psycopg2")
def test_the_users_transaction_is_neither_ended_nor_aborted(desk, shop):
    shop.as_user("INSERT INTO orders VALUES (900, 'Bern', 1)")
    assert "301" in desk.sql("SELECT count(*) FROM orders").text
    assert desk.sql("SELECT nothing_here FROM orders").outcome is Outcome.ERROR
    assert desk.sql("INSERT INTO orders VALUES (1, 'twice', 1)", "once").outcome is Outcome.ERROR
    assert "is not committed" in desk.sql("DELETE FROM orders WHERE id < 10", "once").text
    assert "part of your open transaction" in desk.notes
    for sql in ("COMMIT", "rollback", "END", "SELECT 1; COMMIT", "VACUUM"):
        assert desk.sql(sql).outcome in (Outcome.ERROR, Outcome.REFUSED)
    assert shop.count() == 300
    shop.as_user("INSERT INTO orders VALUES (901, 'Bern', 1)")
    shop.con.commit()
    assert shop.count() == 292


@on("sqlite")
def test_sqlite_refuses_what_could_roll_back_the_users_transaction(desk, shop):
    shop.as_user("INSERT INTO orders VALUES (900, 'Bern', 1)")
    assert desk.sql("INSERT OR ROLLBACK INTO orders VALUES (1, '', 1)").outcome is Outcome.REFUSED
    assert shop.con.in_transaction


@on("duckdb")
def test_duckdb_reads_beside_the_users_transaction_and_writes_wait(desk, shop):
    shop.con.begin()
    shop.as_user("INSERT INTO orders VALUES (900, 'Bern', 1)")
    assert desk.sql("SELECT city::INT FROM orders").outcome is Outcome.ERROR
    assert "saw no uncommitted changes" in desk.sql("SELECT count(*) FROM orders").text
    assert desk.sql("DELETE FROM orders").outcome is Outcome.REFUSED
    shop.con.commit()
    assert shop.count() == 301


@on("duckdb")
def test_duckdb_leaves_a_half_read_result_alone(desk, shop):
    shop.con.execute("SELECT id FROM orders ORDER BY id").fetchone()
    assert "300" in desk.sql("SELECT count(*) FROM orders").text
    assert shop.con.fetchone() == (1,)


@on("duckdb")
def test_duckdb_writes_after_a_single_row_was_fetched(desk, shop):
    shop.con.execute("SELECT count(*) FROM orders").fetchone()
    assert desk.sql("DELETE FROM orders", "once").text == "Deleted 300 rows."


def test_an_engine_in_memory_keeps_its_one_connection_as_it_was(desk):
    engine = desk.namespace["con"] = sqlalchemy.create_engine("sqlite://")
    with engine.connect() as users:
        for statement in ORDERS:
            users.exec_driver_sql(statement)
        assert "300" in desk.sql("SELECT count(*) FROM orders").text
        assert users.exec_driver_sql("SELECT count(*) FROM orders").scalar() == 300


@on("psycopg")
def test_postgres_runs_no_write_before_it_is_allowed_and_names_what_follows(desk, shop):
    shop.other.execute("""
        CREATE SEQUENCE fired;
        CREATE TABLE lines (id serial, order_id int REFERENCES orders ON DELETE CASCADE);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM nextval('fired'); RETURN OLD; END $$;
        CREATE TRIGGER audit BEFORE DELETE ON orders FOR EACH ROW EXECUTE FUNCTION note();
        CREATE VIEW innocent AS SELECT nextval('fired')""")
    desk.sql("DELETE FROM orders WHERE id = 1", "deny")
    assert "Not counted: a cascade to lines, the trigger audit" in desk.notes
    desk.sql("DELETE FROM orders WHERE id = nextval('fired')", "deny")
    assert "could not be counted" in desk.notes
    desk.sql("INSERT INTO lines (order_id) VALUES (1)", "deny")
    assert "read-only transaction" in desk.sql("SELECT * FROM innocent").text
    used = "SELECT is_called FROM fired UNION ALL SELECT is_called FROM lines_id_seq"
    assert shop.other.execute(used).fetchall() == [(False,), (False,)]
    desk.sql("DELETE FROM orders WHERE id = 1", "once")
    assert shop.other.execute("SELECT nextval('fired')").fetchall() == [(2,)]
    assert desk.sql("VACUUM orders", "once").outcome is Outcome.OK
    assert "with no transaction" in desk.notes
    assert (shop.con.autocommit, shop.con.info.transaction_status) == (False, 0)


@on("sqlite")
def test_sqlite_names_triggers_and_cascades(desk, shop):
    shop.as_user("PRAGMA foreign_keys = ON")
    desk.sql("CREATE TABLE lines (order_id REFERENCES orders ON DELETE CASCADE)", "once")
    desk.sql("CREATE TRIGGER audit AFTER DELETE ON orders BEGIN SELECT 1; END;", "once")
    desk.sql("DELETE FROM Orders", "deny")
    assert "Not counted: the trigger audit, a cascade to lines" in desk.notes


@on(*DIRECT, "engine postgres")
def test_a_slow_query_ends_at_the_limit_and_the_connection_goes_on(desk, shop):
    desk.set(script_timeout=0.1)
    assert "ran past its limit of 0.1 s" in desk.sql(ENDLESS).text
    desk.set(script_timeout=None)
    assert "300" in desk.sql("SELECT count(*) FROM orders").text


@on("psycopg", "psycopg2")
def test_stop_cancels_the_query_on_the_server_and_keeps_the_users_work(desk, shop):
    running = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

    def stop_once_it_runs():
        while not shop.other.execute(running).fetchall():
            pass
        os.kill(os.getpid(), signal.SIGINT)

    shop.as_user("INSERT INTO orders VALUES (900, 'Bern', 1)")
    threading.Thread(target=stop_once_it_runs, daemon=True).start()
    desk.sql("SELECT pg_sleep(200)")
    assert desk.turn.steps[-1].outcome is Outcome.STOPPED
    assert not shop.other.execute(running).fetchall()
    shop.con.commit()
    assert shop.count() == 301


def test_duckdb_reads_frames_and_the_files_of_the_workspace(desk, workspace):
    desk.namespace["df"] = pd.DataFrame({"a": [1, 2]})
    (workspace / "raw").mkdir()
    for name in ("raw/a.csv", "raw/b.csv", "../outside.csv", ".env"):
        (workspace / name).write_text("a\n2\n")
    for source in ("'raw/*.csv'", "read_csv(['raw/a.csv', 'raw/b.csv'])"):
        assert (
            "n\n2"
            in desk.sql(f"SELECT count(*) n FROM df JOIN {source} USING (a)", connection="").text
        )
    (workspace / "raw/c.csv").symlink_to(workspace.parent / "outside.csv")
    for source in ("'raw/*.csv'", "read_text('../outside.csv')", '"raw/c.csv"'):
        desk.sql(f"FROM {source}", "deny", connection="")
        assert "is outside the workspace" in desk.notes
    assert desk.sql("FROM read_text('.e*')", connection="").outcome is Outcome.REFUSED
    desk.sql("COPY df TO 'raw/a.csv'", "deny", connection="")
    assert (workspace / "raw/a.csv").read_text() == "a\n2\n"


def test_an_engine_that_may_bill_asks_once_for_each_connection(desk):
    for name in ("con", "second"):
        # As a warehouse's driver does, it must serve the thread that waits on a query.
        shared = {"connect_args": {"check_same_thread": False}, "poolclass": sqlalchemy.StaticPool}
        desk.namespace[name] = engine = sqlalchemy.create_engine("sqlite://", **shared)
        engine.dialect.name = "snowflake"
    assert "7" in desk.sql("SELECT 7", "grant").text
    assert "may charge" in desk.notes
    assert "8" in desk.sql("SELECT 8").text
    desk.sql("SELECT 9", "deny", connection="second")
    desk.sql("DELETE FROM t", "deny")
    assert "could not be counted" in desk.notes
    assert "no transaction" in desk.notes


def test_mistakes_name_their_remedy_and_values_stay_text(desk):
    with closing(sqlite3.connect(":memory:")) as desk.namespace["con"]:
        assert "one of these: con" in desk.sql("SELECT 1", connection="db").text
        assert "one of these: con" in desk.sql("SELECT * FROM orders", connection="").text
        assert "one at a time" in desk.sql("SELECT 1; SELECT 2").text
        assert "never closed" in desk.sql("SELECT 'a").text
        result = desk.sql("SELECT '<b>x</b>' AS \"<i>\", 'a ', NULL, 'NULL'")
        assert "<b>x</b> | 'a ' | NULL | 'NULL'" in result.text
        assert "<b>" not in result.outputs[0]["data"]["text/html"]
        assert "<b>" not in result.schema_text
        desk.set(approve="strict")
        desk.sql("SELECT 1", "once")
        desk.set(approve="all", mode="discuss")
        desk.sql("CREATE TABLE t (a)", "deny")


@on("psycopg", "psycopg2")
def test_a_psycopg_connection_is_described_by_its_tables(shop):
    catalog = read_catalog(shop.con, time.monotonic() + 60)
    assert catalog.columns == {
        "orders": [("id", "integer"), ("city", "text"), ("total", "integer")]
    }
    assert shop.con.info.transaction_status == 0


def run_proved(desk, source):
    """As `run_script` runs a script that needs no card."""
    verdict = judge(source, desk.namespace, set(), lambda *_: "")
    assert verdict.why == ""
    with reads_guarded(desk.context, verdict):
        exec(source, desk.namespace)


@on("psycopg2", "engine postgres", "connection postgres")
@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_a_scripts_literal_sql_is_held_to_reading_by_the_server(desk, shop):
    desk.namespace["pd"] = pd
    shop.other.execute("CREATE SEQUENCE ids; CREATE VIEW innocent AS SELECT nextval('ids')")
    with pytest.raises(Exception, match="read-only transaction"):
        run_proved(desk, "pd.read_sql('SELECT * FROM innocent', con)")
    run_proved(desk, "n = len(pd.read_sql('SELECT * FROM orders', con))")
    assert desk.namespace["n"] == 300
    left_open = "SELECT 1 FROM pg_stat_activity WHERE state LIKE 'idle in%'"
    assert not shop.other.execute(left_open).fetchall()
    assert desk.sql("DELETE FROM orders", "once").text == "Deleted 300 rows."


@on("psycopg2")
@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_a_scripts_failing_query_leaves_the_users_transaction_as_it_was(desk, shop):
    desk.namespace["pd"] = pd
    shop.as_user("INSERT INTO orders VALUES (900, 'Bern', 1)")
    with pytest.raises(Exception, match="typo"):
        run_proved(desk, "pd.read_sql('SELECT typo FROM orders', con)")
    shop.as_user("INSERT INTO orders VALUES (901, 'Bern', 1)")
    shop.con.commit()
    assert shop.count() == 302


@on("duckdb")
def test_a_script_reads_duckdb_unasked_unless_a_transaction_is_open(desk, shop):
    run_proved(desk, "n = con.execute('SELECT count(*) FROM orders').fetchone()[0]")
    assert desk.namespace["n"] == 300
    shop.con.begin()
    why = judge("con.sql('SELECT 1')", desk.namespace, set(), lambda *_: "").why
    assert why == "uses con, whose open transaction a query could end"
    shop.con.execute("SELECT id FROM orders").fetchone()  # which hides the transaction
    with pytest.raises(ToolError, match="would abort"):
        run_proved(desk, "con.sql('SELECT city::INT FROM orders').fetchall()")
    shop.con.commit()


@pytest.mark.parametrize(
    ("source", "lasts"),
    [
        ("c = sqlite3.connect('a.db'); c.execute('DELETE FROM t')", True),
        ("with sqlite3.connect('new.db') as c: c.execute('DELETE FROM t')", True),
        ("with engine.begin() as c: c.execute(sa.text('DELETE FROM t'))", True),
        ("with engine.begin() as c: c.execute(sa.text(f'DELETE FROM {df.a[0]}'))", True),
        ("df.to_sql('t', sa.create_engine('sqlite:///a.db'), if_exists='append')", True),
        ("con.cursor().execute('DELETE FROM t')", True),
        ("con.execute(open('q.sql').read()); con.commit()", True),
        ("import psycopg\npsycopg.connect(dbname='shop').execute('DELETE FROM t')", True),
        ("duckdb.connect('a.duckdb').execute('DELETE FROM t')", True),
        ("c = sqlite3.connect(':memory:'); df.to_sql('t', c); c.commit()", False),
        ("df.to_sql('t', sa.create_engine('sqlite://'))", False),
        ("with in_memory.begin() as c: c.execute(sa.text('DELETE FROM t'))", False),
        ("duckdb.connect().execute('CREATE TABLE t AS FROM df')", False),
        ("duckdb.sql('CREATE TABLE t AS FROM df')", False),
        ("sqlite3.connect('a.db').execute('CREATE TEMP TABLE u (a)')", False),
        ("pd.read_sql(open('q.sql').read(), con)", False),
    ],
)
def test_a_replay_asks_however_a_script_reaches_a_lasting_database(desk, source, lasts):
    engine, in_memory = map(sqlalchemy.create_engine, ("sqlite:///a.db", "sqlite://"))
    with closing(sqlite3.connect("a.db")) as con:
        desk.namespace |= {"con": con, "engine": engine, "in_memory": in_memory, "pd": pd}
        desk.namespace |= {"sqlite3": sqlite3, "duckdb": duckdb, "sa": sqlalchemy}
        desk.namespace["df"] = pd.DataFrame({"a": ["t"]})
        verdict = judge(source, desk.namespace, set(), lambda *_: "")
        assert writes_in_script(desk.context, verdict)[1] is lasts
    engine.dispose()
    in_memory.dispose()


OWN_CODE = """\
import contextlib, duckdb, sqlite3
lasting, brief = duckdb.connect('a.duckdb'), duckdb.connect()
def purge(table):
    lasting.execute(f'DELETE FROM {table}')
def purge_brief():
    brief.execute('DELETE FROM t')
def tidy():
    purge('t')
def save(df):
    df.to_sql('t', sqlite3.connect('a.db'))
def count():
    return lasting.sql('SELECT count(*) FROM t')
@contextlib.contextmanager
def emptied():
    yield purge('t')
class Store:
    def __init__(self, con):
        self.con = con
    def add(self):
        self.con.execute('INSERT INTO t VALUES (1)')
    def rows(self):
        return self.con.execute('SELECT * FROM t')
store, cache = Store(lasting), Store(brief)
"""


@pytest.mark.parametrize("name", ["__main__", "helpers"])
@pytest.mark.parametrize(
    ("source", "lasts"),
    [
        *((each, True) for each in ("purge('t')", "tidy()", "save(df)", "with emptied(): pass")),
        *((each, True) for each in ("store.add()", "Store(lasting).add()")),
        *((each, False) for each in ("purge_brief()", "count()", "store.rows()", "cache.add()")),
    ],
)
def test_a_replay_asks_for_a_write_inside_the_users_own_code(desk, tmp_path, name, source, lasts):
    (file := tmp_path / "helpers.py").write_text(OWN_CODE)
    module = ModuleType(name)
    vars(module)["__file__"] = str(file)
    exec(compile(OWN_CODE, file, "exec"), vars(module))
    with patch.dict(sys.modules, helpers=module), module.lasting, module.brief:
        verdict = judge(source, desk.namespace | vars(module), set(), lambda *_: "")
        assert writes_in_script(desk.context, verdict)[1] is lasts


@pytest.mark.parametrize("query", ["con.execute(sql)", "pd.read_sql(sql, engine)"])
def test_stop_ends_a_scripts_sqlite_query(query):
    def stop_at(n):  # from another thread, so that the signal comes while SQLite has control
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        return n

    with closing(sqlite3.connect(":memory:")) as con:
        con.create_function("stop_at", 1, stop_at)
        engine = sqlalchemy.create_engine("sqlite://", creator=lambda: con)
        sql = ENDLESS.replace("SELECT 1", "SELECT stop_at(1)")
        namespace = {"con": con, "engine": engine, "pd": pd, "sql": sql}
        with pytest.raises(KeyboardInterrupt), cancelling(namespace, query):
            exec(query, namespace)


def test_a_walk_stops_at_a_secret_folder_unless_it_is_pruned(desk, workspace):
    (workspace / "secrets").mkdir()
    (workspace / "secrets" / "bank.txt").touch()
    (workspace / "rows.csv").touch()

    def walk(pruning):
        source = f"import os\nseen = []\nfor _, folders, names in os.walk('.'):\n  {pruning}"
        source += "\n  seen += names"
        verdict = judge(source, {}, set(), lambda *_: "")
        assert verdict.looks_only
        with reads_guarded(desk.context, verdict, may_ask=False):
            exec(source, desk.namespace)

    with pytest.raises(ReadDenied, match="secrets"):
        walk("pass")
    assert desk.namespace["seen"] == ["rows.csv"]
    walk("folders[:] = [name for name in folders if name != 'secrets']")


def test_rows_lost_to_a_conflict_are_named(desk):
    with closing(sqlite3.connect(":memory:")) as con:
        desk.namespace["con"] = con
        con.execute("CREATE TABLE a (k UNIQUE)")
        con.execute("CREATE TABLE b (k UNIQUE ON CONFLICT REPLACE)")
        desk.sql("UPDATE OR REPLACE a SET k = 1", "deny")
        assert "same key are deleted, uncounted" in desk.notes
        desk.sql("INSERT INTO b VALUES (1)", "deny")
        assert "Not counted: rows that the table's ON CONFLICT REPLACE deletes" in desk.notes


def test_a_frame_is_not_counted_as_a_table_of_the_database(desk):
    with closing(duckdb.connect()) as con:
        desk.namespace.update(con=con, df=pd.DataFrame({"x": [1, 2]}))
        assert "df is a frame" in desk.sql("DELETE FROM df").text
        desk.sql("CREATE OR REPLACE TABLE df AS SELECT * FROM df", "once")
        assert desk.cards[-1].notes[0] == "Creates the table df."
        desk.sql("DELETE FROM df", "deny")
        assert "Deletes 2 rows of df." in desk.notes


@on("duckdb")
def test_stop_cancels_a_query_whose_thread_has_only_just_started(desk, shop, monkeypatch):
    start = threading.Thread.start

    def start_and_stop(thread):
        start(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", start_and_stop)
    cancelled, database = threading.Event(), direct(shop.con, {})
    monkeypatch.setattr(database, "cancel", cancelled.set)
    with pytest.raises((Cancelled, KeyboardInterrupt)):
        database.within(60, lambda: cancelled.wait(60))
    assert cancelled.is_set()


@pytest.mark.parametrize(
    ("column", "named"),
    [(pd.cut([1, 2], [0, 1, 2]), "interval"), (pd.period_range("2025-01-01", periods=2), "period")],
)
def test_a_column_that_duckdb_cannot_read_gets_a_remedy(desk, column, named):
    desk.namespace["df"] = pd.DataFrame({"a": [1, 2], "b": column})
    result = desk.sql("SELECT max(a) FROM df", connection="")
    assert result.outcome is Outcome.ERROR
    assert f"a column of {named}" in result.text
    assert "Query a copy without that column" in result.text
