"""The cards between somebody else's recorded code and this kernel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.gate import DENY, ONCE
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import counted
from jupyter_agent.core.turn import Turn
from jupyter_agent.memory.plain import listing
from jupyter_agent.ui.replay import steps_to_replay

if TYPE_CHECKING:
    from jupyter_agent.session import Session

TRUST = Choice("trust", "Trust and run", ("approve", "trust"))
REVIEW_ALL = Choice("review", "Review whole notebook", ("review",))
TRUST_ALL = Choice("all", "Trust whole notebook", ("approve", "trust"))
BACK = Choice("back", "Back", ("back", "deny", "no", "n"))
ASK_AGAIN = Choice("again", "Ask again", ("again", "ask"))

FOREIGN = "This code came with the notebook, and you have not signed it. It runs with your rights."
UNATTENDED = (
    "This turn's recorded code is not signed by you, and nobody is there to approve it. "
    "Review it with `jupyter agent trust NOTEBOOK`, or set approve=all."
)
DENIED = "The recorded code was not run. `%agent --fresh` asks a model instead."


def may_replay(session: "Session", turns: Sequence[Turn]) -> bool:
    """False: the user would rather ask a model. Raises if the code may not run."""
    foreign = _unsigned(session, turns)
    if not foreign or session.settings.options().approve == "all":
        return True
    everything = _unsigned(session, session.history.turns())
    review = (REVIEW_ALL,) if (others := max(len(everything) - len(foreign), 0)) else ()
    again = (ASK_AGAIN,) if session.agent.options.model else ()
    title = "Run this recorded code?" + f" {counted(others, 'more turn')} will ask." * bool(others)
    card = _card(session, title, foreign, *review, TRUST, ONCE, *again, DENY)
    while (answer := session.cards.ask(card)) and answer.choice == REVIEW_ALL.key:
        title = f"Trust the recorded code of {counted(len(everything), 'turn')}?"
        verdict = session.cards.ask(_card(session, title, everything, TRUST_ALL, BACK))
        if verdict and verdict.choice == TRUST_ALL.key:
            _trust(session, everything)
            return True
    if answer is None or answer.choice == DENY.key:
        raise AgentError(DENIED if answer else UNATTENDED)
    if answer.choice == TRUST.key:
        _trust(session, foreign)
    return answer.choice != ASK_AGAIN.key


def _unsigned(session: "Session", turns: Sequence[Turn]) -> list[Turn]:
    return [t for t in turns if steps_to_replay(session, t) and not session.recall.trusts(t)]


def _card(session: "Session", title: str, turns: Sequence[Turn], *choices: Choice) -> Card:
    code = "\n\n".join(listing(turn, steps_to_replay(session, turn)) for turn in turns)
    return Card(title, choices, code, "python", (FOREIGN,), stoppable=False)


def _trust(session: "Session", turns: Sequence[Turn]) -> None:
    session.recall.trust(turns)
    try:
        session.recall.signer.require_lasting()
    except AgentError as error:
        session.emit(Notice(str(error), warning=True))
