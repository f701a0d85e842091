"""Files that one cell writes for another, the user's own modules, and split or merged cells."""

import sys
from pathlib import Path

import pytest

from tests.history.in_process import Bench, own_random_state
from tests.history.walks import PageCell

HELPERS = """from own_rates import RATE
def scaled(n):
    return n * RATE
def save(n, folder):
    for name in ('a', 'b'):
        (folder / f'{name}.txt').write_text(str(n))
"""
SETUP = "import own_helpers\nfrom pathlib import Path\nOUT = Path('out')\nOUT.mkdir(exist_ok=True)"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("own_helpers.py").write_text(HELPERS)
    Path("own_rates.py").write_text("RATE = 2")
    with own_random_state():
        yield Bench()
    for name in ("own_helpers", "own_rates"):
        sys.modules.pop(name, None)


def mend(bench):
    wanted = bench.checked().cells_to_mend()
    for cell in bench.page:
        if cell.id in wanted:
            bench.run(cell)
    return wanted


@pytest.mark.parametrize(
    "writer",
    [
        "(OUT / 'b.txt').write_text(str(n))",
        "for name in 'ab':\n    (OUT / f'{name}.txt').write_text(str(n))\nprint(n)",
        "paths = {'b': OUT / 'b.txt'}\npaths['b'].write_text(str(n))",
        "own_helpers.save(n, OUT)\nother = own_helpers.scaled(1)",
    ],
)
def test_a_file_links_its_reader_to_its_writer_however_that_spells_it(bench, writer):
    bench.do(SETUP, "n = 1", writer, "text = open(OUT / 'b.txt').read()")
    assert bench.check() == [] and "n = 1" in bench.code("text")
    for n in (22, 333):
        bench.page[1].source = f"n = {n}"
        bench.run(bench.page[1])
        assert list(bench.checked().stale_cells) == ["c3", "c4"]
        mend(bench)
        assert (bench.names["text"], bench.check()) == (str(n), [])


def test_a_file_changed_after_its_cell_wrote_it_is_written_again_but_not_unasked(bench):
    bench.do("n = 1", "open('a.txt', 'w').write(str(n))", "text = open('a.txt').read()")
    assert bench.checked().lasting_acts({"c2", "c3"}) == {}
    Path("a.txt").write_text("by hand")
    bench.run(bench.page[2])
    ((_, _, reason),) = bench.check()
    assert "changed after cell 2 wrote it" in reason and "again from cell 2 on" in reason
    assert bench.checked().lasting_acts({"c2", "c3"}) == {
        "c2": "Cell 2 overwrites a.txt, which was changed after it last ran."
    }
    assert (mend(bench), bench.names["text"], bench.check()) == (["c2", "c3"], "1", [])


def test_a_file_from_elsewhere_is_not_put_down_to_a_cell_that_saves_another(bench):
    Path("in.txt").write_text("1")
    bench.do("n = 1", "open('log.txt', 'w').write(str(n))", "text = open('in.txt').read()")
    assert bench.code("text") == "text = open('in.txt').read()"


@pytest.mark.parametrize("file", ["own_helpers.py", "own_rates.py"])
def test_what_used_a_module_is_out_of_date_until_it_runs_with_the_new_code(bench, file):
    bench.do(SETUP, "def f():\n    return own_helpers.scaled(5)", "n = f()", "other = 1")
    Path(file).write_text(text := Path(file).read_text())
    assert bench.check() == []

    Path(file).write_text(f"{text}\nRATE = 3")
    for _ in range(2):  # running it again does not load the new code
        ((cell, names, reason),) = bench.check()
        assert (cell, names) == ("c3", ("n",)) and f"used `{file}`, which has changed" in reason
        assert (mend(bench), bench.names["n"]) == (["c3"], 10)

    reload = (
        "import importlib, own_rates\nimportlib.reload(own_rates)\nimportlib.reload(own_helpers)"
    )
    bench.run(PageCell("console", f"{reload}\ndel importlib, own_rates"))
    mend(bench)
    assert (bench.names["n"], bench.check()) == (15, [])


def test_autoreload_brings_in_the_new_code(kernel, workspace):
    (module := workspace / "m.py").write_text("def f():\n    return 1\n")
    kernel.run("%load_ext autoreload\n%autoreload 2\nimport m")
    kernel.run("from jupyter_agent.history.recorder import Recorder, state_of")
    module.write_text("def f():\n    return 22\n")
    kernel.run("n = m.f()")
    loaded = "Recorder.of(get_ipython()).entries[-1].modules['m']"
    assert kernel.value(f"(n, {loaded} == {{m.__file__: state_of(m.__file__)}})") == (22, True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["a = k", "b = a + 1"], [("new", "a = k\n\nb = a + 1")]),
        (["a = k\nb = a + 1"], [("new", "a = k"), ("c2", "b = a + 1")]),
        (["a = k\nb = a + 1"], [("c2", "a = k"), ("new", "b = a + 1")]),
    ],
)
def test_code_is_followed_into_merged_and_split_cells(bench, before, after):
    bench.do("k = 1", *before)
    bench.page[1:] = [PageCell(*each) for each in after]
    assert bench.check() == []
    bench.page[0].source = "k = 5"
    bench.run(bench.page[0])
    assert list(bench.checked().stale_cells) == [cell for cell, _ in after]
    assert bench.check()[0][2] == "Cell 2 ran before cell 1 changed `k`. Run it again."
    assert len(bench.check()) == len(after)
    mend(bench)
    assert (bench.names["b"], bench.check()) == (6, [])


def test_a_draw_made_by_an_import_is_not_put_down_to_a_fit(bench):
    Path("own_rates.py").write_text("import random\nRATE = random.random()")
    fit = "from scipy.stats import norm\nimport own_rates\nfitted = norm.fit([1, 2])"
    bench.do(fit)
    assert bench.checked().unverified == []
