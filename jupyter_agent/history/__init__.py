"""What ran in this kernel, and all that follows from it: check, undo, replay and export.

Every kernel imports `recorder`, `natures` and `named_files` at its start, so those stay light.
"""
