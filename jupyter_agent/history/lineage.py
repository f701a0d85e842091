"""The inputs of a sidebar's answer, in a form that survives a kernel restart.

Such a turn never replays, and versions end with their kernel. So it stores a digest of the code
and the files that made each of its inputs, which a later kernel looks for on the page.
In its own kernel `Check` judges it by versions, which also see a database or the clock read anew.
"""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from jupyter_agent.core.turn import Turn
from jupyter_agent.history.causes import shown
from jupyter_agent.history.log import Log
from jupyter_agent.history.named_files import FileState, state_of
from jupyter_agent.history.recorder import FILE
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.state import Execution, Read, State, ancestry, is_variable
from jupyter_agent.kernel.objects.fingerprints import file_key, of_file

CHANGED = "changed"  # in place of a file's content, which is no longer what was read
COLUMNS = "columns:"  # before a variable's name: the digests of the columns that were read of it


class Lineages:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._known: dict[Execution, str] = {}

    def sources_of(self, turn_id: str) -> dict[str, str]:
        """By variable or `file:PATH`, for each that the turn read and did not make."""
        makers, files = dict[str, set[str]](), dict[str, str]()
        columns, touched = dict[str, set[str]](), set[str]()
        for each in self._log.with_answer(turn_id):
            for read, version in each.reads.items():
                others = [m for m in each.makers.get(read.name, ()) if m.turn != turn_id]
                columns.setdefault(read.name, set()).add(_digest(read.column))
                if len(others) < len(each.makers.get(read.name, ())):
                    touched.add(read.name)
                if read.name.startswith(FILE) and version is not None:
                    path = read.name.removeprefix(FILE)
                    files[file_key(Path(path))] = self._content_read(path, version)
                elif is_variable(read.name) and (others := [m for m in others if m.statement.text]):
                    makers.setdefault(read.name, set()).update(map(self.of, others))
        makers |= {COLUMNS + name: columns[name] for name in makers if name not in touched}
        return files | {name: " ".join(sorted(found)) for name, found in makers.items()}

    def of(self, execution: Execution) -> str:
        pending = [execution]
        while pending:  # no recursion, since a chain of cells may be thousands long
            if unknown := [each for each in pending[-1].inputs if each not in self._known]:
                pending += unknown
            elif (each := pending.pop()) not in self._known:
                inputs = sorted({self._known[maker] for maker in each.inputs})
                made_of = (each.statement.text, inputs, [*self._files_read(each)])
                self._known[each] = _digest(made_of)
        return self._known[execution]

    def _files_read(self, execution: Execution) -> Iterable[str]:
        for read, version in execution.reads.items():
            if read.name.startswith(FILE) and not execution.makers.get(read.name):
                yield self._content_read(read.name.removeprefix(FILE), version)

    def _content_read(self, path: str, version: int | None) -> str:
        is_same = self._log.file_as_of(path, state_of(path))[0] == version
        return _content(path) if is_same else CHANGED


class EarlierAnswers:
    """Judges the answers of earlier kernels by what the page makes now."""

    def __init__(self, rehearsal: Rehearsal, turns: Sequence[Turn]) -> None:
        self._rehearsal, self._turns = rehearsal, turns
        self._lineages = Lineages(rehearsal.log)
        self._executions = [each for visit in rehearsal.visits for each in visit.executions]

    def why_stale(self, turn: Turn) -> str:
        for name, then in turn.sources.items():
            if name.startswith(FILE):
                if then != _content(name.removeprefix(FILE)):
                    return f"{shown(name)} has changed since this answer was written."
            elif is_variable(name) and not self._is_made(turn, name) and self._has_run(name):
                return (
                    f"The code or the files that make {shown(name)} have changed since this "
                    "answer was written."
                )
        return ""

    def _is_made(self, turn: Turn, name: str) -> bool:
        """Whether the page still makes it as the turn read it, with no line left out or added."""
        then = set(turn.sources[name].split())
        if not then <= self._on_page.keys():
            return False
        if not (columns := set(turn.sources.get(COLUMNS + name, "").split())):
            return True
        cells = {step.cell for step in turn.steps if step.cell}
        own = (
            place
            for place, visit in enumerate(self._rehearsal.visits)
            if visit.planned.cell.id in cells and any(name in e.makers for e in visit.executions)
        )
        # An answer with no cell may have been asked for as soon as its input was made.
        made = max(min(self._on_page[each]) for each in then)
        places = [*own][:1] or {at + 1 for each in then for at in self._on_page[each] if at >= made}
        # A script that was seen to change nothing may pass for a change once it runs as a cell.
        scripts = {s.cell: s.code for t in self._turns if t.time <= turn.time for s in t.steps}
        return any(
            all(
                self._lineages.of(each) in then
                or each.statement.text in (scripts.get(each.cell) or "")
                for each in self._makers(self._states[place], name, columns)
            )
            for place in places
        )

    @staticmethod
    def _makers(state: State, name: str, columns: set[str]) -> list[Execution]:
        written = (column for content in state.contents(name) for column in content.columns)
        reads = [Read(name, each) for each in (None, *written) if _digest(each) in columns]
        # No column has the name COLUMNS, so that read finds what made the table as a whole.
        return [each for read in [*reads, Read(name, COLUMNS)] for each in state.look(read)[1]]

    @cached_property
    def _on_page(self) -> dict[str, set[int]]:
        """The places of the cells that hold each statement."""
        found: dict[str, set[int]] = {}
        for place, visit in enumerate(self._rehearsal.visits):
            for each in visit.executions:
                found.setdefault(self._lineages.of(each), set()).add(place)
        return found

    @cached_property
    def _states(self) -> list[State]:
        """Before each cell, and after the last."""
        states = [State()]
        for visit in self._rehearsal.visits:
            state = State()
            state.names, state.objects = dict(states[-1].names), dict(states[-1].objects)
            for each in visit.executions:
                for slot, (_, after) in each.writes.items():
                    state.put(slot, after)
            states.append(state)
        return states

    def _has_run(self, name: str) -> bool:
        """What a statement reads is partly a guess until it has run."""
        makers = ancestry(each for each in self._executions if name in each.names)
        return all(each.run or each in self._rehearsal.twin for each in makers)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:10]


def _content(path: str) -> str:
    whole = Path(path).absolute()
    return _fingerprint(whole, state_of(str(whole)))


@lru_cache(maxsize=256)
def _fingerprint(path: Path, state: FileState) -> str:
    """`state` only keeps the cache true. A copy's new time changes no fingerprint."""
    return of_file(path)
