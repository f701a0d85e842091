"""The pieces of a turn's view, each as HTML and as plain text."""

import os
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from jupyter_agent.core.events import Notice, StepBegan
from jupyter_agent.core.messages import Usage
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.turn import Approver, Outcome, Result, Status, Turn
from jupyter_agent.ui.markup import block, escaped, highlighted, markdown, with_whole_names

Piece = dict[str, str]
LONGEST_BODY = 100_000
DAMAGE = " ⚠ "  # before each warning of a receipt
RESULT_LINE = 120  # characters of receipts that still share one line


def piece(html: str, text: str, kind: str = "") -> Piece:
    return {"text/html": block(html, kind), "text/plain": text}


def status(text: str, fraction: float | None = None, detail: str = "") -> Piece:
    bar = "" if fraction is None else f' <progress value="{fraction:.3f}"></progress>'
    more = highlighted(detail, "text") if detail else ""
    return piece(f'<div class="ja-quiet" role="status">{escaped(text)}{bar}</div>{more}', text)


def notice(event: Notice) -> Piece:
    kind = "ja-warning" if event.warning else "ja-quiet"
    kind += " ja-says-stale" * event.text.startswith("This answer is stale")
    words = re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped(event.text))
    html = f'<div class="{kind}">{words}</div>' if event.text else ""
    detail = highlighted(event.detail, "text") if event.detail else ""
    return piece(html + detail, "\n".join(filter(None, [event.text, event.detail])))


def prose(text: str) -> Piece:
    return piece(markdown(text), text, "ja-text")


def _thought(text: str) -> str:
    shown = escaped(head_and_tail(text.strip(), 4000))
    fold = f'<details class="ja-quiet"><summary>Thinking</summary><pre>{shown}</pre></details>'
    return shown and fold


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
    thinking: str = ""  # what the model thought before it made this call
    result: Result | None = None
    children: list["StepPiece"] = field(default_factory=list)
    _code: str = ""

    @property
    def headline(self) -> str:
        if self.began.step.tool != "run_script" or self.began.language != "ipython3":
            return self.began.headline
        return script_title(self.began.body) or self.began.headline

    @property
    def last_number(self) -> int:
        return self.children[-1].last_number if self.children else self.number

    def draw(self, folder: Path, passing: str = "", fraction: float | None = None) -> Piece:
        html, text = self._draw(folder, passing, fraction)
        return piece(html, text)

    def _draw(self, folder: Path, passing: str, fraction: float | None) -> tuple[str, str]:
        step, result, body = self.began.step, self.result, self.began.body
        body = head_and_tail(body, LONGEST_BODY)
        self._code = self._code or (highlighted(body, self.began.language) if body else "")
        inside, is_script = _thought(self.thinking) + self._code, step.tool == "run_script"
        if step.approved_by is Approver.USER and result:
            inside += '<div class="ja-quiet">You allowed this step.</div>'
        if is_script:
            inside += button("insert", step.id, "Insert as cell")
        children = [child._draw(folder, "", None) for child in self.children]
        inside += "".join(f'<div class="ja-group">{html}</div>' for html, _ in children)
        lines = _result_lines(result, is_script) if result else [passing or "Running…"]
        if result and (not is_script or step.parent) and result.text.strip() != lines[0]:
            inside += highlighted(head_and_tail(result.text, 3000), "text")
        failed = result is not None and result.outcome in (Outcome.ERROR, Outcome.REFUSED)
        shown = [_result_line(line) for line in lines]
        if failed:
            shown[0] = f'<span class="ja-bad">{shown[0]}</span>'
        shown[0] += "" if fraction is None else f' <progress value="{fraction:.3f}"></progress>'
        shown += [_file_link(path, folder) for path in (result.files if result else ())]
        # The steps that it ran are numbered too, but lie inside its fold.
        last = f"–{self.last_number}" if self.children else ""
        title = f"{self.number}{last}. {self.headline}"
        results = "".join(f"<div>{each}</div>" for each in shown)
        html = (
            f'<details class="ja-step" id="ja-{escaped(step.id)}">'
            f"<summary>{with_whole_names(title)}</summary>{inside}</details>"
            f'<div class="ja-result">{results}</div>'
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
    return [joined] if len(joined) <= RESULT_LINE and DAMAGE not in joined else [*result.receipts]


def _result_line(line: str) -> str:
    """Each warning of damage stands out, on a line of its own."""
    facts, *warnings = map(with_whole_names, line.split(DAMAGE))
    return facts + "".join(f'<span class="ja-warning">{DAMAGE}{each}</span>' for each in warnings)


def _file_link(path: Path, folder: Path) -> str:
    name = Path(os.path.relpath(path, folder)).as_posix()
    return f'<a class="ja-file" href="{quote(name)}">{escaped(name)}</a>'


def _dollars(cost: float) -> str:
    return f"${cost:.{4 if 0 < cost < 0.1 else 2}f}"


def spending(usage: Usage) -> str:
    if usage.cost and not usage.input_tokens + usage.output_tokens:  # only a cost was reported
        return _dollars(usage.cost)
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    tokens = f"{usage.input_tokens:,} in{cached}, {usage.output_tokens:,} out tokens"
    return f"{tokens} · {'price unknown' if usage.cost is None else _dollars(usage.cost)}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def footer(
    turn: Turn, replay: bool, in_cell: bool, asides: Sequence[str] = (), thinking: str = ""
) -> Piece:
    """One quiet line, which unfolds to the model, the tokens and the `asides`."""
    cost = _dollars(turn.usage.cost) if turn.usage.cost else ""
    facts = [duration(turn.seconds), "replay: no model call, no cost" if replay else cost]
    facts += [f"{turn.mode.title()} mode"] if turn.mode != "normal" else []
    facts += ["share=schema"] if turn.share == "schema" else []
    facts += [f"{', '.join(turn.grants)} is on (see /grants)"] if turn.grants else []
    facts += [str(turn.status)] if turn.status is not Status.DONE else []
    line = " · ".join(filter(None, facts))
    tokens = spending(turn.usage) if turn.usage != Usage() else ""  # nothing was reported
    folded = list(filter(None, [" · ".join(filter(None, [turn.model, tokens])), *asides]))
    ran = any(step.outcome is Outcome.OK for step in turn.tried)
    mark = "" if replay else turn.without_code
    if turn.status is Status.DONE and not replay and turn.model and not turn.answer.strip():
        mark = "The model gave no answer."
    unfinished = turn.status is not Status.DONE and turn.rounds > 0 and not replay
    actions = [("continue", "Continue")] * unfinished
    actions += [("undo", "Undo")] + [("again", "Ask again")] * in_cell
    actions += [("replace", "Replace with code")] * (in_cell and ran)
    actions += [("keep", "Keep as Markdown")] * bool(turn.answer.strip() and not in_cell)
    buttons = "".join(button(action, turn.id, label) for action, label in actions)
    html = f'<div class="ja-quiet ja-warning">{mark}</div>' if mark else ""
    inside = "".join(f"<div>{escaped(text)}</div>" for text in folded) + _thought(thinking)
    fold = f"<details><summary>{escaped(line)}</summary>{inside}</details>"
    html += f'<div class="ja-footer">{fold}{buttons}</div>'
    return piece(html, "\n".join(filter(None, [mark, line, *folded])))
