"""From the end of a pause in typing to the model's request: `python -m benchmarks.completion`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.figures import Figure, report
from tests.support.lab import running_lab

PAUSE, REPEATS, TARGET = 300, 15, 30  # ms
SETUP = """import numpy as np, pandas as pd
sales = pd.DataFrame(np.random.rand(1_000_000, 20)).add_prefix('amount_').assign(shop='York')
shops = sales.head(100).copy()
globals().update({f'n{i}': i for i in range(200)})"""
# The page and the model's server are on one machine, and so share a clock.
NOTE_KEYS = "document.addEventListener('beforeinput', () => { window.typedAt = Date.now() }, true)"


def delay(tab, model):
    arrivals = []
    name = f"total_{len(model.requests)}"  # or the page would offer its last suggestion again
    model.will(lambda _: arrivals.append(time.time() * 1000) or f"{name} = sales.shop")
    tab.write(2, "")
    tab.cells.nth(2).locator(".cm-content").click()
    tab.page.keyboard.insert_text(f"{name} = sales.s")
    expect(tab.notebook.locator(".jp-GhostText")).to_have_text("hop")
    return arrivals[0] - tab.page.evaluate("typedAt") - PAUSE


def figures():
    env = {"JUPYTER_AGENT_COMPLETION_MODEL": "compatible:scripted"}
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder), env) as lab:
        tab = lab.open(SETUP, "pass", "")
        tab.run(0)
        tab.page.evaluate(NOTE_KEYS)
        yield Figure("Pause to request, the first in a kernel", delay(tab, lab.model), " ms")
        usual = statistics.median(delay(tab, lab.model) for _ in range(REPEATS))
        yield Figure("Pause to request", usual, " ms", at_most=TARGET)
        after = statistics.median(tab.run(1) or delay(tab, lab.model) for _ in range(REPEATS))
        yield Figure("Pause to request, just after a cell has run", after, " ms", at_most=TARGET)


if __name__ == "__main__":
    sys.exit(report(figures()))
