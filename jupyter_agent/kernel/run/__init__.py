"""Executing a script, with every patch of the process that this takes."""
