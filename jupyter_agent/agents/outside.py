"""One kernel's outside agents, and the handling that their turns need, unlike a model's."""

import _thread
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.model import Model, ModelError
from jupyter_agent.core.options import Options
from jupyter_agent.core.stop import stop_allowed
from jupyter_agent.core.turn import Ending, Outcome, Result, Status, Step, Turn

if TYPE_CHECKING:
    from jupyter_agent.agents.acp.model import AcpModel
    from jupyter_agent.agents.mcp import IncomingCall

NOT_CALLING = (
    "A client of /serve cannot be prompted from the notebook. Ask it in its own window, or choose "
    "a model with /model."
)


def is_outside(model: str) -> bool:
    """`acp:NAME` is an installed agent, and `mcp:NAME` a client of `/serve`."""
    prefix, colon, _ = model.partition(":")
    return bool(colon) and prefix.strip().lower() in ("acp", "mcp")


class OutsideAgents(Hook):
    """An outside agent waits on each of its calls, and may give up. The call must then not run."""

    def __init__(self, options: Callable[[], Options]) -> None:
        self._options = options
        self._installed: dict[str, AcpModel] = {}
        self._watched: list[tuple[IncomingCall, str]] = []
        self._lock, self._card_is_open = threading.Lock(), False
        self.client: Model | None = None  # the client of `/serve` whose call is being taken

    def get(self, name: str) -> Model:
        if self.client and name == self.client.name:
            return self.client
        return self.installed(name)

    def installed(self, name: str) -> "AcpModel":
        prefix, _, agent = (word.strip().lower() for word in name.partition(":"))
        if prefix == "mcp":
            raise ModelError(NOT_CALLING)
        if agent not in self._installed:
            from jupyter_agent.agents.acp.model import AcpModel
            from jupyter_agent.agents.acp.products import product_named

            self._installed[agent] = AcpModel(product_named(agent), self._options, self.watch)
        return self._installed[agent]

    def check(self, name: str) -> list[tuple[bool, str]]:
        """Start the agent as a turn would, and send it no prompt."""
        from jupyter_agent.agents.acp.model import AcpModel

        try:
            model = self.get(name)
            return model.check() if isinstance(model, AcpModel) else []
        except ModelError as error:
            return [(False, str(error))]

    def close(self) -> None:
        for model in self._installed.values():
            model.close()

    def watch(self, call: "IncomingCall", caller: str) -> None:
        """The loop is about to take this call."""
        self._watched.append((call, caller))
        call.on_abandon = self._close_card

    @contextmanager
    def card_open(self) -> Iterator[None]:
        """While a card waits. If its caller gives up, it closes and the turn ends."""
        try:
            with self._lock:
                self._card_is_open = threading.current_thread() is threading.main_thread()
            if not self._gone():
                yield
        finally:
            with self._lock:
                self._card_is_open = False
            if self._gone():
                with suppress(KeyboardInterrupt), stop_allowed():
                    pass  # our own interrupt may still be held back
                raise self._ending(", so its card was closed. What the card showed did not run.")

    def before_step(self, turn: Turn, step: Step) -> Result | None:
        if step.round and self._gone():
            raise self._ending(" for this call, so it did not run.")
        return None

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if step.round and result.outcome is Outcome.DENIED:
            for model in self._installed.values():
                model.skip_waiting_calls()

    def after_turn(self, turn: Turn) -> None:
        self._watched = []
        for model in self._installed.values():
            model.end_turn()

    def _gone(self) -> list[tuple["IncomingCall", str]]:
        return [(call, who) for call, who in self._watched if call.abandoned and not call.answered]

    def _ending(self, outcome: str) -> Ending:
        call, caller = self._gone()[0]
        said = f"{caller} stopped waiting{outcome}"
        # The caller reads this too, and must not take it as a request to repeat the call.
        if self.client:
            return Ending(Status.ERROR, said)
        return Ending(Status.ERROR, f"{said} {call.failure() or 'Ask again if you still want it.'}")

    def _close_card(self) -> None:
        """From any thread. An interrupt is the one thing that ends a typed card's wait too."""
        with self._lock:
            if self._card_is_open and self._gone():
                self._card_is_open = False
                _thread.interrupt_main()
