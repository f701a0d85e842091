"""One table: its columns, the line of pandas that loads it, and its description."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.documents.findings import Finding, Note, Source
from jupyter_agent.tools.documents.tables.columns import Column, examine, settle_numbers
from jupyter_agent.tools.documents.tables.layout import Layout, Row
from jupyter_agent.tools.documents.tables.spellings import PANDAS_MISSING, Cell, is_blank, written

SHOWN_COLUMNS = 60
SHOWN_ROWS = 5
SHOWN_NOTES = 15
LONGEST_LINE = 8_000
LISTED_ROWS = 40  # more empty rows than this are dropped after reading, not listed


def about(rows: float) -> str:
    return f"about {float(f'{rows:.2g}'):,.0f} rows"


class Code(str):
    """An argument that is Python code already."""

    def __repr__(self) -> str:
        return str(self)


@frozen
class Description:
    """What is told about any table, whatever its format."""

    shape: str
    columns: Sequence[tuple[str, str, int]]  # name, kind, missing cells
    line: str
    preview: Sequence[Row]
    notes: Sequence[Note] = ()
    named: bool = True  # False: what was taken for names may be a row of values
    line_has_names: bool = False

    def finding(self, title: str) -> Finding:
        summary = f"{title}: {self.shape}"
        schema = self._text(values=False) if self.named else self._nameless()
        return Finding(summary, f"{summary}\n{self._text(values=True)}", f"{summary}\n{schema}")

    def _text(self, values: bool) -> str:
        columns = [
            f"{one_line(name, 80)!r} {kind}"
            + (f" ({missing:,} missing)" if missing and values else "")
            for name, kind, missing in self.columns[:SHOWN_COLUMNS]
        ]
        if more := len(self.columns[SHOWN_COLUMNS:]):
            columns.append(f"and {more:,} more")
        lines = [f"Columns: {', '.join(columns)}", self._loading()]
        lines += [note.worded(values) for note in self.notes[:SHOWN_NOTES]]
        if more := len(self.notes[SHOWN_NOTES:]):
            lines.append(f"({counted(more, 'more note')} on later columns: check their types.)")
        if values and self.preview:
            lines.append("First rows, as saved:")
            lines += [
                " | ".join(one_line(written(cell), 40) for cell in row[: SHOWN_COLUMNS // 2])
                for row in self.preview[:SHOWN_ROWS]
            ]
        return "\n".join(lines)

    def _loading(self) -> str:
        if len(self.line) > LONGEST_LINE:
            return "Too many columns need converting for one line: load it, then convert in a loop."
        return f"Load with: {self.line}"

    def _nameless(self) -> str:
        text = "The names are withheld, because the first row may hold values and not a header."
        return text if self.line_has_names else f"{text}\n{self._loading()}"


@dataclass
class Table:
    rows: Sequence[Row]
    layout: Layout
    separator: str | None  # None for a sheet
    numbered: int | None = None  # in a sample, the rows whose numbers are the file's own
    columns: list[Column] = field(init=False)
    positions: list[int] = field(init=False)

    def __post_init__(self) -> None:
        header = () if self.layout.header is None else self.rows[self.layout.header]
        body = [self.rows[index] for index in self.layout.body]
        self.width = max(map(len, [header, *body]))
        self.columns, self.positions = [], []
        for position, label in enumerate(self._labels(header)):
            cells = [row[position] if position < len(row) else "" for row in body]
            if all(map(is_blank, [*header[position : position + 1], *cells])):
                continue
            name = str(label).strip() if header else f"column_{position + 1}"
            self.columns.append(Column(label, name, cells))
            self.positions.append(position)
        if len({column.name for column in self.columns}) < len(self.columns):
            for column in self.columns:  # stripping would make two names the same
                column.name = str(column.label)
        for column in self.columns:
            examine(column, self._place)

    def _labels(self, header: Row) -> list[Cell]:
        """The names as pandas gives them: blanks numbered, repeats with a suffix."""
        if not header:
            return list(range(self.width))
        given = [*map(_label, header), *[""] * (self.width - len(header))]
        names = [f"Unnamed: {n}" if cell == "" else cell for n, cell in enumerate(given)]
        positions: dict[Cell, int] = {}
        for position in sorted(range(len(names)), key=lambda n: given[n] == ""):  # blanks last
            label, repeat = names[position], 0
            while label in positions or (repeat and label in names):
                repeat += 1
                label = f"{names[position]}.{repeat}"
            positions[label] = position
        return sorted(positions, key=positions.__getitem__)

    def _place(self, position: int) -> str:
        index = self.layout.body[position]
        return "further down" if self.numbered and index >= self.numbered else f"row {index + 1}"

    def describe(
        self,
        source: Source,
        reader: str,
        options: dict[str, object],
        rows: str = "",
        notes: Sequence[Note] = (),
    ) -> Description:
        """`rows` replaces the count of rows, where only a sample was read."""
        options = options | settle_numbers(self.columns, self.separator)
        row_options, after = self._row_options()
        options |= row_options | self._column_options()
        arguments = "".join(f", {name}={value!r}" for name, value in options.items())
        call = f"pd.{reader}({source.argument}{arguments}){after}{self._renaming()}"
        body, conversions = self.layout.body, self._conversions()
        return Description(
            f"{rows or counted(len(body), 'row')}, {counted(len(self.columns), 'column')}",
            [(c.name, c.kind, 0 if rows else c.missing) for c in self.columns],
            source.line(call + conversions),
            list(zip(*(column.cells[:SHOWN_ROWS] for column in self.columns), strict=True)),
            [*notes, *self.layout.notes, *self._column_notes()],
            named=self.layout.certain or self.layout.header is None,
            line_has_names=bool(conversions or options.keys() & {"dtype", "na_values"}),
        )

    def _row_options(self) -> tuple[dict[str, object], str]:
        header, body = self.layout.header, self.layout.body
        start = body[0] if header is None else header
        end = body[-1] if body else start
        wanted = {start, *body}
        # read_csv passes over empty lines by itself; read_excel keeps them.
        unwanted = [
            index
            for index, row in enumerate(self.rows)
            if index > start and index not in wanted and (row or not self.separator)
        ]
        inside = [i for i in unwanted if i < min(end, self.numbered or end)]
        empty = {i for i in inside if all(cell == "" for cell in self.rows[i])}
        below = [i for i in unwanted if i > end]
        has_footer = any(cell != "" for i in below for cell in self.rows[i])
        dropping = len(empty) > LISTED_ROWS or bool(empty and self.numbered)
        dropping |= bool(below) and not has_footer  # empty rows, which may be filled later
        listed = [i for i in inside if not (dropping and i in empty)]
        if listed:  # within two rows of the header, the Python engine skips no row after a blank
            listed = sorted(listed + [i for i in range(start, body[:2][-1]) if not self.rows[i]])
        options: dict[str, object] = {"header": None} if header is None else {}
        if start or listed:
            options["skiprows"] = [*range(start), *listed] if listed else start
        # Counted from the end, never with nrows, so that the line reads a file that has grown.
        if has_footer:
            options["skipfooter"] = len(self.rows) - 1 - end
            options |= {"engine": "python"} if self.separator else {}
        return options, ".dropna(how='all').reset_index(drop=True)" if dropping else ""

    def _column_options(self) -> dict[str, object]:
        options: dict[str, object] = {}
        if len(self.positions) < self.width:
            first, last = self.positions[0], self.positions[-1]
            unbroken = len(self.positions) == last - first + 1
            options["usecols"] = range(first, last + 1) if unbroken else self.positions
        if texts := [column for column in self.columns if column.as_text]:
            labels = {column.label for column in texts}
            options["dtype"] = {_key(column.label): Code("str") for column in texts} | {
                # pandas hands a column's type on to the repeats of its name.
                twin.label: Code("float")
                for twin in self.columns
                if twin.numbers and not twin.as_text and _first_name(twin) in labels
            }
        if any(column.kept for column in self.columns):
            options["keep_default_na"] = False
            markers = {_key(c.label): sorted(c.markers | {""}) for c in self.columns}
            shared = {marker for column in markers.values() for marker in column}
            clash = any(shared.intersection(c.cells) - c.markers for c in self.columns)
            options["na_values"] = markers if clash else sorted(shared)
        elif unusual := [c for c in self.columns if c.markers - PANDAS_MISSING]:
            options["na_values"] = {
                _key(column.label): sorted(column.markers - PANDAS_MISSING) for column in unusual
            }
        return options

    def _renaming(self) -> str:
        if self.layout.header is None:
            return ".rename(columns=lambda i: f'column_{i + 1}')"
        changed = [column for column in self.columns if column.label != column.name]
        if not changed:
            return ""
        if all(column.name == str(column.label) for column in changed):
            return ".rename(columns=str)"
        return ".rename(columns=lambda name: str(name).strip())"

    def _conversions(self) -> str:
        alike: dict[str, list[str]] = {}
        for column in self.columns:
            if column.conversion:
                alike.setdefault(column.conversion, []).append(column.name)
        code = ""
        for step, names in alike.items():
            if len(names) == 1:
                code += f"; df[{names[0]!r}] = {step.format(f'df[{names[0]!r}]')}"
            else:
                code += f"; df[{names!r}] = df[{names!r}].apply(lambda c: {step.format('c')})"
        return code

    def _column_notes(self) -> list[Note]:
        alike: dict[Note, list[str]] = {}
        for column in self.columns:
            for note in column.notes:
                alike.setdefault(note, []).append(repr(column.name))
        return [
            Note(f"{'each of ' * (len(names) > 1)}{_listed(names)} {note.text}", note.example)
            for note, names in alike.items()
        ]


def _listed(names: Sequence[str]) -> str:
    more = len(names[SHOWN_COLUMNS:])
    return ", ".join(names[:SHOWN_COLUMNS]) + (f" and {more:,} more" if more else "")


def _first_name(column: Column) -> str:
    return str(column.label).rpartition(".")[0]


def _label(cell: Cell) -> Cell:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return datetime(cell.year, cell.month, cell.day)
    return cell


def _key(label: Cell) -> Cell:
    """As code that needs no import but pandas."""
    forms = {
        datetime: "Timestamp({!r})",
        time: "Timestamp({!r}).time()",
        timedelta: "Timedelta({!r})",
    }
    form = forms.get(type(label))
    return Code("pd." + form.format(str(label))) if form else label
