"""What a long history costs the page, in real Chromium: `python -m benchmarks.page`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import nbformat

from benchmarks.figures import Figure, report
from tests.memory.samples import ran, stored, turn
from tests.support.lab import running_lab
from tests.support.model_server import script

USUAL, TENFOLD = (50, 100), (500, 1000)  # cells and turns
REPEATS = 5
OPEN = """async path => {
    const [start, kernelPreference] = [performance.now(), {shouldStart: false}];
    const panel = await jupyterapp.commands.execute('docmanager:open', {path, kernelPreference});
    await panel.context.ready;
    await panel.revealed;
    await new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)));
    return (performance.now() - start) / 1000;
}"""


def create(lab, cells, turns):
    """Half of the turns belong to cells, and half to the sidebar."""
    made = [nbformat.v4.new_code_cell(f"%agent question {n}", id=f"cell-{n}") for n in range(cells)]
    for cell in made:
        cell.outputs = [nbformat.v4.new_output("stream", text="12.5\n" * 5)]
    steps = [ran("sales.describe()\n" * 5, "12.5 " * 100)] * 2
    history = [
        turn(f"question {n // 2}", *steps, origin="sidebar" if n % 2 else f"cell-{n // 2}", time=n)
        for n in range(turns)
    ]
    return lab.create(*made, **({"jupyter_agent": stored(*history)} if turns else {}))


def time_to_open(lab, path):
    seconds = lab.tab.page.evaluate(OPEN, path)
    lab.tidy()
    return seconds


def time_of_a_turn(lab, path):
    """From Enter in the sidebar until its script is a cell and the turn is in the metadata."""
    tab, times = lab.tab.open(path), []
    tab.say("/set approve all")
    for n in range(REPEATS + 1):
        lab.model.will(script(f"numbers = [{n}]"), f"Made list {n}.")
        start = time.perf_counter()
        tab.say(f"make list {n}")
        times.append(time.perf_counter() - start)
    assert tab.turns()[-1]["answer"] == f"Made list {REPEATS}."
    lab.tidy()
    return statistics.median(times[1:])


def figures():
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        paths = {}
        for cells, turns in (USUAL, TENFOLD):
            bare, paths[cells] = create(lab, cells, 0), create(lab, cells, turns)
            pairs = [
                (time_to_open(lab, bare), time_to_open(lab, paths[cells])) for _ in range(REPEATS)
            ]
            without, with_history = map(min, zip(*pairs, strict=True))
            name = f"opening {cells} cells with {turns:,} turns ({with_history:.2f} s) / with none"
            yield Figure(name, with_history / without, "x", at_most=1.5)
        usual, tenfold = (time_of_a_turn(lab, path) for path in paths.values())
        name = f"a turn with 10 times the cells and turns ({tenfold:.2f} s) / the usual"
        yield Figure(name, tenfold / usual, "x", at_most=5)


if __name__ == "__main__":
    sys.exit(report(figures()))
