"""Putting variables back after a failed script, and on `/undo`."""

from jupyter_agent.kernel.snapshots.store import Committed, Snapshot, SnapshotStore

__all__ = ["Committed", "Snapshot", "SnapshotStore"]
