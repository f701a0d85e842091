"""The pieces of a turn's view, each as HTML and as plain text."""

import os
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jupyter_agent.core.events import Notice, StepBegan
from jupyter_agent.core.messages import Usage
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.turn import Outcome, Result, Status, Turn
from jupyter_agent.ui.markup import block, escaped, highlighted, markdown

if TYPE_CHECKING:
    from jupyter_agent.core.evidence import Claim

Piece = dict[str, str]
MARK = re.compile("\ue000(\\d*)\ue001([^\ue000-\ue002]*)\ue002")
MOST_CLAIMS = 6  # listed beneath an answer, for each step
LONGEST_BODY = 100_000
RESULT_LINE = 120  # characters of receipts that still share one line


def piece(html: str, text: str, kind: str = "") -> Piece:
    return {"text/html": block(html, kind), "text/plain": text}


def status(text: str, fraction: float | None = None, detail: str = "") -> Piece:
    bar = "" if fraction is None else f' <progress value="{fraction:.3f}"></progress>'
    more = highlighted(detail, "text") if detail else ""
    return piece(f'<div class="ja-quiet" role="status">{escaped(text)}{bar}</div>{more}', text)


def notice(event: Notice) -> Piece:
    kind = "ja-warning" if event.warning else "ja-quiet"
    words = re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped(event.text))
    html = f'<div class="{kind}">{words}</div>' if event.text else ""
    detail = highlighted(event.detail, "text") if event.detail else ""
    return piece(html + detail, "\n".join(filter(None, [event.text, event.detail])))


def prose(text: str) -> Piece:
    return piece(markdown(text), text, "ja-text")


def thought(text: str) -> Piece:
    shown = escaped(head_and_tail(text.strip(), 4000))
    html = f'<details class="ja-quiet"><summary>Thinking</summary><pre>{shown}</pre></details>'
    return piece(html, "(thinking)")


def claims(text: str, turn: Turn) -> list["Claim"]:
    if not re.search(r"\d", text) or not turn.steps:
        return []
    from jupyter_agent.core.evidence import find_evidence

    outputs = [
        (number, step.result)
        for number, step in enumerate(turn.steps, 1)
        if step.outcome is Outcome.OK and step.tool != "delegate"  # a report is a model's word
    ]
    given = [turn.prompt, *(str(value) for s in turn.steps for value in s.arguments.values())]
    return find_evidence(text, outputs, given)


def answer(text: str, turn: Turn) -> Piece:
    """With each precise number tied to the step that printed it, or quietly marked."""
    text = re.sub("[\ue000-\ue002]", "", text)
    marked, by_step = text, dict[int | None, list[str]]()
    for claim in sorted(claims(text, turn), key=lambda c: -c.start):
        number = text[claim.start : claim.end]
        mark = f"\ue000{claim.step or ''}\ue001{number}\ue002"
        marked = marked[: claim.start] + mark + marked[claim.end :]
        by_step.setdefault(claim.step, []).insert(0, number)

    def link(found: re.Match[str]) -> str:
        if not found[1]:
            return f'<span class="ja-unfound" title="in no output of this turn">{found[2]}</span>'
        target = f"#ja-{turn.steps[int(found[1]) - 1].id}"
        title = f"appears in step {found[1]}"
        return f'<a class="ja-found" href="{escaped(target)}" title="{title}">{found[2]}</a>'

    # Only between tags, so that a mark inside an attribute cannot open one.
    parts = re.split(r"(<[^>]*>)", markdown(marked))
    html = "".join(MARK.sub(r"\2" if part[:1] == "<" else link, part) for part in parts)
    unfound = _where_found(None, by_step.pop(None)) if None in by_step else ""
    found = " · ".join(_where_found(step, by_step[step]) for step in sorted(filter(None, by_step)))
    for note, kind in ((unfound, "ja-quiet ja-warning"), (found, "ja-quiet")):
        if note:
            html, text = f'{html}<div class="{kind}">{escaped(note)}</div>', f"{text}\n({note})"
    return piece(html, text, "ja-text")


def _where_found(step: int | None, numbers: list[str]) -> str:
    numbers = list(dict.fromkeys(numbers))
    listed = ", ".join(numbers[:MOST_CLAIMS]) + (", …" if len(numbers) > MOST_CLAIMS else "")
    verb = "appears" if len(numbers) == 1 else "appear"
    return f"{listed} {verb} in {f'step {step}' if step else 'no output'}"


def button(action: str, value: str, label: str) -> str:
    """Hidden unless the extension, which handles the click, is there to show it."""
    attributes = f'class="ja-action" name="{action}" value="{escaped(value)}"'
    return f'<button {attributes} style="display:none">{label}</button>'


def script_title(source: str) -> str:
    """Its first line that is no import, which is usually a comment that says what it does."""
    lines = [line for line in source[:4000].splitlines() if line.strip()]
    acting = [line for line in lines if not line.startswith(("import ", "from "))]
    return one_line((acting or lines or [""])[0].lstrip("# "), 90)


@dataclass
class StepPiece:
    began: StepBegan
    number: int
    result: Result | None = None
    children: list["StepPiece"] = field(default_factory=list)
    _code: str = ""

    @property
    def headline(self) -> str:
        if self.began.step.tool != "run_script" or self.began.language != "ipython3":
            return self.began.headline
        return script_title(self.began.body) or self.began.headline

    def draw(self, folder: Path, passing: str = "", fraction: float | None = None) -> Piece:
        html, text = self._draw(folder, passing, fraction)
        return piece(html, text)

    def _draw(self, folder: Path, passing: str, fraction: float | None) -> tuple[str, str]:
        step, result, body = self.began.step, self.result, self.began.body
        body = head_and_tail(body, LONGEST_BODY)
        self._code = self._code or (highlighted(body, self.began.language) if body else "")
        inside, is_script = self._code, step.tool == "run_script"
        if is_script:
            inside += button("insert", step.id, "Insert as cell")
        children = [child._draw(folder, "", None) for child in self.children]
        inside += "".join(f'<div class="ja-group">{html}</div>' for html, _ in children)
        lines = _result_lines(result, is_script) if result else [passing or "Running…"]
        if result and (not is_script or step.parent) and result.text.strip() != lines[0]:
            inside += highlighted(head_and_tail(result.text, 3000), "text")
        failed = result is not None and result.outcome in (Outcome.ERROR, Outcome.REFUSED)
        shown = [
            f'<span class="ja-bad">{escaped(lines[0])}</span>' if failed else escaped(lines[0])
        ]
        shown += map(escaped, lines[1:])
        shown[0] += "" if fraction is None else f' <progress value="{fraction:.3f}"></progress>'
        shown += [_file_link(path, folder) for path in (result.files if result else ())]
        title = f"{self.number}. {self.headline}"
        html = (
            f'<details class="ja-step" id="ja-{escaped(step.id)}">'
            f"<summary>{escaped(title)}</summary>{inside}</details>"
            f'<div class="ja-result">{"<br>".join(shown)}</div>'
        )
        details = "\n".join(filter(None, [body, *(text for _, text in children)]))
        text = [title, textwrap.indent(details, "    "), *(f"  → {line}" for line in lines)]
        return html, "\n".join(filter(None, text))


def _result_lines(result: Result, is_script: bool) -> list[str]:
    summary = one_line(result.summary or result.text.partition("\n")[0], 240)
    if not (is_script and result.outcome is Outcome.OK and result.receipts):
        return [summary, *result.receipts]
    # The summary would only count the outputs that stand right beneath it.
    joined = " · ".join(result.receipts)
    return [joined] if len(joined) <= RESULT_LINE else list(result.receipts)


def _file_link(path: Path, folder: Path) -> str:
    name = Path(os.path.relpath(path, folder)).as_posix()
    return f'<a class="ja-file" href="{quote(name)}">{escaped(name)}</a>'


def spending(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    tokens = f"{usage.input_tokens:,} in{cached}, {usage.output_tokens:,} out tokens"
    if usage.cost is None:
        return f"{tokens} · price unknown"
    return f"{tokens} · ${usage.cost:.{4 if 0 < usage.cost < 0.1 else 2}f}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def footer(turn: Turn, replay: bool, in_cell: bool) -> Piece:
    cost = spending(turn.usage) if turn.usage != Usage() else ""  # nothing was reported
    cost = "replay: no model call, no cost" if replay else cost
    facts = [turn.model, duration(turn.seconds), cost]
    facts += [f"{turn.mode.title()} mode"] if turn.mode != "normal" else []
    facts += ["share=schema"] if turn.share == "schema" else []
    facts += [f"{', '.join(turn.grants)} is on (/grants)"] if turn.grants else []
    facts += [str(turn.status)] if turn.status is not Status.DONE else []
    line = " · ".join(filter(None, facts))
    tried = [step for step in turn.steps if step.approved_by and step.tool != "question"]
    ran, mark = any(step.outcome is Outcome.OK for step in tried), ""
    if turn.status is Status.DONE and not replay and not turn.answer.strip():
        mark = "The model gave no answer."
    elif turn.status is Status.DONE and not (replay or ran or turn.mode == "plan"):
        mark = f"No code {'succeeded' if tried else 'was run'} for this answer."
    actions = [("undo", "Undo")] + [("again", "Ask again")] * in_cell
    actions += [("replace", "Replace with code")] * (in_cell and ran)
    actions += [("keep", "Keep as Markdown")] * bool(turn.answer.strip() and not in_cell)
    buttons = "".join(button(action, turn.id, label) for action, label in actions)
    html = f'<div class="ja-quiet ja-warning">{mark}</div>' if mark else ""
    html += f'<div class="ja-footer">{escaped(line)} {buttons}</div>'
    return piece(html, "\n".join(filter(None, [mark, line])))
