"""What finished scripts did to variables, kept within a budget so that it can be undone."""

import weakref
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import Any

from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.undo import Undone
from jupyter_agent.kernel.objects.saved import SavedCopy
from jupyter_agent.kernel.objects.weight import Weights, weigh
from jupyter_agent.kernel.snapshots.copies import ABSENT
from jupyter_agent.kernel.snapshots.state import Containers, State, targets_of

RANDOM_STATE = "random state"  # no variable can have this name
MOST_ENTRIES = 1_000
TOUCHED = "it was set again or changed since"
MAYBE_TOUCHED = "it may have changed since"
EVICTED = "its snapshot was released to stay within undo_memory"
TOO_OLD = "its snapshot was too old to keep"
FAILED = "it could not be put back"


@dataclass(eq=False)
class Entry:
    """What one script did to one variable."""

    name: str
    old: object  # ABSENT where the name was not bound
    new: object
    copies: list[SavedCopy] = field(default_factory=list)  # of the objects changed in place
    lost: str = ""  # what of the change cannot be put back, and why
    after: State | None = None  # to tell whether anyone has changed it since
    altered: set[int] = field(default_factory=set)
    weights: Weights = field(default_factory=dict)
    turn: str = ""
    script: int = 0  # the same for all of one script's entries
    is_temporary: bool = False  # a loop variable or the like, which receipts leave out
    given_up: str = ""  # why its snapshot is gone
    touched: bool = False  # it was seen to have changed since
    doubted: bool = False  # code has run that may have changed it where the watch cannot see
    forced: bool = False  # the user wants it back all the same

    def watch(self, after: State) -> None:
        self.after = after
        self.altered = set(map(id, targets_of(self.copies)))
        self.altered.update(*(saved_copy.memory() for saved_copy in self.copies))
        copies = [
            saved_copy for saved_copy in (*self.copies, *after.copies) if not saved_copy.obstacle
        ]
        # A watch's containers hold nothing that the value itself does not.
        shells = [saved_copy for saved_copy in after.copies if isinstance(saved_copy, Containers)]
        holdings = (each for k in copies if k not in shells for each in k.holdings())
        self.weights = weigh([self.old, self.new, *holdings]) | {id(k): k.cost for k in shells}

    def supersedes(self, earlier: "Entry") -> bool:
        shared = earlier.after is not None and not self.altered.isdisjoint(earlier.after.ids)
        return shared or self.name == earlier.name

    @property
    def is_watched_whole(self) -> bool:
        return self.after is not None and not any(each.obstacle for each in self.after.copies)

    def mark_touched(self) -> None:
        """The snapshot stays, for a restore all the same. The script's result is let go."""
        self.touched, self.new, self.after = True, None, None
        holdings = (each for k in self.copies if not k.obstacle for each in k.holdings())
        self.weights = weigh([self.old, *holdings])

    def give_up(self, reason: str) -> None:
        self.given_up = reason
        self.old = self.new = self.after = None
        self.copies, self.weights, self.altered = [], {}, set()


def put_back(entries: list[Entry], namespace: dict[str, Any]) -> Undone:
    """Restore, then look: only what is seen to be as it was counts as restored."""
    copies = dict.fromkeys(saved_copy for entry in entries for saved_copy in entry.copies)
    for entry in entries:
        if entry.old is ABSENT:
            namespace.pop(entry.name, None)
        else:
            namespace[entry.name] = entry.old
    for saved_copy in copies:
        with suppress(Exception):
            saved_copy.restore()
    sound = set()
    for saved_copy in copies:
        with suppress(Exception):
            if not saved_copy.obstacle and not saved_copy.changed():
                sound.add(saved_copy)
    restored, left = [], []
    for entry in entries:
        if entry.lost:
            left.append(entry.lost)
        elif not sound.issuperset(entry.copies):
            left.append(f"{entry.name} ({FAILED})")
        else:
            restored.append(entry.name)
    return Undone(tuple(restored), tuple(left))


class Ledger:
    """The entries that can still be undone, oldest first. The journal owns them, not we."""

    def __init__(self, namespace: dict[str, Any], visible: Callable[[], list[str]]) -> None:
        self.namespace, self._visible = namespace, visible
        self._entries: list[weakref.ref[Entry]] = []
        self._scripts = count()
        self.changed_in_place: set[str] = set()  # by the scripts since somebody emptied it
        self.suspected: set[str] = set()  # the same, for changes that may be but were not seen
        self.not_rolled_back: set[str] = set()  # what a failed script may have changed for good

    def watch_anew(self) -> None:
        self.changed_in_place, self.suspected, self.not_rolled_back = set(), set(), set()

    def entries(self) -> list[Entry]:
        live = [entry for ref in self._entries if (entry := ref()) and not entry.given_up]
        if len(live) < len(self._entries):
            self._entries = list(map(weakref.ref, live))
        return live

    def add(self, entries: list[Entry]) -> None:
        script = next(self._scripts)
        for entry in entries:
            entry.script = script
        self._entries += map(weakref.ref, entries)
        self.changed_in_place |= {entry.name for entry in entries if entry.copies}
        self.suspected |= {entry.name for entry in entries if entry.lost and not entry.copies}
        for entry in self.entries()[:-MOST_ENTRIES]:
            entry.give_up(TOO_OLD)

    def remove(self, entries: list[Entry]) -> None:
        """Nothing lies under an entry that was undone, whoever still holds it."""
        self._entries = [ref for ref in self._entries if ref() not in entries]

    def later_than(self, entry: Entry, siblings: list[Entry]) -> list[Entry]:
        entries = self.entries()
        later = entries[entries.index(entry) + 1 :]
        return [each for each in later if each not in siblings and each.supersedes(entry)]

    def notice(self, look_inside: Callable[[Entry], bool]) -> None:
        """Mark the variables that are no longer as the newest script left them."""
        names: set[str] = set()
        altered: set[int] = set()  # by later scripts only: one script's aliases share an object
        for _, entries in groupby(reversed(self.entries()), lambda entry: entry.script):
            own: set[int] = set()
            for entry in entries:
                if entry.after is None:  # marked already
                    continue
                own |= entry.altered
                is_comparable = look_inside(entry) and altered.isdisjoint(entry.after.ids)
                if entry.name not in names and (
                    self.namespace.get(entry.name, ABSENT) is not entry.new
                    or (is_comparable and entry.after.changed())
                ):
                    self.mark_touched(entry)
                names.add(entry.name)
            altered |= own

    def mark_touched(self, entry: Entry) -> None:
        """Earlier changes to the same variable lie under this one."""
        entries = self.entries()
        for earlier in entries[: entries.index(entry) + 1] if entry in entries else ():
            if earlier.name == entry.name and not earlier.touched:
                earlier.mark_touched()

    def give_up(self, entry: Entry, reason: str) -> None:
        """Earlier changes to the same variable lie under this one, so they go too."""
        entries = self.entries()
        if entry in entries:
            for earlier in entries[: entries.index(entry) + 1]:
                if earlier.name == entry.name:
                    earlier.give_up(reason)

    def gross(self) -> int:
        """An upper bound of `held` that costs nothing to find."""
        return sum(sum(entry.weights.values()) for entry in self.entries())

    def held(self) -> int:
        return _total(self.entries(), self._in_use())

    def trim(self, budget: int) -> None:
        if self.gross() <= budget:
            return
        in_use = self._in_use()
        for entry in self.entries():  # one that can never fit must not push the others out first
            if _total([entry], in_use) > budget:
                self.give_up(entry, EVICTED)
        entries = self.entries()
        for position, entry in enumerate(entries):
            if _total(entries[position:], in_use) <= budget:
                break
            if _total([entry], in_use):
                self.give_up(entry, EVICTED)

    def _in_use(self) -> Weights:
        return weigh(self.namespace.get(name) for name in self._visible())


def _total(entries: Iterable[Entry], in_use: Weights) -> int:
    weights = {key: size for entry in entries for key, size in entry.weights.items()}
    return sum(size for key, size in weights.items() if key not in in_use)


class ScriptChange:
    """One script's entries, as a `core.undo.Change`."""

    def __init__(self, ledger: Ledger, entries: list[Entry], python: str) -> None:
        self._ledger, self.entries, self.python = ledger, entries, python

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries if entry.name != RANDOM_STATE]

    def doubt(self, may_have_changed: Callable[[str], bool]) -> None:
        """For results that are too large or too foreign to compare, the caller's word counts."""
        for entry in self.entries:
            is_blind = entry.after is not None and not entry.is_watched_whole
            entry.doubted = is_blind and may_have_changed(entry.name)

    def force(self, names: Container[str]) -> None:
        for entry in self.entries:
            entry.forced = entry.name in names

    def obstacles(self) -> dict[str, tuple[str, bool]]:
        """Why each variable cannot simply be put back, and whether it still has a snapshot."""
        names, found = {entry.name for entry in self.entries}, {}
        self._ledger.notice(lambda entry: entry.name in names)
        for entry in (each for each in self.entries if each.name != RANDOM_STATE):
            if entry.given_up or entry.lost:
                found[entry.name] = entry.given_up or entry.lost.partition(" (")[2][:-1], False
            elif entry.touched or self._lies_under(entry, other_turns_only=True):
                found[entry.name] = TOUCHED, True
            elif entry.doubted:
                found[entry.name] = MAYBE_TOUCHED, True
        return found

    def touched(self) -> tuple[str, ...]:
        return tuple(self.obstacles())

    def undo(self) -> Undone:
        with stop_held():
            reasons = {entry: self._why_left(entry) for entry in self.entries}
            for entry, reason in reasons.items():
                if reason:
                    self._ledger.mark_touched(entry)
            left = tuple(f"{entry.name} ({reason})" for entry, reason in reasons.items() if reason)
            self._ledger.remove(self.entries)
            entries, self.entries = [entry for entry in self.entries if not reasons[entry]], []
            return put_back(entries, self._ledger.namespace) + Undone(left=left)

    def _why_left(self, entry: Entry) -> str:
        if entry.given_up or entry.forced:
            return entry.given_up
        if (
            entry.after is None
            or self._ledger.namespace.get(entry.name, ABSENT) is not entry.new
            or self._lies_under(entry)
            or entry.after.changed()
        ):
            return TOUCHED
        return MAYBE_TOUCHED if entry.doubted else ""

    def _lies_under(self, entry: Entry, other_turns_only: bool = False) -> bool:
        later = self._ledger.later_than(entry, self.entries)
        return any(each.turn != entry.turn or not other_turns_only for each in later)
