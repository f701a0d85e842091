"""A text file, held so that writing it back changes no byte but those edited."""

import re
from pathlib import Path

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen

LARGEST = 20_000_000  # bytes
BOM = "\ufeff"
LINE_END = r"\r\n|\r|\n"
CONTROLS = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, it counts as editors and Python's parser do."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def readable(text: str) -> str:
    """With a replacement character for each byte that was not UTF-8."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def listed(name: str) -> str:
    """A file's name in a list, where a line break in it would forge another entry."""
    return repr(name) if re.search(CONTROLS, name) else name


def numbered(lines: list[str], first: int) -> list[str]:
    bare = (line.rstrip("\r\n") for line in lines)
    return [f"{number}\t{readable(line)}" for number, line in enumerate(bare, first)]


@frozen
class TextFile:
    text: str
    bom: str = ""

    @classmethod
    def load(cls, path: Path, name: str) -> "TextFile":
        if not path.exists():
            raise ToolError(f"{name} does not exist. Find it with glob or list_files.")
        if not path.is_file():
            raise ToolError(f"{name} is a folder or a device. Name a file.")
        try:
            if (size := path.stat().st_size) > LARGEST:
                raise ToolError(
                    f"{name} has {size:,} bytes, over the limit of {LARGEST:,}. "
                    "Use inspect_file or a script."
                )
            data = path.read_bytes()
        except OSError as error:
            raise ToolError(f"Could not read {name}: {error.strerror}.") from None
        if b"\0" in data:
            raise ToolError(f"{name} is not UTF-8 text. Use inspect_file or a script.")
        text = data.decode(errors="surrogateescape")
        return cls(text.removeprefix(BOM), BOM if text.startswith(BOM) else "")

    def with_own_ends(self, text: str) -> str:
        """New text, with the line end that this file uses most."""
        both = self.text.count("\r\n")
        ends = {
            "\n": self.text.count("\n") - both,
            "\r\n": both,
            "\r": self.text.count("\r") - both,
        }
        usual = max(ends, key=ends.__getitem__)
        return re.sub(LINE_END, usual, text) if ends[usual] else text

    def is_garbled_by(self, text: str) -> bool:
        """In a file that is not UTF-8: letters put in as UTF-8, or its own lost on the way."""
        if readable(self.text) == self.text:
            return False
        added = {letter for letter in set(text) - set(self.text) if not letter.isascii()}
        return "\ufffd" in added or (bool(added) and readable(text) != text)

    def encoded(self, text: str) -> bytes:
        try:
            return (self.bom + text).encode(errors="surrogateescape")
        except UnicodeEncodeError:
            raise ToolError("The new text holds half of a surrogate pair. Remove it.") from None
