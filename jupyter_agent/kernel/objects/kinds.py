"""Recognising an object by its class alone, so that none of its code runs."""

from functools import lru_cache

from jupyter_agent.kernel.objects.introspection import library

CONTAINERS = frozenset({"list", "tuple", "set", "frozenset", "dict", "deque"})
EAGER_TABLES = frozenset({"pandas", "polars", "arrow"})
EAGER_COLUMNS = frozenset({"pandas column", "polars column", "arrow column"})
LAZY_TABLES = frozenset({"polars lazy", "dask", "spark", "duckdb relation", "ibis"})
CONNECTIONS = frozenset(
    {"sqlite", "duckdb", "psycopg", "sqlalchemy", "ibis backend", "spark session"}
)
UNCHANGING = CONNECTIONS | {"arrow", "arrow column", "polars lazy", "spark", "ibis", "function"}

KINDS = {
    **{f"builtins.{name}": name for name in CONTAINERS},
    "collections.deque": "deque",
    "builtins.function": "function",
    "builtins.module": "module",
    "builtins.type": "class",
    "pandas.DataFrame": "pandas",
    "pandas.Series": "pandas column",
    "pandas.Index": "pandas column",
    "polars.DataFrame": "polars",
    "polars.Series": "polars column",
    "polars.LazyFrame": "polars lazy",
    "pyarrow.Table": "arrow",
    "pyarrow.RecordBatch": "arrow",
    "pyarrow.Array": "arrow column",
    "pyarrow.ChunkedArray": "arrow column",
    "numpy.ndarray": "numpy",
    "scipy._spbase": "sparse",
    "torch.Tensor": "tensor",
    "dask.DataFrame": "dask",
    "dask.Series": "dask column",
    "dask.Array": "dask array",
    "pyspark.DataFrame": "spark",
    "pyspark.SparkSession": "spark session",
    "duckdb.DuckDBPyRelation": "duckdb relation",
    "duckdb.DuckDBPyConnection": "duckdb",
    "ibis.Table": "ibis",
    "ibis.BaseBackend": "ibis backend",
    "sqlite3.Connection": "sqlite",
    "psycopg.Connection": "psycopg",
    "psycopg2.connection": "psycopg",
    "sqlalchemy.Engine": "sqlalchemy",
    "sqlalchemy.Connection": "sqlalchemy",
    "xarray.Dataset": "xarray",
    "xarray.DataArray": "xarray",
    "sklearn.BaseEstimator": "estimator",
    "statsmodels.ResultsWrapper": "fit",
}


@lru_cache(maxsize=512)
def _kind_of_class(cls: type) -> str:
    names = (f"{library(base)}.{base.__name__}" for base in cls.__mro__)
    return next((KINDS[name] for name in names if name in KINDS), "")


def kind_of(value: object) -> str:
    """Empty for an unknown object."""
    cls: type = type(value)
    try:
        return _kind_of_class(cls)
    except TypeError:  # a metaclass can make its classes unhashable
        return ""


def type_name(value: object) -> str:
    cls = type(value)
    home = library(cls)
    return cls.__name__ if home in ("builtins", "__main__", "") else f"{home} {cls.__name__}"
