"""After any way of working, Run All and the export give the live kernel's data, or say why not."""

import json

import pytest

from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.ui.exports import exported
from tests.memory.samples import save
from tests.support.model_server import Reply, script

DOUBLE, ADD = "xs[:] = [x * 2 for x in xs]", "xs.append(0)"
CAPPED = Reply("Half an ans", finish="length")


class User:
    """Saves the notebook after each cell, as a front end without the extension would."""

    def __init__(self, start_kernel, model, path):
        self.model, self.path, self.cells = model, save(path, {}), {}
        self.start = lambda: start_kernel(notebook=path, approve="all")
        self.kernel = self.start()
        self.run("load", "%agent load", "xs = [1, 2]")

    def run(self, cell, source, *scripts, first=(), last="Done.", click=()):
        self.model.replies = [*first, *map(script, scripts), last]
        self.cells[cell] = source, self.cells.get(cell, ("", []))[1]
        save(self.path, self.cells)
        run = self.kernel.run(source, cell=cell, click=click)
        self.cells[cell] = source, json.loads(json.dumps(run.outputs))
        save(self.path, self.cells)
        return run

    def export(self):
        saved = SavedNotebook.read(self.path)
        code, warnings = exported("script", saved.history(), saved.cells(), saved)
        exec(code, names := {})
        return names["xs"], warnings

    def run_all(self):
        self.kernel, asked = self.start(), len(self.model.requests)
        texts = [self.run(cell, source).text for cell, (source, _) in list(self.cells.items())]
        assert len(self.model.requests) == asked
        return self.kernel.value("xs"), "\n".join(texts)


@pytest.fixture
def user(start_kernel, model, workspace):
    return User(start_kernel, model, workspace / "n.ipynb")


def test_modes_undos_and_continues_leave_the_same_data_everywhere(user):
    user.run("mode", "%agent /mode discuss")
    assert "undid the changes to xs" in user.run("look", "%agent top?", "xs = xs[1:]").text
    user.run("load", "%agent load")
    user.run("mode", "%agent /mode normal")

    approve = {"first": ["1. Copy"], "last": CAPPED, "click": ["Approve and run"]}
    user.run("plan", "%agent --mode plan go", "xs = xs + [3]", **approve)
    user.run("on", "%agent /continue", "xs = xs + [4]")

    user.run("chat", "%agent double", DOUBLE)
    user.run("chat", "%agent add", ADD, click=["Build on it"])
    for cell in ("first", "second"):
        user.run(cell, f"%agent add a {cell}", ADD)
    for _ in range(3):
        user.run("undo", "%agent /undo")
    del user.cells["second"]
    user.run("last", "%agent last", "# timed\n%%time\nxs.append(9)")

    live = user.kernel.value("xs")
    assert live == [2, 4, 6, 8, 9]
    assert user.run_all()[0] == live
    del user.cells["last"]
    user.run("end", "pass")
    assert user.export() == (live[:-1], [])


def test_what_cannot_come_out_the_same_is_said_at_once(user, workspace):
    user.run("clean", "%agent clean", DOUBLE, last=CAPPED)
    user.run("mine", "xs[0] += 1")
    assert "Not reproducible: xs changed" in user.run("on", "%agent /continue", DOUBLE).text
    assert "not reproducible" in user.export()[1][0]

    user.run("a", "%agent add", ADD)
    user.run("b", "%agent double", DOUBLE)
    edited = user.run("a", "%agent add two", click=["Stop"])
    assert "cannot undo all that this cell did. xs was changed after" in edited.cards[0]
    assert "previous answer" in user.run("b", "%agent --fresh double", ADD, last=CAPPED).text
    user.run("mine again", "xs[0] += 1")
    undo = user.run("undo", "%agent /undo", click=["Restore only the rest"])
    assert "was not undone" in undo.text

    saving = "import jupyter_agent\nfit = jupyter_agent.salvage.get('fit')"
    fitting = ("fit = xs[:1]\n1 / 0", "xs.reverse()", saving)
    assert "Not reproducible" in user.run("fit", "%agent fit", *fitting).text

    (workspace / "rows.txt").write_text("rows")
    user.run("read", "%agent read", "rows = open('rows.txt').read()")
    (workspace / "rows.txt").unlink()
    assert user.run("read", "%agent read").status == "error"
    assert user.kernel.value("rows") == "rows"


def test_a_second_run_all_loads_again_and_a_sample_never_proves_a_reload(user):
    for _ in range(2):
        user.run("load", "%agent load")
        user.run("mine", DOUBLE)
    assert user.kernel.value("xs") == [2, 4]

    for _ in range(2):
        user.run("big", "import numpy as np\nbig = np.ones(20_000_000)")
        user.run("fix", "%agent fix one", "big[1234567] *= 1000")
    user.run("mine", "big[7654321] = 0")
    user.run("fix", "%agent fix one", click=["Keep result"])
    assert user.kernel.value("float(big[1234567])") == 1000
