"""What a call would do, as its tool assesses it for the gate."""

from collections.abc import Callable
from enum import StrEnum

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.person import Choice, Measured, Proposal


class Effect(StrEnum):
    LOOKS = "looks"
    MEMORY = "memory"
    CELLS = "cells"
    FILES = "files"
    NETWORK = "network"
    PROCESS = "process"
    INSTALL = "install"
    MODE = "mode"


ONLY_LOOKS = frozenset({Effect.LOOKS})


class Ask(StrEnum):
    NO = "no"
    YES = "yes"  # unless Allow always, or the call's own grant, covers it
    ALWAYS = "always"  # unless the call's own grant covers it


@frozen
class Grant:
    """A standing permission for one kind of call: a folder, a host, in-memory changes."""

    key: str
    label: str  # the text of its button
    optional: bool = False  # offered beside Allow once, instead of in its place
    covered_by: tuple[str, ...] = ()  # the keys of wider grants
    covers: str = ""  # what it lets through, as the start of a sentence


@frozen
class Review:
    """A second opinion for the card. An objection brings the card back under Allow always."""

    text: str
    objects: bool


@frozen
class Trial:
    """What came of running a call before its card, and putting everything back."""

    effect: Measured | None = None  # None: its result could not be held, so it will run anew
    failed: bool = False  # so there is nothing to approve
    still_holds: Callable[[], bool] = lambda: True  # whether its inputs are as they were


@frozen
class Sequel:
    """A choice on the card that allows the call and asks for one more thing after it."""

    choice: Choice
    chosen: Callable[[], None]  # called before the call runs


@frozen
class Assessment:
    effects: frozenset[Effect] = ONLY_LOOKS
    ask: Ask = Ask.NO
    refusal: str = ""  # no card can lift it
    grant: Grant | None = None
    title: str = ""  # the card's question; the headline if empty
    body: str = ""  # exactly what will run, whole; the arguments if empty
    language: str = "text"  # a Pygments lexer name, or "markdown" to render it
    notes: tuple[str, ...] = ()  # what the user should know before approving
    drafts_plan: bool = False  # it only writes under .agent/plan/, which Plan mode allows
    asks_on_replay: bool = False  # its effect outlives the kernel, so a replay would do it twice
    review: Callable[[], Review] | None = None  # called only if the call would ask
    trial: Callable[[], Trial] | None = None  # likewise, and only if somebody is there
    headline: str = ""  # the step's title, where the arguments alone do not name its subject
    proposal: Proposal | None = None
    sequel: Sequel | None = None
