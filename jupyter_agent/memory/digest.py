"""A digest of a step's output that ignores what differs between any two runs."""

import hashlib
import re

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.text import ANSI

ADDRESS = lazy_regex(r"\b0x[0-9a-fA-F]{6,16}\b")
CELL_FILE = lazy_regex(r"ipykernel_\d+[/\\]\d+\.py|<ipython-input-[\w-]{1,40}>")
UNIT = r" ?(?:[nµμum]?s|secs?|seconds?|min)\b"
DURATION = lazy_regex(rf"(?<![\w.])\d[\d.]{{0,24}}{UNIT}")
TIMING = lazy_regex(r"\b(?:took|elapsed|(?:done|finished|completed|fitted|trained|ran) in|"
                    r"(?:run|fit|training|execution) ?time|time(?: taken)?:)", re.I)  # fmt: skip
PRINTED_AT = lazy_regex(r"\b(Date|Time): +(?:\w{3}, \d\d \w{3} \d{4}|\d\d:\d\d:\d\d)")
# Its first line; then, if they follow soon, more of its message and the source line that it quotes.
WARNING = lazy_regex(r"^\S.{0,400}?:\d+: \w*Warning: .*(?:(?:\n.*){0,15}?\n  \S.*)?", re.MULTILINE)
NOISE = lazy_regex(
    r"^(?:CPU times|Wall time):|per loop \(mean|\d%\|.{0,200}\||\dit \[\d|[\d?] ?(?:it/s|s/it)\]"
    r"|^\[[#=> .]{10,}\]|━{5}|^\[Parallel\(n_jobs"
)
# Stored digests were made when a chart's structure was not told, and must still match.
CHARTS = {
    lazy_regex(r"^\[A plotly chart.*(?:\n(?:- |[xy]axis).*)*", re.MULTILINE): (
        "[Displayed as application/vnd.plotly.v1+json, which you cannot see]"
    ),
    lazy_regex(r"^\[An Altair .*(?:\n- .*)*", re.MULTILINE): "alt.Chart(...)",
}


def normalised(output: str) -> str:
    kept = []
    for structure, stored in CHARTS.items():
        output = structure.sub(stored, output)
    for whole in WARNING.sub("", ANSI.sub("", output).replace("\r\n", "\n")).split("\n"):
        line = whole.rpartition("\r")[2].rstrip()
        if not line or NOISE.search(line):
            continue
        if TIMING.search(line):
            line = DURATION.sub("<time>", line)
        kept.append(PRINTED_AT.sub(r"\1", CELL_FILE.sub("<cell>", ADDRESS.sub("0x", line))))
    return "\n".join(kept)


def digest(output: str) -> str:
    return hashlib.sha256(normalised(output).encode(errors="replace")).hexdigest()[:16]


def prompt_digest(prompt: str) -> str:
    """What the tombstone of an undone turn keeps of its prompt."""
    return hashlib.sha256(prompt.encode(errors="replace")).hexdigest()[:12]
