"""Under share=schema, planted values must be in no byte that is sent to the model."""

import base64
import json

import nbformat
import pytest

from tests.support.model_server import Reply, call, script

NAMES = ("Zebulon", "Quillfeather", "Xanthippe")
PAY = ("7351902", "8642013", "9173054")
CSV = "name,pay,team\n" + "".join(f"{n},{p},red\n" for n, p in zip(NAMES, PAY, strict=True))
LOAD = "import pandas as pd\nstaff = pd.read_csv('staff.csv')"
TURN = "application/vnd.jupyter-agent.turn+json"


@pytest.fixture(autouse=True)
def staff_file(workspace):
    (workspace / "staff.csv").write_text(CSV)


def leaks(model, since=0):
    """Each planted value that was sent, with the text around it."""
    assert model.bodies[since:], "nothing was sent"
    sent = b"\n".join(model.bodies[since:]).decode().lower()
    images = (base64.b64encode(b"\x89PNG\r\n").decode(), "data:image")
    planted = [*NAMES, *PAY, *(f"{int(pay):,}" for pay in PAY), *images]
    places = {value: sent.find(value.lower()) for value in planted}
    return {value: sent[max(at - 150, 0) : at + 50] for value, at in places.items() if at >= 0}


def ask(kernel, model, prompt, *replies):
    """One turn in which the model makes these calls. Returns the run and each call's result."""
    model.will(*replies, "Done.")
    run = kernel.run(f"%agent {prompt}")
    assert run.status == "ok" and not model.replies, run.text
    return run, [model.last_message(-back) for back in range(len(replies), 0, -1)]


@pytest.fixture
def guarded(start_kernel):
    kernel = start_kernel(share="schema", approve="all", vision=True, tier="S", max_steps=60)
    assert kernel.run(LOAD).status == "ok"
    return kernel


def test_the_same_values_do_go_when_sharing_is_on(start_kernel, model):
    kernel = start_kernel(approve="all", vision=True)
    kernel.run(LOAD)
    ask(kernel, model, "plot", script("staff.plot.bar(x='name');"))
    assert leaks(model).keys() >= {*NAMES, *PAY, "data:image"}


def test_scripts_show_the_user_everything_and_the_model_nothing(guarded, model):
    guarded.run("best = staff.name[0]; pays = dict(zip(staff.name, staff.pay)); staff.head()")
    guarded.run("int(best)")
    run, results = ask(
        guarded,
        model,
        "look at @staff, @pays, @best and @staff.csv",
        script("print(staff)\nstaff"),
        script("staff.pay.max()"),
        script("import sys, warnings\nwarnings.warn(best)\nsys.stderr.write(best)\ndisplay(staff)"),
        script("staff.plot.bar(x='name', title=best);"),
        script("float(staff.name[1])"),
        script("top = staff.pay.max(); who = staff.name[2]; staff.pay += 0"),
        script("raise SyntaxError(best, (best, 1, 1, best))"),
        script("eval(best + ' is')"),
        script("top = staff.pay.min(); staff['team'] = staff.name.astype('category')"),
        script("!cat staff.csv"),
        call("inspect_variable", name="staff"),
        call("inspect_variable", name="pays"),
    )
    assert leaks(model) == {}
    assert all(value in run.text for value in NAMES + PAY) and run.data("image/png")
    assert "3 rows x 3 columns" in results[0] and "pay (int64)" in results[0]
    assert "ValueError" in results[4] and "ValueError" in model.sent(0)


def test_labels_made_from_values_go_as_placeholders(guarded, model):
    _, results = ask(
        guarded,
        model,
        "reshape",
        script("wide = staff.set_index('name').T\nwide"),
        script("dummies = pd.get_dummies(staff); dummies"),
        script("by_pay = staff.pivot(columns='pay'); by_pay"),
        script("for n in staff.name: globals()[n] = staff[staff.name == n]"),
        script("for n in staff.name: globals()[n] = len(n)"),
        script("del globals()[n]"),
        script("staff[n] = 1; staff['net'] = 2; staff"),
        call("inspect_variable", name="wide"),
    )
    assert "<label 1>" in results[0] and "net (int64)" in results[6]
    guarded.run("wide")
    guarded.run("mine = wide.copy(); print(staff, dummies)")
    ask(guarded, model, "now @mine, @wide and @staff", script("mine"))
    assert guarded.run("%agent /undo").status == "ok"
    ask(guarded, model, "and now?")
    assert leaks(model) == {}


def test_no_tool_reads_values_out_of_a_file(guarded, model, workspace):
    (workspace / "bare.csv").write_text(CSV.partition("\n")[2])
    (workspace / "pays.json").write_text(json.dumps(dict(zip(NAMES, PAY, strict=True))))
    (workspace / "notes.txt").write_text(CSV)
    (workspace / "broken.py").write_text(f"x = 1\n{NAMES[0]} {PAY[0]}\n")
    (workspace / "show.py").write_text("print(open('staff.csv').read())\n")
    guarded.run("staff.plot.bar(x='name').figure.savefig('chart.png')")
    files = ("staff.csv", "bare.csv", "pays.json", "notes.txt", "chart.png")
    ask(
        guarded,
        model,
        "read the files",
        Reply(calls=[("inspect_file", {"path": name}) for name in files]),
        call("read_code", file="staff.csv"),
        call("search_code", pattern="red"),
        call("view_image", path="chart.png"),
        call("bash", command="cat staff.csv"),
        call("run_code", file="show.py"),
        call("syntax_check", file="broken.py"),
        call("edit_code", file="notes.txt", old_text="nome,pay,team", new_text="x"),
        call("edit_code", file="notes.txt", old_text="name,pay", new_text="who,pay"),
        call("create_file", path="notes.txt", content="empty"),
        script("import jupyter_agent\njupyter_agent.workspace.read_code('staff.csv')"),
    )
    assert leaks(model) == {}
    assert "Refused" in model.sent() and "read_code" not in model.sent(0)


def test_files_that_a_script_named_after_values_are_not_listed_by_name(guarded, model, workspace):
    ask(
        guarded,
        model,
        "split it",
        script("staff.to_parquet('parts', partition_cols=['name'])"),
        script("for n, rows in staff.groupby('name'): rows.to_csv(f'{n}.csv')"),
        call("list_files", path="."),
        call("glob", pattern="**/*"),
        script("staff.set_index('name').T.to_csv('wide.csv', index=False)"),
        call("inspect_file", path="wide.csv"),
    )
    assert (workspace / f"{NAMES[0]}.csv").exists() and (workspace / "wide.csv").exists()
    assert "staff.csv" in model.last_message(-4)
    ask(guarded, model, "which files are there now?")
    guarded.run("%agent /clear")
    ask(guarded, model, "and in a new conversation?")
    assert leaks(model) == {}


def test_a_sub_agent_is_told_no_more_than_its_parent(guarded, model):
    ask(guarded, model, "split up", call("delegate", task="see @staff"), script("staff"), "Seen.")
    assert "3 rows x 3 columns" in model.last_message(-2)
    assert leaks(model) == {}


def test_earlier_turns_stored_history_and_cell_outputs_are_withheld(start_kernel, model, workspace):
    kernel = start_kernel(approve="all")
    kernel.run(LOAD)
    looking = script(f"print(staff[staff.name == '{NAMES[0]}'])")
    model.will(Reply(f"I see {NAMES[1]}.", looking.calls), f"{NAMES[0]} earns {PAY[0]}.")
    first = kernel.run("%agent who earns least?", cell="asked")
    shown = kernel.run("staff")

    def save(*turns):
        cells = [nbformat.v4.new_code_cell(LOAD), nbformat.v4.new_code_cell("staff")]
        cells[1].outputs = [nbformat.v4.new_output("display_data", shown.outputs[-1]["data"])]
        for cell_id, source, run in turns:
            cells.append(nbformat.v4.new_code_cell(source, id=cell_id))
            cells[-1].outputs = [
                nbformat.v4.new_output("display_data", output["data"])
                for output in run.outputs
                if "data" in output
            ]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), workspace / "pay.ipynb")

    assert first.data(TURN) and PAY[0] in model.last_message()
    since = len(model.bodies)
    kernel.run("%agent /set share schema")
    model.will("Fine.")
    second = kernel.run("%agent and most?", cell="tightened")
    assert leaks(model, since) == {}
    assert "who earns least?" in model.sent()

    save(("asked", "%agent who earns least?", first), ("tightened", "%agent and most?", second))
    reopened = start_kernel(approve="all", notebook=workspace / "pay.ipynb")  # share is not set
    reopened.run(LOAD)
    ask(reopened, model, "carry on", call("read_cells"), script("staff"))
    assert leaks(model, since) == {}
    assert "who earns least?" in model.sent() and "read_csv" in model.sent()


def test_labels_made_from_values_stay_hidden_in_a_document_and_after_a_rename(guarded, model):
    ask(guarded, model, "pivot", script("wide = staff.pivot(columns='name', values='pay')"))
    guarded.run("wide.columns = [name + 'x' for name in wide]")
    document = call("create_document", path="wide.xlsx", frames=["wide"])
    _, (_, made, seen, _) = ask(
        guarded,
        model,
        "save it",
        script("len(wide)"),
        document,
        call("inspect_file", path="wide.xlsx"),
        call("inspect_file", path="."),
    )
    assert "wide.xlsx" in made and "withheld" in seen
    assert leaks(model) == {}
