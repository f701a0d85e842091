"""What replay and a long history cost, in real kernels: `python -m benchmarks.replay`."""

import json
import statistics
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

import psutil

from benchmarks.figures import Figure, report
from jupyter_agent.memory.record import MIME_TYPE
from jupyter_agent.memory.saved import SavedNotebook
from tests.memory.samples import ran, save, stored, turn
from tests.support.kernel import Kernel, user_environment
from tests.support.model_server import ModelServer, script

Times = namedtuple("Times", "clock processor")
PAIRS = 9
DATA = """\
import numpy as np, pandas as pd
random = np.random.default_rng(0)
sales = pd.DataFrame({"store": random.integers(0, 500, 10**6), "amount": random.random(10**6)})
"""
WORK = """\
for _ in range({repeats}):
    medians = sales.groupby("store")["amount"].median()
print(medians.describe())
"""


def seconds(kernel, code, cell=None):
    """The time that a cell took: on the clock, and of its kernel's processor."""
    process = psutil.Process(kernel.manager.provisioner.pid)
    start, used = time.perf_counter(), sum(process.cpu_times()[:2])
    run = kernel.run(code, cell=cell)
    assert run.status == "ok", run.text
    return Times(time.perf_counter() - start, sum(process.cpu_times()[:2]) - used)


def replay_figures(folder):
    model = ModelServer()
    environment = user_environment(folder, model, approve="all", notebook=folder / "n.ipynb")
    path = save(folder / "n.ipynb", {})
    kernel = Kernel(folder, environment)
    try:
        seconds(kernel, DATA)
        work = WORK.format(repeats=round(20 / seconds(kernel, WORK.format(repeats=20)).processor))
        model.will(script(work), "The medians are close together.")
        (record,) = kernel.run("%agent medians?", cell="a").data(MIME_TYPE)
    finally:
        kernel.close()
    save(path, {"a": "%agent medians?"}, record)
    kernel = Kernel(folder, environment | {"JUPYTER_AGENT_REPLAY": "only"})
    try:
        seconds(kernel, DATA)
        pairs = [
            (seconds(kernel, work), seconds(kernel, "%agent medians?", "a"))
            for _ in range(PAIRS + 1)
        ]
    finally:
        kernel.close()
        model.close()
    for index, kind in enumerate(Times._fields):
        plain = statistics.median(plain[index] for plain, _ in pairs)
        ratio = statistics.median(replayed[index] / plain[index] for plain, replayed in pairs[1:])
        yield Figure(f"replay / plain cell of {plain:.2f} s, {kind} time", ratio, at_most=1.1)
    yield Figure(
        "added to the first replay, by loading the package", pairs[0][1].processor - plain, " s"
    )
    beyond = len(json.dumps(record, indent=1)) - len(work) - len(record["turns"][0]["answer"])
    yield Figure(
        "stored for that turn, beyond its code and answer", beyond / 1000, " KB", at_most=4
    )


def history_figures(folder):
    """In processor time."""
    steps = [ran("df.describe()\n" * 5, "12.5 " * 200, reads={"df": "DataFrame 9×9 #0"})] * 3
    for number in (1000, 10_000):
        path = save(folder / "long.ipynb", {}, stored(*(turn("p", *steps) for _ in range(number))))
        parse, load = [], []
        for _ in range(3):
            start = time.process_time()
            notebook = SavedNotebook.read(path)
            parse.append(time.process_time() - start)
            assert len(notebook.history().turns()) == number
            load.append(time.process_time() - start)
        yield Figure(
            f"opening {number:,} turns ({min(load):.2f} s) / parsing their JSON",
            min(load) / min(parse),
            at_most=10,
        )


def figures():
    with tempfile.TemporaryDirectory() as folder:
        yield from replay_figures(Path(folder))
        yield from history_figures(Path(folder))


if __name__ == "__main__":
    sys.exit(report(figures()))
