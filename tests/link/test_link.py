"""What the kernel does when the page that sent a request is gone."""

from jupyter_agent.memory.record import MIME_TYPE


def test_a_turn_goes_on_without_a_page_that_never_answers(start_kernel, model):
    kernel = start_kernel()
    kernel.run("from jupyter_agent.link import channel as c\nc.PATIENCE = c.OWN_PAGE_PATIENCE = 0")
    marker = {"page": "closed", "notebook": "one"}
    for prompt in ("first", "second"):
        model.will(f"Answer to the {prompt}.")
        metadata = {"cellId": prompt, "jupyter_agent": marker}
        run = kernel.finish(kernel.start(f"%agent {prompt}", metadata=metadata))
        assert f"Answer to the {prompt}." in run.text
        assert run.data(MIME_TYPE)[-1]["turns"][-1]["prompt"] == prompt
        # Only the first request waits for it.
        kernel.run("c.PATIENCE = c.OWN_PAGE_PATIENCE = 10_000")
