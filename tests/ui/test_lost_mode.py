from tests.support.kernel import PATIENCE


def test_the_first_prompt_after_a_restart_says_that_discuss_mode_ended(kernel, model):
    model.will("One.", "Two.")
    kernel.run("%agent /mode discuss")
    kernel.manager.restart_kernel(now=True)
    kernel.client.wait_for_ready(PATIENCE)
    assert "Discuss mode ended when the kernel restarted" in kernel.run("%agent hello").text
    assert "Discuss" not in kernel.run("%agent hello again").text
