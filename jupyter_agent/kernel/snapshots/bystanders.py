"""The variables that a script changed without naming them, for its card and its receipt."""

from collections.abc import Iterator, Mapping, Sequence

from jupyter_agent.kernel.describe.receipts import Difference
from jupyter_agent.kernel.objects.adapters.numpy import is_array, may_overlap
from jupyter_agent.kernel.snapshots.changes import Entry
from jupyter_agent.kernel.snapshots.state import targets_of

MOST_ARRAYS = 100  # that changed, each of which is compared with every other variable's


def changed_with(entries: Sequence[Entry], others: Mapping[str, object]) -> Iterator[Difference]:
    """Those whose object sits inside what changed, and arrays that share memory with it."""
    targets = targets_of(each for entry in entries for each in entry.copies)
    changed = set(map(id, targets))
    arrays = [each for each in targets if is_array(each)][:MOST_ARRAYS]
    for name, value in others.items():
        if id(value) in changed:
            yield Difference(name, (value,), (value,), in_place=True)
        elif arrays and is_array(value) and any(may_overlap(value, each) for each in arrays):
            yield Difference(name, (value,), (value,), in_place=True, overlaps=True)
