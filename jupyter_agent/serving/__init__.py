"""This kernel, offered to an outside agent: `/serve` in the kernel, `jupyter agent mcp` outside.

client → bridge.py (its own process) → server.py (a queue) → a turn whose model is caller.py
"""
