"""Turning to somebody else: a question for the user, or a task for a sub-agent."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Outcome, Result

QUESTIONS_A_TURN = 3
MOST_OPTIONS = 8
EMPHASIS = lazy_regex(r"`([^`]+)`|(?<!\w)\*\*(\S(?:.*?\S)?)\*\*(?!\w)")
ASSUME = "Make a sensible assumption, and state it."


@tool(
    mutates=False,
    headline="Asking you",
    effects=lambda _, question, options: Assessment(body=question),
    core=True,
    usable=lambda ctx: ctx.person.present,
    keeps_schema=True,
)
def question(ctx: ToolContext, question: str, options: list[str] | None = None) -> Result:
    """Ask the user, when a wrong guess would matter. At most three a turn."""
    asked = [s for s in ctx.turn.steps if s.tool == "question" and s.outcome is Outcome.OK]
    if len(asked) >= QUESTIONS_A_TURN:
        text = f"Not asked: the limit is {QUESTIONS_A_TURN} questions a turn. {ASSUME}"
        return Result(text, outcome=Outcome.REFUSED, schema_text=text)
    if len(options := options or []) > MOST_OPTIONS:
        raise ToolError(f"Offer at most {MOST_OPTIONS} options.")
    # Typed by number, unless a number could also be an answer.
    keys = "abcdefgh" if any(text[:1].isdigit() for text in options) else "12345678"
    choices = [Choice(str(n), _plain(text), (keys[n - 1],)) for n, text in enumerate(options, 1)]
    card = Card(
        "The agent has a question",
        (*choices, Choice("text", "Send"), Choice("skip", "Skip")),
        question,
        "markdown",
        text_hint="Or type your own answer" if options else "Your answer",
        text_choice="text",
    )
    answer = ctx.person.ask(card)
    if not answer or answer.choice == "skip" or not (answer.choice.isdigit() or answer.text):
        text = f"{'The user gave no answer' if answer else 'Nobody is there to answer'}. {ASSUME}"
        return Result(text, _plain(question), schema_text=text, receipts=("No answer",))
    said = options[int(answer.choice) - 1] if answer.choice.isdigit() else answer.text
    text = f"The user answered: {said}"
    return Result(text, _plain(question), schema_text=text, receipts=(f"You: {_plain(said)}",))


def _plain(markdown: str) -> str:
    """For a button or a line, neither of which renders Markdown."""
    text = one_line(markdown, 1000)
    for _ in range(2):  # code inside bold
        text = EMPHASIS.sub(lambda found: found[1] or found[2], text)
    return text


@tool(mutates=False, headline="Delegating: {task}", kind=Kind.DELEGATE, keeps_schema=True)
def delegate(ctx: ToolContext, task: str) -> Result:
    """Hand a self-contained task to a sub-agent, which has the same kernel and a fresh context.
    Returns its report."""
    report = head_and_tail(ctx.agent.delegate(task), 8000) or "The sub-agent gave no report."
    return Result(report, schema_text=report if ctx.options.share == "schema" else None)


TOOLS = (question, delegate)
