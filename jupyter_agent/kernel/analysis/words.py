"""The words of a prompt or a script, among which variables and labels are looked for."""

from jupyter_agent.core.loading import lazy_regex

WORD = lazy_regex(r"\w+")
