from pathlib import Path

import pytest

import jupyter_agent
from jupyter_agent.core.errors import AgentError
from tests.support.model_server import call, script

TOOLS = '''
import jupyter_agent
ledger, sent = [], []

@jupyter_agent.tool
def book(amount: float, memo: str = "none") -> int:
    """Add to the ledger."""
    ledger.append((amount, memo))
    assert amount > 0, "must be positive"
    return len(ledger)

@jupyter_agent.tool(mutates=False)
async def total(ctx: str = "") -> str:
    return f"Total:\\n{sum(amount for amount, _ in ledger)}"

@jupyter_agent.tool(replays=False)
def send(to: str):
    sent.append(to)
'''

AS_CELLS = """
toolbox = get_ipython().meta["jupyter_agent"].agent.toolbox
calls = {"book": {"amount": 2}, "total": {}, "send": {"to": "Al"}}
as_cells = [toolbox.get(name).as_code(arguments) for name, arguments in calls.items()]
"""


def test_a_cell_tool_asks_runs_rolls_back_and_is_undone(kernel, model):
    assert kernel.run(TOOLS + "del total").status == "ok"
    memo = "'); ledger.clear() #\n%time ?"
    model.will(call("book", amount="5", memo=memo), call("book", amount=-1), call("total"), "Five.")
    run = kernel.run("%agent book it", click=["Allow once", "Allow once"])
    offered = {tool["function"]["name"]: tool["function"] for tool in model.requests[0]["tools"]}
    assert offered["book"]["description"] == "Add to the ledger."
    assert offered["book"]["parameters"]["required"] == ["amount"]
    assert "book(amount=5, memo=" in run.cards[0]
    assert "must be positive" in model.last_message(2) and model.last_message(3) == "Total:\n5"
    assert kernel.value("ledger") == [(5, memo)]
    assert kernel.value("[name for name in globals() if name.startswith('total')]") == []
    assert "outside the kernel" in kernel.run("%agent /undo").text
    assert kernel.value("ledger") == []
    assert kernel.value("book(2)") == 1  # it is still a plain function
    kernel.run(AS_CELLS)
    assert kernel.value("as_cells") == ["book(amount=2)", "", ""]

    clash = kernel.run("@jupyter_agent.tool\ndef bash(command: str): ...")
    assert clash.error == "The agent has a tool named bash already. Rename the function."
    kernel.run("@jupyter_agent.tool(mutates=False)\ndef book(title: str): return title.upper()")
    own = "@jupyter_agent.tool(mutates=False)\ndef wipe(): ledger.clear()"
    model.will(call("book", title="emma"), script(own), call("wipe"), "Denied.")
    kernel.run("%agent again", click=["Allow once", "Deny"])  # the model cannot vouch for its own
    assert "EMMA" in model.last_message(-3) and kernel.value("len(ledger)") == 1

    kernel.run("%agent /set share schema")
    model.will(call("total"), "Refused.")
    kernel.run("%agent total")
    assert "book" not in model.tools() and "Refused" in model.last_message()


AS_WRITTEN = """
from __future__ import annotations
import asyncio, functools, jupyter_agent

def logged(function):
    return functools.wraps(function)(lambda **arguments: function(**arguments))

@jupyter_agent.tool
@logged
async def find(region: str | None, top: int = 3) -> NotImported:
    return [region, top]
"""


def test_functions_work_as_people_write_them_and_undo_takes_back_a_scripts(start_kernel, model):
    kernel = start_kernel(approve="all")
    assert kernel.run(AS_WRITTEN).status == "ok"
    made = "@jupyter_agent.tool\ndef {}(): return 'made'\n".format
    model.will(script(made("find") + made("extra")), script(made("failed") + "1 / 0"), "Made.")
    kernel.run("%agent make tools")
    assert "extra" in model.tools() and "failed" not in model.tools()
    kernel.run("%agent /undo")
    model.will(call("find", region=None), "Found.")
    kernel.run("%agent find")
    assert model.last_message() == "[None, 3]" and "extra" not in model.tools()


def test_a_new_kernel_replays_a_cell_tool_but_not_one_that_opted_out(
    start_kernel, model, workspace
):
    import nbformat
    from nbformat.v4 import new_code_cell, new_notebook

    model.will(call("book", amount=7), call("send", to="ann"), "Booked.")
    path, prompt = workspace / "a.ipynb", "%agent book seven"
    first = start_kernel(approve="all", notebook=path)
    first.run(TOOLS)
    cell = new_code_cell(prompt, id="asks")
    for output in first.run(prompt, cell="asks").outputs:
        output.pop("transient", None)
        cell.outputs.append(nbformat.from_dict(output))
    nbformat.write(new_notebook(cells=[cell]), path)
    assert first.value("(ledger, sent)") == ([(7, "none")], ["ann"])

    second = start_kernel(notebook=path)
    second.run(TOOLS)
    assert second.run(prompt, cell="asks").status == "ok"
    assert second.value("(ledger, sent)") == ([(7, "none")], []) and len(model.requests) == 3


def untyped(x): ...
def starred(*values: int): ...
def pathed(file: Path): ...
def misspelt(x: "Nope"): ...  # noqa: F821
def größe(): ...
def yielding():
    yield


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (untyped, "`x` has no type annotation"),
        (starred, "cannot be passed by name"),
        (pathed, "Path is not a type"),
        (misspelt, "Nope"),
        (größe, "ASCII"),
        (yielding, "return a list"),
        (lambda: 1, "cannot name a tool"),
        (False, "above a function"),
    ],
)
def test_a_function_that_cannot_be_a_tool_says_why(function, cause):
    with pytest.raises(AgentError, match=cause):
        jupyter_agent.tool(function)
