"""Editing in place: the prompt in a cell, and the agent's changes as a diff in that cell."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply, call, script

pytestmark = pytest.mark.browser

SOURCE = "rows = [1, 2, 3]\ntotal = sum(rows)\nprint(total)"


def cell(source=SOURCE, kind="code"):
    return getattr(nbformat.v4, f"new_{kind}_cell")(source, id="3e796542")


def edit(old, new):
    return call("edit_cell", id="3e796542", source=new, old_text=old)


def ask_in_cell(tab, text):
    tab.page.keyboard.press("Control+k")
    expect(tab.notebook.get_by_label("What to change in this cell")).to_be_focused()
    tab.page.keyboard.type(text)
    tab.page.keyboard.press("Enter")


def test_a_cell_is_edited_and_run_by_keyboard_alone(lab, model):
    tab = lab.open(cell(), "never = 1")
    model.will(edit("sum", "min"), edit("sum", "max"), "It takes the largest.")
    tab.cells.first.locator(".cm-content").click()
    ask_in_cell(tab, "add a dd")  # outside the box, these keys would add and delete cells
    expect(tab.cells.first.locator(".ja-added")).to_have_text("total = min(rows)")
    expect(tab.cells.first.locator(".ja-removed")).to_have_text("total = sum(rows)")
    assert "Edit cell 1 (3e796542): add a dd" in model.sent()
    assert tab.sources() == [SOURCE, "never = 1"]

    tab.page.keyboard.type("the largest")
    tab.page.keyboard.press("Enter")
    expect(tab.cells.first.locator(".ja-added")).to_have_text("total = max(rows)")
    assert "the largest" in model.last_message()
    tab.page.keyboard.press("Shift+Enter")
    expect(tab.cells.first.locator(".ja-inline")).to_contain_text("It takes the largest.")
    expect(tab.cells.first.locator(".jp-Cell-outputArea")).to_have_text("3")
    expect(tab.cells.first.locator(".cm-content")).to_be_focused()
    expect(tab.notebook.locator(".ja-ran")).to_have_count(1)
    expect(tab.notebook.locator(".ja-added")).to_have_count(0)
    assert (tab.value("total"), "had it run" in model.last_message()) == ("3", True)

    expect(tab.show_sidebar().sidebar).to_contain_text("2–3. Editing cell 1")
    expect(tab.cells.first.get_by_text("It takes the largest.")).to_be_visible()
    tab.say("/undo")
    assert (tab.sources()[0], tab.value("total")) == (SOURCE, "NameError")
    expect(tab.cells.first.get_by_text("It takes the largest.")).to_be_hidden()
    expect(tab.cells.first.get_by_label("What to change in this cell")).to_be_visible()
    expect(tab.notebook.locator(".ja-ran")).to_have_count(0)


@pytest.mark.heavy
def test_undoing_an_edit_says_what_the_kernel_still_holds(lab, model):
    tab = lab.open(cell(), "double = total * 2").show_sidebar()
    reply = tab.exchanges.last

    def change(button, step):
        model.will(step, "Done.")
        tab.type("change it")
        tab.notebook.get_by_role("button", name=button, exact=True).click()
        tab.expect_turns("change it")

    tab.run(0)
    tab.run(1)
    change("Accept and run", edit("sum", "max"))
    tab.say("/undo")
    expect(reply).not_to_contain_text("Not put back")
    tab.say("/check")
    expect(reply).to_contain_text("would rebuild this kernel")
    expect(tab.page.get_by_role("button", name="Run out-of-date cells")).to_have_count(0)

    change("Accept", edit("sum", "min"))
    tab.run(0)
    tab.run(1)
    tab.say("/undo")
    expect(reply).to_contain_text("Not put back: double, total, from your own run")
    expect(reply).to_contain_text("Only partly undid")
    expect(reply).to_contain_text("To finish, run cells 1, 2 again, in that order.")
    assert (tab.sources()[0], tab.value("total")) == (SOURCE, "1")
    tab.run(0)
    tab.run(1)
    tab.say("/check")
    expect(reply).to_contain_text("would rebuild this kernel")

    change("Accept", call("insert_cell", source="extra = 5"))
    tab.run(2)
    tab.say("/undo")
    expect(reply).to_contain_text("Not put back: extra, from your own run")
    expect(reply).to_contain_text("To finish, run del extra")


@pytest.mark.heavy
def test_a_new_cell_is_shown_where_it_would_go(lab, model):
    tab = lab.open(cell(), "last = 1", "").show_sidebar()
    tab.run(0)
    model.will(
        call("insert_cell", source="double = total * 2\ndouble", after="3e796542"),
        call("insert_cell", source="# <b>Totals</b>", kind="markdown", after="top"),
        call("insert_cell", source="the_end = 1"),
        "Done.",
    )
    tab.type("add cells")
    expect(tab.cells.first.locator(".ja-new-cell")).to_have_text("double = total * 2 double")
    assert len(tab.sources()) == 3
    tab.notebook.get_by_role("button", name="Accept and run").click()
    expect(tab.cells.nth(1).locator(".jp-Cell-outputArea")).to_contain_text("12")
    expect(tab.cells.first.locator("> :first-child .ja-new-cell")).to_have_text("# <b>Totals</b>")
    expect(tab.notebook.get_by_role("button", name="Accept and run")).to_have_count(0)
    tab.notebook.get_by_role("button", name="Accept").click()
    expect(tab.cells.nth(3).locator(".ja-new-cell")).to_have_text("the_end = 1")
    tab.notebook.get_by_role("button", name="Reject").click()
    tab.expect_turns("add cells")
    expect(tab.notebook.locator(".ja-inline")).to_have_count(0)
    expect(tab.sidebar).to_contain_text("Inserted the cell and ran it.")
    assert tab.sources()[:3] == ["# <b>Totals</b>", SOURCE, "double = total * 2\ndouble"]
    tab.say("/undo")
    assert (tab.sources(), tab.value("double")) == ([SOURCE, "last = 1", ""], "NameError")


@pytest.mark.heavy
def test_a_double_click_on_fix_is_one_turn_and_reject_changes_nothing(lab, model):
    tab = lab.open(cell("1 / 0"))
    tab.run(0)
    model.will(edit("0", "2"), "As you wish.")
    tab.notebook.get_by_role("button", name="Fix with agent").dblclick()
    expect(tab.cells.first.locator(".ja-added")).to_have_text("1 / 2")
    tab.page.keyboard.press("Control+Shift+Y")
    expect(tab.notebook.get_by_role("button", name="Accept", exact=True)).to_be_focused()
    tab.write(0, "1 / 0 ")
    expect(tab.notebook.get_by_role("button", name="Accept", exact=True)).to_be_disabled()
    tab.notebook.get_by_role("button", name="Reject").click()
    tab.expect_turns("Fix the ZeroDivisionError in cell 1 (3e796542).")
    expect(tab.notebook.locator(".ja-inline")).to_have_count(0)
    assert tab.sources() == ["1 / 0 "]
    tab.sidebar.get_by_role("button", name="Undo").dblclick()
    tab.expect_turns()
    expect(tab.prompts.filter(has_text="Undo")).to_have_count(1)


@pytest.mark.heavy
def test_a_prompt_cell_is_prose_and_its_edits_show_in_the_cell_far_above(lab, model):
    tab = lab.open(cell("# Old", "markdown"), *["pass"] * 60, "%agent rename it if not 'New'")
    model.will(edit("Old", "New"), call("delete_cell", id="3e796542"), "Done.")
    tab.panel("panel.content.scrollToItem(61)")
    colours = (
        "line => new Set([...line.children].slice(1).map(s => getComputedStyle(s).color)).size"
    )
    assert tab.notebook.locator(".ja-prompt-line").evaluate(colours) == 1
    tab.run(61, wait=False)
    expect(tab.notebook.locator(".ja-added")).to_be_in_viewport()
    expect(tab.notebook.get_by_role("button", name="Accept and run")).to_have_count(0)
    tab.notebook.get_by_role("button", name="Accept").click()
    expect(tab.notebook.locator(".ja-inline")).to_contain_text("This deletes the cell.")
    tab.notebook.get_by_role("button", name="Reject").click()
    tab.expect_turns("rename it if not 'New'")
    expect(tab.notebook.get_by_role("heading", name="New")).to_be_attached()


@pytest.mark.heavy
def test_a_draft_and_its_image_are_kept_and_an_unseen_image_is_named(lab, model):
    tab = lab.open(cell()).show_sidebar()
    path = tab.panel("panel.context.path")
    tab.input.fill("my draft")
    image = {"name": "a.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n"}
    tab.sidebar.locator("input[type=file]").set_input_files(image)
    tab.command("jupyter-agent:edit")
    lab.open("other = 1")
    expect(tab.sidebar.get_by_label("Remove a.png")).to_have_count(0)
    tab.open(path)
    expect(tab.input).to_have_value("my draft")
    model.will("I see nothing.")
    tab.input.press("Enter")
    expect(tab.sidebar).to_contain_text("Your image was not sent")
    tab.input.fill("a second draft")
    tab.command("jupyter-agent:export")
    tab.type("/export")
    expect(tab.input).to_have_value("a second draft")


@pytest.mark.heavy
def test_a_workbook_downloads_and_a_new_conversation_starts_empty(lab, model):
    tab = lab.open("")
    make = script("import pandas as pd\ndf = pd.DataFrame({'a': [1]})")
    model.will(make, call("create_document", path="my sales.xlsx", frames=["df"]), "Saved.")
    tab.say("/set approve all")
    tab.say("make a workbook")
    with tab.page.expect_download() as download:
        tab.sidebar.get_by_role("link", name="my sales.xlsx").click()
    assert download.value.path().read_bytes() == (lab.root / "my sales.xlsx").read_bytes()
    expect(tab.notebook.locator(".ja-ran")).to_have_count(1)

    tab.sidebar.get_by_label("New conversation").click()
    tab.page.get_by_role("button", name="Remove and start again").click()
    expect(tab.sidebar.locator(".ja-welcome")).to_be_visible()
    model.will("Hello.")
    tab.say("hello")
    assert "make a workbook" not in model.sent()


@pytest.mark.heavy
def test_a_turn_that_broke_off_is_continued_with_its_button(lab, model):
    tab = lab.open("%agent count")
    model.will(script("print(1 + 1)"), Reply("No.", status=400), "It is 2.")
    tab.run(0)
    expect(tab.cells.first).to_contain_text("run `%agent /continue` in a new cell")
    tab.notebook.get_by_role("button", name="Continue").click()
    expect(tab.sidebar).to_contain_text("It is 2.")


@pytest.mark.heavy
def test_a_bare_continue_in_a_cell_is_the_command_and_no_fault_of_the_notebook(lab, model):
    tab = lab.open("%agent count", "/continue", "%agent /check")
    model.will(script("n = 1 + 1"), Reply("No.", status=400), "It is done.")
    for index in range(3):
        tab.run(index)
    expect(tab.cells.nth(1)).to_contain_text("It is done.")
    expect(tab.cells.nth(2)).to_contain_text("Run All would rebuild")


@pytest.mark.heavy
def test_a_fix_warns_before_it_repeats_the_lines_above_the_error(lab, model):
    tab = lab.open("rates = [0.5]", cell("rates[0] *= 100\nprint(rate)"))
    tab.run(0)
    tab.run(1)
    model.will(edit("(rate)", "(rates)"), call("run_cell", id="3e796542"), "Not run.")
    tab.notebook.get_by_role("button", name="Fix with agent").click()
    warning = "already changed rates, with “rates[0] *= 100”"
    expect(tab.notebook.locator(".ja-inline-note")).to_contain_text(warning)
    tab.click("Allow always", tab.sidebar)
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("Run cell 2")
    expect(tab.sidebar.locator(".ja-card")).to_contain_text(warning)
    tab.click("Deny", tab.sidebar)
    tab.expect_turns("Fix the NameError in cell 2 (3e796542).")
    assert tab.value("rates") == "[50.0]"


@pytest.mark.heavy
def test_enter_accepts_a_fix(lab, model):
    tab = lab.open(cell("1 / 0"))
    tab.run(0)
    model.will(edit("0", "2"), "Mended.")
    tab.notebook.get_by_role("button", name="Fix with agent").click()
    expect(tab.notebook.get_by_role("button", name="Accept", exact=True)).to_be_focused()
    tab.page.keyboard.press("Enter")
    tab.expect_turns("Fix the ZeroDivisionError in cell 1 (3e796542).")
    assert tab.sources() == ["1 / 2"]
