import pytest

from jupyter_agent.ui.answer_code import code_blocks, with_actions
from jupyter_agent.ui.markup import markdown


@pytest.mark.parametrize(
    ("block", "runs"),
    [
        ("python\na < 1", ["a < 1"]),
        ("{python}\na < 1", ["a < 1"]),
        ("\ndf.a.sum()", ["df.a.sum()"]),
        ("pycon\n>>> df.a.sum()\n999", ["df.a.sum()"]),
        ("\nnp.int64(999)", []),
        ("js\nconsole.log(1)", []),
    ],
)
def test_run_is_offered_for_python_however_it_is_labelled(block, runs):
    answer = f"So:\n\n```{block}\n```"
    assert list(code_blocks(answer).values()) == runs
    assert with_actions(markdown(answer)).count(">Run<") == len(runs)
