"""A conversation as a document to read: Markdown, or one HTML file that loads nothing."""

import html
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath

from jupyter_agent.core.charts.pages import Gallery
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import Outcome, Status, Step, Turn
from jupyter_agent.history.plain import answer_with_warnings
from jupyter_agent.memory.inert import inert, quoted
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.store import History
from jupyter_agent.ui.blocks import script_title
from jupyter_agent.ui.markup import fenced, highlighted, markdown
from jupyter_agent.ui.transcript_charts import Charts, Outputs

TITLE = "Conversation with the agent"
SUBJECTS = ("path", "file", "url", "command", "query")  # arguments that say what a call is about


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


def to_read(history: History, stale: Mapping[str, str] = {}) -> list[Turn]:
    turns = history.turns()
    return [replace(t, answer=answer_with_warnings(t, stale.get(t.id, ""))) for t in turns]


def _title(number: int, step: Step) -> str:
    title = "SQL" if step.tool == "run_sql" else step.tool.replace("_", " ").capitalize()
    if step.tool == "run_script":
        title = script_title(str(step.arguments.get("source", ""))) or title
    elif subject := next(filter(None, map(step.arguments.get, SUBJECTS)), None):
        title += f": {one_line(str(subject), 90)}"
    outcome = "" if step.outcome == Outcome.OK else f" ({step.outcome.value})"
    return f"Step {number}. {title}{outcome}"


def _parts(step: Step) -> Iterator[tuple[str, str]]:
    """Its arguments and its result, each as (note | result | a language, text)."""
    for name, value in step.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        label = name.replace("_", " ")
        if name == "source":
            is_code = step.arguments.get("kind", "code") == "code"
            yield from [("note", f"{label}:")] * (len(step.arguments) > 1)
            yield "python" if is_code else "text", text.strip("\n")
        elif name == "old_text" or one_line(text, 90) != text:
            yield from [("note", f"{label}:"), ("text", text.strip("\n"))]
        elif name not in SUBJECTS:
            yield "note", f"{label}: {text}"
    if step.result:
        yield "result", step.result.rstrip()


def as_markdown(turns: Sequence[Turn]) -> str:
    blocks = [f"# {TITLE}"]
    for number, turn in enumerate(turns, 1):
        blocks += [f"## Turn {number}", quoted(turn.shown_prompt), _note(facts(turn))]
        for place, step in enumerate(turn.steps, 1):
            blocks += [inert(step.said), _note(_title(place, step))]
            blocks += [
                _note(text) if kind == "note" else fenced(text, kind.replace("result", "text"))
                for kind, text in _parts(step)
            ]
        blocks += [inert(turn.answer), turn.reason and _note(turn.reason)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _note(text: str) -> str:
    return f"*{quoted(' '.join(text.split())).removeprefix('> ')}*"


def as_html(turns: Sequence[Turn], notebook: SavedNotebook | Outputs | None = None) -> str:
    """Questions, charts and answers to read, with each step folded."""
    notebook = notebook or Outputs()
    title, charts = PurePath(notebook.name).stem or TITLE, Charts(notebook.raw_cells)
    style = files(__package__).joinpath("transcript.css").read_text(encoding="utf-8")
    gallery, articles = Gallery(), []
    for turn in turns:
        drawn = [gallery.draw(chart, "A chart that this turn drew") for chart in charts.of(turn)]
        articles += ["<article>", *_article(turn, drawn), "</article>"]
    lines = [
        "<!doctype html>",
        f'<meta charset="utf-8"><title>{html.escape(title)}</title>',
        f'<meta http-equiv="Content-Security-Policy" content="{gallery.policy}">',
        '<meta name="viewport" content="width=device-width">',
        f"<style>\n{style}</style>",
        f"<h1>{html.escape(title)}</h1>",
        *articles,
        gallery.scripts,
    ]
    return "\n".join(filter(None, lines)) + "\n"


def _article(turn: Turn, charts: Sequence[str]) -> Iterator[str]:
    yield f"<h2>{html.escape(turn.shown_prompt)}</h2>"
    yield _html("note", facts(turn))
    for number, step in enumerate(turn.steps, 1):
        yield markdown(step.said)
        yield f"<details><summary>{html.escape(_title(number, step))}</summary>"
        yield from (_html(*part) for part in _parts(step))
        yield "</details>"
    yield from charts
    yield markdown(turn.answer)
    yield turn.reason and _html("note", turn.reason)


def _html(kind: str, text: str) -> str:
    if tag := {"note": "p", "result": "pre"}.get(kind):
        return f'<{tag} class="{kind}">{html.escape(text)}</{tag}>'
    return highlighted(text, kind)
