"""Requests as Colab sends them. These also run on the versions that Colab pins."""

import json

import pytest

from tests.support.kernel import PATIENCE
from tests.support.model_server import script


def in_colab(kernel, code, cell, typed=()):
    return kernel.finish(kernel.start(code, metadata={"colab": {"cell_id": cell}}), typed=typed)


def test_a_turn_is_approved_by_typing_undone_and_replayed_from_outputs(
    start_kernel, model, workspace
):
    load = "import pandas as pd\ndf = pd.DataFrame({'x': [1, 2]})"
    kernel = start_kernel()
    in_colab(kernel, load, "a")
    model.will(script("df['x'] *= 2\nprint(df.x.sum())"), "The sum is 6.")
    run = in_colab(kernel, "%agent double x?", "b", typed=["approve once"])
    assert "The sum is 6." in run.text
    assert kernel.value("df.x.tolist()") == [2, 4]
    in_colab(kernel, "%agent /undo", "c")
    assert kernel.value("df.x.tolist()") == [1, 2]

    cells = [
        {"cell_type": "code", "source": [source], "metadata": {"id": name}, "outputs": outputs}
        for name, source, outputs in [("a", load, []), ("b", "%agent double x?", run.outputs)]
    ]
    saved = {"nbformat": 4, "nbformat_minor": 0, "metadata": {"colab": {}}, "cells": cells}
    (workspace / "on drive.ipynb").write_text(json.dumps(saved))
    kernel = start_kernel()
    in_colab(kernel, '%agent /set notebook "on drive.ipynb"', "z")
    in_colab(kernel, load, "a")
    assert "The sum is 6." in in_colab(kernel, "%agent double x?", "b").text
    assert (kernel.value("df.x.tolist()"), len(model.requests)) == ([2, 4], 2)


def test_tab_completes_prompts_and_still_completes_python(kernel):
    kernel.run("penguins = 1")
    for typed, whole in [
        ("%agent plot @peng", "%agent plot @penguins"),
        ("%agent /und", "%agent /undo"),
        ("pengu", "penguins"),
    ]:
        found = kernel.client.complete(typed, reply=True, timeout=PATIENCE)["content"]
        assert whole in [typed[: found["cursor_start"]] + match for match in found["matches"]]


@pytest.mark.parametrize(
    "change",
    [
        "import ipykernel; ipykernel.__version__ = '8.0.0'",
        "import jupyter_agent.link.waiting as w\nw.STREAM_PARTS = w.attrgetter('_renamed_since')",
    ],
)
def test_an_unknown_ipykernel_gets_typed_answers(kernel, model, change):
    kernel.run(f"rows = 1\n{change}")
    model.will(script("rows = 2"), "Done.")
    lab = {"cellId": "a", "deletedCells": [], "jupyter_agent": {"page": "p", "notebook": "n"}}
    run = kernel.finish(kernel.start("%agent go", metadata=lab), typed=["approve once"])
    assert (run.status, kernel.value("rows")) == ("ok", 2)
