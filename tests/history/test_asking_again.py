"""What is said of a prompt cell that runs again, or that Run All would ask again."""

import pytest

from tests.history.test_walks import User
from tests.support.model_server import script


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
