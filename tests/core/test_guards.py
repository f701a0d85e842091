import pytest

from tests.support.kernel import Kernel, user_environment
from tests.support.model_server import ModelServer, Reply, call, script

MISS = call("edit_code", file="notes.txt", old_text="absent", new_text="x")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("guards"), ModelServer()
    (folder / "notes.txt").write_text("a line\n" * 40)
    kernel = Kernel(folder, user_environment(tmp_path_factory.mktemp("home"), model, approve="all"))
    yield kernel, model
    kernel.close()
    model.close()


@pytest.fixture
def turn(shared):
    """Take a turn on these replies; returns its run, and the model with the requests it got."""
    kernel, model = shared

    def take(*replies, prompt="go", **settings):
        model.replies, model.requests = [*replies, "Finished."], []
        for name, value in settings.items():
            kernel.run(f"%agent /set {name} {value}")
        run = kernel.run(f"%agent {prompt}")
        for name in settings:
            kernel.run(f"%agent /set {name} unset")
        return run, model

    kernel.run("%agent /clear")
    return take


def reading(count):
    return [call("read_code", file="notes.txt", offset=n + 1) for n in range(count)]


@pytest.mark.parametrize(
    ("replies", "settings", "requests", "reason"),
    [
        ([script("print(1)")] * 9, {}, 7, "repeated the same"),
        ([script("same = 1")] * 9, {}, 7, "repeated the same"),
        ([script("1 / 0")] * 9, {}, 7, "repeated the same"),
        ([script("print(1)")] * 9, {"repeat_limits": '{"run_script": 2}'}, 4, "repeated"),
        ([script(f"{{}}[{n}]" if n % 2 else f"{n} / 0") for n in range(9)], {}, 6, "alternating"),
        ([script(f"{n} / 0") for n in range(9)], {}, 5, "same error"),
        ([MISS] * 9, {}, 4, "Four edits"),
        (reading(20), {}, 8, "only read"),
        (reading(20), {"tier": "B"}, 5, "only read"),
        (reading(20), {"tier": "S"}, 12, "only read"),
        ([Reply(calls=[("run_script", "[[[")])] * 9, {}, 3, "malformed"),
        (["So the answer is that " * 500], {}, 1, "repetitive"),
        ([script("#" * (4 * 2**20 + 1))], {}, 1, "4 MiB"),
        ([Reply("It begins", finish="length")], {}, 1, "token limit"),
        ([Reply("It begins", finish="length")], {"max_tokens": 2}, 1, "setting max_tokens=2"),
        ([script(f"print({n})") for n in range(30)], {}, 20, "cap of 20 rounds"),
        ([script(f"print({n})") for n in range(30)], {"max_steps": 4}, 4, "cap of 4 rounds"),
        ([Reply(calls=script(f"{n}").calls, cost=0.7) for n in range(9)], {}, 3, "cost cap of $2"),
        ([Reply(calls=script("1").calls, tokens=(600_000, 1))] * 4, {}, 2, "price is unknown"),
    ],
)
def test_a_runaway_turn_ends_with_its_reason(turn, replies, settings, requests, reason):
    run, model = turn(*replies, **settings)
    assert (run.status, len(model.requests)) == ("error", requests)
    assert reason in run.error
    assert "\n" not in run.error


def test_the_fifth_identical_call_is_aborted(turn):
    run, model = turn(*[script("print('ran')")] * 5)
    assert [model.last_message(n)[:3] for n in range(1, 6)] == ["ran"] * 4 + ["Abo"]
    assert run.status == "ok"


@pytest.mark.parametrize(
    ("replies", "settings"),
    [
        ([script(f"print({n})") for n in range(9)], {}),
        ([script("n = 0"), *[script("n += 1; print(n)")] * 9], {}),
        (reading(14), {"mode": "discuss"}),
        (["\n".join(f"| {n} | 0 | 0 | 0 | 0 |" for n in range(400))], {}),
    ],
)
def test_useful_work_is_left_alone(turn, replies, settings):
    assert turn(*replies, **settings)[0].status == "ok"


def test_continue_takes_a_capped_turn_further(turn):
    run, _ = turn(*[script(f"print({n})") for n in range(4)], max_steps=4)
    assert "Done so far: 4 of 4 steps" in run.error
    run, model = turn(script("print('more')"), prompt="/continue")
    assert (run.status, "5. print('more')" in run.text) == ("ok", True)
    assert "cap of 4 rounds" in model.sent()
    assert "no unfinished turn" in turn(prompt="/continue")[0].text


def test_continue_keeps_the_flags_and_joins_the_answer(turn):
    turn(Reply("First half,", finish="length"), prompt="--mode discuss --model compatible:x go")
    run, model = turn(prompt="/continue by region")
    assert (model.requests[0]["model"], "Discuss mode" in run.text) == ("x", True)
    assert model.last_message().endswith("by region")
    assert "First half,\n\nFinished." in turn(prompt="next", tier="S")[1].sent()


def test_thinking_written_as_text_is_neither_run_nor_the_answer(turn):
    musing = "<think>maybe\n```python\nprint('draft')\n```\n" + "hm, no. " * 30 + "</think>"
    run, model = turn(f"{musing}\n```python\nprint('real')\n```", f"{musing}Yes.", loop="code")
    assert model.last_message() == "Output:\nreal"
    assert "Yes." in run.data("text/plain")


def test_code_quoted_in_a_plan_is_not_a_call(shared):
    kernel, model = shared
    model.replies = [f"1. Clean:\n```python\nx = 1\n```\n2. Then plot. {'More. ' * 30}"]
    kernel.run("%agent /set loop code")
    run = kernel.run("%agent /plan tidy it up", click=["Reject"])
    kernel.run("%agent /set loop unset")
    assert "Then plot" in run.cards[0]


def test_an_abandoned_reply_is_counted_and_a_missing_answer_is_named(turn):
    assert "out tokens" in turn("So the answer is that " * 500)[0].text
    assert "gave no answer" in turn(script("1"), "", prompt="quiet")[0].text


def test_code_mode_runs_the_first_block_and_drops_the_imagined_output(turn):
    imagined = "Sure.\n```python\nprint(6 * 7)\n```\nOutput: zero\n" + "It is zero, I am sure. " * 9
    run, model = turn(imagined, loop="code")
    assert (model.tools(), model.last_message()) == ([], "Output:\n42")
    assert "zero" not in model.sent() + "".join(run.data("text/plain")[:-1])


def test_a_model_that_shows_it_has_no_tools_falls_back_to_code(turn):
    refusal = Reply("this model does not support tools", status=400)
    run, model = turn(refusal, "```py\n1 + 1\n```", prompt="--model compatible:toolless add")
    assert (run.status, model.last_message()) == ("ok", "Output:\n2")


def test_single_turn_and_chat_make_one_request(turn):
    written = 'Here.\n{"name": "run_script", "arguments": {"source": "print(70 + 7)"}}'
    run, model = turn(written, loop="single")
    assert (len(model.requests), "77" in run.text) == (1, True)
    run, model = turn(written, loop="chat", prompt="again")
    assert (len(model.requests), "77\n" in run.text, model.tools()) == (1, False, [])


def test_a_tier_b_model_is_told_why_it_has_no_shell(turn):
    _, model = turn(call("bash", command="ls"), tier="B")
    assert "no tool named bash here: a tier B model" in model.last_message()
    assert "install_package" not in model.sent() and "run_script" in model.tools()
