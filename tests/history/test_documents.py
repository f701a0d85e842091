"""A workbook or report that the agent made is judged by the data in it."""

from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import Outcome, Step
from jupyter_agent.history.plain import convert
from jupyter_agent.memory.store import History
from tests.memory.samples import ran, turn
from tests.support.model_server import call, script

FRAME = "import pandas as pd\ndf = pd.DataFrame({'a': [1]})\nn = 1"


def test_a_document_goes_stale_with_what_it_holds(kernel, model, workspace):
    def outdated():
        texts = {cell: kernel.run(f"%agent {cell}", cell=cell).text for cell in prompts}
        assert all(text.count("--fresh") <= 1 for text in texts.values())
        return [cell for cell, text in texts.items() if f"out of date: {cell}" in text]

    prompts = ("count", "r.html", "w.xlsx")
    report = call("create_document", path="r.html", content="Few.", frames=["df"])
    workbook = call("create_document", path="w.xlsx", frames=["df"])
    model.will(script("print(n)"), "One.", report, "Saved.", workbook, "Saved.")
    kernel.run(FRAME)
    kernel.run("p, q, r, s = (df.copy() for _ in range(4))")  # too many to guess which it used
    assert outdated() == outdated() == []
    kernel.run("n = 2")
    assert outdated() == ["r.html"]  # whose text may quote the answer before it
    kernel.run("n = 1\ndf['a'] = 5")
    assert outdated() == ["r.html", "w.xlsx"]
    assert len(model.requests) == 6


def test_plain_code_names_the_files_that_it_does_not_make():
    made, denied = (
        Step("create_document", {"path": path, "frames": ["df"]}, outcome=outcome)
        for path, outcome in (("w.xlsx", Outcome.OK), ("no.xlsx", Outcome.DENIED))
    )
    (history := History()).put(turn("save", ran(FRAME), made, denied, origin="a", answer="Saved."))
    conversion = convert([Cell("a", "code", "%agent save")], history)
    assert [cell.source for cell in conversion.plain()][1:] == [
        FRAME,
        "*Made by the agent without code, so not written again by these cells: `w.xlsx`.*",
        "Saved.",
    ]
