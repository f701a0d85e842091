"""These also run on the oldest supported ipykernel, since waiting leans on its private parts."""

import json
import re
import stat
import threading

import pytest

from jupyter_agent.core.gate import ALWAYS, DENY, ONCE
from jupyter_agent.core.person import Answer, Card
from jupyter_agent.kernel.describe.effect import ShownRow, ShownRows, VariableEffect
from jupyter_agent.ui.card_answers import entered_answer, typed_answer
from jupyter_agent.ui.card_content import _variable
from tests.support.kernel import WIDGET
from tests.support.model_server import Reply, call, script


def test_a_card_shows_the_code_and_leaves_no_widget(kernel, model):
    model.will(script("rows = 2  # \u202e\u200b"), "Done.")
    kernel.run("rows = 1")
    run = kernel.run("%agent double it", click=["Allow once"])
    assert "rows = 2  # ⟨U+202E⟩⟨U+200B⟩" in run.cards[0]
    assert "Overwrites rows" in run.cards[0]
    assert (run.status, kernel.value("rows")) == ("ok", 2)
    assert not run.data(WIDGET)
    assert kernel.widgets == {}
    assert all(text in run.text for text in ("rows = 2", "Done.", "compatible:scripted"))


def test_denied_call_skips_the_rest_of_its_batch(kernel, model):
    batch = [("run_script", {"source": "rows = 2"}), ("run_script", {"source": "fresh = 1"})]
    model.will(Reply(calls=batch), "I see.")
    kernel.run("rows = 1")
    run = kernel.run("%agent go", click=[("Deny", "keep my rows")])
    assert "2. fresh = 1\n    fresh = 1\n  → Skipped" in run.text
    assert kernel.value("(rows, 'fresh' in globals())") == (1, False)
    assert "keep my rows" in model.last_message() + model.sent()
    assert "Skipped" in model.last_message()


def test_allow_always_lasts_for_the_conversation(kernel, model):
    model.will(script("rows = 2"), script("rows = 3"), "Done.", script("rows = 4"), "Done.")
    kernel.run("rows = 1")
    kernel.run("%agent go", click=["Allow always"])
    kernel.run("%agent again")
    assert kernel.value("rows") == 4
    kernel.run("%agent /clear")
    model.will(script("rows = 5"), "No.")
    kernel.run("%agent once more", click=["Deny"])


def test_queued_cells_keep_their_order_behind_a_card(kernel, model):
    model.will(script("order.append('agent')"), "Done.")
    kernel.run("order = []")
    asking = kernel.start("%agent go", cell="asking")
    queued = [kernel.start(f"order.append({n}); print({n})", cell=f"c{n}") for n in range(20)]
    kernel.finish(asking, click=["Allow once"])
    assert [kernel.finish(run).text for run in queued] == [f"{n}\n" for n in range(20)]
    assert kernel.value("order") == ["agent", *range(20)]


def test_running_a_waiting_cell_again_cancels_its_card(kernel, model):
    model.will(script("rows = 2"), script("rows = 3"), "Done.")
    kernel.run("rows = 1")
    first = kernel.start("%agent go", cell="same")
    assert kernel.until(first, lambda: False) == "card"
    stale = kernel.buttons(first)["Allow once"]
    second = kernel.start("%agent go", cell="same")
    assert kernel.finish(first).status == "ok"
    assert kernel.until(second, lambda: False) == "card"
    kernel.send_comm(stale, {"method": "custom", "content": {"event": "click"}})
    kernel.click(second, "Deny")
    kernel.finish(second)
    assert kernel.value("rows") == 1


def test_waiting_on_a_card_counts_toward_no_time_out(start_kernel, model):
    kernel = start_kernel(script_timeout=100)
    source = "from jupyter_agent import workspace\nworkspace.write('a.py', 'x = 1')"
    model.will(script(source), "Done.")
    kernel.run(
        "import signal, ipywidgets\nclock = []\nprobe = ipywidgets.Button()\n"
        "probe.on_click(lambda _: clock.append(signal.getitimer(signal.ITIMER_REAL)[0]))"
    )
    probe, run = kernel.value("probe.model_id"), kernel.start("%agent go", cell="c")
    kernel.until(run, lambda: False)
    kernel.click(run, "Allow once")
    kernel.until(run, lambda: False)
    kernel.send_comm(probe, {"method": "custom", "content": {"event": "click"}})
    kernel.click(run, "Allow once")
    assert (kernel.finish(run).status, kernel.value("clock")) == ("ok", [0.0])


CLOCKS_JUMP = """
import time, ipywidgets

def jump(_):
    for name in ("time", "monotonic"):
        setattr(time, name, lambda real=getattr(time, name): real() + 1800)

later = ipywidgets.Button()
later.on_click(jump)
"""


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_card_left_for_half_an_hour_still_works(kernel, model, hangs_up):
    model.will(script("rows = 2"), "Done.", "Still here.")
    kernel.run(f"{CLOCKS_JUMP}rows = 1")
    later, run = kernel.value("later.model_id"), kernel.start("%agent go", cell="c")
    kernel.until(run, lambda: False)
    if hangs_up:
        model.hang_up()
    else:
        kernel.send_comm(later, {"method": "custom", "content": {"event": "click"}})
    kernel.click(run, "Allow once")
    assert "Done." in kernel.finish(run).text
    assert ("30 min" in run.text) is not hangs_up
    assert "Retrying" not in run.text
    assert "Still here." in kernel.run("%agent next").text


def test_text_front_ends_type_their_answer(kernel, model):
    model.will(script("rows = 2"), script("rows = 3"), script("rows = 4"), script("rows = 5"), "Ok")
    kernel.run("rows = 1")
    run = kernel.run("%agent go", typed=["maybe", "approve once", "deny too big", "approve"])
    assert "too big" in model.last_message(2)
    assert (kernel.value("rows"), run.data(WIDGET)) == (5, [])


def test_a_page_that_shows_no_widgets_gets_a_typed_question(kernel, model):
    model.will(script("rows = 2"), "Done.")
    kernel.run("rows = 1")
    run = kernel.start("%agent go", cell="c")
    kernel.until(run, lambda: False)
    closing = {"comm_id": next(iter(kernel.card(run))), "data": {}}
    kernel.client.shell_channel.send(kernel.client.session.msg("comm_close", closing))
    assert "cannot show buttons" in kernel.finish(run, typed=["approve once"]).text
    assert kernel.value("rows") == 2


def test_a_plan_is_on_screen_once_while_its_card_waits_and_afterwards(kernel, model):
    model.will("1. Clean the rows")
    run = kernel.start("%agent --mode plan go", cell="c")
    kernel.until(run, lambda: False)
    assert run.text.count("Clean the rows") == run.cards[0].count("Clean the rows") == 1
    kernel.click(run, "Reject")
    assert kernel.finish(run).text.count("Clean the rows") == 1


def test_only_an_exact_word_approves():
    card = Card("?", (ONCE, ALWAYS, DENY))
    assert typed_answer(card, " Approve  ONCE ") == Answer("once")
    assert typed_answer(card, "approve nothing") is None
    assert typed_answer(card, "no, use a copy") == Answer("deny", "use a copy")
    assert typed_answer(card, "no rows may go") == Answer("deny", "no rows may go")
    assert entered_answer(card, "Yes") == Answer("once")
    assert entered_answer(card, "yes, but keep 2020") == Answer("deny", "yes, but keep 2020")
    assert entered_answer(card, " ") is None


def test_nobody_to_ask_means_no(start_kernel, model):
    kernel = start_kernel(prompts="cards")
    model.will(script("rows = 2"), call("question", question="Which?"), "I could not.")
    kernel.run("rows = 1")
    run = kernel.run("%agent go", headless=True)
    assert (kernel.value("rows"), "approve=all" in run.text) == (1, True)
    assert "Nobody is there" in model.last_message()


def test_three_questions_a_turn(kernel, model):
    asked = [call("question", question=f"Q{n}?", options=["EUR", "USD"]) for n in range(4)]
    model.will(*asked, "Done.")
    kernel.run("%agent convert", click=["USD", ("Send", "yen"), "Skip"])
    said = [model.last_message(n) for n in range(1, 5)]
    assert all(map(str.__contains__, said, ["USD", "yen", "no answer", "limit is 3"]))


def test_a_question_gets_what_the_user_meant(kernel, model):
    model.will(call("question", question="In **which** unit?", options=["`EUR`", "USD"]), "Done.")
    run = kernel.start("%agent convert", cell="c")
    kernel.until(run, lambda: False)
    kernel.click(run, "Send")  # with nothing typed
    kernel.click(run, "EUR", "half a thought")
    kernel.finish(run)
    assert model.last_message() == "The user answered: `EUR`"


def test_stop_works_wherever_the_turn_is(kernel, model):
    def stopped(run):
        kernel.finish(run)
        assert (run.status, run.error.count("\n")) == ("error", 0)
        assert "Stopped" in run.error
        return run

    kernel.run("rows = [1]")
    late = threading.Event()
    model.will(lambda request: late.wait(60) and script("late = 0"))
    run = kernel.start("%agent slow", cell="slow")
    model.wait_for_requests(1)
    kernel.interrupt()
    stopped(run)

    model.will(Reply("Half an ans", [("run_script", {"source": "late = 1"})], hold=late))
    run = kernel.start("%agent stream", cell="a")
    kernel.until(run, lambda: "Half an ans" in run.text)
    kernel.interrupt()
    assert "Half an ans" in stopped(run).text
    late.set()

    model.will(script("rows.append(2)"))
    run = kernel.start("%agent card", cell="b")
    kernel.until(run, lambda: False)
    kernel.click(run, "Stop")
    stopped(run)

    busy = "exec('rows.append(3)')\nprint('busy now', flush=True)\nwhile True: pass"
    model.will(Reply(calls=[("run_script", {"source": busy}), ("run_script", {"source": "1"})]))
    run = kernel.start("%agent script", cell="c")
    kernel.until(run, lambda: False)
    kernel.click(run, "Allow once")
    kernel.until(run, lambda: any(output.get("text") for output in run.outputs))
    kernel.interrupt()
    stopped(run)

    model.will("Carrying on.")
    assert kernel.run("%agent /continue").status == "ok"
    messages = model.requests[-1]["messages"]
    calls = [c["id"] for message in messages for c in message.get("tool_calls", ())]
    assert calls == [m["tool_call_id"] for m in messages if m["role"] == "tool"]
    assert (len(calls), model.sent().count("Stopped by the user")) == (2, 4)
    assert kernel.value("(rows, 'late' in globals())") == ([1], False)
    assert "late =" not in json.dumps(model.requests)
    assert kernel.widgets == {}


def test_a_call_written_as_text_meets_the_same_card(kernel, model):
    model.will(json.dumps({"name": "run_script", "arguments": {"source": "rows = 2"}}), "Left.")
    kernel.run("rows = 1")
    run = kernel.run("%agent go", click=["Deny"])
    assert ("Overwrites rows" in run.cards[0], kernel.value("rows")) == (True, 1)


def test_a_script_is_judged_as_this_shell_will_read_it(kernel, model):
    kernel.run("%autocall 1\nrows = [1]\ndef clean(xs): xs.clear()")
    model.will(script("clean rows"), "Left.")
    kernel.run("%agent go", click=["Deny"])
    assert kernel.value("rows") == [1]


def test_the_set_up_card_comes_before_any_request(start_kernel, model, home):
    key = "planted-key-0123456789"
    kernel = start_kernel(model="")
    assert "JUPYTER_AGENT_MODEL" in kernel.run("%agent hi", headless=True).error
    pasted = kernel.run("%agent hi", click=[("Use what I typed", key), "Stop"])
    assert ("choose its provider" in pasted.cards[1], key in pasted.text) == (True, False)
    assert not model.requests
    model.will("Hello.")
    run = kernel.run("%agent hi", click=[("Use what I typed", "deepseek:chat")], typed=[key])
    assert "Hello." in run.text
    assert key not in json.dumps([run.outputs, run.cards, model.requests])
    keys = home / "config/jupyter_agent/keys.json"
    assert (key in keys.read_text(), stat.S_IMODE(keys.stat().st_mode)) == (True, 0o600)


def test_the_rows_on_a_card_begin_with_the_columns_that_changed():
    row = ShownRow("changed", "0", ("York", "12"), (None, "11"))
    effect = VariableEffect("df", (), rows=ShownRows(("shop", "total"), (row,), ""))
    text = re.sub(r"(<[^>]*>)+", " ", _variable(effect))
    assert "Row total shop 0 11  →  12 York" in text
