import base64
import re

from jupyter_agent.core.turn import SIDEBAR, Outcome, Step
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.ui import blocks
from jupyter_agent.ui.transcript import as_html, as_markdown
from tests.memory.samples import ran, save, turn

SVG = "<svg><script>alert(1)</script></svg>"


def png(data):
    return {"data": {"image/png": data}}


def footer(of):
    return {"data": blocks.footer(of, replay=False, in_cell=True)}


def test_each_turn_gets_its_own_charts_and_odd_outputs_stay_inert(tmp_path):
    first, second, cleared = (turn(origin="asks") for _ in range(3))
    rerun = Step("run_cell", {"id": "own-cell"}, outcome=Outcome.OK)
    aside = turn("aside", ran("plot()", cell="made"), rerun, origin=SIDEBAR)
    cells = {
        "asks": ("", [png(["AA\n", "AA"]), footer(first), png("BB"), footer(second), png("CC")]),
        "made": ("", [{"data": {"image/svg+xml": SVG}}, {"data": 3}, None, png(7)]),
        "own-cell-id": ("", [png('"><script>')]),
    }
    notebook = SavedNotebook.read(save(tmp_path / "R&D.ipynb", cells))
    head, *articles = as_html([first, second, cleared, aside], notebook).split("<article>")
    assert [re.findall('base64,(.*?)"', article) for article in articles] == [
        ["AAAA"], ["BB"], [], [base64.b64encode(SVG.encode()).decode()],
    ]  # fmt: skip
    assert "<script" not in "".join(articles)
    assert "<h1>R&amp;D</h1>" in head and "default-src 'none'" in head


def test_steps_have_titles_and_show_code_as_code():
    edit = Step("edit_cell", {"id": "c1", "source": "a = 1\nb = 2"}, outcome=Outcome.DENIED)
    look = Step("inspect_file", {"path": "cars.csv"}, outcome=Outcome.OK)
    text = as_markdown([turn("go", ran("import math\n# Sum it\nsum(xs)"), edit, look)])
    assert re.findall(r"\*Step (.*)\*", text) == [
        "1. Sum it", "2. Edit cell (denied)", "3. Inspect file: cars.csv",
    ]  # fmt: skip
    assert "```python\na = 1\nb = 2\n```" in text
