"""Paths, text, writing and processes: what the tools stand on."""
