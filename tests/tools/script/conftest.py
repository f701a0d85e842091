import pytest

from tests.support.model_server import script


@pytest.fixture
def send(model):
    """Run one script in a kernel; returns the cell's run and what the model was told."""

    def send(kernel, source, **how):
        model.will(script(source), "Done.")
        run = kernel.run(f"%agent run {len(model.requests)}", **how)
        assert run.status == "ok", run.text
        return run, [m for m in model.requests[-1]["messages"] if m["role"] == "tool"][-1][
            "content"
        ]

    return send
