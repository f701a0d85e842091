"""A card as ipywidgets. The extension adds keys, and keeps the reason box hidden until Deny."""

import time
from typing import Any

import ipywidgets as widgets

from jupyter_agent.core.person import Answer, Card, Choice
from jupyter_agent.ui.card_answers import entered_answer
from jupyter_agent.ui.markup import escaped, visible

TEXT_FOLLOWS_WITHIN = 1.0  # seconds after Enter; the page sends the two back to back
TYPE_FIRST = "Type your answer here first"


class CardWidgets:
    def __init__(self, card: Card, html: str, answers: list[Answer | None]) -> None:
        """Each answer is added to `answers`. None is Stop."""
        self._card, self._answers = card, answers
        self._entered_at: float | None = None
        self._box = self._text_box() if card.text_hint else None
        self.whole = widgets.VBox([widgets.HTML(html), *self._controls()]).add_class("ja-card")

    def answered(self) -> bool:
        if self._entered_at and time.monotonic() - self._entered_at > TEXT_FOLLOWS_WITHIN:
            self._take_entered()  # the text had arrived before
        return bool(self._answers)

    def close(self) -> None:
        _close(self.whole)

    def _controls(self) -> list[Any]:
        card = self._card
        send = [self._button(choice) for choice in card.choices if self._needs_text(choice)]
        plain = [c for c in card.choices if not (c.in_menu or self._needs_text(c))]
        stop = [self._stop_button()] if card.stoppable else []
        if groups := dict.fromkeys(choice.group for choice in card.choices if choice.group):
            return [*map(self._group, groups), _row(stop, "ja-ways-out")]
        if send:  # a question: its options, the user's own answer, and the ways out
            options = [self._button(choice) for choice in plain if choice.key != "skip"]
            skip = [self._button(choice) for choice in plain if choice.key == "skip"]
            (options or send)[0].button_style = "primary"
            rows = [_row(options, "ja-options")] if options else []
            return [*rows, _row([self._box, *send], "ja-own"), _row([*skip, *stop], "ja-ways-out")]
        row = [self._button(choice) for choice in plain]
        row[0].button_style = "primary"
        box = [self._box] if self._box else []
        if not (grants := [choice for choice in card.choices if choice.in_menu]):
            return [_row([*row, *stop], "ja-actions"), *box]
        # The style sheet opens the menu, so that it needs no answer from the kernel.
        more = widgets.ToggleButton(description="More").add_class("ja-more")
        items = [_explained(self._button(choice), choice.reach) for choice in grants]
        items += [_explained(button, "End this turn.") for button in stop]
        menu = widgets.VBox(items).add_class("ja-menu")
        return [_row([*row, more], "ja-actions"), menu, *box]

    def _group(self, name: str) -> Any:
        choices = [choice for choice in self._card.choices if choice.group == name]
        buttons = [self._button(choice) for choice in choices]
        has_box = any(map(self._needs_text, choices))
        row = _row([self._box, *buttons], "ja-own") if has_box else _row(buttons, "ja-options")
        return widgets.VBox([widgets.HTML(f'<div class="ja-heading">{escaped(name)}</div>'), row])

    def _needs_text(self, choice: Choice) -> bool:
        return bool(self._box) and choice.key == self._card.text_choice and not choice.typed

    def _button(self, choice: Choice) -> Any:
        def clicked(_: object) -> None:
            text = self._box.value.strip() if self._box else ""
            if self._box and self._needs_text(choice) and not text:
                self._box.placeholder = TYPE_FIRST
            else:
                self._answers.append(Answer(choice.key, text))

        button = widgets.Button(description=visible(choice.label), tooltip=choice.reach)
        button.on_click(clicked)
        return button.add_class("ja-deny") if choice.key == "deny" else button

    def _stop_button(self) -> Any:
        button = widgets.Button(description="Stop", tooltip="End this turn")
        button.on_click(lambda _: self._answers.append(None))
        return button

    def _text_box(self) -> Any:
        def on_message(_box: object, content: dict[str, Any], _buffers: object) -> None:
            if content.get("event") == "submit":
                self._entered_at = time.monotonic()

        def on_text(_change: object) -> None:
            if self._entered_at:
                self._take_entered()

        # Sent key by key, the text would be throttled, and Enter would overtake its end.
        box = widgets.Text(
            self._card.text, placeholder=self._card.text_hint, continuous_update=False
        )
        box.on_msg(on_message)
        box.observe(on_text, "value")
        is_reason = not self._card.text_choice and any(c.key == "deny" for c in self._card.choices)
        return box.add_class("ja-reason") if is_reason else box

    def _take_entered(self) -> None:
        self._entered_at = None
        if self._box and (answer := entered_answer(self._card, self._box.value)):
            self._answers.append(answer)


def _row(parts: list[Any], kind: str) -> Any:
    return widgets.HBox(parts).add_class(kind)


def _explained(button: Any, text: str) -> Any:
    return widgets.VBox([button, widgets.HTML(f'<div class="ja-quiet">{escaped(text)}</div>')])


def _close(widget: Any) -> None:
    for part in (
        *getattr(widget, "children", ()),
        *map(vars(widget)["_trait_values"].get, ("layout", "style")),
    ):
        if part is not None:
            _close(part)
    widget.close()
