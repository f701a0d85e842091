"""What a protocol's file provides, and the reading of a stream that they all share."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

from jupyter_agent.core.events import ModelEvent
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Finish,
    Image,
    Opaque,
    Reply,
    Request,
    Usage,
)
from jupyter_agent.core.options import Effort
from jupyter_agent.models import framing
from jupyter_agent.models.draft import Draft, whole
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.failures import Cause, Failure, refusal, reported
from jupyter_agent.models.history import Echo
from jupyter_agent.models.providers import Provider

Json = dict[str, Any]
Fetch = Callable[[str, Json | None], Any]  # a path, and a body if it is to be posted
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@frozen
class Target:
    provider: Provider
    model: str
    facts: Facts
    effort: Effort | None = None
    temperature: float | None = None

    @property
    def name(self) -> str:
        return f"{self.provider.name}:{self.model}"


class Wire(ABC):
    """One attempt at one request. Bodies put the messages last, so that their bytes repeat."""

    key_header: ClassVar[str] = "authorization"
    headers: ClassVar[dict[str, str]] = {}
    is_sse: ClassVar[bool] = True

    def __init__(self, target: Target) -> None:
        self.target, self.draft = target, Draft()

    @classmethod
    def assume(cls, model: str) -> Facts:
        """What the model's name alone tells."""
        return Facts()

    @classmethod
    def describe(cls, provider: Provider, model: str, fetch: Fetch) -> Facts:
        """What the provider's own metadata tells."""
        return Facts()

    @property
    def id_form(self) -> str:
        return r"[a-zA-Z0-9_-]{1,64}"

    @property
    @abstractmethod
    def path(self) -> str: ...

    @abstractmethod
    def body(self, request: Request) -> Json:
        """The request's messages have been through `history.prepared`."""

    @abstractmethod
    def take(self, event: Json) -> None:
        """Add one event to the draft."""

    def as_events(self, reply: Any) -> Iterable[Json]:
        """A whole reply, from a server that ignores `stream`. Raises if it is no reply."""
        raise ValueError

    def conclude(self, calls: tuple[Call, ...]) -> tuple[tuple[Call, ...], Any]:
        """The calls as the loop should see them, and what must be echoed in later requests."""
        return calls, None

    def read(self, chunks: Iterable[bytes], emit: Callable[[ModelEvent], None]) -> Reply:
        draft = self.draft
        for text in self._texts(chunks):
            try:
                self._take_text(text)
            except MALFORMED:
                raise Failure(Cause.GARBLED, "an event is malformed or cut short") from None
            events, draft.events = draft.events, []
            for event in events:
                emit(event)
            if draft.ended or draft.overrun:
                break
        if draft.finish is None and not draft.overrun:
            raise Failure(Cause.CUT)
        try:
            return self._reply()
        except MALFORMED:
            raise Failure(Cause.GARBLED, "its parts do not fit together") from None

    def _texts(self, chunks: Iterable[bytes]) -> Iterator[str]:
        first, chunks = framing.first_byte(chunks)
        try:
            if not self.is_sse:
                yield from framing.lines(chunks)
            elif first in (b"{", b"["):
                yield from map(json.dumps, self._unstreamed(framing.document(chunks)))
            else:
                yield from (framing.amazon_events if first == b"\0" else framing.events)(chunks)
        except MALFORMED:
            raise Failure(Cause.GARBLED, "an event is malformed or cut short") from None

    def _unstreamed(self, text: str) -> list[Json]:
        try:
            return list(self.as_events(json.loads(text)))
        except MALFORMED:
            raise refusal(200, text, {}) from None

    def _take_text(self, text: str) -> None:
        if text.strip() == "[DONE]":
            self.done()
            return
        event = json.loads(text, parse_constant=lambda _: None)
        if event.get("error") or "error" in (event.get("type"), event.get("object")):
            raise reported(event)
        self.take(event)

    def done(self) -> None:
        """The stream said [DONE]."""
        self.draft.ended = True

    def _reply(self) -> Reply:
        draft = self.draft
        calls, parts = self.conclude(draft.calls())
        opaque = None
        if parts and not draft.overrun:
            echo = Echo(os.urandom(8).hex(), tuple(call.id for call in calls), parts)
            opaque = Opaque(self.target.name, echo)
        if draft.overrun:  # it was paid for, though the count never came
            draft.count(output_tokens=sum(call.size for call in draft.partial.values()) // 4)
        text, thinking = whole("".join(draft.text)), whole("".join(draft.thinking))
        return Reply(
            AssistantMessage(text, calls, thinking, opaque),
            Usage(**draft.tokens, cost=draft.cost),
            draft.finish or Finish.COMPLETE,
        )


def given(**fields: Any) -> Json:
    """Only those that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def arguments_text(call: Call) -> str:
    return json.dumps(dict(call.arguments), ensure_ascii=False)
