"""The tool families. Each may export TOOLS, HOOKS and SOURCES."""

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
