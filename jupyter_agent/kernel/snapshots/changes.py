"""What finished scripts did to variables, kept within a budget so that it can be undone."""

import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jupyter_agent.core.stop import stop_held
from jupyter_agent.core.undo import Undone
from jupyter_agent.kernel.objects.weight import Weights, weigh
from jupyter_agent.kernel.snapshots.copies import ABSENT, SavedCopy
from jupyter_agent.kernel.snapshots.state import Containers, State, targets_of

RANDOM_STATE = "random state"  # no variable can have this name
MOST_ENTRIES = 1_000
TOUCHED = "it has changed since"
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
    given_up: str = ""  # why it will be left alone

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

    def entries(self) -> list[Entry]:
        live = [entry for ref in self._entries if (entry := ref()) and not entry.given_up]
        if len(live) < len(self._entries):
            self._entries = list(map(weakref.ref, live))
        return live

    def add(self, entries: list[Entry]) -> None:
        self._entries += map(weakref.ref, entries)
        for entry in self.entries()[:-MOST_ENTRIES]:
            entry.give_up(TOO_OLD)

    def later_than(self, entry: Entry, siblings: list[Entry]) -> list[Entry]:
        entries = self.entries()
        later = entries[entries.index(entry) + 1 :]
        return [each for each in later if each not in siblings and each.supersedes(entry)]

    def notice(self, look_inside: Callable[[Entry], bool]) -> None:
        """Give up on variables that are no longer as the newest script left them."""
        names: set[str] = set()
        altered: set[int] = set()
        for entry in reversed(self.entries()):
            if entry.after is None:  # given up, with a later one, a moment ago
                continue
            newest, ids, own = entry.name not in names, entry.after.ids, entry.altered
            rebound = newest and self.namespace.get(entry.name, ABSENT) is not entry.new
            if rebound or (
                newest and look_inside(entry) and altered.isdisjoint(ids) and entry.after.changed()
            ):
                self.give_up(entry, TOUCHED)
            names.add(entry.name)
            altered |= own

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

    def __init__(self, ledger: Ledger, entries: list[Entry]) -> None:
        self._ledger, self._entries = ledger, entries
        self._made = {entry.name: id(entry.new) for entry in entries}

    def is_still_bound(self, name: str) -> bool:
        """Whether the name holds the very object that the script left there."""
        return self._made.get(name) == id(self._ledger.namespace.get(name))

    def touched(self) -> tuple[str, ...]:
        names = {entry.name for entry in self._entries}
        self._ledger.notice(lambda entry: entry.name in names)
        return tuple(
            entry.name
            for entry in self._entries
            if entry.name != RANDOM_STATE and self._is_touched(entry)
        )

    def _is_touched(self, entry: Entry) -> bool:
        if entry.given_up or entry.lost:
            return True  # whatever the reason, undo will not take it back
        later = self._ledger.later_than(entry, self._entries)
        return any(each.turn != entry.turn for each in later)

    def undo(self) -> Undone:
        with stop_held():
            namespace = self._ledger.namespace
            for entry in self._entries:
                if entry.after is not None and (
                    namespace.get(entry.name, ABSENT) is not entry.new
                    or self._ledger.later_than(entry, self._entries)
                    or entry.after.changed()
                ):
                    self._ledger.give_up(entry, TOUCHED)
            entries, self._entries = self._entries, []
            left = tuple(f"{each.name} ({each.given_up})" for each in entries if each.given_up)
            undone = put_back([each for each in entries if not each.given_up], namespace)
            return undone + Undone(left=left)
