"""The tool families. Each may export TOOLS, HOOKS and SOURCES.

A tool is a function under `@tool(...)`. Its `effects` tell the gate what a call would do, `usable`
hides it where it cannot work, and it raises `ToolError` for a failure that the model should read.
A `core=True` tool is in every request; a test keeps those and the system prompt under 6,000
characters. A hook takes the `ToolContext`. A source has a `name` and `describe(occasion)`, and
adds to a turn's first message only what has changed.

Families are imported before the first request, so import heavy libraries inside the function.
"""

FAMILIES = (
    "script",
    "sql",
    "variables",
    "inspections",
    "cells",
    "files",
    "shell",
    "web",
    "documents",
    "apps",
    "knowledge",
    "dialogue",
    "small_models",
    "modes",
    "on_demand",
    "plugins",
)
