"""Which cell each turn belongs to, whether or not the front end gives cell ids.

Without ids, turns are matched by prompt and order, once each in a kernel. When nbstripout has
renumbered the cells, turns find theirs again by their prompts.
"""

from collections.abc import Callable, Iterable, Sequence

from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import SIDEBAR, Outcome, Status, Turn
from jupyter_agent.memory.record import ID
from jupyter_agent.memory.store import History

Chain = list[Turn]  # a turn, after those in its cell on which it builds


def is_cell_id(origin: str | None) -> bool:
    """VS Code names a cell by an address, which no notebook file holds."""
    return origin is not None and origin != SIDEBAR and bool(ID.fullmatch(origin))


def did_nothing(turn: Turn) -> bool:
    return turn.status != Status.DONE and all(step.outcome != Outcome.OK for step in turn.steps)


def asks(source: str, prompt: str) -> bool:
    """Whether a cell's source holds this prompt, as a whole magic or a quoted argument."""
    prompt = prompt.strip()
    if not prompt or prompt not in source:
        return False
    if f'"{prompt}"' in source or f"'{prompt}'" in source:
        return True
    whole = source.strip()
    magics = [whole] if whole.startswith("%%agent") else map(str.strip, whole.splitlines())
    for magic in magics:
        if magic.endswith(prompt) and (words := magic.removesuffix(prompt).split()):
            flags_alone = len(words) == 1 or words[1].startswith("--")
            if words[0] in ("%agent", "%%agent") and flags_alone:
                return True
    return False


def chains(history: History, turns: Iterable[Turn]) -> list[Chain]:
    found: list[Chain] = []
    latest: dict[str | None, Chain] = {}
    for turn in turns:
        depth = int((history.record(turn.id) or {}).get("builds", 0))
        before = latest.get(turn.origin, [])
        if before and depth >= len(before):
            before.append(turn)
            continue
        found.append([*before[:depth], turn])  # a branch is a failed attempt to replace a turn
        if not did_nothing(turn):
            latest[turn.origin] = found[-1]
    return found


class Layout:
    """The order of a notebook's cells."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.index = {cell.id: number for number, cell in enumerate(cells)}
        self._code = [(n, cell.source) for n, cell in enumerate(cells) if cell.kind == "code"]

    def positions(self, cell: str | None, prompt: str) -> list[int]:
        """The cell with this id, or else each that holds the prompt: old formats keep no ids."""
        if cell in self.index:
            return [self.index[cell]]
        return [number for number, source in self._code if asks(source, prompt)]


class Placement:
    """What this kernel knows of where turns belong, beyond their stored origins."""

    def __init__(self, history: History, cells: Callable[[], Sequence[Cell] | None]) -> None:
        self._history, self._cells = history, cells
        # By turn and origin, the cell that ran it in this kernel. A page may change the origin.
        self._claimed: dict[tuple[str, str | None], str | None] = {}
        self._followed: set[str] = set()  # turns
        self.deleted: set[str] = set()  # cells

    def claim(self, turn: Turn, cell: str | None) -> None:
        self._claimed[turn.id, turn.origin] = cell

    def home(self, turn: Turn) -> str | None:
        return self._claimed.get((turn.id, turn.origin), turn.origin)

    def in_cell(self, cell: str | None) -> list[Turn]:
        return self.by_cell(renumbered=cell.isdigit()).get(cell, []) if cell else []

    def by_cell(self, renumbered: bool) -> dict[str | None, list[Turn]]:
        """`renumbered`: the cells' ids are numbers, as nbstripout leaves them."""
        if renumbered:
            self._follow_renumbering()
        found: dict[str | None, list[Turn]] = {}
        for turn in self._history.turns():
            found.setdefault(self.home(turn), []).append(turn)
        return found

    def adopt(self, cell: str | None, prompts: Sequence[str]) -> Chain:
        """Claim the first stored turn with this prompt that belongs to no other cell."""
        free = [t for t in self._history.turns() if (t.id, t.origin) not in self._claimed]
        matches = [
            chain
            for chain in chains(self._history, free)
            if chain[-1].origin != SIDEBAR and chain[-1].prompt in prompts
        ]
        if not matches:
            return []
        index = Layout(self._cells() or ()).index
        if is_cell_id(cell):
            matches = [chain for chain in matches if chain[-1].origin not in index]
        matches.sort(key=lambda c: (did_nothing(c[0]), index.get(c[0].origin or "", len(index))))
        chain = matches[0] if matches else []
        for turn in chain:
            self.claim(turn, cell)
        return chain

    def context_for(self, current: Turn) -> list[Turn]:
        """The other turns, except those of deleted cells and of cells below this one's."""
        turns = [turn for turn in self._history.turns() if turn.id != current.id]
        if all(turn.origin == SIDEBAR for turn in turns) or (cells := self._cells()) is None:
            return [turn for turn in turns if self.home(turn) not in self.deleted]
        layout = Layout(cells)
        own = layout.positions(self.home(current), current.prompt)
        limit = own[-1] if own and current.origin != SIDEBAR else len(cells)

        def counts(turn: Turn) -> bool:
            home = self.home(turn)
            if home == SIDEBAR or home in self.deleted:
                return home == SIDEBAR
            if positions := layout.positions(home, turn.prompt):
                return positions[0] <= limit
            ran_here = (turn.id, turn.origin) in self._claimed  # so its cell is just not saved yet
            return home is None or ran_here

        return list(filter(counts, turns))

    def _follow_renumbering(self) -> None:
        """nbstripout numbers the cells anew, so that an origin names no cell, or the wrong one."""
        by_origin: dict[str, list[Turn]] = {}
        for turn in self._history.turns():
            if turn.origin and is_cell_id(turn.origin):
                by_origin.setdefault(turn.origin, []).append(turn)
        stored = {
            origin: turns
            for origin, turns in by_origin.items()
            if not any(t.id in self._followed or (t.id, origin) in self._claimed for t in turns)
        }
        if not stored or not (cells := self._cells()):
            return
        self._followed |= {turn.id for turns in stored.values() for turn in turns}
        sources = {cell.id: cell.source for cell in cells if cell.kind == "code"}

        def holds(cell: str, origin: str) -> bool:
            return any(asks(sources.get(cell, ""), turn.prompt) for turn in stored[origin])

        lost = [o for o in stored if (o.isdigit() or o not in sources) and not holds(o, o)]
        taken = by_origin.keys() - {*lost}
        free = [cell for cell in sources if cell.isdigit() and cell not in taken]
        for origin in lost:
            if home := next((cell for cell in free if holds(cell, origin)), None):
                free.remove(home)
                for turn in stored[origin]:
                    self._history.amend(turn.id, origin=home)
