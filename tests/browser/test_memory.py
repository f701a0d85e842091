"""The history in the notebook's metadata, through all that users do to a notebook."""

import json
import os
import random
import threading
from itertools import product

import nbformat
import psutil
import pytest
from playwright.sync_api import expect

from jupyter_agent.memory.record import MIME_TYPE
from tests.support.model_server import Reply, script

pytestmark = pytest.mark.browser

POINTS = ("waiting", "streaming", "card", "script", "finished")
CASES = list(product(POINTS, ("cell", "sidebar"), ("reload", "restart", "death")))
HELD_SCRIPT = """\
import pathlib, time
pathlib.Path("began").touch()
while not pathlib.Path("go").exists():
    time.sleep(0.02)
"""


def stored_turn(number, **fields):
    turn = {"id": f"turn{number}", "revision": 1, "time": number, "origin": "sidebar", "steps": []}
    return (
        turn | {"prompt": f"ask {number}", "answer": f"answer {number}", "status": "done"} | fields
    )


def history(*turns, **fields):
    return {"turns": list(turns), "version": 1} | fields


def test_card_during_run_all_then_restart_and_run_all_replays_unsaved_history(lab, model):
    tab = lab.open("n = 20", "%agent double n", "print('n is', n)")
    assert tab.value("'jupyter_agent.session' in __import__('sys').modules") == "False"
    model.will(script("n *= 2"), "Doubled.")
    tab.command("notebook:run-all-cells", wait=False)
    tab.click("Allow once")
    expect(tab.cells.nth(2)).to_contain_text("n is 40")
    [turn] = tab.expect_turns("double n")
    assert turn["origin"] == tab.json()["cells"][1]["id"]
    assert MIME_TYPE not in str(tab.json()["cells"])

    tab.command("notebook:clear-all-cell-outputs")
    tab.command("notebook:restart-run-all", wait=False)
    tab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(tab.cells.nth(2)).to_contain_text("n is 40")
    expect(tab.cells.nth(1)).to_contain_text("replay")
    assert len(model.requests) == 2

    tab.page.evaluate(
        "path => jupyterapp.shell.currentWidget.context.rename(path)", "renamed.ipynb"
    )
    tab.save()
    model.will("It is 40.")
    tab.say("what is n?")
    assert "Doubled." in model.sent()
    assert tab.panel("panel.model.dirty")
    assert tab.save().metadata.jupyter_agent.turns[0] == turn
    tab.command("docmanager:save-as", wait=False)
    tab.page.locator(".jp-Dialog input").fill("copy.ipynb")
    tab.page.locator(".jp-Dialog .jp-mod-accept").click()
    tab.wait_for_notebook("copy.ipynb")
    tab.expect_turns("double n", "what is n?")
    assert len(lab.read("copy.ipynb").metadata.jupyter_agent.turns) == 2


def test_turns_follow_their_cells_through_delete_undo_move_and_paste(lab, model):
    other = lab.create("")
    tab = lab.open("%agent name a fruit", "%agent --fresh name another")
    model.will("Quince.", "First.", "Second.")
    tab.run(0)
    [fruit] = tab.expect_turns("name a fruit")
    tab.command("notebook:delete-cell")
    tab.expect_turns()
    tab.run(0)
    assert "Quince" not in model.sent()
    tab.command("notebook:undo-cell-action")
    assert tab.expect_turns("name a fruit", "name another")[0] == fruit
    tab.run(1)
    assert "Quince" in model.sent()
    tab.until(lambda: [turn["answer"] for turn in tab.turns()] == ["Quince.", "Second."])

    tab.select(0)
    tab.command("notebook:move-cell-down")
    assert tab.turns()[0] == fruit
    tab.command("notebook:copy-cell")
    tab.command("notebook:paste-cell-below")
    tab.expect_turns("name a fruit", "name a fruit", "name another")
    assert {turn["origin"] for turn in tab.turns()} == {c["id"] for c in tab.json()["cells"]}
    assert len({turn["id"] for turn in tab.turns()}) == 3
    tab.cells.nth(2).get_by_role("button", name="Undo").click()
    tab.click("Forget it", tab.sidebar)  # the copy never ran
    assert tab.expect_turns("name a fruit", "name another")[0] == fruit
    tab.select(1)
    tab.command("notebook:cut-cell")
    tab.expect_turns("name another")

    tab.open(other)
    tab.command("notebook:paste-cell-below")
    tab.expect_turns("name a fruit")
    tab.command("notebook:clear-all-cell-outputs")
    tab.run(1)
    expect(tab.cells.nth(1)).to_contain_text("Quince.")
    assert len(model.requests) == 3
    assert not any("jupyter_agent" in cell.metadata for cell in tab.save().cells)


def test_reload_mid_turn_keeps_the_card_the_turn_and_unsaved_turns(lab, model):
    tab = lab.open("n = 1")
    tab.run(0)
    model.will("Hello.", script("n += 1"), "Added one.")
    tab.say("hello")
    tab.type("add one")
    expect(tab.sidebar.locator(".ja-card")).to_be_visible()
    tab.reload()
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("n += 1")
    tab.click("Allow once", tab.sidebar)
    tab.expect_turns("hello", "add one")
    expect(tab.exchanges.last).to_contain_text("Added one.")
    assert tab.sources() == ["n = 1", "n += 1"]
    assert tab.value("n") == "2"
    tab.panel("panel.context.revert()")
    assert tab.sources() == ["n = 1"]
    tab.expect_turns("hello", "add one")


@pytest.mark.heavy
def test_a_commands_card_outlives_a_reload(lab, model):
    tab = lab.open("n = 1", "n = 7")
    tab.run(0)
    model.will(script("n += 1"), "Added one.")
    tab.say("add one", "Allow once")
    tab.run(tab.sources().index("n = 7"))
    tab.save()
    tab.type("/undo")
    expect(tab.sidebar.locator(".ja-card")).to_contain_text("Restore anyway")
    tab.reload()
    tab.click("Restore anyway", tab.sidebar)
    tab.expect_turns()
    expect(tab.exchanges).to_have_count(0)
    assert tab.value("n") == "1"


def chosen_cases():
    """Two, since each takes seconds. TEST_FAULT_SEED runs them all, in that seed's order."""
    seed = os.environ.get("TEST_FAULT_SEED")
    shuffled = random.Random(seed or 0).sample(CASES, len(CASES))
    return shuffled if seed else [("card", "cell", "restart"), shuffled[0]]


def bring_to(point, tab, prompt, origin, hold):
    lab, within = tab.lab, tab.notebook if origin == "cell" else tab.sidebar
    asked = len(lab.model.requests)
    first = script(HELD_SCRIPT)
    if point in ("waiting", "streaming"):
        first.text, first.hold = "Let me see" * (point == "streaming"), hold
    lab.model.replies[:] = [first, Reply(f"Answer to {prompt}.")]
    if origin == "cell":
        tab.panel("void panel.model.sharedModel.addCell({cell_type: 'code', source: it})",
                  f"%agent {prompt}")  # fmt: skip
        tab.save()
        tab.run(len(tab.sources()) - 1, wait=False)
    else:
        tab.show_sidebar().type(prompt)
    tab.until(lambda: len(lab.model.requests) > asked)
    if point == "streaming":
        expect(within.get_by_text("Let me see").last).to_be_visible()
    elif point == "card":
        expect(within.locator(".ja-card")).to_be_visible()
        tab.save()
    elif point != "waiting":
        tab.click("Allow once", within)
        tab.until((lab.root / "began").exists)
    if point == "finished":
        (lab.root / "go").touch()
        tab.until(lambda: f"Answer to {prompt}." in answers(tab.turns()))


def answers(turns):
    return [turn["answer"] for turn in turns if turn["status"] == "done"]


@pytest.mark.heavy
def test_finished_turns_outlive_a_fault_and_the_next_prompt_works(lab, model):
    tab, finished = lab.open("").show_sidebar(), []
    for point, origin, fault in chosen_cases():
        print(prompt := f"{fault} while {point} in {origin}")
        pid = int(tab.value("__import__('os').getpid()"))
        bring_to(point, tab, prompt, origin, hold := threading.Event())
        if fault == "reload":
            tab.reload()
        elif fault == "restart":
            tab.restart()
        else:
            psutil.Process(pid).kill()
            tab.page.locator(".jp-Dialog .jp-mod-accept").click()
        hold.set()
        (lab.root / "go").touch()
        if fault == "reload" and point in POINTS[:3]:
            tab.click("Allow once", tab.sidebar)  # which has opened by itself
        if fault == "reload" or point == "finished":
            finished.append(f"Answer to {prompt}.")
        tab.until(lambda: answers(tab.turns()) == finished)
        tab.wait_for_kernel()

        model.replies[:] = [f"Fine after {prompt}."]
        tab.say("and now?")
        assert all(answer in model.sent() for answer in finished[-2:])
        finished.append(f"Fine after {prompt}.")
        assert answers(tab.save().metadata.jupyter_agent.turns) == finished
        expect(tab.page.locator(".ja-card")).to_have_count(0)
        for name in ("began", "go"):
            (lab.root / name).unlink(missing_ok=True)


@pytest.mark.heavy
def test_a_notebook_7_tab_and_a_lab_tab_share_one_conversation(lab, model):
    first = lab.open("n = 1")
    first.run(0)
    model.will("One.", script("n = 2"), "Two.")
    first.say("first")
    path = first.panel("panel.context.path")
    second = lab.new_tab(f"notebooks/{path}")
    second.wait_for_notebook(path)
    second.expect_turns("first")
    second.say("second", "Allow once")
    expect(second.sidebar).to_be_in_viewport(ratio=0.99)
    assert first.expect_turns("first", "second") == second.expect_turns("first", "second")
    assert (first.sources(), second.sources()) == (["n = 1"], ["n = 1", "n = 2"])

    first.say("/clear")
    second.expect_turns()
    second.restart()
    model.will("Three.")
    second.say("third")
    first.expect_turns("third")
    assert "One." not in model.sent()


def test_a_turn_stays_with_its_notebook_and_a_stopped_one_is_kept(lab, model):
    first, second = lab.create("x = 1"), lab.create("y = 2")
    tab = lab.tab.open(first).show_sidebar()
    model.will(Reply("Half of an", hold=(hold := threading.Event())))
    tab.type("slow question")
    expect(tab.exchanges).to_contain_text(["Half of an"])
    tab.open(second)
    expect(tab.exchanges).to_have_count(0)
    expect(tab.sidebar.get_by_label("Stop")).to_be_hidden()
    hold.set()
    tab.open(first).expect_turns("slow question")

    model.will(Reply("Never", hold=(hold := threading.Event())))
    tab.type("endless question")
    expect(tab.exchanges.last).to_contain_text("Never")
    tab.sidebar.get_by_label("Stop").click()
    assert tab.expect_turns("slow question", "endless question")[1]["status"] == "stopped"
    hold.set()
    assert tab.open(second).turns() == []


def test_a_long_history_shows_without_a_kernel_and_is_not_sent_again(lab, model):
    answer = "From $3 to $7, ![x](pixel.png) <img src='pixel.png'> **bold**"
    turns = [stored_turn(n) for n in range(1, 1000)] + [stored_turn(1000, answer=answer)]
    turns[-1]["unfound"] = ["$3", "$7"]
    path = lab.create("", jupyter_agent=history(*turns, share="schema", note="kept"))
    tab, fetched = lab.tab, []
    tab.page.on("request", lambda request: fetched.append(request.url))
    tab.command("docmanager:open", path=path, kernelPreference={"shouldStart": False})
    tab.wait_for_notebook(path, ready=False)
    tab.command("jupyter-agent:open")
    expect(tab.notice).to_contain_text("No kernel is running")
    expect(tab.exchanges).to_have_count(20)
    expect(tab.exchanges.last).to_contain_text("From $3 to $7, x bold")
    expect(tab.exchanges.last.locator(".ja-warning")).to_have_text(
        [
            "No code printed $3 or $7. The model may have made them up.",
            "No code was run for this answer.",
        ]
    )
    tab.sidebar.get_by_text("Show earlier turns (980)").click()
    expect(tab.exchanges).to_have_count(40)
    assert not [url for url in fetched if "pixel" in url]

    tab.panel("panel.sessionContext.changeKernel({name: 'python3'}).then(() => null)")
    tab.panel("""void panel.sessionContext.iopubMessage.connect((_, {content}) =>
        (window.sentTurns ??= []).push(...content.data?.history?.turns ?? []))""")
    model.will("Carried on.")
    tab.say("carry on")
    assert "ask 999" in model.sent()
    assert tab.page.evaluate("sentTurns.map(turn => turn.prompt)") == ["carry on"]
    stored = tab.save().metadata.jupyter_agent
    assert (stored.turns[:1000], stored.turns[1000].share, stored.note) == (turns, "schema", "kept")


def test_records_in_outputs_move_to_the_metadata_beside_damaged_ones(lab):
    data = {"text/plain": "answer 2", MIME_TYPE: history(stored_turn(2, origin=None))}
    cell = nbformat.v4.new_code_cell("%agent ask 2")
    cell.outputs = [nbformat.v4.new_output("display_data", data)]
    damaged = {"id": "turn1", "revision": "?"}
    path = lab.create(cell, jupyter_agent=history(damaged))
    without_ids = json.loads((lab.root / path).read_text()) | {"nbformat_minor": 4}
    del without_ids["cells"][0]["id"]
    (lab.root / path).write_text(json.dumps(without_ids))
    tab = lab.tab.open(path).show_sidebar()
    expect(tab.notice).to_contain_text("damaged")
    saved = tab.save()
    housed = stored_turn(2, origin=saved.cells[0].id)
    assert saved.metadata.jupyter_agent == history(housed, damaged)
    assert saved.cells[0].outputs[0].data == {"text/plain": "answer 2"}


def test_newer_history_is_reported_and_untouched_while_the_agent_works(lab, model):
    newer = {"version": 2, "threads": [{"anything": 1}]}
    tab = lab.open("%agent hello", "", jupyter_agent=newer).show_sidebar()
    expect(tab.notice).to_contain_text("version 2")
    model.will("Hello to you.")
    tab.run(0)
    expect(tab.cells.first).to_contain_text("Hello to you.")
    tab.command("notebook:delete-cell")
    assert tab.save().metadata.jupyter_agent == newer


def test_two_notebooks_on_one_kernel_keep_their_own_conversations(lab, model):
    tab = lab.open("%agent first secret")
    model.will("One.", "Two.", "Three.")
    tab.run(0)
    first, kernel = tab.panel("[panel.context.path, panel.sessionContext.session.kernel.id]")
    tab.command(
        "docmanager:open", path=(second := lab.create("%agent other")), kernel={"id": kernel}
    )
    tab.wait_for_notebook(second)
    tab.run(0)
    tab.expect_turns("other")
    assert "One." not in model.sent()
    tab.open(first).say("again")
    tab.expect_turns("first secret", "again")
    assert "One." in model.sent()
    assert "Two." not in model.sent()
