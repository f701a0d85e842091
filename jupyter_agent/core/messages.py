"""What is said to a model and what it says back, in a form that no provider owns."""

from collections.abc import Mapping
from dataclasses import astuple, field
from enum import StrEnum
from typing import Any

from jupyter_agent.core.loading import frozen

LARGEST_ARGUMENTS = 4 * 2**20
TOO_LARGE = "A call's arguments were over 4 MiB, so it was not run."


@frozen
class Image:
    media_type: str
    data: str = field(repr=False)  # base64


@frozen
class Call:
    id: str
    name: str
    arguments: Mapping[str, Any]
    problem: str = ""  # why the arguments could not be read; such a call never runs


@frozen
class Opaque:
    """A reply as its provider sent it (signed thinking, encrypted reasoning), for echoing back."""

    model: str
    payload: Any = field(repr=False)


@frozen
class UserMessage:
    text: str
    images: tuple[Image, ...] = ()


@frozen
class AssistantMessage:
    text: str = ""
    calls: tuple[Call, ...] = ()
    thinking: str = ""
    opaque: Opaque | None = None


@frozen
class ToolMessage:
    call_id: str
    name: str
    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    schema_text: str | None = None  # what the outbound filter sends instead under share=schema


Message = UserMessage | AssistantMessage | ToolMessage


@frozen
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # JSON Schema


@frozen
class Request:
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_output_tokens: int | None = None  # None: the model's own limit
    cache_key: str = ""  # the same for requests that share a prefix
    examples: int = 0  # how many of the first messages are the same in every conversation


@frozen
class Usage:
    input_tokens: int = 0  # cache reads and writes included
    output_tokens: int = 0  # thinking included
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = 0.0  # US dollars; None where the price is unknown

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(*(None if value is None else -value for value in astuple(other)))  # type: ignore[arg-type]


class Finish(StrEnum):
    COMPLETE = "complete"
    LENGTH = "length"  # cut by the token limit, so its calls must not run
    REFUSAL = "refusal"


@frozen
class Reply:
    message: AssistantMessage
    usage: Usage
    finish: Finish = Finish.COMPLETE
