"""Deciding, without running it, whether a script only looks at the user's data."""

from jupyter_agent.kernel.analysis.lookonly.verdict import Verdict, judge

__all__ = ["Verdict", "judge"]
