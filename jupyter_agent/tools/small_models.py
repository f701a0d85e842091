"""What small models get wrong: answering without looking, a format, imports and reloading."""

import ast
import re
from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.events import Withdrawn
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import AssistantMessage
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import Outcome, Turn
from jupyter_agent.kernel.describe.variables import DATA
from jupyter_agent.kernel.objects.kinds import EAGER_TABLES, kind_of
from jupyter_agent.kernel.objects.tables import read_table

CHECK = (
    "You ran no code, so that answer is a guess. Run Python code on {names} that prints what "
    "was asked."
)
MOST_NAMES, MOST_COLUMNS, MOST_LINES = 8, 500, 12
ABOUT_DATA = lazy_regex(r"\b(?:columns?|rows?|tables?|data(?:set|frame)?)\b", re.IGNORECASE)
# What stands before a value in a format: `@mean[`, `total=`, `Rows:` or `"count":`.
LABEL = lazy_regex(r"""[@#$"'<]?[^\W\d](?:[\w.-]| (?=\w)){0,60}+["']? ?[\[(=:>]""")
FIELD = lazy_regex(r"(?<!\w)[@#$]\w{1,60}[\[(]|\b[^\W\d]\w{1,60}=(?=[(<\[{])")
CLOSERS = {"[": "]", "(": ")"}
IN_FORMAT = "Now give the answer from that output, with no code, in the stated format: {fields}"
RELOAD = lazy_regex(
    r"""(?m)^(?P<name>\w+) = pd\.read_csv\(["'](?P<file>(?P<table>\w{1,60})\.csv)["']\)"""
    r" *(?:#.*)?\n"
)
IMPORTS = {
    "math": "import math",
    "plt": "import matplotlib.pyplot as plt",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "sns": "import seaborn as sns",
    "stats": "from scipy import stats",
}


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
    """A format that the script printed is kept; one that nothing follows is asked for, once."""

    def before_turn(self, turn: Turn) -> None:
        self._asked = False

    def amend(self, turn: Turn, message: AssistantMessage) -> AssistantMessage:
        if message.calls or (output := self._last_output(turn)) is None:
            return message
        return replace(message, text=with_format(turn.prompt, output, message.text))

    def before_end(self, turn: Turn) -> str | None:
        if self._asked or not self._last_output(turn) or not (fields := format_fields(turn.prompt)):
            return None
        if any(field in turn.answer for field in fields):
            return None
        self._asked = True
        self._ctx.emit(
            Withdrawn("The answer was not in your format, so the model was asked again.")
        )
        return IN_FORMAT.format(fields=" ".join(f"{f}…{CLOSERS.get(f[-1], '')}" for f in fields))

    def _last_output(self, turn: Turn) -> str | None:
        """None unless the last step is a small model's script that succeeded."""
        agent, last = self._ctx.agent, turn.steps[-1] if turn.steps else None
        if not last or last.outcome is not Outcome.OK or agent.delegating:
            return None
        is_script = agent.toolbox.kind_of(last.tool) is Kind.SCRIPT
        return self._ctx.secrets.redact(last.output) if is_script and self.applies() else None


def format_fields(prompt: str) -> list[str]:
    """How each field begins, in a format that the prompt introduces with that word."""
    stated = re.split(r"(?i)\bformat(?: is| of)? ?:", prompt)
    return list(dict.fromkeys(FIELD.findall(stated[-1])))[:MOST_LINES] if stated[1:] else []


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


class MendScript(SmallModelHook):
    """Two errors after which a small model only sends the same script again."""

    def amend(self, turn: Turn, message: AssistantMessage) -> AssistantMessage:
        if len(message.calls) != 1 or self._ctx.agent.model.capabilities.loop != "code":
            return message
        (call,) = message.calls
        if call.name != "run_script" or not isinstance(source := call.arguments.get("source"), str):
            return message
        namespace = self._ctx.kernel.namespace
        source = with_imports(without_reloading(source, turn.prompt, namespace), namespace)
        arguments = {**call.arguments, "source": source}
        return replace(message, calls=(replace(call, arguments=arguments),))


def without_reloading(source: str, prompt: str, namespace: Mapping[str, object]) -> str:
    """Use the loaded table where the script reads a file that it has named after that table."""

    def mended(line: re.Match[str]) -> str:
        table, is_real = line["table"], line["file"] in prompt or Path(line["file"]).exists()
        if is_real or kind_of(namespace.get(table)) != "pandas":
            return line[0]
        return "" if line["name"] == table else f"{line['name']} = {table}.copy()\n"

    return RELOAD.sub(mended, source)


def with_imports(source: str, defined: Container[str]) -> str:
    """With the usual import of each library that the script uses and nothing defines."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return source
    used = {n.value.id for n in nodes if type(n) is ast.Attribute and type(n.value) is ast.Name}
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    bound |= {n.asname or n.name for n in nodes if isinstance(n, ast.alias)}
    bound |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    missing = (name for name in IMPORTS if name in used - bound and name not in defined)
    return "\n".join([*(IMPORTS[name] for name in missing), source])


HOOKS = (CheckWithCode, KeepFormat, MendScript)
