"""Which version of a file is on disk, told by its size and time."""

import os

# A file that undo puts back gets a new time, which build tools and editors need to notice it.
_PUT_BACK: dict[tuple[int, int, int], int] = {}


def version_time(status: os.stat_result) -> int:
    """When this content was written. For a file that was put back, when it first was."""
    return _PUT_BACK.get(_identity(status), status.st_mtime_ns)


def note_put_back(now: os.stat_result, then: os.stat_result) -> None:
    _PUT_BACK[_identity(now)] = version_time(then)


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
