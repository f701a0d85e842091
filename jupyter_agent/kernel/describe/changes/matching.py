"""Matching the rows of two tables by their values alone."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy

Coded = list[tuple[Any, Any]]  # for each column, an integer for each old and each new value
MOST_KEYS = 12  # columns tried as a key, or left out of one
NEARLY_ALL = 0.9
FEW_ROWS = 8  # so few can all find a partner by chance
MEASURES = re.compile(r"float|double|decimal", re.I)  # unique by nature, and often edited
TEXT = re.compile(r"str|object", re.I)


def match(coded: Coded, has_all_columns: bool, may_move: bool) -> tuple[Any, bool]:
    """The old row of each new one, or -1; and whether rows with none were surely added.

    No old row is given twice: its further copies count as added.
    """
    whole = _Key(coded)
    # Rows that are alike in only some columns may differ in the rest, so any partner will not do.
    exact = whole.any_partner() if has_all_columns else whole.sure_partner(may_move)
    is_complete = (exact >= 0).sum() == min(map(len, coded[0]))
    matches, identified = (exact, True) if is_complete else _completed(exact, coded, may_move)
    return _kept_in_order(matches, *whole.keys) if has_all_columns else matches, identified


def is_sure(coded: Coded, matches: Any, types: Sequence[str]) -> bool:
    """Whether the values leave no doubt about these partners. `types` names each column's.

    Either no value changed, or the columns that are equal in all pairs tell any two rows apart.
    """
    paired = matches >= 0
    steady = [
        at for at, (old, new) in enumerate(coded) if (old[matches[paired]] == new[paired]).all()
    ]
    is_complete = paired.sum() == min(map(len, coded[0]))
    if is_complete and len(steady) == len(coded):
        return True

    def distinct(places: Sequence[int]) -> list[int]:
        return [len(numpy.unique(sum(coded[at][side] for at in places))) for side in (0, 1)]

    rows = distinct(range(len(coded)))
    is_one_edit = is_complete and len(steady) == len(coded) - 1
    if is_one_edit and min(rows) > FEW_ROWS and len(steady) > 1 and distinct(steady) == rows:
        return True
    # In few rows, numbers and dates may well be unique by chance, and in very few so may text.
    keys = [at for at in steady if TEXT.search(types[at])]
    if max(rows) > 2 * FEW_ROWS:
        keys = [at for at in steady if not MEASURES.search(types[at])]
    elif max(rows) <= FEW_ROWS and not (is_one_edit and min(rows) > 2):
        return False
    left = numpy.ones(len(coded[0][0]), bool)
    left[matches[paired]] = False
    return any(
        distinct([at]) == rows and not numpy.isin(coded[at][0][left], coded[at][1][~paired]).any()
        for at in keys
    )


def is_in_order(partners: Any) -> bool:
    return bool((numpy.diff(partners[partners >= 0]) > 0).all())


def _is_credible(matches: Any, exact: Any, coded: Coded) -> bool:
    """Unrelated rows also share a value here and there. So changed rows must be equal in most
    columns, or else the key must pair nearly all the rows that were still without a partner."""
    changed = (matches >= 0) & (exact < 0)
    differing = sum(bool((old[matches[changed]] != new[changed]).any()) for old, new in coded)
    partners = int(changed.sum())
    pairs_most = partners >= NEARLY_ALL * (min(map(len, coded[0])) - (exact >= 0).sum())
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
        # It is no chance if a column outside the key agrees in many rows.
        by_chance = by_chance and not any(
            count == paired.sum() > FEW_ROWS and len(numpy.unique(coded[at][1][paired])) > 2
            for at, count in enumerate(equal)
            if at not in places
        )
        covers = 2 * paired.sum() >= min(len(free) - 1, len(exact))
        total = 2 * sum(equal) + key.is_unique()
        if covers and not by_chance and total > most_equal and _is_credible(matches, exact, coded):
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
        self.keys = old, new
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
        """The first of a group with the first, and so on."""
        return self._partners(self._old_size > 0)

    def sure_partner(self, may_move: bool) -> Any:
        """Where one old row has the key, or where a group is whole and nothing has moved."""
        if not may_move:
            found = self._partners((self._old_size == 1) | (self._old_size == self._new_size))
            if is_in_order(found):
                return found
        return self._partners(self._old_size == 1)

    def _partners(self, accepted: Any) -> Any:
        accepted = accepted & (self._rank < self._old_size)
        found = numpy.full(len(accepted), -1)
        found[self._new_order[accepted]] = self._old_order[(self._start + self._rank)[accepted]]
        return found


def _kept_in_order(matches: Any, old: Any, new: Any) -> Any:
    """Equal rows can stand in for each other, so choose those that show no row as moved."""
    paired = numpy.flatnonzero(matches >= 0)
    if is_in_order(matches) or len(paired) == len(old) == len(new):
        return matches
    # Each new row goes by the key of its partner, or else by that of an equal row's partner.
    paired = paired[numpy.argsort(new[paired])]
    alike = paired[new[paired].searchsorted(new).clip(max=len(paired) - 1)]
    was = numpy.where(new[alike] == new, old[matches[alike]], new)
    was[paired] = old[matches[paired]]
    attempts = (_aligned(old, was, spare_first) for spare_first in (1, -1))
    return next((found for found in attempts if found is not None), matches)


def _aligned(old: Any, new: Any, spare_first: int) -> Any:
    """As many partners as the keys allow, with no row out of order; None if none are found.

    Where either row could be passed over, 1 passes over the old one, and -1 the new one.
    """
    groups = numpy.unique(numpy.concatenate([old, new]), return_inverse=True)[1]
    signs = numpy.repeat([1, -1], [len(old), len(new)])
    spare = numpy.bincount(groups, signs).astype(int).tolist()  # old rows less new ones
    these, those = groups[: len(old)].tolist(), groups[len(old) :].tolist()
    found, i, j = [-1] * len(new), 0, 0
    while i < len(these) and j < len(those):
        one, other = these[i], those[j]
        if one == other:
            found[j] = i
            i, j = i + 1, j + 1
        elif spare[one] > 0 and (spare_first > 0 or spare[other] >= 0):
            spare[one] -= 1
            i += 1
        elif spare[other] < 0:
            spare[other] += 1
            j += 1
        else:
            return None
    return numpy.array(found) if set(these[i:]).isdisjoint(those[j:]) else None
