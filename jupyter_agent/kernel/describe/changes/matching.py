"""Matching the rows of two tables by their values alone."""

from collections.abc import Iterator
from typing import Any

import numpy

Coded = list[tuple[Any, Any]]  # for each column, an integer for each old and each new value
MOST_KEYS = 12  # columns tried as a key, or left out of one
NEARLY_ALL = 0.9
FEW_ROWS = 8  # so few can all find a partner by chance


def match(coded: Coded, has_all_columns: bool, may_move: bool) -> tuple[Any, bool]:
    """The old row of each new one, or -1; and whether rows with none were surely added."""
    whole = _Key(coded)
    # Rows that are alike in only some columns may differ in the rest, so any partner will not do.
    exact = whole.any_partner() if has_all_columns else whole.sure_partner(may_move)
    if (exact >= 0).all() or len(numpy.unique(exact[exact >= 0])) == len(coded[0][0]):
        return exact, True
    matches, identified = _completed(exact, coded, may_move)
    return (matches, identified) if _is_credible(matches, exact, coded) else (exact, False)


def _is_credible(matches: Any, exact: Any, coded: Coded) -> bool:
    """Unrelated rows also share a value here and there. So changed rows must be equal in most
    columns, or else the key must pair nearly all the rows that were still without a partner."""
    changed = (matches >= 0) & (exact < 0)
    differing = sum(bool((old[matches[changed]] != new[changed]).any()) for old, new in coded)
    old_left = len(coded[0][0]) - len(numpy.unique(exact[exact >= 0]))
    partners = len(numpy.unique(matches[changed]))
    pairs_most = partners >= NEARLY_ALL * min(old_left, (exact < 0).sum())
    is_telling = partners > FEW_ROWS or 3 * differing <= 2 * len(coded)
    return bool(differing <= max(1, len(coded) // 3) or (pairs_most and is_telling))


def _completed(exact: Any, coded: Coded, may_move: bool) -> tuple[Any, bool]:
    """Pair the changed rows too, by the key that explains most. Also says whether that key is
    unique, so that a row with no partner was surely removed or added."""
    kept = [float(numpy.isin(new, old).mean()) for old, new in coded]
    free = numpy.ones(len(coded[0][0]) + 1, bool)
    free[exact] = free[-1] = False
    best, most_equal = (exact, False), -1
    for places in _candidate_keys(kept):
        key = _Key([coded[place] for place in places])
        partners = key.sure_partner(may_move)
        matches = numpy.where((exact < 0) & free[partners], partners, exact)
        paired = matches >= 0
        equal = [int((old[matches[paired]] == new[paired]).sum()) for old, new in coded]
        # A key that has new values may match by chance, and upset a column that has none.
        by_chance = min(kept[place] for place in places) < 1 and any(
            share == 1 and count < paired.sum() for share, count in zip(kept, equal, strict=True)
        )
        covers = 2 * paired.sum() >= min(len(free) - 1, len(exact))
        if covers and not by_chance and (total := 2 * sum(equal) + key.is_unique()) > most_equal:
            best, most_equal = (matches, key.is_unique() and len(coded) > 1), total
    return best


def _candidate_keys(kept: list[float]) -> Iterator[list[int]]:
    """The columns that kept most of their values: together, less any one, and each alone."""
    steady = sorted((p for p, share in enumerate(kept) if share > 0), key=lambda p: -kept[p])
    whole = [place for place in steady if kept[place] == 1]
    keys = [whole, steady, *([place] for place in steady[:MOST_KEYS])]
    keys += ([each for each in steady if each != out] for out in steady[-MOST_KEYS:])
    keys += ([each for each in whole if each != out] for out in whole[:MOST_KEYS])
    return map(list, dict.fromkeys(tuple(key) for key in keys if key))


def scrambled(codes: Any, salt: int) -> Any:
    """Spread over 64 bits, as SplitMix64 does, so that a sum of several is a key too."""
    mixed = codes.astype("uint64") + numpy.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> numpy.uint64(shift))) * numpy.uint64(factor)
    return mixed ^ (mixed >> numpy.uint64(31))


class _Key:
    """The rows of both tables, grouped by their values in some columns."""

    def __init__(self, coded: Coded) -> None:
        old, new = (numpy.sum(side, axis=0) for side in zip(*coded, strict=True))
        self._old_order = numpy.argsort(old, kind="stable")
        self._new_order = numpy.argsort(new, kind="stable")
        self._old, new = old[self._old_order], new[self._new_order]
        # For each new row, in sorted order: where its group starts, and its place in the group.
        self._start = self._old.searchsorted(new)
        self._old_size = self._old.searchsorted(new, "right") - self._start
        first = new.searchsorted(new)
        self._new_size = new.searchsorted(new, "right") - first
        self._rank = numpy.arange(len(new)) - first

    def is_unique(self) -> bool:
        return bool((self._old[1:] != self._old[:-1]).all())

    def any_partner(self) -> Any:
        """The first of a group with the first, and so on; any extra ones repeat the last."""
        return self._partners(self._old_size > 0)

    def sure_partner(self, may_move: bool) -> Any:
        """Where one old row has the key, or where a group is whole and nothing has moved."""
        if not may_move:
            found = self._partners((self._old_size == 1) | (self._old_size == self._new_size))
            if (numpy.diff(found[found >= 0]) >= 0).all():
                return found
        return self._partners(self._old_size == 1)

    def _partners(self, accepted: Any) -> Any:
        places = self._start + numpy.minimum(self._rank, self._old_size - 1)
        found = numpy.full(len(accepted), -1)
        found[self._new_order[accepted]] = self._old_order[places[accepted]]
        return found
