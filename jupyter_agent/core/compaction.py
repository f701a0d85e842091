"""Earlier turns as messages, made to fit: large results move to files, old turns to a summary."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Message,
    ToolMessage,
    UserMessage,
)
from jupyter_agent.core.options import Share
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.turn import Outcome, Status, Step, Turn

BYTES_A_TOKEN = 3  # on the safe side for tables, code and scripts other than Latin
IMAGE_TOKENS = 1200
LARGE = 600  # characters
WITHHELD = "[An answer from before share=schema was set; withheld.]"


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size // BYTES_A_TOKEN + 4


def tokens(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        total += text_tokens(message.text)
        if isinstance(message, AssistantMessage):
            total += sum(text_tokens(str(call.arguments)) + 10 for call in message.calls)
            total += text_tokens(message.thinking) if message.opaque and message.thinking else 0
        else:
            total += IMAGE_TOKENS * len(message.images)
    return total


def closing(turn: Turn, answer: str) -> AssistantMessage:
    """A turn's last message, from which the model learns of a stop."""
    if turn.status is Status.DONE:
        return AssistantMessage(answer or "[No answer was kept.]")
    reason = turn.reason or "It was stopped."
    return AssistantMessage(f"{answer}\n\n[This turn ended early. {reason}]".strip())


def transcript(turn: Turn, share: Share) -> list[Message]:
    """A turn as messages for any provider."""
    hidden = share == "schema" and turn.share != "schema"  # its words may quote values
    messages: list[Message] = [UserMessage(turn.prompt)]
    own_steps = [] if hidden else [s for s in turn.steps if s.parent is None and s.round]
    for _, grouped in groupby(own_steps, key=lambda step: step.round):
        batch = list(grouped)
        calls = tuple(Call(f"call_{step.id}", step.tool, step.arguments) for step in batch)
        messages.append(AssistantMessage(batch[0].said, calls))
        messages += [_result(call, step) for call, step in zip(calls, batch, strict=True)]
    return [*messages, AssistantMessage(WITHHELD) if hidden else closing(turn, turn.answer)]


def _result(call: Call, step: Step) -> ToolMessage:
    text = step.result or f"[{step.outcome}; the result was not kept]"
    failed = step.outcome is not Outcome.OK
    return ToolMessage(call.id, call.name, text, (), failed, step.schema_result)


class Compactor:
    def __init__(self, workspace: Callable[[], Path]) -> None:
        self._workspace = workspace

    def recap(self, turns: Sequence[Turn], share: Share, room: int) -> list[Message]:
        """The newest turns whole, older ones with results in files, the oldest a line each."""
        kept: list[Message] = []
        left, used = len(turns), 0
        while left:
            messages = transcript(turns[left - 1], share)
            if used + tokens(messages) > room * 0.6:
                messages = [self.shrunk(message) for message in messages]
            if (used := used + tokens(messages)) > room * 0.8:
                break
            kept[:0], left = messages, left - 1
        return [*self._summary(turns[:left], share, room - tokens(kept)), *kept]

    def shrunk(self, message: Message) -> Message:
        """A message without its bulk, and without what only its provider could read."""
        if isinstance(message, UserMessage):
            return UserMessage(head_and_tail(message.text, 4 * LARGE))
        if isinstance(message, AssistantMessage):
            calls = tuple(replace(call, arguments=_brief(call)) for call in message.calls)
            return AssistantMessage(head_and_tail(message.text, 4 * LARGE), calls)
        schema_text = message.schema_text and head_and_tail(message.schema_text, LARGE)
        text = self._spilled(message) if len(message.text) > LARGE else message.text
        return replace(message, text=text, images=(), schema_text=schema_text)

    def _spilled(self, message: ToolMessage) -> str:
        import hashlib

        data = message.text.encode(errors="replace")
        name = f".agent/vars/{hashlib.sha256(data).hexdigest()[:12]}.txt"
        path = self._workspace() / name
        where = f"The whole result is in {name}: read it back if you need it."
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # never write through a link that was left there
            path.write_bytes(data)
        except OSError:
            where = "The rest was dropped to save room."
        return f"{message.text[:200]}…\n[{where} Never repeat a change to see its result.]"

    @staticmethod
    def _summary(turns: Sequence[Turn], share: Share, room: int) -> list[Message]:
        if not turns:
            return []
        lines: list[str] = []
        for turn in reversed(turns):
            hidden = share == "schema" and turn.share != "schema"
            answer = "withheld" if hidden else one_line(turn.answer or turn.reason, 200)
            line = f"- {one_line(turn.prompt, 160)} ({counted(len(turn.steps), 'step')}): {answer}"
            if (room := room - text_tokens(line)) < 50:
                break
            lines.insert(0, line)
        heading = f"Summary of the last {len(lines)} of {counted(len(turns), 'earlier turn')}:"
        return [UserMessage("\n".join([heading, *lines])), AssistantMessage("Noted.")]


def _brief(call: Call) -> dict[str, object]:
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in call.arguments.items()}
    return {
        name: head_and_tail(text, LARGE) if len(text) > 2 * LARGE else call.arguments[name]
        for name, text in texts.items()
    }
