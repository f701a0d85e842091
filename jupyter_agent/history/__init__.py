"""What ran in this kernel, and all that follows from it: check, undo, replay and export.

Every kernel imports `recorder`, and what that imports, at its start, so those stay light.
"""
