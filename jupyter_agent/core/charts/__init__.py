"""Which outputs are charts, and what can be had of one: its picture, or its specification.

An output may come from anybody's notebook, so nothing about its shape is taken for granted.
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import Image

Bundle = Mapping[str, Any]  # one output's data, by MIME type

# `notebook/charts.ts` makes the same test in the page.
CHART_TYPE = lazy_regex(r"image/|application/vnd\.(?:plotly|vega|bokehjs_exec|holoviews_exec)")
PLOTLY = "application/vnd.plotly.v1+json"
SVG = "image/svg+xml"
ALTAIR_CALL = "})({"  # Altair's own renderer gives HTML, whose script ends by passing the chart
LARGEST_IMAGE = 4_000_000  # base64 characters; providers refuse more
MOST_IMAGES = 4  # in one message to a model


def is_chart(bundle: Bundle) -> bool:
    return any(map(CHART_TYPE.match, bundle)) or "vegaEmbed" in _text(bundle.get("text/html"))


def charts_in(outputs: Iterable[object]) -> list["Chart"]:
    """From outputs as the notebook format has them."""
    bundles = (output.get("data") for output in outputs if isinstance(output, Mapping))
    return [Chart(data) for data in bundles if isinstance(data, Mapping) and is_chart(data)]


class Chart:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle

    @cached_property
    def picture(self) -> Image | None:
        for kind in ("image/png", "image/jpeg"):
            data = "".join(_text(self.bundle.get(kind)).split())
            if re.fullmatch(r"[A-Za-z0-9+/]++=*", data):
                return Image(kind, data)
        return None

    @property
    def for_model(self) -> Image | None:
        return self.picture if self.picture and len(self.picture.data) < LARGEST_IMAGE else None

    @cached_property
    def rendered(self) -> Image | None:
        """For a document: also an Altair chart, drawn by vl-convert if the user has that."""
        if self.picture or not self.vega:
            return self.picture
        import base64

        try:
            converter = import_module("vl_convert")
            png = converter.vegalite_to_png(self.vega, scale=2, allowed_base_urls=[])
        except (ImportError, ValueError):
            return None
        return Image("image/png", base64.b64encode(png).decode())

    @property
    def svg(self) -> str:
        return _text(self.bundle.get(SVG))

    @property
    def plotly(self) -> dict[str, Any] | None:
        return figure if isinstance(figure := self.bundle.get(PLOTLY), dict) else None

    @cached_property
    def vega(self) -> dict[str, Any] | None:
        for kind, value in self.bundle.items():
            if kind.startswith("application/vnd.vega") and isinstance(value, dict):
                return value
        html = _text(self.bundle.get("text/html"))
        if "vegaEmbed" not in html or (start := html.find(ALTAIR_CALL)) < 0:
            return None
        try:
            return dict(json.JSONDecoder().raw_decode(html, start + len(ALTAIR_CALL) - 1)[0])
        except (ValueError, RecursionError):
            return None

    @cached_property
    def structure(self) -> str:
        """Its kind, axes, series and ranges, in words. Empty where there is only a picture."""
        if not (self.plotly or self.vega):
            return ""
        from jupyter_agent.core.charts.structure import of_plotly, of_vega

        try:
            return of_plotly(self.plotly) if self.plotly else of_vega(self.vega or {})
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            return "An interactive chart, whose specification could not be read."

    @cached_property
    def name(self) -> str:
        """The same in any kernel, and after the page has added a picture or its own layout."""
        import hashlib

        content = self.structure or (self.picture.data if self.picture else self.svg)
        if self.structure:
            drawn = self.plotly.get("data") if self.plotly else self.vega
            content += json.dumps(_as_in_a_page(drawn), sort_keys=True, default=str)
        return f"chart:{hashlib.sha256(content.encode(errors='replace')).hexdigest()[:6]}"


def _as_in_a_page(specification: object) -> object:
    """JavaScript writes 3.0 as 3."""
    return json.loads(json.dumps(specification, default=str), parse_int=float)


def _text(value: object) -> str:
    """A notebook file may hold a text as a list of its lines."""
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str))
