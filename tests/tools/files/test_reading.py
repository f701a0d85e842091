import json
import os

import pytest

from jupyter_agent.core.hooks import Occasion
from jupyter_agent.tools.files import searching
from jupyter_agent.tools.files.index import MOST_ENTRIES, FileIndex

CODE = """import os

class Model:
    @property
    def fit(self):
        return 1

def fit():
    return 2
"""


def test_listing_counts_lines_and_leaves_out_what_nobody_wrote(bench):
    bench.plant({"a.py": "1\n2\n3", "sub/b.csv": "x\r\n", "c.png": b"\0\1", "old.zip": "z"})
    bench.plant({"build/x": "", ".git/x": "", "py311/pyvenv.cfg": "", "sub/__pycache__/x": ""})
    (bench.root / "empty").mkdir()
    *listed, note = bench.call("list_files").text.split("\n")
    assert listed == ["a.py (3 lines)", "c.png (2 bytes)", "empty/", "sub/b.csv (1 line)"]
    assert "Left out: 5" in note
    assert bench.call("read_code", file="sub").text.startswith("sub/b.csv (1 line)")
    assert bench.call("list_files", path="build").text == "build/x (0 lines)"


def test_a_long_listing_says_where_the_rest_is(bench):
    bench.plant({f"images/{n}.txt": "" for n in range(250)} | {"z.py": ""})
    text = bench.call("list_files").text
    assert "z.py" in text and "51 more, in images/" in text


@pytest.mark.parametrize(
    ("pattern", "found"),
    [("*.py", "a.py"), ("**/*.py", "a.py s/b.py s/t/c.py"), ("s/*/*.py", "s/t/c.py"),
     ("s/b.py", "s/b.py"), ("*.zip", "d.zip"), ("s/**", "s/b.py s/t/c.py")],
)  # fmt: skip
def test_glob_finds_files_by_name(bench, pattern, found):
    bench.plant({"a.py": "", "s/b.py": "", "s/t/c.py": "", "d.zip": "", ".venv/e.py": ""})
    assert bench.call("glob", pattern=pattern).text.split() == found.split()


def test_a_glob_does_not_leave_the_workspace_unasked(bench):
    bench.plant({"../other/a.py": "", "s/b.txt": ""})
    assert bench.call("glob", "deny", pattern="../other/*").outcome == "denied"
    assert "a.py" not in bench.call("glob", pattern="*/../../other/*").text


@pytest.mark.parametrize(
    ("arguments", "numbers"),
    [({"target": "fit"}, [8, 9]), ({"target": "Model.fit"}, [4, 5, 6]), ({"offset": -1}, [9]),
     ({"target": "Model"}, [3, 4, 5, 6]), ({"target": "2-3"}, [2, 3]), ({"offset": 8}, [8, 9])],
)  # fmt: skip
@pytest.mark.parametrize("saved", [CODE, "\ufeff" + CODE.replace("\n", "\r\n")], ids=["lf", "bom"])
def test_a_part_is_read_by_name_or_by_lines(bench, saved, arguments, numbers):
    bench.plant({"m.py": saved})
    expected = [f"{n}\t{CODE.splitlines()[n - 1]}" for n in numbers]
    assert bench.call("read_code", file="m.py", **arguments).text.split("\n") == expected


def test_a_long_file_is_read_whole_by_following_the_offsets(bench):
    bench.plant({".agent/vars/r.txt": "".join(f"{n} {'x' * 90}\n" for n in range(700))})
    seen, offset = [], 1
    while offset:
        lines = bench.call("read_code", file=".agent/vars/r.txt", offset=offset).text.split("\n")
        offset = int(lines.pop().rpartition("=")[2][:-2]) if "offset=" in lines[-1] else 0
        seen += [int(line.split()[1]) for line in lines]
    assert seen == list(range(700))


def test_a_notebook_is_read_and_searched_as_its_cells(bench):
    cell = {"cell_type": "code", "source": ["a = 1\n", "b"], "outputs": [{"image/png": "QUJD"}]}
    bench.plant({"n.ipynb": json.dumps({"cells": [cell]})})
    assert bench.call("read_code", file="n.ipynb").text == "1\t# %% [code] cell 1\n2\ta = 1\n3\tb"
    assert bench.call("search_code", pattern="QUJD").text == "No matches."


@pytest.mark.parametrize(
    ("arguments", "told"),
    [({"file": "gone.py"}, "does not exist"), ({"file": "b.bin"}, "is not text"),
     ({"file": "pipe"}, "device"), ({"file": "bad.ipynb"}, "not a notebook"),
     ({"file": "m.py", "target": "predict"}, "Model, Model.fit, fit"),
     ({"file": "m.py", "offset": 50}, "the last is line 9"), ({"file": "huge.csv"}, "limit")],
)  # fmt: skip
def test_what_cannot_be_read_says_why(bench, arguments, told):
    bench.plant({"m.py": CODE, "b.bin": b"\0", "bad.ipynb": "[]", "huge.csv": ""})
    os.mkfifo(bench.root / "pipe")
    os.truncate(bench.root / "huge.csv", 10**9)
    result = bench.call("read_code", **arguments)
    assert result.outcome == "error" and told in result.text


def test_search_shows_each_match_among_its_neighbours(bench):
    bench.plant({"s/m.py": CODE, "n.txt": "return\r\n", "../x.py": "return"})
    (bench.root / "out.py").symlink_to("../x.py")
    result = bench.call("search_code", pattern=r"return( \d)?$", file="*.py")
    assert result.text.split("\n")[:4] == [
        "s/m.py", "4-     @property", "5-     def fit(self):", "6:         return 1",
    ]  # fmt: skip
    assert result.output == "s/m.py:6:        return 1\ns/m.py:9:    return 2"
    assert bench.call("search_code", pattern="^return$").output == "n.txt:1:return"
    assert "8: def fit():" in bench.call("search_code", pattern="fit(").text


def test_search_is_bounded_in_size_and_in_time(bench, monkeypatch):
    bench.plant({"a.txt": f"{'a' * 5000}needle!\n" * 1500})
    result = bench.call("search_code", pattern="needle")
    assert len(result.text) < 14_000 and "needle" in result.text and "Narrow" in result.text
    monkeypatch.setattr(searching, "SECONDS", 0.05)
    assert "Stopped after" in bench.call("search_code", pattern="(a+)+$").text


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.py", "x = 1\nreturn planted"), ("a.json", '{"a": 1,\n planted}'),
     ("a.toml", "a = 1\nplanted = = 2"), ("a.yml", "a: 1\nplanted: b: c")],
)  # fmt: skip
def test_a_syntax_error_is_placed_and_not_quoted_under_schema(bench, name, text):
    bench.plant({name: text, "good.py": CODE})
    result = bench.call("syntax_check", file=name)
    assert result.outcome == "error" and "line 2" in result.text
    assert "line 2" in result.schema_text and "planted" not in result.schema_text
    assert bench.call("syntax_check", file="good.py").outcome == "ok"


def described(bench, fresh=False, budget=2000, preview=False):
    occasion = Occasion(bench.turn, fresh, budget, "values", preview)
    return bench.context.state(FileIndex).describe(occasion)


def test_the_index_is_sent_once_and_then_only_its_changes(bench):
    bench.plant({"a.py": "", "data/sales.zip": "", ".env": ""})
    assert described(bench, fresh=True).split("\n")[1:] == ["./: a.py", "data/: sales.zip"]
    bench.plant({"a.py": "edited"})
    assert described(bench) == ""
    (bench.root / "a.py").rename(bench.root / "b.py")
    assert described(bench, preview=True) == "New files: b.py\nFiles gone: a.py"
    assert described(bench) == "New files: b.py\nFiles gone: a.py"
    bench.context.workspace = bench.root / "data"
    assert described(bench).endswith("./: sales.zip")


def test_the_index_opens_no_folder_until_one_has_changed(bench, monkeypatch):
    bench.plant({"src/a.py": ""})
    for folder in (bench.root, bench.root / "src"):
        os.utime(folder, (0, 0))
    described(bench, fresh=True)
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        assert described(bench) == ""
    bench.plant({"src/b.py": ""})
    assert described(bench) == "New files: src/b.py"


def test_the_index_of_a_huge_folder_keeps_its_budget_and_its_small_folders(bench):
    bench.plant({f"images/{n}.png": "" for n in range(2 * MOST_ENTRIES)} | {"src/a.py": ""})
    text = described(bench, fresh=True, budget=600)
    assert len(text) <= 600 and "src/: a.py" in text and ".png)" in text and "list_files" in text
    assert len(described(bench, fresh=True, budget=40)) <= 40


def test_patterns_take_braces(bench):
    bench.plant({"a.py": "x", "src/b.md": "x", "src/c.txt": "x"})
    assert bench.call("glob", pattern="**/*.{py,md}").text == "a.py\nsrc/b.md"
    assert bench.call("glob", pattern="{src,lib}/*.txt").text == "src/c.txt"
    assert bench.call("search_code", pattern="x", file="*.{py,txt}").summary == "2 matching lines"


def test_a_search_that_misses_for_its_brackets_says_so(bench):
    bench.plant({"a.py": "f(x)"})
    assert "escape (" in bench.call("search_code", pattern="f(x)").text


@pytest.mark.parametrize("target", ["def f", "f(self)", "A::f", "lines 2-2"])
def test_a_target_is_found_as_models_spell_it(bench, target):
    bench.plant({"a.py": "class A:\n    def f(self): ...\n"})
    assert bench.call("read_code", file="a.py", target=target).text == "2\t    def f(self): ..."


def test_a_function_is_found_among_a_notebooks_prose_and_magics(bench):
    code = "%matplotlib inline\ndef f():\n    !ls\n    return 1"
    cells = [("markdown", "It's here:\n\n  see"), ("code", "%%bash\nls -l $X"), ("code", code)]
    notebook = {"cells": [{"cell_type": kind, "source": source} for kind, source in cells]}
    bench.plant({"a.ipynb": json.dumps(notebook)})
    shown = bench.call("read_code", file="a.ipynb", target="f").text
    assert shown == "10\tdef f():\n11\t    !ls\n12\t    return 1"


def test_a_notebook_in_format_3_is_read(bench):
    code = {"cell_type": "code", "input": ["a = 1\n", "b"], "outputs": [], "language": "python"}
    cells = [{"cell_type": "heading", "level": 2, "source": ["Sales"]}, code]
    notebook = {
        "nbformat": 3,
        "nbformat_minor": 0,
        "metadata": {},
        "worksheets": [{"cells": cells}],
    }
    bench.plant({"old.ipynb": json.dumps(notebook)})
    text = bench.call("read_code", file="old.ipynb").text
    assert text.endswith("2\t## Sales\n3\t# %% [code] cell 2\n4\ta = 1\n5\tb")
