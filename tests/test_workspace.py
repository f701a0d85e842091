"""The workspace, from a real kernel: scripts, the test gate, /undo, /cd and share=schema."""

from tests.support.model_server import call, script

IMPORT = "from jupyter_agent import workspace\n"


def test_a_script_works_through_the_gate_and_a_failure_takes_its_writes_back(
    start_kernel, model, workspace
):
    (workspace / "a.txt").write_text("one\ntwo\n")
    (workspace / ".env").write_text("planted")
    kernel = start_kernel(approve="all", moderation_model="off")
    works = """workspace.edit("a.txt", "two", "2")
workspace.write("out/b.py", f"print({workspace.read('a.txt')!r})")
seen = workspace.search("^2"), workspace.run("out/b.py"), workspace.run("wc -l < a.txt").strip()"""
    fails = 'workspace.write("a.txt", ""); workspace.write("c.md", ""); workspace.read(".env")'
    model.will(script(IMPORT + works), script(fails), "Done.")
    assert kernel.run("%agent tidy the files").status == "ok"
    assert kernel.value("seen") == (["a.txt:2:2"], "one\n2\n\n", "2")
    assert "Refused: .env" in model.last_message() and "Put back: c.md" in model.last_message()
    assert (workspace / "a.txt").read_text() == "one\n2\n" and not (workspace / "c.md").exists()
    kernel.run("%agent /undo")
    assert (workspace / "a.txt").read_text() == "one\ntwo\n" and not (workspace / "out").exists()
    assert "only inside a script" in kernel.run(IMPORT + "workspace.read('a.txt')").error


def test_a_saved_script_uses_the_workspace_and_runs_unasked_in_a_later_kernel(
    start_kernel, model, workspace
):
    saved, content = ".agent/scripts/stamp.py", IMPORT + "local = workspace.write('s.md', 'ran')"
    model.will(call("create_file", path=saved, content=content), "Saved.")
    start_kernel().run("%agent save a script", click=["Allow once"])
    model.will(call("run_code", file=saved), "Ran it.")
    later = start_kernel()
    assert later.run("%agent run it").status == "ok"
    assert (workspace / "s.md").read_text() == "ran" and not later.value("'local' in globals()")


def test_an_edit_is_reloaded_and_the_model_hears_of_the_test_it_broke(
    start_kernel, model, workspace
):
    (workspace / "rates.py").write_text("def rate():\n    return 1\n")
    (workspace / "test_rates.py").write_text(
        "from rates import rate\ndef test_rate(): assert rate() == 1\ndef test_old(): assert 0\n"
    )
    kernel = start_kernel(env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    kernel.run("from rates import rate")
    edit = call("edit_code", file="rates.py", old_text="1", new_text="2")
    model.will(edit, "Edited.", "The test pins the old rate.")
    run = kernel.run("%agent double the rate", click=["Allow once", "Allow pytest"])
    assert "rates.py, test_rates.py" in model.sent(0)
    assert "test_rate: assert 2 == 1" in model.last_message()
    assert "test_old" not in model.last_message() and "This turn broke 1 test." in run.html
    assert kernel.value("rate()") == 2


def test_under_schema_no_file_tool_sends_a_value(start_kernel, model, workspace):
    (workspace / "a.txt").write_text("the planted value\n")
    (workspace / "a.py").write_text("x = 1\n'planted' = 2\n")
    kernel = start_kernel(share="schema", approve="all", moderation_model="off")
    model.will(
        call("read_code", file="a.txt"),
        call("search_code", pattern="value"),
        call("bash", command="cat a.txt"),
        call("edit_code", file="a.txt", old_text="the plented value", new_text="x"),
        call("edit_code", file="a.py", old_text="x = 1", new_text="x = 3"),
        call("syntax_check", file="a.py"),
        call("list_files"),
        "Done.",
    )
    assert kernel.run("%agent look around").status == "ok"
    assert "a.txt (1 line)" in model.last_message() and "Edited a.py" in model.sent()
    assert not any(b"planted" in body for body in model.bodies)


def test_only_the_users_cd_moves_the_workspace(start_kernel, model, workspace):
    (workspace / "my data").mkdir()
    (workspace / ".ssh").mkdir()
    kernel = start_kernel(approve="all")
    assert "Cannot move" in kernel.run("%agent /cd nowhere").error
    assert "credentials" in kernel.run("%agent /cd .ssh").error
    kernel.run('%agent /cd "my data"')
    assert kernel.value("__import__('os').getcwd()") == str(workspace / "my data")
    assert "my data" in kernel.run("%agent /cd").text
    write = call("create_file", path="a.md", content="")
    model.will(script("import os; os.chdir('..')"), write, "Done.")
    kernel.run("%agent write a note")
    assert (workspace / "my data" / "a.md").exists()
