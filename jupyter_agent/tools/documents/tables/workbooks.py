"""The sheets of a workbook, read by calamine."""

import re
import zipfile
from dataclasses import replace
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.tools.documents.archives import check_package
from jupyter_agent.tools.documents.findings import TEXT_LIMIT, Finding, Source, joined, shown_row
from jupyter_agent.tools.documents.tables.layout import filled, find_blocks
from jupyter_agent.tools.documents.tables.spellings import written
from jupyter_agent.tools.documents.tables.table import Table, describe_blocks, ends
from jupyter_agent.tools.extras import require

MOST_CELLS = 20_000_000
EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,8})"')
NEVER_CALCULATED = re.compile(rb'(?<!t="str")><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
UNCALCULATED = (
    "Note: some formulas were saved without results, and load as missing. "
    "Saving the file in a spreadsheet program fills them in."
)
SCANNED = 20_000  # bytes at the start of each sheet


def inspect_workbook(source: Source, part: str) -> Finding:
    starts = _sheet_starts(source)
    _check_extents(source, starts)
    calamine = require("python_calamine", "documents")
    with calamine.CalamineWorkbook.from_path(source.path) as workbook:
        sheets = {sheet.name: sheet for sheet in workbook.sheets_metadata}
        names = ", ".join(map(repr, sheets))
        number = ""
        if part not in sheets and (numbered := re.fullmatch(r"(.*?)[ /:]*(\d+)", part)):
            part, number = numbered.groups() if numbered[1] or len(sheets) == 1 else (part, "")
        chosen = [name for name in sheets if part.casefold() in ("", name.casefold())]
        if not chosen:
            raise ToolError(f"{source.name} has no sheet {part!r}. Its sheets are {names}.")
        found: list[Finding] = []
        for name in chosen:
            hidden = sheets[name].visible != calamine.SheetVisibleEnum.Visible
            title = f"Sheet {name!r}" + (" (hidden)" if hidden else "")
            if sum(len(sheet.text) for sheet in found) > TEXT_LIMIT:
                found.append(Finding(title, title))  # not read, as it will not be shown
            else:
                found.append(_sheet(source, workbook, name, title, number))
    if any(map(NEVER_CALCULATED.search, starts)):
        found.insert(0, Finding(UNCALCULATED, UNCALCULATED))
    summary = f"{source.name}: {counted(len(sheets), 'sheet')}"
    whole = joined(f"{summary}: {names}", found, "Pass a sheet's name as part.")
    return replace(whole, summary=summary)


def _sheet(source: Source, workbook: Any, name: str, title: str, number: str) -> Finding:
    knows_merges = source.path.suffix.lower() != ".ods"  # calamine refuses to look for them there
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=knows_merges)
    rows = sheet.to_python(skip_empty_area=False)
    if not any(map(filled, rows)):
        return Finding(f"{title}: empty", f"{title}: empty")
    blocks = find_blocks(rows)
    ranges = sheet.merged_cell_ranges if knows_merges else ()
    merged = {top for (top, _), (bottom, _) in ranges if top < bottom}
    for block in blocks:
        reason = "with cells merged downwards, which load as one value and gaps: use ffill there"
        block.doubtful[reason] = sorted(merged.intersection(block.body))
    found = describe_blocks(
        title,
        [Table(block, separator=None) for block in blocks],
        lambda arguments: source.line(f"pd.read_excel({source.argument}{arguments})"),
        {"sheet_name": sheet.name, "engine": "calamine"},
        number,
    )
    lines = [shown_row(list(map(written, row))) for row in rows]
    return replace(found, text=f"{found.text}\n{ends(lines)}")


def _sheet_starts(source: Source) -> list[bytes]:
    """The first XML of each sheet of an XLSX, for what calamine does not tell."""
    if not zipfile.is_zipfile(source.path):
        return []
    check_package(source)
    starts = []
    with zipfile.ZipFile(source.path) as package:
        for name in package.namelist():
            if name.startswith("xl/worksheets/"):
                with package.open(name) as sheet:
                    starts.append(sheet.read(SCANNED))
    return starts


def _check_extents(source: Source, starts: list[bytes]) -> None:
    """Calamine holds a sheet as a full rectangle, so one far cell could take all memory."""
    for extent in filter(None, map(EXTENT.search, starts)):
        columns = sum((letter - 64) * 26**i for i, letter in enumerate(extent[1][::-1]))
        if columns * int(extent[2]) > MOST_CELLS:
            raise ToolError(
                f"A sheet of {source.name} reaches {(extent[1] + extent[2]).decode()}, over "
                f"the limit of {MOST_CELLS:,} cells. Read it with openpyxl in read_only mode."
            )
