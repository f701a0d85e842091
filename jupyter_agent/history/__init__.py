"""What ran in this kernel, and all that follows from it: check, undo, replay and export.

Every kernel imports `recorder` and `natures` at its start, so those two import next to nothing.
"""
