"""Putting a card to the user: as widgets in JupyterLab, as a typed answer elsewhere."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Answer, Card
from jupyter_agent.core.stop import stop_allowed, stop_held
from jupyter_agent.kernel.run.capture import WIDGET
from jupyter_agent.ui.front_end import FrontEnd
from jupyter_agent.ui.markup import block, escaped, highlighted, markdown, style_sheet, visible
from jupyter_agent.ui.waiting import Superseded, can_wait, wait_for

TAKES_TEXT = ("deny", "revise")  # choices after whose word a reason may follow
MOST_TRIES = 5
NO_WIDGETS = "This page shows no widgets, so answers are typed. /doctor says how to get buttons."


def typed_answer(card: Card, text: str) -> Answer | None:
    """Only an exact word approves, so that "approve nothing" cannot."""
    text = text.strip()
    for choice in card.choices:
        if " ".join(text.lower().split()) in (choice.label.lower(), *choice.typed):
            return Answer(choice.key)
    first, _, rest = text.partition(" ")
    for choice in card.choices:
        if choice.key in TAKES_TEXT and first.lower().rstrip(":,.") in choice.typed:
            return Answer(choice.key, rest.strip())
    return Answer(card.text_choice, text) if text and card.text_choice else None


def as_text(card: Card) -> str:
    return visible("\n".join(filter(None, [card.title, card.body, *card.notes])))


def as_html(card: Card) -> str:
    parts = [f'<div class="ja-title" role="alert">{escaped(card.title)}</div>']
    if card.body:
        rendered = card.language == "markdown"
        parts.append(
            f'<div class="jp-RenderedHTMLCommon">{markdown(visible(card.body))}</div>'
            if rendered
            else highlighted(card.body, card.language)
        )
    parts += [f'<div class="ja-note">{escaped(note)}</div>' for note in card.notes]
    return style_sheet("card") + style_sheet() + block("".join(parts))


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
        answers: list[Answer | None] = []  # None is Stop; only the first counts
        box, refused = self._widgets(card, answers.append), list[object]()
        box.comm.on_close(refused.append)  # what a page without a widget manager answers
        view = {"version_major": 2, "version_minor": 0, "model_id": box.model_id}
        slot = self._front_end.show({WIDGET: view, "text/plain": as_text(card)})
        self._open, self.waiting = (card, answers), box.model_id
        try:
            self._changed()
            wait_for(lambda: answers or refused, self._front_end.shell, cancellable=True)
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
            shown = block(f'<div class="ja-result">{escaped(line)}</div>')
            self._front_end.show({"text/plain": f"  {line}", "text/html": shown}, slot)
            _close(box)
        if answer is None and not refused:
            raise KeyboardInterrupt
        return answer

    def _widgets(self, card: Card, give: Callable[[Answer | None], None]) -> Any:
        import ipywidgets as widgets

        box = widgets.Text(placeholder=card.text_hint) if card.text_hint else None
        row = []
        for choice in card.choices:
            button = widgets.Button(description=visible(choice.label), tooltip=choice.label)
            button.on_click(
                lambda _, key=choice.key: give(Answer(key, box.value.strip() if box else ""))
            )
            row.append(button)
        row[0].button_style = "primary"
        if card.stoppable:
            row.append(widgets.Button(description="Stop", tooltip="End this turn"))
            row[-1].on_click(lambda _: give(None))
        entered = card.text_choice or next((c.key for c in card.choices if c.key == "deny"), "")
        if box and entered:

            def on_enter(_box: object, content: dict[str, Any], _buffers: object) -> None:
                if content.get("event") == "submit" and box.value.strip():
                    give(Answer(entered, box.value.strip()))

            box.on_msg(on_enter)
        controls = widgets.HBox([*row, box] if box else row)
        whole = widgets.VBox([widgets.HTML(self._redact(as_html(card))), controls])
        return whole.add_class("ja-card")


def _close(widget: Any) -> None:
    for part in (
        *getattr(widget, "children", ()),
        *map(vars(widget)["_trait_values"].get, ("layout", "style")),
    ):
        if part is not None:
            _close(part)
    widget.close()
