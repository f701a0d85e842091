"""ZIP archives. A member is copied to a name of our choosing, so its own name leads nowhere."""

import shutil
import stat
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.tools.documents.findings import Finding, Source

MOST_MEMBERS = 10_000
LARGEST_UNPACKED = 250_000_000  # one member, or a whole workbook or Word file
LISTED = 100


@contextmanager
def opened(source: Source) -> Iterator[zipfile.ZipFile]:
    with zipfile.ZipFile(source.path) as archive:
        if (count := len(archive.infolist())) > MOST_MEMBERS:
            raise ToolError(
                f"{source.name} has {count:,} members, over the limit of {MOST_MEMBERS:,}. "
                "Open it with zipfile in a script."
            )
        yield archive


def check_package(source: Source) -> None:
    """Workbooks and Word files are archives that their readers unpack whole."""
    with opened(source) as archive:
        _check_size(source.name, sum(member.file_size for member in archive.infolist()))


def _check_size(name: str, size: int) -> None:
    if size > LARGEST_UNPACKED:
        raise ToolError(
            f"{name} unpacks to {size:,} bytes, over the limit of {LARGEST_UNPACKED:,}. "
            "Read it in pieces in a script."
        )


def list_archive(source: Source, _part: str) -> Finding:
    with opened(source) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    total = sum(member.file_size for member in members)
    summary = f"{source.name}: {counted(len(members), 'member')}, {total:,} bytes unpacked"
    lines = [f"{one_line(m.filename, 200)} ({m.file_size:,} bytes)" for m in members[:LISTED]]
    if more := len(members[LISTED:]):
        lines.append(f"and {more:,} more")
    if unsafe := sum(map(_escapes, members)):
        lines.append(f"Note: {unsafe:,} of them are links or lead outside; do not extract those.")
    lines.append("Pass a member's name as part to look inside it.")
    return Finding(summary, "\n".join([summary, *lines]), summary)


def _escapes(member: zipfile.ZipInfo) -> bool:
    path = PureWindowsPath(member.filename)  # which knows both kinds of slash
    return bool(path.anchor) or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16)


@contextmanager
def member_of(source: Source, name: str) -> Iterator[Source]:
    with opened(source) as archive, tempfile.TemporaryDirectory() as folder:
        if name not in archive.namelist():
            raise ToolError(f"{source.name} has no member {name!r}. Inspect it to list them.")
        member = archive.getinfo(name)
        if member.flag_bits & 1:
            raise ToolError(f"{name} is encrypted. Ask the user to unpack it.")
        _check_size(name, member.file_size)  # zipfile reads no more than the declared size
        suffix = PurePosixPath(name).suffix
        copy = Path(folder, "member" + (suffix if suffix[1:].isalnum() else ""))
        with archive.open(member) as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        argument = f"zipfile.ZipFile({source.argument}).open({name!r})"
        yield Source(copy, f"{name} in {source.name}", argument, ("zipfile",))
