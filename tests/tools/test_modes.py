import pytest

from jupyter_agent.tools.modes import is_plan
from tests.support.model_server import call, script


def test_no_standing_approval_lifts_a_read_only_mode(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("rows = [1]")
    model.will(script("glance = len(rows)"), script("rows.append(2)"), script("rows.clear()"), "Ok")
    run = kernel.run("%agent --mode discuss review", click=["Allow once", "Deny"])
    assert "Discuss mode is read-only" in run.cards[0]
    assert "create_file" in model.sent()
    assert kernel.value("(rows, 'glance' in globals())") == ([1, 2], False)
    model.will(
        script("limit = 2"), script("def big(): return rows.pop() + limit\nrows += []"), "Ok"
    )
    kernel.run("%agent --mode discuss define", click=["Allow once"])
    assert kernel.value("big()") == 4
    model.will(call("create_file", path="a.txt", content="x"), "Ok")
    run = kernel.run("%agent --mode discuss write", headless=True)
    assert "mode=normal" in run.text
    assert not (kernel.folder / "a.txt").exists()
    assert "Normal" in kernel.run("%agent /mode").text


def test_the_model_gets_a_mode_explained_once(kernel, model):
    model.fallback = "Fine."
    kernel.run("%agent one")
    assert "Discuss" in model.last_message()
    kernel.run("%agent /plan discuss")
    kernel.run("%agent two")
    assert "dropped when the turn ends" in model.last_message()
    kernel.run("%agent three")
    assert "<mode>\nDiscuss: read-only.\n</mode>" in model.last_message()
    kernel.run("%agent /set discuss_prompt Only ever ask why.")
    kernel.run("%agent four")
    assert "Only ever ask why." in model.last_message()


def test_switching_mode_always_asks_unless_it_changes_nothing(start_kernel, model):
    kernel = start_kernel(approve="all")
    model.will(call("switch_mode", mode="normal"), call("switch_mode", mode="discuss"), "Ok")
    kernel.run("%agent go", click=["Allow once"])
    assert "Already" in model.last_message(1)
    assert "Discuss" in kernel.run("%agent /mode").text


def test_a_plan_runs_only_once_approved(start_kernel, model, workspace):
    kernel = start_kernel(approve="all", mode="plan")
    kernel.run("rows = 1")
    model.will("1. Drop everything")
    kernel.run("%agent tidy", click=["Reject"])
    assert [p.read_text() for p in workspace.glob(".agent/plan/*")] == ["1. Drop everything\n"]
    model.will(
        call("create_file", path=".agent/plan/mine.md", content="1. Triple rows"),
        "See the plan.",
        "1. Double rows",
        script("rows *= 2"),
        "Doubled.",
    )
    run = kernel.run("%agent grow", click=[("Revise", "less"), "Approve and run"])
    assert "Triple" in run.cards[0]
    assert "Double" in run.cards[1]
    assert "less" in model.last_message(3)
    assert kernel.value("rows") == 2
    assert "Normal" in kernel.run("%agent /mode").text


def test_the_standard_pipeline_classifies_first_and_remembers_nothing(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run("rows = 1")
    kernel.run("%agent /agent off")
    model.will("question", script("rows = 2"), "A secret remark.")
    kernel.run("%agent why?", click=["Deny"])
    assert model.tools(0) == []
    assert not any(name in model.sent() for name in ("create_file", "bash", "web_", "delegate"))
    model.will("Fix.", *(script(f"rows = {n}") for n in range(5)))
    assert "cap of 5 rounds" in kernel.run("%agent mend it").error
    assert "secret remark" not in model.sent()
    assert ("create_file" in model.sent(), "bash" in model.sent()) == (True, False)
    assert "is off" in start_kernel().run("%agent /agent").text


def test_a_plain_answer_in_plan_mode_gets_no_card_and_no_file(kernel, model, workspace):
    model.will("There are two columns:\n- a\n- b")
    run = kernel.run("%agent --mode plan which columns are there?")
    assert (run.cards, "two columns" in run.text) == ([], True)
    assert not list(workspace.glob(".agent/plan/*"))


@pytest.mark.parametrize(
    ("asked", "answer", "expected"),
    [
        ("how would you clean it?", "# Plan\nDrop the empty rows.", True),
        ("can you tidy df?", "**Goal**: a tidy table\n1. Drop rows", True),
        ("tidy df", "I would:\n1. Drop rows\n2. Sort", True),
        ("count the rows", "There are 344.", False),
        ("which regions sell most", "1. North\n2. South", False),
        ("thanks", "You are welcome.", False),
    ],
)
def test_a_plan_is_told_from_an_answer(asked, answer, expected):
    assert is_plan(answer, asked) is expected
