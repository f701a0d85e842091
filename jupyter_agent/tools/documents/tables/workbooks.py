"""The sheets of a workbook, read by calamine."""

import re
import zipfile
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted
from jupyter_agent.tools.documents.archives import check_package
from jupyter_agent.tools.documents.findings import TEXT_LIMIT, Finding, Note, Source
from jupyter_agent.tools.documents.tables.layout import filled, find_layout
from jupyter_agent.tools.documents.tables.table import Table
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
        chosen = [name for name in sheets if part.casefold() in ("", name.casefold())]
        if not chosen:
            raise ToolError(f"{source.name} has no sheet {part!r}. Its sheets are {names}.")
        summary = f"{source.name}: {counted(len(sheets), 'sheet')}"
        texts, schemas = [f"{summary}: {names}"], [f"{summary}: {names}"]
        for name in chosen:
            if sum(map(len, texts)) > TEXT_LIMIT * 2 // 3:
                texts.append(f"For {name!r} and the sheets after it, pass a sheet's name as part.")
                schemas.append(texts[-1])
                break
            hidden = sheets[name].visible != calamine.SheetVisibleEnum.Visible
            found = _sheet(source, workbook.get_sheet_by_name(name), hidden)
            texts.append(found.text)
            schemas.append(found.schema_text or found.summary)
    if any(map(NEVER_CALCULATED.search, starts)):
        texts.append(UNCALCULATED)
        schemas.append(UNCALCULATED)
    return Finding(summary, "\n\n".join(texts), "\n\n".join(schemas))


def _sheet(source: Source, sheet: Any, hidden: bool) -> Finding:
    title = f"Sheet {sheet.name!r}" + (" (hidden)" if hidden else "")
    rows = sheet.to_python(skip_empty_area=False)
    if not any(map(filled, rows)):
        return Finding(f"{title}: empty", f"{title}: empty")
    layout, notes = find_layout(rows), []
    merged_down = {top for (top, _), (bottom, _) in sheet.merged_cell_ranges or () if top < bottom}
    if merged_down.intersection(layout.body):
        notes.append(Note("cells merged across rows load as one value and gaps: use ffill there"))
    options: dict[str, object] = {"sheet_name": sheet.name, "engine": "calamine"}
    table = Table(rows, layout, separator=None)
    return table.describe(source, "read_excel", options, notes=notes).finding(title)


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
