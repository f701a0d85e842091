"""The files and tables that a DuckDB query names count as its inputs."""

import duckdb
import pytest

from jupyter_agent.history.lineage import EarlierAnswers
from jupyter_agent.history.outside import UNKNOWN_FILE
from tests.history.in_process import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r1.csv").write_text("x\n1\n")
    bench = Bench()
    bench.do("import duckdb, pandas as pd")
    yield bench
    duckdb.default_connection().close()


@pytest.mark.parametrize(
    "code",
    [
        "n = duckdb.sql(\"select * from 'r1.csv'\").df()",
        "n = duckdb.query('select \"x\" from read_csv(\\'r1.csv\\')').df()",
        'con = duckdb.connect()\nn = con.execute("""select *\nfrom \'r1.csv\'""").df()',
    ],
)
def test_a_changed_file_outdates_the_query(bench, tmp_path, code):
    cell = bench.do(code)
    assert not bench.check()
    (tmp_path / "r1.csv").write_text("x\n1\n2\n")
    assert "read `r1.csv`, which has changed since" in bench.checked().stale_cells[cell.id]


def test_a_wildcard_is_not_verified_and_outdates_a_sidebars_answer(bench, tmp_path):
    bench.sidebar("how many?", "n = duckdb.sql(\"select * from 'r*.csv'\").df()")
    assert bench.checked().unverified == [(2, UNKNOWN_FILE)]
    (turn,) = bench.history.turns()
    assert not EarlierAnswers(bench.checked().rehearsal).why_stale(turn)
    (tmp_path / "r2.csv").write_text("x\n2\n")
    assert "`r*.csv` have changed" in EarlierAnswers(bench.checked().rehearsal).why_stale(turn)


def test_a_table_of_the_default_connection_is_followed_like_a_variable(bench):
    made = bench.do("duckdb.sql('create or replace table f as select 1 x')")
    bench.do("duckdb.sql('create or replace table g as select 5 y')")
    used = bench.do("z = duckdb.sql('select x from F').df()")
    assert "table f" in bench.code("z") and "table g" not in bench.code("z")
    made.source = made.source.replace("1", "2")
    bench.run(made)
    assert bench.checked().stale_cells == {
        used.id: "Cell 4 ran before cell 2 changed the DuckDB table `f`. Run it again."
    }
    bench.run(used)
    assert not bench.check() and not bench.checked().unverified


def test_an_insert_that_ran_twice_is_noticed(bench):
    bench.do("duckdb.sql('create table f as select 1 x')")
    bench.run(bench.do("duckdb.execute('insert into f values (2)')"))
    bench.do("z = duckdb.sql('from f').df()")
    assert "running cell 3 more than once" in bench.check()[0][2]


def test_an_attached_database_is_not_verified(bench):
    bench.do("duckdb.sql(\"attach 'o.duckdb' as o; create table o.t as select 1 x\")")
    bench.do("z = duckdb.sql('from o.t').df()")
    assert (3, "a database") in bench.checked().unverified
    assert "attach" in bench.code("z")
