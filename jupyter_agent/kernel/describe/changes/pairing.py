"""Which row of the old table each row of the new one was.

Index labels usually tell, but `reset_index` and `merge` hand the same labels to other rows, and
polars has none. So labels and positions are checked against the values, and the values decide
where they disagree. A pairing is sure only if labels, positions or a key column vouch for it;
the receipt admits any other. Rows that nothing identifies are left unpaired.
"""

import re
from collections.abc import Callable, Set
from dataclasses import replace
from typing import Any

import numpy

from jupyter_agent.core.loading import frozen
from jupyter_agent.kernel.describe.changes.allowance import Allowance
from jupyter_agent.kernel.describe.changes.matching import (
    FEW_ROWS,
    Coded,
    is_sure,
    match,
    scrambled,
)
from jupyter_agent.kernel.objects.adapters.contract import Column, Positions
from jupyter_agent.kernel.objects.adapters.numpy.arrays import sample_positions
from jupyter_agent.kernel.objects.tables import adapter_of

PROBE_ROWS = 2_000
PROBE_COLUMNS = 30
KEY_SCANS = 2  # whole columns searched, to sample a large table by its key
MARGIN = 0.5  # values a row, by which a pairing by values must beat one by labels
NONE = numpy.zeros(0, "int64")
# These only raise doubt, which the values then settle.
RENUMBERS = re.compile(r"reset_index|ignore_index|merge\(|set_axis|\.index\s*[-+]?=[^=]")
MOVES = re.compile(r"sort|sample|shuffle|reverse\b|::-1|top_k|bottom_k|nlargest|nsmallest|join\(")
APPENDS = re.compile(r"concat|vstack|extend|merge\(")


@frozen
class Pairing:
    old: Positions  # `old[i]` became `new[i]`, one to one; None where every row is where it was
    new: Positions
    by: str  # "position", "index" or "values"
    removed: Positions
    added: Positions
    unsure_old: Positions  # each was removed, or changed into one of the next
    unsure_new: Positions
    sampled: bool = False
    is_sure: bool = True  # else it is only the likeliest, and changed rows may be mistaken


def _pairing(old: Any, new: Any, by: str, removed: Any = NONE, added: Any = NONE) -> Pairing:
    return Pairing(old, new, by, removed, added, NONE, NONE)


IN_PLACE = _pairing(None, None, "position")


def _from_matches(matches: Any, old: Positions, new: Positions, by: str) -> Pairing:
    """`matches` has a place in `old` for each of `new`, or -1."""
    found, left = matches >= 0, numpy.ones(len(old), bool)
    left[matches[found]] = False
    return _pairing(old[matches[found]], new[found], by, old[left], new[~found])


def _unsure(pairing: Pairing) -> Pairing:
    if not (len(pairing.removed) and len(pairing.added)):
        return pairing
    return replace(
        pairing, removed=NONE, added=NONE, unsure_old=pairing.removed, unsure_new=pairing.added
    )


def is_row_numbers(labels: Any) -> bool:
    """Whether an index is what `reset_index` leaves."""
    is_numbered = labels.dtype.kind in "iu" and labels.name is None and not labels.hasnans
    has_ends = is_numbered and len(labels) and (labels[0], labels[-1]) == (0, len(labels) - 1)
    return bool(has_ends and labels.is_monotonic_increasing and labels.is_unique)


class Rows:
    """Two tables of one library, and the old and new form of each column that both have."""

    def __init__(
        self, before: Any, after: Any, columns: list[tuple[Column, Column]], python: str
    ) -> None:
        self._adapter, self._columns = adapter_of(after), columns
        self._lengths = len(before), len(after)
        self._old_labels, self._new_labels = map(self._adapter.row_labels, (before, after))
        self._may_move = bool(MOVES.search(python))
        self._may_renumber = bool(RENUMBERS.search(python))
        self._may_append = bool(APPENDS.search(python))

    def pair(self, allowance: Allowance) -> Pairing:
        if self._lengths[0] == self._lengths[1] and any(
            self._adapter.shares_memory(*pair) for pair in self._columns
        ):
            return IN_PLACE
        if not all(self._lengths):
            return _pairing(NONE, NONE, "position", *map(numpy.arange, self._lengths))
        by_label = self._by_label(allowance)
        if by_label is None:
            return self._measured(allowance, self._by_values)
        # Among repeated labels only rows that agree are paired, which says nothing for the labels.
        is_suspect = self._leaves_repeated_labels_over(by_label)
        if is_suspect and (rival := self._rival(by_label, allowance)):
            return rival
        shares, distinct = self._agreement(by_label)
        changed = sum(share < 1 for share in shares)
        same_length, numbered = self._lengths[0] == self._lengths[1], self._is_numbered()
        if by_label is IN_PLACE and not self._has_same_labels():  # positions are all there is
            renumbered = True
            doubtful = self._may_move or self._may_append or self._had_repeated_labels()
            doubtful |= changed > 1 and not numbered  # new labels may well be new rows
        else:
            renumbered = numbered and self._counts_from_zero()
            may_mislead = self._may_renumber or (self._may_append and changed > 0)
            doubtful = (numbered and may_mislead) or (renumbered and not same_length)
            doubtful |= by_label is IN_PLACE and self._may_move and self._had_repeated_labels()
        paired = self._lengths[1] if by_label.new is None else len(by_label.new)
        is_shown = distinct > 0.9 and paired > FEW_ROWS  # the values bear it out
        explains = bool(shares) and not changed
        is_whole = paired == min(self._lengths) or by_label.sampled
        if (is_shown and changed < 2) or (explains and is_whole):
            return by_label
        # Code that cannot be read may have moved rows too, which would upset several columns.
        is_plain = is_shown or (distinct and changed < 2)
        if not doubtful and (is_plain or not renumbered):
            # A table that was made afresh from another has that one's row numbers.
            is_unvouched = numbered and changed > 1 and not is_plain
            rival = self._rival(by_label, allowance) if is_unvouched else None
            return rival if rival and self._agreement(rival)[1] > 0.9 else by_label
        # A key that agrees while other columns do not may have been numbered anew.
        suspects = {place for place, share in enumerate(shares) if share == 1 and distinct > 0.9}
        by_values = self._measured(allowance, lambda most: self._by_values(most, suspects))
        is_better = self._score(by_values) > self._score(by_label)
        explains_all = not any(map(len, (by_values.added, by_values.removed, by_values.unsure_new)))
        has_rival = is_better and len(shares) > 1
        is_borne_out = is_shown or (explains and not (is_better or self._may_renumber))
        if (doubtful or has_rival) and not is_borne_out:
            by_label = replace(by_label, is_sure=False)
        if distinct > 0.9 or (distinct and by_label.new is None and not self._may_move):
            pairs_all = len(by_values.new) >= min(paired, *self._lengths) or (
                not len(by_values.added) and not len(by_values.unsure_new)
            )
            return by_values if is_better and pairs_all else by_label
        if same_length and not (doubtful and len(shares) > 1):
            # `x + 1` also leaves most values in the column, but in other rows.
            return by_values if is_better and explains_all else by_label
        return by_label if distinct and not is_better else by_values

    def _leaves_repeated_labels_over(self, pairing: Pairing) -> bool:
        old_left = len(pairing.removed) or len(pairing.unsure_old)
        new_left = len(pairing.added) or len(pairing.unsure_new)
        return bool(old_left and new_left) and not (
            self._old_labels.is_unique and self._new_labels.is_unique
        )

    def _rival(self, by_label: Pairing, allowance: Allowance) -> Pairing | None:
        """The pairing by values, if that explains clearly more."""
        by_values = self._measured(allowance, self._by_values)
        return by_values if self._score(by_values) > self._score(by_label) + MARGIN else None

    def _measured(self, allowance: Allowance, work: Callable[[int], Pairing]) -> Pairing:
        pairing, sampled = allowance.measure(max(self._lengths), work)
        return replace(pairing, sampled=sampled)

    def _has_same_labels(self) -> bool:
        return self._new_labels is not None and bool(self._old_labels.equals(self._new_labels))

    def _had_repeated_labels(self) -> bool:
        """Then rows may have come and gone under their own labels, unseen."""
        return self._old_labels is not None and not self._old_labels.is_unique

    def _is_numbered(self) -> bool:
        labels = self._new_labels
        return labels is None or (labels.dtype.kind in "iu" and labels.name is None)

    def _counts_from_zero(self) -> bool:
        return self._new_labels is None or is_row_numbers(self._new_labels)

    def _by_label(self, allowance: Allowance) -> Pairing | None:
        old, new = self._old_labels, self._new_labels
        by_position = IN_PLACE if self._lengths[0] == self._lengths[1] else None
        if old is None or old.names != new.names or old.dtype.kind != new.dtype.kind:
            return by_position
        if by_position and old.equals(new):
            return by_position

        def work(most: int) -> Pairing | None:
            these, those = self._narrowed(old, new, most)
            labels = old if len(these) == len(old) else old.take(these)
            if labels.is_unique:
                matches = labels.get_indexer(new if len(those) == len(new) else new.take(those))
                if numpy.bincount(matches + 1)[1:].max(initial=0) < 2:
                    return _from_matches(matches, these, those, "index")
            return self._by_repeated_labels(these, those) if len(these) <= 4 * most else None

        pairing, sampled = allowance.measure(max(self._lengths), work)
        if pairing is None or not len(pairing.old):
            return by_position
        if by_position and len(pairing.added) and self._score(by_position) >= self._score(pairing):
            return by_position  # the same rows, under new labels
        return replace(pairing, sampled=sampled)

    def _by_repeated_labels(self, old: Positions, new: Positions) -> Pairing | None:
        """The values say which row is which among those of one label."""
        labels = self._codes([(self._old_labels, self._new_labels)], old, new)
        coded = self._codes(self._columns, old, new)
        if not (labels and coded):
            return None
        (these,), (those,) = zip(*labels, strict=True)
        # Salted again, as the first column has the same salt.
        keyed = [(scrambled(these, 0), scrambled(those, 0)), *coded]
        matches, _ = match(keyed, len(coded) == len(self._columns), self._may_move)
        matches[these[matches] != those] = -1
        left = _from_matches(matches, numpy.arange(len(old)), numpy.arange(len(new)), "index")
        # A row that is left over can have changed only into one of its own label.
        unsure_old = numpy.isin(these[left.removed], those[left.added])
        unsure_new = numpy.isin(those[left.added], these[left.removed])
        is_exact = all((one[left.old] == other[left.new]).all() for one, other in coded)
        # As by `explode`: each label had one row, so all that bear it now came from that one.
        is_fanned_out = not (self._had_repeated_labels() or self._may_append)
        return Pairing(
            old[left.old],
            new[left.new],
            "index",
            old[left.removed[~unsure_old]],
            new[left.added[~unsure_new]],
            old[left.removed[unsure_old]],
            new[left.added[unsure_new]],
            is_sure=is_fanned_out
            or (is_exact and not unsure_new.any())
            or is_sure(keyed, matches, ["", *self._types(coded)]),
        )

    def _narrowed(self, old: Column, new: Column, most: int) -> tuple[Positions, Positions]:
        """All rows of both that have one of a sample of keys, so that no partner is left out."""
        if max(self._lengths) <= most:
            return numpy.arange(len(old)), numpy.arange(len(new))
        wanted = [self._adapter.sample(column, most // 2) for column in (old, new)]
        return self._adapter.find(old, wanted), self._adapter.find(new, wanted)

    def _agreement(self, pairing: Pairing) -> tuple[list[float], float]:
        """In a few paired rows: each column's share of equal values, and the share of those rows
        that the wholly equal columns tell apart (0 if they are constant)."""
        count = self._lengths[1] if pairing.new is None else len(pairing.new)
        if not count:
            return [], 0.0
        old = new = sample_positions(count, PROBE_ROWS)
        if pairing.new is not None:
            old, new = pairing.old[old], pairing.new[new]
        coded = self._codes(self._columns[:PROBE_COLUMNS], old, new)
        steady = [codes for codes, others in coded if (codes == others).all()]
        distinct = len(numpy.unique(sum(steady))) if steady else 0
        shares = [float((codes == others).mean()) for codes, others in coded]
        return shares, distinct / len(new) if distinct > 1 else 0.0

    def _score(self, pairing: Pairing) -> float:
        """How many values of a new row the pairing explains, on average."""
        if pairing.new is None:
            return sum(self._agreement(pairing)[0])
        rows = len(pairing.new) + len(pairing.added) + len(pairing.unsure_new)
        return sum(self._agreement(pairing)[0]) * len(pairing.new) / max(rows, 1)

    def _codes(self, columns: list[Any], old: Positions, new: Positions) -> Coded:
        """Of the columns that have them, scrambled so that a sum of several is a key too."""
        take = self._adapter.take
        found = (self._adapter.codes(take(one, old), take(other, new)) for one, other in columns)
        return [
            (scrambled(pair[0], salt), scrambled(pair[1], salt))
            for salt, pair in enumerate(found, 1)
            if pair
        ]

    def _by_values(self, most: int, suspects: Set[int] = frozenset()) -> Pairing:
        if max(self._lengths) <= most:
            old, new = map(numpy.arange, self._lengths)
        elif narrowed := self._sample_by_key(most, suspects):
            old, new = narrowed
        else:
            old, new = (sample_positions(length, most) for length in self._lengths)
            return _unsure(_pairing(NONE, NONE, "values", old, new))
        coded = self._codes(self._columns, old, new)
        if not coded:
            return _unsure(_pairing(NONE, NONE, "values", old, new))
        matches, identified = match(coded, len(coded) == len(self._columns), self._may_move)
        pairing = _from_matches(matches, old, new, "values")
        sure = is_sure(coded, matches, self._types(coded))
        return replace(pairing if identified else _unsure(pairing), is_sure=sure)

    def _types(self, coded: Coded) -> list[str]:
        """Of the columns that have codes; "" where it is not known which those are."""
        types = [self._adapter.type_name(column) for column, _ in self._columns]
        return types if len(types) == len(coded) else [""] * len(coded)

    def _sample_by_key(self, most: int, suspects: Set[int]) -> tuple[Positions, Positions] | None:
        """By the most varied column that seems to have kept its values."""
        adapter, ranked = self._adapter, []
        for place, pair in enumerate(self._columns[:PROBE_COLUMNS]):
            few = [adapter.sample(column, PROBE_ROWS) for column in pair]
            if place not in suspects and (codes := adapter.codes(*few)):
                same_type = adapter.type_name(pair[0]) == adapter.type_name(pair[1])
                variety = round(len(numpy.unique(codes[0])) / len(codes[0]), 1)
                overlap = bool(numpy.isin(codes[1], codes[0]).any())
                ranked += [(not overlap, -variety, place)] if same_type and variety > 0 else []
        for *_, place in sorted(ranked)[:KEY_SCANS]:
            one, other = self._columns[place]
            old, new = self._narrowed(one, other, most // 10)
            if max(len(old), len(new)) <= 4 * most:
                codes = adapter.codes(adapter.take(one, old), adapter.take(other, new))
                if codes and numpy.isin(codes[1], codes[0]).mean() > 0.9:
                    return old, new
        return None
