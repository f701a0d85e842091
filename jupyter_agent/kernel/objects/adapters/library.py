"""What every adapter tells of its library, and the ways into the rest of that adapter.

It is read during the user's own cells, so it and each adapter's `__init__` import next to nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from jupyter_agent.kernel.objects.adapters.contract import Adapter, Digest, Watched
    from jupyter_agent.kernel.objects.saved import SavedCopy

Nature = Literal["fixed", "flat", "table", "view", "box", "lazy", "opaque"]  # see history/natures


class Library:
    name: str  # as it is imported
    extensions: tuple[str, ...] = ()  # the packages that subclass its tables

    # Its classes, by what they are. Their kinds are NAME, NAME, "NAME column" and "NAME lazy".
    arrays: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    lazy_tables: tuple[str, ...] = ()

    scalars = ""  # a pattern for the names of its classes that print quickly and harmlessly
    fixed_modules: tuple[str, ...] = ()  # no instance of their classes can change
    fixed_bases: tuple[str, ...] = ()  # nor can one of these, each given with its module
    never_changes = False  # nor can any of its tables and columns
    slices_are_views = False
    # The global stream that an unseeded `.sample()` draws from, or "" if it seeds itself.
    samples_from: str | None = None

    def nature(self, value: Any, is_opaque: Callable[[object], bool]) -> Nature:
        """Of any of its objects. `is_opaque` tells whether any call may change a part of one."""
        return "fixed" if self.never_changes else "opaque"

    def selections_are_copies(self) -> bool:
        """Whether a write to `table[…]`, as in `df["a"][0] = 1`, leaves the table as it was."""
        return False

    def is_malformed(self, value: Any) -> bool:
        """Whether a column is unsafe to read. It then counts as an object of no known kind."""
        return False

    def failures(self) -> tuple[type[BaseException], ...]:
        """What it may raise about its data, beside an `Exception`."""
        return ()

    def adapter(self) -> "Adapter":
        """Only if it has tables."""
        raise NotImplementedError

    def watched(self) -> "Watched | None":
        return None

    def options_kept(self) -> AbstractContextManager[None]:
        """Undoes what a script sets of its display options, even if that script imports it."""
        return nullcontext()

    def saved_copy(self, value: Any, raw_writes: bool) -> "SavedCopy | None":
        """For one of its classes above. None if that cannot be restored, or need not be."""
        return None

    def digest(self, value: Any, digest: "Digest", share: float) -> tuple[int, ...]:
        """Feed an array, table or column to a fingerprint, and return the shape to show there.

        A table goes by its values, since a library's own hashes differ between versions.
        """
        return digest.table(self.adapter(), value, share)

    def labelled_rows(
        self, value: Any, name: str
    ) -> tuple[list[str], Iterable[Sequence[object]]] | None:
        """Column names and plain rows for a document, if its rows have labels to go with them."""
        return None
