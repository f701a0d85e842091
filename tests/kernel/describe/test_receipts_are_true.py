"""Each receipt, and that of its undo, is held against what really became of each row.

`TEST_CHAINS=20000` runs more seeds.
"""

import itertools
import os
import re

import pandas as pd
import polars as pl
import pytest

from jupyter_agent.kernel.describe.receipts import Difference, measure
from tests.kernel.describe.chains import make_chain

RARE = [1023, 1691, 1771, 2393, 2917, 3509, 3847, 5701, 10538, 11591, 13928]  # chance likenesses
SEEDS = [*range(int(os.environ.get("TEST_CHAINS", 120))), *RARE]
NAN = "a NaN that is no null"
MISSING = {"null": None, "NaN": NAN}


def cells(column):
    if isinstance(column, pl.Series):
        return [NAN if value != value else value for value in column]
    return [None if value is None or value != value else value for value in column]


def labels(table):
    return [None] * len(table) if isinstance(table, pl.DataFrame) else cells(table.index)


class Truth:
    """From the tables' cells as plain Python, and `pairs` of old and new row numbers."""

    def __init__(self, before, after, pairs):
        self.before, self.after, self.pairs = before, after, pairs
        self.old, self.new = ({k.lower(): cells(t[k]) for k in t.columns} for t in (before, after))
        self.kept = [name for name in self.new if name in self.old]
        self.removed = set(range(len(before))) - {old for old, _ in pairs}
        self.added = set(range(len(after))) - {new for _, new in pairs}

    def count(self, test, names=None):
        return sum(
            test(self.old[name][old], self.new[name][new])
            for name in names or self.kept
            for old, new in self.pairs
        )

    def rows(self):
        """Old and new, less dates that were written as text, which a receipt does not compare."""
        tables = self.before, self.after
        names = [n for n in self.kept if n != "day" or len({t[n].dtype for t in tables}) == 1]
        for side, table in zip((self.old, self.new), tables, strict=True):
            yield [tuple(side[name][row] for name in names) for row in range(len(table))]

    def is_reordered(self):
        return sorted(self.pairs) != sorted(self.pairs, key=lambda pair: pair[1])

    def type_of(self, table, name):
        return table[next(each for each in table.columns if each.lower() == name)].dtype


class Receipt:
    def __init__(self, before, after, script):
        effect = measure([Difference("t", (before,), (after,))], script)
        self.text, self.facts = effect.receipts[0], effect.variables[0].facts

    def find(self, pattern):
        return [found for fact in self.facts if (found := re.fullmatch(pattern, fact))]

    def says(self, words):
        return any(words in fact for fact in self.facts)

    def check_count(self, pattern, true, leeway=0):
        """A stated count is right, and only an admitted gap excuses one that is left out."""
        if found := self.find(rf"(at least )?(\d+) {pattern}(?: \(.*)?"):
            stated = int(found[0][2])
            assert stated <= true + leeway if found[0][1] else stated == true, f"{pattern}: {true}"
        else:
            assert not true or self.says("could not be paired"), f"omits {pattern}: {true}"


def check_layout(receipt, truth):
    old, new = truth.old, truth.new
    assert not receipt.find("(replaced, )?values not compared"), "it failed"
    counts = receipt.find(r"(\d+) → (\d+) rows?.*")
    sizes = len(truth.before), len(truth.after)
    assert tuple(map(int, counts[0].groups())) == sizes if counts else sizes[0] == sizes[1], "size"
    for sign, names in (("+", new.keys() - old.keys()), ("−", old.keys() - new.keys())):
        said = [name for found in receipt.find(rf"\{sign} (.*)") for name in found[1].split(", ")]
        assert {name.lower() for name in said} == names, f"{sign} columns"
    respelt = set(truth.before.columns) ^ set(truth.after.columns) >= {"x", "X"}
    assert receipt.says("renamed") == respelt, "renamed"
    in_order = truth.kept == [name for name in old if name in new]
    assert receipt.says("columns reordered") != in_order, "order of columns"
    for name in truth.kept:
        types = [truth.type_of(table, name) for table in (truth.before, truth.after)]
        assert bool(receipt.find(rf"(?i){name} .*")) == (types[0] != types[1]), f"type of {name}"
    for noun, value in MISSING.items():
        count = sum(new[name].count(value) for name in new.keys() - old.keys())
        receipt.check_count(f"{noun}s? in the new columns?", count)


def check_rows(receipt, truth):
    is_partial = receipt.says("could not be paired")
    if found := receipt.find(r".* \((at least )?(\d+) removed, (\d+) added\)"):
        stated, true = (int(found[0][2]), int(found[0][3])), (len(truth.removed), len(truth.added))
        assert all(map(int.__le__, stated, true)) if found[0][1] else stated == true, "removed"
    else:
        assert is_partial or not (truth.removed and truth.added), "omits removed and added"
    if receipt.says("rows reordered"):
        assert truth.is_reordered(), "not reordered"
    else:
        assert is_partial or not truth.is_reordered(), "omits reordered"
    was, now = labels(truth.before), labels(truth.after)
    relabelled = any(was[old] != now[new] for old, new in truth.pairs)
    if receipt.says("rows relabelled") or receipt.says("index reset"):
        assert relabelled, "not relabelled"
        assert not receipt.says("index reset") or now == list(range(len(now))), "not reset"
    else:
        assert is_partial or not relabelled, "omits relabelled"


def check_values(receipt, truth):
    for name in truth.kept:
        if not receipt.find(rf"(?i)values (converted but not compared|changed) in .*\b{name}\b.*"):
            changed = truth.count(lambda old, new: old != new, [name])
            receipt.check_count(rf"values? changed in (?i:{name})", changed)
    receipt.check_count("nulls? filled", truth.count(lambda a, b: a is None and b is not None))
    for noun, value in MISSING.items():
        came = sum(truth.new[name][row] is value for row in truth.added for name in truth.kept)
        gained = truth.count(lambda old, new, value=value: old is not value and new is value)
        receipt.check_count(f"{noun}s? in the added rows?", came)
        receipt.check_count(f"new {noun}s?", gained, leeway=came)
    for found in receipt.find(r"(?:at least )?\d+ values? changed in .*"):
        assert " → " in found[0], "no example"


def fault(receipt, truths):
    """Nothing, if the receipt is true of one of these accounts of what happened."""
    first = ""
    for truth in truths:
        try:
            check_layout(receipt, truth)
            if not receipt.says("rows may be mismatched"):
                check_rows(receipt, truth)
                check_values(receipt, truth)
        except AssertionError as error:
            first = first or str(error).partition("\n")[0]
        else:
            return ""
    return first


def accounts(before, after, lineage):
    """What really happened, and then what no one who sees only the two tables could tell from it.

    Of a row's copies any one may be the original, and of equal rows any may be the one that went.
    """
    for order in (lineage[::-1], lineage):
        pairs = {new: old for old, new in dict(order).items()}
        yield (real := Truth(before, after, [(old, new) for new, old in pairs.items()]))
    # A row and all its copies get one number: that of the row in the table which has it once.
    side = len({new for _, new in lineage}) < len(lineage)
    origins = [{pair[at]: pair[side] for pair in lineage} for at in (0, 1)]
    old, new = (
        [known.get(row, object()) for row in range(len(table))]
        for known, table in zip(origins, (before, after), strict=True)
    )
    if len(pairs := next(pairings_of_equals(old, new))) == len(real.pairs):
        yield Truth(before, after, pairs)
    if isinstance(before, pd.DataFrame) and before.index.nlevels == after.index.nlevels == 2:
        # `stack` may put an empty row under the label of one that was removed.
        yield Truth(before, after, list(pairings_of_equals(labels(before), labels(after)))[-1])
    for with_labels in (True, False):
        old, new = (
            list(zip(rows, labels(table) if with_labels else rows, strict=True))
            for rows, table in zip(real.rows(), (before, after), strict=True)
        )
        for pairs in pairings_of_equals(old, new):
            is_as_simple = len(pairs) == min(len(old), len(new)) or len(pairs) >= len(real.pairs)
            if is_as_simple:
                yield Truth(before, after, pairs)


def pairings_of_equals(old, new):
    """As many as keep their order, and as many as there are."""
    longest = [[[]] * (len(new) + 1) for _ in range(len(old) + 1)]
    for (i, one), (j, other) in itertools.product(enumerate(old), enumerate(new)):
        both = [[*longest[i][j], (i, j)]] * (one == other)
        longest[i + 1][j + 1] = max([*both, longest[i][j + 1], longest[i + 1][j]], key=len)
    yield longest[-1][-1]
    places = {row: [i for i, each in enumerate(old) if each == row] for row in old}
    yield [(places[row].pop(0), j) for j, row in enumerate(new) if places.get(row)]


def receipts(seed, library):
    """Of a chain and of its undo, each with its fault."""
    chain = make_chain(seed, library)
    lineage = [(old, new) for new, old in enumerate(chain.sources) if old is not None]
    for before, after, pairs in (
        (chain.before, chain.after, lineage),
        (chain.after, chain.before, [pair[::-1] for pair in lineage]),
    ):
        receipt = Receipt(before, after, chain.script)
        yield chain, receipt, fault(receipt, accounts(before, after, pairs))


@pytest.mark.parametrize("library", [pd, pl])
def test_every_count_is_true_and_no_change_goes_unsaid(library):
    found = [(seed, *each) for seed in SEEDS for each in receipts(seed, library)]
    assert [(seed, c.script, r.text, why) for seed, c, r, why in found if why] == []
    # Admitting a gap is always true, so it must stay the exception.
    usual = [receipt for seed, _, receipt, _ in found if seed not in RARE]
    admitted = [r for r in usual if r.says("mismatched") or r.says("could not be paired")]
    assert len(admitted) < len(usual) / 4
