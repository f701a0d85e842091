"""The inputs of an answer that no replay can check, in a form that survives a kernel restart.

Those are all of a sidebar's answer, and the cells whose output any answer uses. Versions
end with their kernel, so a turn stores a digest of the code and the files that made each input,
which a later kernel looks for on the page.
In its own kernel `Check` adds versions, which also see a database or the clock read anew.
"""

import hashlib
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path

from jupyter_agent.core.turn import Turn
from jupyter_agent.history.causes import shown
from jupyter_agent.history.listings import matching, patterns_listed
from jupyter_agent.history.log import Log
from jupyter_agent.history.named_files import FILLED, FileState, state_of
from jupyter_agent.history.recorder import FILE
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.state import (
    NO_COLUMN,
    Content,
    Execution,
    Read,
    State,
    ancestry,
    is_variable,
)
from jupyter_agent.history.step_code import plain_code
from jupyter_agent.kernel.analysis.salvage import with_local_salvage
from jupyter_agent.kernel.analysis.statements import statements_of
from jupyter_agent.kernel.objects.fingerprints import MOST_INPUTS, file_key, of_file
from jupyter_agent.tools.evidence import QUOTED

CHANGED = "changed"  # in place of a file's content, which is no longer what was read
CODE = "code:"  # before a variable's name: the digests of the texts of the statements that made it
COLUMNS = "columns:"  # before a variable's name: the digests of the columns that were read of it
IDLE = "idle:"  # the lineages of the agent's statements that were seen to change nothing
LISTED = "listed:"  # before a wildcard: the digest of the files that it found


class Lineages:
    def __init__(self, log: Log, idle: Iterable[str] = (), filled: bool = True) -> None:
        """Without `filled`, as stored before the files that an f-string spells were watched."""
        self._log, self._idle, self._filled = log, frozenset(idle), filled
        self._known: dict[Execution, str] = {}

    def sources_of(self, turn_id: str) -> dict[str, str]:
        """By variable or `file:PATH`, for each that the turn read and did not make."""
        makers, files = dict[str, set[str]](), dict[str, str]()
        columns, code, touched = dict[str, set[str]](), dict[str, set[str]](), set[str]()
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
                    code.setdefault(CODE + read.name, set()).update(map(_code_of, others))
        makers |= {COLUMNS + name: columns[name] for name in makers if name not in touched} | code
        if makers and (idle := self._always_idle(turn_id)):
            makers[IDLE] = idle
        files |= self._listings(turn_id)
        return files | {name: " ".join(sorted(found)) for name, found in makers.items()}

    def of_cells(self, cells: Iterable[str]) -> dict[str, str]:
        """As each last ran. Nothing is known of one whose output is from an earlier kernel."""
        found = {}
        for cell in cells:
            ran = (each for each in self._log.in_cell.get(cell, ()) if each.statement.text)
            if lineages := sorted({self.of(each) for each in ran if not each.statement.imported}):
                found[QUOTED + cell] = " ".join(lineages)
        return found

    def _listings(self, turn_id: str) -> dict[str, str]:
        """No statement names these files, so no lineage has their content."""
        ended: dict[str, int] = {}  # when each was first read
        for each in ancestry(self._log.with_answer(turn_id)):
            if each.run:
                for pattern in patterns_listed(each):
                    ended[pattern] = min(each.run.times[1], ended.get(pattern, each.run.times[1]))
        found = {}
        for pattern, time in ended.items():
            if files := matching(pattern):
                is_newer = any((state_of(str(file)) or (0, 0))[1] > time for file in files)
                found[LISTED + pattern] = CHANGED if is_newer else _contents(files)
        return found

    def _always_idle(self, turn_id: str) -> set[str]:
        executions = self._log.executions
        watched = (e for e in executions if e.observed.unchanged and (e.cell or e.turn == turn_id))
        idle = [each for each in watched if not each.names]
        texts = {each.statement.text for each in idle}
        changing = (each for each in executions if each.statement.text in texts and each.names)
        return set(map(self.of, idle)) - set(map(self.of, changing))

    def effective(self, makers: list[Execution], columns: set[str]) -> list[Execution]:
        """These makers of a variable, each idle one replaced by what it would have overwritten.

        A cell is not watched as a script is, so an idle `dropna` there passes for a change.
        """
        found, pending, whole = [], list(makers), _digest(None)
        for each in pending:
            if self.of(each) not in self._idle:
                found.append(each)
                continue
            for old, _ in each.writes.values():
                if isinstance(old, Content):
                    read = (m for c, (_, m) in old.columns.items() if {whole, _digest(c)} & columns)
                    pending += {old.maker, *read}.difference(pending)
        return found

    def _inputs(self, execution: Execution) -> Iterable[Execution]:
        for name, makers in execution.makers.items():
            if self._idle and is_variable(name):
                columns = {_digest(read.column) for read in execution.reads if read.name == name}
                makers = self.effective(makers, columns)
            yield from makers

    def of(self, execution: Execution) -> str:
        pending = [execution]
        while pending:  # no recursion, since a chain of cells may be thousands long
            if unknown := [each for each in pending[-1].inputs if each not in self._known]:
                pending += unknown
            elif (each := pending.pop()) not in self._known:
                inputs = sorted({self._known[maker] for maker in self._inputs(each)})
                made_of = (each.statement.text, inputs, [*self._files_read(each)])
                self._known[each] = _digest(made_of)
        return self._known[execution]

    def _files_read(self, execution: Execution) -> Iterable[str]:
        paths = () if self._filled else execution.observed.paths.items()
        left_out = {FILE + path for text, path in paths if FILLED in text}
        for read, version in execution.reads.items():
            is_file = read.name.startswith(FILE) and read.name not in left_out
            if is_file and not execution.makers.get(read.name):
                yield self._content_read(read.name.removeprefix(FILE), version)

    def _content_read(self, path: str, version: int | None) -> str:
        is_same = self._log.file_as_of(path, state_of(path))[0] == version
        return _content(path) if is_same else CHANGED


class EarlierAnswers:
    """Judges such answers, of any kernel, by what the page makes now."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal = rehearsal
        self._pages: dict[tuple[str, bool], tuple[Lineages, dict[str, set[int]]]] = {}
        self._executions = [each for visit in rehearsal.visits for each in visit.executions]
        self._matching = cache(matching)

    def why_stale(self, turn: Turn) -> str:
        for name, then in turn.sources.items():
            if name.startswith(FILE) and then != _content(name.removeprefix(FILE)):
                return f"{shown(name)} has changed since this answer was written."
        if name := self.remade_input(turn):
            return (
                f"The code or the files that make {shown(name)} have changed since this "
                "answer was written."
            )
        return self.why_edited(turn) or self.why_unbacked(turn)

    def why_unbacked(self, turn: Turn) -> str:
        """If an input that has no version has changed: a folder's files, or a quoted cell."""
        for name, then in turn.sources.items():
            pattern = name.removeprefix(LISTED)
            files = self._matching(pattern) if name.startswith(LISTED) else None
            if files is not None and then != _contents(files):
                return f"The files `{pattern}` have changed since they were read for this answer."
            if name.startswith(QUOTED) and (why := self._why_remade(name, {*then.split()})):
                return f"It uses the output of {why} since."
        return ""

    def _why_remade(self, source: str, then: set[str]) -> str:
        if then <= self._page("", True)[1].keys():
            return ""
        for visit in self._rehearsal.visits:
            if QUOTED + visit.planned.cell.id == source:
                why = f"cell {visit.planned.number}, whose code or data has changed"
                return why if self._have_run(visit.executions) else ""
        return "a cell that has been changed or deleted"

    def why_edited(self, turn: Turn) -> str:
        """If a cell that the turn made now sets a variable by other code than the turn's."""
        steps = {step.cell: step for step in turn.steps if step.cell}
        for visit in self._rehearsal.visits if steps else ():
            if not (step := steps.get(visit.planned.cell.id)):
                continue
            placed = statements_of(with_local_salvage(plain_code(step)))
            script = [each.statement for each in placed or ()]
            then, now = [s.text for s in script], [e.statement.text for e in visit.executions]
            if any(now[start : start + len(then)] == then for start in range(len(now))):
                continue
            used = {name for each in script for name in (*each.reads, *each.binds)}
            new = (each for each in visit.executions if each.statement.text not in then)
            names = (name for each in new for name in each.names if name in used)
            if name := next(filter(self._has_run, names), ""):
                return (
                    f"The code for {shown(name)} in cell {visit.planned.number} was edited after "
                    "this answer was written."
                )
        return ""

    def remade_input(self, turn: Turn) -> str:
        """A variable that the turn read, which the page now makes otherwise or not at all."""
        for name in filter(is_variable, turn.sources):
            is_made = any(self._is_made(turn, name, filled) for filled in (True, False))
            if not is_made and self._can_tell(turn, name):
                return name
        return ""

    def _is_made(self, turn: Turn, name: str, filled: bool) -> bool:
        """Whether the page still makes it as the turn read it, with no line left out or added."""
        then = set(turn.sources[name].split())
        lineages, on_page = self._page(turn.sources.get(IDLE, ""), filled)
        if not then <= on_page.keys():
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
        made = max(min(on_page[each]) for each in then)
        places = [*own][:1] or {at + 1 for each in then for at in on_page[each] if at >= made}
        for place in places:
            makers = self._makers(self._states[place], name, columns)
            others = [each for each in makers if each.statement.text and each.cell not in cells]
            if then.issuperset(map(lineages.of, lineages.effective(others, columns))):
                return True
        return False

    @staticmethod
    def _makers(state: State, name: str, columns: set[str]) -> list[Execution]:
        written = (column for content in state.contents(name) for column in content.columns)
        reads = [Read(name, each) for each in (None, *written) if _digest(each) in columns]
        return [each for read in [*reads, Read(name, NO_COLUMN)] for each in state.look(read)[1]]

    def _page(self, idle: str, filled: bool) -> tuple[Lineages, dict[str, set[int]]]:
        """The lineages of the page's statements, and the places of the cells that hold each."""
        if (idle, filled) not in self._pages:
            lineages = Lineages(self._rehearsal.log, idle.split(), filled)
            found = dict[str, set[int]]()
            for place, visit in enumerate(self._rehearsal.visits):
                for each in visit.executions:
                    found.setdefault(lineages.of(each), set()).add(place)
            self._pages[idle, filled] = lineages, found
        return self._pages[idle, filled]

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

    def _can_tell(self, turn: Turn, name: str) -> bool:
        """Whether each statement that may be the one that made this input has run."""
        if not (code := set(turn.sources.get(CODE + name, "").split())):
            return self._has_run(name)
        return self._have_run(each for each in self._executions if _code_of(each) in code)

    def _has_run(self, name: str) -> bool:
        return self._have_run(each for each in self._executions if name in each.names)

    def _have_run(self, executions: Iterable[Execution]) -> bool:
        """What a statement reads is partly a guess until it has run."""
        return all(each.run or each in self._rehearsal.twin for each in ancestry(executions))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:10]


def _code_of(execution: Execution) -> str:
    return _digest(execution.statement.text)


def _content(path: str) -> str:
    whole = Path(path).absolute()
    return _fingerprint(whole, state_of(str(whole)))


def _contents(files: list[Path]) -> str:
    """Past the first few, the size stands for the content."""
    first = [_content(str(file)) for file in files[:MOST_INPUTS]]
    sizes = [(state_of(str(file)) or (0, 0))[0] for file in files[MOST_INPUTS:]]
    return _digest(([file.as_posix() for file in files], first, sizes))


@lru_cache(maxsize=256)
def _fingerprint(path: Path, state: FileState) -> str:
    """`state` only keeps the cache true. A copy's new time changes no fingerprint."""
    return of_file(path)
