"""The notebook as the agent's workplace: reading, changing and running its cells."""

from dataclasses import replace

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect, Sequel
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.notebook import Cell, CellKind
from jupyter_agent.core.person import Choice, Proposal
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import counted, head_and_tail
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.files.active_text import caution
from jupyter_agent.tools.cells.changes import Deleted, Edited, Inserted, Ran
from jupyter_agent.tools.cells.charts import Charts
from jupyter_agent.tools.cells.outline import Outline
from jupyter_agent.tools.cells.sheet import Sheet, is_prompt
from jupyter_agent.tools.script import assess_script, execute_script

CHANGES_CELLS = frozenset({Effect.CELLS})
LONGEST_READING = 16_000  # characters
LEXERS = {"code": "python", "markdown": "text", "raw": "text"}
AND_RUN = Choice("run", "Allow and run", ("run",), "Also runs the cell.", in_menu=True)
MOST_NAMED = 4  # cells in a step's title
NOT_LIVE = (
    "Cells can be changed or run only in JupyterLab or Notebook 7 with the extension. "
    "Use run_script, or show the code in your answer."
)


class Pending:
    """What the tools must remember from one call to the next."""

    def __init__(self, _context: ToolContext) -> None:
        self.assessed: Cell | None = None  # as its card showed it
        self.to_run: Cell | None = None  # as it will be written, if the user asked to run it
        self.last_inserted: tuple[str, str] | None = None  # the turn and the cell


def _is_live(ctx: ToolContext) -> bool:
    return ctx.notebook.live


def _live(ctx: ToolContext) -> Sheet:
    if not ctx.notebook.live:
        raise ToolError(NOT_LIVE)
    return Sheet(ctx.notebook.cells())


def _as_last_seen(ctx: ToolContext, name: str) -> tuple[Sheet, Cell]:
    sheet = _live(ctx)
    cell = sheet.find(name)
    if not ctx.state(Outline).knows(cell):
        raise ToolError(
            f"The user has changed {sheet.name(cell)} since you read it. Read it again."
        )
    if cell.id == ctx.turn.origin:
        raise ToolError("That cell holds the prompt that you are answering.")
    return sheet, cell


def _assess_writing(title: str, kind: CellKind, old: str, new: str) -> Assessment:
    if new.count(MASK) > old.count(MASK):
        raise ToolError(f"{MASK} stands for a secret. Edit around it with `old_text`.")
    if kind == "markdown" and (note := caution(".md", old, new)):
        return Assessment(CHANGES_CELLS, Ask.ALWAYS, title=title, notes=(note,))
    return Assessment(CHANGES_CELLS, Ask.YES, title=title)


def _done(text: str) -> Result:
    return Result(text, schema_text=text)


def _reading(ctx: ToolContext, ids: list[str] | None, offset: int) -> Assessment:
    if not ids or len(ids) > MOST_NAMED:
        return Assessment()
    sheet = Sheet(ctx.notebook.cells())
    return Assessment(headline=f"Reading {', '.join(sheet.name(sheet.find(one)) for one in ids)}")


@tool(
    mutates=False, headline="Reading cells", kind=Kind.READ, effects=_reading,
    core=True, keeps_schema=True,
)  # fmt: skip
def read_cells(ctx: ToolContext, ids: list[str] | None = None, offset: int = 0) -> Result:
    """Notebook cells with their outputs and charts; an index without ids."""
    sheet = Sheet(ctx.notebook.cells())
    cells = [sheet.find(name) for name in ids] if ids else sheet.cells
    ctx.state(Outline).note(cells)

    def page(outputs: bool) -> str:
        parts = [sheet.whole(cell, outputs) if ids else sheet.line(cell) for cell in cells]
        text, end = "\n".join(parts), max(offset, 0) + LONGEST_READING
        more = f"\n[More: call again with offset={end}]" if len(text) > end else ""
        return text[max(offset, 0) : end] + more or "There is nothing to read."

    lines = sum(len(cell.source.splitlines()) for cell in cells)
    summary = counted(lines, "line") if ids else f"Index of {len(cells):,} cells"
    charts, asked = ctx.state(Charts), cells if ids and offset <= 0 else ()
    told, images = charts.tell([(sheet.name(c), one) for c in asked for one in charts.of_cell(c)])
    text = "\n".join(filter(None, [page(True), head_and_tail(told, LONGEST_READING // 2)]))
    return Result(text, summary, images=tuple(images), schema_text=page(False))


def _anchor(ctx: ToolContext, sheet: Sheet, after: str) -> str | None:
    """By default a cell's turn writes beneath its cell, in order, and the sidebar at the end."""
    if after:
        return "" if after == "top" else sheet.find(after).id
    turn, cell = ctx.state(Pending).last_inserted or ("", "")
    if ctx.turn.origin not in sheet.index:
        return None
    return cell if turn == ctx.turn.id and cell in sheet.index else ctx.turn.origin


def _inserting(ctx: ToolContext, source: str, kind: CellKind, after: str) -> Assessment:
    sheet = _live(ctx)
    anchor = _anchor(ctx, sheet, after)
    place = "at the end" if anchor is None else "at the top"
    place = f"after {sheet.name(sheet.find(anchor))}" if anchor else place
    assessment = _assess_writing(f"Insert a {kind} cell {place}?", kind, "", source)
    headline = f"Inserting a {kind} cell {place}"
    return replace(
        assessment,
        headline=headline,
        body=source,
        language=LEXERS[kind],
        proposal=_new_cell_in_place(ctx, sheet, anchor, source),
        sequel=_and_run(ctx, Cell("", kind, source)),
    )


def _new_cell_in_place(
    ctx: ToolContext, sheet: Sheet, anchor: str | None, source: str
) -> Proposal | None:
    """None beneath the prompt's own cell, where its card already stands in that place."""
    if anchor is None:  # the end, less the empty cell that usually waits there
        cells = sheet.cells
        above = cells[:-1] if cells and not cells[-1].source.strip() else cells
        anchor = above[-1].id if above else ""
    if not sheet.cells or anchor == ctx.turn.origin:
        return None
    lines = tuple(f"+{line}" for line in source.split("\n"))
    return Proposal(anchor or sheet.cells[0].id, "", lines, "below" if anchor else "above")


def _and_run(ctx: ToolContext, cell: Cell) -> Sequel | None:
    """The card's offer to run the cell too, once it is as given here."""
    pending = ctx.state(Pending)
    pending.to_run = None

    def run_it_too() -> None:
        pending.to_run = cell

    return Sequel(AND_RUN, run_it_too) if _can_run(cell) else None


@tool(
    mutates=True, headline="Inserting a {kind} cell", kind=Kind.EDIT, effects=_inserting,
    core=True, usable=_is_live, keeps_schema=True,
)  # fmt: skip
def insert_cell(ctx: ToolContext, source: str, kind: CellKind = "code", after: str = "") -> Result:
    """Add a cell, without running it. after: a cell id, or top."""
    cell = Cell(ctx.notebook.insert(source, kind, _anchor(ctx, _live(ctx), after)), kind, source)
    ctx.record(Inserted(ctx.notebook, cell))
    ctx.state(Outline).note([cell])
    ctx.state(Pending).last_inserted = ctx.turn.id, cell.id
    told, shown = f"Inserted cell {cell.id}", "Inserted the cell"  # only the model needs its id
    if (wanted := ctx.state(Pending).to_run) and wanted.source == source:
        ctx.state(Pending).to_run = cell
        return _run_as_asked(ctx, cell, told, shown)
    return replace(_done(f"{told}."), summary=f"{shown}.")


def _edited(cell: Cell, source: str, old_text: str) -> str:
    if old_text and (matches := cell.source.count(old_text)) != 1:
        raise ToolError(f"`old_text` occurs {matches} times in that cell, and must occur once.")
    new = cell.source.replace(old_text, source) if old_text else source
    if new == cell.source:
        raise ToolError("That would leave the cell as it is.")
    return new


def _editing(ctx: ToolContext, id: str, source: str, old_text: str) -> Assessment:
    import difflib

    sheet, cell = _as_last_seen(ctx, id)
    new = _edited(cell, source, old_text)
    before, after = cell.source.split("\n"), new.split("\n")
    diff = list(difflib.unified_diff(before, after, n=len(before), lineterm=""))[3:]
    assessment = _assess_writing(f"Edit {sheet.name(cell)}?", cell.kind, cell.source, new)
    return replace(
        assessment,
        headline=f"Editing {sheet.name(cell)}",
        body="\n".join(diff),
        language="diff",
        notes=(*assessment.notes, *_repeats(ctx, replace(cell, source=new))),
        proposal=Proposal(cell.id, cell.source, tuple(diff)),
        sequel=_and_run(ctx, replace(cell, source=new)),
    )


def _can_run(cell: Cell) -> bool:
    return cell.kind == "code" and not is_prompt(cell)


def _repeats(ctx: ToolContext, cell: Cell) -> tuple[str, ...]:
    return ctx.kernel.ownership.repeated_by(cell.id, cell.source) if _can_run(cell) else ()


def _run_as_asked(ctx: ToolContext, cell: Cell, done: str, shown: str = "") -> Result:
    try:
        ran = ctx.call(run_cell.name, {"id": cell.id})
    finally:
        ctx.state(Pending).to_run = None
    # The history reads what a turn did to the kernel from its outer steps.
    ctx.agent.steps.open[-1].effects |= ctx.turn.steps[-1].effects
    ends = {Outcome.OK: " and ran it", Outcome.ERROR: ", but running it failed"}
    summary = f"{shown or done}{ends.get(ran.outcome, ', but it was not run')}."
    why = [ran.summary] if ran.summary and ran.outcome is not Outcome.OK else []
    receipts = (*why, *ran.receipts)
    told = f"{done}. The user then had it run, with this result:\n"
    return Result(
        told + ran.text,
        summary,
        receipts=receipts,
        images=ran.images,
        schema_text=told + (ran.schema_text or summary),
    )


@tool(
    mutates=True, headline="Editing a cell", kind=Kind.EDIT, effects=_editing,
    core=True, usable=_is_live, keeps_schema=True,
)  # fmt: skip
def edit_cell(ctx: ToolContext, id: str, source: str, old_text: str = "") -> Result:
    """Replace a cell's source, or only its old_text."""
    sheet, cell = _as_last_seen(ctx, id)
    new = replace(cell, source=_edited(cell, source, old_text))
    ctx.notebook.edit(cell.id, new.source, expected=cell.source)
    ctx.record(Edited(ctx.notebook, new, cell.source))
    ctx.state(Outline).note([new])
    if (wanted := ctx.state(Pending).to_run) and wanted.source == new.source:
        return _run_as_asked(ctx, new, f"Edited {sheet.name(cell)}")
    done, repeats = f"Edited {sheet.name(cell)}.", _repeats(ctx, new)
    return replace(_done("\n".join([done, *repeats])), summary=done, receipts=repeats)


def _deleting(ctx: ToolContext, id: str) -> Assessment:
    sheet, cell = _as_last_seen(ctx, id)
    diff = tuple(f"-{line}" for line in cell.source.split("\n"))
    return Assessment(
        CHANGES_CELLS,
        Ask.YES,
        headline=f"Deleting {sheet.name(cell)}",
        title=f"Delete {sheet.name(cell)}?",
        body=cell.source,
        language=LEXERS[cell.kind],
        proposal=Proposal(cell.id, cell.source, diff),
    )


@tool(
    mutates=True, headline="Deleting a cell", kind=Kind.EDIT, effects=_deleting,
    usable=_is_live, keeps_schema=True,
)  # fmt: skip
def delete_cell(ctx: ToolContext, id: str) -> Result:
    """Delete a cell."""
    sheet, cell = _as_last_seen(ctx, id)
    ctx.notebook.delete(cell.id, expected=cell.source)
    position = sheet.index[cell.id]
    ctx.record(Deleted(ctx.notebook, cell, sheet.cells[position - 1].id if position else ""))
    return _done(f"Deleted {sheet.name(cell)}.")


def _running(ctx: ToolContext, id: str) -> Assessment:
    sheet = _live(ctx)
    cell = ctx.state(Pending).assessed = sheet.find(id)
    if not _can_run(cell):
        what = "a prompt to you" if cell.kind == "code" else cell.kind
        raise ToolError(f"That cell is {what}, and cannot be run.")
    script = assess_script(ctx, cell.source)
    wanted, name = ctx.state(Pending).to_run, sheet.name(cell)
    if wanted and (wanted.id, wanted.source) == (cell.id, cell.source):
        if script.ask is Ask.YES:
            script = replace(script, ask=Ask.NO)  # the last card showed this very code
    elif repeats := _repeats(ctx, cell):  # no standing permission was meant for that
        script = replace(script, ask=Ask.ALWAYS, grant=None, notes=(*repeats, *script.notes))
    effects = script.effects | CHANGES_CELLS
    return replace(script, effects=effects, headline=f"Running {name}", title=f"Run {name}?")


@tool(
    mutates=True, halts_batch=True, headline="Running a cell", kind=Kind.SCRIPT, effects=_running,
    core=True, usable=_is_live, keeps_schema=True,
)  # fmt: skip
def run_cell(ctx: ToolContext, id: str) -> Result:
    """Run a code cell; its output lands in it."""
    cell, assessed = _live(ctx).find(id), ctx.state(Pending).assessed
    if not assessed or (cell.id, cell.source) != (assessed.id, assessed.source):
        raise ToolError("The user has changed that cell since you read it. Read it again.")
    # Here and not through the page, whose request would wait behind this very turn.
    ctx.kernel.ownership.running_cell(cell.id, cell.source)
    result = execute_script(ctx, cell.source, show=False)
    if result.outcome is Outcome.OK:
        ctx.kernel.agent_ran_cell(cell.id)
    try:
        ctx.notebook.set_outputs(cell.id, result.outputs)
    except ToolError as error:
        return replace(result, receipts=(*result.receipts, f"Its output was not kept: {error}"))
    ctx.record(Ran.just_now(ctx.notebook, cell))
    return result


TOOLS = (read_cells, insert_cell, edit_cell, delete_cell, run_cell)
HOOKS = (Charts,)
SOURCES = (Outline,)
