"""What a call through `jupyter agent mcp` adds: `python -m benchmarks.serving`.

Each pair is one script, first sent by the scripted model for a prompt, then by the official MCP
client. The figures are medians of the pairs' differences.
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figure, report
from tests.agents.clients import connected
from tests.support.kernel import Kernel, user_environment
from tests.support.lab import running_lab
from tests.support.model_server import ModelServer, script

PAIRS = 21
DATA = "import pandas as pd; sales = pd.DataFrame({'amount': range(1000)})"
SOURCE = "print(sales.amount.sum())"
# Timed within the page, so that the test driver's own delay is left out.
RUN_CELL = """async () => {
    const start = performance.now();
    await jupyterapp.commands.execute('notebook:run-cell');
    return performance.now() - start;
}"""


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def call(agent):
    assert agent.call("run_script", source=SOURCE).startswith("499500")


def figures(where, pairs):
    prompted, served = zip(*pairs[1:], strict=True)  # the first pair loads modules
    added = statistics.median(call - prompt for prompt, call in pairs[1:])
    yield Figure(f"{where}: the script through %agent", statistics.median(prompted), " ms")
    yield Figure(f"{where}: the script through the bridge", statistics.median(served), " ms")
    yield Figure(f"{where}: added", added, " ms", at_most=50)


def without_extension(folder):
    with closing(ModelServer()) as model:
        env = user_environment(folder, model)
        with (
            closing(Kernel(folder, env)) as prompted,
            closing(Kernel(folder, env)) as served,
            connected(env) as agent,
        ):
            prompted.run(DATA)
            served.run(DATA)
            run = served.start("%agent /serve", cell="serving")
            served.until(run, lambda: "mcp add" in run.text)
            pairs = []
            for number in range(PAIRS):
                model.will(script(SOURCE), "It is shown above.")
                prompt = milliseconds(lambda n=number: prompted.run("%agent sum", cell=f"c{n}"))
                pairs.append((prompt, milliseconds(lambda: call(agent))))
    yield from figures("no extension", pairs)


def in_jupyterlab(folder):
    with running_lab(folder) as lab, connected(user_environment(lab.server.home)) as agent:
        tab = lab.open(DATA, "%agent /serve", *(f"%agent sum {n}" for n in range(PAIRS)))
        tab.run(0)
        tab.run(1)
        pairs = []
        for number in range(PAIRS):
            lab.model.will(script(SOURCE), "It is shown above.")
            tab.select(2 + number)
            settle(tab)
            prompt = tab.page.evaluate(RUN_CELL)
            settle(tab)
            pairs.append((prompt, milliseconds(lambda: call(agent))))
        assert not lab.model.replies
    yield from figures("JupyterLab", pairs)


def settle(tab):
    tab.value("0")
    tab.page.evaluate("new Promise(requestIdleCallback).then(() => null)")


def measure():
    for way in (without_extension, in_jupyterlab):
        with tempfile.TemporaryDirectory() as folder:
            yield from way(Path(folder))


if __name__ == "__main__":
    sys.exit(report(measure()))
