"""Putting variables back after a failed script, and on `/undo`."""

from jupyter_agent.kernel.snapshots.vault import Committed, Snapshot, Vault

__all__ = ["Committed", "Snapshot", "Vault"]
