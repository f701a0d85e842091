"""Memory with no extension: turns are stored in outputs, and read from the saved file."""

import json

from jupyter_agent.memory.record import MIME_TYPE
from tests.memory.samples import follows_schema, load, ran, save, stored, turn
from tests.support.model_server import Reply, script


def record_of(run):
    (data,) = run.data(MIME_TYPE)
    assert follows_schema(data)
    return data["turns"][-1]


def test_a_saved_conversation_carries_on_from_the_cells_above(start_kernel, model, workspace):
    turns = [
        turn(f"about {name}", ran(f"{name}_total = 6"), origin=name, answer=f"Answer {name}.")
        for name in ("above", "below", "deleted")
    ]
    cells = {"above": "%agent about above", "new": "", "below": "%agent about below"}
    before = save(path := workspace / "n.ipynb", cells, stored(*turns)).read_bytes()
    kernel = start_kernel(env={"JPY_SESSION_NAME": str(path)})
    assert "no turns" in kernel.run("%agent /history", headless=True).text  # an inherited path

    model.will("For 2024 it is 7.", "Still 7.")
    first = kernel.run("%agent now do that for 2024", cell="new")
    assert "Answer above." in model.sent() and "above_total" in str(model.requests[-1])
    assert "Answer below." not in model.sent() and "Answer deleted." not in model.sent()
    assert record_of(first)["origin"] == "new" and path.read_bytes() == before

    request = {"cellId": "newer", "deletedCells": ["new"]}
    kernel.finish(kernel.start("%agent and now?", metadata=request))
    assert "For 2024" not in model.sent()

    listed = kernel.run("%agent /history 2", cell="h").text
    assert "The last 2 of 5 turns" in listed and "Still 7" in listed and "above" not in listed
    assert "above 0" in kernel.run("%agent /history -1").error
    for argument, name in [("", "conversation.md"), ("", "conversation-2.md"), ("a.html",) * 2]:
        kernel.run(f"%agent /export {argument}")
        assert "Still 7." in (workspace / name).read_text(encoding="utf-8")
    kernel.run("%agent /export notebook")
    exported = load(workspace / "conversation.ipynb")["cells"]
    assert ["above_total = 6"] in [cell["source"] for cell in exported]
    assert "already exists" in kernel.run("%agent /export n.ipynb").error

    cleared = kernel.run("%agent /clear", cell="c")
    outputs = [{"data": {MIME_TYPE: data}} for data in cleared.data(MIME_TYPE)]
    save(path, cells | {"c": ("%agent /clear", outputs)}, stored(*turns))
    assert "no turns" in start_kernel(notebook=path).run("%agent /history").text


def test_settings_and_secrets_decide_what_is_stored(start_kernel, model, workspace):
    path, secret = save(workspace / "n.ipynb", {}), "hunter2-hunter2"
    kernel = start_kernel(notebook=path, approve="all", env={"DB_PASSWORD": secret})
    model.will(script(f"print({secret!r}, 6 * 7)"), "It is 42.", Reply("Gone.", status=404))
    first, failed = kernel.run("%agent one", cell="a"), kernel.run("%agent two", cell="b")
    assert "[redacted] 42" in record_of(first)["steps"][0]["result"]
    assert secret not in json.dumps(record_of(first))
    assert record_of(failed)["status"] == "error"
    assert "may hold data" in first.text and "may hold data" not in failed.text

    kernel.run("%agent /set history code")
    model.will(script("print('x' * 3)"), "Three: xxx.", "Unsaved.", "Yes.")
    code = json.dumps(record_of(kernel.run("%agent three", cell="c")))
    assert "print('x' * 3)" in code and "xxx" not in code
    kernel.run("%agent /set history off")
    assert kernel.run("%agent four", cell="d").data(MIME_TYPE) == []
    kernel.run("%agent /set history full")
    kernel.run("%agent /set share schema")
    (data,) = kernel.run("%agent five", cell="e").data(MIME_TYPE)
    assert data["share"] == "schema" and "four" in model.sent()


def test_the_record_keeps_which_numbers_were_in_no_output(start_kernel, model):
    kernel = start_kernel()
    for history, expected in (("full", ["41.75"]), ("code", None)):
        kernel.run(f"%agent /set history {history}")
        model.will(script("print(1066 / 20)"), *["It is 53.3, up from 41.75."] * 2)
        (record,) = kernel.run(f"%agent mean {history}?", cell=history).data(MIME_TYPE)[0]["turns"]
        assert record.get("unfound") == expected
    assert "No code printed 41.75" in kernel.run("%agent /history").text.replace("\\", "")


def test_newer_history_is_reported_once_and_can_still_tighten_share(start_kernel, model, workspace):
    path = save(workspace / "n.ipynb", {}, {"version": 9, "share": "schema", "turns": 3})
    kernel = start_kernel(notebook=path)
    kernel.run("planted = 987654")
    model.will("One.", "Two.")
    first, second = kernel.run("%agent one", cell="a"), kernel.run("%agent two", cell="b")
    assert "version 9" in first.text and "version 9" not in second.text
    assert record_of(second)["answer"] == "Two."
    assert "planted" in model.sent() and "987654" not in model.sent()


def test_vs_code_cells_find_their_turns_and_store_no_address(start_kernel, model, workspace):
    history = stored(turn("set a", ran("a = [1]"), origin="a"))
    path = save(workspace / "n.ipynb", {"a": "%agent set a"}, history)
    kernel, address = start_kernel(approve="all"), f"vscode-notebook-cell:{path}#W0sZmlsZQ=="
    kernel.run(f"__vsc_ipynb_file__ = {str(path)!r}")
    for _ in range(2):
        kernel.run("%agent set a", cell=address)
    assert (kernel.value("a"), model.requests) == ([1], [])
    model.will("New.")
    assert record_of(kernel.run("%agent more", cell=address + "2"))["origin"] is None
