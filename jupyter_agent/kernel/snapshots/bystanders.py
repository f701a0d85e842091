"""The variables that a script changed without naming them, for its receipt and its undo's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from jupyter_agent.kernel.describe.receipts import Difference
from jupyter_agent.kernel.objects.adapters.numpy import is_array, may_overlap
from jupyter_agent.kernel.objects.tables import is_table
from jupyter_agent.kernel.snapshots.changes import Entry
from jupyter_agent.kernel.snapshots.state import State, targets_of

MOST_ARRAYS = 100  # that changed, each of which is compared with every other variable's


def changed_with(entries: Sequence[Entry], others: Mapping[str, object]) -> Iterator[Difference]:
    """Those whose object sits inside what changed, and arrays and tables that share part of it."""
    targets = targets_of(each for entry in entries for each in entry.copies)
    changed = set(map(id, targets))
    arrays = [each for each in targets if is_array(each)]
    looked_at = arrays[:MOST_ARRAYS]
    # A filter, a join and even `copy()` give a frame whose cells hold the same lists and dicts.
    inner = {id(each) for each in targets if type(each) in (dict, list, set)}
    inner -= {id(entry.old) for entry in entries}
    for name, value in others.items():
        itself = Difference(name, (value,), (value,), in_place=True)
        if id(value) in changed:
            yield itself
        elif inner and is_table(value):
            if not inner.isdisjoint(State([value], {}).ids):
                yield itself
        elif arrays and is_array(value):
            if any(may_overlap(value, each) for each in looked_at):
                yield replace(itself, overlaps=True)
            elif len(arrays) > MOST_ARRAYS:
                yield replace(itself, is_unchecked=True)
