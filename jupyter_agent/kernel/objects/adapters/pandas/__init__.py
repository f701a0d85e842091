"""pandas' frames, series and indexes, and those of geopandas."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from jupyter_agent.kernel.objects.adapters.library import Library, Nature
from jupyter_agent.kernel.objects.introspection import attributes_of, is_a

if TYPE_CHECKING:
    from jupyter_agent.kernel.objects.adapters.contract import Adapter, Digest, Watched
    from jupyter_agent.kernel.objects.saved import SavedCopy


class Pandas(Library):
    name, extensions = "pandas", ("geopandas",)
    tables, columns = ("DataFrame",), ("Series", "Index")
    scalars = "Timestamp|Timedelta|Period|Interval|NaTType|NAType"
    fixed_modules = ("pandas._libs",)
    fixed_bases = (
        *("pandas.Timestamp", "pandas.Timedelta", "pandas.Period", "pandas.Interval"),
        *("pandas.api.typing.NAType", "pandas.api.typing.NaTType"),
    )
    samples_from = "numpy.random"

    def nature(self, value: Any, is_opaque: Callable[[object], bool]) -> Nature:
        name = type(value).__name__
        if name.endswith("DataFrame"):
            # The first column of an empty frame sets its rows, and so matters to all the others.
            return "flat" if value.empty else "table"
        if name.endswith("Series"):  # or a column taken from a frame shares its memory
            return "flat" if copies_on_write() else "view"
        return "lazy" if name.endswith(("GroupBy", "Resampler", "Rolling", "Styler")) else "fixed"

    def selections_are_copies(self) -> bool:
        return copies_on_write()

    def is_malformed(self, value: Any) -> bool:
        """`index[0, ...]` gives an index with no dimension, whose `len` can crash the process."""
        return is_index(value) and getattr(attributes_of(value).get("_data"), "ndim", 1) != 1

    def adapter(self) -> "Adapter":
        from jupyter_agent.kernel.objects.adapters.pandas import tables

        return tables

    def watched(self) -> "Watched":
        from jupyter_agent.kernel.objects.adapters.pandas import scripts

        return scripts

    def options_kept(self) -> AbstractContextManager[None]:
        from jupyter_agent.kernel.objects.adapters.pandas import scripts

        return scripts.options_kept()

    def saved_copy(self, value: Any, raw_writes: bool) -> "SavedCopy | None":
        from jupyter_agent.kernel.objects.adapters.pandas.copies import Frame

        return Frame(value, raw_writes) if is_pandas(value) else None

    def digest(self, value: Any, digest: "Digest", share: float) -> tuple[int, ...]:
        from jupyter_agent.kernel.objects.adapters.pandas.contents import digest_index, digest_table

        (digest_index if is_index(value) else digest_table)(value, digest, share)
        return () if is_index(value) else tuple(value.shape)

    def labelled_rows(
        self, value: Any, name: str
    ) -> tuple[list[str], Iterable[Sequence[object]]] | None:
        from jupyter_agent.kernel.objects.adapters.pandas.contents import labelled_rows

        return labelled_rows(value, name) if is_pandas(value) else None


def is_pandas(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame", "Series")


def is_index(value: object) -> bool:
    return is_a(value, "pandas", "Index")


def copies_on_write() -> bool:
    """Whether pandas keeps a write to one table from showing in the tables made from it."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and int(pandas.__version__.partition(".")[0]) >= 3


def block_arrays(table: Any) -> list[Any]:
    # The public ways to reach them build a Series for each column, and fill a cache.
    return [block.values for block in table._mgr.blocks]
