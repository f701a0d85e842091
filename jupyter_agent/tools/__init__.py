"""The tool families. Each exports TOOLS, and may export HOOKS and SOURCES."""
