"""Where the tables are in a grid of cells. Every row that no table takes is kept for showing."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import groupby, pairwise, product

from jupyter_agent.tools.documents.tables import spellings
from jupyter_agent.tools.documents.tables.records import may_be_record
from jupyter_agent.tools.documents.tables.spellings import Cell, is_blank, is_typed, written

Row = Sequence[Cell]

SURVEYED = 100  # rows that show what a table's columns hold
FEW = 8  # so many rows with no header are remarks, where there is a table beside them
ROUNDING = 0.01  # how far a total may be from the sum of its rounded parts
TOTAL = re.compile(r"(?i)(?:grand |sub-?)?(?:total[se]?|totaal|sum|summe|gesamt|somme|合計|合计):?")
LIKE_TOTAL = re.compile(rf"(?i)^(?:{TOTAL.pattern[4:]}|all)$|^total\b|\btotal$")
YEAR = re.compile(r"(?:1[89]|20|21)\d\d")
REMARK = re.compile(r"# |[*©`]|[-=_]{4}|(?:sources?|notes?|quelle)\s*:", re.IGNORECASE)
LIMIT = re.compile(r"[<>≤≥]=? ?\.?\d")  # a measurement past what could be measured or told
UNIT = re.compile(rf"[(\[].*|[-–—]+|{spellings.UNIT}")


@dataclass
class Block:
    """One table. Its lists hold indexes into `rows`."""

    rows: Sequence[Row]
    offset: int  # columns of the file to the left of `rows`
    header: list[int]
    body: list[int]
    certain: bool  # the header differs in kind from the rows below it, and is like no record
    left_out: dict[str, list[int]] = field(default_factory=dict)  # by the reason
    doubtful: dict[str, list[int]] = field(default_factory=dict)  # loaded all the same
    title: str = ""
    beside: bool = False  # another table shares its rows

    @property
    def span(self) -> range:
        return range((self.header or self.body)[0], (self.body or self.header)[-1] + 1)


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := written(cell).strip())]


def find_blocks(rows: Sequence[Row], is_sample: bool = False) -> list[Block]:
    """`rows` must hold at least one cell that is not blank."""
    grid = _Grid(rows, 0, is_sample)
    used = {column for spots in grid.spots for column in spots}
    bands = [list(run) for has, run in groupby(range(max(used) + 1), used.__contains__) if has]
    if len(bands) > 1 and min(map(len, bands)) > 1:
        sides = [
            _Grid([row[b[0] : b[-1] + 1] for row in rows], b[0], is_sample).blocks() for b in bands
        ]
        # An empty column within one table has the same rows on both sides.
        if len({side[0].span[-1] for side in sides}) > 1 and all(s[0].header for s in sides):
            return [replace(block, beside=True) for side in sides for block in side]
    return grid.blocks()


class _Grid:
    def __init__(self, rows: Sequence[Row], offset: int, is_sample: bool) -> None:
        self.rows, self.offset, self.is_sample = rows, offset, is_sample
        self.spots = [[c for c, cell in enumerate(row) if not is_blank(cell)] for row in rows]
        self.used = [i for i, spots in enumerate(self.spots) if spots]
        step = min((b - a for a, b in pairwise(self.used)), default=1)  # 2 with doubled line ends
        self.above = {b: a for a, b in pairwise(self.used) if b - a == step}  # with no gap between
        self.below = {a: b for b, a in self.above.items()}
        # A title, a note, or a record of which only the name is filled in.
        self.lone = {i for i in self.used if len(self.spots[i]) == 1 and not self._typed(i)}
        if all(len(spots) < 2 for spots in self.spots):
            self.lone = set()

    def blocks(self) -> list[Block]:
        groups: list[list[int]] = []
        for run in self._runs():
            if not groups or self._starts_table(groups[-1], run):
                groups.append([])
            groups[-1] += run
        ends = [self.above.get(group[0], group[0]) for group in groups[1:]] + [len(self.rows)]
        found = [self._block(group, end) for group, end in zip(groups, ends, strict=True)]
        blocks = [b for b in found if len(b.body) > (0 if b.header else FEW)]
        while len(blocks) > 1 and self._is_preamble(blocks[0], blocks[1]):
            del blocks[0]
        blocks = blocks or [max(found, key=lambda block: len(block.body))]
        self._share_out_the_rest(blocks)
        for earlier, block in pairwise(blocks):
            if block.header and not block.title and self._could_continue(earlier, block):
                block.certain = False
                reason = "as the header, though it may be a record of the table above"
                block.doubtful[reason] = block.header[:1]
        return blocks

    def _could_continue(self, earlier: Block, block: Block) -> bool:
        """Whether it fills the columns of the table above, and shares none of its names."""
        names = {text for i in earlier.header for text in filled(self.rows[i])}
        top, first = earlier.span[0], block.span[0]
        return self.spots[top] == self.spots[first] and names.isdisjoint(filled(self.rows[first]))

    def _runs(self, rows: Sequence[int] = ()) -> Iterator[list[int]]:
        """Rows that follow each other with no gap and no lone cell between them."""
        run: list[int] = []
        for index in rows or [i for i in self.used if i not in self.lone]:
            if run and self.above.get(index) != run[-1]:
                yield run
                run = []
            run.append(index)
        yield run

    def _typed(self, index: int) -> list[int]:
        return [c for c in self.spots[index] if is_typed(self.rows[index][c])]

    def _words(self, index: int) -> set[int]:
        row = self.rows[index]
        return {
            c for c in self.spots[index] if not (is_typed(row[c]) or spellings.is_missing(row[c]))
        }

    def _periods(self, index: int | None) -> bool:
        """Whether its numbers are all years or dates, as wide tables name their columns."""
        cells = [] if index is None else [self.rows[index][c] for c in self._typed(index)]
        texts = filled(cells)
        dates = all(isinstance(c, date) or spellings.DATE_SHAPE.fullmatch(str(c)) for c in cells)
        return bool(cells) and (dates or all(map(YEAR.fullmatch, texts)))

    def _labels(self, index: int) -> set[int]:
        """The columns that this row could be naming."""
        series = len(self._typed(index)) > 1 and self._periods(index) and index in self.below
        named = series and not self._periods(self.below[index])
        return set(self.spots[index]) if named else self._words(index)

    def _typed_columns(self, group: Sequence[int]) -> set[int]:
        """The columns of numbers or dates, going by the later rows, which are not the header."""
        rows = group[:SURVEYED][len(group[:SURVEYED]) // 2 :]
        typed, words = ([c for i in rows for c in kind(i)] for kind in (self._typed, self._words))
        return {c for c in set(typed) if typed.count(c) >= words.count(c)}

    def _starts_table(self, group: list[int], run: list[int]) -> bool:
        labels, between = self._labels(run[0]), range(group[-1] + 1, run[0])
        if len(labels) < max(2, len(self.spots[run[0]])):
            return False
        gap = any(i not in self.above for i in (*between, run[0]) if self.spots[i])
        typed = self._typed_columns(group[: FEW * 2])
        naming = labels & (typed | (self._typed_columns(run[:FEW]) if gap else set()))
        if naming or typed or not gap:
            return (bool(naming) if gap else len(naming) > 1 < len(run)) or self.rows[
                run[0]
            ] == self.rows[group[0]]
        # Between tables of words alone there is nothing to go by but a title or another width.
        titled = len(group) > 1 and any(self.spots[i] for i in between)
        return titled or max(labels) > max(self.spots[i][-1] for i in group[:FEW])

    def _block(self, group: list[int], end: int) -> Block:
        typed = self._typed_columns(group)
        header = self._header(group, typed)
        start = header[-1] + 1 if header else group[0]
        last = self._last_row(group, typed, end)
        body = [i for i in range(start, last + 1) if self.spots[i]]
        certain = bool(header and typed) and len(self._labels(header[-1]) & typed) > len(typed) / 2
        block = Block(self.rows, self.offset, header, body, certain)
        if header and body[1:]:
            first, sections = body[0], [i for i in body if i in self.lone]
            if all(map(UNIT.fullmatch, filled(self.rows[first]))) and typed & {*self.spots[first]}:
                block.left_out["of units below the header"] = [first]
            elif header[1:] and self._names_index(first, typed) and len(sections) < 2:
                header.append(body.pop(0))
            names = [self.rows[i] for i in header]
            block.left_out["repeating the header"] = [i for i in body if self.rows[i] in names]
        totals = [i for i in body if typed and LIKE_TOTAL.search(filled(self.rows[i])[0])]
        if body[1:] and totals == body[-1:] and self._ends_in_totals(body):
            block.left_out["of totals"] = totals
        else:
            block.doubtful["that may be totals; filter before summing"] = totals
        if len(self.spots[group[-1]]) > 2:
            block.doubtful["with only a label"] = [i for i in body if i in self.lone]
        dropped = {i for rows in block.left_out.values() for i in rows}
        block.body = [i for i in body if i not in dropped]
        if certain:
            records = [self.rows[i] for i in block.body[:SURVEYED]]
            block.certain = not may_be_record(self.rows[header[-1]], records, typed)
        return block

    def _ends_in_totals(self, body: list[int]) -> bool:
        """Total is also a firm's name, so one of its numbers must be its column's sum."""
        *records, last = body
        if not TOTAL.fullmatch(filled(self.rows[last])[0]):
            return False
        if self.is_sample or not (columns := self._typed(last)):
            return True  # there is nothing to add up, and a note quotes the row
        for column, mark in product(columns, ".,"):
            cells = (self.rows[i][column] for i in records if column < len(self.rows[i]))
            stated = spellings.amount(self.rows[last][column], mark)
            added = sum(spellings.amount(cell, mark) for cell in cells)
            if stated and math.isclose(stated, added, rel_tol=ROUNDING):
                return True
        return False

    def _names_index(self, index: int, typed: set[int]) -> bool:
        """pandas saves the names of a pivot's index in a row of their own."""
        spots = self.spots[index]
        leading = spots == list(range(len(spots))) and len(spots) <= max(typed, default=0)
        return leading and not self._typed(index)

    def _header(self, group: list[int], typed: set[int]) -> list[int]:
        top = group[:SURVEYED]
        width = sorted(len(self.spots[i]) for i in top)[len(top) * 3 // 4]
        best, best_score, records = None, (0, False, 0), 0
        for index in top:
            naming, size = len(self._labels(index) & typed), len(self.spots[index])
            if typed and naming < len(typed.intersection(self.spots[index])) / 2:
                # One such row may be "Exported, 2024-01-31" above the header; three are data.
                records += size > 2 or size >= width
                if records > 2 or (records and best_score[2] >= width):
                    break
                continue
            score = (naming, not REMARK.match(filled(self.rows[index])[0]), min(size, width))
            if (naming or not typed) and (score > best_score or (typed and width == 1)):
                best, best_score = index, score
            if (
                not typed
                and best_score[1]
                and size > width / 2
                and self.spots[index][-1] >= width - 1
            ):
                break
        if best is None:
            return self._numbers_as_header(group, typed)
        header = [best]
        while (up := self.above.get(header[0])) is not None and self._groups(up, header[0], typed):
            header.insert(0, up)
        while (down := self.below.get(header[-1])) in top[:-1] and len(header) < 4:
            if not self._is_lower_header(header[-1], down, typed):
                break
            header.append(down)
        return header

    def _numbers_as_header(self, group: list[int], typed: set[int]) -> list[int]:
        """Numbers are names too if they alone are years, or stand beside an empty corner."""
        first, others = group[0], group[1:SURVEYED]
        left = min(self.spots[i][0] for i in group[:SURVEYED])
        if (up := self.above.get(first)) is not None and self.spots[up][0] > left:
            return [up]
        marks = (self._periods, lambda index: self.spots[index][0] > left)
        stands_out = any(mark(first) and not any(map(mark, others)) for mark in marks)
        return [first] if stands_out and others else []

    def _spans(self, index: int, width: int) -> bool:
        """Whether a label stands for several columns: it repeats, or has blanks to its right."""
        spots, texts = self.spots[index], filled(self.rows[index])
        holes = spots[-1] - spots[0] >= len(spots) or (spots[0] > 0 and spots[-1] < width - 1)
        return holes or any(a == b for a, b in pairwise(texts))

    def _groups(self, upper: int, lower: int, typed: set[int]) -> bool:
        """Whether a row above the header names groups of its columns."""
        spots, under = self.spots[upper], self.spots[lower]
        if spots[-1] > under[-1] or REMARK.match(filled(self.rows[upper])[0]):
            return False
        if len(spots) == 1:
            return spots[0] > under[0] and spots[0] in typed
        widths = [b - a for a, b in pairwise([*spots, under[-1] + 1])]
        needed = len(set(filled(self.rows[lower]))) <= under[-1] - min(spots[0], under[0])
        if max(widths) == 1:
            return len(spots) > 2 or spots[0] > under[0]
        return spots[0] > under[0] or min(widths) > 1 or (needed and max(widths[:-1]) > 1)

    def _is_lower_header(self, upper: int, lower: int, typed: set[int]) -> bool:
        texts = filled([self.rows[lower][c] for c in self.spots[lower] if c in typed or not typed])
        spans, naming = self._spans(upper, self.spots[lower][-1] + 1), self._labels(lower) & typed
        if spans and len(set(texts)) > 1 and sum(texts.count(t) > 1 for t in texts) > 3:
            return bool(naming) or not typed or texts[: len(texts) // 2] == texts[len(texts) // 2 :]
        if len(naming) < max(2, len(texts)) or (not spans and any(map(LIMIT.match, texts))):
            return False
        # A record with words for its numbers ("<5", "pending") has its own name beside them.
        above, below = self.rows[upper], self.rows[lower]
        shared = set(self.spots[upper]).intersection(self.spots[lower]) - typed
        if any(above[c] != below[c] for c in shared) and not spans:
            return False
        words = naming <= self._words(lower) and not all(map(UNIT.fullmatch, texts))
        return spans or (words and len(set(texts)) > 1 and self.rows[lower] != self.rows[upper])

    def _last_row(self, group: list[int], typed: set[int], end: int) -> int:
        """Before remarks, and before a few rows after a gap that are unlike the records."""
        runs = list(self._runs(group))
        while len(runs) > 1 and len(run := runs[-1]) < FEW:
            apart = run[0] not in self.above or not any(map(self._typed, run))
            if not apart or self._are_like(run, group, typed):
                break
            runs.pop()
        last = runs[-1][-1]
        while last in self.above and last != group[0] and self._is_remark(last, typed):
            last = self.above[last]
        # Records of which only the name is filled in.
        names = [last]
        while (down := self.below.get(names[-1], end)) < end:
            cells = self.rows[down]
            if self._is_remark(down, typed) or len(cells) == 1 or len(filled(cells)[0].split()) > 3:
                return names[-1] if self.spots[down] == self.spots[names[-1]] else last
            names.append(down)
        return names[-1] if self.lone.issuperset(names[1:]) else last

    def _is_remark(self, index: int, typed: set[int]) -> bool:
        marked = bool(REMARK.match(filled(self.rows[index])[0]))
        return marked and bool(typed or index in self.lone) and not typed & {*self._typed(index)}

    def _are_like(self, run: list[int], group: list[int], typed: set[int]) -> bool:
        if len(records := [i for i in group[1:SURVEYED] if i < run[0]]) < 2:
            return True
        always = set.intersection(*(set(self.spots[i]) for i in records))
        words = {c for i in records[1:] for c in self._words(i)}
        right = max(self.spots[i][-1] for i in (group[0], *records))
        fit = (always <= set(self.spots[i]) and not self._words(i) & typed - words for i in run)
        return any(fit) and (len(run) < 2 or all(self.spots[i][-1] <= right for i in run))

    def _is_preamble(self, block: Block, following: Block) -> bool:
        """Names and values, such as the author and the date of an export."""
        widths = [max(len(self.spots[i]) for i in b.span[:FEW]) for b in (block, following)]
        values = [filled(self.rows[i])[-1] for i in block.body[:FEW]]
        numbers = len(values) > 1 and all(map(spellings.number, values))
        return widths[0] == 2 < widths[1] and len(block.body) < FEW and not numbers

    def _share_out_the_rest(self, blocks: list[Block]) -> None:
        """Rows between two tables are the notes of the first, but for the title of the second."""
        taken = {i for b in blocks for rows in (b.span, *b.left_out.values()) for i in rows}
        rest = [i for i in self.used if i not in taken]
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            above = [i for i in rest if i < block.span[0]]
            below = [i for i in rest[len(above) :] if not following or i < following.span[0]]
            if following and below and below[-1] in self.lone:
                text = filled(self.rows[below[-1]])[0]
                sentence = text.endswith(".") or REMARK.match(text)
                below = below if sentence and following.span[0] not in self.above else below[:-1]
            block.left_out = {"above the table": above, **block.left_out, "below the table": below}
            titles = [i for i in above if i in self.lone]
            block.title = filled(self.rows[titles[-1]])[0] if titles else ""
            rest = rest[len(above) + len(below) :]
