"""Failed scripts as code mode tells them. A small model copies whatever code it last saw."""

import re
from collections.abc import Sequence
from dataclasses import replace

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import AssistantMessage, Message, ToolMessage, UserMessage

ERROR = lazy_regex(r"^[\w.]*(?:Error|Exception)\b", re.MULTILINE)
FIX = "Write corrected code."
START_AGAIN = "The same code was tried more than once, and failed:\n{}\nWrite it another way."


def without_repeats(messages: Sequence[Message]) -> list[Message]:
    """A script that failed again unchanged is left out, and only its error is told."""
    told: list[Message] = []
    failed, shown = "", False  # the script that has just failed, and whether `told` has it
    for message in messages:
        source = _script(told[-1]) if told and isinstance(message, ToolMessage) else ""
        if not (source and isinstance(message, ToolMessage) and message.is_error):
            failed = failed if isinstance(message, AssistantMessage) else ""
            told.append(message)
        elif not ERROR.search(message.text):  # a denial must not be met with other code
            told.append(message)
            failed = ""
        elif source == failed:
            del told[-3 if shown else -2 :]
            told.append(UserMessage(START_AGAIN.format(_without_code(message.text, source))))
            shown = False
        else:
            told.append(replace(message, text=f"{message.text}\n{FIX}"))
            failed, shown = source, True
    return told


def _script(message: Message) -> str:
    calls = message.calls if isinstance(message, AssistantMessage) else ()
    is_script = len(calls) == 1 and calls[0].name == "run_script"
    return str(calls[0].arguments.get("source", "")) if is_script else ""


def _without_code(report: str, source: str) -> str:
    code = {line.strip() for line in source.splitlines()}
    lines = (line for line in report.splitlines() if line.strip(" ^~") and line.strip() not in code)
    return "\n".join(line for line in lines if not line.startswith(("Traceback", "  File ")))
