"""Putting any conversation into the shape that every provider accepts.

Afterwards it starts with the user, no message is empty, neighbours of one role are merged, each
call is followed by its result, ids are unique and of the provider's form, and only this model's
own replies carry an opaque part. A longer history always gives the same beginning.
"""

import hashlib
import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import field, replace
from typing import Any, TypeVar

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from jupyter_agent.models.images import fitted

Part = TypeVar("Part", Call, AssistantMessage, ToolMessage)
NO_RESULT = "This call did not run."
NO_IMAGES = "[An image was left out: this model cannot see images.]"
TOO_LARGE = "[An image was left out: it is too large to be scaled down.]"


@frozen
class Echo:
    """The payload of an Opaque: what the provider sent, and the calls that it stood for."""

    token: str
    call_ids: tuple[str, ...]
    parts: Any = field(repr=False)


@frozen
class Reader:
    """The model that a history is being prepared for."""

    model: str
    tools: bool
    vision: bool
    id_form: str
    spent: Container[str] = ()  # identifies each Echo that the provider has refused


def echoed(message: AssistantMessage) -> Any:
    return message.opaque.payload.parts if message.opaque else None


def prepared(messages: Sequence[Message], reader: Reader) -> tuple[Message, ...]:
    merged: list[Message] = []
    for message in _paired(messages, reader):
        last = merged[-1] if merged else None
        if not isinstance(message, AssistantMessage) and message.images:
            images = tuple(filter(None, map(fitted, message.images))) if reader.vision else ()
            note = (TOO_LARGE if reader.vision else NO_IMAGES) * (len(images) < len(message.images))
            message = replace(message, text=_join(message.text, note), images=images)
        if isinstance(message, UserMessage) and isinstance(last, UserMessage):
            merged[-1] = UserMessage(_join(last.text, message.text), last.images + message.images)
        elif isinstance(message, AssistantMessage) and isinstance(last, AssistantMessage):
            merged[-1] = replace(message, text=_join(last.text, message.text), opaque=None)
        else:
            merged.append(message)
    if not merged or not isinstance(merged[0], UserMessage):
        merged.insert(0, UserMessage("Begin."))
    if isinstance(merged[-1], AssistantMessage):  # newer models refuse a prefilled reply
        merged.append(UserMessage("Continue."))
    return tuple(merged)


def _paired(messages: Sequence[Message], reader: Reader) -> Iterator[Message]:
    used: set[str] = set()
    placed: set[int] = set()
    for position, message in enumerate(messages):
        if isinstance(message, UserMessage):
            if message.text.strip() or message.images:
                yield message
        elif isinstance(message, ToolMessage):
            if position not in placed:
                yield UserMessage(f"Result of {message.name}:\n{message.text}", message.images)
        elif message.calls and not reader.tools:
            said = (f"[Called {c.name}: {json.dumps(dict(c.arguments))}]" for c in message.calls)
            yield AssistantMessage(_join(message.text, *said))
        elif message.calls or message.text.strip():
            calls = tuple(_with(c, id=_fit(c.id, reader.id_form, used)) for c in message.calls)
            reply = _with(message, calls=calls)
            yield reply if _is_own(reply, reader) else _with(reply, opaque=None)
            for old, call in zip(message.calls, calls, strict=True):
                result = _result(messages, position, old.id, placed)
                result = result or ToolMessage("", "", NO_RESULT, is_error=True)
                text = result.text if result.text.strip() else "(no output)"
                yield _with(result, call_id=call.id, name=call.name, text=text)


def _with(part: Part, **values: Any) -> Part:
    """`replace` only where something differs: this runs over the whole history in each round."""
    return part if values.items() <= vars(part).items() else replace(part, **values)


def _result(
    messages: Sequence[Message], after: int, call_id: str, placed: set[int]
) -> ToolMessage | None:
    for position in range(after + 1, len(messages)):
        message = messages[position]
        if isinstance(message, AssistantMessage):
            break
        if isinstance(message, ToolMessage) and message.call_id == call_id:
            if position in placed:
                continue
            placed.add(position)
            return message
    return None


def _is_own(message: AssistantMessage, reader: Reader) -> bool:
    if not message.opaque or message.opaque.model != reader.model:
        return False
    echo = message.opaque.payload
    return (
        isinstance(echo, Echo)
        and echo.token not in reader.spent
        and echo.call_ids == tuple(call.id for call in message.calls)
    )


def _fit(call_id: str, form: str, used: set[str]) -> str:
    while call_id in used or not re.fullmatch(form, call_id):
        seed = f"{len(used)}:{call_id}".encode(errors="replace")
        call_id = hashlib.sha256(seed).hexdigest()[:9]
    used.add(call_id)
    return call_id


def _join(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())
