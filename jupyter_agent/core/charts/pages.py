"""Charts within a self-contained HTML page, which may load nothing and runs no script but ours."""

import base64
import hashlib
import json
from html import escape
from importlib.util import find_spec
from pathlib import Path

from jupyter_agent.core.charts import SVG, Chart

POLICY = "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'"
DRAW = """for (const host of document.querySelectorAll('[data-plotly]')) {
  const { data, layout, frames } = JSON.parse(host.dataset.plotly);
  host.replaceChildren();
  Plotly.newPlot(host, { data, layout, frames, config: { responsive: true, displaylogo: false } });
}"""
NO_PICTURE = "There is no picture of this chart. It is in the notebook."


class Gallery:
    """Draw every chart first: `policy` and `scripts` depend on what was drawn."""

    def __init__(self) -> None:
        self._scripts: list[str] = []

    def draw(self, chart: Chart, caption: str) -> str:
        still = _still(chart, caption)
        if not chart.plotly or not (library := _plotly_library()):
            return still
        self._scripts = self._scripts or [library.read_text("utf-8"), DRAW]
        figure = escape(json.dumps(chart.plotly, default=str))
        return f'<span style="display:block" data-plotly="{figure}">{still}</span>'

    @property
    def policy(self) -> str:
        digests = (hashlib.sha256(script.encode()).digest() for script in self._scripts)
        allowed = " ".join(f"'sha256-{base64.b64encode(each).decode()}'" for each in digests)
        return f"{POLICY}; script-src {allowed}" if allowed else POLICY

    @property
    def scripts(self) -> str:
        return "".join(f"<script>{script}</script>\n" for script in self._scripts)


def _still(chart: Chart, caption: str) -> str:
    if picture := chart.rendered:
        address = f"data:{picture.media_type};base64,{picture.data}"
    elif chart.svg:  # within <img>, an SVG can neither run nor load anything
        encoded = base64.b64encode(chart.svg.encode(errors="replace")).decode()
        address = f"data:{SVG};base64,{encoded}"
    else:
        words = escape(f"{NO_PICTURE}\n{chart.structure}".strip())
        return f'<span style="display:block;white-space:pre-line">{words}</span>'
    return f'<img src="{address}" alt="{escape(caption)}">'


def _plotly_library() -> Path | None:
    """The user's own copy, found without the second that importing plotly takes."""
    spec = find_spec("plotly")
    path = Path(spec.origin).parent / "package_data/plotly.min.js" if spec and spec.origin else None
    return path if path and path.is_file() else None
