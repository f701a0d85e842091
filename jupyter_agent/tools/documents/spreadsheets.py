"""Frames as the sheets of a workbook. Text is written as text, so it is never a formula."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.tools.documents.frames import Frame
from jupyter_agent.tools.extras import require

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT, LONGEST_NAME = 1_048_575, 16_384, 32_767, 31  # Excel's own
LARGEST_EXACT, CENT_DIGITS = 10**15, 13  # Excel keeps 15 digits
FORMATS = {
    "header": {"bold": True, "bottom": 1},
    "date": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "time": {"num_format": "hh:mm:ss"},
}


def workbook_of(frames: Sequence[Frame]) -> bytes:
    for frame in frames:
        if frame.length > MOST_ROWS or len(frame.columns) > MOST_COLUMNS:
            raise ToolError(
                f"{frame.name} is larger than a sheet ({MOST_ROWS:,} rows, {MOST_COLUMNS:,} "
                "columns). Summarise it, or save it as Parquet."
            )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path, options = Path(folder, "book.xlsx"), {"constant_memory": True, "tmpdir": folder}
        with require("xlsxwriter", "documents").Workbook(path, options) as workbook:
            formats = {name: workbook.add_format(style) for name, style in FORMATS.items()}
            taken: set[str] = set()
            for number, frame in enumerate(frames, 1):
                name = frame.name[:LONGEST_NAME]
                if name.casefold() in taken:
                    name = f"{name[: LONGEST_NAME - 5]} {number}"
                taken.add(name.casefold())
                _write_sheet(workbook.add_worksheet(name), frame, formats)
        return path.read_bytes()


def _write_sheet(sheet: Any, frame: Frame, formats: Mapping[str, Any]) -> None:
    widths = [len(name) + 2 for name in frame.columns]
    for column, name in enumerate(frame.columns):
        sheet.write_string(0, column, name, formats["header"])
    for number, row in enumerate(frame.rows, 1):
        for column, cell in enumerate(row):
            if cell is None:
                continue
            if isinstance(cell, str) and len(cell) > LONGEST_TEXT:
                raise ToolError(
                    f"Row {number} of {frame.name} has a text longer than a cell can hold "
                    f"({LONGEST_TEXT:,} characters). Shorten it first."
                )
            _write_cell(sheet, number, column, cell, formats)
            if number <= 100:
                widths[column] = max(widths[column], len(str(cell)))
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(width + 2, 50))
    sheet.freeze_panes(1, 0)
    if widths:
        sheet.autofilter(0, 0, frame.length, len(widths) - 1)


def _is_kept_as_number(cell: Any) -> bool:
    """A decimal may lose the far end of a quotient, as a float has, but never a cent."""
    if isinstance(cell, Decimal) and cell.is_finite() and cell.adjusted() >= CENT_DIGITS:
        return abs(cell) < LARGEST_EXACT and Decimal(f"{cell:.15g}") == cell
    if isinstance(cell, int):
        return abs(cell) < LARGEST_EXACT
    return isinstance(cell, float | Decimal) and math.isfinite(cell)


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: Mapping[str, Any]) -> None:
    """What Excel would change (long numbers, time zones, dates before 1900) goes as text."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif _is_kept_as_number(cell):
        sheet.write_number(row, column, float(cell))
    elif isinstance(cell, date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
        timed = isinstance(cell, datetime) and cell.time() != time()
        sheet.write_datetime(row, column, cell, formats["moment" if timed else "date"])
    elif isinstance(cell, time) and not cell.tzinfo:
        sheet.write_datetime(row, column, cell, formats["time"])
    elif (text := str(cell)).startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for its own rich-text XML, and would not escape it.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
