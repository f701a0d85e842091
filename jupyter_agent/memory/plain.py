"""Turns as ordinary cells, and a whole notebook in a form that runs without this package."""

import io
import json
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.notebook import Cell, CellKind
from jupyter_agent.core.text import as_cell, one_line
from jupyter_agent.core.turn import Outcome, Step, Turn
from jupyter_agent.memory.digest import prompt_digest
from jupyter_agent.memory.placement import Chain, Placement, asks, chains, did_nothing
from jupyter_agent.memory.record import Record
from jupyter_agent.memory.store import History

Piece = tuple[CellKind, str]

MAGIC_LINE = re.compile(r"%agent(\s|$)|%(re)?load_ext\s+jupyter_agent\s*$")
NOT_A_PROMPT = re.compile(r"%(re)?load_ext|%%?agent\s*(/[a-z]+(\s|$)|$)")
UNDO = re.compile(r"%%?agent\s+/undo")
NEEDS_PACKAGE = re.compile(r"\bjupyter_agent\b|^\s+%agent\s", re.MULTILINE)
RUN_CODE = ("run_script", "run_cell", "delegate")
MOST_FLAG_WORDS = 5


def repeatable(turn: Turn, replays: Callable[[str], bool] = "run_script".__eq__) -> list[Step]:
    """The steps that rebuild a kernel's state. A call made by a script comes with that script."""
    delegations = {step.id for step in turn.steps if step.tool == "delegate"}
    nested = {step.id for step in turn.steps if step.parent and step.parent not in delegations}
    return [
        step
        for step in turn.steps
        if not step.cell and (step.code or (step.outcome == Outcome.OK and replays(step.tool)))
        and not nested & {step.id, step.parent}
    ]  # fmt: skip


def shown_code(step: Step) -> str:
    if step.arguments.keys() == {"source"} and isinstance(step.arguments["source"], str):
        return step.arguments["source"].strip("\n")
    return json.dumps(step.arguments, indent=2, ensure_ascii=False, default=str)


def listing(turn: Turn, steps: Sequence[Step]) -> str:
    """A turn's code, whole, for somebody to review."""
    blocks = [f"# Prompt: {one_line(turn.prompt)}"]
    for number, step in enumerate(steps, 1):
        tool = "" if step.tool == "run_script" else f": {one_line(step.tool)}"
        blocks.append(f"# Step {number}{tool}\n{shown_code(step)}")
    return "\n".join(blocks)


def inert(markdown: str) -> str:
    """Untrusted Markdown that loads no image and holds no HTML."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown + "\n\nend")
    kinds = {part.type for token in tokens for part in (token, *(token.children or ()))}
    if not tokens or tokens[-1].type != "paragraph_close":  # an open fence would invert later ones
        markdown = re.sub("[`~]", r"\\\g<0>", markdown)
    elif "![" not in markdown and not kinds & {"html_block", "html_inline"}:
        return markdown
    return markdown.replace("<", "&lt;").replace("![", "!\\[")


def quoted(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<$#|~&]", r"\\\g<0>", text.strip())
    return "\n".join(f"> {line}".rstrip() for line in escaped.splitlines())


def plain_cells(turn: Turn) -> list[Piece]:
    pieces: list[Piece] = [("markdown", quoted(turn.prompt))]
    pieces += [("code", _cell_code(step)) for step in repeatable(turn)]
    return [*pieces, ("markdown", inert(turn.answer))] if turn.answer else pieces


def _cell_code(step: Step) -> str:
    code = as_cell(step.code)
    if not step.passing:
        return code
    lines = ["In a read-only mode, this ran and was taken back:", *code.splitlines()]
    return "\n".join(f"# {line}" for line in lines)


@dataclass
class Conversion:
    """Each cell's replacement (None: it stays), and what could not be converted."""

    cells: Sequence[Cell]
    replacements: list[list[Piece] | None]
    warnings: list[str]

    def pieces(self) -> Iterator[Piece]:
        for cell, pieces in zip(self.cells, self.replacements, strict=True):
            yield from [(cell.kind, cell.source)] if pieces is None else pieces


def convert(cells: Sequence[Cell], history: History) -> Conversion:
    placement = Placement(history, lambda: cells)
    by_cell: list[list[list[Piece]] | None] = []
    asked: list[tuple[list[Piece], list[str]]] = []  # each prompt's pieces, and its warnings
    have_undone = {mark.get("by") for mark in history.undone().values()}
    for number, cell in enumerate(cells, 1):
        parts = list(_parts(cell.source)) if cell.kind == "code" else []
        held = chains(history, placement.in_cell(cell.id))
        groups: list[list[Piece]] = []
        for is_magic, text in parts:
            if not is_magic:
                groups.append([("code", text)])
            elif UNDO.fullmatch(text):
                if asked and cell.id not in have_undone:  # as in Run All, it takes the last turn
                    asked.pop()[0][1:] = []
            elif not NOT_A_PROMPT.match(text):
                chain = _take(held, text) or _adopt(placement, history, cell, text)
                mark = None if chain else _undo_mark(history, cell, text)
                if mark:  # what it built on stays
                    chain = next((c for c in held if not asks(cell.source, c[-1].prompt)), [])
                pieces = [piece for turn in chain for piece in plain_cells(turn)]
                groups.append(pieces or [("markdown", quoted(text))])
                if chain or not mark:
                    asked.append((groups[-1], _warnings(number, text, chain)))
        by_cell.append(groups if any(is_magic for is_magic, _ in parts) else None)
    replacements = [None if g is None else [piece for each in g for piece in each] for g in by_cell]
    warnings = [warning for _, own in asked for warning in own]
    for number, (cell, new) in enumerate(zip(cells, replacements, strict=True), 1):
        left = [(cell.kind, cell.source)] if new is None else new
        if any(kind == "code" and NEEDS_PACKAGE.search(source) for kind, source in left):
            warnings.append(f"Cell {number} calls the agent from code, and needs this package.")
    return Conversion(cells, replacements, warnings)


def _warnings(number: int, magic: str, chain: Chain) -> list[str]:
    if not chain:
        return [f"Cell {number} has no recorded turn for `{one_line(magic, 60)}`. Run it first."]
    reasons = [one_line(turn.irreproducible, 240) for turn in chain if turn.irreproducible]
    steps = (step for turn in chain for step in repeatable(turn, lambda tool: tool not in RUN_CODE))
    return [f"Cell {number} is not reproducible: {reason}" for reason in reasons] + [
        f"Cell {number}: a call of {one_line(tool, 64)} changed variables, and is not in the "
        "export. Add it by hand."
        for tool in dict.fromkeys(
            s.tool for s in steps if Effect.MEMORY in s.effects and not s.code
        )
    ]


def _undo_mark(history: History, cell: Cell, magic: str) -> Record | None:
    prompts = {prompt_digest(magic.split(None, 1 + n)[-1]) for n in range(MOST_FLAG_WORDS + 1)}
    marks = (mark for mark in history.undone().values() if mark.get("origin") == cell.id)
    return next((mark for mark in marks if str(mark.get("prompt")) in prompts), None)


def _take(held: list[Chain], magic: str) -> Chain:
    for index, chain in enumerate(held):
        if asks(magic, chain[-1].prompt) and not did_nothing(chain[0]):
            return held.pop(index)
    return []


def _adopt(placement: Placement, history: History, cell: Cell, magic: str) -> Chain:
    return placement.adopt(cell.id, [t.prompt for t in history.turns() if asks(magic, t.prompt)])


def _parts(source: str) -> Iterator[tuple[bool, str]]:
    """A cell cut at its top-level magics; each part says whether it is one."""
    if re.match(r"\s*%%agent(\s|$)", source):
        yield True, source.strip()
        return
    code = ""
    for line in source.splitlines(keepends=True):
        if MAGIC_LINE.match(line) and not _inside_string(code):
            if code.strip():
                yield False, code.strip("\n")
            yield True, line.strip()
            code = ""
        else:
            code += line
    if code.strip():
        yield False, code.strip("\n")


def _inside_string(code: str) -> bool:
    try:
        list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError) as error:
        return "multi-line string" in str(error) or "triple-quoted" in str(error)
    return False
