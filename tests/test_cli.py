import io
import json
import os
import subprocess
import sys

import nbformat
import pytest

from jupyter_agent.cli import main
from jupyter_agent.core.turn import Outcome
from jupyter_agent.memory.digest import prompt_digest
from jupyter_agent.memory.record import MIME_TYPE, tombstone
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.trust import Signer, user_data_folder
from tests.memory.samples import follows_schema, load, ran, save, stored, turn
from tests.support.kernel import user_environment
from tests.support.model_server import script

HOSTILE = "<script>alert(1)</script> ![x](http://example.invalid/x.png) \x1b[2J"


@pytest.fixture
def agent(monkeypatch, capsys, home, model):
    """Run the command as a user with an empty home; returns its status and all that it printed."""

    def run(*words, typed="", **settings):
        monkeypatch.setattr(os, "environ", user_environment(home, model, **settings))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def notebook(workspace):
    failed = ran("xs.nope()", "AttributeError", outcome=Outcome.ERROR)
    first = turn("drop the outlier", failed, ran("xs.pop()", "planted"), origin="b", time=1)
    second = turn("total?", ran("total = sum(xs)"), origin="c", time=2, answer="A planted 6.")
    rider = {"output_type": "display_data", "metadata": {}, "data": {MIME_TYPE: stored(second)}}
    cells = {
        "a": "%load_ext jupyter_agent\n%matplotlib inline\nxs = [1, 2, 3, 100]",
        "b": "%%agent\ndrop the outlier",
        "c": ("text = '''\n%agent in a string\n'''\n%agent total?\n%time print(total)", [rider]),
        "d": "%agent /cost",
    }
    return save(workspace / "n.ipynb", cells, stored(first))


def test_run_records_then_check_replays_and_fails_on_changed_data(agent, model, workspace):
    (data := workspace / "xs.json").write_text("[1, 2, 3]")
    cells = {"a": "import json\nxs = json.load(open('xs.json'))", "b": "%agent how many?"}
    path = save(workspace / "n.ipynb", cells | {"c": "print(n)"})
    model.will(script("n = len(xs)\nprint(n)"), "There are 3.")
    assert agent("run", path, approve="all") == (0, f"{path} ran, and holds 1 turn.\n")
    nbformat.validate(content := load(path))
    assert list(content["metadata"]) == ["jupyter_agent"] and MIME_TYPE not in path.read_text()
    assert follows_schema(history := content["metadata"]["jupyter_agent"])
    assert history["turns"][0]["origin"] == "b"
    assert content["cells"][2]["outputs"][0]["text"] == ["3\n"]

    before = path.read_bytes()
    assert agent("run", "--check", path)[0] == 0
    data.write_text("[1, 2, 4]")  # the output is the same, the data is not
    assert agent("run", "--check", path) == (1, "Stale: how many?\n")
    assert (path.read_bytes(), len(model.requests)) == (before, 2)


def test_run_replaces_an_edited_cells_turn_and_keeps_it_when_the_kernel_dies(
    agent, model, workspace
):
    cells = {"a": "%agent new prompt", "b": "import os\nos._exit(1)"}
    path = save(workspace / "n.ipynb", cells, stored(turn("old prompt", origin="a")))
    model.will("New answer.")
    assert agent("run", path) == (1, "The kernel died or was stopped in cell 2.\n")
    assert [t.answer for t in SavedNotebook.read(path).history().turns()] == ["New answer."]


def test_run_refuses_foreign_code_until_it_is_trusted(agent, workspace):
    foreign = turn("write", ran("open('ran', 'w').close() # \u202e"), origin="a")
    path = save(workspace / "n.ipynb", {"a": "%agent write"}, stored(foreign))
    status, said = agent("run", path)
    assert status == 1 and said.startswith("Cell 1 failed.") and "jupyter agent trust" in said
    status, said = agent("trust", path)
    assert status == 1 and "open('ran', 'w').close() # ⟨U+202E⟩" in said
    assert not (workspace / "ran").exists()
    assert agent("trust", path, typed="y\n")[0] == agent("run", path)[0] == 0
    assert (workspace / "ran").exists()


def test_a_notebook_cannot_choose_the_model_its_address_or_its_key(agent, model, workspace):
    chosen = {"model": "compatible:theirs", "base_url": model.url, "api_key_command": "touch ran"}
    history = stored(turn("old", model="compatible:theirs")) | chosen | {"settings": chosen}
    path = save(workspace / "n.ipynb", {"a": "%agent new"}, history)
    status, said = agent("run", path, model="")
    assert status == 1 and "No model is chosen" in said
    assert not model.requests and not (workspace / "ran").exists()


def test_history_lists_turns_from_metadata_and_outputs(agent, notebook):
    status, said = agent("history", notebook)
    assert (status, said.splitlines()[::3]) == (0, ["1. drop the outlier", "2. total?"])
    assert follows_schema(json.loads(agent("history", "--json", notebook)[1]))


def test_a_sidebars_answer_is_said_to_be_unchecked_where_there_is_no_kernel(agent, workspace):
    turns = turn("total?", origin="sidebar", sources={"df": "abc"}), turn("hello", origin="sidebar")
    path = save(workspace / "n.ipynb", {}, stored(*turns))
    assert agent("history", path)[1].count("Not checked") == 1
    assert (
        "1 answer from the sidebar. Not checked"
        in agent("export", path, "-o", workspace / "a.md")[1]
    )


def test_exported_code_runs_without_the_package(agent, notebook, workspace, home):
    plain = workspace / "plain.ipynb"
    assert agent("export", notebook, "-o", plain) == (0, "")
    nbformat.validate(load(plain))
    assert ["".join(cell["source"]) for cell in load(plain)["cells"]][1:] == [
        "> drop the outlier", "xs.pop()", "It is 6.", "text = '''\n%agent in a string\n'''",
        "> total?", "total = sum(xs)", "A planted 6.", "%time print(total)",
    ]  # fmt: skip
    assert "jupyter_agent" not in plain.read_text()
    source = "import sys\nsys.modules['jupyter_agent'] = None\n"
    source += agent("export", notebook, "--to", "script")[1]
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True,
                          env=user_environment(home))  # fmt: skip
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["100", "6"]), done.stderr


def test_export_leaves_out_the_code_of_a_turn_that_the_notebook_undoes(agent, workspace):
    cells = {"a": "%agent keep", "b": "%agent spoil", "c": "%agent /undo"}
    turns = turn("keep", ran("kept = 1"), origin="a"), turn("spoil", ran("spoilt = 1"), origin="b")
    said = agent("export", save(workspace / "n.ipynb", cells, stored(*turns)), "--to", "script")[1]
    assert "kept = 1" in said and "spoilt" not in said
    assert said.count("This turn was undone") == 1


def test_export_names_what_it_could_not_convert(agent, workspace):
    cells = {"a": "%agent never run", "b": "import jupyter_agent\njupyter_agent.ask('x')"}
    (own := ran("")).tool = "refit"
    path = save(workspace / "n.ipynb", cells | {"c": "%agent go"}, stored(turn("go", own)))
    said = agent("export", path, "-o", workspace / "n.py")[1]
    assert "Cell 1 has no recorded turn" in said and "Cell 2 calls the agent" in said
    assert "Cell 3: a call of refit changed variables" in said


def test_export_passes_over_a_cell_that_was_undone_by_its_button(agent, workspace):
    mark = {"by": "", "origin": "a", "prompt": prompt_digest("spoil it")}
    history = stored(tombstone("t1", 2) | {"undone": mark})
    for source, warned in (("%agent --mode plan spoil it", False), ("%agent edited", True)):
        path = save(workspace / "n.ipynb", {"a": source}, history)
        assert ("Run it first" in agent("export", path, "--to", "script")[1]) is warned


def test_a_notebook_keeps_its_turns_in_their_cells_after_nbstripout(agent, model, workspace):
    cells = {"new": "xs = []", "p": "%agent one", "q": "%agent two", "end": "assert xs == [1, 2]"}
    one = turn("one", ran("xs.append(1)"), origin="0", time=1)
    two = turn("two", ran("xs.append(2)"), origin="1", time=2)
    path = save(workspace / "n.ipynb", cells, stored(one, two))
    subprocess.run([sys.executable, "-m", "nbstripout", path], check=True)
    assert agent("run", path, approve="all")[0] == 0 and not model.requests
    turns = SavedNotebook.read(path).history().turns()
    assert [(each.prompt, each.origin) for each in turns] == [("one", "1"), ("two", "2")]


def test_exports_and_listings_keep_hostile_text_inert(agent, workspace):
    from markdown_it import MarkdownIt

    step = ran(f"# ```\n{HOSTILE}", f"```\n{HOSTILE}")
    step.tool = HOSTILE
    answers = (HOSTILE, "```\nan open fence", "[x](javascript:alert(1))")
    turns = [
        turn(HOSTILE, step, answer=answer, model=HOSTILE, time=n)
        for n, answer in enumerate(answers)
    ]
    path = save(workspace / "n.ipynb", {}, stored(*turns))
    markdown = MarkdownIt().render(agent("export", path)[1])
    for page in (markdown, agent("export", path, "--to", "html")[1]):
        assert "alert(1)" in page
        assert not any(part in page for part in ("<script", "<img", 'href="javascript'))
    assert "\x1b" not in agent("history", path)[1]


def test_strip_results_keeps_signed_code_and_is_a_stable_git_filter(agent, notebook):
    agent("trust", "--yes", notebook)
    status, filtered = agent("strip", "--results", typed=notebook.read_text())
    assert status == 0 and "planted" in notebook.read_text() and "planted" not in filtered
    assert agent("strip", "--results", typed=filtered) == (0, filtered)
    assert agent("strip", "--results", notebook) == (0, "") and notebook.read_text() == filtered
    records = SavedNotebook.read(notebook).history().stored()["turns"]
    assert [Signer(user_data_folder()).trusts(record) for record in records] == [True, True]


def test_strip_removes_every_copy(agent, notebook):
    for flags in (["--results"], []):
        assert agent("strip", *flags, notebook)[0] == 0
        assert "planted" not in notebook.read_text()
    assert load(notebook)["metadata"] == {} and MIME_TYPE not in notebook.read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["history", "missing.ipynb"], "No such file"),
        (["history", "."], "Cannot read"),
        (["run", "text.ipynb"], "not a notebook"),
        (["run", "newer.ipynb", "--kernel", "absent"], "No kernel is named 'absent'"),
        (["strip", "--results", "newer.ipynb"], "newer version"),
        (["trust", "newer.ipynb"], "version 2"),
        (["export", "newer.ipynb", "-o", "newer.ipynb"], "overwrite the notebook"),
        (["export", "newer.ipynb", "-o", "absent/a.md"], "Cannot write"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(agent, workspace, monkeypatch, words, cause):
    monkeypatch.chdir(workspace)
    (workspace / "text.ipynb").write_text("not JSON")
    before = save(workspace / "newer.ipynb", {"a": "1"}, {"version": 2}).read_bytes()
    status, said = agent(*words)
    assert status == 1 and cause in said and "Traceback" not in said
    assert (workspace / "newer.ipynb").read_bytes() == before
