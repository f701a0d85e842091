"""pyarrow's tables, record batches and arrays."""

from typing import TYPE_CHECKING

from jupyter_agent.kernel.objects.adapters.library import Library

if TYPE_CHECKING:
    from jupyter_agent.kernel.objects.adapters.contract import Adapter


class Arrow(Library):
    name = "pyarrow"
    tables, columns = ("Table", "RecordBatch"), ("Array", "ChunkedArray")
    never_changes = True

    def adapter(self) -> "Adapter":
        from jupyter_agent.kernel.objects.adapters.arrow import tables

        return tables
