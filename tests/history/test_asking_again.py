"""What is said of a prompt cell that runs again, or that Run All would ask again."""

import pytest

from tests.history.test_walks import User
from tests.history.walks import PageCell
from tests.support.model_server import Reply, call, script


@pytest.fixture
def user(start_kernel, model, workspace):
    return User(start_kernel, model, workspace)


def test_check_allows_for_a_fresh_flag_left_in_a_cell(user):
    user.add("%agent --mode normal --fresh go", script="x = 1")
    assert "cell 1 (a model, which" in user.kernel.run("%agent /check").text
    run = user.kernel.run("%agent /check --run")
    assert "Not checked: cell 1 would ask a model" in run.text
    assert "Run All stops" not in run.text


def test_a_replayed_turn_whose_cell_is_deleted_is_not_called_undone(user):
    user.add("%agent go", script="x = [1]")
    user.add("y = x + [2]")
    user.run(user.page[0])
    del user.page[0]
    reasons = " ".join(reason for _, _, reason in user.check())
    assert "It came from the agent's code that is in no cell" in reasons
    assert "undone" not in reasons


def test_keeping_a_result_shows_what_its_steps_printed(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("xs = [1]")
    model.will(script("xs.append(2)\nprint('total', 400 + sum(xs))"), "See above.")
    kernel.run("%agent add", cell="a")
    kernel.run("xs.append(3)")
    assert "total 403" in kernel.run("%agent add", cell="a", click=["Keep result"]).text


def test_keeping_a_result_shows_its_chart_again_each_time(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("import matplotlib.pyplot as plt\nxs = [1]")
    model.will(script("xs.append(2)\nplt.plot(xs)\nplt.show()"), "See the chart.")
    (chart,) = kernel.run("%agent add", cell="a").data("image/png")
    kernel.run("xs.append(3)")
    for _ in range(2):
        kept = kernel.run("%agent add", cell="a", click=["Keep result"])
        assert kept.data("image/png") == [chart]


@pytest.mark.parametrize(
    ("replies", "is_kept"),
    [
        ([Reply("Wrong key.", status=401)], True),
        (["Nothing to report."], True),
        ([call("create_file", path="report.md", content="Better."), "Written."], False),
    ],
)
def test_asking_again_keeps_a_file_that_it_does_not_remake(kernel, model, home, replies, is_kept):
    model.will(call("create_file", path="report.md", content="All is well."), "Written.")
    kernel.run("%agent report", cell="a")
    model.will(*replies)
    said = kernel.run("%agent --fresh report", cell="a").text
    assert ("The earlier report.md is kept" in said) == is_kept
    assert [copy.read_text() for copy in home.rglob("report.md")] == ["All is well."] * is_kept


def test_a_check_in_the_middle_of_run_all_does_not_blame_the_cells_below(user):
    for source in ("x = 1", "%agent /check", "y = x + 1", "print(y)"):
        user.add(source)
    user.restart()
    user.run(user.page[0])
    assert (
        "Up to this cell, the kernel has run what Run All would run. "
        "Below it, cells 3 and 4 have not been run yet."
    ) in user.run(user.page[1]).text


@pytest.mark.parametrize("own_code", [[], [script("print(4 * 5)")]])
@pytest.mark.parametrize("change", ["code", "file"])
def test_an_answer_follows_the_cell_whose_number_it_quotes(
    user, model, workspace, own_code, change
):
    (workspace / "t.txt").write_text("1397.7")
    user.add("net = float(open('t.txt').read())")
    user.add("print('average', round(net / 10, 2))")
    user.page.append(prompt := PageCell("prompt", "%agent put that in a sentence"))
    user.save()
    model.replies = [*own_code, "The average is $139.77."]
    assert "Cell 2 printed" in user.kernel.run(prompt.source, cell=prompt.id).html
    user.page[1].source += "\nprint('more')"
    user.run(user.page[1])
    assert "stale" not in user.run(prompt).text

    if change == "code":
        user.page[1].source = "print('average', round(net / 20, 2))"
    else:
        (workspace / "t.txt").write_text("700")
    user.run(user.page[0])
    user.run(user.page[1])
    assert "stale" in user.kernel.run("%agent /history").text
    user.restart()
    assert "This answer is stale" in [user.run(cell) for cell in user.page][-1].text
    model.replies = [script("print(1)"), "It was $139.77."]
    said = user.kernel.run("%agent and before?").text
    assert "perhaps no longer true: $139.77" in said and "No code printed" not in said


def test_start_over_promises_only_what_it_can_undo(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("import io\nlog = io.StringIO()")
    model.will(script("log.write('a')"), "Done.", "Done.")
    kernel.run("%agent note a", cell="a")
    (card,) = kernel.run("%agent note b", cell="a", click=["Start over"]).cards
    assert "log cannot be restored" in card and "later" not in card


def test_start_over_says_when_the_cell_has_not_run_here(user):
    user.add("xs = [1]")
    user.add("%agent add 2", script="xs.append(2)")
    user.restart()
    user.run(user.page[0])
    user.page[1].source = "%agent add 3"
    assert "so Start over undoes nothing" in user.run(user.page[1]).cards[0]


def test_a_cell_that_was_asked_again_is_not_called_edited(user):
    user.add("xs = [1]")
    user.add("%agent count", script="ys = xs + [0]\nn = len(ys)")
    user.add("xs = xs + [2]")
    user.run(user.page[1], script="ys = xs + [0]\nn = len(ys) + 1", fresh=True)
    reasons = " ".join(reason for _, _, reason in user.check())
    assert "cell 3, which is below it" in reasons and "edited" not in reasons


@pytest.mark.parametrize("again", ["%agent load", "%agent --fresh load"])
def test_a_variable_stays_yours_when_the_cell_that_made_it_runs_again(kernel, model, again):
    load = [script("xs = [1, 1]"), "Loaded."]
    model.will(*load * (1 + ("fresh" in again)), script("xs = xs[:1]"), "Done.")
    kernel.run("%agent load", cell="a")
    kernel.run("len(xs)", cell="b")
    kernel.run(again, cell="a")
    assert kernel.run("%agent drop one", cell="c", click=["Deny"]).cards
    assert kernel.value("xs") == [1, 1]
