"""Writing a file all or nothing."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """A new file beside `path`, which takes its place and its permissions if all goes well.

    A `private` one is at no moment readable by another user.
    """
    beside = path.with_name(f".agent-{os.urandom(6).hex()}.tmp")
    try:
        beside.touch(0o600 if private else 0o666, exist_ok=False)
        mode = stat.S_IMODE((beside if private or not path.exists() else path).stat().st_mode)
        beside.chmod(mode | stat.S_IWUSR)
        yield beside
        beside.chmod(mode)
        beside.replace(path)
    finally:
        beside.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes, private: bool = False) -> None:
    with replacing(path, private) as beside, beside.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
