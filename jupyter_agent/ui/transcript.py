"""A conversation as a document to read: Markdown, or one HTML file that loads nothing."""

import html
import time
from collections.abc import Iterator, Sequence
from importlib.resources import files

from jupyter_agent.core.text import counted
from jupyter_agent.core.turn import Outcome, Status, Turn
from jupyter_agent.memory.plain import inert, quoted, shown_code
from jupyter_agent.ui.markup import fenced, highlighted, markdown

TITLE = "Conversation with the agent"
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def when(turn: Turn) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(turn.time))
    except (OSError, OverflowError):  # Windows counts no further than the year 3000
        return "unknown time"


def facts(turn: Turn) -> str:
    cost = f"${turn.usage.cost:.4f}" if turn.usage.cost else ""
    status = "" if turn.status == Status.DONE else turn.status.value
    steps = counted(len(turn.steps), "step")
    return " · ".join(filter(None, (when(turn), turn.model, steps, cost, status)))


def _parts(turn: Turn) -> Iterator[tuple[str, str]]:
    """Each part of a turn's body, as (note | answer | a language, text)."""
    for number, step in enumerate(turn.steps, 1):
        outcome = "" if step.outcome == Outcome.OK else f" ({step.outcome.value})"
        yield "note", f"Step {number}: {step.tool}{outcome}"
        yield "python" if "source" in step.arguments else "json", shown_code(step)
        if step.result:
            yield "text", step.result.rstrip()
    if turn.answer:
        yield "answer", turn.answer
    if turn.reason:
        yield "note", turn.reason


def as_markdown(turns: Sequence[Turn]) -> str:
    blocks = [f"# {TITLE}"]
    for number, turn in enumerate(turns, 1):
        blocks += [f"## Turn {number}", quoted(turn.prompt), _note(facts(turn))]
        for kind, text in _parts(turn):
            if kind in ("note", "answer"):
                blocks.append(_note(text) if kind == "note" else inert(text))
            else:
                blocks.append(fenced(text, kind))
    return "\n\n".join(blocks) + "\n"


def _note(text: str) -> str:
    return f"*{quoted(' '.join(text.split())).removeprefix('> ')}*"


def as_html(turns: Sequence[Turn]) -> str:
    body = [f"<h1>{TITLE}</h1>"]
    for turn in turns:
        body += ["<article>", f"<h2>{html.escape(turn.prompt)}</h2>"]
        for kind, text in (("note", facts(turn)), *_parts(turn)):
            if kind == "note":
                body.append(f'<p class="note">{html.escape(text)}</p>')
            elif kind == "text":
                body.append(f'<pre class="result">{html.escape(text)}</pre>')
            else:
                body.append(markdown(text) if kind == "answer" else highlighted(text, kind))
        body.append("</article>")
    style = files(__package__).joinpath("transcript.css").read_text(encoding="utf-8")
    head = [
        "<!doctype html>",
        f'<meta charset="utf-8"><title>{TITLE}</title>',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width">',
        f"<style>\n{style}</style>",
    ]
    return "\n".join([*head, *body, ""])
