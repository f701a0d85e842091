"""The record that travels in a notebook: its format, its merging, and whose code it holds."""
