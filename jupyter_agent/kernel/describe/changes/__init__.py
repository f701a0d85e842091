"""Measuring how a table differs from what it was."""
