"""What the model is shown of a cell, and what of its reply becomes ghost text."""

import re
from collections.abc import Sequence
from pathlib import Path

from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import Request, UserMessage
from jupyter_agent.core.options import Share
from jupyter_agent.core.secrets import MASK, Secrets, is_secret_name
from jupyter_agent.core.turn import Turn
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.describe import Variables
from jupyter_agent.kernel.live import LiveKernel
from jupyter_agent.kernel.objects.kinds import EAGER_TABLES, kind_of

SYSTEM = Path(__file__).with_suffix(".md").read_text("utf-8").strip()
CURSOR = "<cursor>"
BEFORE, AFTER, EARLIER, A_VARIABLE = 3_000, 500, 1_500, 1_500  # characters
MOST_MENTIONED, MOST_TABLES, MOST_NAMES = 4, 2, 40
MOST_TOKENS, MOST_LINES = 128, 8
# A text that is given a name, as in `password = "…"` or `{"token": "…"}`. It may be unfinished.
NAMED_TEXT = re.compile(
    r"""\b(\w+)(['"]?\]?(?:: *str)? *[=:] *[rbf]{0,2})('''|\"\"\"|['"])((?s:.*?))(?=\3|\Z)"""
)


@frozen
class Place:
    """The cell on both sides of the cursor, and the code cells above it."""

    before: str
    after: str = ""
    earlier: Sequence[str] = ()


class Prompter:
    def __init__(self, kernel: LiveKernel, secrets: Secrets) -> None:
        self._kernel, self._secrets = kernel, secrets

    def request(self, place: Place, share: Share) -> Request:
        self._secrets.refresh()
        # Masked before it is cut, and before the cursor can split a secret in two.
        whole = self._masked(place.before + place.after)
        before, after = self._masked(place.before), self._masked(place.after)
        if before + after != whole:
            before, after = before.rpartition("\n")[0] + "\n", ""
        earlier = "\n\n".join(map(self._masked, place.earlier))[-EARLIER:]
        parts = [
            self._secrets.scrub(self._variables(place.before, share)),
            earlier and f"Earlier cells:\n{earlier}",
            f"This cell:\n{before[-BEFORE:]}{CURSOR}{after[:AFTER]}",
        ]
        text = "\n\n".join(filter(None, parts))
        return Request(SYSTEM, (UserMessage(text),), max_output_tokens=MOST_TOKENS)

    def _masked(self, code: str) -> str:
        position, kept = 0, []
        for found in re.finditer(r"\b\w+", code):
            text = NAMED_TEXT.match(code, found.start()) if found.start() >= position else None
            if text and is_secret_name(text[1]):
                kept += [code[position : text.start(4)], MASK]
                position = text.end()
        return self._secrets.scrub("".join([*kept, code[position:]]))

    def _variables(self, code: str, share: Share) -> str:
        """In full, those nearest before the cursor and the newest tables. The rest by name."""
        kernel, variables = self._kernel, self._kernel.variables()
        if share == "schema":
            kernel.labels.trust(
                v for n, v in variables.items() if not kernel.ownership.agent_made(n)
            )
        near = dict.fromkeys(
            word for word in WORD.findall(code[-BEFORE:])[::-1] if word in variables
        )
        tables = [name for name in reversed(variables) if kind_of(variables[name]) in EAGER_TABLES]
        chosen = sorted({*[*near][:MOST_MENTIONED], *tables[:MOST_TABLES]})
        lines = [self._describe(name, variables[name], share) for name in chosen]
        others = [name for name in reversed(variables) if name not in chosen][:MOST_NAMES]
        if share == "schema":
            others = [kernel.labels.show_name(n, kernel.ownership.agent_made(n)) for n in others]
        lines += [f"Other names: {', '.join(others)}"] if others else []
        return "\n".join(["Variables in the kernel:", *lines]) if lines else ""

    def _describe(self, name: str, value: object, share: Share) -> str:
        """Afresh each time: a widget's callback or a thread can change a table between cells."""
        kernel = self._kernel
        source = Variables(lambda: {name: value}, kernel.ownership.agent_made, kernel.labels)
        text = source.describe(Occasion(Turn(""), True, A_VARIABLE, share, preview=True))
        return text.partition("\n")[2]  # without its heading


def insertion(reply: str, place: Place) -> str:
    """Models restate the line, or all of the cell, or only go on from the cursor."""
    fenced = re.search(r"```\w*\n(.*?)(?:\n?```|\Z)", reply, re.DOTALL)
    code = (fenced[1] if fenced else reply).replace(CURSOR, "").strip("\n`").rstrip()
    line = place.before.rpartition("\n")[2]
    typed, rest = line.lstrip(), place.after.partition("\n")[0].strip()
    if (above := place.before.removesuffix(line).strip()) and code.startswith(above):
        code = code[len(above) :].lstrip("\n")
    if code.lstrip().startswith(typed):
        code = code.lstrip()[len(typed) :]
    elif code.lstrip()[:4] == typed[:4] and len(typed) > 4:
        return ""  # it rewrote what the user had typed
    else:
        word = re.search(r"\w*\Z", typed)
        code = code.removeprefix(word[0] if word else "")
    lines = code.split("\n")[:MOST_LINES]
    if rest:  # in the middle of a line, only up to what is there already
        lines = [lines[0].rpartition(rest)[0] if rest in lines[0] else lines[0]]
    elif (following := place.after.strip().partition("\n")[0]) in map(str.strip, lines[1:]):
        lines = lines[: [*map(str.strip, lines)].index(following, 1)] if following else lines
    text = "\n".join(lines).rstrip()
    return "" if MASK in text or "<label " in text else text
