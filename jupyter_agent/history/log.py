"""The one record of what ran: the recorder's entries, read statement by statement on demand."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from jupyter_agent.history import natures
from jupyter_agent.history.attribution import NO_CODE, RunReader
from jupyter_agent.history.named_files import FileState
from jupyter_agent.history.recorder import (
    FILE,
    STREAM_OF,
    Answered,
    BecameCell,
    Entry,
    Replaying,
    Run,
    Skipped,
    TakenBack,
    WroteDatabase,
)
from jupyter_agent.history.state import Binding, Execution, Read, Slot, State, ancestry, is_variable
from jupyter_agent.history.step_code import OWN_NAMES
from jupyter_agent.history.writers import Writers
from jupyter_agent.kernel.analysis.statements import Statement
from jupyter_agent.kernel.analysis.words import WORD


class Log:
    def __init__(self, entries: Sequence[Entry], unknown: frozenset[str] = frozenset()) -> None:
        self._entries, self._read = entries, 0
        self.unknown = unknown  # variables that existed before the agent was loaded
        self.state = State()
        self.executions: list[Execution] = []
        self.by_key: dict[int, Execution] = {}
        self.by_text: dict[str, Execution] = {}
        self.in_cell: dict[str, list[Execution]] = {}  # of each cell's latest run
        self.in_source: dict[str, list[Execution]] = {}  # the same, for where cells have no ids
        self.in_turn: dict[str, list[Execution]] = {}  # the turns in effect, the newest last
        self.answers: dict[str, Execution] = {}  # what each answer read without a step
        self.asked_by: dict[int, list[tuple[int, str]]] = {}  # each run's lines and their turns
        self.skipped: dict[str, set[str]] = {}  # the code that each turn's last replay left out
        self.unfinished: set[str] = set()  # the turns whose last replay did not reach its answer
        self.database_writes: list[tuple[int, WroteDatabase, bool]] = []  # order, is a replay
        self.taken_back: set[Execution] = set()
        self.overreaching: set[Execution] = set()  # would do again what a rollback took back
        self.has_undone = False
        self.writers = Writers()
        self._first: dict[str, int] = {}  # when each statement, cell and turn first ran
        self._serials: dict[str, int] = {}
        self._replaced: dict[str, dict[str, list[Execution]]] = {}  # `in_cell` before each turn
        self._users_since: dict[str, int] = {}  # when a cell of the user's last named each
        self._users_unread: list[Execution] = []  # whose words are not in there yet
        self._claimed: set[str] = set()  # the user's, though the turn that made them was taken back
        self._order = count(1)

    def current(self, pause: Callable[[object], None] | None = None) -> "Log":
        """Read the entries that are new. `pause` is called between them, and may raise."""
        while self._read < len(self._entries):
            if pause:
                pause(self)
            entry, self._read = self._entries[self._read], self._read + 1
            match entry:
                case Run():
                    RunReader(self, entry).read()
                case TakenBack():
                    self._take_back(entry)
                case Replaying(turn):
                    self.in_turn.pop(turn, None)
                    self.in_turn[turn], self.skipped[turn] = [], set()
                    self.unfinished.add(turn)
                case Skipped():
                    self._skip(entry)
                case WroteDatabase():
                    is_replay = entry.turn in self.skipped
                    self.database_writes.append((next(self._order), entry, is_replay))
                case BecameCell(step, cell):
                    self.in_cell[cell] = [
                        e for e in self.executions if e.run and e.run.step == step
                    ]
                    for execution in self.in_cell[cell]:
                        execution.cell = cell
                case Answered():
                    self._answer(entry)
        return self

    def scratch(self) -> frozenset[str]:
        """The names that the agent may rebind unasked: its own, until a cell names them."""
        return frozenset(filter(self.is_free, self.current().state.names))

    def is_free(self, name: str) -> bool:
        binding = self.state.names.get(name)
        for each in self._users_unread:
            self._users_since |= dict.fromkeys(WORD.findall(each.statement.text), each.order)
        self._users_unread = []
        since = self._users_since.get(name, 0)
        if binding is None:
            return name not in self._claimed
        return binding.scratch and binding.maker.order > since

    def agent_made(self, name: str) -> bool:
        binding = self.current().state.names.get(name)
        return bool(binding and binding.maker.turn)

    def has_seeded(self, stream: str) -> bool:
        return STREAM_OF + stream in self.state.names

    def is_outside(self, name: str) -> bool:
        """Whether what changes through this variable lies outside the kernel."""
        binding = self.state.names.get(name)
        return binding is not None and binding.nature == natures.CONNECTION

    def connections_behind(self, names: Iterable[str]) -> frozenset[str]:
        """The connections among these, and those that they were made from, as a cursor is."""
        found = [*filter(self.is_outside, dict.fromkeys(names))]
        for name in found:
            parents = filter(self.is_outside, self.state.names[name].maker.makers)
            found += [each for each in parents if each not in found]
        return frozenset(found)

    def with_answer(self, turn: str) -> list[Execution]:
        """A turn's statements that were kept, and then what its answer read besides."""
        kept = (e for e in self.in_turn.get(turn, ()) if not (e.run and e.run.rolled_back))
        return [*kept, *filter(None, [self.answers.get(turn)])]

    def inputs_of(self, turn: str) -> set[str]:
        """The variables that a turn read before it had bound them."""
        found, bound = set[str](), set[Slot]()
        for execution in self.in_turn.get(turn, ()):
            found |= {*(read.name for read in execution.reads), *execution.changed} - bound
            bound |= execution.statement.surely_binds
        return found

    def later_changes(self, turn: str, name: str) -> list[Execution]:
        """What others have done to a variable since the turn began to change it."""
        slots, own = self._slots([name]), self.in_turn.get(turn, ())
        first = next((each.order for each in own if not slots.isdisjoint(each.writes)), None)
        first = first or next((each.order for each in own), None)
        return [
            each
            for each in (self.executions if first else ())
            if each.order > (first or 0) and each.turn != turn and each not in self.taken_back
            and not slots.isdisjoint(each.writes)
        ]  # fmt: skip

    def is_rebuilt(self, turn: str, name: str) -> bool:
        """Whether code from before the turn has made a variable afresh, as in a second Run All."""
        makers, began = self.state.look(Read(name))[1], self._first.get(turn, 0)
        if not makers or any(each.turn == turn for each in ancestry(makers)):
            return False
        is_new = any(each.order > began for each in makers)
        keys = ((each.statement.text, each.cell or "", each.turn) for each in makers)
        return is_new and all(min(self._first.get(k, began) for k in each) < began for each in keys)

    def readers_of(self, turn: str, staying: Iterable[str] = ()) -> list[Execution]:
        """The later executions that used what a turn made, directly or not.

        What it did to the variables in `staying` does not count.
        """
        tainted, readers = set(self.in_turn.get(turn, ())), []
        stays = self._slots(staying)
        for execution in self.executions:
            inputs = (
                maker
                for name, makers in execution.makers.items()
                for maker in makers
                if (name not in stays if maker.turn == turn else not maker.statement.imported)
            )
            if execution.turn != turn and not tainted.isdisjoint(inputs):
                tainted.add(execution)
                readers.append(execution)
        return readers

    def settings_by(self, turn: str) -> list[str]:
        """Its statements that set something inside a library. The process's state is put back."""
        setup = (each.statement.text for each in self.in_turn.get(turn, ()) if each.is_setup)
        return [text for text in setup if not text.startswith(("os.", "sys.", "get_ipython"))]

    def still_in_use(self, executions: Iterable[Execution]) -> list[Execution]:
        """The executions whose output a cell shows, or that gave a variable its value."""
        shown = {each for run in (*self.in_cell.values(), *self.in_turn.values()) for each in run}
        held = {each for name in self.state.names for each in self.state.look(Read(name))[1]}
        in_use = (shown | held) - self.taken_back
        return [each for each in executions if each in in_use]

    def own_runs_of(self, cell: str, source: str) -> list[Execution]:
        """What the user has run of this code in a cell."""
        own = (each for each in self.executions if each.cell == cell and not each.turn)
        return [each for each in own if each.run and each.run.source.strip() == source.strip()]

    def would_repeat(self, run: Run) -> bool:
        """Whether a run's code would find the same inputs again, and change nothing else."""
        own = [each for each in self.executions if each.run is run]
        if not self.overreaching.isdisjoint(own):
            return False
        reads = (pair for each in own for pair in each.reads.items() if is_variable(pair[0].name))
        inputs = (pair for pair in reads if not pair[0].name.startswith(OWN_NAMES))
        return all(self.state.look(read)[0] == version for read, version in inputs)

    def file_as_of(self, path: str, state: FileState) -> tuple[int | None, Execution | None]:
        writer = self.writers.of(path, state)
        return writer.version if writer else hash(state) if state else None, writer

    def begin(self, statement: Statement, run: Run) -> Execution:
        execution = Execution(statement, next(self._order), run, run.cell, run.turn)
        # What a cell names is the user's, whoever ran it. A prompt only speaks of variables.
        if (run.cell or not run.turn) and all(call.name != "ask" for call in statement.acts.calls):
            self._users_unread.append(execution)
        return execution

    def open(self, run: Run) -> None:
        if run.cell and self._serials.get(run.cell) != run.serial:
            if run.turn:
                replaced = self._replaced.setdefault(run.turn, {})
                replaced.setdefault(run.cell, self.in_cell.get(run.cell, []))
            self._serials[run.cell], self.in_cell[run.cell] = run.serial, []
        if not run.turn and not run.lines[0]:
            self.in_source[run.source] = []
        if run.turn:
            self.in_turn[run.turn] = self.in_turn.pop(run.turn, [])

    def add(self, execution: Execution, is_typical: bool = True) -> None:
        """`is_typical`: the same statement on the same inputs would end as this one did."""
        self.executions.append(execution)
        for key in (execution.statement.text, execution.cell, execution.turn):
            if key:
                self._first.setdefault(key, execution.order)
        self.by_text[execution.statement.text] = execution
        if is_typical:
            self.by_key[execution.key] = execution
        if execution.cell:
            self.in_cell[execution.cell].append(execution)
        if execution.turn:
            self.in_turn[execution.turn].append(execution)
        elif execution.run:
            self.in_source.setdefault(execution.run.source, []).append(execution)

    def _answer(self, entry: Answered) -> None:
        self.unfinished.discard(entry.turn)
        self.in_turn[entry.turn] = self.in_turn.pop(entry.turn, [])
        serial, line = entry.within
        self.asked_by.setdefault(serial, []).append((line, entry.turn))
        answer = self.answers[entry.turn] = Execution(NO_CODE, next(self._order), turn=entry.turn)
        for name in entry.names:
            answer.reads[Read(name)], answer.makers[name] = self.state.look(Read(name))
        for path, state in entry.files.items():
            answer.reads[Read(FILE + path)] = self.file_as_of(path, state)[0]

    def _skip(self, entry: Skipped) -> None:
        """If the write was made through a connection that is still in use, it stays in effect."""
        self.skipped[entry.turn].add(entry.source)
        own = [
            each
            for each in self.executions
            if each.turn == entry.turn and each.run and each.run.source == entry.source
        ]
        for execution in (each for each in own if each.run is own[-1].run):
            if slots := self._slots(execution.changed).intersection(execution.databases):
                for slot in slots:
                    before, after = execution.writes[slot]
                    if self.state.get(slot) is before:
                        self.state.put(slot, after)
                self.taken_back.discard(execution)
                self.in_turn[entry.turn].append(execution)

    def _take_back(self, entry: TakenBack) -> None:
        self.has_undone = True
        replaced = self._replaced.get(entry.turn, {})
        for cell in entry.outputs & replaced.keys():
            self.in_cell[cell] = replaced.pop(cell)
            if not self.in_cell[cell]:
                del self.in_cell[cell]
        executions = self.in_turn.get(entry.turn, [])
        if entry.steps is None:
            self.in_turn.pop(entry.turn, None)
        else:
            executions = [e for e in executions if e.run and e.run.step in entry.steps]
        self._claimed.update(n for each in executions for n in each.names if not self.is_free(n))
        for name in entry.forced if executions else ():  # it gets back the object that it had then
            if rebinding := self._next_binding(name, executions[-1]):
                self.state.put(name, rebinding.writes[name][0])
        left, forced = self._slots(entry.left), self._slots(entry.forced)
        if executions and (replaced_since := entry.left | entry.rebuilt):
            left |= self._outlived(replaced_since, executions[-1])
        # An object that was put back through one name is back under its other names too.
        unbound = (entry.forced - entry.left).difference(*(each.writes for each in executions))
        left -= self._slots(unbound)
        databases = {slot for each in executions for slot in each.databases}
        for execution in reversed(executions):
            # Run All finds a lasting write in the database, so it makes no difference.
            stays = left - databases if execution.run and execution.run.lasts else left
            self.state.revert(execution, stays, forced)
            if stays.isdisjoint(execution.writes):
                self.taken_back.add(execution)

    def _next_binding(self, name: str, after: Execution) -> Execution | None:
        later = (each for each in self.executions if each.order > after.order)
        return next((each for each in later if name in each.writes), None)

    def _outlived(self, names: Iterable[str], then: Execution) -> frozenset[Slot]:
        """The objects that these variables had then, and that any variable still has."""
        before = (e.writes[name][0] for name in names if (e := self._next_binding(name, then)))
        objects = (each for old in before if isinstance(old, Binding) for each in old.objects)
        old = frozenset(self.state.reach(objects))
        return frozenset(o for name in self.state.names if old for o in self._slots([name]) & old)

    def _slots(self, names: Iterable[str]) -> frozenset[Slot]:
        known = [name for name in names if name in self.state.names]
        objects = self.state.reach(
            each for name in known for each in self.state.names[name].objects
        )
        return frozenset([*names, *objects])
