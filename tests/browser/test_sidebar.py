"""The sidebar, the buttons on a turn, and the agent's work on live cells."""

import base64
import re
import time

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply, call, script

pytestmark = pytest.mark.browser

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PASTE = """(input, bytes) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(bytes)], 'pasted.png', {type: 'image/png'}));
    // Firefox drops the files that are given to a ClipboardEvent's constructor.
    input.dispatchEvent(Object.assign(new Event('paste'), {clipboardData}));
}"""
WINDOWED = {"windowingMode": "full"}
RUN_UNSEEN = """void panel.content.widgets[it].constructor.execute(
    panel.content.widgets[it], panel.sessionContext, {})"""
APPROVE_UNSEEN = "panel.content.widgets[31].node.querySelector('.ja-card button').click()"
OTHER_LANGUAGE = """
from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel

class Recorder(Kernel):
    implementation = implementation_version = banner = "recorder"
    language_info = {"name": "text", "mimetype": "text/plain"}

    async def do_execute(self, code, silent, store_history, user_expressions, allow_stdin):
        with open("received.txt", "a") as file:
            print(code, *user_expressions.values(), file=file)
        return {"status": "ok", "execution_count": 1, "user_expressions": {}}

IPKernelApp.launch_instance(kernel_class=Recorder)
"""
WITHOUT_PACKAGE = """
import sys
sys.modules["jupyter_agent"] = None
from ipykernel.kernelapp import launch_new_instance
launch_new_instance()
"""
CELL_TOOL = """
import jupyter_agent
stock = []

@jupyter_agent.tool(mutates=True)
def restock(count: int):
    "Add to the stock."
    stock.append(count)
"""


def cell(name, source):
    return nbformat.v4.new_code_cell(source, id=name)


def test_scripts_that_change_the_kernel_become_cells_and_undo_takes_them_back(lab, model):
    tab = lab.open("prices = [3, 4]", "")
    tab.run(0)
    scripts = ["print(len(prices))", "total = sum(prices)\ntotal", "prices.append(total)"]
    model.will(*map(script, scripts), "Appended the total.")
    tab.show_sidebar().type("append the total")
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("prices.append(total)")
    tab.type("approve nothing")
    expect(tab.page.get_by_text("waiting for your answer. Use")).to_be_visible()
    tab.type("approve once")
    [turn] = tab.expect_turns("append the total")
    assert tab.sources() == ["prices = [3, 4]", *scripts[1:], ""]
    cells = tab.json()["cells"]
    assert [step.get("cell") for step in turn["steps"]] == [None, cells[1]["id"], cells[2]["id"]]
    expect(tab.cells.nth(1).locator(".jp-OutputArea")).to_have_text("7")
    expect(tab.sidebar.locator(".ja-usage")).to_contain_text("480 tokens")
    tab.sidebar.get_by_role("button", name="Made cell 2 and 1 more").click()
    assert tab.panel("panel.content.activeCellIndex") == 1

    tab.sidebar.locator("summary").first.click()
    tab.sidebar.get_by_role("button", name="Insert as cell").click()
    assert tab.sources()[-2] == scripts[0]
    tab.sidebar.get_by_role("button", name="Undo").click()
    tab.expect_turns()
    assert tab.sources() == ["prices = [3, 4]", scripts[0], ""]
    assert tab.value("prices") == "[3, 4]"
    expect(tab.prompts).to_have_text(["Undo “append the total”"])
    expect(tab.exchanges).to_contain_text(["taken back: prices, total, the new cell “prices.app"])


def test_input_completes_recalls_attaches_and_switches_modes(lab, model):
    tab = lab.open("import numpy\nheights = numpy.ones(3)")
    tab.page.keyboard.press("Control+Shift+Y")
    expect(tab.input).to_be_focused()
    tab.run(0)
    model.will("Flat.", "A pixel.")
    tab.sidebar.get_by_role("button", name="Plot the distribution of @heights").click()
    tab.expect_turns("Plot the distribution of @heights")

    for typed, completed in (("see @hei", "see @heights "), ("/hel", "/help ")):
        tab.input.fill(typed)
        expect(tab.sidebar.locator(".ja-completer li")).to_contain_text([completed.split()[-1]])
        tab.input.press("Tab")
        expect(tab.input).to_have_value(completed)
    tab.input.fill("")
    tab.input.press("ArrowUp")
    expect(tab.input).to_have_value("Plot the distribution of @heights")
    tab.input.press("ArrowDown")
    expect(tab.input).to_have_value("")
    tab.input.fill("日本")
    tab.input.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    tab.input.press("Shift+Enter")
    expect(tab.input).to_have_value("日本\n")

    tab.say("/set vision true")
    tab.input.press("Shift+Tab")
    expect(tab.sidebar.locator(".ja-mode")).to_have_text("Discuss")
    expect(tab.input).to_have_attribute("placeholder", re.compile("Nothing will be changed"))
    files = [
        {"name": "dot.png", "mimeType": "image/png", "buffer": PIXEL},
        {"name": "data.csv", "mimeType": "text/csv", "buffer": b"a,b"},
    ]
    tab.sidebar.locator("input[type=file]").set_input_files(files)
    expect(tab.page.get_by_text("data.csv is not a PNG")).to_be_visible()
    expect(tab.sidebar.get_by_label("Remove dot.png")).to_be_visible()
    tab.input.evaluate(PASTE, list(PIXEL))
    tab.sidebar.get_by_label("Remove pasted.png").click()
    prompt = 'what is <b>{this}</b> "$x" \\n?'
    tab.say(prompt)
    assert model.bodies[-1].count(base64.b64encode(PIXEL)) == 1
    assert (tab.turns()[1]["prompt"], tab.turns()[1]["mode"]) == (prompt, "discuss")

    tab.say("/mode plan")
    expect(tab.sidebar.locator(".ja-mode")).to_have_text("Plan")
    for state in ("off", "on"):
        tab.sidebar.get_by_role("switch", name="Agent").click()
        tab.say("/agent")
        expect(tab.exchanges.last).to_contain_text(f"Agent mode is {state}")
    tab.say("/model compatible:other")
    tab.sidebar.get_by_label("Model").select_option("compatible:scripted")
    expect(tab.exchanges.last).to_contain_text("compatible:scripted, tier")
    expect(tab.sidebar.get_by_label("Model")).to_have_value("compatible:scripted")


def test_a_running_cell_edits_runs_inserts_and_deletes_cells_and_undo_restores_them(lab, model):
    tab = lab.open(cell("sum", "print(1 + 1)"), cell("old", "print('old')"), "%agent tidy up")
    tab.run(0)
    tab.run(1)
    tab.write(0, "print(1 + 2)")
    before = tab.json()["cells"][:2]
    model.will(
        call("edit_cell", id="sum", source="20 + 3", old_text="1 + 2"),
        call("run_cell", id="sum"),
        call("insert_cell", source="# Notes", kind="markdown"),
        call("delete_cell", id="old"),
        "Tidied.",
    )
    tab.run(2, wait=False)
    expect(tab.notebook.locator(".ja-card .ja-add")).to_contain_text("print(20 + 3)")
    assert "print(1 + 2)\nOutput:\n2" in model.sent()
    tab.click("Allow always")
    tab.expect_turns("tidy up")
    assert tab.sources() == ["print(20 + 3)", "%agent tidy up", "# Notes"]
    expect(tab.cells.first.locator(".jp-OutputArea")).to_have_text("23")
    expect(tab.cells.first.locator(".jp-InputPrompt")).to_have_text("[ ]:")
    expect(tab.cells.first).not_to_have_class(re.compile("jp-mod-dirty"))

    tab.command("notebook:undo-cell-action")
    assert tab.sources()[1] == "print('old')"
    tab.command("notebook:redo-cell-action")
    tab.notebook.get_by_role("button", name="Undo").click()
    tab.expect_turns()
    assert tab.sources()[2:] == ["%agent tidy up"]
    for now, then in zip(tab.json()["cells"], before, strict=False):
        assert [now[k] for k in ("id", "source", "outputs")] == [
            then[k] for k in ("id", "source", "outputs")
        ]


def test_fix_with_agent_is_refused_an_edit_of_a_cell_that_changed_under_its_card(lab, model):
    tab = lab.open(cell("3e796542", "1 / 0"))
    tab.run(0)
    model.will(call("edit_cell", id="3e796542", source="1 / 2"), "You got there first.", "A sum.")
    tab.notebook.get_by_role("button", name="Fix with agent").click()
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("Edit cell 1?")
    tab.write(0, "1 / 4")
    tab.click("Allow once", tab.sidebar)
    tab.expect_turns("Fix the ZeroDivisionError in cell 1 (3e796542).")
    expect(tab.prompts).to_have_text(["Fix the ZeroDivisionError in cell 1."])
    assert "has changed cell 1 since you read it" in model.last_message()
    assert tab.sources() == ["1 / 4"]
    tab.run(0)
    expect(tab.notebook.get_by_role("button", name="Fix with agent")).to_have_count(0)

    tab.cells.first.locator(".jp-InputPrompt").click(button="right")
    tab.page.get_by_role("menuitem", name="Explain").click()
    tab.until(lambda: len(tab.turns()) == 2)
    assert tab.turns()[1]["mode"] == "discuss"
    assert "1 / 4\nOutput:\n0.25" in model.last_message()
    tab.command("jupyter-agent:edit")
    expect(tab.notebook.get_by_label("What to change in this cell")).to_be_focused()


def test_undo_marks_the_cell_whose_turn_it_took_back(lab, model):
    model.will(script("rows = 2"), "There are two.")
    tab = lab.open("%agent count")
    tab.run(0)
    tab.expect_turns("count")
    tab.cells.first.get_by_role("button", name="Undo").click()
    expect(tab.cells.first).to_contain_text("This turn was undone")
    expect(tab.cells.first).not_to_contain_text("There are two.")
    assert tab.value("rows") == "NameError"
    (tombstone,) = tab.until(
        lambda: not tab.turns() and tab.json()["metadata"]["jupyter_agent"]["turns"]
    )
    assert tombstone["undone"]["origin"] == tab.json()["cells"][0]["id"]


@pytest.mark.heavy
def test_undo_marks_a_cell_that_was_built_on_and_the_one_that_continued_it(lab, model):
    model.will(script("rows = 2"), "There are two.")
    tab = lab.open("%agent count", "%agent /continue")
    tab.run(0)
    tab.expect_turns("count")
    model.will(script("more = 3"), Reply("No credit.", status=400), "There are three.")
    tab.write(0, "%agent count more")
    tab.run(0, wait=False)
    tab.click("Build on it")
    tab.expect_turns("count", "count more")
    tab.run(1)
    expect(tab.cells.nth(1)).to_contain_text("There are three.")
    tab.say("/undo")
    expect(tab.cells.first).to_contain_text("The earlier turn that it built on stays")
    expect(tab.cells.nth(1)).to_contain_text("This turn was undone")
    tab.restart()
    tab.run(0)
    expect(tab.cells.first).to_contain_text("only the earlier turn that it built on is replayed")
    assert (tab.value("rows"), tab.value("more")) == ("2", "NameError")


def test_undo_leaves_no_hidden_state_and_a_dying_kernel_keeps_its_turn(lab, model):
    tab = lab.open("xs = [1]")
    tab.run(0)
    model.will(script("xs = xs * 2"), "Doubled.", script("xs = xs + [5]"), "Added.")
    tab.say("double", "Allow always")
    tab.say("add")
    first, _ = tab.expect_turns("double", "add")
    tab.say(f"/undo {first['id']}", "Cancel")
    tab.value("xs.append(9)")
    tab.say("/undo", "Restore only the rest")
    expect(tab.sidebar).to_contain_text("could be put back, so it was not undone")
    assert "xs = xs + [5]" in tab.sources()

    model.will(script("xs.append(2)"), script("import os; os._exit(1)"))
    tab.type("crash")
    *_, lost = tab.expect_turns("double", "add", "crash", ended=False)
    assert (lost["status"], len(lost["steps"])) == ("error", 1)
    tab.page.locator(".jp-Dialog .jp-mod-accept").click()  # "Kernel Restarting"
    tab.wait_for_kernel()


def test_an_untrusted_output_keeps_its_buttons_but_is_not_run_by_them(lab, model):
    source = "import math\nrows = math.floor(2.5)"
    model.will(script(source), "There are two.")
    tab = lab.open("%agent count")
    tab.run(0)
    tab.expect_turns("count")
    received = tab.save()
    received.cells[0].outputs[0].metadata["edited"] = "by somebody else"
    nbformat.write(received, lab.root / tab.panel("panel.context.path"))
    tab.panel("panel.context.revert()")
    assert not tab.panel("panel.model.cells.get(0).trusted")
    tab.notebook.get_by_role("button", name="Ask again").click()
    expect(tab.page.get_by_text("You have not run this cell")).to_be_visible()
    tab.notebook.locator("summary").first.click()
    tab.notebook.get_by_role("button", name="Insert as cell").click()
    assert tab.sources() == ["%agent count", source]

    tab.command("notebook:clear-all-cell-outputs")
    expect(tab.show_sidebar().exchanges.locator("summary").first).to_have_text(
        "1. rows = math.floor(2.5)"
    )
    tab.sidebar.get_by_role("button", name="Undo").click()
    tab.expect_turns()
    assert (tab.value("rows"), len(model.requests)) == ("NameError", 2)


def test_a_call_of_a_cells_tool_becomes_a_cell_and_a_cell_magic_comes_first(lab, model):
    tab = lab.open(CELL_TOOL)
    tab.run(0)
    timed = "%%time\nleft = len(stock)"
    model.will(call("restock", count=3), script(f"# Count\n{timed}"), "Restocked.")
    tab.say("restock", "Allow always")
    tab.sidebar.locator(".ja-step > summary").last.click()
    tab.sidebar.get_by_role("button", name="Insert as cell").click()
    assert tab.sources() == [CELL_TOOL, "restock(count=3)", timed, timed]


def test_ask_again_and_replace_with_code(lab, model):
    tab = lab.open("start = 5\n%agent count on")
    model.will(script("end = start + 1"), "Six.", script("end = start + 2"), "Seven.")
    tab.run(0)
    tab.restart()
    tab.run(0)
    tab.notebook.get_by_role("button", name="Ask again").click()
    tab.until(lambda: [turn["answer"] for turn in tab.turns()] == ["Seven."])
    tab.wait_for_kernel()
    tab.run(0)
    expect(tab.cells.first).to_contain_text("replay")
    tab.notebook.get_by_role("button", name="Replace with code").click()
    tab.expect_turns()
    assert tab.sources() == ["start = 5", "> count on", "end = start + 2", "Seven."]
    assert tab.json()["cells"][2]["execution_count"]
    tab.command("notebook:undo-cell-action")
    tab.expect_turns("count on")
    assert tab.sources() == ["start = 5\n%agent count on"]


def test_a_waiting_card_comes_into_view_unless_the_user_is_typing(lab, model):
    tab = lab.open("xs = []", *(f"# {n}" + "\n" * 9 for n in range(30)), "%agent add", "# end")
    tab.panel("panel.content.notebookConfig = {...panel.content.notebookConfig, ...it}", WINDOWED)
    model.will(script("xs.append(1)"), script("xs.append(2)"), "Added.")
    tab.run(0)
    tab.panel(RUN_UNSEEN, 31)
    allow = tab.notebook.get_by_role("button", name="Allow once")
    expect(allow).to_be_in_viewport(ratio=1)
    assert tab.panel("panel.content.activeCellIndex") == 0

    tab.panel("panel.content.scrollToItem(1)")
    tab.cells.filter(has_text="# 0").locator(".cm-content").click()
    tab.page.keyboard.type("#")
    tab.panel(APPROVE_UNSEEN)
    toast = tab.page.get_by_role("alert").filter(has_text="The agent is waiting for you")
    expect(toast).to_be_visible()
    expect(tab.notebook.locator(".cm-content:focus")).to_be_in_viewport()
    toast.get_by_role("button", name="Show").click()
    expect(allow).to_be_in_viewport(ratio=1)
    allow.click()
    tab.expect_turns("add")


@pytest.mark.heavy
def test_charts_and_answers_reach_cells_and_the_export_and_undo_asks_before_erasing(lab, model):
    tab = lab.open("from IPython.display import Image", "%agent draw")
    name = tab.panel("panel.context.path").replace(".ipynb", "-conversation.html")
    drawing = f"# Draw a dot\nImage({PIXEL!r})"
    model.will(script(drawing), "A dot.", script(drawing), *["From $3.75 to $7.25."] * 2)
    tab.say("/set approve all")
    tab.run(0)
    tab.run(1)
    tab.say("draw <again>")
    tab.sidebar.get_by_role("button", name="Keep as Markdown").click()
    kept = "draw <again> From $3.75 to $7.25. No code printed $3.75 or $7.25."
    expect(tab.notebook.locator(".jp-MarkdownOutput")).to_contain_text(kept)
    assert tab.sources()[2] == drawing

    tab.restart()
    tab.say("/export html")
    expect(tab.sidebar.get_by_role("link", name=name)).to_be_visible()
    page = lab.context.new_page()
    page.goto((lab.root / name).as_uri())
    expect(page.locator("summary")).to_have_text(["Step 1. Draw a dot"] * 2)
    expect(page.locator("article").last).to_contain_text("No code printed $3.75 or $7.25.")
    widths = "all => all.map(one => [...one.querySelectorAll('img')].map(it => it.naturalWidth))"
    assert page.locator("article").evaluate_all(widths) == [[1], [1]]

    tab.say("/undo", "Keep it")
    tab.expect_turns("draw", "draw <again>")
    tab.sidebar.get_by_role("button", name="Undo").last.click()
    tab.click("Forget it", tab.sidebar)
    tab.expect_turns("draw")


@pytest.mark.heavy
def test_an_open_editor_refreshes_a_file_link_opens_and_a_reminder_can_be_snoozed(lab, model):
    (lab.root / "notes.txt").write_text("old words\n")
    tab = lab.tab
    tab.command("docmanager:open", path="notes.txt")
    path = lab.open("").panel("panel.context.path")
    model.will(
        call("read_code", file="notes.txt"),
        call("edit_code", file="notes.txt", old_text="old", new_text="new"),
        call("create_file", path="out/a report.txt", content="findings"),
        "Written.",
    )
    tab.say("write it up")
    tab.sidebar.get_by_role("link", name="out/a report.txt").click()
    expect(tab.page.locator(".jp-FileEditor:visible")).to_contain_text("findings")
    tab.command("docmanager:open", path="notes.txt")
    expect(tab.page.locator(".jp-FileEditor:visible")).to_contain_text("new words")

    tab.open(path).say("/remind in 1 second stretch")
    toast = tab.page.get_by_role("alert").filter(has_text="stretch")
    expect(toast).to_contain_text("Reminder (")
    tab.until(lambda: toast.bounding_box()["x"] + 200 < tab.sidebar.bounding_box()["x"])
    lab.tidy()
    tab.page.reload()
    tab.wait_for_app()
    tab.page.evaluate("jupyterapp.shell.collapseRight()")
    lab.open("")
    toast.get_by_role("button", name="Snooze").click()
    expect(toast).to_have_count(0)
    tab.say("/remind")
    expect(tab.exchanges.last).to_contain_text("stretch")
    assert time.time() < tab.page.evaluate("Number(localStorage['jupyter-agent:next-reminder'])")


@pytest.mark.heavy
def test_each_kind_of_unusable_kernel_gets_its_remedy(lab):
    lab.server.add_kernel("text", "-c", OTHER_LANGUAGE)
    lab.server.add_kernel("bare", "-c", WITHOUT_PACKAGE)
    tab = lab.tab
    tab.page.evaluate("jupyterapp.serviceManager.kernelspecs.refreshSpecs()")
    tab.command("jupyter-agent:open")
    expect(tab.notice).to_have_text("Open a notebook to talk to the agent.")

    lab.open("words", kernel="text")
    expect(tab.notice).to_contain_text("needs a Python kernel, and this one runs text")
    tab.command("jupyter-agent:explain")
    tab.run(0)
    assert (lab.root / "received.txt").read_text() == "words\n"

    lab.open("import time; time.sleep(600)", kernel="bare")
    expect(tab.notice).to_contain_text("%pip install followed by the folder or git URL")
    expect(tab.sidebar.get_by_label("Send")).to_be_disabled()

    tab.panel("panel.sessionContext.changeKernel({name: 'python3'}).then(() => null)")
    tab.show_sidebar().run(0, wait=False)
    expect(tab.notice).to_contain_text("The kernel is busy")
    tab.type("/help")
    expect(tab.exchanges).to_contain_text(["Waiting for the kernel"])
    tab.sidebar.get_by_role("button", name="Interrupt it").click()
    expect(tab.exchanges).to_contain_text(["send it again"])
    tab.panel("panel.sessionContext.session.shutdown()")
    expect(tab.notice).to_contain_text("The kernel has ended")
    expect(tab.notice.get_by_role("button")).to_have_text("Select a kernel")


def test_stop_spares_queued_cells_and_the_conversation_outlives_a_crash(lab, model):
    tab = lab.open("print('queued')")
    model.will(script("import time\nprint('asleep', flush=True)\ntime.sleep(600)"))
    tab.show_sidebar().type("sleep")
    tab.click("Allow always", tab.sidebar)
    expect(tab.sidebar.locator(".jp-RenderedText")).to_have_text("asleep")
    tab.run(0, wait=False)
    tab.sidebar.get_by_label("Stop").click()
    expect(tab.cells.first.locator(".jp-OutputArea")).to_have_text("queued")

    model.will(script("import os\nos._exit(1)"), "Still here.")
    tab.type("crash")
    expect(tab.exchanges.last).to_contain_text("before you send it again")
    tab.page.locator(".jp-Dialog").get_by_role("button").last.click()
    tab.wait_for_kernel()
    tab.say("are you there?")
    tab.expect_turns("sleep", "are you there?")
    assert "time.sleep(600)" in model.bodies[-1].decode()
