import base64
import io
import json
import re

import altair as alt
import docx
import nbformat
import pandas as pd
import plotly.express as px
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jupyter_agent.core.charts import PLOTLY, Chart, is_chart
from jupyter_agent.core.charts.pages import Gallery
from jupyter_agent.memory.digest import digest
from tests.support.model_server import call, script

SALES = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-01", periods=20),
        "units": range(5, 25),
        "shop": ["North", "South"] * 10,
    }
)
PLOT = "import matplotlib.pyplot as plt\nplt.figure(figsize=({}, 1), dpi=50).gca().plot([1, 2]);"
BARS = "import plotly.graph_objects as go\ngo.Figure(go.Bar(x=['a', 'b'], y=[3.25, 7.75]))"


def png(width):
    Image.new("RGB", (width, 10)).save(saved := io.BytesIO(), "png")
    return base64.b64encode(saved.getvalue()).decode()


def widths(text):
    found = re.findall(r"data:image/png;base64,([\w+/=]+)", text)
    return [Image.open(io.BytesIO(base64.b64decode(data))).width for data in found]


def seen(model, index=-1):
    return widths(json.dumps(model.requests[index]["messages"]))


def test_a_plotly_chart_is_told_by_its_kind_axes_series_and_ranges():
    figure = px.line(SALES, x="day", y="units", title="Sales", log_y=True)
    figure.add_bar(x=["a", "b"], y=[1.5, None], name="Extra")
    assert Chart({PLOTLY: json.loads(figure.to_json())}).structure.splitlines() == [
        "A plotly chart titled 'Sales'.",
        "xaxis: day",
        "yaxis: units (log scale)",
        "- scatter lines: x [20 values from 2024-01-01 to 2024-01-20]; y [20 values from 5 to 24]",
        "- bar 'Extra': x [a, b]; y [1.5, null]",
    ]


@pytest.mark.parametrize("renderer", ["html", "mimetype"])
def test_so_is_an_altair_chart(renderer):
    base = alt.Chart(SALES).encode(x="shop")
    chart = base.mark_bar().encode(y="mean(units)") + base.mark_point().encode(y="units")
    with alt.renderers.enable(renderer):
        bundle = chart._repr_mimebundle_()
    bundle = bundle[0] if isinstance(bundle, tuple) else bundle
    shops = "x = shop [20 values, 2 distinct: North, South]"
    assert is_chart(bundle) and Chart(bundle).structure.splitlines()[1:] == [
        f"- bar: {shops}; y = mean(units) of [20 values from 5 to 24]",
        f"- point: {shops}; y = units [20 values from 5 to 24]",
    ]


@pytest.mark.heavy
def test_an_altair_chart_is_drawn_for_a_report_and_fetches_nothing(model):
    bars = alt.Chart(SALES).mark_bar().encode(x="shop", y="sum(units)")
    assert len(widths(Gallery().draw(Chart(bars._repr_mimebundle_()), ""))) == 1
    remote = alt.Chart(f"{model.url}/rows.json").mark_bar().encode(x="a:N")
    Gallery().draw(Chart(remote._repr_mimebundle_()), "")
    assert model.connections == []


KEYS = "data layout title x y name mark encoding field layer values dtype bdata xaxis facet spec"
ANYTHING = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["f8", "x", "2020-01", "AAAA"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=12,
)


@given(st.sampled_from([PLOTLY, "application/vnd.vegalite.v5+json", "image/png"]), ANYTHING)
def test_any_output_of_a_strangers_notebook_can_be_told_and_named(kind, content):
    assert re.fullmatch(r"chart:\w{6}", Chart({kind: content}).name)


def test_a_stored_digest_of_a_plotly_chart_still_matches():
    told = Chart({PLOTLY: {"data": [{"y": [1]}], "layout": {"xaxis": {"title": "a"}}}}).structure
    stored = f"[Displayed as {PLOTLY}, which you cannot see]"
    assert digest(f"1\n[{told}]\n2") == digest(f"1\n{stored}\n2") != digest(f"1\n[{told}]\n3")


def test_the_model_sees_charts_without_the_extension(start_kernel, model, workspace):
    cells = [nbformat.v4.new_code_cell(f"draw({n})", id=f"cell{n}") for n in range(6)]
    for width, cell in ((11, cells[0]), (15, cells[5])):
        cell.outputs = [nbformat.v4.new_output("display_data", {"image/png": png(width)})]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), workspace / "n.ipynb")
    kernel = start_kernel(notebook="n.ipynb", vision="true", approve="all")
    kernel.run(PLOT.format(2), cell="unsaved")
    kernel.run(BARS, cell="bars")
    model.will(call("read_cells", ids=["cell0"]), "Seen.", "Again.")
    kernel.run("%agent what do these show?", cell="asking")
    unsaved, saved = seen(model, 0)
    assert (unsaved > 50, saved) == (True, 15)
    assert "id cell0, 1 chart]" in model.sent(0) and "y [3.25, 7.75]" in model.sent(0)
    assert seen(model) == [unsaved, 15, 11]
    kernel.run("%agent and?", cell="more")
    assert seen(model) == [unsaved, 15, 11]  # each is sent once

    for setting in ("vision false", "share schema"):
        kernel.run("%agent /set vision true")
        kernel.run(f"%agent /set {setting}")
        kernel.run(BARS, cell="bars")
        model.will(call("read_cells", ids=["cell0"]), script(BARS), "Unseen.")
        kernel.run("%agent now?", cell=setting[:4])
        assert seen(model) == []
        assert ("y [3.25, 7.75]" in model.sent()) == (setting == "vision false")


@pytest.mark.heavy
def test_a_report_holds_charts_of_cells_and_of_earlier_turns(start_kernel, model, workspace):
    kernel = start_kernel(approve="all", vision="true")
    kernel.run(PLOT.format(2))
    model.will(script(PLOT.format(4)), "One.", script(BARS), "Two.")
    kernel.run("%agent draw")
    kernel.run("%agent draw bars")
    assert "cannot see" not in model.last_message() and "- bar: x [a, b]" in model.last_message()
    _, earlier, bars = re.findall(r"chart:\w{6}", model.sent())
    narrow, wide = seen(model)

    def report(path, *charts):
        return call("create_document", path=path, content="\n\n".join(f"![]({c})" for c in charts))

    model.will(report("r.html", earlier, "cell:in-1", bars), report("r.docx", earlier))
    model.will(report("bars.docx", bars), report("no.html", "figure:1"), "Written.")
    kernel.run("%agent report")
    page = (workspace / "r.html").read_text()
    assert widths(page.partition("<script>")[0]) == [wide, narrow]
    assert "data-plotly=" in page and "script-src 'sha256-" in page
    assert len(docx.Document(workspace / "r.docx").inline_shapes) == 1
    assert "Word needs a picture" in model.last_message(-2)
    assert "this turn has drawn 0 figures" in model.last_message()


@pytest.mark.heavy
def test_other_ways_of_showing_output_reach_the_model(start_kernel, model):
    kernel = start_kernel(approve="all", vision="true")
    kernel.run("import logging; logging.basicConfig(level='DEBUG')\nsales, 成本 = [1], [2]")
    model.will("**Both.**")
    assert "markdown_it" not in kernel.run("%agent 请分析@sales和@成本的趋势, me@sales").text
    attached = model.last_message().partition("<attached>")[2].partition("</attached>")[0]
    assert (attached.count("sales"), "成本" in attached) == (1, True)

    kernel.run("logging.disable()\n%matplotlib widget\n%load_ext rich")
    model.will(script(PLOT.format(2)), script("{'rows': 12}"), "Seen.")
    kernel.run("%agent draw")
    assert len(seen(model)) == 1 and "printed nothing" not in model.sent()
    assert "'rows': 12" in model.last_message() and "cannot see" not in model.sent()
