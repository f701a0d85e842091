"""Asking the user: a card, its choices and the answer."""

from typing import Literal, Protocol

from jupyter_agent.core.loading import frozen


@frozen
class Choice:
    key: str
    label: str
    typed: tuple[str, ...] = ()  # what selects it in a text front end, besides its label
    reach: str = ""  # how far and how long, if it allows later calls too
    in_menu: bool = False
    group: str = ""  # the heading that it stands under


class Measured(Protocol):
    """What a script did to the data. The kernel's `MeasuredEffect` has more to draw."""

    @property
    def receipts(self) -> tuple[str, ...]: ...


@frozen
class Proposal:
    """A change to one cell, which the extension shows in that cell while its card waits."""

    cell: str
    before: str  # the source that `diff` starts from
    diff: tuple[str, ...]  # every line, after a space, a minus or a plus
    place: Literal["in", "above", "below"] = "in"  # a new cell is shown next to `cell`


@frozen
class Card:
    title: str
    choices: tuple[Choice, ...]  # the first is the primary button
    body: str = ""
    language: str = "text"  # a Pygments lexer name, or "markdown" to render it
    notes: tuple[str, ...] = ()
    text_hint: str = ""  # if set, the card has a text box with this placeholder
    text_choice: str = ""  # the key of the choice that text alone stands for
    stoppable: bool = True  # False: one of its choices does all that Stop would
    effect: Measured | None = None  # shown above the body
    proposal: Proposal | None = None
    problem: str = ""  # why the last answer to this same question did not work
    text: str = ""  # what the text box starts with
    fine_print: tuple[str, ...] = ()  # notes that few need, behind a fold


@frozen
class Answer:
    choice: str
    text: str = ""


class Person(Protocol):
    @property
    def present(self) -> bool:
        """Whether anybody can answer."""

    def ask(self, card: Card) -> Answer | None:
        """Block until answered. None means nobody is there; Stop raises KeyboardInterrupt."""
