from types import SimpleNamespace

import pytest

from jupyter_agent.core.turn import Turn
from jupyter_agent.settings import JupyterAgent
from jupyter_agent.ui.lost_mode import LostMode
from tests.support.kernel import PATIENCE


@pytest.mark.parametrize(("setting", "notices"), [("normal", 0), ("discuss", 1)])
def test_a_mode_for_one_turn_is_not_said_to_have_ended(tmp_path, setting, notices):
    last, said, shell = Turn("look", mode="discuss"), [], SimpleNamespace()
    before, after = JupyterAgent(tmp_path), JupyterAgent(tmp_path)
    before.mode = setting
    LostMode(shell, before, tmp_path, lambda _: [], print).before_round(last)
    LostMode(shell, after, tmp_path, lambda _: [last], said.append).before_round(Turn("go"))
    assert len(said) == notices


def test_the_first_prompt_after_a_restart_says_that_discuss_mode_ended(kernel, model):
    model.will("One.", "Two.")
    kernel.run("%agent /mode discuss")
    kernel.manager.restart_kernel(now=True)
    kernel.client.wait_for_ready(PATIENCE)
    assert "Discuss mode ended when the kernel restarted" in kernel.run("%agent hello").text
    assert "Discuss" not in kernel.run("%agent hello again").text
