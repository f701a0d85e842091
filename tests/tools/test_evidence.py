import nbformat
import pytest

from tests.support.model_server import Reply, call, script

MEAN = script("print('mean', 1066 / 20)")
MARKED = 'class="ja-unfound" title="No code printed this number">'


def test_an_unsupported_number_goes_back_to_the_model_once(kernel, model):
    model.will(MEAN, "It is 53.3, up 42%.", script("print(0.2766)"), "It is 53.3, up 28%.")
    run = kernel.run("%agent mean?")
    assert model.last_message(2).startswith("No code printed these numbers: 42%.")
    assert 'title="Step 1 printed 53.3">53.3<' in run.html
    assert 'title="Step 2 printed 0.2766">28%<' in run.html
    assert "up 42%" not in run.text and MARKED not in run.html

    model.will("Then p = 0.03, or $1.2M.", "Still p = 0.03, or $1.2M.")
    run = kernel.run("%agent and?")
    assert (len(model.requests), run.html.count(MARKED)) == (6, 2)
    assert "No code printed 0.03 or $1.2M. The model may have made them up." in run.text
    assert "No code was run" in run.text

    model.will("As I said, $1.2M.", Reply("Down.", status=400))
    run = kernel.run("%agent sure?")  # its own earlier word is no evidence
    assert (run.status, f"{MARKED}$1.2M" in run.html) == ("ok", True)
    model.will("We have 4,871 customers, in 3 groups since 2019; 17.5 is yours.")
    run = kernel.run("%agent is 17.5 mine?")
    assert (len(model.requests), run.html.count(MARKED)) == (9, 1)


def test_a_number_may_come_from_anything_that_the_model_saw(start_kernel, model, workspace):
    cell = nbformat.v4.new_code_cell("print(score)", id="scored")
    cell.outputs = [nbformat.v4.new_output("stream", text="0.91234\n")]
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), workspace / "n.ipynb")
    kernel = start_kernel(notebook="n.ipynb")
    kernel.run("rate = 0.0775")
    model.will(MEAN, "Done.", script("print(999 / 8)\n1 / 0"), "53.3, 124.9, 91.2% and 7.75%.")
    kernel.run("%agent first")
    html = kernel.run("%agent second").html
    assert 'title="Step 1 of an earlier turn printed 53.3"' in html
    assert 'title="Step 1 printed 124.875"' in html
    assert 'href="#ja-cell-scored" title="Cell 1 printed 0.91234"' in html
    assert (len(model.requests), MARKED in html) == (4, False)


def test_a_replay_keeps_the_marks_that_the_answer_had(kernel, model):
    kernel.run("rate = 0.0775")
    model.will(MEAN, *["It is 53.3 at 7.75%, up from 41.75."] * 2)
    for _ in range(2):
        run = kernel.run("%agent mean?", cell="asking")
        assert "No code printed 41.75. The" in run.text and "Step 1 printed 53.3" in run.html
    assert "replay" in run.text


def test_under_schema_the_model_cannot_try_numbers_out(start_kernel, model, workspace):
    kernel = start_kernel(share="schema", approve="all")
    report = call("create_document", path="r.html", content="Is it 53.3 or 41.75?")
    model.will(MEAN, report, "Is it 53.3 or 41.75?")
    assert "No code printed 41.75" in kernel.run("%agent guess").text
    assert len(model.requests) == 3 and "No code printed" not in model.sent()
    assert "No code printed 41.75" in (workspace / "r.html").read_text()


def test_a_report_is_checked_before_it_is_written(kernel, model, workspace):
    report = call("create_document", path="r.html", content="Mean 53.3; $3.27 million in all.")
    model.will(MEAN, report, report, *["It says $3.27 million."] * 2)
    run = kernel.run("%agent report")
    assert "was not written" in model.last_message(2) and "$3.27 million" in model.last_message(2)
    assert "53.3" not in model.last_message(2)
    assert "No code printed $3.27 million" in (workspace / "r.html").read_text()
    assert f"{MARKED}$3.27 million" in run.html


def test_a_number_from_a_stale_turn_is_said_to_be_one(kernel, model):
    kernel.run("total = 1066")
    model.will(script("print(total / 20)"), "It is 53.3.")
    kernel.run("%agent mean?", cell="asking")
    kernel.run("total = 1100")
    assert "This answer is stale" in kernel.run("%agent mean?", cell="asking").text
    model.will("It was 53.3.", script("print(1066 / 20)"), "It was 53.3.")
    run = kernel.run("%agent remind me")
    assert "Taken from a stale turn, and perhaps no longer true: 53.3." in run.text
    assert 'title="Step 1 of a stale turn once printed 53.3"' in run.html
    assert "stale" not in kernel.run("%agent work it out").text


@pytest.mark.parametrize("in_report", ["", "create_document", "create_file"])
def test_a_summary_goes_stale_with_the_turn_that_it_quotes(kernel, model, in_report):
    kernel.run("total = 1066")
    model.will(script("print(total / 20)"), "It is 53.3.", script("print(999 / 8)"), "124.9.")
    kernel.run("%agent mean?", cell="mean")
    kernel.run("%agent cost?", cell="cost")
    report = call(
        in_report, path="r.md" if "file" in in_report else "r.html", content="Mean: 53.3."
    )
    model.will(*([report, "Written."] if in_report else ["The mean is 53.3."]))
    kernel.run("%agent sum up", cell="summary")
    model.will(script("print(120 / 7)"), "It is 17.1, beside 53.3.", "It costs 124.9.")
    kernel.run("%agent compare", cell="own")
    kernel.run("%agent and the cost?", cell="other")
    assert "stale" not in kernel.run("%agent sum up", cell="summary").text

    kernel.run("total = 1100")
    kernel.run("%agent mean?", cell="mean")
    why = "It took a number from an earlier turn, which is out of date."
    assert kernel.run("%agent /history").text.count(why) == 2
    assert why in kernel.run("%agent sum up", cell="summary").text
    assert why in kernel.run("%agent compare", cell="own").text
    model.will(script("print(total / 20)"), "It is 55.0 now, and was 53.3.")
    kernel.run("%agent then and now", cell="both")
    assert "stale" not in kernel.run("%agent then and now", cell="both").text


def test_a_number_that_a_replay_printed_is_not_called_made_up(kernel, model):
    kernel.run("total = 1066")
    model.will(script("print(total / 16)"), "See above.")
    kernel.run("%agent mean?", cell="asking")
    kernel.run("total = 1101")
    kernel.run("%agent mean?", cell="asking")
    model.will("It is now 68.81.")
    run = kernel.run("%agent and now?")
    assert 'title="Step 1 of a replayed turn printed 68.8125"' in run.html
    assert "No code printed" not in run.text and "stale" not in run.text


def test_a_summary_of_current_numbers_does_not_follow_a_stale_answer_before_it(kernel, model):
    kernel.run("total = 1066")
    model.will(script("print(999 / 8)"), "124.9.", script("print(total / 20)"), "It is 53.3.")
    kernel.run("%agent cost?", cell="cost")
    kernel.run("%agent mean?", cell="mean")
    kernel.run("total = 1100")
    assert "stale" in kernel.run("%agent mean?", cell="mean").text
    model.will("It costs 124.9.")
    kernel.run("%agent sum up", cell="summary")
    assert "stale" not in kernel.run("%agent sum up", cell="summary").text
