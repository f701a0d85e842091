"""`jupyter agent merge`, as git calls it."""

import subprocess
import sys

import pytest

from jupyter_agent.cli import main
from jupyter_agent.memory.saved import SavedNotebook
from tests.memory.samples import ran, save, stored, turn

TURNS = {name: turn(name, ran(f"{name} = 1"), origin=name, time=n) for n, name in enumerate("abc")}


def write(path, names, **code):
    cells = code | {name: f"%agent {name}" for name in names}
    return save(path, cells, stored(*(TURNS[name] for name in names)))


def test_two_branches_that_each_add_a_turn_merge_cleanly(tmp_path):
    def git(*words):
        driver = f"merge.agent.driver={sys.executable} -m jupyter_agent.cli merge %O %A %B"
        settings = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", driver)
        subprocess.run(["git", *settings, *words], cwd=tmp_path, check=True, capture_output=True)

    (tmp_path / ".gitattributes").write_text("*.ipynb merge=agent\n")
    git("init", "-b", "main")
    for switch, names in ((["-c", "base"], "a"), (["-c", "other"], "ac"), (["base"], "ab")):
        git("switch", *switch)
        path = write(tmp_path / "n.ipynb", names)
        git("add", ".")
        git("commit", "-m", names)
    git("merge", "other", "--no-edit")
    merged = SavedNotebook.read(path)
    assert (
        [t.prompt for t in merged.history().turns()] == [c.id for c in merged.cells()] == [*"abc"]
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "status", "expected"),
    [
        ("x = 9\ny = 2\nz = 3", "x = 1\ny = 2\nz = 9", 0, "x = 9\ny = 2\nz = 9"),
        ("x = 8", "x = 9", 1, "<<<<<<< ours\nx = 8\n=======\nx = 9\n>>>>>>> theirs"),
    ],
)
def test_edits_merge_by_line_and_a_deleted_turn_stays_deleted(
    tmp_path, ours, theirs, status, expected
):
    sides = (("base", "ab", "x = 1\ny = 2\nz = 3"), ("ours", "ab", ours), ("theirs", "b", theirs))
    paths = [write(tmp_path / side, names, code=code) for side, names, code in sides]
    assert main(["merge", *map(str, paths)]) == status
    merged = SavedNotebook.read(paths[1])
    assert [cell.source for cell in merged.cells()] == [expected, "%agent b"]
    assert [each.prompt for each in merged.history().turns()] == ["b"]
