"""An answer, with each number tied to the output that holds it, or marked."""

import re
from collections.abc import Sequence

from jupyter_agent.core.claims import Claim, made_up, unsupported
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.ui.answer_code import with_actions
from jupyter_agent.ui.blocks import Piece, piece
from jupyter_agent.ui.markup import escaped, markdown

MARKS = lazy_regex("[\ue000-\ue002]")  # private characters, which carry a claim through Markdown
MARKED = lazy_regex("\ue000(\\d+)\ue001([^\ue000-\ue002]*)\ue002")


def answer(text: str, claims: Sequence[Claim]) -> Piece:
    marked = text = MARKS.sub("\ufffd", text)
    for index, claim in reversed(list(enumerate(claims))):
        mark = f"\ue000{index}\ue001{text[claim.start : claim.end]}\ue002"
        marked = marked[: claim.start] + mark + marked[claim.end :]

    def drawn(found: re.Match[str]) -> str:
        number, claim = found[2], claims[int(found[1])]
        if not claim.place:
            return f'<span class="ja-unfound" title="No code printed this number">{number}</span>'
        # The extension reads the printed value from the title, which outlasts any sanitiser.
        title = escaped(f"{claim.place.label} printed {claim.printed}")
        target = escaped(f"#ja-{claim.place.anchor}")
        return f'<a class="ja-found" href="{target}" title="{title}">{number}</a>'

    # Only between tags, so that a mark inside an attribute cannot open one.
    parts = re.split(r"(<[^>]*>)", markdown(marked))
    html = "".join(MARKED.sub(r"\2" if part[:1] == "<" else drawn, part) for part in parts)
    html = with_actions(html)
    if warning := made_up(unsupported(text, claims)):
        html += f'<div class="ja-quiet ja-warning">{escaped(warning)}</div>'
        text += f"\n({warning})"
    return piece(html, text, "ja-text")
