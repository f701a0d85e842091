"""Talking to models: one file a wire protocol, behind `registry.Models`."""
