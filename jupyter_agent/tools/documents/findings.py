"""What every reader is given, and what it hands back."""

from pathlib import Path

from jupyter_agent.core.loading import frozen

TEXT_LIMIT = 12_000  # characters of one answer


@frozen
class Source:
    path: Path  # where the bytes are now; a temporary file for a member of an archive
    name: str  # for messages
    argument: str  # Python code for it, as a loading line passes it to a reader
    imports: tuple[str, ...] = ()  # the modules that `argument` needs

    def line(self, expression: str, *imports: str) -> str:
        modules = ", ".join(sorted({*self.imports, *imports}) + ["pandas as pd"])  # noqa: RUF005
        return f"import {modules}; df = {expression}"


@frozen
class Note:
    """Something to know about a file. Only `example` may quote a value."""

    text: str
    example: str = ""

    def worded(self, values: bool) -> str:
        return f"Note: {self.text}" + (f" ({self.example})." if values and self.example else ".")


@frozen
class Finding:
    summary: str
    text: str
    schema_text: str | None = None  # the same without any value; None where that is not possible
