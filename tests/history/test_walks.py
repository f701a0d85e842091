"""After any way of working, Run All gives this kernel or `check` says why not."""

import json
import os
import re
import runpy

import pytest

from tests.history.in_process import Bench, own_random_state
from tests.history.walks import NEXT_STEP, VALUES, PageCell, judge, walk
from tests.memory.samples import save
from tests.support import model_server
from tests.support.kernel import WIDGET

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")
WALKS = int(os.environ.get("TEST_WALKS", 10))  # in real kernels, with --all
CHECK = "[(d.cell, d.names, d.reason) for d in __import__('jupyter_agent').check()]"


def hold_to_limits(outcomes):
    warned = [warned for ends_equal, warned in outcomes if ends_equal]
    assert warned and sum(warned) <= len(warned) / 3


@pytest.mark.parametrize("count", [250, pytest.param(5000, marks=pytest.mark.heavy)])
@pytest.mark.timeout(1200)
def test_walks_on_the_log_alone(count, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with own_random_state():
        for seed in range(count // 5):
            assert judge(Bench(), seed, tmp_path, tidy=True) == (True, False)
        hold_to_limits([judge(Bench(), seed, tmp_path) for seed in range(count)])


def test_following_the_first_advice_leaves_its_cell_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    followed = 0
    with own_random_state():
        for seed in range(200):
            story = walk(bench := Bench(), seed, tmp_path)
            if not (bench.run_all()[1] and (found := bench.checked().root_differences)):
                continue
            first = found[0]
            if start := re.search(r"again from cell (\d+) on\.$", first.reason):
                cells = bench.page[int(start[1]) - 1 :]
            elif first.reason.endswith(("Run it.", "Run it again.")):
                cells = [cell for cell in bench.page if cell.id == first.cell]
            else:
                continue
            followed += 1
            for cell in cells:
                bench.run(cell, script="pass")
            left = [why for cell, _, why in bench.check() if cell == first.cell]
            assert not any(why.startswith("Cell") for why in left), (seed, story, first, left)
    assert followed > 50


class User:
    """Saves the notebook after each cell, as a front end without the extension would."""

    def __init__(self, start_kernel, model, folder):
        self.model, self.folder, self.page, self.outputs = model, folder, [], {}
        self.path, self.kernel = save(folder / "walk.ipynb", {}), None
        self.start = lambda **more: start_kernel(notebook=self.path, approve="all", **more)
        self.restart()

    def restart(self, **settings):
        if self.kernel:
            self.kernel.close()
        self.kernel = self.start(**settings)

    def save(self):
        save(self.path, {c.id: (c.source, self.outputs.get(c.id, [])) for c in self.page})

    def run(self, cell, script="pass", fresh=False, anyway=False, stop=False):
        self.model.replies = [*map(model_server.script, script.split(NEXT_STEP)), "Done.", "Done."]
        self.save()
        source = cell.source.replace("%agent", "%agent --fresh") if fresh else cell.source
        run = self.kernel.start(source, cell=cell.id)
        if stop:
            self.kernel.until(run, lambda: "begun" in run.text.splitlines())
            self.kernel.interrupt()
        while self.kernel.until(run, lambda: False):
            labels = list(self.kernel.buttons(run))
            self.kernel.click(
                run, "Restore anyway" if anyway and "Restore anyway" in labels else labels[0]
            )
        self.kernel.finish(run)
        kept = [output for output in run.outputs if WIDGET not in output.get("data", {})]
        self.outputs[cell.id] = json.loads(json.dumps(kept))
        self.save()
        return run

    def add(self, source, **how):
        self.page.append(cell := PageCell(f"more{len(self.outputs)}", source))
        return self.run(cell, **how)

    def sidebar(self, prompt, code):
        self.add(f"%agent {prompt}", script=code)  # the browser's tests have the sidebar itself

    def undo(self, anyway):
        self.add("%agent /undo", anyway=anyway)

    def stop(self, code):
        waiting = f"{code}\nimport threading\nprint('begun', flush=True)\nthreading.Event().wait()"
        self.add(f"%agent wait {len(self.outputs)}", script=waiting, stop=True)
        self.page.pop()

    def values(self):
        return self.kernel.value(VALUES)

    def check(self):
        self.save()
        return self.kernel.value(CHECK)

    def run_all(self):
        self.save()
        kernel = self.start(replay="only")
        through = all(
            kernel.run(c.source, cell=c.id, headless=True).status == "ok" for c in self.page
        )
        values = kernel.value(VALUES)
        kernel.close()
        return values, through

    def code(self, *wanted):
        (self.folder / "slice.py").unlink(missing_ok=True)
        self.kernel.run(f"%agent /code {' '.join(wanted)} --save slice.py")
        return (self.folder / "slice.py").read_text()

    def rebuild(self, wanted):
        self.code(*wanted)
        with own_random_state():
            return eval(VALUES, runpy.run_path(str(self.folder / "slice.py")))


@pytest.mark.parametrize(
    "seed", [3, 11, *(pytest.param(n, marks=pytest.mark.heavy) for n in range(100, 100 + WALKS))]
)
def test_walks_in_real_kernels(seed, start_kernel, model, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    user = User(start_kernel, model, workspace)
    ends_equal, warned = judge(user, seed, workspace)
    assert ends_equal or warned
