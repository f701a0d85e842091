"""What Run All does in each cell. Running a cell again, checking and exporting all ask here."""

import io
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.notebook import Cell, with_magic
from jupyter_agent.core.turn import Turn
from jupyter_agent.memory.digest import prompt_digest
from jupyter_agent.memory.placement import Chain, Placement, asks, chains, did_nothing
from jupyter_agent.memory.record import Record
from jupyter_agent.memory.store import History

MAGIC_LINE = lazy_regex(r"%agent(\s|$)|%(re)?load_ext\s+jupyter_agent\s*$")
NOT_A_PROMPT = lazy_regex(r"%(re)?load_ext|%%?agent\s*(/[a-z]+(\s|$)|$)")
UNDO = lazy_regex(r"%%?agent\s+/undo")
FRESH = lazy_regex(r"\s*%%?agent(\s+--mode\w*[=\s]\s*\S+)*\s+--fresh\s")
ASKS_FROM_CODE = lazy_regex(r"\bask\(|^\s+%agent\s", re.MULTILINE)
MOST_FLAG_WORDS = 5


@dataclass
class Code:
    source: str
    asked: list[Chain] = field(default_factory=list)  # by `ask()`, if this code comes to call it


@dataclass
class Prompt:
    text: str  # the whole magic
    turns: Chain  # those that would replay; none if a model would be asked
    undone: bool = False  # it was undone, so nothing is asked: `turns` are what it built on
    taken_back: bool = False  # an `/undo` cell below takes it back again

    @property
    def asks_a_model(self) -> bool:
        return not (self.turns or self.undone or self.taken_back)

    @property
    def asks_again(self) -> bool:
        """Whether `--fresh` makes Run All put a new turn in place of the recorded ones."""
        return bool(self.turns and not self.taken_back and FRESH.match(self.text))


@dataclass
class PlannedCell:
    cell: Cell
    number: int
    parts: list[Code | Prompt]
    is_plain: bool = True  # it has no %agent magic


class CellTurns:
    """The recorded turns of one cell, which its prompts take one by one."""

    def __init__(
        self, history: History, placement: Placement, cell: str | None, turns: Sequence[Turn]
    ) -> None:
        self._history, self._placement, self._cell = history, placement, cell
        self.held = chains(history, turns)

    def find(self, is_asked: Callable[[str], bool]) -> Chain:
        """The turns that answer a prompt. A turn whose cell is gone moves to this one."""
        if matches := [chain for chain in self.held if is_asked(chain[-1].prompt)]:
            return min(matches, key=lambda chain: did_nothing(chain[-1]))
        prompts = [turn.prompt for turn in self._history.turns() if is_asked(turn.prompt)]
        if chain := self._placement.adopt(self._cell, prompts):
            self.held.insert(0, chain)
        return chain

    def undone(self, digests: set[str]) -> dict[str, Record]:
        """The marks of this cell's undone turns that had one of these prompts."""
        return {
            turn_id: mark
            for turn_id, mark in self._history.undone().items()
            if self._cell in (None, mark.get("origin")) and str(mark.get("prompt")) in digests
        }


def plan(cells: Sequence[Cell], history: History) -> list[PlannedCell]:
    placement = Placement(history, lambda: cells)
    by_cell = placement.by_cell(renumbered=any(cell.id.isdigit() for cell in cells))
    planned, asked = [], list[Prompt]()
    have_undone = {mark.get("by") for mark in history.undone().values()}
    origins = {turn.origin for turn in history.turns()}
    for number, cell in enumerate(cells, 1):
        planned.append(own := PlannedCell(cell, number, []))
        if cell.kind != "code":
            continue
        source = with_magic(cell.source)
        if "agent" not in source and "ask(" not in source and cell.id not in origins:
            own.parts.append(Code(cell.source))
            continue
        turns = CellTurns(history, placement, cell.id, by_cell.get(cell.id, ()))
        for is_magic, text in split(source):
            own.is_plain &= not is_magic
            if not is_magic:
                own.parts.append(Code(text))
            elif UNDO.fullmatch(text):
                if asked and cell.id not in have_undone:  # as in Run All, it takes the last turn
                    asked.pop().taken_back = True
            elif not NOT_A_PROMPT.match(text):
                own.parts.append(prompt := _prompt(turns, cell, text))
                asked += [prompt] if prompt.turns or not prompt.undone else []
        for code in own.parts:
            if isinstance(code, Code) and ASKS_FROM_CODE.search(code.source):
                code.asked = _asked_from(code.source, turns)
            elif isinstance(code, Code):  # a function that it calls may ask
                code.asked = [chain for chain in turns.held if not did_nothing(chain[0])]
    return planned


def _take(turns: CellTurns, source: str) -> Chain:
    chain = turns.find(lambda prompt: asks(source, prompt))
    turns.held = [other for other in turns.held if other is not chain]
    return chain


def _prompt(turns: CellTurns, cell: Cell, magic: str) -> Prompt:
    if (chain := _take(turns, magic)) and not did_nothing(chain[0]):
        return Prompt(magic, chain)
    digests = {prompt_digest(magic.split(None, 1 + n)[-1]) for n in range(MOST_FLAG_WORDS + 1)}
    if not turns.undone(digests):
        return Prompt(magic, [])
    built_on = (chain for chain in turns.held if not asks(cell.source, chain[-1].prompt))
    return Prompt(magic, next(built_on, []), undone=True)


def _asked_from(source: str, turns: CellTurns) -> list[Chain]:
    found = list(iter(lambda: _take(turns, source), []))
    found, turns.held = found + turns.held, []  # the other turns had computed prompts
    return sorted((c for c in found if not did_nothing(c[0])), key=lambda chain: chain[0].time)


def split(source: str) -> Iterator[tuple[bool, str]]:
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
