import json

from tests.support.model_server import call, script


def fixed_size(request):
    return len(request["messages"][0]["content"]) + len(json.dumps(request["tools"]))


def system(model, index=-1):
    return model.requests[index]["messages"][0]["content"]


def test_families_load_on_demand_and_any_tool_can_be_called_by_name(kernel, model, workspace):
    (workspace / "notes.txt").write_text("a needle\n")
    model.will(call("search_code", pattern="needle"), call("load_tools", family="nonsense"))
    model.will(call("load_tools", family="files"), "Found.", "Still there.", "Afresh.")
    kernel.run("%agent find it")
    assert {"search_code", "bash", "web_fetch"}.isdisjoint(model.tools(0))
    assert "search_code" in system(model, 0) and "a needle" in model.last_message(1)
    assert "The families are: files, shell" in model.last_message(2)
    assert model.requests[2]["tools"] == model.requests[0]["tools"]
    assert {"search_code", "edit_code"} <= set(model.tools(3)) and "bash" not in model.tools(3)
    assert "search_code" not in system(model, 3)
    kernel.run("%agent again")
    assert model.requests[4]["tools"] == model.requests[3]["tools"]
    kernel.run("%agent /clear")
    kernel.run("%agent anew")
    assert model.requests[5]["tools"] == model.requests[0]["tools"]


def test_what_cannot_work_here_is_not_offered_and_says_why(kernel, model):
    model.will(call("insert_cell", source="1"), call("question", question="Which?"), "Fine.")
    kernel.run("%agent go", headless=True)
    assert {"insert_cell", "question", "switch_mode"}.isdisjoint(model.tools())
    assert "delete_cell" not in system(model) and "view_image" not in system(model)
    assert "only in JupyterLab" in model.last_message(1)
    assert "Nobody is there" in model.last_message(2)
    assert "You cannot see images" in system(model, 0)

    kernel.run("%agent /set vision true")
    model.will(script("x = 1"), "Fine.")
    kernel.run("%agent and now")
    assert "question" in model.tools() and "view_image" in system(model)
    assert "You cannot see images" not in system(model)


def test_prompt_and_schemas_stay_small_with_every_core_tool_usable(kernel, model):
    kernel.run("import pandas as pd\nwide = pd.DataFrame([range(10_000)])")
    kernel.run("globals().update({f'v{n}': n for n in range(5000)})")
    kernel.run(
        "from jupyter_agent.session import Session\n"
        "Session.current().agent.toolbox.unusable = lambda context: frozenset()"
    )
    model.will("Fine.")
    kernel.run("%agent hello")
    assert "run_cell" in model.tools()
    assert fixed_size(model.requests[0]) <= 6000
    assert len(model.last_message()) < 16_000
