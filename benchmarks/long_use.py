"""A long conversation in one real kernel: `python -m benchmarks.long_use`."""

import json
import os
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.figures import Figure, report
from tests.support.kernel import Kernel, user_environment
from tests.support.model_server import ModelServer, script

DATA = """\
import numpy as np, pandas as pd
for n in range({frames}):
    globals()[f"frame{{n}}"] = pd.DataFrame(np.ones((1000, 8)), columns=list("abcdefgh"))
sales = frame0.cumsum()
"""


def converse(folder, turns, frames=10, lines=20, **settings):
    """Each turn has a card, a script and an answer. Returns the model and what each turn cost."""
    model, costs = ModelServer(), []
    kernel = Kernel(folder, user_environment(folder, model, **settings))
    try:
        kernel.run(DATA.format(frames=frames))
        process = psutil.Process(kernel.value("__import__('os').getpid()"))
        for n in range(turns):
            source = f"sales['a'] = {n}.5\nprint(sales.head({lines}).to_string())"
            model.will(script(source), f"The value is now {n}.5 in every row.")
            start = time.perf_counter()
            run = kernel.run(f"%agent set a to {n}.5", cell=f"cell-{n}", click=["Allow once"])
            assert run.status == "ok", run.text
            seconds, memory = time.perf_counter() - start, process.memory_info().rss / 1e6
            costs.append((seconds, memory, process.num_threads(), len(kernel.widgets)))
    finally:
        kernel.close()
        model.close()
    return model, costs


def repeated_share(requests):
    """Of all request bytes, in the order in which providers cache them: tools, then messages."""
    texts = [json.dumps([request["tools"], *request["messages"]]) for request in requests]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(texts))  # noqa: RUF071
    return repeated / sum(map(len, texts))


def medians(costs):
    return [statistics.median(column) for column in zip(*costs, strict=True)]


def figures():
    with tempfile.TemporaryDirectory() as name:
        model, usual = converse(Path(name), 20)
        _, tenfold = converse(Path(name), 20, frames=100, lines=200)
        # A window that fills early, so that both samples send requests of the same size.
        _, costs = converse(Path(name), 500, context_window=32_000, undo_memory=1_000_000)
    share = 100 * repeated_share(model.requests)
    yield Figure("request bytes that repeat a prefix, 20 turns", share, "%", at_least=90)
    first = model.requests[0]
    size = len(first["messages"][0]["content"]) + len(json.dumps(first["tools"]))
    yield Figure("system prompt and schemas", size / 1000, " thousand characters", at_most=6)
    early, late = medians(costs[50:100]), medians(costs[450:])
    name = f"time of turn 500 ({late[0] * 1000:.0f} ms) / turn 100"
    yield Figure(name, late[0] / early[0], at_most=1.5)
    yield Figure("memory at turn 500 / turn 100", late[1] / early[1], at_most=1.2)
    yield Figure("threads gained", late[2] - early[2], at_most=0)
    yield Figure("open widgets", late[3], at_most=0)
    scaled = medians(tenfold)[0] / medians(usual)[0]
    yield Figure("a turn with 10 times the variables and output", scaled, "x", at_most=10)


if __name__ == "__main__":
    sys.exit(report(figures()))
