"""Would Restart and Run All rebuild this kernel? And which cells and answers are out of date?"""

from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from pathlib import PurePath

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import Turn
from jupyter_agent.history.causes import Cause, Causes, shown
from jupyter_agent.history.execute import CHECK
from jupyter_agent.history.intent import Intent
from jupyter_agent.history.lineage import EarlierAnswers
from jupyter_agent.history.outside import FOLDER, lasting_act
from jupyter_agent.history.overwritten import Overwritten
from jupyter_agent.history.plan import Prompt
from jupyter_agent.history.recorder import FILE
from jupyter_agent.history.rehearsal import Rehearsal, Visit
from jupyter_agent.history.state import Execution, Read, Slot, ancestry, is_variable
from jupyter_agent.history.step_code import OWN_NAMES
from jupyter_agent.tools.inspections import FILES_IN

MOST_NAMES = 6


@frozen
class Difference:
    """One way in which Run All may not rebuild this kernel."""

    cell: str | None  # its id; None for code that was in no cell
    names: tuple[str, ...]  # the variables that may differ
    reason: str  # the cause and the remedy


def listed(names: Iterable[str], most: int = MOST_NAMES) -> str:
    every = [f"`{name}`" for name in names]
    words = every if len(every) <= most else [*every[: most - 1], f"{len(every) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def may_differ(names: Iterable[str]) -> str:
    """The start of a reason that is about variables. Other code can give an equal value."""
    return f"{listed(names)} may differ: "


class Check:
    def __init__(self, rehearsal: Rehearsal, unsaved: bool = False) -> None:
        self.rehearsal, self._log = rehearsal, rehearsal.log
        self.causes = Causes(rehearsal, unsaved)
        self.following: set[str | None] = set()  # cells that differ only because of one above

    def is_compared(self, name: str) -> bool:
        """False for this package's own variables, and for those that hold `check()`'s result."""
        binding = self._log.state.names.get(name) or self.rehearsal.state.names.get(name)
        is_ours = binding is not None and binding.library in (CHECK, "jupyter_agent")
        return not (is_ours or name.startswith(OWN_NAMES))

    @cached_property
    def differing(self) -> list[str]:
        """The variables to which Run All would give another value, or none."""
        kernel, page = self._log.state, self.rehearsal.state
        return [
            name
            for name in page.names | kernel.names
            if is_variable(name)
            and self.is_compared(name)
            and kernel.version(name) != page.version(name)
        ]

    def differing_by(self, executions: Iterable[Execution]) -> list[str]:
        """The variables that come from those of these runs which Run All would not repeat."""
        gone = {each for each in executions if each.version not in self.causes.on_page}
        look = self._log.state.look
        return [name for name in self.differing if gone & ancestry(look(Read(name))[1])]

    @cached_property
    def differences(self) -> list[Difference]:
        visits, found, has_stopped = self.rehearsal.visits, [], False
        for position, visit in enumerate(visits):
            cause, executions = self._of_cell(visit)
            if cause is None:
                continue
            if cause.stops and not has_stopped:  # so nothing below is made either
                below = (each for later in visits[position:] for each in later.executions)
                executions = [*executions, *(e for e in below if not e.is_check)]
                has_stopped = True
            cell = visit.planned.cell.id
            self.following |= {cell} if cause.follows else set()
            found.append(Difference(cell, self._names(executions), cause.text))
        named = {name for difference in found for name in difference.names}
        by_cause: dict[tuple[str | None, str, str], list[str]] = {}
        for name in self.differing:
            reasons = [*self.causes.of_removed_code(name)]
            if name not in named:
                first = self.causes.of_variable(name)
                if all(home != first[0] for home, _, _ in reasons):
                    reasons.insert(0, first)
            for each in dict.fromkeys(reasons):
                by_cause.setdefault(each, []).append(name)
        for (home, cause_text, remedy), names in by_cause.items():
            reason = f"{may_differ(names)}{cause_text}. {remedy}"
            found.append(Difference(home, tuple(names), reason))
        return found

    @property
    def root_differences(self) -> list[Difference]:
        return [each for each in self.differences if each.cell not in self.following]

    def _names(self, executions: Iterable[Execution]) -> tuple[str, ...]:
        """The variables that they write, and those that share an object with them."""
        names = (
            name for each in executions for name in (*each.names, *self._ends_in.get(each, ()))
        )
        return tuple(name for name in dict.fromkeys(names) if not name.startswith(OWN_NAMES))

    @cached_property
    def _ends_in(self) -> dict[Execution, list[str]]:
        found: dict[Execution, list[str]] = {}
        for name in filter(is_variable, self.rehearsal.state.names):
            for maker in self.rehearsal.state.look(Read(name))[1]:
                found.setdefault(maker, []).append(name)
        return found

    def _of_cell(self, visit: Visit) -> tuple[Cause | None, list[Execution]]:
        match, here = self.rehearsal.match, f"Cell {visit.planned.number}"
        own = [each for each in visit.executions if not each.is_check]
        if visit.is_invalid:
            text = f"{here} has a syntax error, so Run All would stop there."
            return Cause(f"{text} Fix or delete it.", stops=True), own
        unmatched = [each for each in own if each not in match]
        if failed := next((each for each in own if each.observed.error), None):
            if (error := failed.observed.error) == "KeyboardInterrupt":
                return Cause(f"{here} was stopped before it finished. Run it again."), [
                    failed,
                    *unmatched,
                ]
            text = f"{here} fails with {error}, so Run All would stop there. Fix or delete it."
            return Cause(text, stops=True), own
        if unmatched:
            causes = [self.causes.of_statement(each) for each in unmatched]
            return max(causes, key=lambda cause: (cause.stops, not cause.follows)), unmatched
        for part in () if visit.is_running else visit.planned.parts:
            if isinstance(part, Prompt) and part.asks_a_model:
                return Cause(f"{here} has no answer yet, so Run All would ask a model. Run it."), []
        for turn in visit.turns:
            if turn.irreproducible:
                return Cause(
                    f"{here} cannot be repeated: {one_line(turn.irreproducible, 240)}"
                ), own
        repeated = [each for each in self._outdated(visit) if self._differing & {*each.names}]
        if repeated:
            return self.causes.of_statement(repeated[0]), repeated
        twins = self.rehearsal.twin
        kept = [e for e in own if e.names and self._overwritten.of_cell([twins.get(e)])]
        return self._overwritten.of_cell(map(twins.get, kept)), kept

    @cached_property
    def _differing(self) -> set[str]:
        return set(self.differing)

    def _outdated(self, visit: Visit) -> list[Execution]:
        """The statements that this cell last ran on other inputs, or has gained since."""
        twins, cell = self.rehearsal.twin, visit.planned.cell.id
        has_run = bool(self._log.in_cell.get(cell))
        return [
            each
            for each in visit.executions
            if not each.is_check
            and (
                twins[each].key != each.key
                if each in twins
                else has_run and not each.turn and each not in self.rehearsal.match
            )
        ]

    @cached_property
    def unverified(self) -> list[tuple[int, str]]:
        """The cells that read something which may have changed unseen, each with what."""
        found = []
        for visit in self.rehearsal.visits:
            sources = (each.outside for each in visit.executions if each.outside and each.writes)
            found += [(visit.planned.number, source) for source in dict.fromkeys(sources)]
            inspected = (name for t in visit.turns for step in t.steps for name in step.reads)
            if any(name.startswith(FILES_IN) for name in inspected):
                found.append((visit.planned.number, FOLDER))
            if any(isinstance(part, Prompt) and part.asks_again for part in visit.planned.parts):
                found.append((visit.planned.number, "a model, which `--fresh` asks again"))
        return [*dict.fromkeys(found)]

    @cached_property
    def stale_cells(self) -> dict[str, str]:
        """Why each cell's output is out of date. Prompts are left to `stale_answers`."""
        found = {}
        for visit in self.rehearsal.visits:
            failed = any(e.observed.error for e in visit.executions)
            outdated = [each for each in self._outdated(visit) if not each.turn]
            if failed:  # its error shows, and what comes after it has never run
                outdated = [each for each in outdated if each in self.rehearsal.twin]
            if outdated:
                found[visit.planned.cell.id] = self.causes.of_statement(outdated[0]).text
            elif cause := self._overwritten.of_cell(
                self.rehearsal.twin.get(each) for each in visit.executions if not each.turn
            ):
                found[visit.planned.cell.id] = cause.text
        return found

    @cached_property
    def _overwritten(self) -> Overwritten:
        return Overwritten(self._log, self.causes)

    def stale_answers(self, turns: Sequence[Turn]) -> dict[str, str]:
        """Why each answer that was given or replayed in this kernel is out of date."""
        found, on_page = dict(self._stale_in_cells), EarlierAnswers(self.rehearsal)
        for turn in turns:
            if turn.id in self.causes.homes or turn.id not in self._log.in_turn:
                continue
            if name := self._lost_input(turn.id) or on_page.remade_input(turn):
                found[turn.id] = self._why_lost(name, turn.id)
            elif why := on_page.why_edited(turn):
                found[turn.id] = why
        for turn in turns:
            if turn.id not in found and (why := on_page.why_unbacked(turn)):
                found[turn.id] = why
        return found

    @cached_property
    def _stale_in_cells(self) -> dict[str, str]:
        found = {}
        for visit in self.rehearsal.visits:
            for each in reversed(self._outdated(visit)):
                found[each.turn] = self.causes.of_statement(each).text
        for turn_id, would in self.rehearsal.answers.items():
            did = self._log.answers[turn_id]
            if turn_id not in found and turn_id in self._log.in_turn and would.reads != did.reads:
                found[turn_id] = self.causes.of_inputs(would, did).text
        for turn_id in self._log.in_turn.keys() - found.keys():
            if why := self._overwritten.of_answer(turn_id):
                found[turn_id] = why
        found.pop("", None)
        return found

    @property
    def marked_cells(self) -> set[str]:
        """Those whose output or answer is out of date."""
        return {*self.stale_cells, *filter(None, map(self.causes.homes.get, self._stale_in_cells))}

    def _why_lost(self, name: str, turn_id: str) -> str:
        """The kernel may still hold the value, after its cell was edited or deleted."""
        log = self._log
        own = log.with_answer(turn_id)
        known = {*own, *(maker for each in own for maker in each.makers.get(name, ()))}
        # Only the columns that it read count, and a cell that was run again gives the same version.
        reads = {read for each in own for read in each.reads if read.name == name}
        now = {maker.version for read in reads for maker in log.state.look(read)[1]}
        if now and now <= {each.version for each in known} and known.isdisjoint(log.taken_back):
            verb = "used" if log.in_turn.get(turn_id) else "may rest on"  # it only named it
            return f"It {verb} a value of {shown(name)} that Run All would not give."
        # No value is looked at here, so it may be equal.
        how = "set again or changed" if now else "removed"
        how = "saved again or removed" if name.startswith(FILE) else how
        return f"{shown(name)} was {how} after this answer was written."

    def _lost_input(self, turn_id: str) -> str:
        """For a turn that is in no cell: an input that the notebook no longer makes."""
        log, causes = self._log, self.causes
        for execution in log.with_answer(turn_id):
            for read, version in execution.reads.items():
                if read.name.startswith(FILE):
                    path = read.name.removeprefix(FILE)
                    if log.file_as_of(path, self.rehearsal.file_state(path))[0] != version:
                        return read.name
                for maker in execution.makers.get(read.name, ()):
                    if maker.version in causes.on_page or (
                        maker.turn == turn_id and not maker.cell
                    ):
                        continue
                    if (
                        causes.cell_of(maker) in causes.numbers
                        or log.state.look(read)[0] != version
                    ):
                        return read.name
        return ""

    def code(self) -> str:
        """All that Run All would run."""
        blocks = []
        for visit in self.rehearsal.visits:
            lines = [each.statement.text for each in visit.executions if not each.is_check]
            blocks += ["\n".join([f"# Cell {visit.planned.number}", *lines])] if lines else []
        return "\n\n".join(blocks)

    def cells_to_mend(self) -> list[str]:
        """Those that are out of date, and all that must run with them, in the page's order."""
        wanted: set[str | None] = {*self.marked_cells}
        for name in self.differing:
            makers = self.rehearsal.state.look(Read(name))[1]
            if all(each in self.rehearsal.twin for each in makers):
                wanted |= {each.cell for each in makers}
        visits = {visit.planned.cell.id: visit for visit in self.rehearsal.visits}
        writers: dict[Slot, list[str]] = {}
        for cell, visit in visits.items():
            for slot in {slot for each in visit.executions for slot in each.writes}:
                writers.setdefault(slot, []).append(cell)
        readers: dict[Execution, list[Execution]] = {}
        for each in (each for visit in visits.values() for each in visit.executions):
            for maker in each.inputs:
                readers.setdefault(maker, []).append(each)
        numbers, chosen = self.causes.numbers, {cell for cell in visits if cell in wanted}
        pending = list(chosen)
        while pending:
            cell, more = pending.pop(), set[str]()
            for each in visits[cell].executions:
                more |= {maker.cell or "" for maker in self.causes.makers_of_lost_inputs(each)}
                for slot in each.writes if not each.statement.imported else ():
                    more |= {later for later in writers[slot] if numbers[later] > numbers[cell]}
            # A database or the clock gives a new value, which outdates all that was made from it.
            renewed = [each for each in visits[cell].executions if each.outside]
            for each in renewed:
                renewed += readers.pop(each, ())
            more |= {each.cell or "" for each in renewed}
            pending += (more := (more & visits.keys()) - chosen)
            chosen |= more
        return sorted(chosen, key=numbers.__getitem__)

    def lasting_acts(self, cells: Container[str]) -> dict[str, str]:
        """What each of these cells would do a second time outside the kernel, if anything."""
        found, state = {}, self.rehearsal.state
        for visit in (each for each in self.rehearsal.visits if each.planned.cell.id in cells):
            own = (each for each in visit.executions if not each.turn)  # a replay asks by itself
            acts = (lasting_act(Intent(state, each.statement), state) for each in own)
            if act := next(filter(None, acts), "") or self._overwriting(visit):
                found[visit.planned.cell.id] = f"Cell {visit.planned.number} {act}."
        return found

    def _overwriting(self, visit: Visit) -> str:
        """Of a file that something else has changed since, perhaps the user by hand."""
        for path in sorted({path for each in visit.executions for path in each.observed.wrote}):
            state = self.rehearsal.file_state(path)
            if state and not self._log.writers.of(path, state):
                return f"overwrites {PurePath(path).name}, which was changed after it last ran"
        return ""
