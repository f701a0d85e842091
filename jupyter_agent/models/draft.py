"""A reply while it streams in, the same for every protocol."""

import json
import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from jupyter_agent.core.events import CallDelta, ModelEvent, TextDelta, ThinkingDelta
from jupyter_agent.core.messages import LARGEST_ARGUMENTS, TOO_LARGE, Call, Finish
from jupyter_agent.models.arguments import read_arguments

CUT_SHORT = "The reply reached the token limit before this call was whole."


@dataclass
class PartialCall:
    index: int
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    size: int = 0
    problem: str = ""

    def whole(self) -> dict[str, Any] | None:
        """Its arguments, if they have all arrived."""
        last = next(filter(str.strip, reversed(self.fragments)), "")
        return whole_object("".join(self.fragments)) if last.rstrip().endswith("}") else None


class Draft:
    """Values come straight from the wire, so a wrong type raises TypeError here."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.thinking: list[str] = []
        self.partial: dict[Hashable, PartialCall] = {}
        self.tokens: dict[str, int] = {}  # fields of Usage
        self.cost: float | None = None
        self.finish: Finish | None = None  # until it is set, the stream is incomplete
        self.ended = False  # nothing more will come
        self.overrun = False  # nothing more is wanted
        self.events: list[ModelEvent] = []

    def say(self, text: Any) -> None:
        if text:
            self.events.append(TextDelta(whole(text)))
            self.text.append(text)

    def think(self, text: Any) -> None:
        if text:
            self.events.append(ThinkingDelta(whole(text)))
            self.thinking.append(text)

    def call(self, key: Hashable, id: Any = "", name: Any = "", arguments: Any = "") -> PartialCall:
        """Begin or continue a call. `arguments` is a fragment of JSON, or a whole value."""
        call = self.partial.setdefault(key, PartialCall(len(self.partial)))
        call.id, call.name = call.id or whole(id or ""), call.name or whole(name or "")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        call.size += len(arguments.encode(errors="replace"))
        if call.size > LARGEST_ARGUMENTS:
            call.fragments, call.problem, self.overrun = [], TOO_LARGE, True
        else:
            call.fragments.append(arguments)
            self.events.append(CallDelta(call.index, call.name, whole(arguments)))
        return call

    def count(self, **tokens: Any) -> None:
        """Record token counts. They are totals so far, never increments."""
        for name, number in tokens.items():
            if number is not None:
                self.tokens[name] = min(max(0, int(number)), 10**12)

    def calls(self) -> tuple[Call, ...]:
        calls: dict[str, Call] = {}
        for call in self.partial.values():
            text = whole("".join(call.fragments))
            arguments, problem = read_arguments(text)
            if self.finish is Finish.LENGTH and (problem or not text):
                problem = CUT_SHORT
            if not call.name:
                problem = "The call names no tool."
            id = call.id if call.id and call.id not in calls else f"call_{os.urandom(8).hex()}"
            calls[id] = Call(id, call.name or "unnamed", arguments, call.problem or problem)
        return tuple(calls.values())


def whole_object(text: str) -> dict[str, Any] | None:
    arguments, problem = read_arguments(text)
    return None if problem else arguments


def whole(text: Any) -> str:
    """Join surrogate pairs that were split between events, and replace the halves left over."""
    if not isinstance(text, str):
        raise TypeError("text was expected")
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
