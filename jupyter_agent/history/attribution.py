"""Works out which statement of a run caused each change that was observed."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from jupyter_agent.history import natures, outside
from jupyter_agent.history.execute import UNSEEN, Executor
from jupyter_agent.history.intent import Intent
from jupyter_agent.history.recorder import FILE, NEVER_PUT_BACK, STREAM_OF, Run
from jupyter_agent.history.sharing import Groups
from jupyter_agent.history.state import Execution, Observed
from jupyter_agent.history.step_code import OWN_NAMES
from jupyter_agent.kernel.analysis.acts import Acts, Link
from jupyter_agent.kernel.analysis.salvage import with_local_salvage
from jupyter_agent.kernel.analysis.statements import (
    NO_NAMES,
    Statement,
    frozen_names,
    statements_of,
)
from jupyter_agent.kernel.objects.adapters import BY_PACKAGE

if TYPE_CHECKING:
    from jupyter_agent.history.log import Log

NO_CODE = Statement("", (), frozenset(), frozenset(), Acts())
SALVAGED = (*OWN_NAMES, *NEVER_PUT_BACK)
COMPOUND = re.compile(r"(?:for|while|if|with|try|async|match)\b")


class RunReader:
    def __init__(self, log: "Log", run: Run) -> None:
        self._log, self._run = log, run
        first, end = run.lines
        placed = statements_of(with_local_salvage(run.source)) or ()
        placed = tuple(each for each in placed if first <= each.last < end)
        if run.failed_at:
            placed = tuple(each for each in placed if each.first <= run.failed_at)
        self._statements = [each.statement for each in placed]
        self._failing = [n for n, each in enumerate(placed) if 0 < run.failed_at <= each.last]
        asked = log.asked_by.get(run.serial, ())
        self._asked = {
            number: tuple(turn for line, turn in asked if each.first <= line <= each.last)
            for number, each in enumerate(placed if asked else ())
        }
        self._binders: dict[str, list[int]] = {}
        for number, statement in enumerate(self._statements):
            for name in statement.binds | statement.acts.deletes:
                self._binders.setdefault(name, []).append(number)
        self._done: list[Execution] = []
        self._streams = set(run.drew)
        self._paths = {text: file.path for text, file in run.files.items()}

    def read(self) -> None:
        log, run, statements = self._log, self._run, self._statements
        log.open(run)
        self._versions = {name: log.state.version(name) for name in run.changed or ()}
        acting = [n for n, s in enumerate(statements) if s.acts.calls or s.imported.endswith("*")]
        # For the changes that no statement accounts for.
        self._blamed = acting[-1] if acting else None
        if self._blamed is None and any(self._unexplained()):
            statements.append(NO_CODE)
            self._blamed = len(statements) - 1
        for number, statement in enumerate(statements):
            self._execute(number, statement)

    def _unexplained(self) -> tuple[frozenset[str], frozenset[str]]:
        """The names that were bound, and those deleted, though no statement visibly does so."""
        named = self._binders.keys() | {slot for each in self._done for slot in each.writes}
        return frozenset(self._run.bound.keys() - named), frozenset({*self._run.gone} - named)

    def _execute(self, number: int, statement: Statement) -> None:
        log, run = self._log, self._run
        intent, execution = Intent(log.state, statement), log.begin(statement, run)
        execution.asked = self._asked.get(number, ())
        observed = self._observed(number, intent, execution.order)
        executor = Executor(log.state, intent, execution, observed, self._file)
        if statement is NO_CODE:
            execution.outside = "unknown"
        elif (earlier := log.by_key.get(execution.key)) and not earlier.observed.error:
            then = earlier.observed  # the same code on the same inputs does the same
            observed = observed._replace(
                rebound=observed.rebound | then.rebound,
                changed=observed.changed | then.changed,
                unchanged=then.unchanged,
                groups=then.groups,
            )
        executor.apply(observed, log.is_free if run.turn and not run.cell else None)
        if run.rolled_back:
            self._keep_only_salvage(execution)
        if run.once:  # Run All finds this write in the database, just as the kernel does
            for slot in execution.databases:
                log.state.put(slot, execution.writes.pop(slot)[0])
            execution.changed[:] = [name for name in execution.changed if not log.is_outside(name)]
        for slot in execution.writes:
            if isinstance(slot, str) and slot.startswith(STREAM_OF):
                self._streams.add(slot.removeprefix(STREAM_OF))
        log.writers.add(execution, intent, log.state)
        self._done.append(execution)
        # Where statements share the failing line, it is not known which of them failed.
        log.add(execution, is_typical=number not in self._failing or len(self._failing) == 1)

    def _keep_only_salvage(self, execution: Execution) -> None:
        """What the lines did to other variables and to random streams has been put back."""
        for slot, (before, _) in list(execution.writes.items()):
            is_new = not before or before.maker.run is self._run
            if not (slot.startswith(SALVAGED) if isinstance(slot, str) else is_new):
                self._log.state.put(slot, before)
                del execution.writes[slot]
                self._log.overreaching.add(execution)
        execution.changed.clear()

    def _observed(self, number: int, intent: Intent, nonce: int) -> Observed:
        run, binders, statement = self._run, self._binders, intent.statement
        rebound = {
            n for n in intent.binds & run.bound.keys() if binders.get(n, [number]) == [number]
        }
        gone = {name for name in statement.acts.deletes if name in run.gone}
        if number == self._blamed:
            more, fewer = self._unexplained()
            rebound, gone = rebound | more, gone | fewer
        glances = {}
        for name in intent.binds | rebound:
            seen = run.bound.get(name)
            if binders.get(name, [number])[-1] > number:  # what was seen is a later value
                is_table = seen and seen.nature == natures.TABLE
                seen = seen._replace(address=0) if seen and is_table else UNSEEN
            elif not seen and name in statement.surely_binds and binders.get(name) == [number]:
                seen = self._as_before(name)
            if seen:
                glances[name] = seen
        observed = Observed(
            glances, frozen_names(rebound), frozen_names(gone), drew=self._drew(number, intent),
            paths=self._paths, wrote=self._wrote(intent), modules=run.modules, nonce=nonce,
            groups=self._groups(number),
        )  # fmt: skip
        if run.changed is not None:
            observed = self._with_changes(observed, number, intent)
        if number in self._failing:
            # Of several statements on the failing line, any but the last may have finished.
            is_single = number == self._failing[-1] and not COMPOUND.match(statement.text)
            partly = not is_single or bool(intent.followed) or run.error == "KeyboardInterrupt"
            observed = observed._replace(
                error=run.error, partly_ran=partly, never_assigned=is_single and not statement.magic
            )
        return observed

    def _groups(self, number: int) -> Groups:
        """They were seen when the run ended, so a later statement may have parted two variables."""
        return {
            name: group
            for name, group in self._run.groups.items()
            if self._last_parted.get(name, 0) <= number
        }

    @cached_property
    def _last_parted(self) -> dict[str, int]:
        """For each variable, the last statement that may have made it let go of an object."""
        last = {name: numbers[-1] for name, numbers in self._binders.items()}
        for number, statement in enumerate(self._statements):
            for name, link in (each for write in statement.acts.writes for each in write.target):
                seen = self._run.bound.get(name) or self._log.state.names.get(name)
                if link <= Link.PART and not (seen and seen.library in BY_PACKAGE):
                    last[name] = max(last.get(name, 0), number)
        return last

    def _as_before(self, name: str) -> natures.Glance | None:
        """For a name that was given the object it had, as by `df = clean(df)`."""
        state = self._log.state
        if not (contents := state.contents(name)):
            return None
        old = state.names[name]
        return natures.Glance(contents[0].address, old.nature, old.library, old.path)

    def _drew(self, number: int, intent: Intent) -> frozenset[str]:
        if not (self._streams and intent.calls):
            return NO_NAMES
        if drawn := frozenset(each for each in self._streams if outside.may_draw(intent, each)):
            return drawn
        moved = {slot for each in self._done for slot in each.writes}
        seeded = (
            s for s in self._run.drew if STREAM_OF + s in self._log.state.names.keys() - moved
        )
        return frozenset(seeded if number == self._blamed else ())

    def _wrote(self, intent: Intent) -> frozenset[str]:
        files = self._run.files
        if not (files and intent.calls and outside.writes_files(intent)):
            return NO_NAMES
        texts = outside.files_named(intent, self._log.state, files)
        named = (files[text] for text in texts if text in files)
        return frozenset(file.path for file in named if file.before != file.after)

    def _with_changes(self, observed: Observed, number: int, intent: Intent) -> Observed:
        """A step has snapshots, which tell what it changed in place."""
        seen, state = self._run.changed or frozenset(), self._log.state
        own = self._binders.keys() | self._run.bound.keys()
        observed = observed._replace(
            unchanged=frozenset({r.name for r in intent.reads} - seen - own - self._run.suspected)
        )
        if number < len(self._statements) - 1:
            return observed
        inferred = {target for _, target, _ in intent.changes()}
        missed = (
            name
            for name in seen - own
            if name in state.names
            and state.version(name) == self._versions[name]
            and inferred.isdisjoint(state.reach(state.names[name].objects))
        )
        return observed._replace(changed=frozenset(missed))

    def _file(self, path: str) -> tuple[int | None, Execution | None]:
        for loaded in self._run.modules.values():
            if path in loaded:
                return self._log.file_as_of(path, loaded[path])
        file = next(file for file in self._run.files.values() if file.path == path)
        if file.before == file.after:
            return self._log.file_as_of(path, file.after)
        made = self._log.state.names.get(FILE + path)
        is_own = made and made.maker.run is self._run
        # Unless a later statement names it too, it was changed by an earlier one.
        texts = {text for text, other in self._run.files.items() if other.path == path}
        texts |= {name for name, each in self._log.state.names.items() if each.path in texts}
        later = self._statements[len(self._done) + 1 :]
        is_older = not is_own and any(texts & {*each.acts.texts, *each.reads} for each in later)
        return self._log.file_as_of(path, file.before if is_older else file.after)
