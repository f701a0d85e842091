"""Charts that the page hands to the model, and what can be done with an answer."""

import base64
import io
import json
import re
from itertools import pairwise

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.model_server import call, script

pytestmark = [pytest.mark.browser, pytest.mark.heavy]

BARS = "import plotly.graph_objects as go\ngo.Figure(go.Bar(y=[3.25, 7.75], marker_color='red'))"
SQUARE = (
    "from IPython.display import HTML\n"
    'HTML(\'<!-- vegaEmbed --><svg width="90" height="80"><rect width="90" height="80"'
    ' fill="blue"/></svg>\')'
)
HIGHLIGHTED = "[...(CSS.highlights.get('ja-evidence') ?? [])].map(String)"
LINES = """element => {
  const lines = [], range = new Range();
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let bottom = -Infinity, text; (text = texts.nextNode()); ) {
    for (let place = 0; place < text.length; place++) {
      range.setStart(text, place);
      range.setEnd(text, place + 1);
      const box = range.getBoundingClientRect();
      if (box.width && box.top >= bottom - 2) [bottom] = [box.bottom, lines.push('')];
      lines[lines.length - 1] += text.data[place];
    }
  }
  return lines;
}"""


def main_colours(request):
    """Of each picture, the commonest that is no shade of grey."""
    for data in re.findall(r"data:image/png;base64,([\w+/=]+)", json.dumps(request)):
        image = Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")
        yield max(each for each in image.getcolors(10**6) if max(each[1]) - min(each[1]) > 99)[1]


def test_interactive_charts_reach_the_model_as_pictures_and_reports_as_charts(lab, model):
    tab = lab.open(BARS, SQUARE, "%agent what is there?")
    tab.say("/set vision true")
    tab.say("/set approve all")
    tab.run(0)
    tab.run(1)
    expect(tab.notebook.locator(".barlayer .point")).to_have_count(2)
    bars = f"![Bars](cell:{tab.json()['cells'][0]['id']})"
    reports = [call("create_document", path=name, content=bars) for name in ("r.html", "r.docx")]
    model.will(*reports, script(BARS), "Bars and a square.")
    tab.run(2)
    assert list(main_colours(model.requests[0])) == [(0, 0, 255), (255, 0, 0)]
    assert (lab.root / "r.docx").exists()

    tab.say("/export html")
    export = tab.panel("panel.context.path").replace(".ipynb", "-conversation.html")
    for name in ("r.html", export):
        page, fetched = lab.context.new_page(), []
        page.on("request", lambda request, fetched=fetched: fetched.append(request.url))
        page.goto((lab.root / name).as_uri())
        expect(page.locator(".barlayer .point")).to_have_count(2)
        assert not [url for url in fetched if url.startswith("http")]


def test_a_click_on_a_number_shows_where_it_was_printed(lab, model):
    tab = lab.open("print(0.91234)", "%agent first", "%agent second")
    model.will(script("print('mean', 1066 / 21)"), "Done.", "It is 50.8, or 91.2%.")
    for index in range(3):
        tab.run(index)
    tab.notebook.get_by_role("link", name="50.8").click()
    expect(tab.cells.nth(1).locator(".ja-step")).to_have_attribute("open", "")
    tab.until(lambda: tab.page.evaluate(HIGHLIGHTED) == ["50.76190476190476"])
    tab.notebook.get_by_role("link", name="91.2%").click()
    tab.until(lambda: "0.91234" in tab.page.evaluate(HIGHLIGHTED))


def test_code_and_tables_scroll_in_the_panel_live_and_from_the_record(lab, model):
    tab = lab.open("")
    code = "a_rather_long_name_for_a_variable = sum([1, 2, 3]) + len('and some more text')"
    table = "| a | b | c | d | e | f |\n" + "|--:" * 6 + "|\n" + "| 12,480.25 " * 6 + "|"
    model.will(f"{table}\n\n```python\n{code}\n```")
    tab.say("show 12,480.25")
    lines = "one => { const all = new Range(); all.selectNodeContents(one);"
    lines += "return new Set([...all.getClientRects()].map(box => Math.round(box.top))).size }"
    for reloaded in (False, True):
        if reloaded:
            tab.save()
            tab.reload()
            tab.show_sidebar()
        for part in ("td", "pre code"):
            assert tab.sidebar.locator(part).first.evaluate(lines) == 1
        tab.sidebar.get_by_role("button", name="Copy").click()
        tab.input.press("ControlOrMeta+v")
        expect(tab.input).to_have_value(code)
        tab.input.clear()  # or the draft would be back after the reload
        tab.sidebar.get_by_role("button", name="Insert", exact=True).click()
        assert tab.sources().count(code) == 1 + reloaded
    tab.sidebar.get_by_role("button", name="Run", exact=True).click()
    tab.until(lambda: tab.value("a_rather_long_name_for_a_variable") == "24")


def test_a_step_title_breaks_between_names_in_the_narrow_sidebar(lab, model):
    tab = lab.open("")
    wide = "monthly_revenue_by_customer_segment_and_region_and_product"
    titles = [
        "# Read the totals from sales-by-region-2024.csv",
        "print(sorted([1,2],key=abs).count(1)+len(str(1).replace('a','b').casefold()))",
        f"# Add up {wide}",
    ]
    model.will(*(script(f"{title}\npass") for title in titles), "Done.")
    tab.say("/set approve all")
    tab.say("look")
    lines = [tab.sidebar.locator(".ja-step > summary").nth(n).evaluate(LINES) for n in range(3)]
    assert all(len(title) > 1 for title in lines)
    assert "sales-by-region-2024.csv" in lines[0][-1]
    for line, following in pairwise(lines[1]):
        assert not (line[-1].isalnum() and following[0].isalnum())
    assert "".join(lines[2][1:]) == wide and lines[2][1].endswith("_")


def test_an_answer_without_code_still_says_so_after_a_reload(lab):
    tab = lab.open("x = 1")
    lab.model.will("A guess.", script("1 / 0"), "Another guess.", script("print(1)"), "One.")
    for prompt in ("guess", "try", "look"):
        tab.say(prompt)
    tab.expect_turns("guess", "try", "look")
    tab.save()
    tab.reload()
    tab.show_sidebar()
    expect(tab.sidebar.locator(".ja-stored .ja-warning")).to_have_text(
        ["No code was run for this answer.", "No code succeeded for this answer."]
    )
