"""Turns as ordinary cells, and a whole notebook in a form that runs without this package."""

import io
import json
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.notebook import Cell, CellKind
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import Outcome, Step, Turn, new_id
from jupyter_agent.memory.placement import Chain, Placement, asks, chains, did_nothing
from jupyter_agent.memory.record import METADATA_KEY, MIME_TYPE
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.store import History

Piece = tuple[CellKind, str]

MAGIC_LINE = re.compile(r"%agent(\s|$)|%(re)?load_ext\s+jupyter_agent\s*$")
NOT_A_PROMPT = re.compile(r"%(re)?load_ext|%%?agent\s*(/[a-z]+(\s|$)|$)")
UNDO = re.compile(r"%%?agent\s+/undo")
NEEDS_PACKAGE = re.compile(r"\bjupyter_agent\b|^\s+%agent\s", re.MULTILINE)
SCRIPT_HEADER = "# Exported from a notebook.\n# Cells are marked as editors expect them.\n"
IPYTHON_NAMES = {
    "display(": "from IPython.display import display\n",
    "get_ipython()": "from IPython import get_ipython\n"
    "from IPython.core.interactiveshell import InteractiveShell\n\n"
    "InteractiveShell.instance(user_ns=globals())\n",
}


def repeatable(turn: Turn, replays: Callable[[str], bool] = "run_script".__eq__) -> list[Step]:
    """The steps that rebuild a kernel's state. A call made by a script comes with that script."""
    delegations = {step.id for step in turn.steps if step.tool == "delegate"}
    nested = {step.id for step in turn.steps if step.parent and step.parent not in delegations}
    return [
        step
        for step in turn.steps
        if step.outcome == Outcome.OK and not step.cell and replays(step.tool)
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
        blocks.append(f"# Step {number}: {one_line(step.tool)}\n{shown_code(step)}")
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
    pieces += [
        ("code", str(step.arguments.get("source", "")).strip("\n")) for step in repeatable(turn)
    ]
    return [*pieces, ("markdown", inert(turn.answer))] if turn.answer else pieces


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
    asked: list[tuple[list[Piece], str]] = []  # each prompt's pieces, and any warning about it
    for number, cell in enumerate(cells, 1):
        parts = list(_parts(cell.source)) if cell.kind == "code" else []
        held = chains(history, placement.in_cell(cell.id))
        groups: list[list[Piece]] = []
        for is_magic, text in parts:
            if not is_magic:
                groups.append([("code", text)])
            elif UNDO.fullmatch(text) and asked:  # as in Run All, it takes back the turn before it
                undone, _ = asked.pop()
                undone[1:] = []
            elif not NOT_A_PROMPT.match(text):
                chain = _take(held, text) or _adopt(placement, history, cell, text)
                pieces = [piece for turn in chain for piece in plain_cells(turn)]
                groups.append(pieces or [("markdown", quoted(text))])
                missing = f"Cell {number} has no recorded turn for `{one_line(text, 60)}`."
                asked.append((groups[-1], "" if chain else f"{missing} Run it first."))
        by_cell.append(groups if any(is_magic for is_magic, _ in parts) else None)
    replacements = [None if g is None else [piece for each in g for piece in each] for g in by_cell]
    warnings = [warning for _, warning in asked if warning]
    for number, (cell, new) in enumerate(zip(cells, replacements, strict=True), 1):
        left = [(cell.kind, cell.source)] if new is None else new
        if any(kind == "code" and NEEDS_PACKAGE.search(source) for kind, source in left):
            warnings.append(f"Cell {number} calls the agent from code, and needs this package.")
    return Conversion(cells, replacements, warnings)


def as_notebook(notebook: SavedNotebook, conversion: Conversion) -> dict[str, Any]:
    if "cells" not in notebook.json:
        raise AgentError(f"{notebook.name} is not in notebook format 4. Convert it with nbconvert.")
    for _, data in notebook.riders():
        del data[MIME_TYPE]
    cells: list[dict[str, Any]] = []
    for cell, pieces in zip(notebook.raw_cells, conversion.replacements, strict=True):
        cells += [cell] if pieces is None else [new_cell(*p, with_id="id" in cell) for p in pieces]
    metadata = {k: v for k, v in notebook.json["metadata"].items() if k != METADATA_KEY}
    return dict(notebook.json) | {"cells": cells, "metadata": metadata}


def new_cell(kind: CellKind, source: str, *, with_id: bool = True) -> dict[str, Any]:
    cell: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": source.splitlines(True)}
    cell |= {"execution_count": None, "outputs": []} if kind == "code" else {}
    return dict(sorted((cell | ({"id": new_id()} if with_id else {})).items()))


def as_script(conversion: Conversion) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    blocks, code = [], ""
    for kind, source in conversion.pieces():
        if kind == "code":
            source = re.sub(r"(?m)^%matplotlib\b", r"# \g<0>", source)
            code += (python := TransformerManager().transform_cell(source))
            blocks.append(f"# %%\n{python.rstrip()}\n")
        else:
            comments = "".join(f"# {line}".rstrip() + "\n" for line in source.splitlines())
            blocks.append(f"# %% [{kind}]\n{comments}")
    imports = [line for name, line in IPYTHON_NAMES.items() if name in code]
    script = "\n".join([SCRIPT_HEADER, *imports, *blocks])
    try:
        compile(script, "script", "exec")
    except (SyntaxError, ValueError) as error:
        conversion.warnings.append(f"The script needs editing before Python runs it: {error}.")
    return script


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
