"""One notebook's turns, merged by id from wherever they were kept."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.options import Share
from jupyter_agent.core.turn import Turn, new_id
from jupyter_agent.memory.record import (
    VERSION,
    Damaged,
    Record,
    decode,
    encode,
    in_key_order,
    is_tombstone,
    tombstone,
    without_results,
)

SIZE_LIMIT = 5_000_000  # bytes; above this, old results are dropped


@frozen
class _Entry:
    record: Record
    turn: Turn | None  # whole if it was made in this kernel; None for a tombstone
    private: bool = False  # history=off: it never leaves this kernel

    @property
    def rank(self) -> tuple[int, bool]:
        return self.record["revision"], is_tombstone(self.record)

    @cached_property
    def place(self) -> tuple[float, str]:
        return self.record["time"] if self.turn else 0, self.record["id"]

    @cached_property
    def size(self) -> int:
        return 0 if self.private else len(json.dumps(self.record))

    @cached_property
    def has_results(self) -> bool:
        return without_results(self.record) != self.record


class History:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget everything, as when another notebook takes over the kernel."""
        self.share: Share = "values"  # schema, once the notebook has asked for it
        self.problems: list[str] = []  # one line for each kind of damage met
        self.locked = False  # the metadata is damaged or newer, and must not be written
        self._entries: dict[str, _Entry] = {}
        self._acknowledged: dict[str, int] = {}
        self._acknowledged_share: Share = "values"

    def turns(self) -> list[Turn]:
        """Oldest first."""
        return [entry.turn for entry in self._ordered(self._entries) if entry.turn]

    def get(self, turn_id: str) -> Turn | None:
        entry = self._entries.get(turn_id)
        return entry.turn if entry else None

    def record(self, turn_id: str) -> Record | None:
        entry = self._entries.get(turn_id)
        return entry.record if entry else None

    def put(self, turn: Turn, record: Record | None = None, *, private: bool = False) -> None:
        """Keep a turn, one revision above any known of it. `record` is what the notebook gets."""
        if known := self._entries.get(turn.id):
            turn.revision = known.rank[0] + 1
        record = (record or encode(turn)) | {"revision": turn.revision}
        self._entries[turn.id] = _Entry(record, turn, private)
        self._drop_old_results()

    def amend(self, turn_id: str, **changes: Any) -> None:
        """Give a turn another `origin`, `signature` or `stale`."""
        entry = self._entries[turn_id]
        changes["revision"] = entry.rank[0] + 1
        for name, value in changes.items():
            setattr(entry.turn, name, value)
        record = in_key_order(entry.record | changes)
        self._entries[turn_id] = _Entry(record, entry.turn, entry.private)

    def remove(self, turn_id: str, undone: Record | None = None) -> None:
        """`undone` stays on the tombstone, to say where the turn and its `/undo` were."""
        entry = self._entries.get(turn_id)
        if entry and entry.turn:
            private = entry.private and turn_id not in self._acknowledged
            record = tombstone(turn_id, entry.rank[0] + 1) | ({"undone": undone} if undone else {})
            self._entries[turn_id] = _Entry(record, None, private)

    def mark(self, undone: Record, *, private: bool) -> None:
        """A tombstone of no turn, to say what the command in a cell has done."""
        key = new_id()
        self._entries[key] = _Entry(tombstone(key, 1) | {"undone": undone}, None, private)

    def undone(self) -> dict[str, Record]:
        marks = ((key, e.record.get("undone")) for key, e in self._entries.items() if not e.turn)
        return {key: mark for key, mark in marks if isinstance(mark, dict)}

    def undone_by(self, cell: str | None) -> dict[str, Record]:
        """The marks that this `/undo` cell has left."""
        return {key: mark for key, mark in self.undone().items() if cell and mark.get("by") == cell}

    def forget(self, turn_ids: Iterable[str]) -> None:
        """Drop turns with no tombstone, so that a merge can bring them back with their cell."""
        for turn_id in turn_ids:
            self._entries.pop(turn_id, None)
            self._acknowledged.pop(turn_id, None)

    def merge(self, stored: Any, *, from_metadata: bool = True) -> set[str]:
        """Take in stored JSON, whole or in part. What is damaged is skipped and reported.

        What comes from the metadata is thereby acknowledged. Returns the ids that were read.
        """
        problem = "" if stored is None else unreadable(stored)
        if from_metadata:
            self.locked = bool(problem)
        if stored is None:
            return set()
        if isinstance(stored, dict) and stored.get("share") == "schema":
            self.share = "schema"
            if from_metadata:
                self._acknowledged_share = "schema"
        if problem:
            self._report(problem)
            return set()
        read = set()
        for record in stored["turns"]:
            try:
                entry = _Entry(record, decode(record))
            except Damaged as damage:
                self._report(
                    f"A turn stored in this notebook is damaged ({damage}). It is kept, but not "
                    "used."
                )
                continue
            known = self._entries.get(record["id"])
            if not known or entry.rank > known.rank:
                self._entries[record["id"]] = entry
            if from_metadata:
                self.acknowledge({record["id"]: record["revision"]})
            read.add(record["id"])
        return read

    def stored(self, turn_ids: Iterable[str] | None = None) -> Record:
        """These turns, or all, as the notebook holds them."""
        entries = self._ordered(self._entries if turn_ids is None else turn_ids)
        share = {"share": "schema"} if self.share == "schema" else {}
        return share | {"turns": [e.record for e in entries if not e.private], "version": VERSION}

    def revisions(self) -> dict[str, int]:
        return {key: e.rank[0] for key, e in self._entries.items() if not e.private}

    def unacknowledged(self) -> list[str]:
        known = self._acknowledged
        return [key for key, revision in self.revisions().items() if revision > known.get(key, 0)]

    def pending(self) -> Record | None:
        """The turns that the notebook's metadata may not hold yet."""
        turn_ids = self.unacknowledged()
        if self.locked or not (turn_ids or self.share != self._acknowledged_share):
            return None
        return self.stored(turn_ids)

    def acknowledge(
        self, revisions: Mapping[str, int], *, share: object = None, complete: bool = False
    ) -> None:
        """Note that the metadata holds these turns, and if `complete` that it holds no others."""
        if complete:
            self._acknowledged, self._acknowledged_share = {}, "values"
        if share == "schema":
            self._acknowledged_share = "schema"
        for turn_id, revision in revisions.items():
            if isinstance(revision, int) and revision > self._acknowledged.get(turn_id, 0):
                self._acknowledged[turn_id] = revision

    def _ordered(self, turn_ids: Iterable[str]) -> list[_Entry]:
        entries = (self._entries[key] for key in turn_ids if key in self._entries)
        return sorted(entries, key=attrgetter("place"))

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def _drop_old_results(self) -> None:
        excess = sum(entry.size for entry in self._entries.values()) - SIZE_LIMIT
        if excess <= 0:
            return
        for entry in self._ordered(self._entries)[:-1]:
            if excess > 0 and entry.has_results and not entry.private:
                record = without_results(entry.record) | {"revision": entry.rank[0] + 1}
                smaller = self._entries[entry.record["id"]] = _Entry(record, entry.turn)
                excess -= entry.size - smaller.size


def unreadable(stored: Any) -> str:
    """Why a whole history cannot be read, or nothing."""
    version = stored.get("version") if isinstance(stored, dict) else None
    if type(version) is int and VERSION < version < 10**6:
        return (
            f"This notebook's history is of version {version}, and is left untouched. "
            "Upgrade jupyter-kernel-agent to read it."
        )
    if version != VERSION or version is True or not isinstance(stored.get("turns"), list):
        return (
            "This notebook's history is damaged, and is left untouched. "
            "Restore an earlier copy, or remove it with `jupyter agent strip`."
        )
    return ""
