"""How the numbers in a numpy array changed."""

from typing import Any

import numpy

from jupyter_agent.core.text import counted
from jupyter_agent.kernel.describe.changes.allowance import Allowance
from jupyter_agent.kernel.describe.changes.examples import varied
from jupyter_agent.kernel.describe.changes.overflow import overflows
from jupyter_agent.kernel.describe.changes.phrases import (
    Phrase,
    change_texts,
    valueless,
    with_examples,
    with_nans,
)
from jupyter_agent.kernel.objects.adapters.numpy.arrays import sample_positions, unequal_numbers


def array_phrases(name: str, before: Any, after: Any, allowance: Allowance) -> list[Phrase]:
    """Empty unless both are plain arrays of numbers, in one shape."""
    is_plain = all(type(a) is numpy.ndarray and a.dtype.kind in "iufb" for a in (before, after))
    if not is_plain or before.shape != after.shape:
        return []

    def work(most: int) -> list[Phrase]:
        is_whole = most >= after.size
        old, new = (
            each.ravel() if is_whole else each.flat[sample_positions(after.size, most)]
            for each in (before, after)
        )
        unequal = unequal_numbers(old, new)
        count = int(numpy.count_nonzero(unequal))
        text = counted(count, "value") if is_whole else f"{count:,} of {len(new):,} sampled values"
        text += " changed"
        places = varied(unequal, lambda at: (_codes(old[at]), _codes(new[at])))
        texts = (change_texts(*with_nans([old[at], new[at]]), name) for at in places)
        examples = list(dict.fromkeys(f"{was} → {now}" for was, now in texts if was != now))
        found = [Phrase(with_examples(text, examples, 2), text)]
        if count and (gained := int(numpy.count_nonzero((new != new) & (old == old)))):
            found.append(valueless("at least " * (not is_whole) + counted(gained, "new NaN")))
        if count and (lost := len(overflows(old, new))):
            text = f"{counted(lost, 'value')} overflowed {new.dtype}"
            found.append(valueless("at least " * (not is_whole) + text, warns=True))
        return found

    return allowance.measure(after.size, work)[0]


def _codes(values: Any) -> Any:
    return numpy.unique(values, return_inverse=True)[1]
