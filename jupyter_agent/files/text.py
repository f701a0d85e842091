"""A text file, held so that writing it back changes no byte but those edited."""

import re
from pathlib import Path

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen

LARGEST = 20_000_000  # bytes
BOM = "\ufeff"
LINE_END = r"\r\n|\r|\n"
CONTROLS = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def decoded(data: bytes) -> tuple[str, str]:
    """The text and its encoding. Every file tool turns bytes into text here."""
    from bs4.dammit import UnicodeDammit

    if not data:
        return "", "utf-8"
    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, it counts as editors and Python's parser do."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def readable(text: str) -> str:
    """With a replacement character for each half of a surrogate pair, as in a broken name."""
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
    bom: bytes = b""
    encoding: str = "utf-8"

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
        text, encoding = decoded(data)
        if "\0" in text:
            raise ToolError(f"{name} is not text. Use inspect_file or a script.")
        mark = BOM.encode(encoding if encoding.startswith("utf") else "utf-8")
        return cls(text, mark if data.startswith(mark) else b"", encoding)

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

    def encoded(self, text: str) -> bytes:
        try:
            return self.bom + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise ToolError(
                f"The file is saved as {self.encoding}, which cannot hold {letter!a}. "
                "Leave that character out, or convert the file in a script."
            ) from None
