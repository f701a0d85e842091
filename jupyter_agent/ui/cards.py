"""Putting a card to the user: as widgets in JupyterLab, as a typed answer elsewhere."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Answer, Card
from jupyter_agent.core.stop import stop_allowed, stop_held
from jupyter_agent.kernel.run.capture import WIDGET
from jupyter_agent.link.waiting import Superseded, can_wait, wait_for
from jupyter_agent.ui.card_answers import typed_answer
from jupyter_agent.ui.card_content import as_html, as_text
from jupyter_agent.ui.front_end import FrontEnd
from jupyter_agent.ui.markup import block, escaped, visible

MOST_TRIES = 5
NO_WIDGETS = "This page cannot show buttons, so type your answer. /doctor says how to get them."


class Cards:
    def __init__(
        self,
        front_end: FrontEnd,
        options: Callable[[], Options],
        redact: Callable[[str], str],
        pause: Callable[[Card], AbstractContextManager[object]],
        changed: Callable[[], None],
    ) -> None:
        """`pause` holds every clock while a card waits; `changed` hears it open and close."""
        self._front_end, self._options, self._redact = front_end, options, redact
        self._pause, self._changed = pause, changed
        self.waiting: str | None = None  # the open card's widget id
        self._open: tuple[Card, list[Answer | None]] | None = None
        self.superseded = False

    @property
    def present(self) -> bool:
        return self._front_end.attended

    @property
    def proposal(self) -> dict[str, object] | None:
        """What the extension needs to show the waiting card in the cell that it would change."""
        if not (self._open and (proposal := (card := self._open[0]).proposal)):
            return None
        return {
            "cell": proposal.cell,
            "place": proposal.place,
            "before": proposal.before,
            "diff": [visible(self._redact(line)) for line in proposal.diff],
            "title": card.title,
            "notes": card.notes,
            "runs": any(choice.key == "run" for choice in card.choices),
        }

    def ask(self, card: Card) -> Answer | None:
        if not self.present:
            return None
        how, front_end = self._options().prompts, self._front_end
        widgets = front_end.rich and (how == "cards" or (how == "auto" and front_end.is_lab))
        widgets = widgets and can_wait(front_end.shell)
        with stop_held(), self._pause(card):
            return (widgets and self._click(card)) or self._type(card)

    def answer_typed(self, text: str) -> bool:
        """An answer from the sidebar's input; False if it is none of the open card's."""
        if self._open and (answer := typed_answer(self._open[0], text)):
            self._open[1].append(answer)
            return True
        return False

    def _type(self, card: Card) -> Answer | None:
        self._front_end.show({"text/plain": as_text(card), "text/html": as_html(card)})
        words = [
            c.label if not c.typed else f"{c.typed[0]} ({visible(c.label)})"
            for c in card.choices
            if c.key != card.text_choice or c.typed
        ]
        own = " / your own answer" if card.text_choice else ""
        for _ in range(MOST_TRIES):
            with stop_allowed():
                line = self._front_end.read_line(f"Type {' / '.join(words)}{own}: ")
            if answer := typed_answer(card, line):
                return answer
        raise KeyboardInterrupt

    def _click(self, card: Card) -> Answer | None:
        """None if the page turns out to show no widgets."""
        from jupyter_agent.ui.card_widgets import CardWidgets

        answers: list[Answer | None] = []  # None is Stop; only the first counts
        drawn = CardWidgets(card, self._redact(as_html(card, with_menu=True)), answers)
        box, refused = drawn.whole, list[object]()
        box.comm.on_close(refused.append)  # what a page without a widget manager answers
        view = {"version_major": 2, "version_minor": 0, "model_id": box.model_id}
        slot = self._front_end.show({WIDGET: view, "text/plain": as_text(card)})
        self._open, self.waiting = (card, answers), box.model_id
        try:
            self._changed()
            wait_for(lambda: drawn.answered() or refused, self._front_end.shell, cancellable=True)
        except Superseded:
            self.superseded = True
            raise
        finally:
            self._open = self.waiting = None
            self._changed()
            answer = answers[0] if answers else None
            label = next((c.label for c in card.choices if answer and c.key == answer.choice), "")
            label = label or "Stop" * bool(answers)
            line = f"You chose: {label}" if label else NO_WIDGETS if refused else "Not answered"
            shown = block("" if label else f'<div class="ja-result">{escaped(line)}</div>')
            self._front_end.show({"text/plain": f"  {line}", "text/html": shown}, slot)
            drawn.close()
        if answer is None and not refused:
            raise KeyboardInterrupt
        return answer
