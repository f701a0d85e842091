"""One table: the names of its columns, the line of pandas that loads it, and its notes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.documents.findings import SHOWN_COLUMNS, Description, Finding, Note, joined
from jupyter_agent.tools.documents.tables.columns import Column
from jupyter_agent.tools.documents.tables.layout import Block, filled
from jupyter_agent.tools.documents.tables.spellings import PANDAS_MISSING, Cell, is_blank, written

LISTED_ROWS = 40  # more empty rows than this are dropped after reading, not listed
SMALL_FILE, LONGEST_SHOWN = 3_000, 300  # characters
QUOTED_ROWS, QUOTED_CHARACTERS = 12, 1_000

Line = Callable[[str], str]  # from the reader's arguments to a statement that binds `df`


class Table:
    def __init__(self, block: Block, separator: str | None, numbered: int | None = None) -> None:
        """A sheet has no `separator`. In a sample, only `numbered` rows have their own numbers."""
        self.block, self._separator = block, separator
        self.estimate = ""  # replaces the count of rows, where only a sample was read
        self._numbered = numbered or len(block.rows)
        rows = [block.rows[index] for index in (*block.header, *block.body)]
        self._width = max(map(len, rows))
        cells = zip(*([*row, *[""] * (self._width - len(row))] for row in rows), strict=True)
        self._cells = {
            c: column for c, column in enumerate(cells) if not all(map(is_blank, column))
        }
        depth = len(block.header)
        names = _names({c: column[:depth] for c, column in self._cells.items()}, block.offset)
        self.columns = [Column(names[c], column[depth:]) for c, column in self._cells.items()]
        # Where pandas would give other names, the line spells them out.
        saved = [rows[0][c] or f"Unnamed: {c}" for c in self._cells if c < len(rows[0])]
        self._keeps_header = depth == 1 and saved == [*names.values()] and not block.beside
        shown = {min(c.decimals) for c in self.columns if len(c.decimals) == 1}
        for column in self.columns:
            column.settle(separator, min(shown) if len(shown) == 1 else "")

    def describe(self, line: Line, options: dict[str, object], is_last: bool) -> Description:
        block = self.block
        row_options, after = self._row_options(is_last)
        notes = [Note("rows with no values are dropped")] if after else []
        options = options | row_options | self._column_options()
        arguments = "".join(f", {name}={value!r}" for name, value in options.items())
        rows = self.estimate or counted(len(block.body), "row")
        shape = f"{rows}, {counted(len(self.columns), 'column')}"
        return Description(
            shape,
            [(c.name, c.kind, 0 if self.estimate else c.missing) for c in self.columns],
            line(arguments) + after + self._conversions(),
            notes=[*notes, *self._row_notes(), *self._column_notes()],
            named=block.certain or not block.header,
            title=block.title,
            has_header_row=bool(block.header),
        )

    def _row_options(self, is_last: bool) -> tuple[dict[str, object], str]:
        rows, body = self.block.rows, self.block.body
        end = self.block.span[-1]
        start = self.block.header[0] if self._keeps_header else (body or [end + 1])[0]
        listed = sorted(set(range(start + 1, min(end, self._numbered))) - set(body))
        empty = {index for index in listed if all(cell == "" for cell in rows[index])}
        sampled = end >= self._numbered
        is_last &= not self.block.beside
        many = (is_last and len(empty) > LISTED_ROWS) or (sampled and bool(empty))
        listed = [index for index in listed if not (many and index in empty)]
        options: dict[str, object] = {"skiprows": start} if start else {}
        if listed:
            options["skiprows"] = [*range(start), *listed]
        if not (is_last or sampled):
            options["nrows"] = len(body)
        # Counted from the end, so that the line also reads a file that has grown.
        elif any(cell != "" for row in rows[end + 1 :] for cell in row):
            options["skipfooter"] = len(rows) - 1 - end
            options |= {"engine": "python"} if self._separator else {}
        else:
            many |= any(row or not self._separator for row in rows[end + 1 :])
        # read_csv passes over empty lines by itself.
        many &= not self._separator or any(r and not filled(r) for r in rows[start:])
        return options, ".dropna(how='all').reset_index(drop=True)" if many else ""

    def _column_options(self) -> dict[str, object]:
        options: dict[str, object] = {}
        block, names = self.block, [column.name for column in self.columns]
        positions = [block.offset + c for c in self._cells]
        if not self._keeps_header:
            options |= {"header": None, "names": names}
        if block.beside or len(positions) < self._width:
            unbroken = len(positions) == positions[-1] - positions[0] + 1
            options["usecols"] = range(positions[0], positions[-1] + 1) if unbroken else positions
        if self._separator and self._keeps_header and len(block.rows[block.span[0]]) < self._width:
            options["index_col"] = False  # or pandas would shift every name by one column
        if texts := {column.name: "str" for column in self.columns if column.as_text}:
            options["dtype"] = "str" if len(texts) == len(names) else texts
        if any(column.kept for column in self.columns):
            options["keep_default_na"] = False
            options["na_values"] = {c.name: sorted(c.markers | {""}) for c in self.columns}
        elif unusual := [c for c in self.columns if c.markers - PANDAS_MISSING]:
            options["na_values"] = {c.name: sorted(c.markers - PANDAS_MISSING) for c in unusual}
        return options

    def _conversions(self) -> str:
        alike: dict[str, list[str]] = {}
        for column in self.columns:
            if column.conversion:
                alike.setdefault(column.conversion, []).append(column.name)
        return "".join(
            f"; df[{names!r}] = df[{names!r}].apply(lambda c: {step.format('c')})"
            if names[1:]
            else f"; df[{names[0]!r}] = {step.format(f'df[{names[0]!r}]')}"
            for step, names in alike.items()
        )

    def _row_notes(self) -> list[Note]:
        block, notes = self.block, []
        if len(block.header) != 1:
            joined = f"the names join {len(block.header)} header rows"
            notes.append(Note(joined if block.header else "no row looks like a header"))
        inside = block.rows[block.span[0] : block.span[-1]]
        if empty := sum(bool(row) and all(map(is_blank, row)) for row in inside):
            notes.append(Note(f"left out {counted(empty, 'row')} with no values"))
        for verb, reasons in (("left out", block.left_out), ("loaded", block.doubtful)):
            for reason, rows in reasons.items():
                quotes = "; ".join(map(self._quoted, rows[:QUOTED_ROWS]))
                quotes += "; …" if rows[QUOTED_ROWS:] else ""
                notes += [Note(f"{verb} {counted(len(rows), 'row')} {reason}", quotes)] * bool(rows)
        return notes

    def _quoted(self, index: int) -> str:
        place = f"row {index + 1}" if index < self._numbered else "further down"
        return (
            f"{place}: {one_line(' | '.join(filled(self.block.rows[index])), QUOTED_CHARACTERS)!r}"
        )

    def _column_notes(self) -> list[Note]:
        alike: dict[str, list[tuple[str, str]]] = {}
        for column in self.columns:
            for note in column.notes:
                alike.setdefault(note.text, []).append((repr(column.name), note.example))
        notes = []
        for text, found in alike.items():
            names = ", ".join(name for name, _ in found[:SHOWN_COLUMNS])
            names += f" and {len(found) - SHOWN_COLUMNS:,} more" if found[SHOWN_COLUMNS:] else ""
            examples = "; ".join(example for _, example in found[:6] if example)
            notes.append(Note(f"{'each of ' if found[1:] else ''}{names} {text}", examples))
        return notes


def describe_blocks(
    heading: str, tables: Sequence[Table], line: Line, options: dict[str, object], part: str = ""
) -> Finding:
    """Every table of a file or sheet, or the one whose number is `part`."""
    described = [table.describe(line, options, table is tables[-1]) for table in tables]
    if len(tables) == 1:
        return described[0].finding(heading)
    found = [
        description.finding(f"Table {n} (rows {t.block.span[0] + 1}-{t.block.span[-1] + 1})")
        for n, (t, description) in enumerate(zip(tables, described, strict=True), 1)
    ]
    chosen = [one for n, one in enumerate(found, 1) if part == str(n)] or found
    return joined(f"{heading}: {len(tables):,} tables", chosen, "End part with a table's number.")


def ends(lines: Sequence[str], is_whole: bool = True) -> str:
    """The first and last lines as they are saved, with their numbers; all of a small file."""
    first, last = (len(lines), 0) if sum(map(len, lines)) <= SMALL_FILE else (10, 6)
    limit, shown = LONGEST_SHOWN if last else SMALL_FILE, []
    for index in sorted({*range(len(lines))[:first], *range(len(lines))[len(lines) - last :]}):
        number = index + 1 if is_whole or index < first else index - len(lines)
        shown += ["…"] if index == len(lines) - last > first else []
        shown.append(f"{number}: {lines[index][:limit]}{'…' if lines[index][limit:] else ''}")
    return "\n".join(["First and last lines:" if last else "All lines:", *shown])


def _names(headers: dict[int, Sequence[Cell]], offset: int) -> dict[int, str]:
    """One name for each column, from all of its header rows."""
    labels = {c: list(map(_label, cells)) for c, cells in headers.items()}
    lowest = Counter(next(filter(None, parts[::-1]), "") for parts in labels.values())
    first, names, taken = min(labels), {}, set()
    for c, parts in labels.items():
        own, left = next(filter(None, parts[::-1]), ""), labels.get(c - 1)
        # A group's label stands only over its first column.
        if left and any(parts[1:]) and (lowest[own] > 1 or max(lowest.values()) == 1):
            blanks = next(level for level, part in enumerate(parts) if part)
            parts[:blanks] = left[:blanks] if c - 1 > first or any(left[1:]) else parts[:blanks]
        # Above the name of a pivot's index stand the names of its header rows.
        is_index = len(parts) > 2 and parts[-1] and not labels[max(labels)][-1]
        name = own if is_index else " ".join(dict.fromkeys(filter(None, parts)))
        name = base = name or (f"Unnamed: {offset + c}" if parts else f"column_{c + 1}")
        repeat = 0
        while name in taken or (not own and name in lowest):
            name = f"{base}.{(repeat := repeat + 1)}"
        taken.add(name)
        names[c] = name
    return names


def _label(cell: Cell) -> str:
    text = written(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else written(cell)
    return re.sub(r"^Unnamed: \d+_level_\d+$", "", text.strip())
