import errno
import json
import os
import shutil

import nbformat
import pytest
from hypothesis import given

from jupyter_agent.core.errors import AgentError
from jupyter_agent.memory.record import MIME_TYPE
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.strip import strip_all
from tests.memory.samples import load, ran, save, stored, turn
from tests.memory.test_record import JSON


def add_turn(path):
    notebook = SavedNotebook.read(path)
    (history := notebook.history()).put(turn("왜?", ran("x = 1")))
    notebook.store(history)
    notebook.write(path)


def remove_history(path):
    strip_all(notebook := SavedNotebook.read(path))
    notebook.write(path)


def test_real_notebooks_keep_all_else_and_stay_valid(shared_data, tmp_path):
    originals = sorted((shared_data / "notebooks").glob("*.ipynb"))
    assert originals
    for original in originals:
        add_turn(path := shutil.copyfile(original, tmp_path / original.name))
        nbformat.validate(content := load(path))
        assert content["metadata"].pop("jupyter_agent")["turns"][0]["prompt"] == "왜?"
        assert content == load(original)
        assert SavedNotebook.read(path).cells()
        remove_history(path)
        lost = set(original.read_bytes().split(b"\n")) - set(path.read_bytes().split(b"\n"))
        assert all(b'"tags": ["' in line for line in lost)  # one file has a list typed on one line


@pytest.mark.parametrize(
    "written",
    [
        lambda nb: json.dumps(nb, indent=1, ensure_ascii=False) + "\n",
        lambda nb: json.dumps(nb, indent=2),
        lambda nb: json.dumps(nb, indent="\t").replace("\n", "\r\n"),
        lambda nb: json.dumps(nb, separators=(",", ":")),
        lambda nb: json.dumps(nb),
        lambda nb: "\ufeff" + json.dumps(nb, indent=1, ensure_ascii=False),
    ],
)
def test_a_file_keeps_its_layout(written, tmp_path):
    path = save(tmp_path / "a.ipynb", {"c1": "é = 1"})
    path.write_bytes(before := written(load(path)).encode())
    add_turn(path)
    assert len(SavedNotebook.read(path).history().turns()) == 1
    remove_history(path)
    assert path.read_bytes() == before


def test_damaged_turns_and_unknown_keys_are_kept(tmp_path):
    history = stored(turn("old", time=1), {"id": "broken"}) | {"later": 1}
    history["turns"][0]["extra"] = True
    add_turn(path := save(tmp_path / "a.ipynb", {}, history))
    after = load(path)["metadata"]["jupyter_agent"]
    assert (after["later"], after["turns"][::2]) == (1, history["turns"])


def test_a_riding_turn_moves_into_the_metadata_and_belongs_to_its_cell(tmp_path):
    data = {"text/plain": "It is 6.", MIME_TYPE: stored(turn("total?", time=1))}
    output = {"output_type": "display_data", "metadata": {}, "data": data}
    add_turn(path := save(tmp_path / "a.ipynb", {"c1": ("%agent total?", [output])}))
    assert load(path)["cells"][0]["outputs"][0]["data"] == {"text/plain": "It is 6."}
    assert load(path)["metadata"]["jupyter_agent"]["turns"][0]["origin"] == "c1"


def test_a_full_disk_leaves_the_file_whole(workspace, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = (path := save(workspace / "a.ipynb", {"c1": "x"})).read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(AgentError, match="No space left on device"):
        add_turn(path)
    assert (path.read_bytes(), list(workspace.iterdir())) == (before, [path])


def test_a_file_saved_meanwhile_is_not_overwritten(workspace):
    notebook = SavedNotebook.read(path := save(workspace / "a.ipynb", {}, stored()))
    strip_all(notebook)
    save(path, {"c1": "newer"})
    with pytest.raises(AgentError, match="changed meanwhile"):
        notebook.write(path)
    assert load(path)["cells"][0]["source"] == "newer"


@pytest.mark.skipif(os.name == "nt", reason="POSIX links and modes")
def test_a_link_stays_a_link_and_the_mode_is_kept(workspace):
    (path := save(workspace / "a.ipynb", {})).chmod(0o640)
    (link := workspace / "link.ipynb").symlink_to(path)
    add_turn(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    assert "jupyter_agent" in load(path)["metadata"]


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff\xfe{", b"[" * 100_000])
def test_what_is_no_notebook_is_named_as_such(content):
    with pytest.raises(AgentError, match=r"a\.ipynb is not a notebook"):
        SavedNotebook(content, "a.ipynb")


@given(JSON)
def test_cells_of_any_shape_are_read_as_text(junk):
    outputs = [junk, {"data": junk, "text": junk}, {"ename": junk}, {"data": {MIME_TYPE: junk}}]
    cells = [{"id": junk, "cell_type": junk, "source": junk, "outputs": outputs}, {"outputs": junk}]
    notebook = SavedNotebook(json.dumps({"cells": cells}).encode(), "a.ipynb")
    assert all(isinstance(cell.id + cell.source + cell.output, str) for cell in notebook.cells())
    assert notebook.history().turns() == []
