"""Snapshots around scripts: roll back a failure, or commit a success for `/undo`."""

import os
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import AbstractContextManager, suppress
from types import ModuleType
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.undo import Change, Undone
from jupyter_agent.kernel.analysis.reading import read_source
from jupyter_agent.kernel.analysis.temporaries import Temporaries
from jupyter_agent.kernel.analysis.usage import Touch, Usage
from jupyter_agent.kernel.describe.effect import MeasuredEffect
from jupyter_agent.kernel.describe.receipts import Difference, measure, with_parts
from jupyter_agent.kernel.objects.introspection import is_imported
from jupyter_agent.kernel.objects.saved import SavedCopy
from jupyter_agent.kernel.objects.weight import default_budget, weigh
from jupyter_agent.kernel.run.joins import Observed
from jupyter_agent.kernel.snapshots.bystanders import changed_with
from jupyter_agent.kernel.snapshots.changes import (
    RANDOM_STATE,
    Entry,
    Ledger,
    ScriptChange,
    put_back,
)
from jupyter_agent.kernel.snapshots.copies import ABSENT, Randomness
from jupyter_agent.kernel.snapshots.draws import Draws
from jupyter_agent.kernel.snapshots.held import HeldResult
from jupyter_agent.kernel.snapshots.keepsakes import Keepsakes
from jupyter_agent.kernel.snapshots.state import (
    Containers,
    State,
    as_they_were,
    distinct_copies,
    fit,
    keep,
    over_budget,
    targets_of,
)
from jupyter_agent.kernel.snapshots.survey import survey, survey_changes, with_functions

TRIFLE = 8_000_000  # bytes; for less, the default budget is not worth looking up
WATCH_BYTES = 8_000_000  # of copies that only tell whether a script's results change later


@frozen
class Committed:
    change: Change | None = None
    receipts: tuple[str, ...] = ()
    schema_receipts: tuple[str, ...] = ()  # no values and no labels
    bound: frozenset[str] = frozenset()
    left: tuple[str, ...] = ()  # what `/undo` will not be able to take back, and why


class SnapshotStore:
    """One kernel's snapshots."""

    def __init__(
        self,
        namespace: dict[str, Any],
        budget: Callable[[], int | None],
        hidden: Callable[[str], bool],
        scratch: Callable[[], Set[str]] = frozenset,
    ) -> None:
        self.namespace, self._setting, self._hidden = namespace, budget, hidden
        self.salvage: dict[str, object] = {}
        self.draws, self.temporaries = Draws(), Temporaries(scratch)
        self.ledger = Ledger(namespace, lambda: [n for n in list(namespace) if not self.hidden(n)])
        self._default: int | None = None

    def hidden(self, name: object) -> bool:
        if not isinstance(name, str):
            return True
        return self._hidden(name) or (name.startswith("__") and name.endswith("__"))

    def besides(self, names: Iterable[str]) -> dict[str, object]:
        """The other variables that a receipt may name."""
        told = {*names, *self.temporaries.names()}
        variables = self.namespace.copy().items()
        return {name: value for name, value in variables if not (name in told or self.hidden(name))}

    def budget(self, wanted: int) -> int:
        """The bytes that snapshots may keep alive, given that they would like `wanted`."""
        if (setting := self._setting()) is not None:
            return setting
        if self._default is None:
            if wanted <= TRIFLE:
                return TRIFLE
            self._default = default_budget()
        return self._default

    def held(self) -> int:
        """The bytes that only snapshots keep alive."""
        return self.ledger.held()

    def drop_temporaries(self) -> list[str]:
        """Delete them, and leave an undo nothing to do about them. Returns their names."""
        names = sorted(self.temporaries.names() & self.namespace.keys())
        for name in names:
            del self.namespace[name]
        for entry in self.ledger.entries():
            if entry.name in names and not entry.copies:
                entry.old = entry.new = ABSENT
                entry.lost, entry.touched = "", False
                entry.watch(State([], self.namespace))
        return names

    def caveats(self, python: str) -> tuple[str, ...]:
        """What the script may change that could not be put back, each with the reason."""
        return self.foresee(python, frozenset())[0]

    def foresee(
        self, python: str, in_place: Set[str], only_read: Sequence[object] = ()
    ) -> tuple[tuple[str, ...], bool]:
        """The caveats, and whether any change in place to these variables could be put back."""
        usage, states = survey(python, self.namespace, self.hidden)
        states = _without(states, only_read)
        self._fit(states)
        found = _module_caveats(usage, self.namespace)
        for name, state in sorted(states.items()):
            doubts = state.doubts(usage.touches.get(name, Touch.NONE))
            found += [f"{name} ({reason})" for _, reason in doubts[:1]]
        for name in sorted(usage.binds & self.namespace.keys()):
            size = sum(weigh([self.namespace[name]]).values())
            if size > self.budget(size):
                found.append(f"the old {name}, once the script succeeds ({over_budget(size)})")
        unread = [self.namespace[n] for n in in_place - states.keys() if n in self.namespace]
        changing = [State(unread, self.namespace), *(states[n] for n in in_place & states.keys())]
        return tuple(found), not any(each.obstacle for each in distinct_copies(changing))

    def begin(
        self,
        python: str,
        looks_only: bool,
        turn: str = "",
        changes_own: Set[str] = frozenset(),
        only_read: Sequence[object] = (),
    ) -> "Snapshot":
        """With `turn`, what a later turn changes counts as touched for this one."""
        if looks_only and not changes_own:
            self.ledger.notice(lambda _: False)
            return Snapshot(self, python, read_source(python), {}, turn, looks_only)
        if looks_only:
            usage, states = survey_changes(python, self.namespace, self.hidden, changes_own)
        else:
            usage, states = survey(python, self.namespace, self.hidden)
        states = _without(states, only_read)
        self._notice(usage, states)
        needed = self._fit(states)
        self.ledger.trim(self.budget(needed + self.ledger.gross()) - needed)
        keep(list(states.values()))
        return Snapshot(self, python, usage, states, turn, looks_only)

    def after_cell(self) -> None:
        """Let go of what a cell of the user's has replaced. It must cost next to nothing."""
        if self.ledger.entries():
            self.ledger.notice(lambda _: False)
            self.ledger.trim(self.budget(self.ledger.gross()))

    def _notice(self, usage: Usage, states: dict[str, State]) -> None:
        reached = set[int]().union(*(state.ids for state in states.values()))
        self.ledger.notice(
            lambda entry: entry.after is not None and not reached.isdisjoint(entry.after.ids)
        )

    def _fit(self, states: dict[str, State]) -> int:
        listed = list(states.values())
        return fit(
            listed, self.budget(sum(saved_copy.cost for saved_copy in distinct_copies(listed)))
        )


def _without(states: dict[str, State], values: Sequence[object]) -> dict[str, State]:
    known = set(map(id, values))
    return {name: state for name, state in states.items() if id(state.value) not in known}


def _module_caveats(usage: Usage, namespace: dict[str, Any]) -> list[str]:
    return [
        f"{name} (what is set inside a module cannot be restored)"
        for name in sorted(usage.assigned_into)
        # `os.environ` is put back with the state of the process.
        if type(module := namespace.get(name)) is ModuleType and module is not os
    ]


class Snapshot:
    """The namespace just before one script. Call `rollback` or `commit`, once.

    Before `commit`, `hold` may take the result out of the namespace, and `install` put it in again.
    """

    def __init__(
        self,
        snapshots: SnapshotStore,
        python: str,
        usage: Usage,
        states: dict[str, State],
        turn: str,
        looks_only: bool,
    ) -> None:
        self._snapshots, self._python, self._usage, self._turn = snapshots, python, usage, turn
        self._namespace = snapshots.namespace
        self._bindings = snapshots.namespace.copy()
        self._looks_only, self._states = looks_only, states
        self._code = with_functions(python, states.values())
        self._random = Randomness.of_modules()
        for saved_copy in self._random:
            saved_copy.keep()
        snapshots.draws.resume()
        self._outcome: Undone | None = None
        self._held: HeldResult | None = None
        self._drawn: list[SavedCopy] = []
        self._effect: MeasuredEffect | None = None
        self._observed = Observed()
        self._temporaries = snapshots.temporaries.of_script(python, self._namespace)

    def observing(self) -> AbstractContextManager[None]:
        """Wrap the script in this, so that its receipts know of its joins and its time."""
        return self._observed.watching(self._python, self._namespace)

    def rollback(self, salvage: bool = True) -> Undone:
        with stop_held():
            if self._outcome is None:
                entries = self._entries(succeeded=False)
                if salvage:
                    self._fill_salvage(entries)
                self._outcome = self._put_back(entries)
                lasting = (each.name for each in entries if each.lost and each.old is each.new)
                self._snapshots.ledger.not_rolled_back.update(lasting)
                self._release()
            return self._outcome

    def hold(self) -> tuple[MeasuredEffect | None, Undone]:
        """Measure the result, copy it, and put all back. No effect: it could not be held."""
        with stop_held():
            entries, snapshots = self._entries(succeeded=True), self._snapshots
            self._effect = self._measure(entries)
            known = {id(saved_copy.target) for saved_copy in self._random}
            # The script was the first to import these, and may have seeded them.
            fresh = [each for each in Randomness.of_modules() if id(each.target) not in known]
            bindings = {e.name: e.new for e in entries if e.new is not e.old}
            changed = [*(each for entry in entries for each in entry.copies), *fresh]
            held = HeldResult(self._namespace, bindings, changed, self._usage.writes_raw_memory)
            if held.cost <= snapshots.budget(held.cost) and held.keep():
                self._held = held
            undone = self._put_back(entries)
            for generator in fresh:
                generator.target.seed()
            self._drawn = [each for each in changed if each in self._random]
            return self._effect if self._held and not undone.left else None, undone

    def inputs_unchanged(self) -> bool:
        """Whether the held result is still what the script would give."""
        names = {*self._usage.reads, *self._states, *(self._held.bindings if self._held else ())}
        now, then = self._namespace, self._bindings
        return (
            all(now.get(name, ABSENT) is then.get(name, ABSENT) for name in names)
            and not any(state.changed() for state in set(self._states.values()))
            and not any(generator.changed() for generator in self._drawn)
        )

    def install(self) -> None:
        with stop_held():
            # What a widget's callback did meanwhile is not the script's doing.
            self._bindings = self._namespace.copy()
            for generator in self._random:
                generator.keep()
            if self._held:
                self._held.install()

    def _put_back(self, entries: list[Entry]) -> Undone:
        """All that was copied, since a comparison can miss a change."""
        seen = {saved_copy for entry in entries for saved_copy in entry.copies}
        for saved_copy in distinct_copies(self._states.values()):
            # Containers are compared item by item, by identity, which misses nothing.
            if saved_copy not in seen and not isinstance(saved_copy, Containers):
                with suppress(Exception):
                    saved_copy.restore()
        modules = _module_caveats(self._usage, self._namespace)
        return put_back(entries, self._namespace) + Undone(left=tuple(modules))

    def commit(self) -> Committed:
        with stop_held():
            entries = self._entries(succeeded=True)
            effect = self._effect or self._measure(entries)
            self._snapshots.temporaries.script_succeeded(self._python, self._temporaries)
            bound = frozenset(e.name for e in entries if e.new is not e.old and e.new is not ABSENT)
            left = [entry.lost for entry in entries if entry.lost]
            left += _module_caveats(self._usage, self._namespace)
            if entries:
                self._file(entries)
            left += [f"{entry.name} ({entry.given_up})" for entry in entries if entry.given_up]
            change = ScriptChange(self._snapshots.ledger, entries, self._code) if entries else None
            self._release()
            return Committed(change, effect.receipts, effect.schema_receipts, bound, tuple(left))

    def _release(self) -> None:
        self._bindings, self._states, self._random, self._held = {}, {}, [], None
        self._outcome = self._outcome or Undone()

    def _entries(self, succeeded: bool) -> list[Entry]:
        if self._outcome is not None:
            return []
        before, now = self._bindings, self._namespace.copy()
        changed = {state: state.changed_copies() for state in set(self._states.values())}
        aliases = {id(state.value): state for state, copies in changed.items() if copies}
        entries = []
        for name in (*now, *(name for name in before if name not in now)):
            old, new = before.get(name, ABSENT), now.get(name, ABSENT)
            state = self._states.get(name) or aliases.get(id(old))
            if (old is new and not state) or self._snapshots.hidden(name):
                continue
            entry = Entry(name, old, new, list(changed[state]) if state else [], turn=self._turn)
            entry.is_temporary = name in self._temporaries
            if succeeded and state and old is new and name in self._usage.assigned_into:
                # It was written to, so undo restores it even if no difference shows.
                own = [k for k in state.copies if k.target is old and not k.obstacle]
                entry.copies = list(dict.fromkeys([*entry.copies, *own]))
            if obstacle := next((k.obstacle for k in entry.copies if k.obstacle), ""):
                entry.lost = f"{name} ({obstacle})"
            elif state and (doubts := state.doubts(self._usage.touches.get(name, Touch.NONE))):
                entry.lost = f"{name} (may have changed in place; {doubts[0][1]})"
            if old is not new or entry.copies or entry.lost:
                entries.append(entry)
        draws = self._snapshots.draws
        draws.leave_if_unused()
        drawn = [saved_copy for saved_copy in self._random if saved_copy.changed()]
        if self._looks_only:
            kept = {id(saved_copy.target): saved_copy for saved_copy in self._random}
            for generator in (saved_copy.target for saved_copy in Randomness.of_modules()):
                if (users := kept.get(id(generator))) is None or users in drawn:
                    draws.hand_back(generator, users, remember=succeeded)
        elif drawn:
            entries.append(Entry(RANDOM_STATE, ABSENT, ABSENT, drawn, turn=self._turn))
        return entries

    def _measure(self, entries: list[Entry]) -> MeasuredEffect:
        past = as_they_were({each for entry in entries for each in entry.copies})
        lasting = [self._difference(entry) for entry in entries if not entry.is_temporary]
        if past:
            lasting += changed_with(entries, self._snapshots.besides(e.name for e in entries))
        parts = (part for difference in lasting for part in with_parts(difference, past))
        return measure(parts, self._code, self._observed)

    def _difference(self, entry: Entry) -> Difference:
        return Difference(
            entry.name,
            () if entry.old is ABSENT else (entry.old,),
            () if entry.new is ABSENT else (entry.new,),
            in_place=entry.old is entry.new,
            certain=bool(entry.copies) or entry.old is not entry.new,
            inputs={name: self._bindings.get(name) for name in self._usage.reads},
        )

    def _file(self, entries: list[Entry]) -> None:
        """Start watching the script's results, and hand them to the ledger."""
        snapshots, ledger = self._snapshots, self._snapshots.ledger
        replaced = {entry.name: entry.old for entry in entries if entry.name not in self._states}
        for earlier in {entry.name: entry for entry in ledger.entries()}.values():
            # The script replaced it unread, so `begin` did not look whether it had been changed.
            unread = earlier.name != RANDOM_STATE and earlier.name in replaced
            if unread and earlier.after and not ledger.later_than(earlier, []):
                altered = {id(each) for entry in entries for each in targets_of(entry.copies)}
                if altered.isdisjoint(earlier.after.ids) and earlier.after.changed():
                    ledger.mark_touched(earlier)
        afters = [State([e.new, *targets_of(e.copies)], self._namespace) for e in entries]
        wanted = sum(saved_copy.cost for saved_copy in distinct_copies(afters))
        fit(afters, min(WATCH_BYTES, snapshots.budget(8 * wanted) // 8))
        keep(afters)
        for entry, after in zip(entries, afters, strict=True):
            entry.watch(after)
        ledger.add(entries)
        ledger.trim(snapshots.budget(ledger.gross()))

    def _fill_salvage(self, entries: list[Entry]) -> None:
        keepsakes = Keepsakes({each for entry in entries for each in entry.copies})
        self._snapshots.salvage.clear()
        for entry in entries:
            if entry.new is ABSENT or is_imported(entry.new):
                continue
            if entry.new is not entry.old:
                self._snapshots.salvage[entry.name] = entry.new
            elif entry.copies:
                with suppress(Exception):  # a restore matters more than a keepsake
                    self._snapshots.salvage[entry.name] = keepsakes.into(entry.new, None)
