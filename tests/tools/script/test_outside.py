import re
from pathlib import Path

import pytest

from tests.support.model_server import call, script


@pytest.fixture
def trusting(start_kernel):
    return start_kernel(approve="all")


def test_only_what_is_known_is_said_of_a_database(trusting, send):
    trusting.run(
        "import sqlite3\nmine = sqlite3.connect('x.db')\n"
        "mine.executescript('CREATE TABLE t(a); INSERT INTO t VALUES (1)')"
    )
    source = "con = sqlite3.connect('x.db'); con.execute('DELETE FROM t'); con.commit(); 1/0"
    run, result = send(trusting, source)
    for text in (run.text, result):
        assert "changed nothing" not in text
        assert "Not put back: x.db (changed)" in text
        assert "was not undone" in text
    assert "x.db" in trusting.run("%agent /undo").text
    assert trusting.run("mine.execute('INSERT INTO t VALUES (2)'); mine.commit()").status == "ok"
    assert "changed nothing" in send(trusting, "total = 1\n1/0")[1]


def test_the_folder_environment_and_import_path_are_put_back(trusting, model, send, workspace):
    (workspace / "raw").mkdir()
    trusting.run("import os, sys\nos.environ['GONE'] = 'kept'")
    state = "(os.getcwd(), os.environ.get('Q'), os.environ.get('GONE'), 'lib' in sys.path)"
    before = trusting.value(state)
    source = "os.chdir('raw'); os.environ['Q'] = '1'; del os.environ['GONE']; sys.path += ['lib']"
    result = send(trusting, f"{source}; 1/0")[1]
    assert all(name in result for name in ("Put back", "working folder", "variable Q", "GONE"))
    assert trusting.value(state) == before
    assert "Changed the working folder" in send(trusting, source)[0].text
    assert trusting.value(state) == (str(workspace / "raw"), "1", None, True)
    trusting.run("%agent /undo")
    assert trusting.value(state) == before
    model.will(script("os.chdir('raw')"), script("os.chdir('../..')"), "Done.")
    trusting.run("%agent move twice")
    trusting.run("%agent /undo")
    assert trusting.value(state) == before


def test_files_that_a_script_names_are_put_back_and_others_are_named(trusting, send, workspace):
    old = workspace / "out" / "y2020.csv"
    old.parent.mkdir()
    old.write_text("mine")
    trusting.run("import os\nfrom pathlib import Path\ntarget = Path('out/y2020.csv')")
    for source in (
        "open('out/y2020.csv', 'w').write('new')",
        "target.write_text('new')",
        "(Path('out') / f'y{2000 + 20}.csv').write_text('new')",
        "os.remove('out/y2020.csv')",
        "!echo new >out/y2020.csv",
    ):
        assert "Put back: out/y2020.csv" in send(trusting, f"{source}\n1/0")[1], source
        assert old.read_text() == "mine"
    assert "Changed out/y2020.csv" in send(trusting, "target.write_text('new')")[0].text
    trusting.run("%agent /undo")
    assert old.read_text() == "mine"

    assert "new.txt (created)" in send(trusting, "open('new.txt', 'w').close()\n1/0")[1]
    assert (workspace / "new.txt").exists()

    # The moved file is the only copy of its content, so nothing may be put back over it.
    (workspace / "only.txt").write_text("precious")
    result = send(trusting, "os.replace('only' + '.txt', target)\n1/0")[1]
    assert "only.txt (deleted)" in result
    assert old.read_text() == "precious"


def test_replacing_the_users_file_asks_or_keeps_a_copy(kernel, model, workspace):
    def create(name, content, **how):
        model.will(call("create_file", path=name, content=content), "Done.")
        return kernel.run(f"%agent write {len(model.requests)}", **how)

    (raw := workspace / "raw.csv").write_text("a\n1\n")
    assert "did not make" in create("raw.csv", "b\n", click=["Deny"]).cards[0]
    assert raw.read_text() == "a\n1\n"
    create("own.csv", "b\n")
    create("own.csv", "c\n")
    (workspace / "own.csv").write_text("edited by the user\n")
    create("own.csv", "d\n", click=["Deny"])

    copy = re.search(r"kept for 30 days as (.*)\.", create("raw.csv", "b\n", headless=True).text)
    assert (raw.read_text(), Path(copy[1]).read_text()) == ("b\n", "a\n1\n")


def test_autoreload_works_as_without_the_agent(trusting, model, workspace):
    def source(number):
        return f"def f():\n    return {number}\n"

    (module := workspace / "m.py").write_text(source(1))
    trusting.run("%load_ext autoreload\n%autoreload 2\nimport m\nfrom m import f")
    rewrite = call("run_script", source=f"open('m.py', 'w').write({source(22)!r})")
    model.will(rewrite, call("run_script", source="seen = m.f(), f()"), "Done.")
    trusting.run("%agent rewrite it")
    assert trusting.value("seen") == (22, 22)
    model.will(call("edit_code", file="m.py", old_text="22", new_text="333"), "Done.")
    assert "Reloaded m" in trusting.run("%agent edit it").text
    module.write_text(source(4444))
    trusting.run("seen = m.f(), f()")
    assert trusting.value("seen") == (4444, 4444)


def test_undo_removes_new_files_in_a_folder_that_a_variable_holds(trusting, send, workspace):
    trusting.run("from pathlib import Path\nOUT = Path('out')\nOUT.mkdir()")
    source = "(OUT / 'a.csv').write_text('1')\nfor n in (1, 2): (OUT / f'm{n}.txt').write_text('1')"
    assert "cannot put back" not in send(trusting, source)[0].text
    (workspace / "out/m2.txt").write_text("edited since")
    trusting.run("%agent /undo")
    assert [path.name for path in (workspace / "out").iterdir()] == ["m2.txt"]


def test_what_a_library_sets_as_it_is_imported_is_not_the_scripts_change(trusting, send):
    trusting.run("import os\nos.environ.pop('KMP_INIT_AT_FORK', None)")
    assert "environment" not in send(trusting, "import sklearn\nos.mkdir('out')")[0].text
    trusting.run("%agent /undo")
    assert trusting.value("'KMP_INIT_AT_FORK' in os.environ")
