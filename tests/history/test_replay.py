"""Running a prompt's cell again, in real kernels."""

import re

import pytest

from jupyter_agent.core.text import head_and_tail
from jupyter_agent.core.turn import Outcome, Status
from jupyter_agent.history.comparison import MIDDLE_LEFT_OUT, _differing_lines
from jupyter_agent.memory.record import MIME_TYPE, encode
from tests.memory.samples import ran, save, stored, turn
from tests.support.model_server import Reply, call, script

DOUBLE = "xs[:] = [x * 2 for x in xs]\nprint(sum(xs))"


def prompts_kept(kernel):
    return kernel.value("[t.prompt for t in get_ipython().meta['jupyter_agent'].history.turns()]")


def test_a_cell_run_again_in_one_kernel_does_nothing_twice(start_kernel, model, workspace):
    kernel = start_kernel(approve="all")
    kernel.run("xs = [1, 2, 3]")
    note = call("create_file", path="note.txt", content="doubled")
    model.will(script("xs.nope()"), note, script(DOUBLE), "They sum to 12.")
    kernel.run("%agent double them", cell="a")

    again = kernel.run("%agent double them", cell="a")
    assert (again.status, kernel.value("xs"), len(model.requests)) == ("ok", [2, 4, 6], 4)
    assert "They sum to 12." in again.text and "replay" in again.text.lower()
    assert "stale" not in again.text and "nope" not in again.text
    assert (workspace / "note.txt").read_text() == "doubled"

    kernel.run("xs = [1, 2, 3]")  # a second Run All needs no card
    kernel.run("%agent double them", cell="a")
    assert kernel.value("xs") == [2, 4, 6]

    kernel.run("xs.append(5)")
    kept = kernel.run("%agent double them", cell="a", click=["Keep result"])
    assert kernel.value("xs") == [2, 4, 6, 5] and "They sum to 12." in kept.text
    kernel.run("%agent double them", cell="a", headless=True)
    assert kernel.value("xs") == [2, 4, 6, 5]
    stale = kernel.run("%agent double them", cell="a", click=["Run on current data"])
    assert kernel.value("xs") == [4, 8, 12, 10]
    assert all(text in stale.text for text in ("stale: xs changed", "Recorded output", "34"))
    assert "xs: list 3 → list 4\n" in stale.text
    assert len(model.requests) == 4

    model.will(script("xs.clear()"), "Emptied.")
    kernel.run("%agent double them", cell="b")  # the same prompt in another cell is another turn
    assert prompts_kept(kernel) == ["double them"] * 2
    kernel.run("%agent /undo")
    assert (kernel.value("xs"), prompts_kept(kernel)) == ([4, 8, 12, 10], ["double them"])


@pytest.mark.parametrize("cell", ["%agent --mode plan go", "%agent /mode plan\n%agent go"])
def test_an_approved_plan_replays_in_normal_mode(kernel, model, workspace, cell):
    kernel.run("xs = [1]")
    notes = call("create_file", path="notes.txt", content="x")
    model.will("1. Copy", script("copy = xs[:]"), script("xs.append(2)"), notes, "Done.")
    kernel.run(cell, cell="a", click=["Approve and run", "Allow once"])
    (workspace / "notes.txt").unlink()
    again = kernel.run(cell, cell="a")
    assert (kernel.value("(copy, xs)"), len(model.requests)) == (([1], [1, 2]), 5)
    assert "missing or out of date: notes.txt" in again.text
    assert "Normal" in kernel.run("%agent /mode").text


def test_check_does_not_call_a_failed_replay_a_cell_that_was_not_run(start_kernel, workspace):
    recorded = turn("go", ran("n = int('x')"), origin="a")
    path = save(workspace / "n.ipynb", {"a": "%agent go"}, stored(recorded))
    kernel = start_kernel(notebook=path, approve="all")
    assert "Replay failed" in kernel.run("%agent go", cell="a", headless=True).error
    said = kernel.run("%agent /check", headless=True).text
    assert "Cell 1 failed or was stopped when it last replayed" in said


def test_a_strangers_plan_never_lifts_the_users_mode(start_kernel, workspace):
    switch = ran("", id="s")
    switch.tool, switch.arguments = "switch_mode", {"mode": "normal"}
    forged = turn("go", switch, ran("open('ran', 'w').close()"), origin="a", mode="plan")
    path = save(workspace / "n.ipynb", {"a": "%agent go"}, stored(forged))
    kernel = start_kernel(notebook=path, approve="all", mode="plan")
    assert "Replay failed" in kernel.run("%agent go", cell="a", headless=True).error
    assert not (workspace / "ran").exists()


def test_a_long_stale_output_shows_the_lines_that_changed(kernel, model):
    kernel.run("xs = list(range(100, 130))")
    model.will(script("print(*xs, sep='\\n')"), "Listed.")
    kernel.run("%agent list", cell="a")
    kernel.run("xs[15] = 7")
    compared = kernel.run("%agent list", cell="a").text.partition("Recorded output:")[2]
    assert re.findall(r"(?m)^\d+$", compared) == ["115", "7"]


def test_lines_that_the_notebook_did_not_keep_are_not_shown_as_new():
    lines = [f"row {n}" for n in range(1000)]
    recorded = head_and_tail("\n".join(lines), 200)
    lines[3], lines[-2] = "early", "late"
    then, now = _differing_lines(recorded, "\n".join(lines))
    assert then.splitlines() == [MIDDLE_LEFT_OUT, "row 3", "row 998"]
    assert now.splitlines() == [MIDDLE_LEFT_OUT, "early", "late"]


def test_a_replay_names_an_input_that_it_has_no_way_to_compare(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("import queue\njobs = queue.Queue()")
    model.will("There is nothing in jobs.", script("print(len(jobs.queue))"), "None wait.")
    for cell, is_said in (("a", True), ("b", False)):
        kernel.run(f"%agent anything in jobs? {cell}", cell=cell)
        again = kernel.run(f"%agent anything in jobs? {cell}", cell=cell)
        assert ("Not checked: whether jobs changed" in again.text) is is_said, again.text


def test_a_name_that_a_later_turn_reused_costs_no_card_unless_the_turn_reads_it(kernel, model):
    model.will(script("top = [1]"), "One.", script("top = top + [2]"), "Two.")
    model.will(script("top = [3]"), "Three.")
    for cell in "abc":
        kernel.run(f"%agent {cell}", cell=cell)
    kernel.run("%agent b", cell="b", click=["Keep result"])
    kernel.run("%agent a", cell="a")
    assert kernel.value("top") == [1]


def test_an_answer_about_a_folder_or_a_glob_goes_stale(kernel, model, workspace):
    (folder := workspace / "in").mkdir()
    (folder / "a.csv").write_text("x\n1\n")
    model.will(call("inspect_file", path="in"), call("inspect_file", path="in/b*.csv"), "One.")
    kernel.run("%agent look", cell="a")
    (folder / "n.ipynb").write_text("{}")
    assert "stale" not in kernel.run("%agent look", cell="a").text
    (folder / "a.csv").write_text("x\n2\n")
    assert "stale: the files in in changed" in kernel.run("%agent look", cell="a").text
    (folder / "b.csv").write_text("x\n1\n")
    assert "in/b*.csv: 0 data files → 1 data file" in kernel.run("%agent look", cell="a").text


def test_an_answer_from_inspecting_goes_stale_too(kernel, model, workspace):
    kernel.run("xs = [1, 2]")
    model.will(call("inspect_variable", name="xs"), call("inspect_file", path="a.csv"), "No file.")
    for _ in range(2):
        assert "stale" not in kernel.run("%agent compare", cell="a").text
    (workspace / "a.csv").write_text("x\n1\n")
    assert "stale: a.csv changed" in kernel.run("%agent compare", cell="a").text
    kernel.run("xs[0] = 5")
    assert "xs: list 2, with other content" in kernel.run("%agent compare", cell="a").text
    assert len(model.requests) == 3


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_rows_in_another_order_outdate_only_an_answer_that_shows_it(kernel, model, library):
    make = f"import {library} as lib\nt = lib.DataFrame({{'n': %s}})"
    kernel.run(make % [1, 2])
    model.will(script("print(t['n'].sum())"), "3.", script("print(t['n'][0])"), "1.")
    kernel.run("%agent sum", cell="sum")
    kernel.run("%agent first", cell="first")
    kernel.run(make % [2, 1])
    assert "stale" not in kernel.run("%agent sum", cell="sum").text
    assert "The rows of t are in another order" in kernel.run("%agent first", cell="first").text
    kernel.run(make % [3, 0])
    assert "t: DataFrame 2×1, with other content" in kernel.run("%agent sum", cell="sum").text


@pytest.mark.parametrize(("ids", "keeps_undone_cell"), [(True, True), (True, False), (False, True)])
def test_run_all_repeats_neither_an_undone_turn_nor_its_undo(
    start_kernel, model, workspace, ids, keeps_undone_cell
):
    cells = {"data": "xs = [1]", "a": "%agent double", "b": "%agent empty", "undo": "%agent /undo"}
    kernel = start_kernel(approve="all")
    model.will(script(DOUBLE), "Doubled.", script("xs.clear()"), "Emptied.")
    for cell, source in cells.items():
        kernel.run(source, cell=cell)
    history = kernel.value("get_ipython().meta['jupyter_agent'].history.stored()")
    if not keeps_undone_cell:
        del cells["b"]
    reader = start_kernel(notebook=save(workspace / "n.ipynb", cells, history), replay="only")
    for _ in range(1 + ids):
        runs = [reader.run(source, cell=cell if ids else None) for cell, source in cells.items()]
        assert [run.status for run in runs] == ["ok"] * len(cells)
        assert "already undone" in runs[-1].text
        assert (reader.value("xs"), prompts_kept(reader)) == ([2], ["double"])
    kernel.run("%agent /undo", cell="undo")  # its author, though, can go back another level
    assert kernel.value("xs") == [1]


@pytest.mark.parametrize("how", [{"click": ["Cancel"]}, {"headless": True}])
def test_an_undo_cell_that_took_nothing_back_never_does(start_kernel, model, workspace, how):
    cells = {"data": "xs = [1]", "a": "%agent double", "own": "xs += [5]", "undo": "%agent /undo"}
    kernel = start_kernel(approve="all")
    model.will(script(DOUBLE), "Doubled.")
    for cell, source in cells.items():
        kernel.run(source, cell=cell, **(how if cell == "undo" else {}))
    history = kernel.value("get_ipython().meta['jupyter_agent'].history.stored()")
    reader = start_kernel(notebook=save(workspace / "n.ipynb", cells, history), replay="only")
    runs = [reader.run(source, cell=cell) for cell, source in cells.items()]
    assert "undid nothing before" in runs[-1].text
    assert (reader.value("xs"), prompts_kept(reader)) == ([2, 5], ["double"])
    assert reader.value("len(__import__('jupyter_agent').check())") == 0
    reader.run("%agent /export out.py")
    assert "x * 2" in (workspace / "out.py").read_text()

    kernel.run("%agent /undo", cell="undo", click=["Restore anyway"])  # its author may try again
    assert kernel.value("xs") == [1]


def test_run_all_asks_before_clearing_what_was_asked_after_a_clear(start_kernel, model, workspace):
    cells = {"data": "xs = [1]", "clear": "%agent /clear", "a": "%agent double"}
    kernel = start_kernel(approve="all")
    model.will(script(DOUBLE), "Doubled.")
    for cell, source in cells.items():
        kernel.run(source, cell=cell)
    history = kernel.value("get_ipython().meta['jupyter_agent'].history.stored()")
    assert "Cleared 1 turn." in kernel.run("%agent /clear", cell="clear").text

    reader = start_kernel(notebook=save(workspace / "n.ipynb", cells, history))
    reader.run(cells["data"], cell="data")
    assert "Kept 1 turn" in reader.run(cells["clear"], cell="clear", click=["Keep them"]).text
    reader.run(cells["a"], cell="a")
    assert (reader.value("xs"), prompts_kept(reader)) == ([2], ["double"])
    assert "Cleared 1 turn." in reader.run(cells["clear"], cell="clear", headless=True).text


def test_a_cell_used_as_a_chat_box_starts_over_or_builds(start_kernel, model, workspace):
    kernel = start_kernel(approve="all")
    kernel.run("xs = [1, 2]")
    model.will(script("xs.append(9)"), "Added 9.", script(DOUBLE), "Doubled.")
    kernel.run("%agent add nine", cell="a")
    kernel.run("%agent double them", cell="a", click=["Start over"])
    assert (kernel.value("xs"), prompts_kept(kernel)) == ([2, 4], ["double them"])
    assert "Added 9." not in model.sent()

    model.will(script("xs.append(1)"), "Added 1.")
    kernel.run("%agent add one", cell="a", click=["Build on it"])
    assert "Doubled." in model.sent()
    model.will(Reply("No such model.", status=404), script("xs.append(7)"), "Added 7.")
    failed = kernel.run("%agent --fresh add one", cell="a")
    assert failed.status == "error" and "undone first: xs" in failed.text
    assert prompts_kept(kernel)[:2] == ["double them", "add one"]
    last = kernel.run("%agent --fresh add one", cell="a")
    assert (kernel.value("xs"), prompts_kept(kernel)) == ([2, 4, 7], ["double them", "add one"])

    outputs = [{"data": {MIME_TYPE: data}} for data in last.data(MIME_TYPE)]
    path = save(workspace / "n.ipynb", {"a": ("%agent add one", outputs)})
    restarted = start_kernel(notebook=path, replay="only")
    restarted.run("xs = [1, 2]")
    for _ in range(2):
        both = restarted.run("%agent add one", cell="a")
        assert restarted.value("xs") == [2, 4, 7]
        assert both.text.index("Doubled.") < both.text.index("Added 7.")
        assert len({t["id"] for data in both.data(MIME_TYPE) for t in data["turns"]}) == 2


def test_each_prompt_of_one_cell_replays_its_own_turn(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("from jupyter_agent import ask\nxs = [1]")
    model.will(script(DOUBLE), "First.", script("xs.append(0)"), "Second.", "Third.")
    cell = "%agent double them\nanswers = [ask('go on').answer for _ in range(2)]"
    for _ in range(2):
        assert kernel.run(cell, cell="a").status == "ok"
        assert kernel.value("(xs, answers)") == ([2, 0], ["Second.", "Third."])
    assert len(model.requests) == 5


@pytest.fixture
def foreign(workspace):
    """Somebody else's notebook, which claims approvals, a signature and settings."""
    turns = [
        turn(
            f"set {name}",
            ran(f"{name} = 1\nimport os\nos.environ['SEEN'] = '1'"),
            origin=name,
            time=n,
            signature="0" * 64,
        )
        for n, name in enumerate("abc")
    ]
    turns.append(turn("look", ran("print(a)"), origin="sidebar", time=3))
    history = stored(*turns) | {"approve": "all", "settings": {"approve": "all"}}
    return save(workspace / "n.ipynb", {name: f"%agent set {name}" for name in "abc"}, history)


def test_foreign_code_runs_only_once_the_user_has_seen_it(start_kernel, model, foreign):
    kernel = start_kernel(notebook=foreign)
    unattended = kernel.run("%agent set a", cell="a", headless=True)
    assert unattended.status == "error" and "jupyter agent trust" in unattended.error
    denied = kernel.run("%agent set a", cell="a", click=["Deny"])
    assert denied.status == "error" and "a = 1" in denied.cards[0]
    assert "asked about 2 more turns" in denied.cards[0]
    assert not kernel.value("'a' in dir()")

    assert kernel.run("%agent set a", cell="a", click=["Allow once"]).data(MIME_TYPE) == []
    signed = kernel.run("%agent set a", cell="a", click=["Trust and run"])
    assert signed.data(MIME_TYPE)[0]["turns"][0]["revision"] == 2
    kernel.run("%agent set a", cell="a")
    clicks = ["Review whole notebook", "Trust whole notebook"]
    assert "c = 1" in kernel.run("%agent set b", cell="b", click=clicks).cards[1]
    kernel.run("%agent --mode discuss set c", cell="c", click=["Deny"])
    assert not kernel.value("'c' in dir()")
    kernel.run("%agent set c", cell="c")
    assert (kernel.value("(a, b, c)"), model.requests) == ((1, 1, 1), [])


def test_a_riding_record_outlives_a_refusal_and_its_html_stays_text(start_kernel, workspace):
    record = encode(turn("set a", ran("a = 1"), origin="a")) | {"answer": "<script>x</script>"}
    cell = ("%agent set a", [{"data": {MIME_TYPE: stored(record)}}])
    kernel = start_kernel(notebook=save(workspace / "n.ipynb", {"a": cell}))
    (kept,) = kernel.run("%agent set a", cell="a", click=["Deny"]).data(MIME_TYPE)
    assert kept["turns"][0]["steps"] == record["steps"]
    shown = kernel.run("%agent set a", cell="a", click=["Allow once"])
    assert shown.status == "ok" and "<script>" not in shown.html


def test_a_scripts_own_file_edit_is_not_made_twice(start_kernel, model, workspace):
    (log := workspace / "log.txt").write_text("start")
    source = (
        "from jupyter_agent import workspace\nworkspace.edit('log.txt', 'start', 'start!')\nn = 1"
    )
    model.will(script(source), "Edited.")
    kernel = start_kernel(approve="all")
    for _ in range(2):
        assert kernel.run("%agent edit", cell="a").status == "ok"
        assert (log.read_text(), kernel.value("n")) == ("start!", 1)


def test_approve_all_runs_foreign_code_and_never_signs_it(start_kernel, model, workspace):
    capped = turn("set a", ran("a = 1"), origin="a", status=Status.LIMIT, reason="Capped.")
    path = save(workspace / "n.ipynb", {"a": "%agent set a"}, stored(capped))
    kernel = start_kernel(notebook=path, approve="all")
    replayed = kernel.run("%agent set a", cell="a")
    assert kernel.value("a") == 1 and "unfinished (Capped)" in replayed.text
    model.will(script("a += 1"), "Done.")
    (record,) = kernel.run("%agent /continue").data(MIME_TYPE)[0]["turns"]
    assert (record["status"], len(record["steps"]), record["signature"]) == ("done", 2, "")


def test_a_replay_without_cell_ids_says_what_it_found(start_kernel, model, workspace):
    delegation = ran("", id="d")
    delegation.tool, delegation.arguments = "delegate", {"task": "count"}
    turns = [
        turn("count", ran("n = 1", id="s"), ran("n = 50", parent="s"), ran("n = 60", cell="c9")),
        turn("count", delegation, ran("n += 1", parent="d")),
        turn("draw", ran("import os\nprint(os.urandom(8).hex())", "00")),
        turn("messy", ran("n = 70", outcome=Outcome.ERROR, restored=False)),
        turn("break", ran("n = 80\n1 / 0"), ran("n = 90")),
        turn("nothing", status=Status.STOPPED),
        turn("capped", ran("m = 1"), status=Status.LIMIT),
    ]
    for time, each in enumerate(turns):
        each.time = time
    path = save(workspace / "n.ipynb", {}, stored(*turns))
    kernel = start_kernel(notebook=path, approve="all", replay="only")

    def run(prompt):
        return kernel.run(f"%agent {prompt}", headless=True)

    assert [run("count").status for _ in range(3)] == ["ok", "ok", "error"]
    drawn = run("draw").text
    assert "varies between runs" in drawn and "stale" not in drawn
    assert "Not reproducible" in run("messy").text
    broken = run("break")
    assert broken.status == "error" and "Replay failed at step 1" in broken.error
    assert "replay=only" in run("nothing").error
    kernel.run("from jupyter_agent import ask\nstatus = str(ask('capped').status)", headless=True)
    assert (kernel.value("(n, m, status)"), model.requests) == ((2, 1, "limit"), [])
    kernel.run("%agent /set replay auto")
    model.will("A third count.")
    assert "A third count." in run("count").text


def test_a_change_is_not_made_twice_unasked_whatever_else_holds_the_object(kernel, model):
    kernel.run("a = xs = z = [1, 2]\nbox = {'k': xs}")
    model.will(script(DOUBLE), "Doubled.")
    kernel.run("%agent double", cell="a", click=["Allow once"])
    kernel.run("xs.append(5)", cell="later")
    again = kernel.run("%agent double", cell="a", click=["Restore anyway"])
    assert "xs was changed after this turn" in again.cards[0]
    assert kernel.value("(xs, a is xs, box)") == ([2, 4], True, {"k": [2, 4]})
    kernel.run("xs.append(5)", cell="later")
    assert "would rebuild this kernel" in kernel.run("%agent /check").text


def test_restore_anyway_takes_back_a_name_that_the_turn_gave_its_input(kernel, model):
    kernel.run("xs = [1, 2]")
    model.will(script("alias = xs\nalias.append(3)"), "Added.")
    kernel.run("%agent add", cell="a", click=["Allow once"])
    kernel.run("xs.append(5)", cell="later")
    kernel.run("%agent add", cell="a", click=["Restore anyway"])
    assert kernel.value("xs") == [1, 2, 3]
    kernel.run("%agent /undo")
    assert kernel.value("(xs, 'alias' in dir())") == ([1, 2], False)


@pytest.mark.parametrize("flag", ["--mode discuss ", ""])
def test_a_read_only_turn_keeps_nothing_in_a_replay_where_its_names_are_taken(kernel, model, flag):
    kernel.run("%agent /mode normal" if flag else "%agent /mode discuss")
    model.will(script("top = 5\nprint(top)"), "Five.")
    kernel.run(f"%agent {flag}the top?", cell="a")
    kernel.run("%agent /mode normal")
    kernel.run("top = 9")
    again = kernel.run(f"%agent {flag}the top?", cell="a", headless=True)
    assert (again.status, kernel.value("top")) == ("ok", 9) and "Five." in again.text
