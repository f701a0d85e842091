"""A warning that comes again is counted, so that it cannot crowd out what a script prints."""

from collections import Counter
from types import FrameType

from jupyter_agent.core.text import one_line

WARNERS = frozenset({"logging", "warnings", "_py_warnings"})
MOST_KINDS = 1_000  # of warnings remembered
MOST_NAMED = 10


class Repeats:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def is_repeat(self, text: str, writer: FrameType) -> bool:
        """Only for warnings and log records: other equal lines may be the script's result."""
        if writer.f_globals.get("__name__") not in WARNERS or not text.strip():
            return False
        if text in self._counts or len(self._counts) < MOST_KINDS:
            self._counts[text] += 1
        return self._counts[text] > 1

    def repeated(self) -> list[tuple[str, int]]:
        return [(text, count) for text, count in self._counts.most_common() if count > 1]


def tally(repeated: list[tuple[str, int]]) -> str:
    lines = [
        f"[Shown once, but came {count:,} times: {one_line(_message(text), 100)}]\n"
        for text, count in repeated[:MOST_NAMED]
    ]
    if (more := len(repeated) - MOST_NAMED) > 0:
        lines.append(f"[{more:,} other warnings also came more than once]\n")
    return "".join(lines)


def _message(text: str) -> str:
    """Without the file name that Python puts before a warning, or the code that it puts after."""
    line = text.strip().partition("\n")[0]
    return line.partition("Warning: ")[2] or line
