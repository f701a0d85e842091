"""Simulates Run All: applies the notebook's statements to an empty state, running nothing."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from jupyter_agent.core.turn import Turn
from jupyter_agent.history.attribution import NO_CODE
from jupyter_agent.history.execute import UNSEEN, Executor, FileLookup
from jupyter_agent.history.intent import Intent
from jupyter_agent.history.log import Log
from jupyter_agent.history.named_files import FileState, state_of
from jupyter_agent.history.natures import Glance
from jupyter_agent.history.outside import UNKNOWN_FILE
from jupyter_agent.history.plan import Code, PlannedCell
from jupyter_agent.history.recorder import FILE, Watch
from jupyter_agent.history.state import Execution, Observed, Read, State
from jupyter_agent.history.step_code import plain_code, repeatable
from jupyter_agent.kernel.analysis.salvage import with_local_salvage
from jupyter_agent.kernel.analysis.statements import Statement, statements_of
from jupyter_agent.memory.placement import Chain, asks

FileStates = Callable[[str], FileState]


@dataclass
class Visit:
    """One cell as Run All would run it."""

    planned: PlannedCell
    executions: list[Execution] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    is_invalid: bool = False  # it does not parse
    is_running: bool = False


class Twins:
    """The statements that a cell or a turn last ran, handed out by their text, in order."""

    def __init__(self, executions: Iterable[Execution]) -> None:
        self._by_text: dict[str, deque[Execution]] = {}
        for execution in executions:
            self._by_text.setdefault(execution.statement.text, deque()).append(execution)

    def take(self, text: str, within: str | None = None) -> Execution | None:
        """With `within`, only if it ran as a part of that code."""
        alike = self._by_text.get(text)
        if alike and within in (None, alike[0].run and alike[0].run.source):
            return alike.popleft()
        return None

    def unexplained_before(self, order: int) -> Iterator[Execution]:
        """What a statement had bound by the time that it asked, such as a loop's variable."""
        while (pending := self._by_text.get(NO_CODE.text)) and pending[0].order < order:
            yield pending.popleft()


class Rehearsal:
    def __init__(
        self, log: Log, running: Watch | None = None, file_states: FileStates = state_of
    ) -> None:
        """Of the `running` cell, only what has run so far counts."""
        self.log, self.state, self._running = log, State(), running
        self.visits: list[Visit] = []
        self.twin: dict[Execution, Execution] = {}  # the same statement, as its cell last ran it
        self.match: dict[Execution, Execution] = {}  # the same on the same inputs, run anywhere
        self.answers: dict[str, Execution] = {}  # the inputs that Run All would give each answer
        self.moved: dict[tuple[str | None, str], str] = {}  # by cell and statement, its cell now
        self.file_state = cache(file_states)
        self._order = count(1)
        self._in_step = None if log.has_undone else 0  # how many statements have matched the log

    def walk(
        self, page: Sequence[PlannedCell], between: Callable[[State], object] | None = None
    ) -> "Rehearsal":
        """`between` sees the state above each cell."""
        for path in self.log.writers.unnamed:  # their writers may have run again
            self.log.writers.of(path, self.file_state(path))
        ids = {planned.cell.id for planned in page}
        left = self._left_their_cells(page)
        for planned in page:
            if between:
                between(self.state)
            self.visits.append(visit := Visit(planned))
            alike = [
                e for e in self.log.in_source.get(planned.cell.source, ()) if e.cell not in ids
            ]
            if left and not alike and planned.cell.id not in self.log.in_cell:
                alike = self._adopt(planned, left)
            twins = Twins(self.log.in_cell.get(planned.cell.id, alike))
            if (running := self._running) and _is_run_by(running, planned):
                so_far = (
                    e for e in self.log.executions if e.run and e.run.serial == running.serial
                )
                visit.is_running, twins = True, Twins(so_far)
            for part in planned.parts:
                if isinstance(part, Code):
                    self._code(visit, part, twins)
                elif not part.taken_back:
                    self._turns(visit, part.turns)
        return self

    def _left_their_cells(self, page: Sequence[PlannedCell]) -> list[Execution]:
        """What ran in a cell that no longer has it, as after a split or a merge."""
        sources = {planned.cell.id: planned.cell.source for planned in page}
        left = []
        for cell, ran in self.log.in_cell.items():
            if ran and ran[0].run and ran[0].run.source != (source := sources.get(cell, "")):
                kept = _texts(source)
                left += [each for each in ran if each.statement.text not in kept]
        return left

    def _adopt(self, planned: PlannedCell, left: list[Execution]) -> list[Execution]:
        """A new cell that is made of such statements alone has run, though under another id."""
        take = Twins(left).take
        found = [take(text) for text in _texts(planned.cell.source)]
        adopted = [each for each in found if each] if all(found) else []
        for each in adopted:
            left.remove(each)
            self.moved[each.cell, each.statement.text] = planned.cell.id
        return adopted

    def play(
        self, statement: Statement, twin: Execution | None, files: FileLookup | None = None
    ) -> Execution:
        self._in_step = None
        log, intent = self.log, Intent(self.state, statement)
        alike = twin or log.by_text.get(statement.text)
        hint = alike.observed if alike else Observed()
        execution = Execution(statement, next(self._order))
        executor = Executor(self.state, intent, execution, hint, files or self._file)
        if statement is NO_CODE:
            execution.outside = twin.outside if twin else ""
        match = twin if twin and twin.key == execution.key else log.by_key.get(execution.key)
        if twin:
            self.twin[execution] = twin
        if match:
            self.match[execution] = match
        elif execution.outside == UNKNOWN_FILE and not (alike and alike.outside == UNKNOWN_FILE):
            execution.outside = ""  # a statement's files are identified only when it runs
        executor.apply(match.observed if match else self._guess(intent, hint))
        return execution

    def _follow_log(self, twin: Execution | None, cell: str) -> Execution | None:
        """Reuse the log's results for as long as the notebook matches what the kernel ran."""
        done = self._in_step
        if done is None or not twin or self.log.executions[done : done + 1] != [twin]:
            return None
        files = [(r.name.removeprefix(FILE), v) for r, v in twin.reads.items() if FILE in r.name]
        if twin.turn or twin.cell != cell or any(self._file(path)[0] != v for path, v in files):
            return None
        for slot, (_, after) in twin.writes.items():
            self.state.put(slot, after)
        self.twin[twin] = self.match[twin] = twin
        self._in_step = done + 1
        return twin

    def _guess(self, intent: Intent, hint: Observed) -> Observed:
        """For a statement that has never run on these inputs."""
        kernel = self.log.state.names
        glances = {
            name: Glance(0, b.nature, b.library, b.path) if (b := kernel.get(name)) else UNSEEN
            for name in intent.binds
        }
        rebound = hint.rebound - intent.binds
        guess = Observed(
            glances | dict(hint.glances), rebound, twins=hint.twins or {}, groups=hint.groups
        )
        return guess._replace(
            drew=hint.drew, paths=hint.paths, wrote=hint.wrote, modules=hint.modules
        )

    def _code(self, visit: Visit, code: Code, twins: Twins) -> None:
        placed = statements_of(with_local_salvage(code.source))
        visit.is_invalid |= placed is None
        paired = [(each.statement, twins.take(each.statement.text)) for each in placed or ()]
        # A turn goes where it was seen to run, or else to a statement that asks.
        seen = {turn for _, twin in paired if twin for turn in twin.asked}
        chains = {chain[-1].id: chain for chain in code.asked}
        unseen = [chain for turn, chain in chains.items() if turn not in seen]
        for statement, twin in paired:
            for turn in filter(chains.__contains__, twin.asked if twin else ()):
                for bound in twins.unexplained_before(self.log.answers[turn].order):
                    self.play(NO_CODE, bound).cell = visit.planned.cell.id
                self._turns(visit, chains.pop(turn))
            if unseen and self._asks(statement):
                named = [chain for chain in unseen if asks(code.source, chain[-1].prompt)]
                here = [c for c in unseen if c not in named or c[-1].prompt in statement.text]
                unseen = [chain for chain in unseen if chain not in here]
                self._turns(visit, [turn for chain in here for turn in chain])
            if twin or not visit.is_running:
                followed = self._follow_log(twin, visit.planned.cell.id)
                visit.executions.append(execution := followed or self.play(statement, twin))
                execution.cell = visit.planned.cell.id

    def _asks(self, statement: Statement) -> bool:
        calls = Intent(self.state, statement).calls
        return "_magic('agent'" in statement.text or any(call.name == "ask" for call in calls)

    def _turns(self, visit: Visit, turns: Chain) -> None:
        for turn in turns:
            visit.turns.append(turn)
            ran = self.log.in_turn.get(turn.id, ())
            twins = Twins(e for e in ran if e.run and e.run.step and not e.cell)
            passing = []
            for step in repeatable(turn):
                source = plain_code(step)
                is_skipped = source in self.log.skipped.get(turn.id, ())
                for statement, _, _ in statements_of(source) or ():
                    twin = twins.take(statement.text, source if is_skipped else None)
                    if is_skipped and not twin:
                        continue
                    visit.executions.append(each := self.play(statement, twin))
                    each.cell, each.turn = visit.planned.cell.id, turn.id
                    passing += [each] if step.passing else []
            for each in reversed(passing):
                self.state.revert(each)
            if then := self.log.answers.get(turn.id):
                now = self.answers[turn.id] = Execution(then.statement, next(self._order))
                now.cell = visit.planned.cell.id
                for name, _ in then.reads:
                    if name.startswith(FILE):
                        now.reads[Read(name)] = self._file(name.removeprefix(FILE))[0]
                    else:
                        now.reads[Read(name)], now.makers[name] = self.state.look(Read(name))

    def _file(self, path: str) -> tuple[int | None, Execution | None]:
        if written := self.state.names.get(FILE + path):
            return written.version, written.maker
        return self.log.file_as_of(path, self.file_state(path))[0], None


def _texts(source: str) -> list[str]:
    return [each.statement.text for each in statements_of(with_local_salvage(source)) or ()]


def _is_run_by(running: Watch, planned: PlannedCell) -> bool:
    cell = planned.cell
    return cell.id == running.cell or (cell.source == running.source and not running.cell)
