import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.errors import AgentError
from jupyter_agent.ui.submission import read_flags
from tests.support.model_server import script

AWKWARD = [
    "how many rows?",
    "explain {v: k for k, v in d.items()} and $x",
    'what\'s in "df"?? # and why',
    "it's unbalanced ( [ {",
    "3月の売上はなぜ下がった？ لماذا 🙂",
    "/usr/data/sales.csv looks odd?",
    "what is in C:\\data\\",
    "'''",
]


def test_prompts_reach_the_model_as_typed(kernel, model):
    model.fallback = "Fine."
    for prompt in AWKWARD:
        assert kernel.run(f"%agent {prompt}").status == "ok"
        assert model.last_message().endswith("\n" + prompt)
    for prompt in AWKWARD[:3]:
        assert kernel.run(f"x = 1\nif x:\n    %agent --fresh {prompt}\ny = 2").status == "ok"
        assert model.last_message().endswith("\n" + prompt)
    body = "  why?\n>>> df.head()\n... {x} $x\n%agent isn't nested\n\nIn [3]: 1?"
    kernel.run(f"%%agent\n{body}")
    assert model.last_message().endswith("\n" + body)


def test_help_and_strings_are_left_to_ipython(kernel, model):
    kernel.run('text = """\n%agent why?\n"""\nagent = 3\nrest = 7 %agent')
    assert kernel.value("(text, rest)") == ("\n%agent why?\n", 1)
    reply = kernel.client.execute("%agent?", reply=True)["content"]
    assert "Ask the agent" in reply["payload"][0]["data"]["text/plain"]
    assert kernel.run("%load_ext jupyter_agent").status == "ok"
    assert "/doctor" in kernel.run("%agent").text
    assert "%%agent" in kernel.run("%agent why did sales drop\nin March, and not in May").text
    assert "%%agent" not in kernel.run("x = 1\nin March").text
    assert not model.requests


def test_kernel_start_imports_nothing_heavy(kernel):
    loaded = kernel.value("list(__import__('sys').modules)")
    assert {name for name in loaded if name.startswith("jupyter_agent")} == {
        "jupyter_agent",
        "jupyter_agent.core",
        "jupyter_agent.core.file_states",
        "jupyter_agent.history",
        "jupyter_agent.history.named_files",
        "jupyter_agent.history.natures",
        "jupyter_agent.history.own_modules",
        "jupyter_agent.history.recorder",
        "jupyter_agent.history.sharing",
        "jupyter_agent.kernel",
        "jupyter_agent.kernel.drawn",
        "jupyter_agent.ui",
        "jupyter_agent.ui.boot",
    }
    assert "namespace is empty" in kernel.run("%who").text


def test_follow_ups_extend_the_same_prefix(kernel, model):
    model.will(script("total = 41 + 1\ntotal"), "It is 42.", "Yes.")
    kernel.run("first = 1")
    kernel.run("%agent add them")
    kernel.run("second = 2")
    kernel.run("%agent sure?")
    before, after = model.requests[1], model.requests[2]
    assert after["messages"][: len(before["messages"])] == before["messages"]
    assert after["tools"] == before["tools"]
    assert "It is 42." in model.sent()
    assert "second" in model.last_message()
    assert "first" not in model.last_message()


def test_ask_returns_the_turn_however_it_ends(kernel, model):
    model.will(script("6 * 7"), "42.")
    kernel.run("import jupyter_agent\nturn = jupyter_agent.ask('six sevens?')")
    facts = "turn.answer, str(turn.status), len(turn.steps), turn.usage.input_tokens"
    assert kernel.value(f"({facts})") == ("42.", "done", 1, 200)
    assert kernel.run("turn = jupyter_agent.ask('more')").status == "ok"
    assert kernel.value("turn.status == 'error'")


def test_naming_another_model_asks_again(kernel, model):
    model.will("One.", "Two.")
    kernel.run("%agent why?", cell="a")
    assert "Two." in kernel.run("%agent --model compatible:other why?", cell="a").text
    assert "replay" in kernel.run("%agent --model compatible:other why?", cell="a").text
    assert [request["model"] for request in model.requests] == ["scripted", "other"]


def test_the_model_sees_attachments_and_the_last_error(kernel, model, workspace):
    model.fallback = "Fine."
    (workspace / "notes.txt").write_text("Prices are in euros.")
    (workspace / ".env").write_text("PLANTED=1")
    kernel.run("scores = [3, 1, 4159]\nscores[7]")
    kernel.run("%agent see @notes.txt, @scores, @.env and me@example.org")
    sent = model.last_message()
    assert all(text in sent for text in ("Prices are in euros.", "4159", "IndexError", "scores[7]"))
    assert "PLANTED" not in sent
    kernel.run("%agent and now?")
    assert "IndexError" not in model.last_message()


def test_tab_completes_commands_and_names(kernel, workspace):
    (workspace / "sales.csv").touch()
    kernel.run("sales_2024 = 1\n%config Completer.use_jedi = False")

    def completed(code):
        reply = kernel.client.complete(code, reply=True)["content"]
        return {code[: reply["cursor_start"]] + match for match in reply["matches"]}

    assert completed("%agent /do") == {"%agent /doctor"}
    assert completed("%agent plot @sal") == {"%agent plot @sales_2024", "%agent plot @sales.csv"}
    assert completed("%%agent\nplot @sales_") == {"%%agent\nplot @sales_2024"}
    assert completed("%agent --mode di") == {"%agent --mode discuss"}
    assert completed("sales_2") == {"sales_2024"}


def test_settings_are_layered_and_saved_only_on_request(start_kernel, home):
    saved = home / "config/jupyter_agent/settings.json"
    kernel = start_kernel(max_cost=5)
    kernel.run("%agent /set max_cost 7")
    assert not saved.exists()
    kernel.run("%agent /set max_cost 9 --save")
    kernel.run("%agent /steps 12")
    assert json.loads(saved.read_text()) == {"max_cost": 9, "max_steps": 12}
    other = start_kernel(max_cost=5)
    other.run('%config JupyterAgent.approve = "strict"')
    assert "max_cost is 5.0" in other.run("%agent /set max_cost").text
    assert "max_steps is 12" in other.run("%agent /set max_steps").text
    assert "approve is strict" in other.run("%agent /set approve").text
    other.run("%config JupyterAgent.max_cost = 1")
    assert "max_cost is 1.0" in other.run("%agent /set max_cost").text


def test_bad_input_gets_one_line_with_the_remedy(start_kernel, model):
    kernel = start_kernel()
    for typed, remedy in {
        "/hlep": "Did you mean /help?",
        "/set aprove all": "Did you mean approve?",
        "/set approve sure": "one of ask, strict, all",
        "/steps 3": "from 4 to 60",
        "/mode loud": "one of normal, discuss, plan",
        "--moed plan go": "--mode, --model, --fresh",
        "--mode": "needs a value",
        "--model nobody:x hello": "anthropic",
    }.items():
        run = kernel.run(f"%agent {typed}")
        assert (run.status, remedy in run.error, run.error.count("\n")) == ("error", True, 0), typed
    kernel.run("%env JUPYTER_AGENT_SHARE=shcema")
    assert "JUPYTER_AGENT_SHARE: share must be" in kernel.run("%agent hello").error
    assert not model.requests


def test_commands_tell_the_model_cost_context_and_faults(kernel, model):
    model.will("Hello.")
    kernel.run("answer_to_all = 42")
    assert "tier A" in kernel.run("%agent /model").text
    shown = kernel.run("%agent /context hi").text
    kernel.run("%agent hi")
    system, opening = (message["content"] for message in model.requests[0]["messages"])
    # The notebook block differs by the cell that ran in between.
    assert all(
        part in shown for part in (system, *re.split(r"(?s)<notebook>.*</notebook>", opening))
    )
    assert "100 in, 20 out tokens" in kernel.run("%agent /cost").text
    assert "per million" in kernel.run("%agent /model openai:gpt-4o").text
    kernel.run("%agent /set model unset")
    assert "✓ ipykernel" in kernel.run("%agent /doctor").text
    assert "| max_cost | 2.0 | default |" in kernel.run("%agent /set").text


@pytest.mark.parametrize(
    ("typed", "flags", "fresh", "prompt"),
    [
        ("--mode plan  tidy --fresh", {"mode": "plan"}, False, "tidy --fresh"),
        ("--fresh --model=a:b\n  x\ny", {"model": "a:b"}, True, "  x\ny"),
        ("--- a rule", {}, False, "--- a rule"),
    ],
)
def test_only_leading_flags_are_flags(typed, flags, fresh, prompt):
    read = read_flags(typed)
    assert (read.flags, read.fresh, read.text) == (flags, fresh, prompt)


@given(st.lists(st.sampled_from(["--mode", "--fresh", "plan", "=", " ", "\n", "--"]) | st.text()))
def test_any_text_is_a_prompt_or_a_clear_error(parts):
    typed = "".join(parts)
    try:
        assert typed.rstrip().endswith(read_flags(typed).text)
    except AgentError as error:
        assert "\n" not in str(error)


RACE = """
import sys, threading
from jupyter_agent.session import Session

publisher, inside, done = get_ipython().display_pub, threading.Event(), threading.Event()

def redraw():
    publisher.register_hook(lambda message: (inside.set(), done.wait(60), None)[-1])
    Session.current().front_end.show({"text/plain": "redrawn"}, "ja-slot")

Session.current()
threading.Thread(target=redraw).start()
inside.wait(60)
print("printed")
display("displayed")
done.set()
"""


def test_a_redraw_from_another_thread_does_not_let_a_display_overtake_a_print(kernel):
    assert kernel.run(RACE).text.split() == ["printed", "'displayed'"]


def test_a_hint_typed_as_shown_says_how_to_write_it(kernel):
    assert "%agent /undo" in kernel.run("/undo").text
    assert "no unfinished turn" in kernel.run(" /continue by region?").text
    assert "set()" in kernel.run("/set").text  # IPython's own way to call a function
    assert "--fresh needs a prompt" in kernel.run("%agent --fresh").error
