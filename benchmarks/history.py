"""What the record of what ran costs the user's cells, and what `/check` takes.

`python -m benchmarks.history`. The peer is ipyflow, in an environment of its own.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure, report
from tests.memory.samples import save
from tests.support.kernel import Kernel, user_environment
from tests.support.model_server import ModelServer, script

REPEATS = 41
DATA = """\
import random, numpy as np, pandas as pd
globals().update({f"v{n}": [n] for n in range(500)})
df = pd.DataFrame(np.random.default_rng(0).random((2_000_000, 5)), columns=list("abcde"))
records = [{"n": n} for n in range(200_000)]
"""
CELLS = {
    "a sum of two numbers": "x = 1 + 1",
    "a list of 200,000 dicts": "print(len(records))",
    "a frame of 2 million rows": "mean = df['a'].mean()",
    "a new column": "df['f'] = df['a'] * 2",
    "a loop": "total = 0\nfor n in range(20_000):\n    total += n",
}
UNHOOK = """\
for callbacks in get_ipython().events.callbacks.values():
    callbacks[:] = [each for each in callbacks if "jupyter_agent" not in each.__module__]
"""
TIMED_CHECK = """(lambda check, clock: (lambda began: (len(check()), clock() - began))(clock()))(
    __import__("jupyter_agent").check, __import__("time").process_time)"""


def ipyflow_kernel(folder, environment):
    python = (
        (home := Path(".cache/bench-ipyflow").resolve())
        / ("Scripts" if os.name == "nt" else "bin")
        / "python"
    )
    uv, certificates = (
        [sys.executable, "-m", "uv", "--quiet"],
        os.environ | {"UV_SYSTEM_CERTS": "1"},
    )
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, home], check=True)
    install = ["pip", "install", "--python", python, "ipyflow-core", "pandas"]
    subprocess.run([*uv, *install], check=True, env=certificates)
    return Kernel(folder, environment, python, module="ipyflow.kernel")


def seconds(kernel, code, cell):
    began = time.perf_counter()
    run = kernel.run(code, cell=cell)
    assert run.status == "ok", run.text
    return time.perf_counter() - began


def cell_figures(folder, model):
    environment = user_environment(folder, model, approve="all")
    kernels = plain, ours, _ = [
        *(Kernel(folder, environment) for _ in range(2)),
        ipyflow_kernel(folder, environment),
    ]
    try:
        plain.run(UNHOOK)
        for kernel in kernels:
            seconds(kernel, DATA, "data")
        model.will(script("records.append({'n': 0})\ndf['g'] = 1"), "Done.")
        seconds(ours, "%agent add a record", "prompt")
        for name, code in CELLS.items():
            rounds = [[seconds(kernel, code, name) for kernel in kernels] for _ in range(REPEATS)]
            bare, own, peer = map(statistics.median, zip(*rounds, strict=True))
            allowed = max(1, 20 * bare)
            yield Figure(
                f"{name} ({1000 * bare:.1f} ms), added by us", 1000 * (own - bare), " ms", allowed
            )
            yield Figure(f"{name}, ipyflow / plain", peer / bare, "×")
    finally:
        for kernel in kernels:
            kernel.close()


def check_seconds(folder, count):
    """Processor time of the first check, which also reads all that has run."""
    cells = {"c0": "xs0 = [0]"} | {
        f"c{n}": f"xs{n} = [v + 1 for v in xs{n - 1}]\ntotal{n} = sum(xs{n})\nprint(total{n})"
        for n in range(1, count)
    }
    kernel = Kernel(folder, user_environment(folder, notebook=save(folder / "n.ipynb", cells)))
    try:
        kernel.run("%agent /help")
        for cell, source in cells.items():
            kernel.run(source, cell=cell)
        differences, taken = kernel.value(TIMED_CHECK)
        assert not differences
        return taken
    finally:
        kernel.close()


def figures():
    with tempfile.TemporaryDirectory() as name:
        small, large = (check_seconds(Path(name), count) for count in (500, 5000))
        yield Figure("/check on 500 cells", small, " s", 0.3)
        yield Figure("/check on 5,000 cells / on 500", large / small, "×", 15)
        model = ModelServer()
        try:
            yield from cell_figures(Path(name), model)
        finally:
            model.close()


if __name__ == "__main__":
    sys.exit(report(figures()))
