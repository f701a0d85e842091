"""The messages that a model is sent: append-only, until something forces a new prefix."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from jupyter_agent.core.compaction import Compactor, closing, text_tokens, tokens, transcript
from jupyter_agent.core.hooks import ContextSource, Occasion
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import (
    AssistantMessage,
    Call,
    Image,
    Message,
    Request,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from jupyter_agent.core.options import Share
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.core.turn import Outcome, Result, Status, Turn, new_id

FULL = 0.8  # of the window; the rest is for the reply


@frozen
class Prefix:
    """All that must stay the same for a provider's cache and signed thinking to hold."""

    model: str
    window: int
    share: Share
    system: str
    tools: tuple[ToolSpec, ...]

    @cached_property
    def room(self) -> int:
        """Tokens left for messages."""
        tools = (text_tokens(t.description + json.dumps(t.parameters)) + 10 for t in self.tools)
        fixed = text_tokens(self.system) + sum(tools)
        return max(int(self.window * FULL) - fixed, self.window // 8)


@frozen
class Opening:
    """What a turn's first message is made of."""

    turn: Turn
    text: str
    images: tuple[Image, ...] = ()
    earlier: Sequence[Turn] = ()


class Conversation:
    def __init__(
        self, sources: Callable[[], Sequence[ContextSource]], compactor: Compactor, aside: bool
    ) -> None:
        """An `aside` (a sub-agent, a preview) leaves the sources' idea of what was seen alone."""
        self._sources, self._compactor, self._aside = sources, compactor, aside
        self._prefix = Prefix("", 0, "values", "", ())
        self._opening = Opening(Turn(""), "")
        self._told: list[str] | None = None  # the turns that `messages` stands for
        self._start = 0  # where this turn's messages begin
        self._whole = False  # no Stop has landed in the middle of rebuilding the messages
        self._context_lost = False  # the message that held the last changes was taken out
        self._size = 0
        self._cache_key = new_id()
        self.messages: list[Message] = []
        self.parts: dict[str, str] = {}  # the context blocks of the newest opening
        self.context: list[str] = []  # every block since the context was last sent whole

    @property
    def earlier(self) -> Sequence[Turn]:
        return self._opening.earlier

    def forked(self) -> "Conversation":
        fork = Conversation(self._sources, self._compactor, aside=True)
        fork._prefix, fork._told, fork._size = self._prefix, self._told, self._size
        fork._context_lost = self._context_lost
        fork.messages = list(self.messages)
        return fork

    def begin(self, prefix: Prefix, opening: Opening) -> None:
        self._whole = False
        earlier = [turn for turn in opening.earlier if _worth_telling(turn)]
        self._opening = replace(opening, earlier=earlier)
        continues = prefix == self._prefix and self._told == [turn.id for turn in earlier]
        self._told = None  # until the turn has ended in good order
        if continues:
            self._start = len(self.messages)
            self.add(self._first_message(fresh=self._context_lost))
        else:
            self._restart(prefix, prefix.room * 3 // 5, [])
        self._whole, self._context_lost = True, False

    def answer(self, call: Call, result: Result) -> None:
        failed = result.outcome is not Outcome.OK
        self.add(
            ToolMessage(call.id, call.name, result.text, result.images, failed, result.schema_text)
        )

    def add(self, message: Message) -> None:
        if isinstance(message, ToolMessage):
            limit = max(self._prefix.room * 3 // 4, 1000)  # characters: a quarter of the room
            message = replace(message, text=head_and_tail(message.text, limit))
        self.messages.append(message)
        self._size += tokens([message])

    def request(self, prefix: Prefix) -> Request:
        if prefix != self._prefix:
            self._restart(prefix, prefix.room * 3 // 5, self.messages[self._start + 1 :])
        if self._size > self._prefix.room:
            self.compact(self._prefix.room * 3 // 5)
        return Request(prefix.system, tuple(self.messages), prefix.tools, None, self._cache_key)

    def compact(self, room: int | None = None) -> None:
        """Shrink to `room` tokens; by default, to well under what a provider just refused."""
        room = room or min(self._size, self._prefix.room) // 2
        own = self.messages[self._start + 1 :]
        for index in range(len(own)):
            newest = index == len(own) - 1 and tokens(own[-1:]) < room // 2
            if tokens(own) > room // 2 and not newest:
                own[index] = self._compactor.shrunk(own[index])
        while tokens(own) > room // 2 and (cut := _second_round(own)):
            own = own[cut:]
            note = "[Earlier steps of this turn are left out here. They ran: never repeat them.]"
            own[0] = replace(own[0], text=note)
        self._restart(self._prefix, room, own)

    def end(self, turn: Turn) -> None:
        """After an error, which the history itself may have caused, a new prefix starts."""
        told = [earlier.id for earlier in self._opening.earlier]
        whole, self._whole = self._whole, False
        if turn.status is Status.DONE:
            if not isinstance(self.messages[-1], AssistantMessage):
                self.add(closing(turn, turn.answer))
        elif turn.status is not Status.ERROR and whole and turn.id not in told:
            # Its messages may end anywhere, but its record has a result for every call.
            del self.messages[self._start :]
            self._size, self._context_lost = tokens(self.messages), True
            for message in transcript(turn, self._prefix.share):
                self.add(message)
        else:
            return
        self._told = [*(other for other in told if other != turn.id), turn.id]

    def _restart(self, prefix: Prefix, room: int, own: Sequence[Message]) -> None:
        self._whole, self._prefix = False, prefix
        own = [replace(m, opaque=None) if isinstance(m, AssistantMessage) else m for m in own]
        own.insert(0, self._first_message(fresh=True))
        recap = self._compactor.recap(self._opening.earlier, prefix.share, room - tokens(own))
        self.messages, self._start = [*recap, *own], len(recap)
        self._size, self._whole = tokens(self.messages), True

    def _first_message(self, fresh: bool) -> UserMessage:
        budget = min(max(self._prefix.window // 8, 800), 12_000)
        opening = self._opening
        occasion = Occasion(opening.turn, fresh, budget, self._prefix.share, self._aside)
        described = ((source.name, source.describe(occasion)) for source in self._sources())
        self.parts = {name: _block(name, text) for name, text in described if text}
        self.context = [*(() if fresh else self.context), *self.parts.values()]
        text = "\n\n".join([*self.parts.values(), opening.text])
        return UserMessage(text, (*occasion.images, *opening.images))


def _block(name: str, text: str) -> str:
    tag = name.replace(" ", "_")
    inside = text.replace(f"</{tag}>", f"</ {tag}>")  # data must not close its own block
    return f"<{tag}>\n{inside}\n</{tag}>"


def _worth_telling(turn: Turn) -> bool:
    """A request that only failed would fail again in every later turn, were it too long."""
    return turn.status is not Status.ERROR or bool(turn.steps or turn.answer)


def _second_round(messages: Sequence[Message]) -> int:
    replies = [i for i, message in enumerate(messages) if isinstance(message, AssistantMessage)]
    return replies[1] if len(replies) > 1 else 0
