"""An installed agent behind the `Model` protocol."""

from collections.abc import Callable

from jupyter_agent.agents.acp.dialogue import Dialogue
from jupyter_agent.agents.acp.products import Product
from jupyter_agent.agents.mcp import IncomingCall
from jupyter_agent.core.events import ModelEvent
from jupyter_agent.core.messages import Reply, Request
from jupyter_agent.core.model import Capabilities, ModelError
from jupyter_agent.core.options import Options
from jupyter_agent.core.stop import stop_held

WINDOW = 200_000  # tokens that we send at most; an agent with a smaller window compacts for itself
NO_SCHEMA = (
    "share=schema cannot be enforced with acp:custom: an unknown agent's own tools cannot be "
    "switched off, so it could read your data itself. Nothing was sent. Choose another model "
    "with /model."
)
NO_COST_CAP = (
    "max_cost cannot be enforced with {}: an agent reports its cost only once it has finished. "
    "Nothing was sent. Use `/set max_cost unset`, and limit a turn with max_steps instead."
)


class AcpModel:
    """Each conversation has a process of its own, so nothing from one can reach another.

    When a conversation changes other than by growing, its process is replaced, and the new one is
    told the conversation as it now stands.
    """

    def __init__(
        self,
        product: Product,
        options: Callable[[], Options],
        watch: Callable[[IncomingCall, str], None],
    ) -> None:
        self._product, self._options, self._watch = product, options, watch
        self._dialogues: dict[str, Dialogue] = {}  # by cache key; the first is the main one
        self._blind: set[str] = set()  # each acp_command under which it took no images

    @property
    def name(self) -> str:
        return f"acp:{self._product.name}"

    @property
    def capabilities(self) -> Capabilities:
        options = self._options()
        return Capabilities(
            vision=options.vision is not False and options.acp_command not in self._blind,
            context_window=options.context_window or WINDOW,
            tier=options.tier or "S",
            loads_tools=False,
        )

    def reply(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        command, key = self._command(), request.cache_key
        with stop_held():  # or a process could be left that nothing knows of
            dialogue = self._dialogues.get(key)
            if not (dialogue and dialogue.continues(request, command)):
                if dialogue:
                    dialogue.close()
                self._dialogues[key] = dialogue = Dialogue(self._product, command, request)
        try:
            reply = dialogue.reply(request, emit)
        except BaseException:
            dialogue.close()
            raise
        if not key:  # a question outside the conversation
            self._dialogues.pop(key).close()
        for call in dialogue.taken:
            self._watch(call, self._product.label)
        return reply

    def refuse_images(self) -> None:
        self._blind.add(self._options().acp_command)

    def check(self) -> list[tuple[bool, str]]:
        command = self._command()
        dialogue = Dialogue(self._product, command, Request("", ()))
        try:
            dialogue.connection.open_session()
        finally:
            dialogue.close()
        return [(True, f"{self._product.label} starts ({command[0]}), and opens a session.")]

    def skip_waiting_calls(self) -> None:
        for dialogue in self._dialogues.values():
            dialogue.skip_waiting_calls()

    def end_turn(self) -> None:
        """End the sub-agents, and an agent that Stop or a guard has left waiting on a call."""
        for index, (key, dialogue) in enumerate(list(self._dialogues.items())):
            if index or not dialogue.at_rest:
                self._dialogues.pop(key).close()

    def close(self) -> None:
        while self._dialogues:
            self._dialogues.popitem()[1].close()

    def _command(self) -> list[str]:
        options = self._options()
        if options.share == "schema" and self._product.is_custom:
            raise ModelError(NO_SCHEMA)
        if options.max_cost < Options().max_cost:
            raise ModelError(NO_COST_CAP.format(self.name))
        return self._product.command(options)
