import re

import pytest

from tests.support.model_server import Reply, script

OVERFLOW = Reply("This model's maximum context length is exceeded: prompt is too long", status=400)


@pytest.mark.heavy
def test_two_hundred_turns_fit_an_8k_window(start_kernel, model, workspace):
    kernel = start_kernel(context_window=8192)
    for n in range(200):
        model.will(script(f"print('row {n} ' * 400)"), f"Answer {n}.")
    asking = "[str(jupyter_agent.ask(f'question {n}').status) for n in range(200)]"
    kernel.run(f"import jupyter_agent\nended = {asking}", headless=True)
    assert kernel.value("ended") == ["done"] * 200
    assert max(map(len, model.bodies)) < 8192 * 3
    assert all(text in model.sent() for text in ("Answer 198.", "question 190", "earlier turns"))
    spilled = re.findall(r"\.agent/vars/\w+\.txt", "".join(map(model.sent, range(-8, 0))))
    assert (workspace / spilled[-1]).read_text().count("row 1") == 400
    assert "question 0" in kernel.run("%agent /history all").text + kernel.value(
        "get_ipython().meta.jupyter_agent.history.turns()[0].prompt"
    )


def test_one_long_turn_is_compacted_too(start_kernel, model):
    kernel = start_kernel(context_window=8192, max_steps=60)
    model.will(*(script(f"# {'long ' * 200}\nprint('row {n} ' * 900)") for n in range(50)), "Done.")
    assert kernel.run("%agent the one prompt").status == "ok"
    assert max(map(len, model.bodies)) < 8192 * 3
    assert "the one prompt" in model.sent()
    assert "row 49" in model.last_message()
    for request in model.requests:
        calls = [c["id"] for m in request["messages"] for c in m.get("tool_calls", ())]
        assert calls == [m["tool_call_id"] for m in request["messages"] if m["role"] == "tool"]


def test_an_overflow_compacts_and_retries_once(kernel, model):
    model.will(script("print('wide ' * 2000)"), "Printed.", OVERFLOW, "Fine.")
    kernel.run("%agent print")
    assert kernel.run("%agent next").status == "ok"
    assert len(model.bodies[3]) < len(model.bodies[2]) - 5000
    model.will(OVERFLOW, OVERFLOW, "Fine again.")
    run = kernel.run("%agent " + "far too much " * 2000)
    assert (run.status, "too long" in run.error) == ("error", True)
    assert kernel.run("%agent short").status == "ok"
    assert "far too much" not in model.sent()


def test_a_stop_leaves_the_earlier_turns_messages_as_they_were(kernel, model):
    model.will(script("print('wide ' * 2000)"), "Printed.")
    kernel.run("%agent print")
    kernel.run("rows = 1")
    model.will(script("rows = 2"), "Fine.")
    assert kernel.run("%agent change it", click=["Stop"]).status == "error"
    kernel.run("%agent and now?")
    finished, last = model.requests[2]["messages"][:-1], model.requests[3]["messages"]
    assert last[: len(finished)] == finished
    assert ("Stopped by the user" in model.sent(), "rows" in model.last_message()) == (True, True)
