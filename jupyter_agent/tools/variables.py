"""What the model learns of variables without running code."""

import re
import traceback
from difflib import get_close_matches

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import BadArgument, ToolError
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.text import decoded
from jupyter_agent.kernel import describe

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\ud7ff"  # Thai, Chinese and the like
# Compiled only for a prompt with an @, since its wide ranges take milliseconds.
MENTION = rf"""(?<![^\W{UNSPACED}])(?<!@)@(?:"([^"\n]+)"|([\w~./\\-]*\w))"""
MOST_ATTACHMENTS = 8


@tool(
    mutates=False,
    inspects="name",
    headline="Inspecting {name}",
    kind=Kind.READ,
    core=True,
    keeps_schema=True,
)
def inspect_variable(ctx: ToolContext, name: str) -> Result:
    """Profile a variable: nulls, ranges, distinct and common values, or a database's tables."""
    variables, share = ctx.kernel.variables(), ctx.options.share
    if name not in variables:
        close = get_close_matches(name, variables, 3) if share == "values" else []
        missing = f"There is no variable named {name}."
        if close:  # a script may have made these names out of data
            raise ToolError(f"{missing} Did you mean {', '.join(close)}?")
        raise BadArgument(f"{missing} Pass a name, not an expression.")
    text = describe.profile(name, variables[name], share, ctx.kernel.labels)
    return Result(text, schema_text=text if share == "schema" else None)


class Variables(describe.Variables):
    def __init__(self, ctx: ToolContext) -> None:
        kernel = ctx.kernel
        super().__init__(
            kernel.variables, kernel.ownership.agent_made, kernel.labels, kernel.temporaries
        )


class LastError:
    name = "last error"

    def __init__(self, ctx: ToolContext) -> None:
        self._kernel = ctx.kernel
        self._told = -1

    def describe(self, occasion: Occasion) -> str:
        error, number = self._kernel.last_error, self._kernel.errors_seen
        if error is None or (number == self._told and not occasion.fresh):
            return ""
        if not occasion.preview:
            self._told = number
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"  {f.line}" for f in frames if f.line and "-packages" not in f.filename]
        last = "".join(traceback.format_exception_only(error)).strip()
        said = type(error).__name__ if occasion.share == "schema" else last
        text = "\n".join(["The last error in one of the user's cells:", *lines[-4:], said])
        return head_and_tail(text, occasion.budget // 3)


class Attachments:
    """`@name` in a prompt, where a variable or a file has that name."""

    name = "attached"

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx

    def describe(self, occasion: Occasion) -> str:
        self._ctx.kernel.labels.allow_text(occasion.turn.prompt)
        mentions = re.findall(MENTION, prompt) if "@" in (prompt := occasion.turn.prompt) else ()
        names = dict.fromkeys(a or b for a, b in mentions)
        texts = [text for name in list(names)[:50] if (text := self._longest(name, occasion))]
        room = occasion.budget * 2 // max(len(texts := texts[:MOST_ATTACHMENTS]), 1)
        return "\n\n".join(head_and_tail(text, room) for text in texts)

    def _longest(self, mention: str, occasion: Occasion) -> str:
        """In a script without spaces, the sentence runs on straight after the name."""
        ends = [found.start() for found in re.finditer(f"(?<=.)[{UNSPACED}]", mention[:80])]
        texts = (self._attach(mention[:end], occasion) for end in [len(mention), *ends[::-1]])
        return next(filter(None, texts), "")

    def _attach(self, name: str, occasion: Occasion) -> str:
        ctx, variables = self._ctx, self._ctx.kernel.variables()
        path = paths.resolve(ctx, name) if paths.is_readable(ctx, name) else None
        if name not in variables and path and path.is_file():
            heading = f"File {one_line(name)}, {path.stat().st_size:,} bytes"
            if occasion.share == "schema":
                return heading
            with path.open("rb") as file:
                data = file.read(size := 4 * occasion.budget)
            # Half a character at the cut would look like another encoding.
            data = data.rpartition(b"\n")[0] or data if len(data) == size else data
            start = decoded(data)[0].replace("\r\n", "\n")[: occasion.budget]
            return f"{heading}; use inspect_file." if "\0" in start else f"{heading}:\n{start}"
        if (name := name.partition(".")[0]) in variables:
            return describe.profile(name, variables[name], occasion.share, ctx.kernel.labels)
        return ""


TOOLS = (inspect_variable,)
SOURCES = (Variables, LastError, Attachments)
