import datetime
import decimal
import sqlite3
import threading

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy

from jupyter_agent.kernel.describe import Labels, profile, profiles, summary

LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table]


def profiled(value, share="values", labels=None):
    return profile("v", value, share, labels or Labels())


def figures(value):
    lines = [line for line in profiled(value).splitlines() if line.startswith("  ")]
    return [line.split("): ", 1)[1] for line in lines]


@pytest.mark.parametrize("make", LIBRARIES)
def test_a_profile_gives_nulls_ranges_distinct_and_common_values(make):
    table = make({"region": ["N", "S", "N", None], "price": [1.0, 2.0, 6.0, float("inf")]})
    region, price = figures(table)
    assert region.startswith("1 null (25.0%); ")
    assert region.endswith("2 distinct; values 'N' (2), 'S' (1)")
    assert price == (
        "no nulls; 1 infinite or NaN, left out of what follows; "
        "3 distinct; min 1.0, max 6.0, mean 3.0, median 2.0"
    )
    assert "Sampled" not in profiled(table)


@pytest.mark.parametrize("make", LIBRARIES)
def test_large_data_is_sampled_from_end_to_end_and_labelled_so(make):
    text = profiled(make({"n": np.arange(1_000_000)}))
    assert "Sampled: the figures below are of 200,000 of the 1,000,000 rows" in text
    assert "min 0, max 999999" in text


@pytest.mark.parametrize("make", LIBRARIES)
def test_every_usual_type_gets_figures(make):
    day = datetime.datetime(2024, 1, 2)
    kinds = [True, day, day.date(), day.time(), day - day, decimal.Decimal(1), b"x", [1], {"a": 1}]
    found = figures(make({f"c{n}": [value, None] for n, value in enumerate(kinds)}))
    assert [text[:14] for text in found] == ["1 null (50.0%)"] * len(kinds)
    assert "min 2024-01-02 00:00:00" in found[1]


@pytest.mark.parametrize("make", LIBRARIES)
def test_durations_have_a_range(make):
    times = [datetime.timedelta(hours=hours) for hours in (8, 26, 1)]
    (found,) = figures(make({"scheduled": [*times, None]}))
    assert found.replace("0 days 0", "").replace("1 days 0", "1 day, ") == (
        "1 null (25.0%); 3 distinct; min 1:00:00, max 1 day, 2:00:00"
    )


def test_unused_categories_are_not_counted():
    column = pd.Series(pd.Categorical(["a", "a"], categories=["a", "b"]))
    assert figures(column) == ["no nulls; 1 distinct; values 'a' (2)"]


def test_a_column_of_mixed_types_says_what_it_holds():
    (text,) = figures(pd.Series([1, "1", "1", None, float("nan"), [2]]))
    assert text.startswith("2 null (33.3%); holds str (2), int (1), list (1); 2 distinct")


def test_repeated_column_names_and_index_labels_are_profiled():
    frame = pd.DataFrame([[1, 2], [1, None]], columns=["a", "a"], index=[0, 0])
    assert [text[:8] for text in figures(frame)] == ["no nulls", "1 null ("]


def test_a_multi_index_does_not_get_the_figures_of_its_first_level():
    assert profiled(pd.MultiIndex.from_tuples([(1, 2)])).endswith("e.g. (1, 2)")


def test_columns_that_time_runs_out_for_are_still_named(monkeypatch):
    monkeypatch.setattr(profiles, "SECONDS", 0)
    assert profiled(pd.DataFrame({"a": [1], "b": [2]})).endswith("Not profiled: b (int64)")


def test_an_array_gets_its_range():
    assert "NaN, left out of what follows; 2 distinct; min 1.0, max 3.0" in profiled(
        np.array([1, 3, np.nan])
    )
    assert "1 masked" in profiled(np.ma.array([1, 9], mask=[False, True]))


CREATE = "CREATE TABLE orders (total INTEGER, note TEXT)"


def sqlite_connection():
    (connection := sqlite3.connect(":memory:")).execute(CREATE)
    return connection


def duckdb_connection():
    return duckdb.connect().execute(CREATE)


def sqlalchemy_engine(address="sqlite://"):
    with (engine := sqlalchemy.create_engine(address)).begin() as connection:
        connection.exec_driver_sql(CREATE)
    return engine


@pytest.mark.parametrize("share", ["values", "schema"])
@pytest.mark.parametrize("connect", [sqlite_connection, duckdb_connection, sqlalchemy_engine])
def test_a_connection_lists_tables_and_columns_only_on_request(connect, share):
    connection = connect()
    assert "orders" not in summary("v", connection, share, Labels())
    assert "orders: total (INTEGER), note (" in profiled(connection, share)


@pytest.mark.parametrize("address", ["sqlite://", "sqlite:///{}/shop.db"])
def test_listing_tables_leaves_an_open_transaction_alone(address, tmp_path):
    with sqlalchemy_engine(address.format(tmp_path)).connect() as connection:
        connection.exec_driver_sql("INSERT INTO orders VALUES (1, 'x')")
        assert "orders: total" in profiled(connection)
        assert "orders: total" in profiled(connection.engine)
        assert connection.exec_driver_sql("SELECT count(*) FROM orders").scalar() == 1


def test_duckdb_lists_registered_frames_and_works_with_a_result_half_read():
    connection = duckdb_connection()
    connection.register("live", pd.DataFrame({"n": [1]}))
    assert "live: n (BIGINT)" in profiled(connection)
    connection.execute("FROM range(1000000)").fetchone()
    assert "orders: total" in profiled(connection)


def test_a_closed_connection_says_so():
    (connection := sqlite_connection()).close()
    assert "could not be listed (ProgrammingError)" in profiled(connection)


def warehouse(creator):
    """An engine for a server that is never reached: `creator` stands where its driver would."""
    driver = type("Driver", (), {"paramstyle": "format", "Error": OSError, "__version__": "1.31"})
    address = "postgresql+pg8000://me:hunter2@warehouse.invalid/sales?sslpassword=hunter2"
    return sqlalchemy.create_engine(address, module=driver, creator=creator)


def test_a_password_is_not_given_even_by_a_failure():
    def refuse():
        raise OSError("wrong password hunter2")

    engine = warehouse(refuse)
    assert "(postgresql)" in (text := profiled(engine)) and "could not be listed" in text
    assert "hunter2" not in text + profiled(engine.url)


def test_a_database_that_does_not_answer_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(profiles, "SECONDS", 0.05)
    released = threading.Event()
    assert "no answer in time" in profiled(warehouse(released.wait))
    released.set()


def test_a_duckdb_relation_is_not_run():
    relation = duckdb.connect().sql("SELECT error('computed')::INT AS n FROM range(3)")
    assert profiled(relation).endswith("lazy (not computed), 1 column\n  n (INTEGER)")


def test_ibis_tables_and_backends_are_described_without_running():
    import ibis

    backend = ibis.duckdb.connect()
    backend.raw_sql("CREATE VIEW bad AS SELECT error('computed')::INT AS n FROM range(3)")
    assert profiled(backend.table("bad")).endswith("lazy (not computed), 1 column\n  n (int32)")
    assert "bad: n (INTEGER)" in profiled(backend)
    (other := ibis.sqlite.connect()).raw_sql(CREATE)
    assert "orders: total (int64), note (string)" in profiled(other)
    assert profiled(backend.table("bad").n.sum()).startswith("v: ibis IntegerScalar, lazy")


def test_dask_and_xarray_objects_are_described_without_computing():
    import dask
    import dask.array
    import dask.dataframe
    import xarray

    def refuse(*_, **__):
        computed.append(1)
        raise AssertionError

    computed = []
    frame = dask.dataframe.from_pandas(pd.DataFrame({"a": [3, 1], "b": [2, 4]}), npartitions=2)
    array = dask.array.ones((4, 6), chunks=2)
    cube = xarray.Dataset({"rain": (("time", "x"), array)})
    with dask.config.set(scheduler=refuse):
        values = [frame.set_index("a"), frame.b, array, cube, cube.rain, dask.delayed(1)]
        Labels().trust(values)
        texts = [profiled(value).split("\nMethods")[0] for value in values]
    assert computed == []
    assert texts == [
        "v: dask DataFrame, lazy (not computed), 1 column, index a (int64)\n  b (int64)",
        "v: dask Series, lazy (not computed), named b, type int64",
        "v: dask Array, shape (4, 6), float64, lazy (not computed), 6 chunks",
        "v: xarray Dataset, dimensions (time: 4, x: 6)\n  rain (float64; time, x; lazy)",
        "v: xarray DataArray, dimensions (time: 4, x: 6), named rain, float64, lazy (not computed)",
        "v: dask DelayedLeaf, lazy (not computed)",
    ]


def test_sqlite_lists_attached_databases_whatever_its_text_factory():
    connection = sqlite3.connect(":memory:")
    connection.executescript(
        """CREATE TABLE t (a INT); CREATE TEMP TABLE s (c REAL);
        ATTACH ':memory:' AS "old one"; CREATE TABLE "old one".t (b TEXT)"""
    )
    connection.text_factory = bytes
    text = profile("db", connection, "values", Labels())
    assert text.endswith("3\n  'old one.t': b (TEXT)\n  s: c (REAL)\n  t: a (INT)")
    assert connection.text_factory is bytes
