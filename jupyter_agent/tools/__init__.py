"""The tool families. Each exports TOOLS, and may export HOOKS and SOURCES."""

FAMILIES = (
    "script",
    "variables",
    "cells",
    "files",
    "shell",
    "web",
    "documents",
    "apps",
    "knowledge",
    "dialogue",
    "modes",
    "plugins",
)
