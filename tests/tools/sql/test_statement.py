import pytest

from jupyter_agent.kernel.sql.files import files_read
from jupyter_agent.kernel.sql.statement import parse

READS = {
    "sqlite": [
        "select strftime('%Y', d), total(a), 'drop table t; --' from t where b = ? -- delete",
        "PRAGMA table_info(t)",
        "pragma main.table_info('t')",
        "EXPLAIN QUERY PLAN SELECT * FROM t",
        "select name from sqlite_master union select * from pragma_table_info('t');;",
    ],
    "postgres": [
        "with r as (select rank() over (order by a) from t) select * from r where a = %(a)s",
        "select percentile_cont(0.5) within group (order by a), extract(year from d), $1 from t",
        "select a::numeric, j->>'k', count(*) filter (where b) from s.t group by rollup (1, 2)",
        "explain analyze select 1",
        "values (1)",
    ],
    "duckdb": [
        "from t select a.lower(), columns('x.*')",
        "describe t",
        "summarize t",
        "show tables",
        "pivot t on a using sum(b)",
        "select * from t where a glob 'x*' qualify row_number() over () = $n",
    ],
    "spark": ["show tables", "describe t", "select explode(a) from t"],
}
NOT_READS = {
    "sqlite": [
        "pragma user_version = 3",
        "pragma journal_mode",
        "select load_extension('x')",
        "attach 'x.db' as x",
        "vacuum into 'x.db'",
        "replace into t values (1)",
        "with a as (select 1) delete from t",
    ],
    "postgres": [
        "with d as (delete from t returning *) select * from d",
        "select * into copy from t",
        "select * from t for update",
        "select nextval('s')",
        "select pg_read_file('x')",
        "select * from pg_terminate_backend(1)",
        "select mine.lower(a) from t",
        "select * from mine.generate_series(1, 2)",
        'select "set_config"(a, b, false) from t',
        "select soundex(a) from t",
        "explain analyze delete from t",
        "explain (analyze) delete from t",
        "do $$ begin perform 1; end $$",
        "call tidy()",
    ],
    "duckdb": [
        "copy (select 1) to 'x.csv'",
        "from query('select 1')",
        "from read_csv('a' || '.csv')",
        "from read_parquet(getvariable('p'))",
        "from t, read_text(t.path)",
        "select getenv('HOME')",
        "select a.nextval() from t",
        "from checkpoint()",
        "install httpfs",
        "set threads = 1",
        "describe select * from query_table('x')",
    ],
    "mysql": ["select 1 /*! into outfile 'x' */", "select @a := 1", "select 1 into outfile 'x'"],
    "spark": [
        "select reflect('a', 'b')",
        "select transform(a) using 'cat' from t",
        "cache table t",
    ],
    "tsql": ["select next value for s", "select 1 delete from t", "exec tidy"],
}


def cases(groups):
    return [(dialect, sql) for dialect, statements in groups.items() for sql in statements]


@pytest.mark.parametrize(("dialect", "sql"), cases(READS))
def test_a_read_is_known_for_one(dialect, sql):
    assert parse(sql, dialect).doubt == ""


@pytest.mark.parametrize(("dialect", "sql"), cases(NOT_READS))
def test_nothing_else_is(dialect, sql):
    assert parse(sql, dialect).doubt


@pytest.mark.parametrize(
    "sql",
    [
        "from '../x.csv'",
        'select * from t join "../x.csv" using (a)',
        "select (select 1 from read_csv(['../x.csv'], header = true))",
        "from t, lateral read_json('../x.csv')",
        "from glob('../x.csv')",
        "from read_parquet('../x.csv')",
        "from main.read_csv('../x.csv')",
        "describe '../x.csv'",
        "describe table '../x.csv'",
        "summarize '../x.csv'",
        "summarize table '../x.csv'",
        "show '../x.csv'",
        "pivot '../x.csv' on a",
        "explain analyze from '../x.csv'",
        "from x: '../x.csv'",
        "from $$../x.csv$$",
        "from e'../x.csv'",
        "from ('../x.csv' cross join t)",
        "from histogram('../x.csv', a)",
    ],
)
def test_every_way_to_name_a_file_is_seen_or_doubted(sql):
    statement = parse(sql, "duckdb")
    assert statement.doubt or files_read(statement) == ["../x.csv"]
