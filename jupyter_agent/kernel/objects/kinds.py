"""Recognising an object by its class alone, so that none of its code runs."""

from functools import lru_cache

from jupyter_agent.kernel.objects.adapters import BY_PACKAGE, LIBRARIES
from jupyter_agent.kernel.objects.introspection import library

ADAPTED = {
    f"{each.name}.{cls}": each.name + role
    for each in LIBRARIES
    for role, classes in (
        ("", each.arrays + each.tables),
        (" column", each.columns),
        (" lazy", each.lazy_tables),
    )
    for cls in classes
}
OWNERS = {kind: BY_PACKAGE[kind.partition(" ")[0]] for kind in ADAPTED.values()}
ARRAYS = frozenset(each.name for each in LIBRARIES if each.arrays)
EAGER_TABLES = frozenset(each.name for each in LIBRARIES if each.tables)
EAGER_COLUMNS = frozenset(kind for kind in OWNERS if kind.endswith(" column"))
LAZY_FRAMES = frozenset(kind for kind in OWNERS if kind.endswith(" lazy"))
LAZY_TABLES = LAZY_FRAMES | {"dask", "spark", "duckdb relation", "ibis"}
CONTAINERS = frozenset({"list", "tuple", "set", "frozenset", "dict", "deque"})
CONNECTIONS = frozenset(
    {"sqlite", "duckdb", "psycopg", "sqlalchemy", "ibis backend", "spark session"}
)
UNCHANGING = CONNECTIONS | LAZY_FRAMES | {"spark", "ibis", "function"}
UNCHANGING |= {kind for kind, owner in OWNERS.items() if owner.never_changes}

KINDS = {
    **{f"builtins.{name}": name for name in CONTAINERS},
    **ADAPTED,
    "collections.deque": "deque",
    "builtins.function": "function",
    "builtins.module": "module",
    "builtins.type": "class",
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
    """Empty for an unknown object, and for one that is unsafe to read."""
    cls: type = type(value)
    try:
        kind = _kind_of_class(cls)
    except TypeError:  # a metaclass can make its classes unhashable
        return ""
    return "" if kind in EAGER_COLUMNS and OWNERS[kind].is_malformed(value) else kind


def type_name(value: object) -> str:
    cls = type(value)
    home = library(cls)
    return cls.__name__ if home in ("builtins", "__main__", "") else f"{home} {cls.__name__}"
