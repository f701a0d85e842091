"""What a card says, as plain text and as HTML."""

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.person import Card, Measured
from jupyter_agent.kernel.describe.effect import MeasuredEffect, ShownRow, ShownRows, VariableEffect
from jupyter_agent.ui.markup import block, escaped, highlighted, markdown, style_sheet, visible

TRIED = "Measured on a trial run. Your variables have not changed yet."
LINES_IN_VIEW = 12
TAG_OR_JOINT = lazy_regex(r"(<[^>]*>)|(?<=[(\[,=])(?=[^\s)\]=])|(?=\.[^\W\d])")


def as_text(card: Card) -> str:
    effect = (*card.effect.receipts, TRIED) if card.effect else ()
    grants = [f"{choice.label}: {choice.reach}" for choice in card.choices if choice.reach]
    lines = [card.title, card.problem, *effect, card.body, *card.notes, *card.fine_print, *grants]
    return visible("\n".join(filter(None, lines)))


def as_html(card: Card, with_menu: bool = False) -> str:
    """A menu has the reach of its own grants beside them."""
    parts = [f'<div class="ja-title" role="alert">{escaped(card.title)}</div>']
    if card.problem:
        parts.append(f'<div class="ja-warning ja-note" role="alert">{escaped(card.problem)}</div>')
    if card.effect:
        parts.append(_scrolling(_effect(card.effect), "Effect on the data", "ja-effect"))
        parts.append(_line(TRIED, "ja-quiet"))
    if card.body and card.language == "markdown":
        text = markdown(visible(card.body))
        parts.append(_scrolling(text, "Details", "ja-prose jp-RenderedHTMLCommon"))
    elif card.body:
        parts.append(_scrolling(_code(card), "Code", "ja-body"))
        if (lines := len(card.body.splitlines())) > LINES_IN_VIEW:
            parts.append(_line(f"{lines:,} lines. Scroll to read them all.", "ja-quiet"))
    parts += [_line(note, "ja-note") for note in card.notes]
    if folded := "".join(_line(note, "ja-note") for note in card.fine_print):
        parts.append(f'<details class="ja-quiet"><summary>Details</summary>{folded}</details>')
    parts += [
        _line(f"{choice.label}: {choice.reach}", "ja-note")
        for choice in card.choices
        if choice.reach and not (with_menu and choice.in_menu)
    ]
    return style_sheet("card") + style_sheet() + block("".join(parts), "ja-asking")


def _code(card: Card) -> str:
    """A long line wraps between names, and not inside one."""
    return TAG_OR_JOINT.sub(
        lambda found: found[1] or "<wbr>", highlighted(card.body, card.language)
    )


def _line(text: str, kind: str = "") -> str:
    return f'<div class="{kind}">{escaped(text)}</div>'


def _scrolling(content: str, label: str, kind: str) -> str:
    """However long it is, the buttons beneath stay in view."""
    attributes = f'class="ja-scrolls {kind}" tabindex="0" role="group" aria-label="{label}"'
    return f"<div {attributes}>{content}</div>"


def _effect(effect: Measured) -> str:
    if not effect.receipts:
        return _line("No variable changed.")
    if not isinstance(effect, MeasuredEffect):
        return "".join(map(_line, effect.receipts))
    return "".join([*map(_variable, effect.variables), *map(_line, effect.others)])


def _variable(variable: VariableEffect) -> str:
    items = [f'<li class="ja-damage">⚠ {escaped(text)}</li>' for text in variable.warnings]
    items += [f"<li>{escaped(text)}</li>" for text in variable.facts]
    details = [text for text in variable.details if text.rstrip(".") not in variable.facts]
    folded = "".join(_line(text, "ja-quiet") for text in details)
    if variable.rows:
        folded = _table(variable.rows) + folded
    if folded:
        summary = "Show rows" if variable.rows else "Details"
        folded = f"<details><summary>{summary}</summary>{folded}</details>"
    name = f"<code>{escaped(variable.name)}</code>"
    return f'<div class="ja-variable">{name}<ul>{"".join(items)}</ul>{folded}</div>'


def _table(rows: ShownRows) -> str:
    """Changed columns come first, since a narrow card shows only the first few."""
    changed = {n for row in rows.rows for n, was in enumerate(row.before or ()) if was is not None}
    order = sorted(range(len(rows.columns)), key=lambda n: n not in changed)
    header = "".join(f"<th>{escaped(rows.columns[n])}</th>" for n in order)
    body = "".join(_row(row, order) for row in rows.rows)
    table = f"<table><tr><th>Row</th>{header}</tr>{body}</table>"
    return _line(rows.caption, "ja-quiet") + _scrolling(table, "Rows that differ", "ja-rows")


def _row(row: ShownRow, order: list[int]) -> str:
    cells = [
        escaped(now)
        if then is None
        else f'<span class="ja-del">{escaped(then)}</span> → '
        f'<span class="ja-add">{escaped(now)}</span>'
        for now, then in zip(row.cells, row.before or [None] * len(row.cells), strict=True)
    ]
    label = row.label if row.change == "changed" else f"{row.label} ({row.change})"
    kind = {"removed": "ja-del", "added": "ja-add"}.get(row.change, "")
    shown = "".join(f"<td>{cells[n]}</td>" for n in order)
    return f'<tr class="{kind}"><th>{escaped(label)}</th>{shown}</tr>'
