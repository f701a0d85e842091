"""What is known about a model, and the capability record that follows from it.

A model without tools scores 0. Tier S is a score of 5 and up, A is 2 to 4, and B is the rest.
Claude is always S, and a model of which nothing is known is A.
"""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.model import Capabilities
from jupyter_agent.core.options import Loop, Options, Tier

TINY = 3_000_000_000  # parameters; smaller models write code far better than they call tools


@frozen
class Facts:
    """None stands for not known."""

    tools: bool | None = None
    reasoning: bool | None = None
    vision: bool | None = None
    tool_choice: bool | None = None
    parallel_calls: bool | None = None
    structured_outputs: bool | None = None
    shows_thinking: bool | None = None  # it accepts our way of asking to see its thinking
    writes_code: bool | None = None  # offered tools, it writes code blocks and calls none
    counts_stream: bool | None = None  # it accepts our way of asking for a stream's usage
    window: int | None = None
    max_output: int | None = None
    parameters: int | None = None
    free: bool | None = None
    input_price: float | None = None
    output_price: float | None = None

    def __post_init__(self) -> None:
        # These come from servers and from a cache file, and are later compared and multiplied.
        for name, value in self.known().items():
            if not isinstance(value, int | float) or not 0 <= value < 1e15:
                raise TypeError(f"{name} is not a number")

    def known(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __or__(self, newer: "Facts") -> "Facts":
        return merged(self, newer)


@lru_cache(maxsize=128)  # each round asks for the same few, many times
def merged(oldest: Facts, *newer: Facts) -> Facts:
    return replace(oldest, **{name: v for each in newer for name, v in each.known().items()})


FULL_TOOLS = Facts(tools=True, tool_choice=True, parallel_calls=True, structured_outputs=True)


def by_family(model: str) -> Facts:
    """What can be assumed from a model's name. The server's metadata overrides it."""
    if re.search(r"gemma(?![-_]?[4-9](?![\db]))", model := model.lower()):
        return Facts(tools=False)
    sees = re.search(r"claude|gemini|gpt-[5-9]|kimi-k(2\.[5-9]|[3-9])|deepseek-flash", model)
    return Facts(vision=True) if sees else Facts()


def score(facts: Facts, window: int) -> int:
    if not facts.tools:
        return 0
    extras = (facts.tool_choice, facts.parallel_calls, facts.structured_outputs)
    room = 2 if window >= 200_000 else 1 if window >= 100_000 else 0
    return 1 + 3 * bool(facts.reasoning) + room + sum(map(bool, extras))


def capabilities(name: str, facts: Facts, options: Options) -> Capabilities:
    window = options.context_window or facts.window or Capabilities.context_window
    tiny = 0 < (facts.parameters or 0) < TINY
    loop = options.loop or _loop(facts, tiny, options.code_mode)
    tier = options.tier or ("B" if tiny else _tier(name, facts, window))
    small = bool(facts.free) or tier == "B"
    may_change = loop == "native" and not options.loop and options.code_mode
    return Capabilities(
        tools=facts.tools is not False or options.loop == "native",
        reasoning=bool(facts.reasoning),
        vision=bool(facts.vision if options.vision is None else options.vision),
        context_window=int(window),
        tier=tier,
        loop=loop,
        small=small,
        loop_unproven=small and may_change and facts.writes_code is None,
        input_price=0.0 if facts.free else facts.input_price,
        output_price=0.0 if facts.free else facts.output_price,
    )


def _tier(name: str, facts: Facts, window: int) -> Tier:
    if "claude" in name.lower() and facts.tools is not False:
        return "S"
    if facts.tools is None:
        return "A"
    points = score(facts, window)
    return "S" if points >= 5 else "A" if points >= 2 else "B"


def _loop(facts: Facts, tiny: bool, code_mode: bool) -> Loop:
    if facts.tools is False:
        return "code" if code_mode else "single"
    return "code" if (tiny or facts.writes_code) and code_mode else "native"
