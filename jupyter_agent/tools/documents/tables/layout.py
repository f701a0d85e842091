"""Where the table is in a grid of cells: below its title, above its totals and notes."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.documents.findings import Note
from jupyter_agent.tools.documents.tables.spellings import (
    DATE_SHAPE,
    Cell,
    is_blank,
    is_missing,
    is_typed,
    written,
)

Row = Sequence[Cell]

HEADER_WITHIN = 100  # rows that hold something
TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt|somme|итого|合計|合计)\s*:?", re.I
)
YEAR = re.compile(r"(?:1[89]|2[01])\d\d")
REMARK = re.compile(r"[#*©`]|[-=_]{4}|(?:sources?|notes?|quelle)\s*:", re.IGNORECASE)


@frozen
class Layout:
    header: int | None
    body: list[int]  # the rows that hold data
    notes: tuple[Note, ...]
    certain: bool  # the header differs in kind from the rows below it


def filled(row: Row) -> list[Cell]:
    return [cell for cell in row if not is_blank(cell)]


def quoted(row: Row) -> str:
    return repr(one_line(" ".join(map(written, filled(row))), 80))


def find_layout(rows: Sequence[Row]) -> Layout:
    """`rows` must hold at least one cell that is not blank."""
    return Grid(rows).layout()


class Grid:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.used = [i for i, row in enumerate(rows) if not all(map(is_blank, row))]
        top = [rows[i] for i in self.used[: 3 * HEADER_WITHIN]]
        counts = sorted(len(filled(row)) for row in top)
        self.width = counts[len(counts) * 3 // 4]
        wide = [row for row in top if len(filled(row)) > self.width / 2]
        self.typed = [c for c in range(max(map(len, top))) if self._is_typed_column(wide[1:], c)]
        self.notes: list[Note] = []

    @staticmethod
    def _is_typed_column(rows: Sequence[Row], column: int) -> bool:
        cells = [row[column] for row in rows if column < len(row) and not is_missing(row[column])]
        return bool(cells) and sum(map(is_typed, cells)) >= len(cells) / 2

    def layout(self) -> Layout:
        header = self._header()
        if header is None:
            body = [i for i in self.used if i >= next(filter(self._is_data, self.used), 0)]
            self.notes.append(Note("no row looks like a header, so the columns are numbered"))
        else:
            body = [i for i in self.used if i > header]
        start = body[0] if header is None else header
        if above := [i for i in self.used if i < start]:
            self._leave_out(above, "above the table")
        if header is not None:
            body = self._without_second_table(header, self._without_units(body))
        body = self._without_totals(self._without_footer(body))
        certain = header is not None and self._labels(header) > len(self.typed) / 2
        return Layout(header, body, tuple(self.notes), certain)

    def _leave_out(self, rows: Sequence[int], what: str) -> None:
        example = f"row {rows[0] + 1}: {quoted(self.rows[rows[0]])}"
        self.notes.append(Note(f"left out {counted(len(rows), 'row')} {what}", example))

    def _typed_cells(self, index: int) -> list[Cell]:
        row = self.rows[index]
        return [row[c] for c in self.typed if c < len(row) and not is_missing(row[c])]

    def _labels(self, index: int) -> int:
        """How many columns of numbers or dates this row could be naming."""
        cells = self._typed_cells(index)
        if self._is_series(index) and not self._is_series(index + 1):
            return len(cells)
        return sum(not is_typed(cell) for cell in cells)

    def _is_series(self, index: int) -> bool:
        """Years, dates or 1, 2, 3 across a row, as wide tables name their columns."""
        cells = list(filter(is_typed, self._typed_cells(index))) if index < len(self.rows) else []
        if (
            len(cells) == 1
        ):  # flags such as `3.1 e` can make the other years' columns look like text
            cells = [c for c in self.rows[index][1:] if YEAR.fullmatch(written(c).strip())]
        texts = [written(cell).strip() for cell in cells]
        if len(set(texts)) < max(2, len(texts)):
            return False
        if all(isinstance(c, date) or DATE_SHAPE.fullmatch(str(c)) for c in cells):
            return True
        if all(map(YEAR.fullmatch, texts)):
            return sorted(texts) in (texts, texts[::-1])
        return self._counts_up(index)

    def _counts_up(self, index: int) -> bool:
        texts = [written(cell).strip() for cell in self._typed_cells(index) if is_typed(cell)]
        if not all(text.isdecimal() and len(text) < 5 for text in texts):
            return False
        numbers = list(map(int, texts))
        return len(numbers) > 3 and numbers[0] < 2 and all(b == a + 1 for a, b in pairwise(numbers))

    def _is_data(self, index: int) -> bool:
        cells = self._typed_cells(index)
        wide = len(filled(self.rows[index])) > self.width / 2
        return wide and self._labels(index) < len(cells) / 2

    def _header(self) -> int | None:
        top = self.used[:HEADER_WITHIN]
        wide = [i for i in top if len(filled(self.rows[i])) > self.width / 2] or top
        if not self.typed:
            return next((i for i in wide if not REMARK.match(str(self.rows[i][0]))), wide[0])
        best, best_score = None, (0, 0)
        for position, index in enumerate(wide):
            if self._is_data(index):
                # One such row may be "Exported, 2024-01-31" above the header; three are data.
                if best is not None or all(map(self._is_data, wide[position : position + 3])):
                    break
                continue
            if best_score[0] == len(self.typed) and self._counts_up(index):
                break  # below a whole header, 1, 2, 3 is data
            score = (self._labels(index), len(set(filled(self.rows[index]))))
            if score[0] and score > best_score:
                best, best_score = index, score
        if best is None and (not self._is_data(wide[0]) or self._stands_out(wide[0], wide[1:])):
            return wide[0]
        return best

    def _stands_out(self, first: int, others: Sequence[int]) -> bool:
        """Numbers are names too if they alone are years, or stand beside an empty corner."""

        def years(index: int) -> bool:
            return all(YEAR.fullmatch(written(cell).strip()) for cell in self._typed_cells(index))

        def cornered(index: int) -> bool:
            return is_blank(self.rows[index][0])

        return any(mark(first) and not any(map(mark, others)) for mark in (years, cornered))

    def _without_units(self, body: list[int]) -> list[int]:
        if len(body) < 2:
            return body
        labels, cells = self._labels(body[0]), filled(self.rows[body[0]])
        bracketed = all(str(cell).strip()[0] in "([" for cell in cells)
        dashes = set(cells) <= {"-", "–", "—"}
        if dashes or (
            labels
            and not any(map(is_typed, cells))
            and (labels > 1 or len(cells) == 1 or bracketed)
        ):
            self._leave_out(body[:1], "of units or labels below the header")
            return body[1:]
        return body

    def _without_second_table(self, header: int, body: list[int]) -> list[int]:
        names = self.rows[header]
        if repeats := [i for i in body if self.rows[i] == names and self.typed]:
            self._leave_out(repeats, "repeating the header")
            body = [i for i in body if self.rows[i] != names]
        for position, (previous, index) in enumerate(pairwise(body), 1):
            after_gap = index > previous + 1 and not filled(self.rows[index - 1])
            if after_gap and self._is_heading(index) and body[position + 1 :]:
                self._leave_out(body[position:], "after a gap, which may be another table or notes")
                return body[:position]
        return body

    def _is_heading(self, index: int) -> bool:
        cells = filled(self.rows[index])
        return len(cells) > 1 and self._labels(index) > 0 and not any(map(is_typed, cells))

    def _without_footer(self, body: list[int]) -> list[int]:
        start = len(body)
        while start > 1 and self._could_be_remark(body[start - 1]):
            start -= 1
        block = body[start:]
        for position, index in enumerate(block, start):
            if index > body[position - 1] + 1 or REMARK.match(str(filled(self.rows[index])[0])):
                start = position
                break
        else:
            if not any(map(self._labels, block)):
                return body  # records whose numbers are missing
        self._leave_out(body[start:], "of notes below the table")
        return body[:start]

    def _could_be_remark(self, index: int) -> bool:
        cells = filled(self.rows[index])
        if not self.typed:
            return len(cells) == 1 < self.width
        return len(cells) < self.width and not any(map(is_typed, self._typed_cells(index)))

    def _without_totals(self, body: list[int]) -> list[int]:
        if not self.typed:
            return body
        totals = [i for i in body if TOTAL.fullmatch(str(filled(self.rows[i])[0]).strip())]
        if totals == body[-1:] and len(body) > 1:
            self._leave_out(totals, "of totals below the table")
            return body[:-1]
        if totals:
            text = (
                f"{counted(len(totals), 'row')} among the data may be totals; filter before summing"
            )
            self.notes.append(Note(text, f"row {totals[0] + 1}: {quoted(self.rows[totals[0]])}"))
        return body
