"""The cell tools and the notebook's part of the context. `tests/browser` has the real page."""

import json
from dataclasses import replace
from types import SimpleNamespace

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.turn import SIDEBAR, Outcome, Turn
from jupyter_agent.tools.cells import TOOLS
from jupyter_agent.tools.cells.outline import Outline
from tests.history.in_process import Bench
from tests.support.desk import Desk
from tests.support.model_server import call


class Page:
    """Cells in a list, on a page that has been reloaded and so can restore nothing."""

    live = True

    def __init__(self, *cells):
        self.all = list(cells)

    def cells(self):
        return list(self.all)

    def sources(self):
        return [cell.source for cell in self.all]

    def at(self, cell_id):
        return [cell.id for cell in self.all].index(cell_id)

    def change(self, cell_id, **fields):
        self.all[self.at(cell_id)] = replace(self.all[self.at(cell_id)], **fields)

    def insert(self, source, kind, after, outputs=()):
        position = len(self.all) if after is None else after and self.at(after) + 1
        self.all.insert(position or 0, cell := Cell(f"new{len(self.all)}", kind, source))
        return cell.id

    def edit(self, cell_id, source, expected):
        self.change(cell_id, source=source)

    def delete(self, cell_id, expected):
        del self.all[self.at(cell_id)]

    def restore(self, cell_id, part):
        raise ToolError("The page has been reloaded since.")


def code(name, source, output="", selected=False):
    return Cell(name, "code", source, output, selected)


def numbered(count):
    return [code(f"c{n}", f"value_{n} = {n}\nprint(value_{n})", f"out-{n}.") for n in range(count)]


@pytest.fixture
def page():
    return Page(code("load", "a = 1\nb = 2", "planted"), code("ask", "%agent go"), code("end", "c"))


@pytest.fixture
def desk(page, workspace, home):
    desk = Desk(TOOLS, workspace, home)
    desk.context.notebook, desk.turn.origin = page, "ask"
    desk.context.kernel.ownership = Bench().steps
    return desk


def told(desk, origin=SIDEBAR, prompt="", *, fresh=False, budget=4000, **how):
    occasion = Occasion(Turn(prompt, origin), fresh, budget, how.pop("share", "values"), **how)
    return desk.context.state(Outline).describe(occasion)


def test_an_edit_shows_the_whole_cell_as_a_diff_and_is_undone(desk, page):
    assert desk.call("edit_cell", id="load", source="3", old_text="2").outcome == Outcome.OK
    assert (desk.cards[0].body, desk.cards[0].language) == (" a = 1\n-b = 2\n+b = 3", "diff")
    assert desk.cards[0].proposal.diff == (" a = 1", "-b = 2", "+b = 3")
    assert desk.events[1].headline == "Editing cell 1"
    assert page.sources()[0] == "a = 1\nb = 3"
    assert desk.undo().restored == ("the edit that wrote “b = 3”",)
    assert page.sources()[0] == "a = 1\nb = 2"


@pytest.mark.parametrize(("tool", "more"), [("edit_cell", {"source": "x"}), ("delete_cell", {})])
def test_a_cell_changed_since_the_model_saw_it_must_be_read_again(desk, page, tool, more):
    told(desk, fresh=True)
    page.change("load", source="mine")
    assert "has changed cell 1 since you read it" in desk.call(tool, id="load", **more).text
    assert (desk.cards, page.sources()[0]) == ([], "mine")
    desk.call("read_cells", ids=["load"])
    assert desk.call(tool, id="load", **more).outcome == Outcome.OK


@pytest.mark.parametrize(
    ("tool", "arguments", "why"),
    [
        ("edit_cell", {"id": "1", "source": "x"}, "No cell has the id '1'"),
        ("edit_cell", {"id": "", "source": "x"}, "No cell has the id"),
        ("edit_cell", {"id": "load", "source": "x", "old_text": "="}, "occurs 2 times"),
        ("edit_cell", {"id": "end", "source": "c"}, "as it is"),
        ("edit_cell", {"id": "load", "source": "key = '[redacted]'"}, "stands for a secret"),
        ("delete_cell", {"id": "ask"}, "the prompt that you are answering"),
        ("run_cell", {"id": "ask"}, "a prompt to you"),
        ("insert_cell", {"source": "x", "after": "gone"}, "No cell has the id"),
    ],
)
def test_a_call_that_cannot_work_says_why_without_a_card(desk, page, tool, arguments, why):
    before = page.cells()
    assert why in desk.call(tool, **arguments).text
    assert (desk.cards, page.cells()) == ([], before)


def test_insertions_follow_the_prompt_in_order_and_the_sidebars_go_to_the_end(desk, page):
    desk.call("insert_cell", source="one")
    desk.call("insert_cell", source="two")
    desk.call("insert_cell", source="title", kind="markdown", after="top")
    desk.turn.origin = SIDEBAR
    desk.call("insert_cell", source="last")
    assert page.sources() == ["title", "a = 1\nb = 2", "%agent go", "one", "two", "c", "last"]


def test_markdown_that_would_load_an_image_asks_even_when_all_is_approved(desk):
    desk.set(approve="all")
    desk.call("insert_cell", source="# Plain", kind="markdown")
    assert desk.cards == []
    for source in ("![x](//example.org/x)", "<IMG SRC='//example.org/x'>"):
        desk.call("insert_cell", source=source, kind="markdown")
        assert "may load images" in desk.cards.pop().notes[0]


def test_undo_leaves_and_names_a_cell_that_the_user_changed(desk, page):
    desk.call("delete_cell", id="load")
    desk.call("insert_cell", source="draft")
    page.change("new2", source="my version")
    assert desk.undo().left == ("the new cell “draft”: you have changed it since",)
    assert page.sources() == ["a = 1\nb = 2", "%agent go", "my version", "c"]


def test_a_long_cell_is_read_in_parts_by_the_start_of_its_id(desk, page):
    page.all = [code("0123abcd-0000-0000", "x" * 20_000 + "END")]
    assert "id 0123abcd]" in desk.call("read_cells").text
    assert desk.call("read_cells", ids=["0123abcd"]).text.endswith("offset=16000]")
    assert desk.call("read_cells", ids=["0123abcd"], offset=16000).text.endswith("END")


def test_no_output_goes_under_share_schema(desk):
    assert "planted" in told(desk, "ask", fresh=True)
    context = told(desk, "ask", fresh=True, share="schema")
    reading = desk.call("read_cells", ids=["load"])
    assert "planted" in reading.text
    for text in (context, reading.schema_text):
        assert "b = 2" in text
        assert "planted" not in text


@pytest.mark.parametrize(
    "cell",
    [
        code("s", 'password = "hunter2"'),
        code("s", "os.environ['DB_PASSWORD'] = 'hunter2'"),
        code("s", 'connect(user="me", api_key="hunter2")'),
        code("s", 'token: str = """hunter2"""'),
        code("s", "print(password)", "hunter2"),
        code("s", "x = 1\n%agent hunter2", "hunter2"),
    ],
)
def test_secrets_and_other_cells_turns_stay_out(desk, page, cell):
    page.all = [cell]
    for text in (told(desk, fresh=True), desk.call("read_cells", ids=["s"]).text):
        assert "[cell 1" in text
        assert "hunter2" not in text


def test_later_turns_hear_only_what_changed(desk, page):
    page.all = numbered(8)
    page.change("c5", selected=True)
    first = told(desk, fresh=True)
    assert [n for n in range(8) if f"value_{n} =" in first] == list(range(8))
    assert [n for n in range(8) if f"out-{n}." in first] == [3, 4, 5, 6]
    assert told(desk) == ""
    page.change("c0", source="edited")
    page.change("c4", output="other")
    del page.all[7]
    assert told(desk, preview=True) == (later := told(desk))
    assert later.count("[cell") == 2
    assert all(part in later for part in ("edited", "Output:\nother", "Deleted cells: c7"))
    page.all[:2] = page.all[1::-1]
    assert told(desk) == "Cells were moved."


def test_a_large_notebook_goes_as_an_index_with_headings_and_the_cells_at_hand(desk, page):
    page.all = [Cell("h", "markdown", "# Loading\ntext"), *numbered(2000)]
    page.change("c70", id="named-cell")
    text = told(desk, "c1500", "explain named-cell", fresh=True, budget=2000)
    for part in ("# Loading", "out-1499.", "out-70.", "value_1504 = 1504 print", "an index"):
        assert part in text
    assert text.endswith("This prompt is in cell 1502.")


@given(
    cells=st.lists(
        st.tuples(st.text(max_size=40), st.integers(0, 200), st.booleans()), max_size=30
    ),
    budget=st.integers(800, 5000),
)
def test_the_outline_keeps_its_budget_and_then_has_nothing_to_repeat(cells, budget):
    page = Page(*(code(f"c{n}", t * k, t * k, chosen) for n, (t, k, chosen) in enumerate(cells)))
    context = SimpleNamespace(notebook=page, state=lambda kind: kind(context))
    outline, turn = Outline(context), Turn("", SIDEBAR)
    first = outline.describe(Occasion(turn, True, budget, "values"))
    assert len(first) < budget
    assert outline.describe(Occasion(turn, False, 10**7, "values")).count("[cell") <= 8


def test_without_the_extension_cells_come_from_the_file_or_else_from_the_inputs(
    start_kernel, model, workspace
):
    kernel = start_kernel()
    kernel.run("typed = 'in the kernel'")
    model.will(call("insert_cell", source="x"), "No.", "Yes.")
    kernel.run("%agent add a cell")
    assert "typed = 'in the kernel'" in model.sent(0)
    assert "only in JupyterLab or Notebook 7" in model.last_message()

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("saved = 'in the file'")])
    (workspace / "saved.ipynb").write_text(json.dumps(notebook))
    kernel.run("%agent /set notebook saved.ipynb")
    kernel.run("%agent what is saved?")
    assert "saved = 'in the file'" in model.last_message()
