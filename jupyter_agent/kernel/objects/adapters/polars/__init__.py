"""polars' frames and series."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jupyter_agent.kernel.objects.adapters.library import Library, Nature
from jupyter_agent.kernel.objects.introspection import is_a

if TYPE_CHECKING:
    from jupyter_agent.kernel.objects.adapters.contract import Adapter, Watched
    from jupyter_agent.kernel.objects.saved import SavedCopy


class Polars(Library):
    name = "polars"
    tables, columns, lazy_tables = ("DataFrame",), ("Series",), ("LazyFrame",)
    fixed_modules = ("polars.datatypes", "polars.expr")
    samples_from = ""

    def nature(self, value: Any, is_opaque: Callable[[object], bool]) -> Nature:
        if is_polars(value):
            return "flat"
        return "lazy" if type(value).__name__.endswith("GroupBy") else "fixed"

    def failures(self) -> tuple[type[BaseException], ...]:
        return (getattr(sys.modules.get("polars.exceptions"), "PanicException", Exception),)

    def adapter(self) -> "Adapter":
        from jupyter_agent.kernel.objects.adapters.polars import tables

        return tables

    def watched(self) -> "Watched":
        from jupyter_agent.kernel.objects.adapters.polars import scripts

        return scripts

    def saved_copy(self, value: Any, raw_writes: bool) -> "SavedCopy | None":
        from jupyter_agent.kernel.objects.adapters.polars.copies import Frame

        return Frame(value) if is_polars(value) else None


def is_polars(value: object) -> bool:
    return is_a(value, "polars", "DataFrame", "Series")
