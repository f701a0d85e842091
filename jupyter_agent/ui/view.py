"""The turn view: events in, ordinary outputs out. It serves cells and the sidebar alike."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jupyter_agent.core import events
from jupyter_agent.core.claims import Claim
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.core.written_calls import without_thinking
from jupyter_agent.ui import answers, blocks
from jupyter_agent.ui.blocks import Piece, StepPiece
from jupyter_agent.ui.front_end import FrontEnd
from jupyter_agent.ui.markup import style_sheet, without_escapes
from jupyter_agent.ui.streaming_call import StreamingCall

FRAME = 0.08  # seconds between redraws of what is streaming


@dataclass
class Passing:
    """What is under way, and is drawn again as it grows."""

    phase: str | None = None
    since: float = field(default_factory=time.monotonic)
    timed: bool = True
    fraction: float | None = None
    text: str = ""
    thinking: str = ""
    call: StreamingCall = field(default_factory=StreamingCall)
    drawn: object = None  # the state last drawn

    def state(self) -> tuple[str, int, int, str]:
        seconds = int(time.monotonic() - self.since)
        clock = f" {seconds} s" if seconds >= 2 and self.timed else ""
        return f"{self.phase}{clock}", len(self.text), len(self.thinking), self.call.tail


@frozen
class ShownAnswer:
    text: str
    piece: Piece
    slot: str


class TurnView:
    def __init__(
        self,
        front_end: FrontEnd,
        folder: Callable[[], Path],
        record: Callable[[Turn], Mapping[str, Any]],
        claims: Callable[[str], Sequence[Claim]],
    ) -> None:
        """`record` gives the history to store in a turn's last output."""
        self._front_end, self._folder, self._record = front_end, folder, record
        self._claims, self._lock = claims, threading.RLock()
        self._asides: list[str] = []  # retries and the like, for the footer's fold
        self._thinking = ""  # for the fold of the next step, or of the footer
        self._turn: Turn | None = None
        self._replay = self._paused = self._cleared = False
        self._flushed = False  # no code has run since the last flush, so nothing was printed
        self._ticking = threading.Event()
        self._styled: str | None = None  # the slot that carries the style sheet
        self._spare: str | None = None  # holds progress text, until lasting output replaces it
        self._open: list[tuple[StepPiece, str | None]] = []
        self._answer: ShownAnswer | None = None
        self._now = Passing()

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            match event:
                case events.TurnBegan(turn, replay):
                    self._begin_turn(turn, replay)
                case events.RoundBegan():
                    self._now = Passing("Thinking…")
                    self._front_end.flush()  # now, while we wait anyway
                    self._flushed = not self._open
                case events.TextDelta(text):
                    self._now.text += text
                case events.ThinkingDelta(text):
                    self._now.thinking += text
                case events.CallDelta(index, name, fragment):
                    if self._now.call.index != index:
                        self._now.call = StreamingCall(index)
                    self._now.call.add(name, fragment)
                    self._now.phase = f"Writing {self._now.call.subject}…"
                case events.Retrying(reason, seconds, attempt):
                    wait = f"{round(seconds, 1):g} s"
                    self._aside(f"{reason.rstrip('.')}. Retrying in {wait} (attempt {attempt}).")
                case events.Withdrawn(reason):
                    self._withdraw_answer()
                    self._aside(reason)
                case events.Progress(text, fraction):
                    self._now.phase, self._now.fraction, self._now.timed = text, fraction, False
                case events.Said(text, final):
                    self._say(text, final)
                case events.StepBegan():
                    self._begin_step(event)
                    self._flushed = False
                case events.StepEnded(_, result):
                    step, slot = self._open.pop()
                    step.result = result
                    self._now = Passing("Running…" if self._open else None)
                    if slot:
                        self._show(step.draw(self._folder()), slot)
                case events.Notice():
                    self._keep_partial_text()
                    self._add(blocks.notice(event))
                case events.TurnEnded(turn):
                    self._end_turn(turn)

    def show(self, shown: Piece, slot: str | None = None) -> str:
        """An output outside any turn, or a new form of the one in `slot`."""
        return self._show(shown, slot)

    def say(self, markdown: str) -> None:
        """A command's reply."""
        self._add(blocks.prose(markdown) | {"text/plain": without_escapes(markdown)})

    @contextmanager
    def paused(self, body: str) -> Iterator[None]:
        """While a card waits. An answer that is also the card's body, a plan, is shown once."""
        with self._lock:
            self._paused, self._cleared = True, False
            answer = self._answer if self._front_end.rich else None
            if doubled := answer if answer and answer.text.strip() == body.strip() else None:
                self._show(blocks.piece("", ""), doubled.slot)
            if self._open and self._front_end.rich:
                self._draw_step("Waiting for you")
        try:
            yield
        finally:
            with self._lock:
                self._paused = False
                if self._cleared:
                    self._start_new_outputs()
                if doubled:
                    self._show(doubled.piece, None if self._cleared else doubled.slot)
                self._now = Passing("Running…" if self._open else None)

    def outputs_cleared(self) -> None:
        """The user has cleared the cell while its card waits."""
        self._cleared = True

    def _start_new_outputs(self) -> None:
        """A cleared output cannot be updated, so the open step's result needs a new one."""
        self._styled = self._spare = None
        if self._open:
            step = self._open[0][0]
            self._open[0] = step, self._add(step.draw(self._folder()))

    def _begin_turn(self, turn: Turn, replay: bool) -> None:
        self._turn, self._replay, self._open = turn, replay, []
        self._styled = self._spare = None
        self._asides, self._thinking = [], ""
        self._now = Passing()
        self._ticking.set()
        if self._front_end.rich and self._front_end.attended:
            self._ticking = threading.Event()
            arguments = (self._tick, self._ticking)  # in this context, outputs find this cell
            threading.Thread(target=copy_context().run, args=arguments, daemon=True).start()

    def _end_turn(self, turn: Turn) -> None:
        self._ticking.set()
        self._keep_partial_text()
        in_cell = turn.origin != SIDEBAR
        footer = blocks.footer(turn, self._replay, in_cell, self._asides, self._thinking)
        self._add(footer | dict(self._record(turn)))
        self._turn = self._styled = self._answer = None
        self._now, self._flushed = Passing(), False

    def _aside(self, text: str) -> None:
        """Shown while it is news, and then kept behind the footer's fold."""
        self._now = Passing(text, timed=False)
        if self._front_end.rich:
            self._asides.append(text)
        else:
            self._add(blocks.notice(events.Notice(text)))

    def _withdraw_answer(self) -> None:
        if self._answer and self._front_end.rich:
            self._show(blocks.piece("", ""), self._answer.slot)
        self._answer = None

    def _keep_partial_text(self) -> None:
        if (text := without_thinking(self._now.text)[0]).strip():
            self._say(text, final=False)

    def _say(self, text: str, final: bool) -> None:
        thinking = self._now.thinking + without_thinking(self._now.text)[1]
        self._now = Passing("Running…" if self._open else None)
        if self._open:  # a sub-agent's words stay in its report
            return
        self._thinking = f"{self._thinking}\n\n{thinking}".strip()
        if text.strip() and final and self._turn:
            shown = answers.answer(text, self._claims(text))
            self._answer = ShownAnswer(text, shown, self._add(shown))
        elif text.strip():
            self._add(blocks.prose(text))

    def _begin_step(self, event: events.StepBegan) -> None:
        step = StepPiece(event, len(self._turn.steps) if self._turn else 0, self._thinking)
        self._now, self._thinking = Passing("Running…"), ""
        if self._open:
            self._open[-1][0].children.append(step)
            self._open.append((step, None))
        elif self._front_end.rich:
            self._open.append((step, self._add(step.draw(self._folder()))))
            self._now.drawn = self._now.state()
        else:
            self._open.append((step, "terminal"))

    def _tick(self, stop: threading.Event) -> None:
        """Draws from its own thread, so that a stalled stream or a long script still shows."""
        while not stop.wait(FRAME):
            with self._lock:
                if not stop.is_set():
                    self._draw_passing()

    def _draw_passing(self) -> None:
        live = self._front_end.rich and not self._ticking.is_set() and self._turn
        if self._paused or self._now.phase is None or not live:
            return
        if (state := self._now.state()) == self._now.drawn:
            return
        self._now.drawn = state
        if self._open:
            self._draw_step(state[0])
            return
        call = self._now.call.text
        said, thinking = without_thinking(self._now.text)
        shown = blocks.status(
            state[0], self._now.fraction, call or (self._now.thinking + thinking)[-400:]
        )
        if said.strip():
            text = blocks.prose(said)
            shown = {kind: text[kind] + (shown[kind] if call else "") for kind in text}
        self._spare = self._show(shown, self._spare)

    def _draw_step(self, passing: str) -> None:
        step, slot = self._open[0]
        if len(self._open) > 1:
            passing = f"{self._open[-1][0].headline}: {passing}"
        self._show(step.draw(self._folder(), passing, self._now.fraction), slot)

    def _add(self, shown: Mapping[str, Any]) -> str:
        slot, self._spare = self._spare, None
        return self._show(shown, slot)

    def _show(self, shown: Piece | Mapping[str, Any], slot: str | None) -> str:
        first = self._styled is None
        if first or slot == self._styled:
            shown = {**shown, "text/html": style_sheet() + shown["text/html"]}
        slot = self._front_end.show(shown, slot, self._flushed)
        if first and self._turn:
            self._styled = slot
        return slot
