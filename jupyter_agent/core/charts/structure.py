"""A plotly or Vega-Lite chart in words, for a model or a reader that has no picture of it."""

import base64
import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jupyter_agent.core.text import counted, one_line

MOST_SERIES = 12
MOST_LISTED = 12  # values; more are given as a range, or by their first few
ARRAY_TYPES = {"i1": "b", "u1": "B", "u1c": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I"}
ARRAY_TYPES |= {"f4": "f", "f8": "d"}
PLOTLY_DATA = ("x", "y", "z", "labels", "values", "r", "theta", "lat", "lon", "locations", "close")
VEGA_PARTS = ("layer", "concat", "hconcat", "vconcat")

Spec = Mapping[str, Any]


def of_plotly(figure: Spec) -> str:
    layout, traces = figure.get("layout") or {}, figure.get("data") or []
    lines = [_heading("A plotly chart", layout.get("title"))]
    for name, axis in layout.items():
        if name.startswith(("xaxis", "yaxis")) and (title := _title(axis.get("title"))):
            lines.append(f"{name}: {title}{' (log scale)' * (axis.get('type') == 'log')}")
    return "\n".join([*lines, *_bounded([_trace(t) for t in traces[:MOST_SERIES]], len(traces))])


def _trace(trace: Spec) -> str:
    kind = " ".join(filter(None, [trace.get("type", "scatter"), trace.get("mode")]))
    name = f" {one_line(str(trace['name']), 60)!r}" if trace.get("name") else ""
    data = [f"{key} {_values(_flat(trace[key]))}" for key in PLOTLY_DATA if key in trace]
    return f"- {kind}{name}: {'; '.join(data)}"


def _flat(values: Any) -> Sequence[Any]:
    if isinstance(values, Mapping):  # plotly sends numpy's arrays as bytes
        return array(ARRAY_TYPES[values["dtype"]], base64.b64decode(values["bdata"]))
    return [item for row in values for item in (row if isinstance(row, list) else [row])]


def of_vega(spec: Spec) -> str:
    views = list(_views(spec, {}))
    lines = [_view(view, spec.get("datasets") or {}) for view in views[:MOST_SERIES]]
    heading = _heading("An Altair (Vega-Lite) chart", spec.get("title"))
    return "\n".join([heading, *_bounded(lines, len(views))])


def _views(spec: Spec, outer: Spec) -> Iterator[Spec]:
    """Each mark, with the data, encodings and transforms that it inherits."""
    facet = spec.get("facet") or {}
    channels = {**outer.get("encoding", {}), **spec.get("encoding", {})}
    view = {
        "data": spec.get("data") or outer.get("data") or {},
        "encoding": channels | ({"facet": facet} if "field" in facet else facet),
        "transform": spec.get("transform") or outer.get("transform"),
    }
    if mark := spec.get("mark"):
        yield view | {"mark": mark if isinstance(mark, str) else mark.get("type")}
    for part in [*(p for key in VEGA_PARTS for p in spec.get(key, ())), spec.get("spec")]:
        if part:
            yield from _views(part, view)


def _view(view: Spec, datasets: Spec) -> str:
    rows = view["data"].get("values") or datasets.get(view["data"].get("name")) or []
    parts = []
    for channel, use in view["encoding"].items():
        if channel == "tooltip" or not isinstance(use, Mapping) or "value" in use:
            continue
        field = one_line(str(use.get("field", "")), 60)
        how = use.get("aggregate") or use.get("timeUnit") or (use.get("bin") and "bin")
        values = [row[field] for row in rows if isinstance(row, Mapping) and field in row]
        # These are the rows that go in, and an aggregate draws other values than theirs.
        held = f"{' of' * bool(how)} {_values(values)}" if values else ""
        parts.append(f"{channel} = {f'{how}({field})' if how else field}{held}")
    caveat = " (values before the chart's transforms)" if view["transform"] else ""
    return f"- {view['mark']}: {'; '.join(parts)}{caveat}"


def _values(values: Sequence[Any]) -> str:
    present = [v for v in values if v is not None and not (type(v) is float and math.isnan(v))]
    if len(values) <= MOST_LISTED:
        return f"[{', '.join(map(_value, values))}]"
    count = counted(len(values), "value")
    are_dates = all(isinstance(v, str) and v[:4].isdigit() and v[4:5] == "-" for v in present)
    if present and (are_dates or all(isinstance(v, int | float) for v in present)):
        return f"[{count} from {_value(min(present))} to {_value(max(present))}]"
    distinct = list(dict.fromkeys(map(str, present)))
    listed = ", ".join(map(_value, distinct[:MOST_LISTED])) + ", …" * (len(distinct) > MOST_LISTED)
    return f"[{count}, {len(distinct):,} distinct: {listed}]"


def _value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() or abs(value) >= 1e6 else f"{value:.6g}"
    text = str("null" if value is None else value)
    day, midnight, rest = text.partition("T00:00:00")
    return one_line(day if midnight and not rest.strip(".0") else text, 40)


def _heading(kind: str, title: Any) -> str:
    return f"{kind} titled {text!r}." if (text := _title(title)) else f"{kind}, with no title."


def _title(title: Any) -> str:
    return one_line(str((title.get("text") if isinstance(title, Mapping) else title) or ""))


def _bounded(lines: list[str], count: int) -> list[str]:
    return lines + [f"- and {count - len(lines):,} more series"] * (count > len(lines))
