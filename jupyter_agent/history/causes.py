"""Explains to the user why the kernel differs from what Run All would give."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from math import inf
from pathlib import PurePath
from typing import NamedTuple

from jupyter_agent.core.text import one_line
from jupyter_agent.history.plan import Prompt
from jupyter_agent.history.recorder import FILE, STREAM_OF, TABLE
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.state import Execution, Read, ancestry, is_variable
from jupyter_agent.history.step_code import OWN_NAMES

NOT_RUN = "has not been run in this kernel. Run it."
MAY_FAIL = "Without that code it may fail, so first change whatever in it needs that code."


class Cause(NamedTuple):
    text: str
    cell: str | None = None  # the cell at fault, if not the one being explained
    follows: bool = False  # it is only the result of a difference further up
    stops: bool = False  # Run All would end here


def shown(name: str) -> str:
    if name.startswith(FILE):
        return f"`{PurePath(name.removeprefix(FILE)).name}`"
    if name.startswith(TABLE):
        table = name.removeprefix(TABLE)
        return f"the DuckDB table `{table}`" if table else "an attached database"
    if name.startswith((STREAM_OF, "_agents_")):
        return "the random numbers"
    return "a failed script's values" if name.startswith(OWN_NAMES) else f"`{name}`"


def _changed_part(execution: Execution, name: str) -> str:
    """What it changed, if that reaches this variable only by an object that they may share."""
    is_indirect = execution.changed and is_variable(name) and name not in execution.names
    return shown(execution.changed[0]) if is_indirect else ""


def _is_of_failed_script(execution: Execution) -> bool:
    """Its script failed, and was put back as far as could be seen."""
    return bool(execution.turn and execution.run and execution.run.error)


def _is_doubtful(execution: Execution) -> bool:
    return bool(execution.observed.error) or _is_of_failed_script(execution)


class Causes:
    def __init__(self, rehearsal: Rehearsal, unsaved: bool = False) -> None:
        """`unsaved`: the page is the saved file, which may be behind what the user sees."""
        self._rehearsal, self._log, self._unsaved = rehearsal, rehearsal.log, unsaved
        visits = rehearsal.visits
        self.numbers = {visit.planned.cell.id: visit.planned.number for visit in visits}
        self.homes = {turn.id: visit.planned.cell.id for visit in visits for turn in visit.turns}
        never_run = [visit for visit in visits if visit.planned.cell.id not in self._log.in_cell]
        cells = (visit.planned.cell for visit in never_run)
        self._by_source = {cell.source: cell.id for cell in cells if cell.source}
        # Where the agent's code may have gone, as by Replace with code.
        self._by_text = {
            e.statement.text: e.cell for visit in never_run for e in visit.executions if not e.turn
        }
        self.on_page = {e.version: e for visit in visits for e in visit.executions}
        self._texts = {(e.cell, e.statement.text) for visit in visits for e in visit.executions}
        # Maps each execution that Run All would not repeat to the earliest one that caused it.
        self._strays: dict[Execution, Execution] = {}
        for execution in self._log.executions:
            if _is_of_failed_script(execution) and execution.changed:  # even if it was retried
                self._strays[execution] = execution
            elif execution.version not in self.on_page:
                roots = (self._strays[e] for e in execution.inputs if e in self._strays)
                # Code that is no longer in the notebook is a cause itself, whatever its inputs.
                has_left = self.cell_of(execution) not in self.numbers
                self._strays[execution] = execution if has_left else next(roots, execution)
        self._told: set[Execution] = set()

    def cell_of(self, execution: Execution) -> str | None:
        if moved := self._rehearsal.moved.get((execution.cell, execution.statement.text)):
            return moved
        if execution.cell not in self.numbers and execution.run and not execution.turn:
            return self._by_source.get(execution.run.source, execution.cell)
        home = execution.cell or self.homes.get(execution.turn)
        return home or (self._by_text.get(execution.statement.text) if execution.turn else None)

    def place(self, execution: Execution) -> str:
        number = self.numbers.get(self.cell_of(execution) or "")
        if not number and (alike := self.on_page.get(execution.version)):
            number = self.numbers.get(alike.cell or "")
        return f"cell {number}" if number else "code that is not in the notebook"

    def of_statement(self, would: Execution) -> Cause:
        """Why a cell's statement would not run as it last did."""
        rehearsal, here = self._rehearsal, self.place(would).capitalize()
        if did := rehearsal.twin.get(would):
            return self.of_inputs(would, did)
        if missing := self._missing(would):
            return missing
        if would.turn in self._log.unfinished:
            text = f"{here} failed or was stopped when it last replayed; its output says why."
            return Cause(f"{text} {self._again(would)}")
        if would.turn:
            return self._not_run(would)
        if not (last := self._log.in_cell.get(would.cell or "")):
            alike = self._log.by_text.get(would.statement.text)
            if alike and self.cell_of(alike) not in self.numbers:
                return self.of_inputs(would, alike)
            return self._not_run(would)
        if last[-1].observed.error and would.statement.text in (last[-1].run or ("",))[0]:
            return Cause(f"{here} failed partway through. {self._again(would)}")
        return Cause(f"{here} was edited after it ran. {self._again(would)}")

    def of_inputs(self, would: Execution, did: Execution) -> Cause:
        here = self.place(would).capitalize()
        if missing := self._missing(would, did):
            return missing
        reads = (r for r in (*would.reads, *did.reads) if would.reads.get(r) != did.reads.get(r))
        if (read := next(reads, None)) is None:
            return Cause(f"{here} has to be run again.")
        name, what = read.name, shown(read.name)
        above, then = would.makers.get(name, []), did.makers.get(name, [])
        if behind := next((e for e in above if e not in self._rehearsal.match), None):
            text = f"{here} uses {what} from {self.place(behind)}, which is out of date."
            return Cause(text, follows=True)
        if any(name.removeprefix(FILE) in files for files in did.observed.modules.values()):
            return Cause(
                f"{here} used {what}, which has changed since. Run it again, after reloading "
                "that module or restarting the kernel, unless `%autoreload` is on."
            )
        if name.startswith(FILE) and above and self._version_now(read) != would.reads.get(read):
            path, writer = name.removeprefix(FILE), self.place(above[-1])
            last = self._log.writers.of(path, self._rehearsal.file_state(path))
            how = f"was changed after {writer} wrote it"
            if last and self._is_same_code(last, above[-1]):
                how = f"{writer} last wrote from other inputs"
            return Cause(
                f"{here} reads {what}, which {how}. "
                f"Run All would write it anew. {self._run_from([*above, would])}"
            )
        if name.startswith(FILE):
            return Cause(f"{here} read {what}, which has changed since. {self._again(would)}")
        if did.reads.get(read) is None:
            return Cause(f"{here} ran before {what} existed. {self._again(would)}")
        remedy = self._run_from([would])
        versions = {e.version for e in then}
        later = [e for e in above if e.version not in versions]
        part = _changed_part(later[-1], name) if later else ""
        changed = f"{part}, which may share data with {what}" if part else what
        if later and self._rehearsal.match[later[-1]].order > did.order:
            changer = self.place(later[-1])
            return Cause(f"{here} ran before {changer} changed {changed}. {self._again(would)}")
        if any(self._is_same_code(e, would) and not _is_doubtful(e) for e in then):
            return Cause(
                f"{here} ran more than once, and may have changed {what} each time. {remedy}"
            )
        versions = {e.version for e in above}
        if not (others := [e for e in then if e.version not in versions]):
            where = self.place(later[-1]) if later else "a cell above"
            return Cause(f"{here} ran without the change that {where} makes to {changed}. {remedy}")
        stray = self._strays.get(others[-1], others[-1])
        if stray.run and stray.run is did.run:  # an earlier line of the same cell is the cause
            if (self.cell_of(did), stray.statement.text) not in self._texts:
                return Cause(f"{here} was edited after it ran. {remedy}")
            twins = self._rehearsal.twin
            if line := next((e for e in twins if twins[e] is stray and e.key != stray.key), None):
                return self.of_inputs(line, stray)
        if stray is others[-1] and (part := _changed_part(stray, name)):
            what = f"{what}, which may share data with {part}"
        verb = "may have used" if _is_doubtful(stray) else "used"
        link = " from" if stray is others[-1] or name in stray.names else ", which depends on"
        used = f"{here} {verb} {what}{link} {self._source(stray, would)}."
        if stray in self._log.taken_back or self.cell_of(stray) not in self.numbers:
            return Cause(f"{used} {MAY_FAIL} {remedy}")
        return Cause(f"{used} {remedy}")

    def of_variable(self, name: str) -> tuple[str | None, str, str]:
        """Why Run All would give it another value: the cell at fault, cause and remedy."""
        _, kernel = self._log.state.look(Read(name))
        _, page = self._rehearsal.state.look(Read(name))
        if stray := next((self._strays[e] for e in kernel if e in self._strays), None):
            return self._of_stray(name, stray)
        versions = {e.version for e in kernel}
        if lacking := [e for e in page if e.version not in versions]:
            last = lacking[-1]
            if not kernel:
                text = f"the kernel lacks what {self.place(last)} makes"
                return last.cell, text, self._again(last)
            after = self.place(kernel[-1])
            text = f"the kernel's value is from {after}, and Run All's from {self.place(last)}"
            return last.cell, text, self._run_from(page)
        cell = self.cell_of(kernel[-1]) if kernel else None
        return cell, "the cells were not run from top to bottom", self._run_from(page)

    def of_removed_code(self, name: str) -> Iterator[tuple[str | None, str, str]]:
        """The same for each removed cell or turn behind its value, unless a cause has named it."""
        if not self._removed:
            return
        behind = self._removed & ancestry(self._log.state.look(Read(name))[1])
        by_origin: dict[tuple[str | None, str], list[Execution]] = {}
        for each in sorted(behind, key=lambda each: each.order):
            by_origin.setdefault((each.cell, each.turn), []).append(each)
        for executions in by_origin.values():
            if self._told.isdisjoint(executions):
                failed = (
                    each
                    for each in executions
                    if each.observed.error or (_is_of_failed_script(each) and name in each.changed)
                )
                yield self._of_stray(name, next(failed, executions[0]))

    @cached_property
    def _removed(self) -> set[Execution]:
        return {each for each in self._strays if self.cell_of(each) not in self.numbers}

    def _of_stray(self, name: str, stray: Execution) -> tuple[str | None, str, str]:
        if name in self._log.unknown and not stray.statement.text:
            return None, "it is not known what ran before the agent was loaded", "Run All once."
        remedy = self._run_from(self._rehearsal.state.look(Read(name))[1])
        if stray in self._removed and stray not in self._log.taken_back:
            otherwise = remedy[0].lower() + remedy[1:]
            remedy = f"Put that code in a cell if you need it, or else {otherwise}"
        holds = "may hold" if _is_of_failed_script(stray) else "holds"
        return (
            self.cell_of(stray),
            f"the kernel {holds} the result of {self._source(stray)}",
            remedy,
        )

    def _not_run(self, would: Execution) -> Cause:
        """A cell above that has not run either gets its own advice."""
        lost = self._lost.get(self._number(would), ())
        has_lost = any(each in self._rehearsal.match for each in lost)
        here = self.place(would).capitalize()
        if has_lost:
            return Cause(f"{here} has not been run in this kernel. {self._run_from([would])}")
        return Cause(f"{here} {NOT_RUN}")

    def _again(self, would: Execution) -> str:
        """A cell such as `x = x * rate` cannot just run again: its input is gone."""
        number = self._number(would)
        return self._run_from([would]) if self._needs.get(number, inf) < number else "Run it again."

    def _run_from(self, wanted: list[Execution]) -> str:
        if (first := self._safe_starts.get(min(map(self._number, wanted), default=inf))) is None:
            return "Use Restart and Run All."
        return f"Run the cells again from cell {first} on."

    def _number(self, execution: Execution) -> float:
        return self.numbers.get(self.cell_of(execution) or "", inf)

    @cached_property
    def _lost(self) -> dict[float, list[Execution]]:
        """For each cell, what makes those of its inputs which the kernel has lost."""
        return {
            visit.planned.number: [
                m for e in visit.executions for m in self.makers_of_lost_inputs(e)
            ]
            for visit in self._rehearsal.visits
        }

    @cached_property
    def _needs(self) -> dict[float, float]:
        """For each cell, the first that holds one of those, or else itself."""
        return {n: min([n, *map(self._number, makers)]) for n, makers in self._lost.items()}

    @cached_property
    def _safe_starts(self) -> dict[float, float]:
        """For each cell, the nearest one at or above it from which all below get their inputs."""
        numbers = sorted(self._needs, reverse=True)
        lowest = dict(
            zip(numbers, accumulate(map(self._needs.__getitem__, numbers), min), strict=True)
        )
        found: dict[float, float] = {}
        for number in reversed(numbers):
            found[number] = found.get(lowest[number], number)
        return found

    def makers_of_lost_inputs(self, would: Execution) -> Iterator[Execution]:
        """What makes those of its inputs which the kernel does not hold as Run All gives them."""
        for read, version in would.reads.items():
            if self._version_now(read) != version:
                yield from would.makers.get(read.name, ())

    def _version_now(self, read: Read) -> int | None:
        if not read.name.startswith(FILE):
            return self._log.state.look(read)[0]
        path = read.name.removeprefix(FILE)
        return self._log.file_as_of(path, self._rehearsal.file_state(path))[0]

    def _missing(self, would: Execution, did: Execution | None = None) -> Cause | None:
        for read, version in would.reads.items():
            was_there = self._log.state.version(read.name)
            if did:  # by name, since only a table that exists is read by its columns
                was_there = next((v for r, v in did.reads.items() if r.name == read.name), None)
            if version is None and was_there is not None and not read.name.startswith(STREAM_OF):
                here, what = self.place(would).capitalize(), shown(read.name)
                makers = did.makers.get(read.name) if did else None
                makers = makers or self._log.state.look(read)[1]
                if read.name.startswith(FILE) and not makers:
                    return Cause(
                        f"{here} reads {what}, which is gone. Put the file back.", stops=True
                    )
                source = self._source(makers[0], would)
                fate = "which no cell above it makes, so Run All would stop there"
                if self._number(would) > self._first_unanswered:
                    fate = f"so Run All would stop there unless a new answer above it makes {what}"
                return Cause(f"{here} uses {what}, {fate}. It came from {source}.", stops=True)
        return None

    @cached_property
    def _first_unanswered(self) -> float:
        """The first cell that would ask a model, which may make any variable."""
        for visit in self._rehearsal.visits:
            parts = () if visit.is_running else visit.planned.parts
            if any(isinstance(part, Prompt) and part.asks_a_model for part in parts):
                return visit.planned.number
        return inf

    def _is_same_code(self, execution: Execution, would: Execution) -> bool:
        same_text = execution.statement.text == would.statement.text
        return same_text and self.cell_of(execution) in (would.cell, None)

    def _source(self, execution: Execution, reader: Execution | None = None) -> str:
        """Describes code that ran in the kernel, so that it is clear why Run All omits it."""
        cell, text = self.cell_of(execution), execution.statement.text
        self._told |= {execution} if reader else set()
        code = f" (`{one_line(text.replace('`', ''), 50)}`)" if text else ""
        number = self.numbers.get(cell or "")
        if _is_of_failed_script(execution):
            return f"a script of the agent's that did not finish{code}"
        if execution.observed.error:
            how = "was stopped" if execution.observed.error == "KeyboardInterrupt" else "failed"
            if number:
                return f"a run of cell {number} that {how} midway"
            return f"code that {how} midway and is not in the notebook{code}"
        if not number and execution.turn in self._log.skipped.keys() & self._log.in_turn.keys():
            return f"the agent's code that is in no cell{code}"  # only a replay took it back
        if execution in self._log.taken_back or (
            execution.turn and execution.turn not in self._log.in_turn
        ):
            return f"a turn that was undone{code}"
        if not number and (alike := self.on_page.get(execution.version)):
            cell, number = alike.cell, self.numbers[alike.cell or ""]
        if not number:
            if not text:
                return "a widget, a thread or a tool that Run All does not repeat"
            if execution.turn:
                return f"the agent's code that is in no cell{code}"
            if cell and self._unsaved:
                return f"a cell that is deleted or not saved yet{code}"
            return f"a deleted cell{code}" if cell else f"code that is in no cell{code}"
        if (cell, text) not in self._texts:
            return f"an earlier version of cell {number}{code}"
        if reader and number > self.numbers.get(reader.cell or "", number):
            return f"cell {number}, which is below it"
        if any(self._is_same_code(e, execution) for e in execution.inputs):
            return f"running cell {number} more than once"
        return f"a run of cell {number} on other inputs"
