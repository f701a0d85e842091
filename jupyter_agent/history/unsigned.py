"""The cards that ask before somebody else's recorded code runs in this kernel."""

from collections.abc import Sequence

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.gate import DENY, ONCE
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import counted
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.history.archive import Archive
from jupyter_agent.history.replay import steps_to_replay
from jupyter_agent.history.step_code import listing

TRUST = Choice("trust", "Trust and run", ("approve", "trust"))
REVIEW_ALL = Choice("review", "Review whole notebook", ("review",))
TRUST_ALL = Choice("all", "Trust whole notebook", ("approve", "trust"))
BACK = Choice("back", "Back", ("back", "deny", "no", "n"))
ASK_AGAIN = Choice("again", "Ask again", ("again", "ask"))

FOREIGN = (
    "This code came with the notebook: it was not made or trusted on your account. "
    "It can do anything that your own cells can."
)
UNATTENDED = (
    "This turn's code came with the notebook, and nobody is there to approve it. "
    "Review it with `jupyter agent trust NOTEBOOK`, or set approve=all."
)
DENIED = "The recorded code was not run. To ask a model, add `--fresh` before the prompt."


def may_replay(ctx: ToolContext, archive: Archive, turns: Sequence[Turn]) -> bool:
    """False: the user would rather ask a model. Raises if the code may not run."""
    foreign = _unsigned(ctx, archive, turns)
    if not foreign or ctx.options.approve == "all":
        return True
    # A sidebar turn never replays, so nobody is asked about it.
    in_cells = [turn for turn in archive.history.turns() if turn.origin != SIDEBAR]
    everything = _unsigned(ctx, archive, in_cells)
    review = (REVIEW_ALL,) if (others := max(len(everything) - len(foreign), 0)) else ()
    again = (ASK_AGAIN,) if ctx.options.model else ()
    title = "Run this recorded code?"
    title += f" You will be asked about {counted(others, 'more turn')}." * bool(others)
    card = _card(ctx, title, foreign, *review, TRUST, ONCE, *again, DENY)
    while (answer := ctx.person.ask(card)) and answer.choice == REVIEW_ALL.key:
        title = f"Trust the recorded code of {counted(len(everything), 'turn')}?"
        verdict = ctx.person.ask(_card(ctx, title, everything, TRUST_ALL, BACK))
        if verdict and verdict.choice == TRUST_ALL.key:
            _trust(ctx, archive, everything)
            return True
    if answer is None or answer.choice == DENY.key:
        raise AgentError(DENIED if answer else UNATTENDED)
    if answer.choice == TRUST.key:
        _trust(ctx, archive, foreign)
    return answer.choice != ASK_AGAIN.key


def _unsigned(ctx: ToolContext, archive: Archive, turns: Sequence[Turn]) -> list[Turn]:
    return [turn for turn in turns if steps_to_replay(ctx, turn) and not archive.trusts(turn)]


def _card(ctx: ToolContext, title: str, turns: Sequence[Turn], *choices: Choice) -> Card:
    code = "\n\n".join(listing(turn, steps_to_replay(ctx, turn)) for turn in turns)
    return Card(title, choices, code, "python", (FOREIGN,), stoppable=False)


def _trust(ctx: ToolContext, archive: Archive, turns: Sequence[Turn]) -> None:
    archive.trust(turns)
    try:
        archive.signer.require_lasting()
    except AgentError as error:
        ctx.emit(Notice(str(error), warning=True))
