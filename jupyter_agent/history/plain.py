"""Turns as ordinary cells, and a whole notebook in a form that runs without this package."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jupyter_agent.core.claims import made_up
from jupyter_agent.core.effects import Effect
from jupyter_agent.core.notebook import Cell, CellKind
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import LASTS, Step, Turn
from jupyter_agent.history.plan import Code, Prompt, plan
from jupyter_agent.history.step_code import plain_code, repeatable
from jupyter_agent.memory.inert import inert, quoted, with_plain_dollars
from jupyter_agent.memory.store import History

NEEDS_PACKAGE = re.compile(r"\bjupyter_agent\b|^\s+%agent\s", re.MULTILINE)
UNDONE = "*This turn was undone, so its code and answer are left out.*"
WRITES_AGAIN = "writes to a database, and does so again on every run, without asking"
RUN_CODE = ("run_cell", "delegate")  # what they did is in a cell, or in their own steps
MAKE_FILES = ("create_document", "create_file", "download_file")  # with no code that could be kept


class PlainCell(NamedTuple):
    kind: CellKind
    source: str
    by_agent: bool = False  # a step's code, or an answer that may quote the data


def answer_with_warnings(turn: Turn, stale: str = "") -> str:
    """An exported answer keeps the warnings that it was shown with."""
    warnings = [made_up(turn.unfound)] if turn.unfound else []
    if reason := stale or turn.stale:
        warnings.append(f"This answer is stale: {one_line(reason, 240)}")
    return "\n\n".join([turn.answer, *(f"*{warning}*" for warning in warnings)]).strip()


def answer_cell(turn: Turn, stale: str = "") -> PlainCell:
    text = with_plain_dollars(inert(answer_with_warnings(turn, stale)))
    return PlainCell("markdown", text, by_agent=turn.share != "schema")


def plain_cells(turn: Turn, stale: str) -> list[PlainCell]:
    cells = [PlainCell("markdown", quoted(turn.shown_prompt))]
    cells += [PlainCell("code", _cell_code(step), by_agent=True) for step in repeatable(turn)]
    if files := _files_made(turn):
        note = f"*Made by the agent without code, so not written again by these cells: {files}.*"
        cells.append(PlainCell("markdown", inert(note)))
    return [*cells, answer_cell(turn, stale)] if turn.answer else cells


def _files_made(turn: Turn) -> str:
    steps = (step for step in repeatable(turn, MAKE_FILES.__contains__) if not step.code)
    paths = (one_line(str(step.arguments.get("path"))).replace("`", "'") for step in steps)
    return ", ".join(f"`{path}`" for path in dict.fromkeys(paths))


def _cell_code(step: Step) -> str:
    if not step.passing:
        code = plain_code(step)
        is_marked = LASTS in step.facts and not code.startswith("%%")
        return f"# This {WRITES_AGAIN}.\n{code}" if is_marked else code
    lines = [
        "This ran in a read-only mode, which kept no variables:",
        *plain_code(step).splitlines(),
    ]
    return "\n".join(f"# {line}" for line in lines)


@dataclass
class Conversion:
    """Each cell's replacement (None: it stays), and what could not be converted."""

    cells: Sequence[Cell]
    replacements: list[list[PlainCell] | None]
    warnings: list[str]
    cautions: list[str] = field(default_factory=list)  # converted, but not safe to run twice

    def plain(self) -> Iterator[PlainCell]:
        for cell, new in zip(self.cells, self.replacements, strict=True):
            yield from [PlainCell(cell.kind, cell.source)] if new is None else new


def convert(cells: Sequence[Cell], history: History, stale: Mapping[str, str] = {}) -> Conversion:
    conversion = Conversion(cells, [], [])
    for planned in plan(cells, history):
        new: list[PlainCell] = []
        for part in planned.parts:
            if isinstance(part, Code):
                new.append(PlainCell("code", part.source))
                continue
            own = [each for t in part.turns for each in plain_cells(t, stale.get(t.id, ""))]
            own = own or [PlainCell("markdown", quoted(part.text))]
            if part.taken_back or (part.undone and not part.turns):
                own = [PlainCell("markdown", f"{own[0].source}\n\n{UNDONE}")]
            elif any(LASTS in s.facts and not s.passing for t in part.turns for s in repeatable(t)):
                conversion.cautions.append(f"The code from cell {planned.number} {WRITES_AGAIN}.")
            new += own
            conversion.warnings += _warnings(planned.number, part)
        conversion.replacements.append(None if planned.is_plain else new)
        if any(each.kind == "code" and NEEDS_PACKAGE.search(each.source) for each in new):
            warning = (
                f"Cell {planned.number} calls the agent from code, so the export still needs "
                "jupyter-kernel-agent."
            )
            conversion.warnings.append(warning)
    return conversion


def _warnings(number: int, prompt: Prompt) -> list[str]:
    if prompt.taken_back or (prompt.undone and not prompt.turns):
        return []
    if not (turns := prompt.turns):
        return [
            f"Cell {number} has no recorded turn for `{one_line(prompt.text, 60)}`. Run it first, "
            "then save the notebook and export again."
        ]
    reasons = [one_line(turn.irreproducible, 240) for turn in turns if turn.irreproducible]
    steps = (step for turn in turns for step in repeatable(turn, lambda tool: tool not in RUN_CODE))
    return [f"Cell {number} is not reproducible: {reason}" for reason in reasons] + [
        f"Cell {number}: a call of {one_line(tool, 64)} changed variables, and is not in the "
        "export. Add it by hand."
        for tool in dict.fromkeys(
            s.tool for s in steps if Effect.MEMORY in s.effects and not s.code
        )
    ]
