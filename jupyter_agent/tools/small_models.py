"""Two things that small models get wrong: answering without looking, and rewording a format."""

import re

from jupyter_agent.context import ToolContext
from jupyter_agent.core.events import Withdrawn
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import Outcome, Turn
from jupyter_agent.kernel.describe.tables import read_table
from jupyter_agent.kernel.describe.variables import DATA
from jupyter_agent.kernel.objects.kinds import EAGER_TABLES, kind_of

CHECK = (
    "You ran no code, so that answer is a guess. Run Python code on {names} that prints what "
    "was asked."
)
MOST_NAMES, MOST_COLUMNS, MOST_LINES = 8, 500, 12
ABOUT_DATA = re.compile(r"\b(?:columns?|rows?|tables?|data(?:set|frame)?)\b", re.IGNORECASE)
# What stands before a value in a format: `@mean[`, `total=`, `Rows:` or `"count":`.
LABEL = re.compile(r"""[@#$"'<]?[^\W\d](?:[\w.-]| (?=\w)){0,60}+["']? ?[\[(=:>]""")


class SmallModelHook(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx

    def applies(self) -> bool:
        ctx, record = self._ctx, self._ctx.agent.model.capabilities
        is_small = record.loop == "code" or (record.loop == "native" and record.small)
        # Under share=schema the model sees no output, and none may enter its answer.
        return is_small and ctx.options.share == "values" and ctx.options.mode != "plan"


class CheckWithCode(SmallModelHook):
    """An answer about the user's data that took no step is sent back, once."""

    def before_end(self, turn: Turn) -> str | None:
        if turn.rounds > 1 or turn.steps or "```" in turn.answer or not self.applies():
            return None
        data = {n: v for n, v in self._ctx.kernel.variables().items() if kind_of(v) in DATA}
        words = set(re.findall(r"\w+", f"{turn.prompt} {turn.answer}".casefold()))
        named = [name for name, value in data.items() if _is_mentioned(name, value, words)]
        if not (names := named or (list(data) if ABOUT_DATA.search(turn.prompt) else [])):
            return None
        self._ctx.emit(Withdrawn("The model answered without running code, and is asked to check."))
        return CHECK.format(names=", ".join(f"`{name}`" for name in names[:MOST_NAMES]))


def _is_mentioned(name: str, value: object, words: set[str]) -> bool:
    is_table = kind_of(value) in EAGER_TABLES
    columns = read_table(value, MOST_COLUMNS).names if is_table else ()
    spellings = (re.findall(r"\w+", each.casefold()) for each in columns if isinstance(each, str))
    # A column named `a` or `in` is mentioned by every sentence.
    return name.casefold() in words or any(
        len("".join(parts)) > 2 and words.issuperset(parts) for parts in spellings
    )


class KeepFormat(SmallModelHook):
    def amend_answer(self, turn: Turn, answer: str) -> str:
        last = turn.steps[-1] if turn.steps else None
        if not last or last.outcome is not Outcome.OK or self._ctx.agent.delegating:
            return answer
        if self._ctx.agent.toolbox.kind_of(last.tool) is not Kind.SCRIPT or not self.applies():
            return answer
        return with_format(turn.prompt, self._ctx.secrets.redact(last.output), answer)


def with_format(prompt: str, output: str, answer: str) -> str:
    """The answer, unless it drops a format that the prompt spells out and the output follows."""
    lines = output.strip().splitlines()
    labels = [_stated_labels(line, prompt) for line in lines[: MOST_LINES + 1]]
    if not 0 < len(lines) <= MOST_LINES or not all(labels):
        return answer
    if all(label in answer for line in labels for label in line):
        return answer
    printed = "  \n".join(lines)
    only_rewords = "\n\n" not in answer.strip()
    return printed if only_rewords else f"{answer.rstrip()}\n\n{printed}"


def _stated_labels(line: str, prompt: str) -> list[str]:
    """None, unless the line begins with one."""
    found = [match[0] for match in LABEL.finditer(line[:1000]) if match[0] in prompt]
    return found if found and line.lstrip("{[ ").startswith(found[0]) else []


HOOKS = (CheckWithCode, KeepFormat)
