"""Turning to somebody else: a question for the user, or a task for a sub-agent."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Outcome, Result

QUESTIONS_A_TURN = 3
MOST_OPTIONS = 8
ASSUME = "Make a sensible assumption, and state it."


@tool(
    mutates=False,
    headline="Asking: {question}",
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
    choices = [Choice(str(n), one_line(text), (keys[n - 1],)) for n, text in enumerate(options, 1)]
    card = Card(
        question,
        (*choices, Choice("text", "Send"), Choice("skip", "Skip")),
        text_hint="Or type your own answer" if options else "Your answer",
        text_choice="text",
    )
    answer = ctx.person.ask(card)
    picked = options[int(answer.choice) - 1] if answer and answer.choice.isdigit() else ""
    if not answer or not (said := " ".join(filter(None, [picked, answer.text]))):
        text = f"{'The user gave no answer' if answer else 'Nobody is there to answer'}. {ASSUME}"
        return Result(text, "No answer", schema_text=text)
    return Result(f"The user answered: {said}", said, schema_text=f"The user answered: {said}")


@tool(mutates=False, headline="Delegating: {task}", kind=Kind.DELEGATE, keeps_schema=True)
def delegate(ctx: ToolContext, task: str) -> Result:
    """Hand a self-contained task to a sub-agent, which has the same kernel and a fresh context.
    Returns its report."""
    report = head_and_tail(ctx.agent.delegate(task), 8000) or "The sub-agent gave no report."
    return Result(report, schema_text=report if ctx.options.share == "schema" else None)


TOOLS = (question, delegate)
